import pytest

from linmod.data import memory
from linmod.data.batch import Factor
from linmod.data.files import content, open_files
from linmod.data.files.formats import columnar, delimited, json_records


@pytest.fixture(params=["held", "streamed"])
def _both_ways(request, monkeypatch):
    """Run a test on a file that is kept in memory, and again on one that Polars streams a few rows at a time."""
    if request.param == "streamed":
        monkeypatch.setattr(content, "SMALL_BYTES", 0)
        monkeypatch.setattr(delimited, "TINY_BYTES", 0)
        monkeypatch.setattr(delimited, "BLOCK_BYTES", 256)
        monkeypatch.setattr(columnar, "SMALL_CELLS", 0)
        monkeypatch.setattr(json_records, "BLOCK_RECORDS", 2)
        monkeypatch.setattr(memory, "BATCH_ROWS", 32)


@pytest.fixture
def write(tmp_path):
    def write(data, name="data.csv"):
        path = tmp_path / name
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_bytes(data.encode() if isinstance(data, str) else data)
        return path

    return write


@pytest.fixture
def seen():
    """The columns that a model would get, as lists with None for missing. By default, those that `.` stands for."""

    def values(column):
        if isinstance(column, Factor):
            return [column.levels[code] if code >= 0 else None for code in column.codes]
        return [None if value != value else value for value in column.tolist()]

    def seen(path, *names, factors=(), **options):
        dataset = open_files(path, **options)
        names = names or dataset.predictors()
        batches = list(dataset.select({name: name for name in names}, factors).map(lambda batch: batch.columns))
        return {name: [value for batch in batches for value in values(batch[name])] for name in names}

    return seen
