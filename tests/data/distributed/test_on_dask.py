import datetime as dt
import decimal
import os

import numpy as np
import pytest
from support.scale_cases import MODELS, assert_same_model, assert_same_table, sample_data

from linmod import DataError, lm, lm_by, lm_many

pd = pytest.importorskip("pandas")
dd = pytest.importorskip("dask.dataframe")
pytestmark = [pytest.mark.dask, pytest.mark.usefixtures("client")]

DATA = sample_data().to_pandas()


def spread(frame=DATA, partitions=3):
    return dd.from_pandas(frame, npartitions=partitions)


@pytest.mark.parametrize(("formula", "options"), MODELS)
def test_the_model_is_that_of_the_frame_in_memory(formula, options):
    assert_same_model(lm(formula, spread(), **options), lm(formula, DATA, **options))


def test_results_that_need_further_passes():
    model, expected = lm("y ~ x + h", spread(), weights="w"), lm("y ~ x + h", DATA, weights="w")
    assert str(model.summary()) == str(expected.summary())
    np.testing.assert_allclose(model.residuals(), expected.residuals(), atol=1e-12)
    assert_same_table(model.augment(), expected.augment())
    assert_same_table(model.cv("loo"), expected.cv("loo"))
    assert_same_table(model.evaluate(spread()), expected.evaluate(DATA))
    assert model.cv(5)["nobs"] == expected.cv(5)["nobs"]


def test_the_advice_for_an_outlier_can_be_followed():
    random = np.random.default_rng(0)
    data = pd.DataFrame({"id": np.arange(200), "x": random.normal(size=200), "y": random.normal(size=200)})
    data.loc[77, "y"] = 30
    model = lm("y ~ x", spread(data))
    assert "outliers" in [check.name for check in model.check().failed]
    assert not any(check.remedy and check.remedy.keep_below for check in model.check().failed)
    rows = model.augment()
    worst = rows["id"][np.abs(rows["stud_resid"]).argmax()]
    assert worst == 77
    assert model.update(subset=f"id != {worst}").check()["outliers"].passed


def test_many_partitions_of_which_most_are_empty_give_the_same_bits_each_time():
    frame = spread(partitions=40)
    first, second = (lm("y ~ x * h", frame[frame.index.to_series() >= 400]) for _ in range(2))
    assert first.tidy() == second.tidy()
    assert_same_model(first, lm("y ~ x * h", DATA[400:]))
    with pytest.raises(DataError, match="no rows"):
        lm("y ~ x + h", frame[frame.z > 100])


def test_categories_that_differ_by_partition():
    data = DATA.sort_values("g", ascending=False, ignore_index=True).assign(k=lambda frame: 5 * frame.g)
    types = {"k": "category", "site": "category"}
    assert_same_model(lm("y ~ k + site", spread(data, 5).astype(types)), lm("y ~ k + site", data.astype(types)))


@pytest.mark.parametrize("ordered", [False, True])
def test_categories_keep_their_order_though_dask_does_not_know_them(tmp_path, ordered):
    data = DATA.assign(h=pd.Categorical(DATA.h, ["r", "p", "q"], ordered))
    spread(data).to_parquet(tmp_path)
    stored, expected = dd.read_parquet(tmp_path), lm("y ~ h", data)
    assert not stored.h.cat.known
    assert_same_model(lm("y ~ h", stored), expected)
    np.testing.assert_allclose(expected.predict(stored).fit.compute(), expected.predict(data))


def test_columns_of_objects_take_their_type_from_their_values():
    import dask

    columns = {
        "day": [dt.date(2024, 1, 1) + dt.timedelta(days) for days in DATA.g.tolist()],
        "price": [decimal.Decimal(f"{value:.2f}") for value in DATA.z],
        "flag": DATA.flag,
        "h": DATA.h,
    }
    data = pd.DataFrame(columns, dtype=object).assign(y=DATA.y)
    data.loc[:250, list(columns)] = None
    with dask.config.set({"dataframe.convert-string": False}):
        assert_same_model(lm("y ~ .", spread(data)), lm("y ~ .", data))


@pytest.mark.parametrize(
    ("formula", "options", "message"),
    [
        ("y ~ log(z)", {}, r"^log\(z\) is undefined.* in one of the rows"),
        ("y ~ dose", {}, 'has "<1" in one of the rows'),
        ("y ~ x", {"weights": DATA.w.to_numpy()}, "array cannot be lined up"),
    ],
)
def test_bad_input_on_a_worker_is_the_usual_error(formula, options, message):
    data = DATA.assign(dose=[*map(str, range(len(DATA) - 1)), "<1"])
    with pytest.raises(DataError, match=message):
        lm(formula, spread(data), **options)


def test_predictions_are_a_lazy_frame(tmp_path):
    model, mark = lm("y ~ poly(z, 2) + x * h", DATA), tmp_path / "computed"
    frame = spread().map_partitions(lambda part: (mark.touch(), part)[1], meta=spread()._meta)
    predictions = model.predict(frame, interval="prediction")
    assert isinstance(predictions, dd.DataFrame)
    assert not mark.exists()
    result = predictions.compute()
    assert list(result) == [*DATA, "fit", "lwr", "upr", "se_fit"]
    np.testing.assert_allclose(result.iloc[:, -4:], model.predict(DATA, interval="prediction"))
    other = lm("y ~ 1", DATA)
    np.testing.assert_allclose(other.predict(frame).fit.compute(), DATA.y.mean())
    with pytest.raises(DataError, match="'fit' already"):
        model.predict(predictions)
    with pytest.raises(DataError, match="not fitted to"):
        model.predict(frame.assign(h="new")).compute()


def test_a_later_assignment_does_not_reach_the_model():
    frame = spread()
    model = lm("y ~ x", frame)
    frame["z"] = 0.0
    assert_same_model(model.update(". ~ z"), lm("y ~ z", DATA))


def test_rows_meet_their_own_residuals_in_whatever_order_they_come():
    frame = spread().shuffle("site").map_partitions(lambda rows: rows.sample(frac=1))
    model, expected = lm("y ~ x + h", frame), lm("y ~ x + h", DATA)
    assert str(model.summary()) == str(expected.summary())
    for each in (model, *lm_by("y ~ x", frame, by="g").values()):
        table = each.augment()
        np.testing.assert_allclose(table["fitted"] + table["resid"], np.where(np.isnan(table["x"]), np.nan, table["y"]))


@pytest.mark.parametrize("column", ["y", "h", "w"])
def test_values_that_move_between_rows_are_noticed(tmp_path, column):
    DATA.to_parquet(path := tmp_path / "rows.parquet")
    model = lm("y ~ x + h", dd.from_map(pd.read_parquet, [path]), weights="w")
    DATA.assign(**{column: DATA[column].array[::-1]}).to_parquet(path)
    for use in (model.residuals, model.augment, model.cv):
        with pytest.raises(DataError, match="changed"):
            use()


def test_groups_and_responses():
    formula = "y ~ scale(z) + h"
    groups, expected = (lm_by(formula, data, by="g", se="HC1") for data in (spread(), DATA))
    assert_same_table(groups.tidy(), expected.tidy())
    assert str(groups[0].summary()) == str(expected[0].summary())
    assert_same_table(*(lm_many(formula, data, responses=["y", "x"]).tidy() for data in (spread(), DATA)))


def test_killing_a_worker_in_mid_fit_changes_nothing(client, tmp_path):
    fuse = tmp_path / "fuse"

    def read(part):
        if part.index[0] >= 400 and fuse.exists():
            try:
                fuse.unlink()
            except FileNotFoundError:  # the other worker was first
                return part
            os._exit(1)
        return part

    frame = spread(partitions=20).map_partitions(read, meta=spread()._meta)
    expected, before = lm("y ~ x * h", frame, se="HC1").tidy(), set(client.run(os.getpid).values())
    fuse.touch()
    assert lm("y ~ x * h", frame, se="HC1").tidy() == expected
    client.wait_for_workers(2)
    assert not before <= set(client.run(os.getpid).values())
