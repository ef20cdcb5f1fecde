"""Some rows of the working columns, small enough to stay in the processor's cache."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np

from linmod.arrays import Floats, Integers
from linmod.basis.cell_sums import Factors, Layout
from linmod.design.model_frame import Frame
from linmod.solver.double_double import Doubled, Real, combine, rounded, sqrt
from linmod.solver.products import gram, totals_by_cell


@dataclass(slots=True)
class Block:
    """A row that is not used is all zeros, so that it adds nothing to any sum."""

    layout: Layout
    frame: Frame
    dense: Real  # a row for each of the layout's products
    codes: dict[int, Integers]  # for each factor
    padded: Real | None = None  # `dense`, then rows of zeros that speed up its product

    def cells(self, factors: Factors) -> Integers:
        return self.layout.cells(factors, self.codes)

    def cross_products(self, weights: Floats | None) -> tuple[Real, list[Real]]:
        """The sums that `Layout.working_gram` takes. Weights are applied in place, which uses up the block."""
        dense = self.dense
        if weights is not None:
            dense *= sqrt(Doubled(weights) if isinstance(dense, Doubled) else weights)
        tallies = []
        for factors, pairs in self.layout.tallies.items():
            columns = [dense[b] if a == 0 and weights is None else dense[a] * dense[b] for a, b in pairs]
            tallies.append(totals_by_cell(self.cells(factors), self.layout.cell_count(factors), columns))
        return gram(dense if self.padded is None else self.padded)[: len(dense), : len(dense)], tallies

    def times(self, expanded: Real) -> Floats:
        """The product of these rows with multipliers from `Layout.expand`: a vector, or a row per column of them."""
        total = combine(expanded[: len(self.dense)].T, self.dense)
        for strip in self.layout.strips:
            multipliers = expanded[strip.start : strip.start + strip.size][self.cells(strip.factors)].T
            total = total + (multipliers * self.dense[strip.dense])
        return rounded(total)

    def quadratic_form(self, matrix: Floats) -> Floats:
        """z' `matrix` z for each row z of the expanded columns, at a cost that does not grow with the levels."""
        dense, count = rounded(self.dense), len(self.dense)
        linear = matrix[:count, :count] @ dense
        total = np.zeros(dense.shape[1])
        earlier: list[tuple[Integers, Floats]] = []
        for strip in self.layout.strips:
            places, values = strip.start + self.cells(strip.factors), dense[strip.dense]
            linear += (2 * matrix[:count]).take(places, axis=1) * values
            crossed = sum(matrix.take(places * len(matrix) + others) * other for others, other in earlier)
            total += values * (matrix.diagonal()[places] * values + 2 * crossed)
            earlier.append((places, values))
        total += np.einsum("ij,ij->j", linear, dense)
        return total

    def totals_by_group(self, multipliers: Floats, groups: Integers, size: int) -> Floats:
        """The sums of `multipliers` times each working column, by group: a column for each of `size` groups."""
        scaled = rounded(self.dense) * multipliers
        parts = [totals_by_cell(groups, size, list(scaled))]
        for strip in self.layout.strips:
            cells = self.cells(strip.factors) * size + groups
            parts.append(np.bincount(cells, scaled[strip.dense], strip.size * size).reshape(strip.size, size))
        totals: Floats = self.layout.contract(np.concatenate(parts))
        return totals
