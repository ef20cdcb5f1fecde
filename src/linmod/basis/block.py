"""Some rows of the working columns, small enough to stay in the processor's cache."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np

from linmod.arrays import Floats, Integers
from linmod.basis.cell_sums import CellSums, Factors
from linmod.design.model_frame import ModelFrame
from linmod.solver.double_double import DoubleDouble, Real, combine, rounded, sqrt
from linmod.solver.products import gram, totals_by_cell


@dataclass(slots=True)
class Block:
    """A row that is not used is all zeros, so that it adds nothing to any sum."""

    cell_sums: CellSums
    frame: ModelFrame
    dense: Real  # a row for each of the layout's products
    codes: dict[int, Integers]  # for each factor
    padded: Real | None = None  # `dense`, then rows of zeros that speed up its product

    def cells(self, factors: Factors) -> Integers:
        return self.cell_sums.cells(factors, self.codes)

    def cross_products(self, weights: Floats | None) -> tuple[Real, list[Real]]:
        """The sums that `CellSums.working_gram` takes. Weights are applied in place, which uses up the block."""
        dense = self.dense
        if weights is not None:
            dense *= sqrt(DoubleDouble(weights) if isinstance(dense, DoubleDouble) else weights)
        by_cell = []
        for factors, pairs in self.cell_sums.by_cell.items():
            columns = [dense[b] if a == 0 and weights is None else dense[a] * dense[b] for a, b in pairs]
            by_cell.append(totals_by_cell(self.cells(factors), self.cell_sums.cell_count(factors), columns))
        return gram(dense if self.padded is None else self.padded)[: len(dense), : len(dense)], by_cell

    def times(self, expanded: Real) -> Floats:
        """The product of these rows with multipliers from `CellSums.expand`: a vector, or a row per column of them."""
        total = combine(expanded[: len(self.dense)].T, self.dense)
        for indicator in self.cell_sums.indicators:
            multipliers = expanded[indicator.start : indicator.start + indicator.size][self.cells(indicator.factors)].T
            total = total + (multipliers * self.dense[indicator.dense])
        return rounded(total)

    def quadratic_form(self, matrix: Floats) -> Floats:
        """z' `matrix` z for each row z of the expanded columns, at a cost that does not grow with the levels."""
        dense, count = rounded(self.dense), len(self.dense)
        linear = matrix[:count, :count] @ dense
        total = np.zeros(dense.shape[1])
        earlier: list[tuple[Integers, Floats]] = []
        for indicator in self.cell_sums.indicators:
            places, values = indicator.start + self.cells(indicator.factors), dense[indicator.dense]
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
        for indicator in self.cell_sums.indicators:
            cells = self.cells(indicator.factors) * size + groups
            parts.append(
                np.bincount(cells, scaled[indicator.dense], indicator.size * size).reshape(indicator.size, size)
            )
        totals: Floats = self.cell_sums.contract(np.concatenate(parts))
        return totals
