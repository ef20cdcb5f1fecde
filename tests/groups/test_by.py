import datetime as dt
import pickle

import numpy as np
import polars as pl
import pytest
from support.scale_cases import MODELS, Counted, assert_same_model, assert_same_table, sample_data

from linmod import LinmodError, LinmodWarning, anova, lm, lm_by, load

DATA = sample_data()


def rows_of(group):
    return DATA.filter(pl.col("g") == group)


@pytest.mark.parametrize(("formula", "options"), MODELS)
def test_each_model_is_the_separate_fit(hold, formula, options):
    models = lm_by(formula, hold(DATA), by="g", **options)
    assert list(models) == [0, 1, 2, 3]
    for group, model in models.items():
        assert_same_model(model, lm(formula, rows_of(group), **options))


def test_the_methods_see_the_rows_of_the_group_alone(hold, tmp_path):
    model, alone = lm_by("y ~ x + h", hold(DATA), by="g")[2], lm("y ~ x + h", rows_of(2))
    assert str(model.summary()) == str(alone.summary())
    assert str(model.check()) == str(alone.check())
    np.testing.assert_allclose(model.residuals(), alone.residuals(), atol=1e-12)
    np.testing.assert_allclose(model.predict(DATA), alone.predict(DATA), atol=1e-12)
    for table in (
        lambda m: m.augment(),
        lambda m: m.cv(folds=5),
        lambda m: m.add1("~ . + z"),
        lambda m: m.emmeans("h"),
        lambda m: anova(m, m.update(". ~ . + poly(z, 2)")),
    ):
        assert_same_table(table(model), table(alone))
    model.save(tmp_path / "model.json")
    assert_same_model(load(tmp_path / "model.json"), alone)


def test_arrays_are_divided_with_the_rows(hold, tmp_path):
    arrays = {"weights": DATA["w"].to_numpy(), "subset": (DATA["z"] < 1).to_list()}
    model = lm_by("y ~ x", hold(DATA), by="g", **arrays)[1]
    assert_same_model(model, lm("y ~ x", rows_of(1), weights="w", subset="z < 1"))
    assert_same_model(model.update(". ~ . + z"), lm("y ~ x + z", rows_of(1), weights="w", subset="z < 1"))
    assert_same_model(model.update(weights=rows_of(1)["t"]), lm("y ~ x", rows_of(1), weights="t", subset="z < 1"))
    assert model.augment().columns[: DATA.width + 1] == [*DATA.columns, "fitted"]
    model.save(tmp_path / "model.json")
    assert_same_model(load(tmp_path / "model.json"), model)


def test_the_dot_leaves_out_the_grouping_columns(hold):
    models = lm_by("y ~ .", hold(DATA.select("g", "flag", "x", "y")), by=["G", "flag"])
    assert list(models) == [(group, flag) for group in range(4) for flag in (False, True)]
    assert models.tidy().columns[:3] == ["g", "flag", "term"]
    assert list(models[3, True].coef()) == ["(Intercept)", "x"]


@pytest.mark.parametrize(
    ("keys", "dtype"),
    [
        ([-5, 2**40, None], pl.Int64),
        ([2**60, 2**60 + 1], pl.UInt64),
        ([-128, 127], pl.Int8),
        ([0.1, 2.5, None], pl.Float32),
        ([False, True, None], pl.Boolean),
        (["apple", "Banana", "cherry", None], pl.String),
        (["1", "2", "x"], pl.String),
        (["low", "high"], pl.Enum(["low", "mid", "high"])),
        ([dt.date(1960, 1, 1), dt.date(2024, 2, 29), None], pl.Date),
        ([dt.datetime(2024, 2, 29, 1, 2, 3, 456789), dt.datetime(2025, 1, 1)], pl.Datetime),
        ([dt.timedelta(seconds=-1.5), dt.timedelta(days=2)], pl.Duration),
    ],
)
def test_keys_of_any_type_come_back_in_order(hold, keys, dtype):
    numbers = -np.arange(1, DATA.height + 1) % len(keys)
    data = DATA.with_columns(key=pl.Series(keys, dtype=dtype)[numbers])
    models = lm_by("y ~ z", hold(data), by="key")
    assert [(key, type(key)) for key in models] == [(key, type(key)) for key in keys]
    assert models.glance().to_polars()["key"].to_list() == keys
    for number, key in enumerate(keys):
        assert_same_model(models[key].update(". ~ x"), lm("y ~ x", data.filter(numbers == number)))


def test_numbers_that_a_missing_one_would_round_together_are_refused():
    data = {"id": pl.Series([2**60, 2**60 + 1, None] * 4), "y": range(12)}
    with pytest.raises(LinmodError, match="too many digits"):
        lm_by("y ~ 1", data, by="id")


def test_a_group_that_fails_is_reported_and_spares_the_others(hold):
    data = DATA.with_columns(
        x=pl.when((pl.col("g") == 1) & (pl.col("z") > 1)).then(np.inf).otherwise("x"),
        y=pl.when(pl.col("g") != 3).then("y"),
    )
    with pytest.warns(LinmodWarning, match="2 of 4 groups could not be fitted"):
        models = lm_by("y ~ x", hold(data), by="g")
    assert list(models) == [0, 2]
    assert "x is infinite" in models.failures[1]
    assert "y is missing in every row" in models.failures[3]
    assert_same_model(models[2], lm("y ~ x", rows_of(2)))
    assert 1 not in models
    assert models.get(1) is None
    for text in (repr(models), str(models.tidy()), models._repr_html_()):
        assert "x is infinite" in text
    with pytest.raises(LinmodError, match="x is infinite"):
        models[1]


@pytest.mark.parametrize(
    ("formula", "by", "data", "message"),
    [
        ("y ~ x", "sight", DATA, "by: .*Did you mean site"),
        ("y ~ x", [], DATA, "by takes the name"),
        ("y ~ x", DATA["g"], DATA, "by takes the name"),
        ("y ~ x", ["g", "g"], DATA, "twice"),
        ("y ~ x", ["g", "G"], DATA, "twice"),
        ("y ~ log(h)", "g", DATA, "needs numbers"),
        ("y ~ h", "h", DATA, "3 of 3 groups"),
        ("y ~ x", "g", DATA.clear(), "no rows"),
    ],
)
def test_bad_input_is_an_error(hold, formula, by, data, message):
    with pytest.raises(LinmodError, match=message):
        lm_by(formula, hold(data), by=by)


@pytest.mark.usefixtures("streaming")
@pytest.mark.parametrize("groups", [2, 20])
def test_the_scans_do_not_grow_with_the_groups(groups):
    data = Counted(sample_data(rows=600 * groups, groups=groups))
    assert len(lm_by("y ~ scale(z) + h", data, by="g", se="HC1")) == groups
    assert data.scans == 6  # a look at the size, the census, the scale, the levels, the sums and the sandwich


def test_the_tables_stack_in_order():
    models = lm_by("y ~ x + h", DATA.rename({"g": "df"}), by="df")
    tidy, glance = models.tidy(level=0.9).to_polars(), models.glance().to_polars()
    assert glance["df_"].to_list() == [0, 1, 2, 3]
    for group, model in models.items():
        assert tidy.filter(pl.col("df") == group).drop("df").equals(model.tidy(level=0.9).to_polars())
        assert glance.filter(pl.col("df_") == group).drop("df_").equals(model.glance().to_polars())


def test_models_outlive_changes_to_the_data_and_a_pickle():
    data = {
        name: series.to_numpy().copy() for name, series in sample_data(2000, 20).select("g", "x", "y").to_dict().items()
    }
    expected = lm("y ~ x", data, subset="g == 7")
    models = lm_by("y ~ x", data, by="g")
    data["y"][:] = 0
    assert_same_model(pickle.loads(pickle.dumps(models))[7], expected)


def test_a_partitioned_folder_is_grouped_by_its_folders(tmp_path):
    DATA.write_parquet(tmp_path / "parts", partition_by="g")
    models = lm_by("y ~ x", tmp_path / "parts", by="g")
    assert list(models) == [0, 1, 2, 3]
    assert_same_model(models[1], lm("y ~ x", rows_of(1)))
