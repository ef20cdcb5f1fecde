"""One pass that gathers what the checks need to know of the residuals, in a size that does not grow with the rows.

A weighted fit is treated as the unweighted fit that it equals, with each row times the root of its weight.
"""

from __future__ import annotations

import math
import operator
from functools import partial
from typing import NamedTuple

import numpy as np

from linmod.arrays import Floats
from linmod.fit import Fit
from linmod.fitting.linear_functions import LinearFunctions
from linmod.fitting.rows import ImplicitColumns, Rows
from linmod.inference.checks.durbin_watson import Steps, probes_for
from linmod.inference.checks.results import ALPHA
from linmod.inference.distributions import t_multiplier
from linmod.inference.influence import Influence

MOST_ROWS_HELD = 5000  # Shapiro and Wilk's test reaches no further
LARGE_COOKS_DISTANCE = 0.5  # the first contour in the diagnostic plot
_MOST_ROWS_NAMED = 3


class Extremes(NamedTuple):
    """The rows in which a measure is largest, and how many have it above a limit."""

    worst: tuple[tuple[float, int | None], ...]  # the measure and the row's number, which a cluster does not tell
    beyond: int

    @classmethod
    def of(cls, values: Floats, limit: float, start: int | None) -> Extremes:
        """`values` are not negative, or else NaN."""
        values, worst = np.fmax(values, -1.0), []
        beyond = int(np.count_nonzero(values > limit))
        for _ in range(min(max(beyond, 1), _MOST_ROWS_NAMED, len(values))):
            if values[row := int(values.argmax())] >= 0:
                worst.append((float(values[row]), None if start is None else start + row + 1))
                values[row] = -1.0
        return cls(tuple(worst), beyond)

    def merge(self, other: Extremes) -> Extremes:
        worst = sorted(self.worst + other.worst, key=operator.itemgetter(0), reverse=True)
        return Extremes(tuple(worst[:_MOST_ROWS_NAMED]), self.beyond + other.beyond)


class ResidualStatistics(NamedTuple):
    """Here z is a residual over the root mean square of them all."""

    powers: Floats  # the sums of z, z², z³ and z⁴
    weight: float  # the sum of the weights
    totals: LinearFunctions  # their loadings are Q' times: the weights' roots, a constant, and z² - 1
    binary: bool  # whether the response is always 0 or 1
    outlying: float  # the sum of z² over the outliers
    held: Floats  # every z, if there are few
    steps: Steps
    studentised: Extremes
    cooks: Extremes
    alone: Extremes  # the rows of leverage 1

    def merge(self, other: ResidualStatistics) -> ResidualStatistics:
        return ResidualStatistics(
            self.powers + other.powers,
            self.weight + other.weight,
            self.totals + other.totals,
            self.binary and other.binary,
            self.outlying + other.outlying,
            np.concatenate([self.held, other.held]),
            self.steps.merge(other.steps),
            self.studentised.merge(other.studentised),
            self.cooks.merge(other.cooks),
            self.alone.merge(other.alone),
        )


def residual_pass(fit: Fit) -> ResidualStatistics:
    outlier_limit = t_multiplier(1 - ALPHA / fit.nobs, fit.df_residual - 1)
    of_block = partial(_block_statistics, fit.nobs, probes_for(fit), outlier_limit)
    return fit.rows("check()").reduce(of_block, ResidualStatistics.merge)


def _block_statistics(nobs: int, probes: ImplicitColumns, outlier_limit: float, rows: Rows) -> ResidualStatistics:
    frame, influence = rows.frame, Influence(rows)
    weights = frame.used_weights()
    roots, counted = np.sqrt(weights), slice(None) if weights.all() else weights > 0
    z = rows.weighted_residuals() / math.sqrt(rows.projection.rss / nobs)
    squares, studentised = z * z, np.abs(influence.rstudent())
    assert frame.response is not None
    response = frame.response[counted]
    return ResidualStatistics(
        powers=np.array([z.sum(), squares.sum(), squares @ z, squares @ squares]),
        weight=float(weights.sum()),
        totals=rows.totals(np.array([weights, roots, roots * (squares - 1)])),
        binary=bool(((response == 0) | (response == 1)).all()),
        outlying=float(squares[studentised > outlier_limit].sum()),
        held=z[counted] if nobs <= MOST_ROWS_HELD else np.empty(0),
        steps=Steps.of(z[counted], (probes.at(rows) * roots)[:, counted], nobs),
        studentised=Extremes.of(studentised, outlier_limit, frame.batch.start),
        cooks=Extremes.of(influence.cooks_distance(), LARGE_COOKS_DISTANCE, frame.batch.start),
        alone=Extremes.of(np.where(influence.alone, 1.0, np.nan), 0.0, frame.batch.start),
    )
