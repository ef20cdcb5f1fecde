import datetime as dt
import pickle
from decimal import Decimal
from fractions import Fraction
from zoneinfo import ZoneInfo

import numpy as np
import polars as pl
import pytest
from support.source_reading import column_x, contents, select

from linmod.data import open_data
from linmod.errors import DataError

pytestmark = pytest.mark.usefixtures("any_size")

DAY = dt.date(1970, 1, 11)
NOON = dt.datetime(1970, 1, 2, 12, 0, 0, 250_000)
PARIS = dt.datetime(1970, 1, 2, 13, 0, 0, 250_000, ZoneInfo("Europe/Paris"))
SECONDS = 129_600.25
SPAN = dt.timedelta(seconds=90.5)


def check(data, kind, expected):
    assert column_x(data) == (kind, expected)
    assert contents(pickle.loads(pickle.dumps(select(data, "x"))))["x"] == expected
    assert column_x(pickle.loads(pickle.dumps(open_data(data)))) == (kind, expected)
    assert column_x(pl.concat(open_data(data).frames()))[1] == expected


@pytest.mark.parametrize(
    ("values", "kind", "expected"),
    [
        ([1, None, 3], "integer", [1, None, 3]),
        ((1, float("nan"), 2.5), "float", [1, None, 2.5]),
        ([None] * 3, "float", [None] * 3),
        ([], "float", []),
        (range(5, 0, -2), "integer", [5, 3, 1]),
        ([Decimal("1.5"), Decimal("NaN"), Decimal(2)], "float", [1.5, None, 2]),
        ([Fraction(1, 4), True, np.int8(2)], "float", [0.25, 1, 2]),
        ([True, None, np.False_], "logical", ["TRUE", None, "FALSE"]),
        (["None", float("nan"), None, "", "é"], "text", ["None", None, None, None, "é"]),
        (["a", "b", np.str_("c"), 3.0], "text", ["a", "b", "c", "3"]),
        ([DAY, None, np.datetime64("1969-12-31")], "date", [10, None, -1]),
        ([NOON, PARIS, DAY, np.datetime64("NaT")], "timestamp", [SECONDS, SECONDS, 864_000, None]),
        ([SPAN, None, np.timedelta64(2, "m")], "duration", [90.5, None, 120]),
        (np.arange(6.0)[::-2], "float", [5, 3, 1]),
        (np.arange(3.0)[:, None], "float", [0, 1, 2]),
        (np.array([1, 2, 3], ">i4"), "integer", [1, 2, 3]),
        (np.array([1, 2, 3], ">f4"), "float32", [1, 2, 3]),
        (np.array([1, 2, 3], "f2"), "float32", [1, 2, 3]),
        (np.array([1, 2, 3], np.longdouble), "float", [1, 2, 3]),
        (np.ma.masked_array([1, 2, 3], [0, 1, 0]), "integer", [1, None, 3]),
        (np.ma.masked_array([True, True, False], [0, 1, 0]), "logical", ["TRUE", None, "FALSE"]),
        (np.ma.masked_array(["a", "b", "c"], [0, 1, 0]), "text", ["a", None, "c"]),
        (np.array([b"a", b"b", b"a"]), "text", ["a", "b", "a"]),
        (np.array(["a", "b", "a"], "T"), "text", ["a", "b", "a"]),
        (np.array([1, None, 2.5], object), "float", [1, None, 2.5]),
        (np.array(["1970-02", "NaT", "1971-01"], "M8[M]"), "date", [31, None, 365]),
        (np.array([1, "NaT", 2], "M8[h]"), "timestamp", [3600, None, 7200]),
        (np.array([1, "NaT", 2], ">m8[D]"), "duration", [86_400, None, 172_800]),
        (np.array([1, 2, 3], "m8[10ms]"), "duration", [0.01, 0.02, 0.03]),
    ],
)
def test_lists_and_arrays(values, kind, expected):
    check({"x": values}, kind, expected)


POLARS = [
    (pl.Int8, 3, "integer", 3),
    (pl.UInt64, 3, "integer", 3),
    (pl.Float16, 1.5, "float32", 1.5),
    (pl.Float32, 1.5, "float32", 1.5),
    (pl.Float64, 0.1, "float", 0.1),
    (pl.Decimal(9, 2), Decimal("0.25"), "float", 0.25),
    (pl.Null, None, "float", None),
    (pl.Boolean, True, "logical", "TRUE"),
    (pl.String, "a", "text", "a"),
    (pl.Categorical, "a", "text", "a"),
    (pl.Enum(["z", "a"]), "a", "categorical", "a"),
    (pl.Date, DAY, "date", 10),
    (pl.Datetime("ms"), NOON, "timestamp", SECONDS),
    (pl.Datetime("ns", "Europe/Paris"), PARIS, "timestamp", SECONDS),
    (pl.Duration("us"), SPAN, "duration", 90.5),
    (pl.Time, dt.time(0, 1, 30), "duration", 90),
]


@pytest.mark.parametrize(("dtype", "value", "kind", "expected"), POLARS, ids=str)
@pytest.mark.parametrize("holder", ["frame", "lazy", "series", "table", "batch", "reader"])
def test_polars_and_arrow(holder, dtype, value, kind, expected):
    frame = pl.DataFrame({"x": pl.Series([value, None, value], dtype=dtype)})
    if holder in ("table", "batch", "reader"):
        pytest.importorskip("pyarrow")
    data = {
        "frame": lambda: frame,
        "lazy": frame.lazy,
        "series": frame.to_dict,
        "table": frame.to_arrow,
        "batch": lambda: frame.to_arrow().to_batches()[0],
        "reader": lambda: open_data(frame.to_arrow().to_reader(1)),
    }[holder]()
    check(data, kind, [expected, None, expected])


@pytest.mark.parametrize(
    ("dtype", "value", "kind", "expected"),
    [
        ("float64", 0.1, "float", 0.1),
        ("Int16", 3, "integer", 3),
        ("Float32", 1.5, "float32", 1.5),
        ("boolean", False, "logical", "FALSE"),
        ("Sparse[float64]", 2, "float", 2),
        ("object", "a", "text", "a"),
        ("object", Decimal("0.25"), "float", 0.25),
        ("object", DAY, "date", 10),
        ("str", "a", "text", "a"),
        ("string[python]", "a", "text", "a"),
        ("category", 2.0, "categorical", "2"),
        ("period[M]", "2024-02", "text", "2024-02"),
        ("datetime64[ms]", NOON, "timestamp", SECONDS),
        ("datetime64[ns, Europe/Paris]", PARIS, "timestamp", SECONDS),
        ("timedelta64[s]", dt.timedelta(minutes=1), "duration", 60),
        ("string[pyarrow]", "a", "text", "a"),
        ("int32[pyarrow]", 3, "integer", 3),
        ("bool[pyarrow]", True, "logical", "TRUE"),
        ("date64[pyarrow]", DAY, "date", 10),
        ("timestamp[us, tz=Europe/Paris][pyarrow]", PARIS, "timestamp", SECONDS),
    ],
)
def test_pandas(dtype, value, kind, expected):
    pd = pytest.importorskip("pandas")
    if "pyarrow" in dtype:
        pytest.importorskip("pyarrow")
    series = pd.Series([value, None, value], index=[7, 3, 7], dtype=dtype)
    for data in (series.to_frame("x"), {"x": series}, {"x": series.array}):
        check(data, kind, [expected, None, expected])


@pytest.mark.parametrize("ordered", [False, True])
def test_categories_keep_their_order(ordered):
    pd, pa = pytest.importorskip("pandas"), pytest.importorskip("pyarrow")
    frame = pd.DataFrame({"x": pd.Categorical(["Few", "None", "Few"], ["None", "Few", "Many"], ordered)})
    table = pa.table(frame)
    for data in (frame, table, table.to_reader(2)):
        source = select(data)
        assert source.kinds["x"] == ("ordered" if ordered else "categorical")
        seen = set(source.map(lambda batch: (batch.columns["x"].levels, batch.columns["x"].ordered)))
        assert seen == {(("None", "Few", "Many"), ordered)}


def test_arrow_chunks_with_different_dictionaries():
    pa = pytest.importorskip("pyarrow")
    table = pa.table({"x": pa.chunked_array(pa.array(part).dictionary_encode() for part in (["b", "a"], ["c", "b"]))})
    for data in (table, table.to_reader()):
        assert column_x(data) == ("categorical", ["b", "a", "c", "b"])


def test_a_time_has_the_same_bits_in_any_unit():
    millis = np.random.default_rng(0).integers(1.6e12, 1.8e12, 50)
    for unit in ("ms", "us", "ns"):
        assert column_x({"x": millis.astype("M8[ms]").astype(f"M8[{unit}]")})[1] == [t / 1000 for t in millis.tolist()]


@pytest.mark.parametrize(
    "values",
    [[[1], [2, 3]], [1j, 2j], np.ones((2, 2, 2)), np.array([1j, 2j]), pl.Series([[1], [2]]), [DAY, 3], [10**400, 1]],
)
def test_an_unusable_column_matters_only_if_used(values):
    data = {"x": values, "y": [1, 2]}
    assert contents(select(data, "y")) == {"y": [1, 2]}
    with pytest.raises(DataError, match="Column 'x' holds"):
        select(data, "x")
    assert pl.concat(open_data(data).frames()).shape == (2, 2)
