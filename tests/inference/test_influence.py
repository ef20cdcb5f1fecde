import numpy as np
import polars as pl
import pytest
from support.diagnostic_cases import DATA, any_batches, assert_close, each_case, model_of, peak_memory  # noqa: F401

from linmod import lm
from linmod.data import memory, parallel


@each_case
@pytest.mark.usefixtures("any_batches")
def test_measures_are_those_of_r(case):
    model = model_of(case)
    for name, expected in case["rows"].items():
        assert_close(getattr(model, name)(), expected)
    table = model.dfbetas()
    assert table.columns == list(case["dfbetas"])
    for name, expected in case["dfbetas"].items():
        assert_close(table[name], expected)


@each_case
def test_augment_keeps_the_data_and_adds_the_measures(case):
    table, rows = model_of(case).augment(), case["rows"]
    expected = {"fitted": case["fitted"], "resid": case["resid"], "hat": rows["hatvalues"], "sigma": case["sigma"]}
    expected |= {"cooksd": rows["cooks_distance"], "std_resid": rows["rstandard"], "stud_resid": rows["rstudent"]}
    expected |= {"dffits": rows["dffits"]}
    assert table.columns == [*DATA.columns, *expected]
    assert table.to_polars().select(DATA.columns).equals(DATA)
    for name, values in expected.items():
        assert_close(table[name], values)


def test_augment_never_overwrites_a_column():
    data = DATA.with_columns(pl.lit("mine").alias("fitted"), pl.lit("also mine").alias(".fitted"))
    model = lm("y ~ x", data)
    table = model.augment()
    assert (set(table["fitted"]), set(table[".fitted"])) == ({"mine"}, {"also mine"})
    assert_close(table["..fitted"], model.fitted())


def test_augment_reads_the_unused_columns_of_a_file(tmp_path):
    DATA.write_parquet(tmp_path / "data.parquet")
    assert lm("y ~ x", tmp_path / "data.parquet").augment().to_polars().select(DATA.columns).equals(DATA)


def test_a_shift_as_large_as_a_timestamp_changes_nothing():
    near = DATA.with_columns((pl.col("x") * 1000).round())
    small, large = lm("y ~ x * g", near), lm("y ~ x * g", near.with_columns(pl.col("x") + 1.7e9))
    assert_close(large.cooks_distance(), small.cooks_distance())
    assert_close(large.dfbetas()["x:gb"], small.dfbetas()["x:gb"])


@pytest.mark.parametrize("rows", [12, 300, 20_000])
@pytest.mark.parametrize("formula", ["y ~ x + g", "y ~ x + I(x^2) + I(x^3) + g", "y ~ x + I(1 * (g == 'a'))"])
def test_a_row_with_a_level_to_itself_has_leverage_exactly_one(formula, rows):
    random = np.random.default_rng(rows)
    data = {"x": random.exponential(size=rows), "y": random.normal(size=rows), "w": random.uniform(0.1, 9, rows)}
    model = lm(formula, data | {"g": ["a", *np.resize(["b", "c"], rows - 1)]}, weights="w")
    assert model.hatvalues()[0] == 1
    assert np.flatnonzero(np.isnan(model.rstudent())).tolist() == [0]


def test_a_wild_predictor_is_not_mistaken_for_leverage_one():
    model = lm("y ~ x", DATA.with_columns(DATA["x"].clone().scatter(0, 1e6)))
    assert model.hatvalues()[0] < 1
    assert model.cooks_distance()[0] > 1e6


def test_too_few_rows_give_nan():
    data = {"x": [1, 2, 3], "y": [1, 3, 2]}
    assert_close(lm("y ~ x", data).rstandard(), [-1, 1, -1])
    assert np.isnan(lm("y ~ x", data).rstudent()).all()
    saturated = lm("y ~ poly(x, 2)", data)
    assert saturated.hatvalues().tolist() == [1, 1, 1]
    assert np.isnan(saturated.cooks_distance()).all()
    assert np.isnan(np.asarray(saturated.dfbetas())).all()


def test_memory_is_the_result_and_a_batch(monkeypatch):
    monkeypatch.setattr(memory, "BATCH_ROWS", 4096)
    monkeypatch.setattr(parallel, "thread_count", lambda: 2)
    columns = np.random.default_rng(0).normal(size=(11, 400_000))
    model = lm("v0 ~ .", {f"v{index}": column for index, column in enumerate(columns)})
    assert peak_memory(model.cooks_distance) < columns[0].nbytes + 3e6
    assert peak_memory(model.dfbetas) < columns.nbytes + 6e6
