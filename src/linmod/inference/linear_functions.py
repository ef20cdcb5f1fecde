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
from linmod.basis.working_basis import Design
from linmod.data import Batch
from linmod.design.model_frame import Atom, Frame
from linmod.fit import Fit
from linmod.fitting.rows import Evaluator
from linmod.solver.double_double import rounded
from linmod.vcov.covariance import unless_rounding


@dataclass(slots=True)
class Points:
    """Values of the model's own variables. A number that is not given is zero, and a factor is at its first level."""

    rows: int
    numbers: Mapping[Atom, Floats | float] = field(default_factory=dict)
    codes: Mapping[int, Integers | int] = field(default_factory=dict)  # by the index of the variable
    rates: Mapping[Atom, Floats | float] | None = None  # for slopes: how fast the numbers change

    def combinations(self, design: Design) -> Floats:
        """For each point, the prediction less any offset, or its rate of change."""
        return self.averages(design, np.ones(self.rows), np.arange(self.rows), self.rows)

    def averages(self, design: Design, weights: Floats, groups: Integers, size: int) -> Floats:
        """The weighted sum of those over each of `size` groups."""
        layout = design.structure.layout
        dense = np.zeros((len(layout.products), self.rows))
        for row, product in enumerate(layout.products):
            if not any(position == 0 for position, _ in product):  # the response has no part in a prediction
                dense[row] = self._product(design, product)
        zeros = np.zeros(self.rows, np.intp)
        codes: dict[int, Integers] = {index: zeros + self.codes.get(index, 0) for index in layout.codings}
        block = Block(layout, Frame(Batch({}, self.rows), []), dense, codes)
        return block.totals_by_group(weights, groups, size).T

    def _product(self, design: Design, product: tuple[tuple[int, bool], ...]) -> Floats | float:
        value: Floats | float = 1.0
        rate: Floats | float = 0.0
        for position, shifted in product:
            atom, scale = design.structure.shifting.atoms[position], design.scales[position] if design.scales else 1.0
            factor = self.numbers.get(atom, 0.0) * scale - (design.shifts[position] if shifted else 0.0)
            if self.rates is not None:
                rate = rate * factor + value * (self.rates.get(atom, 0.0) * scale)
            value = value * factor
        return value if self.rates is None else rate


def estimable(evaluator: Evaluator, combinations: Floats) -> Mask:
    """Those whose value does not depend on which of the aliased columns were dropped."""
    return np.asarray((np.abs(combinations @ evaluator.working_null_space) <= 1).all(axis=1))


def estimates_of(fit: Fit, combinations: Floats) -> Floats:
    return combinations @ rounded(fit.solution.prediction_recipe)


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
