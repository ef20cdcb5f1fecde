import pickle
import tempfile

import numpy as np
import polars as pl
import pytest
from support.source_reading import contents, select

from linmod import lm
from linmod.data import memory, open_data, spool
from linmod.data.adapters.queries import LazyDataset, SpooledDataset
from linmod.errors import DataError


@pytest.fixture(autouse=True, params=[0, spool.MEMORY_BYTES], ids=["on disk", "in memory"])
def either_place(request, monkeypatch, tmp_path):
    monkeypatch.setattr(spool, "MEMORY_BYTES", request.param)
    monkeypatch.setattr(memory, "BATCH_ROWS", 64)
    monkeypatch.setattr(tempfile, "tempdir", str(tmp_path))


def test_a_stream_is_kept_and_leaves_no_file(tmp_path):
    expected = {"x": list(range(300)), "g": ["a", "b", None] * 100}
    dataset = open_data(pl.LazyFrame(expected).collect_batches(chunk_size=7))
    assert contents(select(dataset)) == contents(pickle.loads(pickle.dumps(select(dataset)))) == expected
    assert pl.concat(dataset.frames()).to_dict(as_series=False) == expected
    assert sum(dataset.select({}).map(lambda batch: batch.rows)) == 300
    del dataset
    assert not list(tmp_path.iterdir())


def test_a_lazy_frame_computes_only_the_columns_used():
    query = pl.LazyFrame({"x": [1, 2], "^g.*$": ["a", "b"]}).with_columns(bad=pl.nth(1).cast(pl.Int8))
    assert contents(select(query, "x", "^g.*$")) == {"x": [1, 2], "^g.*$": ["a", "b"]}
    with pytest.raises(DataError, match="could not be read"):
        contents(select(query, "bad"))


def test_a_missing_file_behind_a_lazy_frame(tmp_path):
    with pytest.raises(DataError, match="could not be read"):
        open_data(pl.scan_parquet(tmp_path / "absent.parquet"))


def test_unordered_queries_give_the_same_rows_every_time():
    rows = pl.LazyFrame({"x": range(500)})
    for query in (rows.group_by("x").len(), rows.unique(), rows.select(pl.col("x").shuffle())):
        dataset = open_data(query)
        assert contents(select(dataset, "x"))["x"] == pl.concat(dataset.frames())["x"].to_list()


@pytest.mark.parametrize("form", ["parquet", "csv", "ndjson", "ipc"])
def test_row_by_row_queries_are_streamed_and_others_are_copied(tmp_path, form):
    getattr(pl.DataFrame({"x": [1.0, 2.0], "g": ["a", "b"]}), f"write_{form}")(tmp_path / "rows")
    scan, x, g = getattr(pl, f"scan_{form}")(tmp_path / "rows"), pl.col("x"), pl.col("g")
    derived = scan.with_columns(a=x.log() * 2 + x, b=pl.when(g.is_in(["a"])).then(g.str.len_chars()).fill_null(0))
    for query in (scan, scan.filter(x > 1).head(5), derived.with_row_index(), pl.concat([scan, scan])):
        assert isinstance(open_data(query), LazyDataset)
    union = scan.sql("select x from self union all select x from self")
    for query in (
        union,
        scan.select(g.value_counts()).unnest("g"),
        scan.join(scan, on="g"),
        scan.select(x.shuffle() + 1),
    ):
        assert isinstance(open_data(query), SpooledDataset)


def test_duckdb_gives_the_same_rows_every_time():
    duckdb = pytest.importorskip("duckdb")
    with duckdb.connect() as connection:
        dataset = open_data(connection.sql("SELECT range AS x, -range AS y FROM range(500) ORDER BY random()"))
    x, y = contents(select(dataset, "x"))["x"], contents(select(dataset, "y"))["y"]
    assert sorted(x) == list(range(500))
    assert y == [-value for value in x]


def test_duckdb_types():
    duckdb = pytest.importorskip("duckdb")
    query = """SELECT 'a'::ENUM('z', 'a') AS e, INTERVAL 2 MINUTE AS i, 3::HUGEINT AS h, 1.25 AS "d ""e",
        DATE '1970-01-03' AS day, [1] AS nested, 1 AS twice, 2 AS twice"""
    with duckdb.connect() as connection:
        dataset, empty = open_data(connection.sql(query)), open_data(connection.sql(query).limit(0))
    source = select(dataset, "e", "i", "h", 'd "e', "day")
    assert contents(source) == {"e": ["a"], "i": [120], "h": [3], 'd "e': [1.25], "day": [2]}
    assert (source.kinds["i"], source.sample().columns["e"].levels) == ("duration", ("z", "a"))
    assert contents(select(empty, "e", "h")) == {"e": [], "h": []}
    for column in ("nested", "twice"):
        with pytest.raises(DataError, match=column):
            select(dataset, column)


def test_a_query_that_fails():
    duckdb = pytest.importorskip("duckdb")
    with duckdb.connect() as connection, pytest.raises(DataError, match="could not be read"):
        open_data(connection.sql("SELECT CASE WHEN range < 9 THEN 1 ELSE error('no') END FROM range(10)"))


def test_arrow_types_that_polars_lacks_matter_only_if_used():
    pa = pytest.importorskip("pyarrow")
    table = pa.table({"x": [1], "span": pa.array([(1, 2, 3)], pa.month_day_nano_interval())})
    for dataset in (open_data(table), open_data(table.to_reader())):
        assert contents(select(dataset, "x")) == {"x": [1]}
        assert next(dataset.frames()).shape == (1, 2)
        with pytest.raises(DataError, match="'span' holds"):
            select(dataset, "span")


def test_a_late_stray_cell_can_be_found():
    with pytest.raises(DataError, match="in row 100"):
        contents(select(pl.LazyFrame({"x": [*map(str, range(99)), "12 kg"]})))


def test_a_copied_query_that_polars_gives_up_on_is_not_taken_for_empty(tmp_path):
    pa = pytest.importorskip("pyarrow")
    table = pa.table({"d": pa.array([1, 2, 3], pa.decimal256(10, 2))})
    with pa.ipc.new_file(tmp_path / "data.arrow", table.schema) as writer:
        writer.write(table)
    with pytest.raises(DataError, match="stopped before the last row"):
        open_data(pl.scan_ipc(tmp_path / "data.arrow").unique())


def test_a_query_that_polars_abandons_is_not_fitted_in_part(tmp_path, monkeypatch):
    monkeypatch.setattr(memory, "BATCH_ROWS", 2**16)
    days = np.zeros(400_000, np.int32)
    days[-1] = 2**31 - 5  # Polars panics when it spells this date
    x, y = np.random.default_rng(0).normal(size=(2, len(days)))
    frame = pl.DataFrame({"x": x, "y": y, "day": pl.Series(days).cast(pl.Date)})
    frame.write_parquet(tmp_path / "d.parquet", row_group_size=50_000)
    query = pl.scan_parquet(tmp_path / "d.parquet").with_columns(length=pl.col("day").cast(pl.String).str.len_bytes())
    with pytest.raises(DataError, match=r"Polars failed|could not be read"):
        lm("y ~ x + length", query)
