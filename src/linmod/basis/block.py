"""Some rows of the working columns, small enough to stay in the processor's cache."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from linmod.arrays import Floats, Integers, Numbers
from linmod.basis.cell_sums import CellSums, Factors
from linmod.design.model_frame import ModelFrame
from linmod.solver.double_double import DoubleDouble, Reals, combine, rounded
from linmod.solver.products import gram, totals_by_cell


@dataclass(slots=True)
class Block:
    """The dense columns and level codes of some rows, from which any product with the working columns Z follows.

    A row that is not used is all zeros, so that it adds nothing to any sum.
    """

    cell_sums: CellSums
    frame: ModelFrame
    dense: Reals  # an array row for each dense column, in step with `cell_sums.products`
    codes: dict[int, Integers]  # for each factor, by its index among the variables
    padded: Reals | None = None  # `dense`, then rows of zeros that speed up its product
    effect_codes: Sequence[Integers] = ()  # for each absorbed factor; any valid code where the row is not used
    absorbed_response: Floats | None = None  # what the absorbed effects and centring took off the response

    def all_dense(self) -> Block:
        """The same rows with every working column formed. It may share this block's memory."""
        dense = self.cell_sums.working_columns(self.dense, self.codes)
        return Block(self.cell_sums.all_dense, self.frame, dense, self.codes)

    def cells(self, factors: Factors) -> Integers:
        """The cell of these crossed factors that each row is in."""
        return self.cell_sums.cells(factors, self.codes)

    def select_rows(self, rows: slice) -> Block:
        """A view of some of the rows, for their sums. Its `frame` is still that of all of them."""
        codes = {index: codes[rows] for index, codes in self.codes.items()}
        return Block(self.cell_sums, self.frame, self.dense[:, rows], codes)

    def cross_products(self, weights: Floats | None = None) -> tuple[Reals, list[Reals]]:
        """The cross-products of the dense columns, and the sums by cell, which `Basis.working_gram` makes into Z'WZ.

        Weights are applied in place, so the block cannot be used again.
        """
        dense = self.dense
        if weights is not None:
            if isinstance(dense, DoubleDouble):
                dense *= DoubleDouble(weights).sqrt()
            else:
                dense *= np.sqrt(weights)
        by_cell = []
        for factors, pairs in self.cell_sums.by_cell.items():
            # Without weights the first dense column is all ones, and need not be multiplied.
            columns = (dense[b] if a == 0 and weights is None else dense[a] * dense[b] for a, b in pairs)
            by_cell.append(totals_by_cell(self.cells(factors), self.cell_sums.cell_count(factors), columns))
        if self.cell_sums.has_squares and not isinstance(by_cell[0], DoubleDouble):
            count, total, squares = by_cell[0].sum(axis=1)
            return np.array([[count, total], [total, squares]]), by_cell
        return gram(dense if self.padded is None else self.padded)[: len(dense), : len(dense)], by_cell

    def times(self, expanded: Reals) -> Floats:
        """Z @ b for these rows, given `CellSums.expand(b)`. If b is a matrix, the result is transposed."""
        return self.with_indicators(combine(expanded[: len(self.dense)].T, self.dense), expanded)

    def with_indicators(self, total: Reals, expanded: Reals) -> Floats:
        """`times`, given the part of it that comes from the dense columns."""
        for factors, dense, start, size in self.cell_sums.indicators:
            by_cell, cells = expanded[start : start + size].T, self.cells(factors)
            if isinstance(by_cell, np.ndarray) and isinstance(self.dense, np.ndarray):
                multipliers = by_cell.take(cells, axis=-1, mode="wrap")
                multipliers *= self.dense[dense]
                total += multipliers
            else:
                total = total + by_cell[..., cells] * self.dense[dense]
        return rounded(total)

    def quadratic_form(self, matrix: Floats) -> Floats:
        """z' `matrix` z for each row z of the expanded columns, at a cost that does not grow with the levels."""
        dense, count, indicators = rounded(self.dense), len(self.dense), self.cell_sums.indicators
        linear, terms = np.empty((2, *dense.shape))  # made once, since mapping in new memory is slow
        np.matmul(matrix[:count, :count], dense, out=linear)  # what each dense column is multiplied by
        # In each row, an indicator block has one entry that is not zero: a dense column's, in the place of its cell.
        cells = [self.cells(indicator.factors) for indicator in indicators]
        for number, (_, own, start, size) in enumerate(indicators):
            places = slice(start, start + size)
            by_cell = 2 * matrix[:count, places]
            by_cell[own] += matrix.diagonal()[places]
            by_cell.take(cells[number], axis=1, out=terms, mode="wrap")
            for other, other_cells in zip(indicators[:number], cells, strict=False):
                entries = (start + cells[number]) * np.intp(len(matrix)) + (other.start + other_cells)
                terms[other.dense] += 2 * matrix.take(entries)
            if own:  # the constant is 1 in any row that is not all zeros
                terms *= dense[own]
            linear += terms
        total: Floats = np.einsum("ij,ij->j", linear, dense)
        return total

    def column_totals(self, multipliers: Floats) -> Floats:
        """`multipliers` @ Z, for a matrix with a few rows and a column for each row of the block."""
        dense = rounded(self.dense)
        parts: list[Numbers] = [dense @ multipliers.T]
        for indicator in self.cell_sums.indicators:
            cells, products = self.cells(indicator.factors), multipliers * dense[indicator.dense]
            parts.append(np.array([np.bincount(cells, row, indicator.size) for row in products]).T)
        totals: Floats = np.concatenate(parts)
        return self.cell_sums.contract(totals).T

    def totals_by_group(self, multipliers: Floats, groups: Integers, size: int) -> Floats:
        """The sums of `multipliers` times each working column, by group: a column for each of `size` groups."""
        scaled = rounded(self.dense) * multipliers
        parts: list[Numbers] = [totals_by_cell(groups, size, list(scaled))]
        for indicator in self.cell_sums.indicators:
            cells = self.cells(indicator.factors) * size + groups
            parts.append(
                np.bincount(cells, scaled[indicator.dense], indicator.size * size).reshape(indicator.size, size)
            )
        totals: Floats = np.concatenate(parts)
        return self.cell_sums.contract(totals)
