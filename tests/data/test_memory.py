import multiprocessing
import tracemalloc
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import polars as pl
import pytest
from support.source_reading import contents, select

from linmod.data import memory, open_data, parallel

ROWS = 3 * memory.BATCH_ROWS + 5


def total(source):
    return source.reduce(lambda batch: float(np.nansum(batch.columns["x"])), float.__add__)


@pytest.mark.parametrize("holder", [dict, pl.DataFrame])
def test_large_columns_are_views_in_their_own_type(holder):
    x = np.arange(ROWS, dtype=np.int32)
    columns = list(select(holder({"x": x})).map(lambda batch: batch.columns["x"]))
    assert [len(column) for column in columns] == [memory.BATCH_ROWS] * 3 + [5]
    assert all(column.dtype == np.int32 and np.shares_memory(column, x) for column in columns)


def test_conversions_are_never_of_the_whole_column(monkeypatch):
    monkeypatch.setattr(memory, "BATCH_ROWS", 4096)
    monkeypatch.setattr(parallel, "thread_count", lambda: 2)
    x = np.ma.masked_equal(np.arange(ROWS) % 3, 2)
    expected = x.sum()
    total(select({"x": x}))  # imports take memory too
    tracemalloc.start()
    assert total(select({"x": x})) == expected
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < x.nbytes / 4


def test_tiny_chunks_are_gathered(monkeypatch):
    monkeypatch.setattr(memory, "BATCH_ROWS", 40)
    frame = pl.concat([pl.DataFrame({"x": [row]}) for row in range(100)], rechunk=False)
    assert list(select(frame).map(lambda batch: (batch.start, batch.rows))) == [(0, 40), (40, 40), (80, 20)]
    assert contents(select(frame)) == {"x": list(range(100))}


def test_the_same_bits_on_any_number_of_threads(monkeypatch):
    source = select({"x": np.random.default_rng(0).normal(size=ROWS)})
    totals = set()
    for threads in (1, 2, 7):
        monkeypatch.setattr(parallel, "thread_count", lambda threads=threads: threads)
        totals.add(total(source))
    with ThreadPoolExecutor(4) as pool:
        totals.update(pool.map(total, [source] * 8))
    assert len(totals) == 1


def test_the_sample_is_spread_and_lined_up():
    x = np.arange(ROWS)
    sample = select({"x": x, "big_endian": x.astype(">i8"), "is_odd": x % 2 == 1}).sample()
    assert sample.rows == memory.SAMPLE_ROWS
    assert (sample.columns["x"][[0, -1]] == [0, ROWS - 1]).all()
    assert (sample.columns["big_endian"] == sample.columns["x"]).all()
    assert (sample.columns["is_odd"].codes == sample.columns["x"] % 2).all()
    assert select({"x": x[:70]}).sample().rows == 70


@pytest.mark.skipif("fork" not in multiprocessing.get_all_start_methods(), reason="needs fork")
@pytest.mark.filterwarnings("ignore:.*fork")
def test_after_a_fork():
    frame = pl.select(n=pl.int_range(ROWS)).select(
        x=pl.when(pl.col("n") % 2 == 0).then(1), g=pl.format("g{}", pl.col("n") % 7), b=pl.col("n") > 9
    )
    wide = pl.DataFrame({"x": [1, 2], "g": ["a", "b"]} | {f"z{j}": [0.0, 1.0 if j else None] for j in range(99)})
    data = [frame, frame[:9], pl.concat([frame[:5000]] * 3, rechunk=False), wide, open_data(frame.lazy().sort("x"))]
    expected = [total(select(each)) for each in data]

    def child():
        assert [total(select(each)) for each in data] == expected

    process = multiprocessing.get_context("fork").Process(target=child)
    process.start()
    process.join(20)
    process.kill()
    assert process.exitcode == 0
