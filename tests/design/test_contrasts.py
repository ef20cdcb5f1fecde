import tracemalloc

import numpy as np
import polars as pl
import pytest
from support.field_trial import assert_close, estimates, trial, with_cells

from linmod import LinmodError, LinmodWarning, lm

pytestmark = pytest.mark.filterwarnings("error")
DATA = trial()
MEANS = np.array([DATA["y"][level::3].mean() for level in range(3)])


def names(formula, data=DATA, **options):
    return list(lm(formula, data, **options).coef())[1:]


@pytest.mark.parametrize(
    "levels", [["control", "Drug", "placebo"], ["<30", ">50", "30-50"], ["école", "Eglise", "forêt"], ["a", "A", "b"]]
)
def test_text_levels_sort_as_in_english(levels):
    assert lm("y ~ g", trial(g=levels[::-1] * 8)).contrasts("g")["level"].tolist() == levels


def test_numbers_sort_as_numbers_and_logicals_start_at_false():
    assert names("y ~ factor(k) + l") == ["factor(k)2", "factor(k)10", "lTRUE"]


def test_ordered_factors_get_polynomials():
    data = trial(o=list("vwxyz" * 5)[:24])
    assert names("y ~ o", data, ordered={"o": list("zyxwv")}) == ["o.L", "o.Q", "o.C", "o^4"]


def test_levels_give_the_order_and_unused_ones_go():
    assert names("y ~ g", levels={"g": ["none", "c", "a", "b"]}) == ["ga", "gb"]
    assert names("y ~ k", levels={"k": [10, 1.0, "2"]}) == ["k1", "k2"]


def test_categoricals_keep_their_order():
    pandas = pytest.importorskip("pandas")
    assert names("y ~ g", trial(g=pl.Series(DATA["g"], dtype=pl.Enum(list("cab"))))) == ["ga", "gb"]
    assert names("y ~ g", trial(g=pandas.Categorical(DATA["g"], list("cab")))) == ["ga", "gb"]
    ordered = lm("y ~ g", trial(g=pandas.Categorical(DATA["g"], list("cab"), ordered=True)))
    assert_close(ordered.coef()["g.L"], (MEANS[1] - MEANS[2]) / np.sqrt(2))


def test_the_baseline_is_the_first_level_that_survives():
    assert names("y ~ g", subset='g != "a"') == ["gc"]
    assert names("y ~ g", trial(y=with_cells(DATA["y"], None, *range(0, 24, 3)))) == ["gc"]


@pytest.mark.parametrize(
    ("options", "expected"),
    [
        ({}, [MEANS[0], *(MEANS[1:] - MEANS[0])]),
        ({"baseline": {"g": "c"}}, [MEANS[2], *(MEANS[:2] - MEANS[2])]),
        ({"contrasts": {"g": "sum"}}, [MEANS.mean(), *(MEANS[:2] - MEANS.mean())]),
        ({"contrasts": {"g": "contr.helmert"}}, [MEANS.mean(), MEANS @ [-1, 1, 0] / 2, MEANS @ [-1, -1, 2] / 6]),
        ({"contrasts": {"g": "poly"}}, [MEANS.mean(), MEANS @ [-1, 0, 1] / 2**0.5, MEANS @ [1, -2, 1] / 6**0.5]),
        ({"contrasts": {"g": [1, 0, -1]}}, [MEANS.mean(), (MEANS[0] - MEANS[2]) / 2]),
        ({"contrasts": {"g": np.eye(3)}}, [MEANS[2], *(MEANS[:2] - MEANS[2])]),
    ],
)
def test_each_coding_estimates_its_comparison_of_the_means(options, expected):
    assert_close(estimates(lm("y ~ g", DATA, **options)), expected)


@pytest.mark.parametrize(
    ("term", "name"),
    [("factor(k)", "k"), ("factor(k)", "factor( k )"), ("cut(z, 3)", "z"), ('relevel(factor(g), "b")', "g")],
)
def test_an_option_names_a_factor_by_its_label_or_its_column(term, name):
    assert names(f"y ~ {term}", contrasts={name: "sum"}) == [f"{term}1", f"{term}2"]


def test_a_factor_with_the_very_name_is_the_only_one_meant():
    data = trial(ab=DATA["g"], **{"a b": DATA["h"]})
    assert names("y ~ ab + `a b`", data, contrasts={"ab": "sum"}) == ["ab1", "ab2", "`a b`q"]
    assert names("y ~ h + factor(h):x", contrasts={"h": "sum"}) == ["h1", "factor(h)p:x", "factor(h)q:x"]


def test_an_option_that_just_misses_its_factor_is_remarked():
    with pytest.warns(LinmodWarning, match=r"Is it interaction\(g, h\)") as caught:
        lm("y ~ interaction(g, h)", DATA, contrasts={"g": "sum"})
    assert caught[0].filename == __file__


@pytest.mark.parametrize(
    ("formula", "options", "message"),
    [
        ("y ~ g", {"subset": 'g == "b"'}, "g has only one level, 'b'"),
        ("y ~ g", {"levels": {"g": ["a", "b"]}}, '"c" in row 3, which is not among the levels'),
        ("y ~ g", {"baseline": {"g": "B"}}, "'B' is not a level of g in use: a, b, c"),
        ("y ~ g", {"baseline": {"g": "b"}, "ordered": {"g": list("abc")}}, "ordered, so it has no baseline"),
        ("y ~ k", {"baseline": {"k": 2}}, r"k is numeric.*factor\(k\)"),
        ("y ~ g", {"contrasts": {"g": [[1, 0, -1], [0, 1, -1]]}}, "need 3 rows"),
    ],
)
def test_an_impossible_coding_is_refused(formula, options, message):
    with pytest.raises(LinmodError, match=message):
        lm(formula, DATA, **options)


def test_polynomial_contrasts_are_orthonormal_up_to_their_limit():
    matrix = np.asarray(lm("y ~ ordered(k)", trial(190, k=np.arange(190) % 95)).contrasts("k"))
    assert_close(matrix.T @ matrix, np.eye(94))
    with pytest.raises(LinmodError, match="too many levels for polynomial contrasts"):
        lm("y ~ ordered(k)", trial(192, k=np.arange(192) % 96))


@pytest.mark.parametrize(
    ("formula", "message"),
    [
        ("y ~ factor(plot)", r"factor\(plot\) has more than 10,000 levels.*Absorb its effects"),
        ("y ~ factor(plot %% 200) * factor(plot %/% 100)", r"24,000 columns.*factor\(plot%%200\):factor"),
        ("y ~ factor(plot %% 7000) + factor(plot %/% 2)", r"widest term is factor\(plot%%7000\), with 6,999"),
    ],
)
def test_over_10000_columns_are_refused_before_memory_is_taken(formula, message):
    data = {"y": np.ones(12_000), "plot": np.arange(12_000)}
    tracemalloc.start()
    try:
        with pytest.raises(LinmodError, match=message):
            lm(formula, data)
        assert tracemalloc.get_traced_memory()[1] < 30e6  # the cross-products would take over 800 MB
    finally:
        tracemalloc.stop()
