"""What Dask and Spark share: the work on one partition, and what becomes of its result on the driver.

A *block* is some rows in the cluster's own form, a pandas frame or an Arrow table, with the chosen columns in order.
"""

from __future__ import annotations

import re
from abc import abstractmethod
from collections.abc import Callable, Collection, Iterable, Iterator, Mapping, Sequence
from functools import partial
from typing import TYPE_CHECKING, Any, TypeAlias, TypeVar

import numpy as np

from linmod.arrays import Floats
from linmod.data import memory
from linmod.data.adapters.column_values import as_values, read_values, stray_cell_check
from linmod.data.adapters.libraries import origin
from linmod.data.adapters.memory_datasets import DATASET_TYPES
from linmod.data.batch import Batch, Factor, Kind
from linmod.data.checksums import unordered_checksum
from linmod.data.conversion import conform
from linmod.data.names import distinct_names, unknown_column
from linmod.data.source import Dataset, Source, merged
from linmod.data.stream import batch_height, empty_column
from linmod.errors import DataError, LinmodError, data_changed

if TYPE_CHECKING:
    import polars as pl

T = TypeVar("T")

# Results travel in lists. A partition without rows has none, and bad input ends a list with its error: raised on a
# worker, it would be retried and logged, and come back inside another exception.
Results: TypeAlias = list[Any]


class PartitionReader:
    """Turns blocks into batches. `questioned` maps the text columns that might be numbers to the user's names."""

    def __init__(self, kinds: Mapping[str, Kind], positions: Sequence[int], questioned: Mapping[str, str]) -> None:
        self.kinds, self._positions, self._questioned = kinds, positions, questioned
        self.height = batch_height(len(kinds))

    def batches(self, block: Any) -> Iterator[Batch]:
        for start in range(0, len(block), self.height):
            yield self._batch(block[start : start + self.height])

    def _batch(self, block: Any) -> Batch:
        batch, found = Batch({}, len(block), None), {}
        for name, position in zip(self.kinds, self._positions, strict=True):
            values = block.iloc[:, position] if hasattr(type(block), "iloc") else block.column(position)
            found[name], stored = read_values(name, as_values(values))
            batch.columns[name] = memory.cut(stored, slice(None))
        for name, column in self._questioned.items():
            if isinstance(factor := batch.columns[name], Factor):
                try:
                    stray_cell_check()(column, factor)
                except DataError as error:
                    raise DataError(re.sub(r"in row \d+\.", f"{batch.place(0)}.", str(error))) from None
        # What a column of Python objects holds is told by its values, so it may differ from block to block.
        return conform(batch, found, self.kinds)

    def empty(self) -> Batch:
        return Batch({name: empty_column(kind) for name, kind in self.kinds.items()}, 0, None)


class Job:
    """A pass, as it is sent to the workers. With `merge`, any rows give one result; without, one for each batch."""

    def __init__(
        self, reader: PartitionReader, function: Callable[[Batch], Any], merge: Callable[[Any, Any], Any] | None = None
    ) -> None:
        self.reader, self._function, self._merge = reader, function, merge

    def run(self, blocks: Iterable[Any]) -> Results:
        return self.join(map(self._function, self.reader.batches(block)) for block in blocks)

    @np.errstate(all="ignore")
    def join(self, parts: Iterable[Iterable[Any]]) -> Results:
        """The results of consecutive runs of rows, as the results of all those rows."""
        results = (_raised(result) for part in parts for result in part)
        try:
            return merged(self._merge, results) if self._merge else list(results)
        except LinmodError as error:
            return [error.with_traceback(None)]

    @np.errstate(all="ignore")
    def per_row(self, block: Any, count: int) -> Floats:
        """The function's values on a block, for a function that gives `count` of them for each row."""
        return np.hstack([np.empty((count, 0)), *map(self._function, self.reader.batches(block))])


def _raised(result: T) -> T:
    if isinstance(result, LinmodError):
        raise result
    return result


def _with_checksum(kinds: Mapping[str, Kind], function: Callable[[Batch], T], batch: Batch) -> tuple[T, int]:
    return function(batch), unordered_checksum(batch, kinds)


def _merge_with_checksums(merge: Callable[[T, T], T], left: tuple[T, int], right: tuple[T, int]) -> tuple[T, int]:
    return merge(left[0], right[0]), left[1] + right[1]


class ClusterDataset(Dataset):
    """A subclass says how to send work to the partitions. `columns` in its methods are distinct positions."""

    def __init__(self, names: Sequence[str]) -> None:
        distinct, self._refusals = distinct_names(names)
        self.columns = tuple(distinct)

    def select(self, columns: Mapping[str, str], factors: Collection[str] = ()) -> Source:
        for column in columns.values():
            if column not in self.columns:
                raise DataError(unknown_column(column, self.columns))
            if column in self._refusals:
                raise DataError(self._refusals[column])
        positions = list(map(self.columns.index, columns.values()))
        chosen = sorted(set(positions))
        kinds = dict(zip(columns, self.kinds(positions), strict=True))
        questioned = {name: column for name, column in columns.items() if kinds[name] == "text" and name not in factors}
        return _ClusterSource(self, chosen, PartitionReader(kinds, list(map(chosen.index, positions)), questioned))

    def frames(self) -> Iterator[pl.DataFrame]:
        for block in self.blocks():
            yield from DATASET_TYPES[origin(type(block))](block).frames()

    @abstractmethod
    def kinds(self, columns: Sequence[int]) -> list[Kind]: ...

    @abstractmethod
    def head(self, columns: Sequence[int], rows: int) -> Any:
        """A block with some of the first rows, which is empty only if the frame is."""

    @abstractmethod
    def map(self, columns: Sequence[int], job: Job) -> Iterator[Results]:
        """In row order, with only a few partitions' results on the driver at a time."""

    @abstractmethod
    def reduce(self, columns: Sequence[int], job: Job) -> Results:
        """Joined in an order that depends only on the number of partitions."""

    @abstractmethod
    def annotate(self, columns: Sequence[int], job: Job, names: Sequence[str]) -> Any:
        """The lazy frame with further columns from `job.per_row`."""

    @abstractmethod
    def blocks(self) -> Iterator[Any]:
        """Every row and column, brought to the driver. There is always a block, if only an empty one."""


class _ClusterSource(Source):
    remote = True

    def __init__(self, dataset: ClusterDataset, columns: Sequence[int], reader: PartitionReader) -> None:
        self._dataset, self._columns, self._reader = dataset, columns, reader
        self.kinds = reader.kinds
        self._sample: Batch | None = None
        self._checksum: int | None = None  # of the first whole pass

    def map(self, function: Callable[[Batch], T]) -> Iterator[T]:
        job = Job(self._reader, partial(_with_checksum, self.kinds, function))
        return self._unpacked(self._dataset.map(self._columns, job), function)

    def reduce(self, function: Callable[[Batch], T], merge: Callable[[T, T], T]) -> T:
        job = Job(self._reader, partial(_with_checksum, self.kinds, function), partial(_merge_with_checksums, merge))
        (result,) = self._unpacked([self._dataset.reduce(self._columns, job)], function)
        return result

    def _unpacked(self, parts: Iterable[Results], function: Callable[[Batch], T]) -> Iterator[T]:
        has_rows, total = False, 0
        for result, checksum in (_raised(each) for part in parts for each in part):
            has_rows, total = True, (total + checksum) % 2**64
            yield result
        if self._checksum not in (None, total):
            raise data_changed()
        self._checksum = total
        if not has_rows:
            yield function(self._reader.empty())

    def sample(self) -> Batch:
        if self._sample is None:
            head = self._dataset.head(self._columns, memory.SAMPLE_ROWS)
            self._sample = next(self._reader.batches(head), None) or self._reader.empty()
        return self._sample

    def annotate(self, function: Callable[[Batch], Floats], names: Sequence[str]) -> Any:
        taken = {column.casefold(): column for column in self._dataset.columns}  # Spark ignores letter case
        for name in filter(taken.__contains__, names):
            raise DataError(
                f"The data has a column {taken[name]!r} already. Rename or drop it, to make room for the result."
            )
        return self._dataset.annotate(self._columns, Job(self._reader, function), names)
