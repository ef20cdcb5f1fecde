import numpy as np
import polars as pl
import pytest
from support.diagnostic_cases import any_batches, assert_close, peak_memory, remote  # noqa: F401
from support.effects_cases import DATA, R, each_case, model_of, pairs_of

from linmod import LinmodError, lm


@each_case
@pytest.mark.usefixtures("any_batches")
def test_matches_differences_of_r_model_matrices(case):
    model = model_of(case)
    for variable, expected in case["effects"].items():
        assert_close(pairs_of(model.average_effects(variable)), expected, 1e-8)
        grouped = model.average_effects(variable, by=["side", "treat"])
        assert_close(pairs_of(grouped), case["effects_by"][variable], 1e-8)


def test_rows_are_by_variable_then_group_then_level():
    table = lm("y ~ g * x", DATA, baseline={"g": "b"}).average_effects(by="side")
    expected = [("g", c, s) for s in ("east", "west") for c in ("a - b", "c - b")]
    expected += [("x", "slope", "east"), ("x", "slope", "west")]
    assert list(zip(table["term"], table["contrast"], table["side"], strict=True)) == expected


def test_groups_weigh_by_their_size_where_slopes_weighs_them_equally():
    g, treat = np.repeat(["large", "small"], [180, 20]), np.tile([0, 1], 100)
    y = treat * np.where(g == "small", 3.0, 0.0) + np.tile([1, 1, -1, -1], 50)
    model = lm("y ~ treat * g", {"y": y, "treat": treat, "g": g})
    assert_close(model.average_effects("treat")["estimate"], [0.3])
    assert_close(model.slopes("treat")["estimate"], [1.5])


def test_an_effect_is_unknown_only_where_a_row_needs_an_empty_cell():
    data = DATA.filter((pl.col("g") != "c") | (pl.col("treat") == 0))
    for formula in ("y ~ treat * g", "y ~ interaction(treat, g)"):
        model = lm(formula, data)
        assert np.isnan(model.average_effects("treat")["estimate"]).all()
        assert np.isnan(model.average_effects("treat", by="g")["estimate"]).tolist() == [False, False, True]
    assert np.isnan(lm("y ~ z + twice", DATA).average_effects()["estimate"]).all()


def test_a_number_seen_only_as_a_factor_has_changes():
    for term in ("cut(x, c(-9, 1, 2, 9))", "I(x > 2)", "factor(treat)"):
        model = lm(f"y ~ {term}", DATA)
        assert_close(pairs_of(model.average_effects()), pairs_of(model.tidy())[1:])


def test_a_function_without_a_rule_is_differentiated_numerically():
    tables = [lm(f"y ~ {term}", DATA).average_effects() for term in ("log(z, 3)", "log(z)")]
    assert_close(pairs_of(tables[0]), pairs_of(tables[1]), 1e-8)


def test_rows_without_a_group_make_one_of_their_own():
    data = DATA.with_columns(half=pl.when(pl.col("x") > 2).then(pl.lit("high")))
    model = lm("y ~ x + I(x^2)", data)
    table, b = model.average_effects(by="half"), model.coef()
    assert table["half"].tolist() == ["high", None]
    assert_close(table["estimate"][1], b["x"] + 2 * b["I(x^2)"] * data.filter(pl.col("x") <= 2)["x"].mean())


def test_runs_on_a_cluster():
    model = model_of(R["cases"]["bases"])
    assert_close(pairs_of(remote(model).average_effects(by="g")), pairs_of(model.average_effects(by="g")))


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [({"variable": "w"}, "not one of"), ({"variable": "log(z)"}, "itself: z"), ({"variable": 1}, "as text"),
     ({"by": "sid"}, "side|site"), ({"by": 3}, "name of a column"), ({"level": 95}, "between")],
)  # fmt: skip
def test_bad_requests_are_refused(arguments, cause):
    with pytest.raises(LinmodError, match=cause):
        lm("y ~ x + log(z)", DATA).average_effects(**arguments)
