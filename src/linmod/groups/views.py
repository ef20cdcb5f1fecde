"""The data as one of the models sees it, so that its methods work as they would after a separate fit."""

from __future__ import annotations

from collections.abc import Callable, Collection, Iterator, Mapping, Sequence
from functools import partial
from typing import TYPE_CHECKING, Any, TypeVar

import numpy as np

from linmod.arrays import Integers
from linmod.data import Batch, Dataset, Source, attach, convert, memory, open_data
from linmod.data.derived import Derived
from linmod.data.memory import MemorySource, concatenate, cut
from linmod.groups.keys import Key, has_key

if TYPE_CHECKING:
    import polars as pl

T = TypeVar("T")


class Reserved(Dataset):
    """A dataset in which `.` leaves out some columns. Arrays given beside it are columns too, to be split with it."""

    def __init__(self, whole: Dataset, reserved: Collection[str], arrays: Mapping[str, Any] | None = None) -> None:
        self._whole, self._reserved, self._arrays = whole, reserved, arrays or {}
        self.columns, self.name, self.files = (*whole.columns, *self._arrays), whole.name, whole.files

    def predictors(self) -> tuple[str, ...]:
        return tuple(column for column in self._whole.predictors() if column not in self._reserved)

    def row_labels(self) -> Any:
        return self._whole.row_labels()

    def select(self, columns: Mapping[str, str], factors: Collection[str] = ()) -> Source:
        if not self._arrays:
            return self._whole.select(columns, factors)
        source = self._whole.select({k: column for k, column in columns.items() if column not in self._arrays}, factors)
        for name in columns:
            if name in self._arrays:
                source = attach(source, name, self._arrays[name])
        return source

    def frames(self) -> Iterator[pl.DataFrame]:
        return self._whole.frames()


class NamesOnly(Reserved):
    """A dataset that selects nothing, so that a formula can be matched to its columns before any is read."""

    def __init__(self, dataset: Dataset) -> None:
        super().__init__(dataset, ())

    def select(self, columns: Mapping[str, str], factors: Collection[str] = ()) -> Source:
        return MemorySource({}, {}, 0)


class GroupDataset(Dataset):
    """The rows with one key. `by` maps names for the batches to the grouping columns.

    `positions` are those of the rows in `whole`, if that is in memory.
    """

    def __init__(self, whole: Dataset, by: Mapping[str, str], key: Key, positions: Integers | None = None) -> None:
        self._whole, self._by, self._key, self._positions = whole, by, key, positions
        self.columns, self.name, self.files = whole.columns, whole.name, whole.files

    def predictors(self) -> tuple[str, ...]:
        return self._whole.predictors()

    def row_labels(self) -> Any:
        index = self._whole.row_labels()
        return None if index is None else index[self._positions]

    def select(self, columns: Mapping[str, str], factors: Collection[str] = ()) -> Source:
        whole = self._whole.select({**columns, **self._by}, {*factors, *self._by})
        source = GroupSource(whole, tuple(self._by), self._key)
        if not whole.in_memory:
            return source
        batch = concatenate(list(source.map(lambda batch: batch)))
        return MemorySource(batch.columns, source.kinds, batch.rows)

    def frames(self) -> Iterator[pl.DataFrame]:
        keys, in_group = self._whole.select(self._by, self._by), partial(has_key, tuple(self._by), self._key)
        masks, ahead = keys.map(in_group), np.empty(0, bool)
        for frame in self._whole.frames():
            if keys.remote:  # two passes over a cluster need not have the same order
                masks = convert(open_data(frame).select(self._by, self._by), keys.kinds).map(in_group)
            while len(ahead) < frame.height:
                ahead = np.concatenate([ahead, next(masks)])
            yield frame[np.flatnonzero(ahead[: frame.height])]
            ahead = ahead[frame.height :]


class GroupSource(Derived):
    """The rows of `whole` that have `key` in the columns `by`, without those columns."""

    def __init__(
        self, whole: Source, by: Sequence[str], key: Key, rows: int | None = None, sample: Batch | None = None
    ) -> None:
        super().__init__(whole, partial(_pick, by, key), dropped=by)
        self.rows, self.in_memory, self._sample = rows, False, sample

    def map(self, function: Callable[[Batch], T]) -> Iterator[T]:
        """Off a cluster, empty batches are skipped and the rest numbered, as if the group were all the data."""
        if self.remote:
            yield from super().map(function)
            return
        start = 0
        for batch in self._source.map(self._change):
            if batch.rows:
                batch.start, start = start, start + batch.rows
                yield function(batch)
        if not start:
            yield function(batch)

    def reduce(self, function: Callable[[Batch], T], merge: Callable[[T, T], T]) -> T:
        if self.remote:
            return super().reduce(function, merge)
        return Source.reduce(self, function, merge)  # by way of `map`, which numbers the rows

    def sample(self) -> Batch:
        if self._sample is None:
            self._sample = self.reduce(first_rows, merge_first_rows)
        return self._sample


def _pick(by: Sequence[str], key: Key, batch: Batch) -> Batch:
    rows = np.flatnonzero(has_key(by, key, batch))
    return Batch({name: cut(column, rows) for name, column in batch.columns.items() if name not in by}, len(rows), None)


_SAMPLE_ROWS = 32  # enough to choose the centres, and few enough to hold for every group


def first_rows(batch: Batch) -> Batch:
    """A sample that keeps no more of the batch alive than itself."""
    return concatenate([batch], _SAMPLE_ROWS)


def merge_first_rows(left: Batch, right: Batch) -> Batch:
    return left if left.rows >= _SAMPLE_ROWS else concatenate([left, right], _SAMPLE_ROWS)


class Pooled(Source):
    """A stream in long batches, so that each of many groups has enough rows in one to be worth a call."""

    def __init__(self, whole: Source) -> None:
        self._whole, self.kinds, self.rows = whole, whole.kinds, whole.rows

    def map(self, function: Callable[[Batch], T]) -> Iterator[T]:
        held: list[Batch] = []
        for batch in self._whole.map(lambda batch: batch):
            if sum(each.rows for each in held) * len(self.kinds) > memory.HELD_CELLS // 2:
                yield function(concatenate(held))
                held.clear()
            held.append(batch)
        yield function(concatenate(held))

    def sample(self) -> Batch:
        return self._whole.sample()
