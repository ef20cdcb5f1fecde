"""What a fit must not depend on: row order, batches, threads, the library that holds the data, and units."""

import tempfile
from pathlib import Path
from typing import NamedTuple
from unittest import mock

import numpy as np
import polars as pl
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from support.field_trial import trial

from linmod import lm
from linmod.data import memory, parallel

pytestmark = pytest.mark.filterwarnings("error::RuntimeWarning", "ignore:The model is rank-deficient")


def examples(count):
    return settings(max_examples=count, derandomize=True, deadline=None, database=None)


# A change in the unit of x or z only rescales the columns of these terms.
HOMOGENEOUS = ["x", "z", "g", "h", "l", "factor(k)", "x:g", "x:z", "g:h", "x:l", "I(x^2)", "I(2 * x)", "ordered(k):z"]
LEARNED = ["poly(z, 2)", "scale(x):h", "ns(x, 3)", "bs(z, 4)", "cut(z, 3)", "I(x > median(x))", "log(z)"]
OPTIONS = {
    "weights": st.sampled_from(["w", "w * (k > 1)"]),
    "subset": st.sampled_from(["w < 3.5", 'g != "a" | h == "q"']),
    "offset": st.just("y / 4"),
    "contrasts": st.sampled_from([{"g": "sum"}, {"g": "helmert", "h": "poly"}]),
    "baseline": st.just({"g": "c"}),
    "se": st.just("HC1"),
}


class Case(NamedTuple):
    formula: str
    options: dict
    frame: pl.DataFrame

    def fit(self, data=None):
        return lm(self.formula, self.frame if data is None else data, **self.options)


@st.composite
def cases(draw, terms=(*HOMOGENEOUS, *LEARNED)):
    rows = draw(st.integers(60, 150))
    frame = pl.DataFrame(trial(rows, draw(st.integers(0, 1000))))
    for name, row in draw(st.lists(st.tuples(st.sampled_from(frame.columns), st.integers(0, rows - 1)), max_size=4)):
        frame[row, name] = None
    side = [draw(st.sampled_from("110")), *draw(st.lists(st.sampled_from(terms), min_size=1, max_size=4, unique=True))]
    return Case("y ~ " + " + ".join(side), draw(st.fixed_dictionaries({}, optional=OPTIONS)), frame)


def results(model, new, rows=slice(None)):
    """Arrays whose entries are all of about the same size as each other, or near 1."""
    tidy = model.tidy()
    return {
        "terms": tidy["term"].tolist(),
        "t": tidy["statistic"],
        "log errors": np.log(tidy["std_error"]),
        "glance": np.asarray(model.glance()),
        "quantiles": model.summary().residuals,
        "residuals": model.residuals()[rows],
        "predictions": np.asarray(model.predict(new, "confidence")),
    }


def assert_same(actual, expected):
    assert actual.pop("terms") == expected["terms"]
    for name, values in actual.items():
        np.testing.assert_allclose(values, expected[name], rtol=1e-9, atol=1e-9, err_msg=name)


@examples(50)
@given(cases(), st.integers(0, 1000))
def test_row_order(case, seed):
    order = np.random.default_rng(seed).permutation(case.frame.height)
    assert_same(results(case.fit(case.frame[order]), case.frame), results(case.fit(), case.frame, order))


@examples(20)
@given(cases(), st.integers(5, 70))
def test_batch_size(case, batch_rows):
    expected = results(case.fit(), case.frame)
    with mock.patch.object(memory, "BATCH_ROWS", batch_rows):
        assert_same(results(case.fit(), case.frame), expected)


@examples(10)
@given(cases(), st.integers(2, 7))
def test_thread_count_changes_no_bit(case, threads):
    def on(count):
        with (
            mock.patch.object(memory, "BATCH_ROWS", 16),
            mock.patch.object(parallel, "thread_count", return_value=count),
        ):
            return results(case.fit(), case.frame)

    np.testing.assert_equal(on(threads), on(1))


def as_pandas(frame, backend=None):
    plain = pytest.importorskip("pandas").DataFrame(frame.to_dict(as_series=False))
    return plain.convert_dtypes(dtype_backend=backend) if backend else plain


def as_arrow(frame):
    pytest.importorskip("pyarrow")
    return pl.concat([frame[:7], frame[7:]], rechunk=False).to_arrow()


def as_file(frame, path):
    getattr(frame, f"write_{path.suffix[1:]}")(path)
    return path


FORMS = {
    "dict": lambda frame, _: frame.to_dict(as_series=False),
    "lazy": lambda frame, _: frame.lazy(),
    "pandas": lambda frame, _: as_pandas(frame),
    "nullable pandas": lambda frame, _: as_pandas(frame, "numpy_nullable"),
    "arrow pandas": lambda frame, _: as_arrow(frame).to_pandas(types_mapper=pytest.importorskip("pandas").ArrowDtype),
    "arrow": lambda frame, _: as_arrow(frame),
    "arrow stream": lambda frame, _: as_arrow(frame).to_reader(20),
    "duckdb": lambda frame, _: pytest.importorskip("duckdb").from_arrow(as_arrow(frame)),
    "csv": lambda frame, folder: as_file(frame, folder / "trial.csv"),
    "parquet": lambda frame, folder: as_file(frame, folder / "trial.parquet"),
}


@pytest.mark.parametrize("form", FORMS)
@examples(8)
@given(case=cases())
def test_input_library(form, case):
    with tempfile.TemporaryDirectory() as folder:
        data, new = (FORMS[form](case.frame, Path(folder)) for _ in range(2))
        assert_same(results(case.fit(data), new), results(case.fit(), case.frame))


@examples(50)
@given(cases(HOMOGENEOUS), st.tuples(*[st.floats(-60, 60).map(lambda power: 10**power)] * 3))
def test_units(case, units):
    scaled = case.frame.with_columns(pl.col(name) * unit for name, unit in zip("yxz", units, strict=True))
    actual, expected = results(case.fit(scaled), scaled), results(case.fit(), case.frame)
    in_any_units = {"terms": actual["terms"], "t": actual["t"]}
    assert_same(in_any_units | {name: actual[name] / units[0] for name in ("residuals", "predictions")}, expected)


@examples(30)
@given(
    cases(),
    st.sampled_from(["x * g", "x * z", "g / x", "x + I(x^2) + I(x^3)", "I(x^2) + h * x", "0 + x + g"]),
    st.tuples(st.integers(-(10**9), 10**9), st.integers(-(10**9), 10**9)),
)
def test_origins(case, side, origins):
    # On a binary grid, moving the origin loses no bits.
    frame = case.frame.with_columns((pl.col("x", "z") * 2**16).round() / 2**16)
    moved = frame.with_columns(pl.col(name) + origin for name, origin in zip("xz", origins, strict=True))
    case = case._replace(formula=f"y ~ {side}", frame=frame)
    actual, expected = results(case.fit(moved), moved), results(case.fit(), frame)
    assert_same({name: actual[name] for name in ("terms", "residuals", "predictions")}, expected)
