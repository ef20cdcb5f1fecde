"""The scores, which are the weighted residuals times the working columns, summed by cluster or by time."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from linmod.arrays import Floats, Mask, Numbers, slices
from linmod.data.codes import encode_numbers
from linmod.fitting.rows import Rows
from linmod.solver.double_double import rounded
from linmod.solver.products import gram, write_totals
from linmod.solver.solution import Solution

_LEAST_TO_POOL = 1 << 22  # numbers; pooling fewer would cost more time than their memory is worth
_CACHED_KEYS = 1 << 14
_PROBED_ROWS = 512
_WIDEST_RANGE = 4  # times the number of keys; beyond it, sorting them is cheaper than a table of their range


class KeyedSums(NamedTuple):
    keys: Numbers
    sums: Floats  # a row for each working column but the response, and a column for each key
    is_pooled: bool = False  # whether the keys are known to be distinct and in ascending order

    def on_effects(self, solution: Solution) -> Floats:
        """The sums in the orthonormal columns, to which the effects belong."""
        return solution.working_root[:-1].T @ self.sums

    def meat(self, solution: Solution) -> Floats:
        """The cross-products of `on_effects`."""
        root, total = solution.working_root[:-1].T, np.zeros((solution.rank, solution.rank))
        for keys in slices(len(self.keys), _CACHED_KEYS):
            total += gram(root @ self.sums[:, keys])
        return total


class _SlottedSums(NamedTuple):
    """Sums with a slot for every whole number in a range, so that more can be added without a search for their keys."""

    least: int
    sums: Floats
    is_present: Mask

    @classmethod
    def of(cls, parts: list[KeyedSums], tables: list[_SlottedSums]) -> _SlottedSums | None:
        """The total of them all, if the keys are whole numbers in a narrow range."""
        if any(part.keys.dtype.kind != "i" for part in parts):
            return None
        least = min([int(part.keys.min()) for part in parts] + [table.least for table in tables])
        stop = max([int(part.keys.max()) + 1 for part in parts] + [table.stop for table in tables])
        keys = sum(len(part.keys) for part in parts) + sum(np.count_nonzero(table.is_present) for table in tables)
        if (size := stop - least) > min(_WIDEST_RANGE * keys, np.iinfo(np.int32).max):
            return None
        sums, is_present = np.empty((len((parts or tables)[0].sums), size)), np.zeros(size, bool)
        slots, start = np.empty(sum(len(part.keys) for part in parts), np.int32), 0
        for part in parts:
            own = np.subtract(part.keys, least, dtype=np.intp)
            is_present[own], slots[start : start + len(own)] = True, own
            start += len(own)
        spans = [slice(table.least - least, table.stop - least) for table in tables]
        for table, span in zip(tables, spans, strict=True):
            is_present[span] |= table.is_present
        for column, total in enumerate(write_totals(slots, size, _end_to_end(parts, len(sums)), sums)):
            for table, span in zip(tables, spans, strict=True):
                total[span] += table.sums[column]
        return cls(least, sums, is_present)

    @property
    def stop(self) -> int:
        return self.least + len(self.is_present)

    def keyed(self) -> KeyedSums:
        slots = np.flatnonzero(self.is_present)
        return KeyedSums(slots + self.least, self.sums if self.is_present.all() else self.sums.take(slots, axis=1))


@dataclass
class ScoreSums:
    """The sums by key over some blocks of rows, in which a key's rows may lie scattered.

    Later parts are pooled with the first only once they outgrow it, so the cost of merging stays in proportion to the
    rows however many keys there are.
    """

    parts: list[KeyedSums | _SlottedSums]

    @classmethod
    def of(cls, rows: Rows, keys: Numbers, observed: Mask | slice) -> ScoreSums:
        """The sums over one block, by a key for each row."""
        block, residuals = rows.block, rows.weighted(rows.residuals)
        if not block.cell_sums.indicators and _seldom_repeat(keys):  # so sums within the block would save nothing
            scores = rounded(block.all_dense().dense)[:-1, observed] * residuals[observed]
            return cls([KeyedSums(keys[observed], scores)])
        # Other rows have no residual to add, so they can join any group.
        groups = np.zeros(len(keys), np.intp)
        distinct, groups[observed] = encode_numbers(keys[observed])
        sums = block.totals_by_group(residuals, groups, max(len(distinct), 1))
        return cls([KeyedSums(distinct, sums[:-1, : len(distinct)], is_pooled=True)])

    def __add__(self, other: ScoreSums) -> ScoreSums:
        joined = ScoreSums(self.parts + other.parts)
        first, *rest = (part.sums.size + part.sums.shape[1] for part in joined.parts)
        is_due = sum(rest) > max(first, _LEAST_TO_POOL) or (len(rest) > 256 and sum(rest) > first)
        return ScoreSums([joined._pooled()]) if is_due else joined

    def totals(self) -> KeyedSums:
        """The sums for each distinct key, in ascending order."""
        pooled = self._pooled()
        return pooled.keyed() if isinstance(pooled, _SlottedSums) else pooled

    def _pooled(self) -> KeyedSums | _SlottedSums:
        # A part without keys may come from a batch of nothing but missing values, whose type would round large keys.
        parts = [part for part in self.parts if isinstance(part, KeyedSums) and len(part.keys)]
        tables = [part for part in self.parts if isinstance(part, _SlottedSums)]
        if not parts and not tables:
            return self.parts[0]
        if len(parts) == 1 and parts[0].is_pooled and not tables:
            return parts[0]
        if pooled := _SlottedSums.of(parts, tables):
            return pooled
        parts += [table.keyed() for table in tables]
        distinct, groups = encode_numbers(np.concatenate([part.keys for part in parts]))
        totals = np.empty((len(parts[0].sums), len(distinct)))
        list(write_totals(groups, len(distinct), _end_to_end(parts, len(totals)), totals))
        return KeyedSums(distinct, totals)


def _end_to_end(parts: list[KeyedSums], columns: int) -> Iterator[Floats]:
    """For each column in turn, and in the same memory, the sums of all the parts."""
    room = np.empty(sum(len(part.keys) for part in parts))
    for column in range(columns):
        yield np.concatenate([part.sums[column] for part in parts], out=room) if parts else room


def _seldom_repeat(keys: Numbers) -> bool:
    return len(keys) >= _PROBED_ROWS and bool(
        np.count_nonzero(np.diff(np.sort(keys[:_PROBED_ROWS]))) > 0.98 * _PROBED_ROWS
    )


def observed_in(rows: Rows) -> Mask | slice:
    """The rows of a block that are used and have a weight above zero."""
    frame = rows.frame
    return slice(None) if frame.used is None and frame.weights is None else frame.used_weights() > 0
