"""Linear combinations of the coefficients, such as a prediction, a slope or a difference of either.

Each is held as a row of multipliers of the working columns, where nothing is lost to a predictor far from zero.
"""

from __future__ import annotations

import math
from collections.abc import Mapping
from dataclasses import dataclass, field

import numpy as np

from linmod.arrays import Floats, Integers, Mask
from linmod.basis.block import Block
from linmod.basis.working_basis import Basis
from linmod.data import Batch
from linmod.design.model_frame import BaseColumn, ModelFrame
from linmod.fit import Fit
from linmod.fitting.rows import Evaluator
from linmod.solver.double_double import rounded
from linmod.vcov.covariance import unless_rounding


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


def estimable(evaluator: Evaluator, combinations: Floats) -> Mask:
    """Those whose value does not depend on which of the aliased columns were dropped."""
    return np.asarray((np.abs(combinations @ evaluator.working_null_space) <= 1).all(axis=1))


def estimates_of(fit: Fit, combinations: Floats) -> Floats:
    return combinations @ rounded(fit.solution.prediction_vector)


def errors_of(fit: Fit, combinations: Floats) -> Floats:
    return fit.covariance.errors(combinations @ fit.solution.working_root)


def pairwise(fit: Fit, combinations: Floats) -> tuple[Floats, Floats]:
    """The estimate and error of the first less the second, the first less the third, and so on; NaN if inestimable."""
    first, second = np.triu_indices(len(combinations), 1)
    # What they all share cancels here, exactly, before it can take any digits with it.
    departures = combinations - np.median(combinations, axis=0)
    estimates, functions = estimates_of(fit, departures), departures @ fit.solution.working_root
    differences, errors = (
        estimates[first] - estimates[second],
        _distances(fit.covariance.root(functions), first, second),
    )
    if fit.covariance.singular:
        errors = unless_rounding(errors, _distances(functions, first, second), fit.covariance.floor)
    for direction in (departures @ fit.evaluator.working_null_space).T:
        if np.ptp(direction) > 1:
            unknown = np.abs(direction[first] - direction[second]) > 1
            differences[unknown] = errors[unknown] = np.nan
    return differences, errors


def _distances(rows: Floats, first: Integers, second: Integers) -> Floats:
    """The norms of `rows[first] - rows[second]`, which are formed only where the rows nearly coincide."""
    unit = 2.0 ** math.frexp(np.abs(rows).max(initial=0.0))[1]
    rows = rows / unit
    products = rows @ rows.T
    totals = products.diagonal()[first] + products.diagonal()[second]
    squares = totals - 2 * products[first, second]
    for pair in np.flatnonzero(squares < 1e-4 * totals):
        squares[pair] = np.sum(np.square(rows[first[pair]] - rows[second[pair]]))
    distances: Floats = np.sqrt(squares) * unit
    return distances
