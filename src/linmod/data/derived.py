"""Sources made from another source, by a change to each batch."""

from __future__ import annotations

from collections.abc import Callable, Collection, Iterator, Mapping, Sequence
from functools import partial
from typing import Any, TypeVar

from linmod.arrays import Floats
from linmod.data.adapters.memory_datasets import DictDataset
from linmod.data.batch import Batch, Kind
from linmod.data.memory import MemorySource
from linmod.data.source import Source
from linmod.errors import DataError

T = TypeVar("T")


class Derived(Source):
    """`source` with `change` applied to each batch, in the thread or on the worker that holds the batch.

    `added` has the kinds of the columns that `change` adds or replaces, and `dropped` names those that it removes.
    `keeps_rows` promises that it removes no row.
    """

    def __init__(
        self,
        source: Source,
        change: Callable[[Batch], Batch],
        added: Mapping[str, Kind] | None = None,
        *,
        dropped: Collection[str] = (),
        keeps_rows: bool = False,
    ) -> None:
        self._source, self._change = source, change
        self.kinds = {name: kind for name, kind in source.kinds.items() if name not in dropped} | dict(added or {})
        self.rows = source.rows if keeps_rows else None
        self.in_memory, self.remote = source.in_memory, source.remote

    def map(self, function: Callable[[Batch], T]) -> Iterator[T]:
        return self._source.map(partial(_after, self._change, function))

    def reduce(self, function: Callable[[Batch], T], merge: Callable[[T, T], T]) -> T:
        return self._source.reduce(partial(_after, self._change, function), merge)

    def sample(self) -> Batch:
        return self._change(self._source.sample())

    def head(self) -> Batch:
        return self._change(self._source.head())

    def annotate(self, function: Callable[[Batch], Floats], names: Sequence[str]) -> Any:
        return self._source.annotate(partial(_after, self._change, function), names)


def _after(change: Callable[[Batch], Batch], function: Callable[[Batch], T], batch: Batch) -> T:
    return function(change(batch))


def project(source: Source, names: Collection[str]) -> Source:
    """`source` with only these columns."""
    if isinstance(source, MemorySource):  # its passes then need not convert or check the other columns
        return source.narrowed(names)
    kept = tuple(name for name in source.kinds if name in names)
    return Derived(source, partial(narrow, kept), dropped=source.kinds.keys() - kept, keeps_rows=True)


def narrow(names: Sequence[str], batch: Batch) -> Batch:
    """`batch` with only these columns."""
    return Batch({name: batch.columns[name] for name in names}, batch.rows, batch.start)


def attach(source: Source, name: str, values: Any) -> Source:
    """`source` with a column that the user gave as an array beside the data, such as weights."""
    if source.remote:
        raise DataError(
            f"An array cannot be lined up with the rows of data on a cluster. Make {name!r} a column of the data, "
            "and give its name."
        )
    array = DictDataset({name: values}).select({name: name}, factors=(name,))
    if source.rows is not None and source.rows != array.rows:
        raise _wrong_length(array, f"{source.rows:,}")
    if isinstance(source, MemorySource):
        kinds = {**source.kinds, **array.kinds}
        return MemorySource(source.stored | array.stored, kinds, source.rows, {**source.checksums, **array.checksums})
    return _Attached(source, array)


class _Attached(Derived):
    """A stream may not know its number of rows in advance, so each pass counts them against the array's length."""

    def __init__(self, source: Source, array: MemorySource) -> None:
        super().__init__(source, partial(_with_array, array), array.kinds, keeps_rows=True)
        self._array = array

    def map(self, function: Callable[[Batch], T]) -> Iterator[T]:
        rows = 0
        for height, result in super().map(lambda batch: (batch.rows, function(batch))):
            rows += height
            yield result
        if rows != self._array.rows:
            raise _wrong_length(self._array, f"{rows:,}")
        self.rows = rows

    def reduce(self, function: Callable[[Batch], T], merge: Callable[[T, T], T]) -> T:
        return Source.reduce(self, function, merge)  # by way of `map`, which counts the rows

    def sample(self) -> Batch:
        if not self.in_memory:
            return super().sample()
        batch = self._source.sample()  # in memory, the sample's rows depend only on the length of the data
        return Batch(batch.columns | self._array.sample().columns, batch.rows, batch.start)


def _with_array(array: MemorySource, batch: Batch) -> Batch:
    assert batch.start is not None
    stop = batch.start + batch.rows
    if stop > array.rows:
        raise _wrong_length(array, f"at least {stop:,}")
    return Batch(batch.columns | array.batch(batch.start, stop).columns, batch.rows, batch.start)


def _wrong_length(array: MemorySource, rows: str) -> DataError:
    (name,) = array.kinds
    return DataError(
        f"The array for {name!r} has {array.rows:,} values, but the data has {rows} rows. Give one value for each row."
    )
