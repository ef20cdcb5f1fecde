"""The graph whose nodes are levels, joined where they share a row. It settles ranks exactly, without any tolerance."""

from __future__ import annotations

import itertools
from collections.abc import Mapping, Sequence
from typing import NamedTuple, TypeAlias

import numpy as np

from linmod.arrays import Floats, Integers, Mask
from linmod.solver.absorb.pair_tables import PairTable, through, times

# A table for each pair of factors, under the lower number first, whose levels are its rows.
PairTables: TypeAlias = Mapping[tuple[int, int], PairTable]

_FEW_NODES = 128  # up to here, squaring the adjacency matrix is quicker than importing SciPy's graphs
_TRIAL_PAIRS_PER_LEVEL = 32  # so many, taken at random, are all but sure to reach every level


def table_of(tables: PairTables, first: int, second: int) -> PairTable:
    """The table with a row for each level of `first`."""
    return tables[first, second] if first < second else tables[second, first].T


class Parts(NamedTuple):
    """The connected parts of two factors. In each, a constant can be moved from one's effects to the other's."""

    count: int  # type: ignore[assignment]
    first: Integers  # the part of each level, from 0; any part for a level without rows
    second: Integers

    def swapped(self) -> Parts:
        return Parts(self.count, self.second, self.first)


def connected_parts(counts: PairTable, first_has_rows: Mask, second_has_rows: Mask) -> Parts:
    if counts.shape[0] < counts.shape[1]:
        return connected_parts(counts.T, second_has_rows, first_has_rows).swapped()
    # Where the factors are well mixed, a small part of the table shows that all is connected.
    trial = _TRIAL_PAIRS_PER_LEVEL * counts.shape[1] * counts.shape[0] // max(counts.size, 1)
    if 4 * trial < counts.shape[0] and (head := counts[:trial]).size:  # the first levels may all be without rows
        labels = _component_labels(_partners_and_graph(head)[1])[second_has_rows]
        if labels.size and (labels == labels[0]).all():
            return Parts(1, np.zeros(len(first_has_rows), np.int32), np.zeros(len(second_has_rows), np.int32))
    partner, joined = _partners_and_graph(counts)
    names, numbers = np.unique(_component_labels(joined)[second_has_rows], return_inverse=True)
    second = np.zeros(len(second_has_rows), np.int32)
    second[second_has_rows] = numbers
    return Parts(len(names), second.take(partner), second)


def _partners_and_graph(counts: PairTable) -> tuple[Integers, PairTable]:
    """One partner of each level of the larger factor, and the graph of the smaller factor's levels.

    That graph is enough, since each level of the larger factor only joins its partners to each other.
    """
    if isinstance(counts, np.ndarray):
        return counts.argmax(axis=1), through(counts, np.ones(len(counts)), counts)
    counts = counts.tocsr()
    partner = counts.indices.take(counts.indptr[:-1], mode="clip")
    return partner, _joined(partner.repeat(np.diff(counts.indptr)), counts.indices, counts.shape[1])


def _joined(tails: Integers, heads: Integers, size: int) -> PairTable:
    """The graph with these edges, in SciPy's form. Their repeats do no harm, and would take long to merge."""
    from scipy.sparse import csr_array

    moves = np.flatnonzero(tails != heads)
    # Conversion from rows to columns is a counting sort, where that from coordinates would sort every row.
    by_edge = csr_array((heads[moves], tails[moves], np.arange(len(moves) + 1)), (len(moves), size)).tocsc()
    return csr_array((np.ones(len(moves)), by_edge.data, by_edge.indptr), (size, size))


def _component_labels(graph: PairTable) -> Integers:
    if isinstance(graph, np.ndarray) and len(graph) <= _FEW_NODES:
        reach = (graph != 0) + np.eye(len(graph))
        for _ in range(len(graph).bit_length()):
            reach = np.sign(reach @ reach)
        labels: Integers = reach.argmax(axis=1)
        return labels

    from scipy.sparse.csgraph import connected_components

    return np.asarray(connected_components(graph, directed=False)[1])


class Singletons(NamedTuple):
    """The rows that are alone in a level, or become so as other such rows are dropped."""

    values: Floats  # a column for each row
    has_rows: list[Mask]  # for each factor, the levels in which some row is left


def find_singletons(counts: Sequence[Floats], pair_counts: PairTables, sums: Sequence[Floats]) -> Singletons:
    """Drop such rows until none is left. `sums` has some values summed by each factor's levels, a row for each value.

    A level's sums of the other factors' codes and of the values are, once it has a single row, those of that row. So
    the row can be taken out of the other levels that it is in, although no row is read.
    """
    factors, width = range(len(counts)), len(sums[0])
    alone = [np.flatnonzero(each == 1) for each in counts]
    if len(counts) == 1 or not any(map(len, alone)):
        return Singletons(sums[0][:, alone[0]], [each > 1 for each in counts])
    totals = []  # for each factor, a row for each of the values, each factor's codes, and the count
    for own in factors:
        codes = [np.arange(len(each), dtype=np.float64) for each in counts]
        code_sums = [
            codes[own] * counts[own] if other == own else times(table_of(pair_counts, own, other), codes[other])
            for other in factors
        ]
        totals.append(np.vstack([sums[own], *code_sums, counts[own]]))
    dropped = []
    for own in itertools.cycle(factors):
        if not any(map(len, alone)):
            break
        levels, alone[own] = np.unique(alone[own]), alone[own][:0]
        rows = totals[own][:, levels[totals[own][-1, levels] == 1]]
        dropped.append(rows[:width])
        for other in factors:
            touched = rows[width + other].astype(np.intp)
            np.subtract.at(totals[other].T, touched, rows.T)
            alone[other] = np.append(alone[other], touched[totals[other][-1, touched] == 1])
    return Singletons(np.hstack(dropped), [each[-1] > 0 for each in totals])
