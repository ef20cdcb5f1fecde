"""The rows of a model with factors only, summarised by cell.

The rows of a cell share their columns and their fitted value. So its count, sum and sum of squares give the sum of its
squared residuals: the squares about its mean, plus the count times the square of the mean's residual.
"""

from __future__ import annotations

from typing import NamedTuple

import numpy as np

from linmod.arrays import Floats, Integers
from linmod.basis.block import Block
from linmod.basis.working_basis import Basis
from linmod.data import Batch
from linmod.design.model_frame import ModelFrame
from linmod.fitting.cross_products import CrossProducts
from linmod.fitting.rows import Projection, Rows
from linmod.solver.double_double import DoubleDouble, rounded

# A cell's squares over those of its residuals, which is how much the subtraction magnifies the sums' rounding.
# This allows a cell's mean to lie 16 of its standard deviations from the response's centre.
_MOST_CANCELLATION = 256


class CellTotals(NamedTuple):
    """For each cell of all the factors, sums of the response less its centre in `basis`."""

    basis: Basis
    counts: Floats
    sums: Floats
    squares: Floats

    @classmethod
    def of(cls, basis: Basis, cross_products: CrossProducts) -> CellTotals | None:
        """None unless the basis planned these sums."""
        return cls(basis, *rounded(cross_products.by_cell[0])) if basis.cell_sums.has_squares else None

    @np.errstate(all="ignore")
    def residual_squares(self, projection: Projection) -> tuple[Rows, Floats] | None:
        """A row at the mean of each filled cell, and the cell's squared residuals. None if digits would be lost."""
        if projection.basis.centres != self.basis.centres or isinstance(projection.solution.problem.gram, DoubleDouble):
            return None
        cell_sums, filled = projection.cell_sums, np.flatnonzero(self.counts)
        counts, sums, squares = self.counts[filled], self.sums[filled], self.squares[filled]
        (factors,) = cell_sums.by_cell
        codes: dict[int, Integers] = dict(zip(factors, np.unravel_index(filled, cell_sums.shape(factors)), strict=True))
        means = sums / counts
        frame = ModelFrame(Batch({}, len(filled)), [])
        rows = Rows(projection, Block(cell_sums, frame, np.array([np.ones(len(filled)), means]), codes))
        residual_squares = (squares - sums * means) + counts * rows.residuals**2
        is_accurate = (squares <= _MOST_CANCELLATION * residual_squares) | (counts == 1)  # one row cancels exactly
        return (rows, residual_squares) if is_accurate.all() else None
