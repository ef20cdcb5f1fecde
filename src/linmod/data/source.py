"""The two things that every kind of data provides: its column names, and passes over chosen columns."""

from __future__ import annotations

import functools
import itertools
from abc import ABC, abstractmethod
from collections.abc import Callable, Collection, Iterable, Iterator, Mapping, Sequence
from typing import TYPE_CHECKING, Any, TypeVar

from linmod.arrays import Floats
from linmod.data.batch import Batch, Kind
from linmod.data.row_labels import without_row_labels

if TYPE_CHECKING:
    from pathlib import Path

    import polars as pl

T = TypeVar("T")

_RUN = 64  # results that are merged with each other before they join the total


def merged(merge: Callable[[T, T], T], results: Iterable[T]) -> list[T]:
    """The merged result in a list, which is empty if `results` is. Merging in runs limits the rounding error."""
    remaining = iter(results)
    runs = (functools.reduce(merge, itertools.islice(remaining, _RUN - 1), first) for first in remaining)
    return [functools.reduce(merge, runs, first) for first in runs]


class Source(ABC):
    """Chosen columns, readable any number of times. There is always a batch, if only an empty one."""

    kinds: Mapping[str, Kind]
    rows: int | None = None  # None if only a pass would tell
    in_memory: bool = False
    remote: bool = False  # on a cluster: functions and results are pickled, and batches do not know their `start`

    @abstractmethod
    def map(self, function: Callable[[Batch], T]) -> Iterator[T]:
        """Apply `function` to every batch, perhaps in parallel, and yield the results in row order."""

    def reduce(self, function: Callable[[Batch], T], merge: Callable[[T, T], T]) -> T:
        """Merge the results of `function` in a fixed order, so that a repeated pass gives the same bits."""
        return merged(merge, self.map(function))[0]

    @abstractmethod
    def sample(self) -> Batch:
        """A hundred or so rows that are cheap to get: spread over the data if it is in memory, else the first."""

    def head(self) -> Batch:
        """Some of the rows, for a guess at the rest: the first batch if that is cheap to get, or else the sample."""
        return self.sample()

    def annotate(self, function: Callable[[Batch], Floats], names: Sequence[str]) -> Any:
        """For a remote source: the user's frame, still lazy, with a further column for each row of the results."""
        raise NotImplementedError


class Dataset(ABC):
    """The user's data before any column is read. Rows that differ from an earlier reading are an error."""

    columns: tuple[str, ...]
    name: str | None = None  # the path as the user gave it
    files: tuple[Path, ...] = ()  # absolute, so that no output overwrites one even after a change of folder
    _index_columns: Collection[str] = ()  # the columns that held a pandas index

    def row_labels(self) -> Any:
        """The data's pandas index, or None."""
        return None

    def predictors(self) -> tuple[str, ...]:
        """The columns that `.` stands for."""
        return tuple(name for name in without_row_labels(self.columns) if name not in self._index_columns)

    @abstractmethod
    def select(self, columns: Mapping[str, str], factors: Collection[str] = ()) -> Source:
        """Read `columns`, which maps each name in the batches to one of `self.columns`.

        `factors` are the batch names that the user has declared to be factors, so numbers in their text are allowed.
        """

    @abstractmethod
    def frames(self) -> Iterator[pl.DataFrame]:
        """Every column in row order, in frames of bounded size. There is always a frame, if only an empty one."""
