"""One pass that gathers what the checks need to know of the residuals, in a size that does not grow with the rows.

A weighted fit is surveyed as the unweighted fit that it equals, with each row times the root of its weight.
"""

from __future__ import annotations

import math
import operator
from functools import partial
from typing import NamedTuple

import numpy as np

from linmod.arrays import Floats, Numbers
from linmod.basis.block import Block
from linmod.fitting.rows import Rows, Scanner
from linmod.inference.checks.durbin_watson import Steps, probes_for
from linmod.inference.checks.results import ALPHA
from linmod.inference.distributions import t_multiplier
from linmod.inference.influence import Influence
from linmod.solver.double_double import rounded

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
    """Here z is a residual over the root mean square of them all, and Q is the orthonormal basis of the columns."""

    powers: Floats  # the sums of z, z², z³ and z⁴
    weight: float  # the sum of the weights
    projections: Floats  # Q' times: the roots of the weights, a constant, and z² - 1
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
            self.projections + other.projections,
            self.binary and other.binary,
            self.outlying + other.outlying,
            np.concatenate([self.held, other.held]),
            self.steps.merge(other.steps),
            self.studentised.merge(other.studentised),
            self.cooks.merge(other.cooks),
            self.alone.merge(other.alone),
        )


def residual_pass(scanner: Scanner) -> ResidualStatistics:
    solution = scanner.evaluator.solution
    probes = scanner.evaluator.cell_sums.expand(probes_for(solution))
    outlier_limit = t_multiplier(1 - ALPHA / solution.problem.rows, solution.df_residual - 1)
    found = scanner.reduce(partial(_survey_block, probes, outlier_limit), ResidualStatistics.merge)
    return found._replace(projections=found.projections @ solution.working_root)


def _survey_block(probes: Floats, outlier_limit: float, rows: Rows) -> ResidualStatistics:
    solution, frame, influence = rows.evaluator.solution, rows.frame, Influence(rows)
    weights = frame.used_weights()
    roots, counted = np.sqrt(weights), slice(None) if weights.all() else weights > 0
    z = rows.weighted_residuals() / math.sqrt(solution.rss / solution.problem.rows)
    squares, studentised = z * z, np.abs(influence.rstudent())
    assert frame.response is not None
    response = frame.response[counted]
    return ResidualStatistics(
        powers=np.array([z.sum(), squares.sum(), squares @ z, squares @ squares]),
        weight=float(weights.sum()),
        projections=_working_totals(rows.block, np.array([weights, roots, roots * (squares - 1)])),
        binary=bool(((response == 0) | (response == 1)).all()),
        outlying=float(squares[studentised > outlier_limit].sum()),
        held=z[counted] if solution.problem.rows <= MOST_ROWS_HELD else np.empty(0),
        steps=Steps.of(z[counted], (rows.block.times(probes) * roots)[:, counted], solution),
        studentised=Extremes.of(studentised, outlier_limit, frame.batch.start),
        cooks=Extremes.of(influence.cooks_distance(), LARGE_COOKS_DISTANCE, frame.batch.start),
        alone=Extremes.of(np.where(influence.alone, 1.0, np.nan), 0.0, frame.batch.start),
    )


def _working_totals(block: Block, multipliers: Floats) -> Floats:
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
