"""Passes over columns that are in memory."""

from __future__ import annotations

import math
from collections.abc import Callable, Collection, Iterator, Mapping, Sequence
from contextlib import closing
from dataclasses import dataclass
from functools import lru_cache
from typing import Any, TypeAlias, TypeVar

import numpy as np

from linmod.arrays import Integers
from linmod.data.batch import Batch, Column, Factor, Kind
from linmod.data.checksums import Checksums, RunningCheck
from linmod.data.codes import recode
from linmod.data.parallel import map_ordered
from linmod.data.progress import track
from linmod.data.source import Source

T = TypeVar("T")

BATCH_ROWS = 1 << 17  # fixed, so that sums are grouped alike on any number of threads
SAMPLE_ROWS = 128
HELD_CELLS = 1 << 23  # a stream of up to this size may be held in memory
_SAMPLE_RUNS = 8
_BATCH_CELLS = 1 << 20  # enough work to be worth a thread
_FULL_BATCH_CELLS = 3 << 20  # with fewer, the threads take turns at so many short calls that they hinder each other
_LEAST_BATCH_ROWS = 1 << 13


@dataclass(slots=True)
class LazyColumn:
    """Values that need converting, which is done a batch at a time so that they are never copied whole."""

    values: Any
    convert: Callable[[Any], Column]


Stored: TypeAlias = Column | LazyColumn


def defer(values: Any, convert: Callable[[Any], Column]) -> Stored:
    """The values converted now if they fit in one batch, and otherwise as a `LazyColumn`."""
    return convert(values) if len(values) <= BATCH_ROWS else LazyColumn(values, convert)


def cut(stored: Stored, rows: slice | Integers) -> Column:
    """Some rows of a column. A `LazyColumn` takes only a slice."""
    if isinstance(stored, Factor):
        return Factor(stored.codes[rows], stored.levels, stored.order, stored.ordered)
    if isinstance(stored, LazyColumn):
        return stored.convert(stored.values[rows])
    return stored[rows]


def gather(column: Column, rows: Integers) -> Column:
    """`cut` for many scattered rows, where `ndarray.take` is the faster, and more so if it checks no bounds."""
    if isinstance(column, Factor):
        return Factor(column.codes.take(rows, mode="wrap"), column.levels, column.order, column.ordered)
    return column.take(rows, mode="wrap")


def take(batch: Batch, rows: Integers) -> Batch:
    return Batch({name: cut(column, rows) for name, column in batch.columns.items()}, len(rows), batch.start)


def concatenate(batches: Sequence[Batch], most: int | None = None) -> Batch:
    """A copy of the batches' rows, or of the first `most`, one batch after another."""
    columns = {name: _joined([cut(b.columns[name], slice(most)) for b in batches], most) for name in batches[0].columns}
    rows = sum(batch.rows for batch in batches)
    return Batch(columns, rows if most is None else min(rows, most), batches[0].start)


def _joined(parts: Sequence[Any], most: int | None) -> Column:
    first = parts[0]
    if not isinstance(first, Factor):
        return np.concatenate(parts)[:most]
    parts = [without_unused(part) for part in parts]
    if all(part.levels == parts[0].levels for part in parts):
        levels, codes = parts[0].levels, [part.codes for part in parts]
    else:
        levels = tuple(dict.fromkeys(level for part in parts for level in part.levels))
        index = {level: code for code, level in enumerate(levels)}
        codes = [recode(part.codes, map(index.__getitem__, part.levels)) for part in parts]
    return Factor(np.concatenate(codes)[:most], levels, first.order, first.ordered)


def without_unused(column: Column) -> Column:
    """Text without its unused levels, where a few rows would otherwise carry a long dictionary."""
    if not isinstance(column, Factor) or column.order != "text" or len(column.levels) <= max(len(column.codes), 32):
        return column
    used, codes = np.unique(np.append(column.codes, -1), return_inverse=True)
    return Factor(codes[:-1] - 1, tuple(map(column.levels.__getitem__, used[1:].tolist())))


@lru_cache(maxsize=64)
def _sample_runs(rows: int) -> tuple[list[slice], Integers]:
    """The rows in the sample of data in memory. They come in short runs, because every library slices cheaply."""
    length = SAMPLE_ROWS // _SAMPLE_RUNS
    starts = (run * (rows - length) // (_SAMPLE_RUNS - 1) for run in range(_SAMPLE_RUNS))
    runs = [slice(start, start + length) for start in starts]
    return runs, np.r_[*runs]


def _sample_of(stored: Stored, runs: Sequence[slice], rows: Integers) -> Column:
    if not isinstance(stored, LazyColumn):
        return cut(stored, rows)
    parts: list[Any] = [cut(stored, run) for run in runs]
    if isinstance(first := parts[0], Factor):  # never text, so the levels are the same in every part
        return Factor(np.concatenate([part.codes for part in parts]), first.levels, first.order, first.ordered)
    return np.concatenate(parts)


class MemorySource(Source):
    """Whole columns. Those that lie in the caller's memory have `checksums`, to check each batch against."""

    in_memory = True
    rows: int

    def __init__(
        self,
        stored: dict[str, Any],
        kinds: Mapping[str, Kind],
        rows: int,
        checksums: Mapping[str, Checksums] | None = None,
        width: int | None = None,
    ) -> None:
        self.stored = stored
        self.kinds = kinds
        self.rows = rows
        self.checksums = checksums or {}
        self._width = width or len(stored)  # the number of columns that the batches are sized for

    def map(self, function: Callable[[Batch], T]) -> Iterator[T]:
        if self.rows <= self._height():
            return iter((self._apply_to_whole(function),))
        return self._map_batches(function)

    def reduce(self, function: Callable[[Batch], T], merge: Callable[[T, T], T]) -> T:
        if self.rows <= self._height():
            return self._apply_to_whole(function)
        return super().reduce(function, merge)

    def sample(self) -> Batch:
        if self.rows <= SAMPLE_ROWS:
            return self._apply_to_whole(lambda batch: batch)
        runs, rows = _sample_runs(self.rows)
        return Batch({name: _sample_of(stored, runs, rows) for name, stored in self.stored.items()}, len(rows), None)

    def head(self) -> Batch:
        return self.batch(0, min(self._height(), self.rows))

    def narrowed(self, names: Collection[str], same_batches: bool = False) -> MemorySource:
        """The same rows with only these columns. Only in the `same_batches` do they meet this source's checksums."""
        kinds = {name: kind for name, kind in self.kinds.items() if name in names}
        checksums = {name: each for name, each in self.checksums.items() if name in names}
        stored = {name: self.stored[name] for name in kinds}
        return MemorySource(stored, kinds, self.rows, checksums, self._width if same_batches else None)

    def _height(self) -> int:
        """The rows in a batch. Wide data has shorter batches, so that there are enough for the threads."""
        width = self._width
        if self.rows * width <= _BATCH_CELLS:
            return BATCH_ROWS
        pairs = math.ceil(self.rows * width / (2 * _FULL_BATCH_CELLS))  # of equal batches, so that threads end together
        return min(BATCH_ROWS, max(math.ceil(self.rows / (2 * pairs)), _LEAST_BATCH_ROWS))

    def _apply_to_whole(self, function: Callable[[Batch], T]) -> T:
        if self.checksums or LazyColumn in map(type, self.stored.values()):
            return self._apply(function, 0, self.rows)
        return function(Batch(self.stored.copy(), self.rows))

    def batch(self, start: int, stop: int) -> Batch:
        return self._apply(lambda batch: batch, start, stop)

    def _apply(self, function: Callable[[Batch], T], start: int, stop: int) -> T:
        """Numbers are checked as `function` reads them, or after. If they have changed, that error overrules any."""
        rows, checks = slice(start, stop), {}
        columns = {name: cut(stored, rows) for name, stored in self.stored.items()}
        for name, checksums in self.checksums.items():
            if isinstance(column := columns[name], Factor):
                checksums.check(start, stop, column)
            else:
                columns[name] = values = np.ascontiguousarray(column)  # a matrix's column is gathered only once
                checks[name] = RunningCheck(checksums, start, values)
        try:
            return function(Batch(columns, stop - start, start, checks))
        finally:
            while checks:
                checks.popitem()[1].finish()

    def _map_batches(self, function: Callable[[Batch], T]) -> Iterator[T]:
        height = self._height()

        def work(start: int) -> tuple[int, T]:
            stop = min(start + height, self.rows)
            return stop - start, self._apply(function, start, stop)

        with closing(map_ordered(work, range(0, self.rows, height))) as results:
            yield from track(results, self.rows)


def held_if_small(source: Source) -> Source:
    """The rows of a stream in memory, or the stream itself if they are too many."""
    most = HELD_CELLS // max(len(source.kinds), 1)
    if isinstance(source, MemorySource) or source.remote or (source.rows or 0) > most:
        return source
    batches, rows = [], 0
    for batch in source.map(lambda batch: batch):
        batches.append(batch)
        if (rows := rows + batch.rows) > most:
            return source
    return MemorySource(concatenate(batches).columns, source.kinds, rows)
