"""Products with C, the pair tables of the largest factor with the others, side by side.

They are taken over a strip of that factor's levels at a time. A strip's products stay in the processor's cache, and
threads share the strips.
"""

from __future__ import annotations

import math
from collections.abc import Callable, Iterable, Iterator, Mapping
from typing import Any, NamedTuple, TypeAlias

import numpy as np

from linmod.arrays import Floats, slices
from linmod.solver.absorb.pair_tables import PairTable

OrderedMap: TypeAlias = Callable[[Callable[[Any], Floats], Iterable[Any]], Iterator[Floats]]  # `map`, on threads

_LEAST_ENTRIES = 2**18  # in a strip
_LEAST_SHARED = 8  # strips; fewer do not repay the starting of threads
_ENTRIES_PER_COLUMN = 16  # with fewer, adding up the strips' products would take much of the time


class Strip(NamedTuple):
    """Some rows of C. Each list has an entry for each of the other factors."""

    levels: slice
    inverse_weights: Floats
    places: list[slice]  # the tables' columns in C
    tables: list[PairTable]
    transposes: list[PairTable]

    def in_floats(self) -> Strip:
        tables = [np.asarray(each, np.float64) if isinstance(each, np.ndarray) else each for each in self.tables]
        pairs = zip(tables, self.transposes, strict=True)
        return self._replace(tables=tables, transposes=[a.T if isinstance(a, np.ndarray) else b for a, b in pairs])

    def means(self, effects: Floats) -> Floats:
        """diag(1/w) C `effects`: the mean of the other factors' effects in each level."""
        total, *rest = (table @ effects[place] for table, place in zip(self.tables, self.places, strict=True))
        for each in rest:
            total += each
        total *= self.inverse_weights[:, None]
        return np.asarray(total)

    def totals(self, values: Floats) -> Floats:
        """C' `values`: for each level of the other factors, the total over its rows of a value for each level here."""
        return np.concatenate([each @ values for each in self.transposes])

    def diagonal(self) -> Floats:
        """That of C' diag(1/w) C."""
        return np.concatenate([each**2 @ self.inverse_weights for each in self.transposes])


class Links:
    """C, from its tables, which are dense or else stored by rows, and w, the weights of the largest factor's levels."""

    def __init__(
        self, tables: Mapping[int, PairTable], places: Mapping[int, slice], inverse_weights: Floats, share: OrderedMap
    ) -> None:
        entries, columns = sum(each.size for each in tables.values()), sum(each.shape[1] for each in tables.values())
        count = max(round(entries / max(_LEAST_ENTRIES, _ENTRIES_PER_COLUMN * columns)), 1)
        self._map: OrderedMap = share if count >= _LEAST_SHARED else map
        self._strips = []
        for levels in slices(len(inverse_weights), math.ceil(len(inverse_weights) / count)):
            views = [_rows_and_transpose(table, levels) for table in tables.values()]
            own, transposes = [each for each, _ in views], [each for _, each in views]
            self._strips.append(Strip(levels, inverse_weights[levels], list(places.values()), own, transposes))

    def total(self, function: Callable[[Strip], Floats]) -> Floats:
        """The sum of the function over the strips."""
        results = self._map(lambda strip: function(strip.in_floats()), self._strips)
        total = next(results)
        for each in results:
            total += each
        return total


def _rows_and_transpose(table: PairTable, rows: slice) -> tuple[PairTable, PairTable]:
    """Views of the table's memory. SciPy's slices, transposes and constructors would all copy so small a part."""
    if isinstance(table, np.ndarray):
        return table[rows], table[rows].T

    from scipy.sparse import csc_array, csr_array

    starts = table.indptr[rows.start : rows.stop + 1]
    entries, shape = slice(starts[0], starts[-1]), (len(starts) - 1, table.shape[1])
    views = csr_array(shape), csc_array(shape[::-1])
    for view in views:
        view.data, view.indices, view.indptr = table.data[entries], table.indices[entries], starts - starts[0]
    return views
