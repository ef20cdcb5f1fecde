"""Which columns are kept: against R's recorded choices, and the same from every source and in every submodel."""

import json
from pathlib import Path

import numpy as np
import polars as pl
import pytest
from numpy.testing import assert_allclose
from support import rank_cases

from linmod import LinmodWarning, lm, lm_by, load
from linmod.data import memory

TESTS = Path(__file__).parents[1]
KEPT_BY_R = json.loads((TESTS / "references" / "rank.json").read_text())


def aliased(model):
    return [name for name, estimate in model.coef().items() if np.isnan(estimate)]


def sales(rows=60):
    """`fee` is 0.3 but for rounding, and `time` is `elapsed` from a far origin."""
    rng = np.random.default_rng(0)
    net, elapsed, x = rng.uniform(1, 500, rows).round(2), rng.uniform(0, 20, rows), rng.normal(size=rows)
    gross, y = (net + 0.3).round(2), x + elapsed + rng.normal(size=rows)
    data = {"y": y, "x": x, "net": net, "gross": gross, "fee": gross - net, "elapsed": elapsed, "time": 1.7e9 + elapsed}
    return pl.DataFrame(data)


@pytest.mark.parametrize("first", range(0, rank_cases.RECORDED, 50))
def test_generated_designs_follow_the_rule(first):
    found = {seed: rank_cases.breaks(seed, KEPT_BY_R[seed]) for seed in range(first, first + 50)}
    assert {seed: faults for seed, faults in found.items() if faults} == {}


@pytest.mark.parametrize("term", ["fee", "I(gross - net)", "log(fee)", "I(fee^2)", "x:fee", "I(x * (gross - net))"])
def test_a_constant_made_by_arithmetic_leaves_the_other_slope_alone(term):
    data = sales()
    estimates = np.asarray(lm(f"y ~ x + {term}", data).coef())
    assert_allclose(estimates, [*np.polyfit(data["x"], data["y"], 1)[::-1], np.nan], rtol=1e-12)


def test_float32_years_keep_their_square():
    year, y = np.float32([2020, 2021, 2022] * 2), [1.0, 5.1, 1.2, 0.9, 4.9, 1.1]
    assert_allclose(lm("y ~ year + square", {"y": y, "year": year, "square": year**2}).coef()["square"], -3.95)


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize("scale", [1e11, 3e13, 1e20])
def test_a_group_of_tiny_values_keeps_its_slope(scale):
    x, y = np.outer([scale, 1], [1, 2, 3, 4]).ravel(), [1, 2.1, 2.9, 4, 10, 20.1, 29.9, 40]
    assert_allclose(lm("y ~ g / x", {"g": list("aaaabbbb"), "x": x, "y": y}).coef()["gb:x"], 9.98)


def test_rows_that_are_not_used_are_no_evidence():
    data = sales(120).with_columns(used=pl.int_range(120) < 20)
    data = data.with_columns(fee=pl.when("used").then(pl.col("fee") * 1e9).otherwise("time"))
    assert aliased(lm("y ~ x + fee", data, subset="used")) == ["fee"]
    assert aliased(lm("y ~ x + fee", data, weights="as.numeric(used)")) == ["fee"]


def test_the_evidence_is_the_same_from_every_source(tmp_path, monkeypatch):
    data, formula = sales(20_000), "y ~ x + fee + time + elapsed"
    data.write_parquet(tmp_path / "sales.parquet")
    data.write_csv(tmp_path / "sales.csv")
    whole = lm(formula, data)
    assert aliased(whole) == ["fee", "elapsed"]
    monkeypatch.setattr(memory, "BATCH_ROWS", 700)
    for source in (data, data.reverse(), data.lazy(), tmp_path / "sales.parquet", tmp_path / "sales.csv"):
        model = lm(formula, source)
        assert (aliased(model), model._fit.basis.grids) == (["fee", "elapsed"], whole._fit.basis.grids)


@pytest.mark.parametrize("is_loaded", [False, True])
def test_submodels_follow_the_rule(is_loaded, tmp_path):
    # Here `time` is aliased, so that only a submodel has to rescue it.
    model = lm("y ~ x + fee + elapsed + time", sales())
    assert aliased(model) == ["fee", "time"]
    if is_loaded:
        model.save(tmp_path / "model.json")
        model = load(tmp_path / "model.json")
    assert model.drop1()["df"][1:].tolist() == [1, 0, 0, 0]
    assert "fee" not in model.anova()["term"]
    assert model.step().df_residual == 57


def test_either_of_two_nearly_equal_columns_can_stand_in_for_the_other():
    # R's rule finds `kelvin` aliased after `celsius`, but not `celsius` after `kelvin`.
    data = sales().with_columns(celsius=pl.col("elapsed").cast(pl.Float32))
    data = data.with_columns(kelvin=pl.col("celsius") + 273.15)
    table = lm("y ~ celsius + kelvin + x", data).drop1()
    assert table["df"][1:].tolist() == [0, 0, 1]
    assert_allclose(table["sumsq"][3], lm("y ~ celsius + x", data).anova()["sumsq"][1])


@pytest.mark.parametrize("is_lazy", [False, True])
def test_groups_follow_the_rule(is_lazy):
    data = sales(600).with_columns(g=pl.int_range(600) % 20)
    for formula, kept in (("y ~ x + fee", False), ("y ~ x + time", True)):
        estimates = lm_by(formula, data.lazy() if is_lazy else data, by="g").tidy()["estimate"]
        assert np.isfinite(estimates).tolist() == [True, True, kept] * 20


def test_a_constant_predicts_only_its_own_value():
    with pytest.warns(LinmodWarning, match="cannot predict 1 "):
        predicted = lm("y ~ x + fee", sales()).predict({"x": [0, 0], "fee": [0.3, 0.31]})
    assert np.isnan(predicted).tolist() == [False, True]


def test_a_format_1_file_keeps_the_aliasing_that_it_was_saved_with(tmp_path):
    # Today's rule would keep the float32 square and drop the fee.
    old = load(TESTS / "saving" / "version_1" / "stored_rounding.json")
    old.save(tmp_path / "again.json")
    for model in (old, load(tmp_path / "again.json")):
        assert aliased(model) == ["square"]
        assert model.drop1()["df"][1:].tolist() == [0, 0, 1]
