import numpy as np
import polars as pl
import pytest
from numpy.testing import assert_allclose
from support.clusters import local_spark
from support.panels import panel

from linmod import LinmodWarning, lm

DATA = panel(2).with_columns(
    pl.when(pl.col("z") > 2.9).then(pl.int_range(pl.len())).otherwise("worker").alias("worker")
)
MODELS = [
    ("y ~ x * kind + school | worker + firm + year", {"weights": "w", "cluster": ["worker", "year"]}),
    ("y ~ x | firm^year", {}),
]


def assert_as_in_memory(frame):
    for formula, options in MODELS:
        found, expected = lm(formula, frame, **options), lm(formula, DATA, **options)
        assert_allclose(np.asarray(found.tidy()), np.asarray(expected.tidy()), rtol=1e-9)
        assert_allclose(np.asarray(found.glance()), np.asarray(expected.glance()), rtol=1e-9)
        assert_allclose(found.fixed_effects()["estimate"], expected.fixed_effects()["estimate"], atol=1e-9)


def test_dask():
    dd = pytest.importorskip("dask.dataframe")
    assert_as_in_memory(dd.from_pandas(DATA.to_pandas(), npartitions=3))


def test_dask_warns_of_an_unseen_level_when_it_predicts():
    dd = pytest.importorskip("dask.dataframe")
    model = lm("y ~ x | firm", {"y": [1, 3, 11, 13], "x": [0, 1, 0, 1], "firm": [1, 1, 2, 2]})
    new = pl.DataFrame({"x": [2, 2, 2], "firm": [1, 2, 3]}).to_pandas()
    lazy = model.predict(dd.from_pandas(new, npartitions=2))
    with pytest.warns(LinmodWarning, match="cannot predict 1 of these rows.*firm"):
        assert_allclose(lazy.compute()["fit"], [5, 15, np.nan])


@pytest.mark.spark
@pytest.mark.filterwarnings("ignore:PySpark does not yet fully support")
def test_spark():
    pytest.importorskip("pyspark")
    with local_spark() as session:
        assert_as_in_memory(session.createDataFrame(DATA.rows(), DATA.columns).cache())
