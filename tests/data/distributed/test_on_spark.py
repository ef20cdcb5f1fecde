import datetime as dt
import sys

import numpy as np
import polars as pl
import pytest
from support.scale_cases import MODELS, assert_same_model, assert_same_table, sample_data

from linmod import DataError, LinmodError, lm, lm_by

pytest.importorskip("pyspark")
pytestmark = [pytest.mark.spark, pytest.mark.filterwarnings("ignore:PySpark does not yet fully support")]

DATA = sample_data()


@pytest.fixture(scope="module")
def frame(spark):
    return spark.createDataFrame(DATA.rows(), DATA.columns).cache()


@pytest.mark.parametrize(("formula", "options"), MODELS)
def test_the_model_is_that_of_the_frame_in_memory(frame, formula, options):
    assert_same_model(lm(formula, frame, **options), lm(formula, DATA, **options))


def test_results_that_need_further_passes(frame):
    model, expected = lm("y ~ x + z", frame), lm("y ~ x + z", DATA)
    assert str(model.summary()) == str(expected.summary())
    assert_same_table(model.augment(), expected.augment())


def test_a_tree_over_partitions_of_which_some_are_empty(frame, monkeypatch):
    from linmod.data.distributed import on_spark, partitions

    joined, join = [], partitions.Job.join
    monkeypatch.setattr(on_spark, "FAN_IN", 2)
    monkeypatch.setattr(partitions.Job, "join", lambda job, parts: joined.append(parts := [*parts]) or join(job, parts))
    empty = frame.where("z > 100")
    assert_same_model(lm("y ~ x", empty.union(empty).union(frame).union(empty)), lm("y ~ x", DATA))
    assert max(map(len, joined)) == 2  # on the driver
    with pytest.raises(DataError, match="no rows"):
        lm("y ~ x", empty)


def test_types_and_awkward_names(spark, tmp_path):
    data = DATA.select(
        pl.col("y").fill_nan(None).alias("y.1"),
        pl.col("z").cast(pl.Float32).alias("a b"),
        pl.col("w").cast(pl.Decimal(5, 2)),
        pl.when(pl.col("z") < 2).then("flag"),
        day=pl.lit(dt.date(2024, 1, 1)) + pl.duration(days=pl.col("g")),
        time=pl.from_epoch(pl.col("t").cast(pl.Int64)).dt.replace_time_zone("UTC"),
        items=pl.concat_list("g"),
    )
    data.write_parquet(tmp_path / "types.parquet")
    stored, formula = spark.read.parquet(str(tmp_path / "types.parquet")), "y.1 ~ `a b` + w + flag + day + time"
    assert_same_model(model := lm(formula, stored), lm(formula, data))
    predictions = pl.DataFrame(model.predict(stored).toArrow())
    assert predictions.columns == [*data.columns, "fit"]
    assert predictions["items"].equals(data["items"])
    np.testing.assert_allclose(predictions["fit"].to_numpy(), model.predict(data))
    with pytest.raises(DataError, match="array<bigint>"):
        lm("y.1 ~ items", stored)


def test_bad_input_on_a_worker_is_the_usual_error(frame):
    with pytest.raises(DataError, match=r"^log\(z\) is undefined.* in one of the rows"):
        lm("y ~ log(z)", frame)


def test_predictions_are_a_lazy_frame(spark, frame):
    model = lm("y ~ poly(z, 2) + x * h", DATA)
    spark.sparkContext.setJobGroup("predict", "")
    predictions = model.predict(frame, interval="prediction")
    assert not spark.sparkContext.statusTracker().getJobIdsForGroup("predict")
    result = pl.DataFrame(predictions.toArrow())
    assert result["fit"].null_count() == DATA["x"].is_nan().sum()
    np.testing.assert_allclose(result[:, -4:].to_numpy(), model.predict(DATA, interval="prediction"))


def test_augment_after_a_shuffle_with_a_timestamp_and_any_name(frame):
    wider = frame.selectExpr("*", "timestamp_seconds(int(t)) as time", "1 as Exchange").repartition("site")
    table = lm("y ~ z + time", wider).augment().to_polars()
    assert table.height == DATA.height
    assert table["time"].dt.epoch("s").equals(table["t"].cast(pl.Int64))
    np.testing.assert_allclose(table["fitted"] + table["resid"], table["y"])


def test_groups(frame):
    assert_same_table(lm_by("y ~ x + h", frame, by="g").tidy(), lm_by("y ~ x + h", DATA, by="g").tidy())


def test_an_endless_frame_is_refused(spark):
    with pytest.raises(LinmodError, match="streaming"):
        lm("value ~ 1", spark.readStream.format("rate").load())


def test_a_missing_package_names_the_extra(frame, monkeypatch):
    monkeypatch.delitem(sys.modules, "linmod.data.distributed.on_spark", raising=False)
    monkeypatch.setitem(sys.modules, "pyarrow", None)
    with pytest.raises(LinmodError, match=r'needs pyarrow.*pip install "\.\[spark\]"'):
        lm("y ~ x", frame)
