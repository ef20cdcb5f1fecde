"""The scores, which are the weighted residuals times the working columns, summed by cluster or by time."""

from __future__ import annotations

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from linmod.arrays import Floats, Mask, Numbers
from linmod.data.codes import encode_numbers
from linmod.fitting.rows import Rows
from linmod.solver.double_double import rounded
from linmod.solver.solution import Solution

_LEAST_TO_POOL = 1 << 21  # numbers; pooling fewer would cost more time than their memory is worth
_PROBED_ROWS = 512
_WIDEST_RANGE = 4  # times the number of keys; beyond it, sorting them is cheaper than a table of their range


class KeyedSums(NamedTuple):
    keys: Numbers
    sums: Floats  # a row for each working column but the response, and a column for each key

    def on_effects(self, solution: Solution) -> Floats:
        """The sums in the orthonormal columns, to which the effects belong."""
        return solution.working_root[:-1].T @ self.sums


@dataclass
class ScoreSums:
    """The sums by key over some blocks of rows, in which a key's rows may lie scattered.

    Later parts are pooled with the first only once they outgrow it, so the cost of merging stays in proportion to the
    rows however many keys there are.
    """

    parts: list[KeyedSums]

    @classmethod
    def of(cls, rows: Rows, keys: Numbers, observed: Mask | slice) -> ScoreSums:
        """The sums over one block, by a key for each row."""
        block, residuals = rows.block, rows.weighted(rows.residuals)
        if not block.cell_sums.indicators and _seldom_repeat(keys):  # so sums within the block would save nothing
            scores = block.cell_sums.contract(rounded(block.dense) * residuals)
            return cls([KeyedSums(keys[observed], scores[:-1, observed].copy())])
        # Other rows have no residual to add, so they can join any group.
        groups = np.zeros(len(keys), np.intp)
        distinct, groups[observed] = encode_numbers(keys[observed])
        sums = block.totals_by_group(residuals, groups, max(len(distinct), 1))
        return cls([KeyedSums(distinct, sums[:-1, : len(distinct)])])

    def __add__(self, other: ScoreSums) -> ScoreSums:
        joined = ScoreSums(self.parts + other.parts)
        first, *rest = (part.sums.size + part.keys.size for part in joined.parts)
        is_due = sum(rest) > max(first, _LEAST_TO_POOL) or (len(rest) > 256 and sum(rest) > first)
        return ScoreSums([joined.totals()]) if is_due else joined

    def totals(self) -> KeyedSums:
        """The sums for each distinct key, in ascending order."""
        # A part without keys may come from a batch of nothing but missing values, whose type would round large keys.
        parts = [part for part in self.parts if len(part.keys)]
        if not parts:
            return self.parts[0]
        if all(part.keys.dtype.kind == "i" for part in parts):
            least, greatest = min(int(part.keys.min()) for part in parts), max(int(part.keys.max()) for part in parts)
            if greatest - least < _WIDEST_RANGE * sum(len(part.keys) for part in parts):
                return _pool_in_table(parts, least, greatest - least + 1)
        distinct, groups = encode_numbers(np.concatenate([part.keys for part in parts]))
        totals = np.empty((len(parts[0].sums), len(distinct)))
        for column, total in enumerate(totals):
            total[:] = np.bincount(groups, np.concatenate([part.sums[column] for part in parts]), len(distinct))
        return KeyedSums(distinct, totals)


def _pool_in_table(parts: list[KeyedSums], least: int, size: int) -> KeyedSums:
    totals, present = np.zeros((len(parts[0].sums), size)), np.zeros(size, bool)
    for keys, sums in parts:
        slots = np.subtract(keys, least, dtype=np.intp)
        present[slots] = True
        for total, values in zip(totals, sums, strict=True):
            np.add.at(total, slots, values)
    return KeyedSums(np.flatnonzero(present) + least, totals if present.all() else totals.compress(present, axis=1))


def _seldom_repeat(keys: Numbers) -> bool:
    return len(np.unique(keys[:_PROBED_ROWS])) > 0.98 * _PROBED_ROWS


def observed_in(rows: Rows) -> Mask | slice:
    """The rows of a block that are used and have a weight above zero."""
    frame = rows.frame
    return slice(None) if frame.used is None and frame.weights is None else frame.used_weights() > 0
