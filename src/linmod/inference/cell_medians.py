"""The exact median in each of many cells, in bounded memory.

Floats sort as their bits do, once the sign is dealt with. Each pass counts the next few bits of the values that could
still be a cell's middle one, and so fixes those bits of it. When few candidates are left, a last pass fetches them.
"""

from __future__ import annotations

import operator
from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from typing import Any, TypeAlias

import numpy as np
from numpy.typing import NDArray

from linmod.arrays import Floats, Integers
from linmod.data.passes import Reducible

_MOST_CANDIDATES = 1 << 17
_COUNTER_BITS = 18  # a pass has about two to this power of counters for each of the two middle values
_SIGN = np.uint64(1 << 63)

CellReader: TypeAlias = Callable[[Any], tuple[Integers, Floats]]
_Keys: TypeAlias = NDArray[np.uint64]


@dataclass(frozen=True)
class _MedianSearch:
    """Search 2c is for the lower middle value of cell c, and 2c + 1 for the upper."""

    read: CellReader
    prefixes: _Keys  # the leading bits of each search's value
    unknown: int  # the number of bits that follow

    def candidates(self, block: Any) -> list[tuple[Integers, _Keys]]:
        """The searches and the keys of the values that begin with a search's prefix."""
        cells, values = self.read(block)
        bits = values.view(np.uint64)
        keys = bits ^ ((values.view(np.int64) >> 63).view(np.uint64) | _SIGN)
        if self.unknown == 64:
            return [(2 * cells, keys), (2 * cells + 1, keys)]
        leading = keys >> np.uint64(self.unknown)
        matches = [np.flatnonzero(leading == self.prefixes[side::2][cells]) for side in (0, 1)]
        return [(2 * cells[rows] + side, keys[rows]) for side, rows in enumerate(matches)]

    def digits(self, width: int, block: Any) -> Integers:
        """For each search, how many candidates have each value of the next `width` bits."""
        searches, keys = map(np.concatenate, zip(*self.candidates(block), strict=True))
        digits = (keys >> np.uint64(self.unknown - width)).view(np.int64) & ((1 << width) - 1)
        return np.bincount((searches << width) + digits, minlength=len(self.prefixes) << width).reshape(-1, 1 << width)


def cell_medians(source: Reducible, read: CellReader, cells: int, rows: int) -> Floats:
    """`read` gives the cells and the finite values of a block. There are `rows` in all. An empty cell's is NaN."""
    search, remaining = _MedianSearch(read, np.zeros(2 * cells, np.uint64), 64), 2 * rows
    ranks: Integers = np.empty(0, np.intp)  # each wanted value's place among its candidates
    sizes: Integers = np.empty(0, np.intp)  # of the cells
    while remaining > _MOST_CANDIDATES and search.unknown:
        width = min(max(_COUNTER_BITS - cells.bit_length(), 2), search.unknown)
        counts: Integers = source.reduce(partial(search.digits, width), operator.add)
        reached, each = counts.cumsum(axis=1), np.arange(len(counts))
        if not sizes.size:
            ranks = _middle_ranks(sizes := reached[::2, -1])
        digits = (reached > ranks[:, None]).argmax(axis=1)
        ranks = ranks - (reached - counts)[each, digits]
        remaining = int(counts[each, digits].sum())
        search = _MedianSearch(
            read, search.prefixes << np.uint64(width) | digits.astype(np.uint64), search.unknown - width
        )
    middles = search.prefixes
    if search.unknown:
        searches, keys = map(np.concatenate, zip(*source.reduce(search.candidates, list.__add__), strict=True))
        counts = np.bincount(searches, minlength=2 * cells)
        if not sizes.size:
            ranks = _middle_ranks(sizes := counts[::2])
        middles = keys[np.lexsort([keys, searches])].take(counts.cumsum() - counts + ranks, mode="clip")
    values = np.where(middles >= _SIGN, middles ^ _SIGN, ~middles).view(np.float64)
    return np.where(sizes > 0, (values[::2] + values[1::2]) / 2, np.nan)


def _middle_ranks(sizes: Integers) -> Integers:
    return np.column_stack([(sizes - 1) // 2, sizes // 2]).ravel()
