import polars as pl
import pytest
from support.source_reading import contents

from linmod.data import memory, parallel
from linmod.data.stream import StreamSource
from linmod.errors import DataError


@pytest.fixture(autouse=True)
def ten_rows(monkeypatch):
    monkeypatch.setattr(memory, "BATCH_ROWS", 10)
    monkeypatch.setattr(parallel, "thread_count", lambda: 2)


class Reader:
    def __init__(self, *heights):
        self.heights, self.passes, self.read, self.is_open = heights, 0, 0, False

    def __call__(self, most_rows):
        self.passes, self.read, self.is_open = self.passes + 1, 0, True
        try:
            for height in self.heights:
                self.read += height
                yield pl.DataFrame({"x": pl.Series(range(self.read - height, self.read))})
        finally:
            self.is_open = False


@pytest.mark.parametrize("heights", [(25,), (0, 3, 0, 21, 1), (1,) * 25, (10, 10, 5, 0)])
def test_batches_do_not_depend_on_how_the_reader_cuts(heights):
    source = StreamSource(Reader(*heights), {"x": "integer"})
    assert list(source.map(lambda batch: (batch.start, batch.rows))) == [(0, 10), (10, 10), (20, 5)]
    assert (source.rows, contents(source)) == (25, {"x": list(range(25))})


def test_small_data_is_read_once():
    reader = Reader(4, 6)
    source = StreamSource(reader, {"x": "integer"})
    assert source.sample().rows == 10
    assert contents(source) == contents(source) == {"x": list(range(10))}
    assert reader.passes == 1


def test_reading_stays_just_ahead_and_stops_when_abandoned():
    reader = Reader(*[10] * 1000)
    source = StreamSource(reader, {"x": "integer"})
    results = source.map(lambda batch: batch.rows)
    next(results)
    del results
    assert (reader.read <= 70, reader.is_open) == (True, False)
    assert (source.sample().rows, reader.passes) == (10, 1)


@pytest.mark.parametrize("heights", [(24,), (26,), ()])
def test_a_different_number_of_rows_is_an_error(heights):
    reader = Reader(25)
    source = StreamSource(reader, {"x": "integer"})
    contents(source)
    reader.heights = heights
    with pytest.raises(DataError, match="changed"):
        contents(source)


def test_there_is_always_a_batch():
    source = StreamSource(Reader(), {"x": "float", "g": "text", "b": "logical"})
    assert contents(source) == {"x": [], "g": [], "b": []}
    assert list(source.map(lambda batch: batch.rows)) == [0]


def test_frames_may_differ_in_integer_width():
    frames = [pl.DataFrame({"x": pl.Series([1], dtype=pl.Int8)}), pl.DataFrame({"x": [1000]})]
    assert contents(StreamSource(lambda most_rows: iter(frames), {"x": "integer"})) == {"x": [1, 1000]}


def test_the_reader_is_told_when_only_the_first_rows_are_wanted():
    limits = []

    def frames(most_rows):
        limits.append(most_rows)
        yield pl.DataFrame({"x": range(25)}).slice(0, most_rows)

    source = StreamSource(frames, {"x": "integer"})
    assert (source.head().rows, source.rows) == (10, None)
    assert (contents(source), limits) == ({"x": list(range(25))}, [11, None])
