import re

import numpy as np
import pytest
from support.expression_cases import Batches, computed, frozen, recorded

from linmod.errors import FormulaError, LinmodError
from linmod.formula import parse
from linmod.functions import check, domain_errors, evaluate, freeze

pytestmark = pytest.mark.filterwarnings("error")


@pytest.mark.parametrize(
    ("text", "message", "marked"),
    [
        ("1 + lgo(x) + sqr(x)", "Unknown function lgo()", "lgo(x)"),
        ("Log(x)", "Did you mean log()?", "Log(x)"),
        ('open("f")', "Unknown function open()", 'open("f")'),
        ("log(g)", "`g` is text", "g"),
        ("x - mean(x) + f", "`f` is a factor", "f"),
        ("poly(g, 2)", "`g` is text", "g"),
        ("factor(l) * 2", "is a factor", "factor(l)"),
        ("cut(x, quantile(x)) + 1", "is a factor", "cut(x, quantile(x))"),
        ("log()", "needs its argument x", "log()"),
        ("log(x, 2, 3)", "Too many arguments", "3"),
        ("ns(x, dof = 3)", "no argument named dof", "3"),
        ("ns(x, df = z)", "Expected a constant", "z"),
        ("poly(x, 2.5)", "degree must be a whole number", "2.5"),
        ("poly(x, 1e9)", "degree must be a whole number", "1e9"),
        ("poly(x, 2, TRUE)", "Name the degree", "2"),
        ('poly(x, 2, raw = "yes")', "TRUE or FALSE", '"yes"'),
        ("k == c(1, 2)", "%in%", "c(1, 2)"),
        ("k %in% 1:1e12", "fewer than", "1:1e12"),
        ("k %in% (1:2 + 1:3)", "differ in length", "1:2 + 1:3"),
        ("I(g:h)", "interaction(a, b)", "g:h"),
        ("cut(x, c(1, 1, 2))", "all different", "c(1, 1, 2)"),
        ("cut(x, 1)", "whole number from 2", "1"),
        ('cut(x, 1:3, labels = "a")', "1 labels for 2 intervals", '"a"'),
        ('f < "v"', "no order", "f"),
        ('x < "5"', "cannot compare", 'x < "5"'),
        ('day > "26/02/2024"', "is not a date", '"26/02/2024"'),
        ("relevel(k, 1)", "Wrap it in factor()", "k"),
        ('relevel(o, "mid")', "ordered factor", "o"),
        ("factor(poly(x, 2, raw = TRUE))", "makes several", "poly(x, 2, raw = TRUE)"),
        ("mean(x, z)", "takes one column", "z"),
        ("log(dya)", "Did you mean day?", "dya"),
    ],
)
def test_check_puts_carets_under_the_fault(text, message, marked):
    with pytest.raises(FormulaError, match=re.escape(message)) as raised:
        check(parse(text), recorded().kinds)
    line, carets = str(raised.value).splitlines()[-2:]
    assert line[carets.index("^") : len(carets)] == marked


@pytest.mark.parametrize("size", [None, 5])
@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("poly(k, 5)", "needs at least 6 different values, but `k` has 5"),
        ("scale(x * 0 + 0.1)", "same value in every row"),
        ("bs(x * 0)", "same value in every row"),
        ("ns(pmax(zeros, 5), 2)", "every knot falls there"),
        ("ns(x, knots = 50)", "between the boundary knots"),
        ("mean(x + NA)", "no usable values"),
        ("median(x + NA)", "no usable values"),
        ("mean(1 / gap)", "is infinite in row"),
        ('relevel(g, "drug")', '"drug" is not a level of `g`'),
        ("relevel(factor(k), 10)", 'ref = "10"'),
        ('factor(g, labels = c("a", "b"))', "2 labels for the 4 levels"),
        ('o > "top"', '"top" is not one of the ordered levels'),
    ],
)
def test_faults_that_only_the_data_shows(text, message, size):
    with pytest.raises(LinmodError, match=re.escape(message)):
        computed(text, recorded(size=size))


@pytest.mark.parametrize(
    ("texts", "passes"),
    [
        (["x", "log(u)", "factor(k)", "cut(x, 1:3)", "poly(x, 2, raw = TRUE)", "as.numeric(l)", "scale(x, 1, 2)"], 0),
        (["scale(x)", "poly(x, z, degree = 4)", "ns(u, 3)", "interaction(g, h)", "x - mean(x) / max(z)"], 1),
        (["poly(scale(x), 2)", "mean(z - mean(z))", "cut(u, 3)"], 2),
    ],
)
def test_passes_are_shared(texts, passes):
    source = recorded(size=5)
    freeze([parse(text) for text in texts], source)
    assert source.passes == passes


def test_a_column_is_returned_untouched_and_hides_a_constant():
    batch = Batches({"pi": np.arange(3), "log": np.ones(3)}).batch()
    assert evaluate(parse("pi"), batch) is batch.columns["pi"]
    assert evaluate(parse("log(log) + pi + T"), batch).tolist() == [1, 2, 3]


def test_new_rows_use_the_statistics_of_the_fit():
    source, new = Batches({"x": np.array([1.0, np.nan, 2, 3])}), Batches({"x": np.array([10.0])})
    assert computed("I(x - mean(x) + scale(x)^2)", source, new).tolist() == [8 + 64]


@pytest.mark.parametrize("text", ["poly(x, 3)", "scale(x)", "ns(x, 3)", "bs(x, 4)"])
def test_bases_learn_from_finite_values_and_keep_the_others_as_they_are(text):
    x = np.arange(9.0) ** 2
    values = computed(text, Batches({"x": np.array([np.nan, -np.inf, *x])}, 4))
    np.testing.assert_allclose(values[..., 2:], computed(text, Batches({"x": x})), atol=1e-14)
    assert np.isnan(values[..., 0]).all()
    assert np.isinf(values[..., 1]).all()


def test_dates_and_timestamps_compare_on_one_clock():
    columns = {"day": np.array([1.0, 2]), "time": np.array([90_000.0, 90_000])}
    source = Batches(columns, kinds={"day": "date", "time": "timestamp"})
    assert computed("day < time", source) == ["TRUE", "FALSE"]
    assert computed('day %in% c("1970-01-03", "1999-01-01")', source) == ["FALSE", "TRUE"]
    assert computed('time == "1970-01-02T02:00+01:00"', source) == ["TRUE", "TRUE"]


@pytest.mark.parametrize(
    ("text", "rows"),
    [
        ("log(x)", [0, 1]),
        ("sqrt(x) + z", [0]),
        ("x^0.5", [0, 1]),
        ("log1p(x)", [0]),
        ("ifelse(x > 0, log(x), z)", []),
        ("ifelse(x < -1, log(x), z)", [0]),
        ("log(x) > 0", [0, 1]),
        ("poly(sqrt(x), 1)", [0, 1]),
        ("as.numeric(factor(sqrt(x)))", [0, 1]),
        ("cut(sqrt(x), c(1, 5))", [0, 1]),
        ("x / x", []),
    ],
)
def test_domain_errors_are_told_from_missing_values(text, rows):
    source = Batches({"x": np.array([-2, -0.5, np.nan, 0, 4]), "z": np.array([1, np.nan, 1, 1, 1])})
    assert np.flatnonzero(domain_errors(frozen(text, source), source.batch())).tolist() == rows
