"""The scores, which are the weighted residuals times the working columns, summed by cluster or by time."""

from __future__ import annotations

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from linmod.arrays import Floats, Mask, Numbers
from linmod.data.codes import encode_numbers
from linmod.fitting.rows import Rows


class KeyedSums(NamedTuple):
    keys: Numbers  # distinct and ascending
    sums: Floats  # a column for each key


@dataclass
class ScoreSums:
    """The sums by key over some blocks of rows, in which a key's rows may lie scattered.

    Later parts are pooled with the first only once they hold twice its keys, so the cost of merging stays in proportion
    to the rows however many keys there are.
    """

    parts: list[KeyedSums]

    @classmethod
    def of(cls, rows: Rows, keys: Numbers, observed: Mask | slice) -> ScoreSums:
        """The sums over one block, by a key for each row."""
        # Other rows have no residual to add, so they can join any group.
        groups = np.zeros(len(keys), np.intp)
        distinct, groups[observed] = encode_numbers(keys[observed])
        sums = rows.block.totals_by_group(rows.weighted(rows.residuals), groups, max(len(distinct), 1))
        return cls([KeyedSums(distinct, sums[:, : len(distinct)])])

    def __add__(self, other: ScoreSums) -> ScoreSums:
        first, *rest = parts = self.parts + other.parts
        pending = sum(len(part.keys) for part in rest)
        return ScoreSums([ScoreSums(parts).totals()] if pending > 2 * len(first.keys) else parts)

    def totals(self) -> KeyedSums:
        # A part without keys may come from a batch of nothing but missing values, whose type would round large keys.
        parts = [part for part in self.parts if len(part.keys)] or self.parts[:1]
        if len(parts) == 1:
            return parts[0]
        distinct, groups = encode_numbers(np.concatenate([part.keys for part in parts]))
        totals = np.empty((len(parts[0].sums), len(distinct)))
        for column, total in enumerate(totals):
            total[:] = np.bincount(groups, np.concatenate([part.sums[column] for part in parts]), len(distinct))
        return KeyedSums(distinct, totals)


def observed_in(rows: Rows) -> Mask | slice:
    """The rows of a block that are used and have a weight above zero."""
    frame = rows.frame
    return slice(None) if frame.used is None and frame.weights is None else frame.used_weights() > 0
