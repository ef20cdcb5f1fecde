"""Cross-products with factors, from sums by cell in place of dummy columns.

A *cell* is one combination of the levels of some crossed factors. Three sets of columns are involved; for
`y ~ x * g`, where g has the levels a, b and c, and x and y are centred, they are:

    dense      1, x, y                                    the only ones that are ever formed
    expanded   1, x, y;  ga, gb, gc;  x·ga, x·gb, x·gc    the dense ones, and then the indicator blocks
    working    1, x, gb, gc, x·gb, x·gc, y                the model's own, here with treatment contrasts

The cross-product of x·gb and y is the sum of x·y over the rows of cell b, so sums by cell give all the cross-products
of the expanded columns. Each working column is a combination of expanded ones, with the contrasts as multipliers.
`contract` and `expand` convert between the two, on matrices whose size does not depend on the rows.
"""

from __future__ import annotations

import copy
import itertools
import math
import operator
from collections.abc import Mapping, Sequence
from functools import cached_property, reduce
from typing import NamedTuple, TypeAlias

import numpy as np

from linmod.arrays import Floats, Integers
from linmod.basis.centring import Centring
from linmod.basis.subterms import Crossing
from linmod.data import Factor
from linmod.design.contrasts import Coding, kronecker
from linmod.solver.double_double import Precision, Reals, assign, combine, like, rounded, transform

# The numeric part of a working column: the base columns that are multiplied, each as its position in
# `Centring.base_columns` and whether it is centred. A square names its base column twice.
Product: TypeAlias = tuple[tuple[int, bool], ...]
Factors: TypeAlias = tuple[int, ...]  # by ascending index among the variables

_MOST_CELLS_TO_SHARE = 4096  # a table with more is too slow to sum into for the sake of its margins


class IndicatorBlock(NamedTuple):
    """The expanded columns that are one dense column times the indicator of each cell of some factors."""

    factors: Factors
    dense: int  # which dense column
    start: int  # the first of these among the expanded columns
    size: int  # the number of cells


class _Placement(NamedTuple):
    """Where a subterm's columns are among the working columns, and where their expanded columns start."""

    crossing: Crossing
    columns: Integers
    start: int


class CellSums:
    """The plan of a model's dense and expanded columns, and of the sums by cell that a pass must take."""

    def __init__(self, centring: Centring, codings: Mapping[int, Coding], with_squares: bool = False) -> None:
        """`with_squares` asks for the response's sum of squares in each cell, in a model of a few factors alone."""
        self.codings = codings
        self.size = len(centring.degrees)  # the number of working columns
        subterm_products = _subterm_products(centring)
        # One for each dense column: the constant first, the responses last.
        self.products: list[Product] = list(dict.fromkeys([(), *subterm_products]))
        dense_columns = {product: column for column, product in enumerate(self.products)}
        self.width = len(self.products)  # the number of expanded columns, once the indicator blocks are added
        indicators: dict[tuple[Factors, int], IndicatorBlock] = {}
        self._placements: list[_Placement] = []
        for subterm, product in zip(centring.subterms, subterm_products, strict=True):
            factors, dense = tuple(factor for factor, _ in subterm.crossing), dense_columns[product]
            if factors and (factors, dense) not in indicators:
                indicators[factors, dense] = IndicatorBlock(factors, dense, self.width, self.cell_count(factors))
                self.width += self.cell_count(factors)
            start = indicators[factors, dense].start if factors else dense
            self._placements.append(_Placement(subterm.crossing, subterm.columns, start))
        self.indicators = list(indicators.values())
        factors = tuple(sorted(codings))
        is_tabular = with_squares and len(self.products) == 2 and 1 < self.cell_count(factors) <= _MOST_CELLS_TO_SHARE
        self.has_squares = is_tabular  # if so, the sums by cell are one table: the counts, sums and sums of squares
        self.by_cell = {factors: [(0, 0), (0, 1), (1, 1)]} if is_tabular else self._plan_sums()
        self._selection = self._select() if all(c.contrast == "treatment" for c in codings.values()) else None
        self._is_identity = self._selection is not None and self._selection.tolist() == list(range(self.width))

    @cached_property
    def all_dense(self) -> CellSums:
        """The plan of blocks that hold every working column as a dense one, and so have no cells to sum by."""
        plan = copy.copy(self)
        plan.products, plan.width, plan.indicators, plan.by_cell = [()] * self.size, self.size, [], {}
        plan._selection, plan._is_identity, plan._repeats, plan.has_squares = np.arange(self.size), True, {}, False
        return plan

    def working_columns(self, dense: Reals, codes: Mapping[int, Integers]) -> Reals:
        """The working columns of some rows, from their dense columns and their factors' codes."""
        if self._is_identity:
            return dense
        if self._selection is not None and self._selection.tolist() == list(range(1, len(dense))):
            return dense[1:]
        columns = like(dense, np.empty((self.size, dense.shape[1])))
        multiplicands = {indicator.start: indicator for indicator in self.indicators}
        for (crossing, own, start), contrasts in zip(self._placements, self._contrast_blocks, strict=True):
            if not crossing:
                assign(columns, own[0], dense[start])
                continue
            factors, row = multiplicands[start][:2]
            values = contrasts.T.take(self.cells(factors, codes), axis=1)
            assign(columns, own, dense[row : row + 1] * values if row else values * rounded(dense[:1]))
        return columns

    def shape(self, factors: Factors) -> list[int]:
        return [len(self.codings[factor].levels) for factor in factors]

    def cell_count(self, factors: Factors) -> int:
        return math.prod(self.shape(factors))

    def sums_from(self, other: CellSums, by_cell: Sequence[Floats]) -> list[Floats] | None:
        """Sums by cell as this plan takes them, from those of the same model with other levels. None if some lack.

        A level that only `other` has must have no rows.
        """
        taken = {
            (factors, pair): sums.reshape(other.shape(factors))
            for (factors, pairs), table in zip(other.by_cell.items(), by_cell, strict=True)
            for pair, sums in zip(pairs, table, strict=True)
        }
        places = {
            factor: other.codings[factor].codes(Factor(np.arange(len(coding.levels)), coding.levels))
            for factor, coding in self.codings.items()
        }
        tables = []
        for factors, pairs in self.by_cell.items():
            margins = []
            for pair in pairs:
                host = next((host for host, its in taken if its == pair and {*factors} <= {*host}), None)
                if host is None:
                    return None
                margins.append(taken[host, pair].sum(tuple(host.index(each) for each in host if each not in factors)))
            padded = np.pad(margins, [(0, 0)] + [(0, 1)] * len(factors))  # with zeros, for the place -1 of a new level
            tables.append(
                padded[np.ix_(np.arange(len(pairs)), *(places[each] for each in factors))].reshape(len(pairs), -1)
            )
        return tables

    def _plan_sums(self) -> dict[Factors, list[tuple[int, int]]]:
        """For each set of factors, the pairs of dense columns whose products must be summed by its cells."""
        wanted: dict[Factors, set[tuple[int, int]]] = {}
        for first, second in self._indicator_pairs():
            factors = tuple(sorted({*first.factors, *second.factors}))
            wanted.setdefault(factors, set()).add(_ordered(first.dense, second.dense))
        # Sums by g are the margins of sums by g and h. So a small table hosts those by fewer factors, to save work.
        by_cell: dict[Factors, set[tuple[int, int]]] = {}
        for factors in sorted(wanted, key=len, reverse=True):
            hosts = (host for host in by_cell if {*factors} < {*host} and self.cell_count(host) <= _MOST_CELLS_TO_SHARE)
            by_cell.setdefault(next(hosts, factors), set()).update(wanted[factors])
        return {factors: sorted(pairs) for factors, pairs in by_cell.items()}

    def _indicator_pairs(self) -> list[tuple[IndicatorBlock, IndicatorBlock]]:
        """Each indicator block with each dense column, which counts as a block of one cell, and with each block."""
        plain = [IndicatorBlock((), row, row, 1) for row in range(len(self.products))] if self.indicators else []
        return [
            *itertools.product(self.indicators, plain),
            *itertools.combinations_with_replacement(self.indicators, 2),
        ]

    @cached_property
    def _scatter(self) -> list[tuple[Integers, ...]]:
        """How to fill in the cross-products of the `_indicator_pairs` from the concatenated sums by cell.

        Each item is (entries, rows, columns): the sums at `entries[i]` add up to the one at `rows[i], columns[i]`.
        """
        starts: dict[tuple[int, int], list[tuple[Factors, int]]] = {}
        start = 0
        for factors, pairs in self.by_cell.items():
            for pair in pairs:
                starts.setdefault(pair, []).append((factors, start))
                start += self.cell_count(factors)
        parts: dict[int, list[tuple[Integers, Integers, Integers]]] = {}  # by the number of sums to add
        for first, second in self._indicator_pairs():
            needed = {*first.factors, *second.factors}
            host, start = next(found for found in starts[_ordered(first.dense, second.dense)] if needed <= {*found[0]})
            # Entries that add to the same place lie along the last axis.
            axes = sorted(range(len(host)), key=lambda axis: host[axis] not in needed)
            cells = np.arange(self.cell_count(host)).reshape(self.shape(host)).transpose(axes)
            cells = cells.reshape(self.cell_count(tuple(needed)), -1)
            codes = dict(zip(host, np.unravel_index(cells[:, 0], self.shape(host)), strict=True))
            rows, columns = (indicator.start + self.cells(indicator.factors, codes) for indicator in (first, second))
            parts.setdefault(cells.shape[1], []).append((start + cells, rows, np.broadcast_to(columns, rows.shape)))
        return [tuple(map(np.concatenate, zip(*alike, strict=True))) for alike in parts.values()]

    def cells(self, factors: Factors, codes: Mapping[int, Integers]) -> Integers:
        """Number the cells of crossed factors, the last varying fastest."""
        cells = codes[factors[0]] if factors else np.zeros(1, np.intp)
        for factor in factors[1:]:
            cells = cells * len(self.codings[factor].levels) + codes[factor]
        return cells

    def working_gram(self, dense: Reals, by_cell: Reals | None) -> Reals:
        """The cross-products of the working columns, from those of the dense ones and the concatenated sums by cell."""
        if self._is_identity:
            return dense
        gram = like(dense, np.zeros((self.width, self.width)))
        assign(gram, np.s_[: len(dense), : len(dense)], dense)
        for entries, rows, columns in self._scatter:
            assert by_cell is not None
            margin = by_cell[entries[:, 0]] if entries.shape[1] == 1 else by_cell[entries] @ np.ones(entries.shape[1])
            assign(gram, (rows, columns), margin)
            assign(gram, (columns, rows), margin)
        return transform(gram, self._contrasts) if self._selection is None else gram[self._selection].T[self._selection]

    def _select(self) -> Integers:
        """With treatment contrasts, each working column is one of the expanded ones."""
        selection = np.empty(self.size, np.intp)
        for crossing, columns, start in self._placements:
            factors = tuple(factor for factor, _ in crossing)
            cells = np.arange(self.cell_count(factors)).reshape(self.shape(factors))
            without_baselines = tuple(slice(1 if contrasts else 0, None) for _, contrasts in crossing)
            selection[columns] = start + cells[without_baselines].ravel()
        return selection

    @cached_property
    def _contrasts(self) -> Floats:
        """The working columns are the expanded ones times this matrix."""
        matrix = np.zeros((self.width, self.size))
        for (_, columns, start), block in zip(self._placements, self._contrast_blocks, strict=True):
            matrix[start : start + len(block), columns] = block
        return matrix

    @cached_property
    def _contrast_blocks(self) -> list[Floats]:
        """For each subterm, its columns' values in each cell of its factors."""

        def columns(factor: int, coded: bool) -> Floats:
            return self.codings[factor].matrix if coded else np.eye(len(self.codings[factor].levels))

        return [kronecker(list(itertools.starmap(columns, crossing))) for crossing, _, _ in self._placements]

    def contract(self, sums: Precision) -> Precision:
        """From sums over expanded columns, along the first axis, to sums over working columns."""
        return combine(self._contrasts.T, sums) if self._selection is None else sums[self._selection]

    def expand(self, coefficient_vectors: Precision) -> Precision:
        """From multipliers of working columns, along the first axis, to multipliers of expanded columns."""
        if self._is_identity:
            return coefficient_vectors.copy()
        if self._selection is None:
            return combine(self._contrasts, coefficient_vectors)
        expanded = like(coefficient_vectors, np.zeros((self.width, *coefficient_vectors.shape[1:])))
        assign(expanded, self._selection, coefficient_vectors)
        for place, columns in self._repeats.items():
            assign(expanded, place, reduce(operator.add, (coefficient_vectors[column] for column in columns)))
        return expanded

    @cached_property
    def _repeats(self) -> dict[int, list[int]]:
        """Each expanded column that is several working columns, as in `x + I(x)`, with those."""
        columns: dict[int, list[int]] = {}
        for column, place in enumerate(np.asarray(self._selection).tolist()):
            columns.setdefault(place, []).append(column)
        return {place: same for place, same in columns.items() if len(same) > 1}


def _subterm_products(centring: Centring) -> list[Product]:
    positions = {base_column: position for position, base_column in enumerate(centring.base_columns)}
    products = []
    for subterm, centred in zip(centring.subterms, centring.centred, strict=True):
        products.append(tuple((positions[each], each in centred) for each in subterm.multiplicands()))
    return products


def _ordered(first: int, second: int) -> tuple[int, int]:
    return min(first, second), max(first, second)
