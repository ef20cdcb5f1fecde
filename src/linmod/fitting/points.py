"""Linear combinations of the coefficients, such as a prediction, a slope or a difference of either.

Each is held as a row of multipliers of the working columns, where nothing is lost to a predictor far from zero.
"""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass, field

import numpy as np

from linmod.arrays import Floats, Integers, Numbers
from linmod.basis.block import Block
from linmod.basis.working_basis import Basis
from linmod.data import Batch
from linmod.design.model_frame import BaseColumn, ModelFrame
from linmod.solver.double_double import rounded


@dataclass(slots=True)
class Points:
    """Values of the model's own variables. A number that is not given is zero, and a factor is at its first level."""

    rows: int
    numbers: Mapping[BaseColumn, Floats | float] = field(default_factory=dict)
    codes: Mapping[int, Integers | int] = field(default_factory=dict)  # by the index of the variable
    rates: Mapping[BaseColumn, Floats | float] | None = None  # for slopes: how fast the numbers change

    def combinations(self, basis: Basis) -> Floats:
        """For each point, the prediction less any offset, or its rate of change."""
        return self.averages(basis, np.ones(self.rows), np.arange(self.rows), self.rows)

    def averages(self, basis: Basis, weights: Floats, groups: Integers, size: int) -> Floats:
        """The weighted sum of those over each of `size` groups."""
        cell_sums = basis.cell_sums
        dense = np.zeros((len(cell_sums.products), self.rows))
        for row, product in enumerate(cell_sums.products):
            if not any(position == 0 for position, _ in product):  # the response has no part in a prediction
                dense[row] = self._product(basis, product)
        zeros = np.zeros(self.rows, np.intp)
        codes: dict[int, Integers] = {index: zeros + self.codes.get(index, 0) for index in cell_sums.codings}
        block = Block(cell_sums, ModelFrame(Batch({}, self.rows), []), dense, codes)
        return block.totals_by_group(weights, groups, size).T

    def _product(self, basis: Basis, product: tuple[tuple[int, bool], ...]) -> Floats | float:
        value: Floats | float = 1.0
        rate: Floats | float = 0.0
        for position, centred in product:
            base_column, scale = (
                basis.centring.base_columns[position],
                basis.scales[position] if basis.scales else 1.0,
            )
            factor = self.numbers.get(base_column, 0.0) * scale - (basis.centres[position] if centred else 0.0)
            if self.rates is not None:
                rate = rate * factor + value * (self.rates.get(base_column, 0.0) * scale)
            value = value * factor
        return value if self.rates is None else rate


def column_totals(block: Block, multipliers: Floats) -> Floats:
    """`multipliers` @ Z, for a few rows of multipliers."""
    dense = rounded(block.dense)
    parts: list[Numbers] = [dense @ multipliers.T]
    for indicator in block.cell_sums.indicators:
        cells = block.cells(indicator.factors)
        parts.append(
            np.array([np.bincount(cells, row, indicator.size) for row in multipliers * dense[indicator.dense]]).T
        )
    totals: Floats = block.cell_sums.contract(np.concatenate(parts)).T
    return totals
