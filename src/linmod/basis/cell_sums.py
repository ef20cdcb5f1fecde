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
from linmod.basis.centring import Shifting
from linmod.design.contrasts import Coding, kronecker
from linmod.design.schema import Crossing
from linmod.solver.double_double import Real, combine, like, transform

# A product of atoms, each given by its position in `Shifting.atoms` and whether it is shifted; powers repeat.
Product: TypeAlias = tuple[tuple[int, bool], ...]
Factors: TypeAlias = tuple[int, ...]

_MOST_CELLS_TO_SHARE = 4096


class Strip(NamedTuple):
    factors: Factors
    dense: int
    start: int
    size: int


class Layout:
    def __init__(self, shifting: Shifting, codings: Mapping[int, Coding]) -> None:
        self.codings, self.size = codings, len(shifting.degrees)
        positions = {atom: position for position, atom in enumerate(shifting.atoms)}
        products = [
            tuple((positions[atom], atom in shifted) for atom, power in piece.monomial for _ in range(power))
            for piece, shifted in zip(shifting.pieces, shifting.shifted, strict=True)
        ]
        self.products: list[Product] = list(dict.fromkeys([(), *products]))  # the constant first, the response last
        dense = {product: row for row, product in enumerate(self.products)}
        self.width = len(dense)
        strips: dict[tuple[Factors, int], Strip] = {}
        self._placed: list[tuple[Crossing, Integers, int]] = []
        for piece, product in zip(shifting.pieces, products, strict=True):
            key = (tuple(factor for factor, _ in piece.crossing), dense[product])
            if piece.crossing and key not in strips:
                strips[key] = Strip(*key, self.width, self.cell_count(key[0]))
                self.width += strips[key].size
            self._placed.append((piece.crossing, piece.columns, strips[key].start if piece.crossing else key[1]))
        self.strips = list(strips.values())
        self.tallies = self._plan_tallies()
        self._selection = self._select() if all(c.contrast == "treatment" for c in codings.values()) else None
        self._is_identity = self._selection is not None and self._selection.tolist() == list(range(self.width))

    def shape(self, factors: Factors) -> list[int]:
        return [len(self.codings[factor].levels) for factor in factors]

    def cell_count(self, factors: Factors) -> int:
        return math.prod(self.shape(factors))

    def _plan_tallies(self) -> dict[Factors, list[tuple[int, int]]]:
        """The products of two dense rows that must be summed by cell, for each set of factors."""
        wanted: dict[Factors, set[tuple[int, int]]] = {}
        for first, second in self._strip_pairs():
            factors = tuple(sorted({*first.factors, *second.factors}))
            wanted.setdefault(factors, set()).add(_ordered(first.dense, second.dense))
        # A small table by more factors gives those by fewer as its margins, which saves sums over the rows.
        tallies: dict[Factors, set[tuple[int, int]]] = {}
        for factors in sorted(wanted, key=len, reverse=True):
            hosts = (host for host in tallies if {*factors} < {*host} and self.cell_count(host) <= _MOST_CELLS_TO_SHARE)
            tallies.setdefault(next(hosts, factors), set()).update(wanted[factors])
        return {factors: sorted(pairs) for factors, pairs in tallies.items()}

    def _strip_pairs(self) -> list[tuple[Strip, Strip]]:
        plain = [Strip((), row, row, 1) for row in range(len(self.products))] if self.strips else []
        return [*itertools.product(self.strips, plain), *itertools.combinations_with_replacement(self.strips, 2)]

    @cached_property
    def _scatter(self) -> list[tuple[Integers, Integers, Integers]]:
        """For each pair of strips: the entries of the joined tallies to add up, and the places that the sums go."""
        starts: dict[tuple[int, int], list[tuple[Factors, int]]] = {}
        start = 0
        for factors, pairs in self.tallies.items():
            for pair in pairs:
                starts.setdefault(pair, []).append((factors, start))
                start += self.cell_count(factors)
        parts: list[tuple[Integers, Integers, Integers]] = []
        for first, second in self._strip_pairs():
            needed = {*first.factors, *second.factors}
            host, start = next(found for found in starts[_ordered(first.dense, second.dense)] if needed <= {*found[0]})
            # Entries that add to the same place lie along the last axis.
            axes = sorted(range(len(host)), key=lambda axis: host[axis] not in needed)
            cells = np.arange(self.cell_count(host)).reshape(self.shape(host)).transpose(axes)
            cells = cells.reshape(self.cell_count(tuple(needed)), -1)
            codes = dict(zip(host, np.unravel_index(cells[:, 0], self.shape(host)), strict=True))
            rows, columns = (strip.start + self.cells(strip.factors, codes) for strip in (first, second))
            parts.append((start + cells, rows, np.broadcast_to(columns, rows.shape)))
        return parts

    def cells(self, factors: Factors, codes: Mapping[int, Integers]) -> Integers:
        """Number the cells of crossed factors, the last varying fastest."""
        cells = codes[factors[0]] if factors else np.zeros(1, np.intp)
        for factor in factors[1:]:
            cells = cells * len(self.codings[factor].levels) + codes[factor]
        return cells

    def working_gram(self, dense: Real, tallies: Real) -> Real:
        """The cross-products of the working columns, from those of the dense rows and the joined tallies."""
        if self._is_identity:
            return dense
        gram = like(dense, np.zeros((self.width, self.width)))
        gram[: len(dense), : len(dense)] = dense
        for entries, rows, columns in self._scatter:
            margin = tallies[entries[:, 0]] if entries.shape[1] == 1 else tallies[entries] @ np.ones(entries.shape[1])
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

    def expand(self, recipes: Real) -> Real:
        """From multipliers of working columns, along the first axis, to multipliers of expanded columns."""
        if self._selection is None:
            return combine(self._contrasts, recipes)
        expanded = like(recipes, np.zeros((self.width, *recipes.shape[1:])))
        for column in np.flatnonzero(self._repeats):
            expanded[self._selection[column]] += recipes[column]
        expanded[self._selection[~self._repeats]] += recipes[~self._repeats]
        return expanded

    @cached_property
    def _repeats(self) -> Mask:
        """The working columns that are the same as an earlier one, as in `x + I(x)`."""
        repeats = np.ones(self.size, bool)
        repeats[np.unique(np.asarray(self._selection), return_index=True)[1]] = False
        return repeats


def _ordered(first: int, second: int) -> tuple[int, int]:
    return min(first, second), max(first, second)
