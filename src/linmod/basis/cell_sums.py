"""How the working columns are held without ever being formed.

A block of rows is a few dense rows of numbers, the shifted monomials, and a cell code per set of crossed factors.
The *expanded* columns are those dense ones, then strips: one dense row times the indicator of each cell. Sums are
taken over expanded columns, and contrasts turn them into working columns afterwards, on the small matrix.
"""

from __future__ import annotations

import itertools
import math
from collections.abc import Mapping
from functools import cached_property
from typing import NamedTuple, TypeAlias

import numpy as np

from linmod.arrays import Floats, Integers, Mask
from linmod.basis.centring import Centring
from linmod.basis.subterms import Crossing
from linmod.design.contrasts import Coding, kronecker
from linmod.solver.double_double import Real, combine, like, transform

# A product of atoms, each given by its position in `Centring.base_columns` and whether it is shifted; powers repeat.
Product: TypeAlias = tuple[tuple[int, bool], ...]
Factors: TypeAlias = tuple[int, ...]

_MOST_CELLS_TO_SHARE = 4096


class IndicatorBlock(NamedTuple):
    factors: Factors
    dense: int
    start: int
    size: int


class CellSums:
    def __init__(self, centring: Centring, codings: Mapping[int, Coding]) -> None:
        self.codings, self.size = codings, len(centring.degrees)
        positions = {base_column: position for position, base_column in enumerate(centring.base_columns)}
        products = [
            tuple(
                (positions[base_column], base_column in centred)
                for base_column, power in subterm.monomial
                for _ in range(power)
            )
            for subterm, centred in zip(centring.subterms, centring.centred, strict=True)
        ]
        self.products: list[Product] = list(dict.fromkeys([(), *products]))  # the constant first, the response last
        dense = {product: row for row, product in enumerate(self.products)}
        self.width = len(dense)
        indicators: dict[tuple[Factors, int], IndicatorBlock] = {}
        self._placed: list[tuple[Crossing, Integers, int]] = []
        for subterm, product in zip(centring.subterms, products, strict=True):
            key = (tuple(factor for factor, _ in subterm.crossing), dense[product])
            if subterm.crossing and key not in indicators:
                indicators[key] = IndicatorBlock(*key, self.width, self.cell_count(key[0]))
                self.width += indicators[key].size
            self._placed.append(
                (subterm.crossing, subterm.columns, indicators[key].start if subterm.crossing else key[1])
            )
        self.indicators = list(indicators.values())
        self.by_cell = self._plan_sums()
        self._selection = self._select() if all(c.contrast == "treatment" for c in codings.values()) else None
        self._is_identity = self._selection is not None and self._selection.tolist() == list(range(self.width))

    def shape(self, factors: Factors) -> list[int]:
        return [len(self.codings[factor].levels) for factor in factors]

    def cell_count(self, factors: Factors) -> int:
        return math.prod(self.shape(factors))

    def _plan_sums(self) -> dict[Factors, list[tuple[int, int]]]:
        """The products of two dense rows that must be summed by cell, for each set of factors."""
        wanted: dict[Factors, set[tuple[int, int]]] = {}
        for first, second in self._indicator_pairs():
            factors = tuple(sorted({*first.factors, *second.factors}))
            wanted.setdefault(factors, set()).add(_ordered(first.dense, second.dense))
        # A small table by more factors gives those by fewer as its margins, which saves sums over the rows.
        by_cell: dict[Factors, set[tuple[int, int]]] = {}
        for factors in sorted(wanted, key=len, reverse=True):
            hosts = (host for host in by_cell if {*factors} < {*host} and self.cell_count(host) <= _MOST_CELLS_TO_SHARE)
            by_cell.setdefault(next(hosts, factors), set()).update(wanted[factors])
        return {factors: sorted(pairs) for factors, pairs in by_cell.items()}

    def _indicator_pairs(self) -> list[tuple[IndicatorBlock, IndicatorBlock]]:
        plain = [IndicatorBlock((), row, row, 1) for row in range(len(self.products))] if self.indicators else []
        return [
            *itertools.product(self.indicators, plain),
            *itertools.combinations_with_replacement(self.indicators, 2),
        ]

    @cached_property
    def _scatter(self) -> list[tuple[Integers, Integers, Integers]]:
        """For each pair of strips: the entries of the joined tallies to add up, and the places that the sums go."""
        starts: dict[tuple[int, int], list[tuple[Factors, int]]] = {}
        start = 0
        for factors, pairs in self.by_cell.items():
            for pair in pairs:
                starts.setdefault(pair, []).append((factors, start))
                start += self.cell_count(factors)
        parts: list[tuple[Integers, Integers, Integers]] = []
        for first, second in self._indicator_pairs():
            needed = {*first.factors, *second.factors}
            host, start = next(found for found in starts[_ordered(first.dense, second.dense)] if needed <= {*found[0]})
            # Entries that add to the same place lie along the last axis.
            axes = sorted(range(len(host)), key=lambda axis: host[axis] not in needed)
            cells = np.arange(self.cell_count(host)).reshape(self.shape(host)).transpose(axes)
            cells = cells.reshape(self.cell_count(tuple(needed)), -1)
            codes = dict(zip(host, np.unravel_index(cells[:, 0], self.shape(host)), strict=True))
            rows, columns = (indicator.start + self.cells(indicator.factors, codes) for indicator in (first, second))
            parts.append((start + cells, rows, np.broadcast_to(columns, rows.shape)))
        return parts

    def cells(self, factors: Factors, codes: Mapping[int, Integers]) -> Integers:
        """Number the cells of crossed factors, the last varying fastest."""
        cells = codes[factors[0]] if factors else np.zeros(1, np.intp)
        for factor in factors[1:]:
            cells = cells * len(self.codings[factor].levels) + codes[factor]
        return cells

    def working_gram(self, dense: Real, by_cell: Real) -> Real:
        """The cross-products of the working columns, from those of the dense rows and the joined tallies."""
        if self._is_identity:
            return dense
        gram = like(dense, np.zeros((self.width, self.width)))
        gram[: len(dense), : len(dense)] = dense
        for entries, rows, columns in self._scatter:
            margin = by_cell[entries[:, 0]] if entries.shape[1] == 1 else by_cell[entries] @ np.ones(entries.shape[1])
            gram[rows, columns] = gram[columns, rows] = margin
        return transform(gram, self._contrasts) if self._selection is None else self.contract(self.contract(gram).T)

    def _select(self) -> Integers:
        """With treatment contrasts, each working column is one of the expanded ones."""
        selection = np.empty(self.size, np.intp)
        for crossing, columns, start in self._placed:
            factors = tuple(factor for factor, _ in crossing)
            cells = np.arange(self.cell_count(factors)).reshape(self.shape(factors))
            selection[columns] = start + cells[tuple(slice(int(contrasts), None) for _, contrasts in crossing)].ravel()
        return selection

    @cached_property
    def _contrasts(self) -> Floats:
        matrix = np.zeros((self.width, self.size))
        for crossing, columns, start in self._placed:
            parts = [self.codings[f].matrix if coded else np.eye(len(self.codings[f].levels)) for f, coded in crossing]
            block = kronecker(parts)
            matrix[start : start + len(block), columns] = block
        return matrix

    def contract(self, sums: Real) -> Real:
        """From sums over expanded columns, along the first axis, to sums over working columns."""
        return combine(self._contrasts.T, sums) if self._selection is None else sums[self._selection]

    def expand(self, coefficient_vectors: Real) -> Real:
        """From multipliers of working columns, along the first axis, to multipliers of expanded columns."""
        if self._selection is None:
            return combine(self._contrasts, coefficient_vectors)
        expanded = like(coefficient_vectors, np.zeros((self.width, *coefficient_vectors.shape[1:])))
        for column in np.flatnonzero(self._repeats):
            expanded[self._selection[column]] += coefficient_vectors[column]
        expanded[self._selection[~self._repeats]] += coefficient_vectors[~self._repeats]
        return expanded

    @cached_property
    def _repeats(self) -> Mask:
        """The working columns that are the same as an earlier one, as in `x + I(x)`."""
        repeats = np.ones(self.size, bool)
        repeats[np.unique(np.asarray(self._selection), return_index=True)[1]] = False
        return repeats


def _ordered(first: int, second: int) -> tuple[int, int]:
    return min(first, second), max(first, second)
