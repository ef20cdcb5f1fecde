"""The rows divided into groups, which are numbered in the order of their keys."""

from __future__ import annotations

from collections.abc import Iterator, Mapping, Sequence
from functools import partial

import numpy as np

from linmod.arrays import Integers
from linmod.data import Batch, Dataset, Source
from linmod.data.derived import narrow, project
from linmod.data.memory import MemorySource, cut, gather, without_unused
from linmod.data.parallel import map_ordered
from linmod.design.specification import Specification
from linmod.errors import DataError
from linmod.groups.estimates import Estimates
from linmod.groups.keys import Grouping, Key, as_given, key_order
from linmod.groups.sharing import Member, Outcome, fit_together
from linmod.groups.small_groups import group_estimates
from linmod.groups.views import GroupDataset, GroupSource, Pooled, first_rows, merge_first_rows

_Census = dict[Key, tuple[int, Batch]]  # each group's number of rows, and the first few


def key_columns(columns: Sequence[str]) -> dict[str, str]:
    """The grouping columns under other names, since the formula may use the same columns as numbers."""
    return {f"(by {column})": column for column in columns}


class Groups:
    """The groups of `source`, which is selected from `dataset` and has the `key_columns` named in `by`."""

    def __init__(self, dataset: Dataset, source: Source, by: Mapping[str, str]) -> None:
        self._dataset, self._source, self._by = dataset, source, by
        self._sorted: MemorySource | None = None  # in memory, the rows a group after another
        if isinstance(source, MemorySource):
            kinds = {name: kind for name, kind in source.kinds.items() if name not in by}
            whole = source.batch(0, source.rows)
            self._grouping = grouping = Grouping.of([whole.columns[name] for name in by])
            columns = map_ordered(lambda name: gather(whole.columns[name], grouping.order), kinds)
            self._sorted = MemorySource(dict(zip(kinds, columns, strict=True)), kinds, source.rows)
            found = grouping.keys
        else:
            self._scanned = source if source.remote else Pooled(source)
            self._census = self._scanned.reduce(partial(_count, tuple(by)), _merge_counts)
            found = list(self._census)
        if not found:
            raise DataError("The data has no rows.")
        sample = source.sample()
        self._order = key_order(found, [sample.columns[name] for name in by])
        self._keys = list(map(found.__getitem__, self._order.tolist()))
        values = map(as_given, by.values(), zip(*self._keys, strict=True), map(source.kinds.__getitem__, by))
        self.labels = dict(zip(by.values(), values, strict=True))

    def __len__(self) -> int:
        return len(self._keys)

    @property
    def in_memory(self) -> bool:
        return self._sorted is not None

    def estimates(self, specification: Specification) -> list[Estimates]:
        """Those of the groups that can be solved together."""
        if self._sorted is None:
            return []
        source = self._sorted.narrowed(specification.columns)
        stacks = group_estimates(specification, source, np.array(self._grouping.bounds))
        numbers = self._order.argsort()
        return [each.renumbered(numbers) for each in stacks]

    def source(self, number: int) -> Source:
        """The rows of one group."""
        if self._sorted is None:
            key = self._keys[number]
            return GroupSource(self._source, tuple(self._by), key, *self._census[key])
        batch = self._sorted.batch(*self._span(number))
        columns = {name: without_unused(column) for name, column in batch.columns.items()}
        return MemorySource(columns, self._sorted.kinds, batch.rows)

    def member(self, number: int, specification: Specification) -> Member:
        """One group's model, ready to be fitted."""
        positions: Integers | None = self._grouping.order[slice(*self._span(number))] if self.in_memory else None
        dataset = GroupDataset(self._dataset, self._by, self._keys[number], positions)
        source = self.source(number)
        if source.kinds.keys() != specification.columns.keys():
            source = project(source, specification.columns)
        return Member(specification, specification.options, dataset, source)

    def fit_streamed(self, specifications: Sequence[Specification]) -> list[Outcome]:
        """Each specification in each group, a group after another, from shared scans."""
        members = {
            (key, index): self.member(number, each)
            for number, key in enumerate(self._keys)
            for index, each in enumerate(specifications)
        }
        shares = [tuple(each.columns) for each in specifications]
        return list(fit_together(members, self._scanned, partial(_divide_twice, tuple(self._by), shares)).values())

    def _span(self, number: int) -> list[int]:
        place = int(self._order[number])
        return self._grouping.bounds[place : place + 2]


def _divide(by: Sequence[str], batch: Batch) -> Iterator[tuple[Key, Batch]]:
    grouping = Grouping.of([batch.columns[name] for name in by])
    columns = {name: gather(column, grouping.order) for name, column in batch.columns.items() if name not in by}
    for key, rows in grouping.spans():
        share = {name: without_unused(cut(column, rows)) for name, column in columns.items()}
        yield key, Batch(share, rows.stop - rows.start, None)


def _divide_twice(
    by: Sequence[str], shares: Sequence[Sequence[str]], batch: Batch
) -> Iterator[tuple[tuple[Key, int], Batch]]:
    """By rows, and then by columns."""
    for key, rows in _divide(by, batch):
        for index, names in enumerate(shares):
            yield (key, index), narrow(names, rows)


def _count(by: Sequence[str], batch: Batch) -> _Census:
    return {key: (share.rows, first_rows(share)) for key, share in _divide(by, batch)}


def _merge_counts(left: _Census, right: _Census) -> _Census:
    merged = left | right
    for key in left.keys() & right.keys():
        merged[key] = left[key][0] + right[key][0], merge_first_rows(left[key][1], right[key][1])
    return merged
