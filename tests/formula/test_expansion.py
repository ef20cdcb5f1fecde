import pickle

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from linmod.errors import FormulaError, LinmodError
from linmod.formula import Name, Variable, deparse, expand, parse, update

pytestmark = pytest.mark.filterwarnings("ignore:The response")


def labels(items):
    return [item.label for item in items]


def added(count, prefix="x"):
    return " + ".join(f"{prefix}{i}" for i in range(count))


def test_terms_are_rs(r_formula, columns):
    terms = expand(parse(r_formula["text"]), columns)
    response = r_formula["response"]
    assert terms.response.label == response
    assert labels(terms.terms) == [label for label in r_formula["terms"] if label != response]
    assert [label for label in labels(terms.variables) if label != response] == r_formula["variables"]
    assert labels(terms.offsets) == r_formula["offsets"]
    assert terms.intercept == r_formula["intercept"]


def test_true_is_not_one_in_a_label():
    assert labels(expand(parse("y ~ f(1) + f(TRUE)"), ()).terms) == ["f(1)", "f(TRUE)"]


def test_an_offset_is_its_argument():
    assert expand(parse("y ~ offset( log(w) )"), ()).offsets == (Variable("offset(log(w))", parse("log(w)")),)


def test_the_response_as_a_predictor_is_dropped():
    terms = expand(parse("y ~ y + x"), ())
    assert labels(terms.terms) == ["x"]
    assert terms.dropped_response


def test_the_dot_knows_columns_in_another_case():
    assert labels(expand(parse("Y ~ . - X"), ["y", "x", "z"]).terms) == ["z"]
    assert labels(expand(parse("Y ~ . - X"), ["y", "Y", "x", "X"]).terms) == ["y", "x"]


def test_the_dot_knows_decomposed_columns():
    terms = expand(parse("\u00e9 ~ . + \u00ea"), ["e\u0301", "e\u0302"])
    assert terms.variables == (Variable("\u00ea", Name("e\u0302")),)


@pytest.mark.parametrize(
    ("text", "marked", "advice"),
    [
        ("y + x", "y + x", "needs a ~"),
        ("~ x", "~ x", "no response"),
        ("y ~ a ~ b", "y ~ a", "one ~"),
        ("y ~ (a ~ b)", "a ~ b", "one ~"),
        ("'y' ~ x", "'y'", "names no column"),
        (". ~ x", ".", "cannot be the response"),
        ("y ~ log(.)", ".", "inside a function"),
        ("y ~ x + (1 | g)", "1 | g", "does not fit mixed models"),
        ("y ~ x + x^2", "x^2", "I(x^2)"),
        ("y ~ x + (log(x))**2", "(log(x))**2", "I((log(x))^2)"),
        ("y ~ (a + b)^1.5", "1.5", "whole number"),
        ("y ~ (a + b)^c", "c", "whole number"),
        ("y ~ 2 * x", "2", "I(2 * x)"),
        ("y ~ 'a b'", "'a b'", "backticks"),
        ("y ~ offset(a, b)", "offset(a, b)", "takes one"),
    ],
)
def test_mistakes_are_marked_and_explained(text, marked, advice):
    with pytest.raises(FormulaError) as caught:
        expand(parse(text), ["x", "y"])
    message, line, carets = str(caught.value).splitlines()
    assert advice in message
    assert line[carets.index("^") : len(carets)] == marked


def test_ten_thousand_predictors():
    text = f"y ~ {added(10_000)}"
    terms = expand(parse(text), ())
    assert terms.text == update(terms, ". ~ .") == text
    assert terms == expand(parse("y ~ ."), labels(terms.variables)) == pickle.loads(pickle.dumps(terms))
    assert terms.contrast_coded([True] * 10_000) == ((True,),) * 10_000
    assert terms.droppable() == terms.with_terms(()).addable(terms) == terms.terms
    assert update(terms, f"~ . - {added(9_999).replace('+', '-')}") == "y ~ x9999"


def test_a_high_power_of_few_variables_ends():
    assert len(expand(parse("y ~ (a + b + c + d)^1e300"), ()).terms) == 15


@pytest.mark.parametrize(
    ("right", "limit"),
    [
        (f"({added(20)})^20", "10,000 terms"),
        (added(30).replace("+", "*"), "10,000 terms"),
        (f"({added(2_000)}):({added(2_000, 'z')})", "10,000 terms"),
        (added(10_001), "10,000 terms"),
        (f"({added(200)}) / z", "the limit is 100"),
        (" + ".join("." * 500), "on the way"),
    ],
    ids=["power", "product", "interaction", "sum", "order", "repeats"],
)
def test_too_many_terms_are_refused(right, limit):
    with pytest.raises(FormulaError, match=limit):
        expand(parse(f"y ~ {right}"), [f"x{i}" for i in range(5_000)])


ATOMS = st.sampled_from(["a", "b", "y", "`a b`", ".", "0", "1", "2", "NA", "'s'", "TRUE", "offset(a)", "f()"])
SIGNS = st.sampled_from(["+", "+", "-", "*", ":", "/", "^", "%in%", "%%", ">", "&", "|", "~"])
PIECES = ATOMS | SIGNS | st.sampled_from([*"()(),=!`'\"\\ \n", "f(", "0x", "1e", "L"]) | st.characters()
WELL_FORMED = st.recursive(
    ATOMS,
    lambda inner: (
        st.tuples(inner, SIGNS, inner).map(" ".join)
        | st.builds(str.format, st.sampled_from(["({})", "({})", "I({})", "-{}", "!{}", "({})^2"]), inner)
    ),
    max_leaves=8,
)


@settings(derandomize=True, deadline=None, max_examples=600)
@given(st.sampled_from(["y ~ ", "y ~ ", ""]), WELL_FORMED | st.lists(PIECES).map("".join) | st.text())
def test_any_text_gives_terms_or_an_error(start, rest):
    try:
        tree = parse(start + rest)
        terms = expand(tree, ["a", "y", "c d"])
    except LinmodError:
        return
    assert deparse(parse(deparse(tree))) == deparse(tree)
    assert expand(parse(terms.text), ()) == terms.with_terms(terms.terms)
