import copy
import math
import pickle
from functools import reduce

import pytest

from linmod.errors import FormulaError
from linmod.formula import Call, Constant, Name, deparse, from_json, names_in, parse, to_json
from linmod.formula.limits import MAX_DEPTH, MAX_LENGTH


def shape(node):
    """The tree in brackets, with runs of `+` and `-` folded from the left as R has them."""
    if not isinstance(node, Call):
        return deparse(node)
    arguments = [shape(argument) for argument in node.arguments]
    if node.function in ("+", "-") and len(arguments) > 2:
        return reduce(lambda left, right: f"[{node.function} {left} {right}]", arguments)
    return f"[{' '.join([node.function, *arguments])}]"


def test_precedence_is_rs(r_expression):
    assert shape(parse(r_expression["text"])) == r_expression["shape"]


@pytest.mark.parametrize(
    ("text", "value"),
    [("2L", 2.0), ("1e5", 1e5), (".5", 0.5), ("Inf", math.inf), ("NA", None), ("TRUE", True), (r"'a\n'", "a\n")],
)
def test_constants(text, value):
    node = parse(text)
    assert node == Constant(value)
    assert type(node.value) is type(value)


def test_calls_keep_their_keywords():
    assert parse("f(x, raw = T)") == Call("f", (Name("x"), Name("T")), ("", "raw"))
    assert parse("f(x,\n pi)") == Call("f", (Name("x"), Name("pi")))


def test_accents_are_composed():
    assert parse("fore\u0302t") == parse("`fore\u0302t`") == Name("for\u00eat")


def test_every_mention_of_a_column_knows_its_place():
    text = "y ~ log(`a b`, base = y) + fore\u0302t"
    assert [text[name.span.start : name.span.stop] for name in names_in(parse(text))] == [
        "y", "`a b`", "y", "fore\u0302t"
    ]  # fmt: skip


@pytest.mark.parametrize(
    ("text", "marked", "advice"),
    [
        ("y ~ C(x)", "C", "factor(x)"),
        ("y ~ np.log(x)", "np.log", "Write log(x)"),
        ("y ~ np.power(x, 2)", "np.power", "I(x^2)"),
        ("y ~ Q('a b')", "Q", "backticks"),
        ("y ~ df$x", "$", "x, not df$x"),
        ("y ~ x[1]", "[", "subset"),
        ("y ~ splines::ns(x, 3)", "::", "Leave out the package"),
        ("g = 'a'", "=", "write =="),
        ("y = x", "=", "write ~"),
        ("x => 1", "=", "write =="),
        ("a > 1 and b", "and", "Write &"),
        ("a OR b", "OR", "Write |"),
        ("not a", "not", "Write !"),
        ("a in c(1)", "in", "%in%"),
        ("a && b", "&&", "Write &"),
        ("y ~ (x || g)", "||", "does not fit mixed models"),
        ("a == True", "True", "Write TRUE"),
        ("1 < x < 5", "<", "cannot be chained"),
        ("y ~ body mass index + x", "body mass index", "`body mass index`"),
        ("y ~ 2nd", "2nd", "`2nd`"),
        ("y ~ log(x) z", "z", "operator"),
        ("g == “a”", "“", "curly"),
        ("y ~ a − b", "−", "plain -"),
        ("y ~ x²", "²", "I(x^2)"),
        ("y ~ x # note", "#", "backticks"),
        ("y ~ a, b", ",", "Join predictors with +"),
        ("y ~ a %o% b", "%o%", "no operator"),
        ("g == 'a", "'", "never closed"),
        ("y ~ `a b", "`", "never closed"),
        ("y ~ ``", "``", "no name"),
        ("y ~ log(x", "(", "never closed"),
        ("y ~ x)", ")", "closes nothing"),
        ("y ~ a + * b", "*", "Expected a column"),
        ("y ~ f(x,)", ")", "Expected a column"),
        ("y ~ f(k = 1, k = 2)", "k", "twice"),
        ("y ~ `+`(a, b, c)", "`+`", "operator"),
        (r"g == 'a\d'", r"\d", "write two"),
        (r"g == '\ud800'", r"\ud800", "no character"),
        ("y ~ a +", "", "text ends"),
        ("y ~", "", "y ~ 1"),
    ],
)
def test_mistakes_are_marked_and_explained(text, marked, advice):
    with pytest.raises(FormulaError) as caught:
        parse(text)
    message, line, carets = str(caught.value).splitlines()
    assert advice in message
    assert line[carets.index("^") : len(carets)] == marked


@pytest.mark.parametrize("text", ["", " \n", None, ["y ~ x"]])
def test_no_text_is_refused(text):
    with pytest.raises(FormulaError, match="y ~ x"):
        parse(text)


@pytest.mark.parametrize(
    "text",
    [
        " + ".join(f"x{i}" for i in range(10_000)),
        " - ".join(f"x{i}" for i in range(10_000)),
        "f(" * (MAX_DEPTH - 1) + "x" + ")" * (MAX_DEPTH - 1),
        " * ".join("x" * MAX_DEPTH),
    ],
    ids=["sum", "difference", "nested", "product"],
)
def test_the_largest_trees_can_be_handled(text):
    tree = parse(text)
    assert deparse(tree) == text
    assert pickle.loads(pickle.dumps(tree)) == copy.deepcopy(tree) == tree
    assert hash(from_json(to_json(tree))) == hash(tree)


@pytest.mark.parametrize("unit", ["(", "f(", "-", "!", "x^", "x * ", "x + x - "])
def test_deep_nesting_is_refused(unit):
    with pytest.raises(FormulaError, match="levels deep") as caught:
        parse(unit * 5_000 + "x")
    assert len(str(caught.value)) < 600


def test_long_text_is_refused():
    with pytest.raises(FormulaError, match="the limit is 500,000"):
        parse("x" * (MAX_LENGTH + 1))
