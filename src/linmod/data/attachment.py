"""A column that the user gives as an array beside the data, such as weights."""

from __future__ import annotations

from collections.abc import Callable, Iterator
from typing import Any, TypeVar

from linmod.data.adapters.dicts import DictDataset
from linmod.data.batch import Batch
from linmod.data.memory import MemorySource
from linmod.data.source import Source
from linmod.errors import DataError

T = TypeVar("T")


def attach(source: Source, name: str, values: Any) -> Source:
    """`source` with one more column. If only a pass tells the number of rows, each pass checks the length."""
    if source.remote:
        raise DataError(
            f"An array cannot be lined up with the rows of data on a cluster. Make {name!r} a column of the data, "
            "and give its name."
        )
    extra = DictDataset({name: values}).select({name: name}, factors=(name,))
    if source.rows is not None and source.rows != extra.rows:
        raise _wrong_length(extra, f"{source.rows:,}")
    if isinstance(source, MemorySource):
        kinds = {**source.kinds, **extra.kinds}
        return MemorySource(source.stored | extra.stored, kinds, source.rows, {**source.checksums, **extra.checksums})
    return _Attached(source, extra)


class _Attached(Source):
    def __init__(self, source: Source, extra: MemorySource) -> None:
        self._source = source
        self._extra = extra
        self.kinds = {**source.kinds, **extra.kinds}
        self.rows = source.rows
        self.in_memory = source.in_memory

    def map(self, function: Callable[[Batch], T]) -> Iterator[T]:
        rows = 0
        for height, result in self._source.map(lambda batch: (batch.rows, function(self._extend(batch)))):
            rows += height
            yield result
        if rows != self._extra.rows:
            raise _wrong_length(self._extra, f"{rows:,}")
        self.rows = rows

    def sample(self) -> Batch:
        batch = self._source.sample()
        if self.in_memory:  # the same rows are sampled from all data of one length
            return Batch(batch.columns | self._extra.sample().columns, batch.rows, batch.start)
        return self._extend(batch)

    def _extend(self, batch: Batch) -> Batch:
        assert batch.start is not None
        stop = batch.start + batch.rows
        if stop > self._extra.rows:
            raise _wrong_length(self._extra, f"at least {stop:,}")
        return Batch(batch.columns | self._extra.batch(batch.start, stop).columns, batch.rows, batch.start)


def _label(extra: MemorySource) -> str:
    return repr(next(iter(extra.kinds)))


def _wrong_length(extra: MemorySource, rows: str) -> DataError:
    return DataError(
        f"The array for {_label(extra)} has {extra.rows:,} values, but the data has {rows} rows. "
        "Give one value for each row."
    )
