"""Dask frames. The work runs on whichever scheduler or client the user has made current."""

from __future__ import annotations

import uuid
from collections.abc import Callable, Iterator, Sequence
from functools import partial, reduce
from typing import Any

import dask
import pandas as pd

from linmod.data.adapters.column_values import as_values, read_values
from linmod.data.batch import Kind
from linmod.data.distributed.partitions import ClusterDataset, Job, Results

FAN_IN = 16  # results that one task merges
_MOST_AT_ONCE = 32  # partitions whose unmerged results are on the driver together
_EXAMPLE_VALUES = 100  # from each partition, to tell the type of a column of Python objects

_delayed: Any = dask.delayed  # type: ignore[attr-defined]
_compute: Any = dask.compute  # type: ignore[attr-defined]


class DaskDataset(ClusterDataset):
    def __init__(self, frame: Any) -> None:
        self._frame = frame.copy()  # assigning to a column changes a Dask frame in place
        self._labels = frame.columns.tolist()
        super().__init__(list(map(str, self._labels)))
        self._examples: dict[int, Any] = {}  # for each column seen so far, a series that tells its type
        self._categories: dict[Any, Any] = {}  # by label, the whole type of each column with unknown categories

    def kinds(self, columns: Sequence[int]) -> list[Kind]:
        self._examine(columns)
        return [read_values(self.columns[column], as_values(self._examples[column]))[0] for column in columns]

    def _examine(self, columns: Sequence[int]) -> None:
        """Ask the partitions about the columns whose types Dask does not know in full, all in one pass."""
        fresh = {column: self._frame._meta.iloc[:, column] for column in sorted({*columns} - self._examples.keys())}
        unsure = [column for column, empty in fresh.items() if empty.dtype == object or _is_uncategorised(empty)]
        if unsure:
            found = _compute(*map(_delayed(_examples), self._partitions(unsure)))
            for column, examples in zip(unsure, zip(*found, strict=True), strict=True):
                if fresh[column].dtype == object:
                    fresh[column] = next((example for example in examples if len(example)), examples[0])
                else:
                    self._categories[self._labels[column]] = dtype = _common_type(examples)
                    fresh[column] = pd.Series([], dtype=dtype)
        self._examples |= fresh

    def _partitions(self, columns: Sequence[int]) -> list[Any]:
        labels = [self._labels[column] for column in columns or [0]]
        partitions: list[Any] = self._frame[labels].to_delayed()
        if categories := {label: self._categories[label] for label in labels if label in self._categories}:
            return [_delayed(_categorised)(partition, _shared(categories)) for partition in partitions]
        return partitions

    def head(self, columns: Sequence[int], rows: int) -> Any:
        for block in _in_turn(partial(_first_rows, rows), self._partitions(columns)):
            if len(block):
                break
        return block

    def map(self, columns: Sequence[int], job: Job) -> Iterator[Results]:
        return _in_turn(partial(_run, job), self._partitions(columns))

    def reduce(self, columns: Sequence[int], job: Job) -> Results:
        sent = _shared(job)
        tasks = [_delayed(_run)(sent, partition) for partition in self._partitions(columns)]
        while len(tasks) > 1:
            tasks = [_delayed(_join)(sent, *tasks[start : start + FAN_IN]) for start in range(0, len(tasks), FAN_IN)]
        results: Results = tasks[0].compute()
        return results

    def annotate(self, columns: Sequence[int], job: Job, names: Sequence[str]) -> Any:
        extend = partial(_annotated, list(columns), job, names, dict(self._categories))
        return self._frame.map_partitions(extend, meta=self._frame._meta.assign(**dict.fromkeys(names, 0.0)))

    def blocks(self) -> Iterator[Any]:
        self._examine(columns := range(len(self.columns)))
        return _in_turn(lambda block: block, self._partitions(columns))


def _shared(value: Any) -> Any:
    """One node of the graph for all the tasks, which Dask neither hashes nor takes apart."""
    return _delayed(value, name=f"linmod-{uuid.uuid4().hex}", traverse=False)


def _in_turn(function: Callable[[Any], Any], partitions: Sequence[Any]) -> Iterator[Any]:
    """The result for each partition, a few more at a time, since the first may be all that is wanted."""
    sent, start = _shared([function]), 0
    while start < len(partitions):
        stop = start + min(start + 1, _MOST_AT_ONCE)
        yield from _compute(*(_delayed(_call)(sent, partition) for partition in partitions[start:stop]))
        start = stop


def _call(sent: Sequence[Callable[[Any], Any]], partition: Any) -> Any:
    return sent[0](partition)


def _run(job: Job, partition: Any) -> Results:
    return job.run([partition])


def _join(job: Job, *parts: Results) -> Results:
    return job.join(parts)


def _first_rows(rows: int, partition: Any) -> Any:
    return partition.head(rows).copy()


def _annotated(columns: list[int], job: Job, names: Sequence[str], categories: dict[Any, Any], partition: Any) -> Any:
    values = job.per_row(_categorised(partition.iloc[:, columns], categories), len(names))
    return partition.assign(**dict(zip(names, values, strict=True)))


def _is_uncategorised(empty: Any) -> bool:
    from dask.dataframe.utils import UNKNOWN_CATEGORIES

    return isinstance(empty.dtype, pd.CategoricalDtype) and UNKNOWN_CATEGORIES in empty.dtype.categories


def _examples(partition: Any) -> list[Any]:
    """A few values of each column. Those of a categorical come with all of this partition's categories."""
    return [series.dropna().head(_EXAMPLE_VALUES).copy() for _, series in partition.items()]


def _common_type(examples: Sequence[Any]) -> Any:
    """Categories that pandas sorted in each partition are sorted again. Any other order is the user's, and stays."""
    types = [example.astype("category").dtype for example in examples]
    # The longest list goes first: if the files were written from one frame, that list has the whole order.
    lists = sorted((dtype.categories for dtype in types), key=len, reverse=True)
    were_sorted = all(categories.is_monotonic_increasing for categories in lists)
    union = reduce(lambda seen, more: seen.append(more).unique() if len(more) else seen, lists)
    return pd.CategoricalDtype(union.sort_values() if were_sorted else union, any(dtype.ordered for dtype in types))


def _categorised(partition: Any, categories: dict[Any, Any]) -> Any:
    partition = partition.copy(deep=False)
    for label in categories.keys() & set(partition.columns):
        own, dtype = partition[label].astype("category").cat, categories[label]
        # `astype` would do nothing where only the order differs. A new category stays, for the model frame to report.
        known = dtype.categories.append(own.categories.difference(dtype.categories))
        partition[label] = own.set_categories(known, ordered=dtype.ordered)
    return partition
