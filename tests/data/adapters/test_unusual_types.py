import datetime
import os

import polars as pl
import pytest

from linmod import lm, read
from linmod.data.files import content, open_files
from linmod.data.files.describe import describe_columns
from linmod.data.files.formats import columnar
from linmod.errors import DataError, LinmodWarning

pa = pytest.importorskip("pyarrow")
parquet = pytest.importorskip("pyarrow.parquet")

LINE = {"x": [1.0, 2, 3, 4], "y": [1.0, 3, 2, 5]}
SLOPE = pytest.approx(5.5 / 5)
ONES = [1] * 4
COLUMNS = {
    "zone": pa.array(ONES, pa.timestamp("us", "+05:30")),
    "zones": pa.array([[1]] * 4, pa.list_(pa.timestamp("us", "+05:30"))),
    "decimal256": pa.array(ONES, pa.decimal256(76, 38)),
    "nested decimal256": pa.array([{"a": 1}] * 4, pa.struct([("a", pa.decimal256(50, 2))])),
    "intervals": pa.array([[(1, 1, 1)]] * 4, pa.list_(pa.month_day_nano_interval())),
    "far date": pa.array([2**30] * 4, pa.date32()),
    "far time": pa.array([2**62] * 4, pa.timestamp("ms", "UTC")),
    "long duration": pa.array([2**62] * 4, pa.duration("ms")),
}


@pytest.fixture(params=[False, True], ids=["held", "streamed"])
def save(request, tmp_path, monkeypatch):
    if request.param:
        monkeypatch.setattr(content, "SMALL_BYTES", 0)
        monkeypatch.setattr(columnar, "SMALL_CELLS", 0)

    def save(column, form="parquet"):
        table, path = pa.table({**LINE, "u": column}), tmp_path / f"a.{form}"
        if form == "parquet":
            parquet.write_table(table, path)
        else:
            with pa.ipc.new_file(path, table.schema) as writer:
                writer.write(table)
        return path

    return save


def fits_and_augments(data):
    model = lm("y ~ x", data)
    assert model.coef()["x"] == SLOPE
    augmented = model.augment()
    assert augmented["y"].tolist() == LINE["y"]
    assert len(str(augmented).splitlines()) >= 5
    return augmented


@pytest.mark.parametrize("name", COLUMNS)
def test_unused_arrow_column(name):
    table = pa.table({**LINE, "u": COLUMNS[name]})
    for data in (table, table.to_reader()):
        assert "u" in fits_and_augments(data)


@pytest.mark.filterwarnings("ignore:.*was left out")
@pytest.mark.parametrize("name", COLUMNS)
def test_unused_column_of_a_file(name, save, capfd):
    settings = dict(os.environ)
    for form in ["arrow"] if name == "intervals" else ["arrow", "parquet"]:
        path = save(COLUMNS[name], form)
        fits_and_augments(path)
        assert read(path)["y"].to_list() == LINE["y"]
    assert "panicked" not in capfd.readouterr().err
    assert dict(os.environ) == settings


def test_an_offset_keeps_the_instant(save):
    assert read(save(COLUMNS["zone"]))["u"][0] == datetime.datetime(1970, 1, 1, 0, 0, 0, 1, datetime.UTC)


def test_an_offset_keeps_its_clock(save):
    # At +05:30 the second day begins at 18:30 UTC, which is 66,600 seconds from the first day's start.
    path = save(pa.array([66_599, 66_600, 70_000, 90_000], pa.timestamp("s", "+05:30")))
    assert lm("y ~ x", path, subset='u >= "1970-01-02"').nobs == 3


def test_a_column_that_cannot_be_read_is_named(save):
    path = save(COLUMNS["decimal256"])
    for formula in ("y ~ u", "y ~ ."):
        with pytest.raises(DataError, match=r'"u".*Decimal'):
            lm(formula, path)
    with pytest.warns(LinmodWarning, match=r'"u".*left out'):
        assert read(path).columns == ["x", "y"]


def test_a_valid_file_is_not_called_damaged(save):
    with pytest.raises(DataError, match=r'"u" has the type run_end_encoded'):
        lm("y ~ x", save(pa.RunEndEncodedArray.from_arrays([4], [1]), "arrow"))


def test_int128_keeps_its_digits():
    frame = pl.DataFrame({**LINE, "u": pl.Series([2**100 + 1] * 4, dtype=pl.Int128)})
    assert fits_and_augments(frame)["u"][0] == fits_and_augments(frame.lazy())["u"][0] == 2**100 + 1


@pytest.mark.parametrize(
    "value", ["[interval 1 day]", "map([1], [interval 1 day])", "union_value(a := 1)", "'infinity'::date"]
)
def test_unused_column_of_duckdb(value):
    duckdb = pytest.importorskip("duckdb")
    relation = duckdb.connect().from_arrow(pa.table(LINE)).project(f"x, y, {value} AS u")
    assert len(fits_and_augments(relation).to_csv().splitlines()) == 5


@pytest.mark.parametrize("name", ["zone", "zones", "intervals"])
def test_unused_column_of_a_stream(name):
    class Stream:
        __arrow_c_stream__ = pa.table({**LINE, "u": COLUMNS[name]}).__arrow_c_stream__

    fits_and_augments(Stream())


def test_a_far_date_is_described_and_written(save):
    path = save(pa.array([0, 1, None, 2_932_897], pa.date32()))
    assert describe_columns(open_files(path))["values"][2] == "1970-01-01 to 10000-01-01"
    assert [row["u"] for row in lm("y ~ x", path).augment().rows()] == ["1970-01-01", "1970-01-02", None, "10000-01-01"]


def test_a_stream_that_polars_gives_up_on_is_not_taken_for_empty():
    table = pa.table({"y": [1.0, 2.0, 4.0], "d": pa.array([1, 2, 3], pa.decimal256(10, 2))})

    class Stream:
        def __arrow_c_stream__(self, requested_schema=None):
            return table.__arrow_c_stream__()

    with pytest.raises(DataError, match="decimal256"):
        lm("y ~ 1", Stream())
