"""How far the rounding of the cross-products can have moved a solution.

Entry (i, j) is off by about u·dᵢ·dⱼ, where u is the unit roundoff and d holds the column norms. The estimates
here carry that through to first order, taking the errors as independent.
"""

from __future__ import annotations

import math
from typing import NamedTuple

import numpy as np

from linmod.arrays import Floats
from linmod.solver.double_double import DoubleDouble
from linmod.solver.problem import Problem

ROUNDOFF = 2.0**-52
_TINY = 1e-300
_MOST_COLUMNS_IN_FULL, _PROJECTED = 400, 64


class ErrorEstimate(NamedTuple):
    """Error estimates. Those that depend on the residual variance take it as an argument, since it may be refined."""

    roundoff: float
    scale: float  # the norm of the terms that cancel to give the residuals
    conditioning: float  # about the square of the scaled condition number
    sensitivities: Floats  # of the coefficients and then of the effects, in unscaled standard errors
    sizes: Floats  # of the same, in the same units

    def estimate_error(self, sigma: float, leeway: float | None = None) -> float:
        """The worst error in a coefficient or effect, relative to the larger of itself and its standard error.

        With a `leeway`, the standard error counts for at most that many times the estimate.
        """
        least = sigma + _TINY if leeway is None else np.minimum(leeway * self.sizes, sigma) + _TINY
        ratios = self.sensitivities / np.maximum(self.sizes, least)
        return self.roundoff * self.scale * max([0.0, *ratios.tolist()])

    def variance_error(self) -> float:
        """The worst relative error in an unscaled variance."""
        return self.roundoff * self.conditioning

    def rss_error(self, rss: float) -> float:
        """The relative error in a residual sum of squares that came from the cross-products."""
        return self.roundoff * self.scale * self.scale / (rss + _TINY)

    def measured_rss_error(self, rss: float) -> float:
        """The same for one summed over the rows: each residual is rounded, and the coefficients are a little off."""
        cancellation = self.roundoff * self.scale / (math.sqrt(rss) + _TINY)
        return cancellation + cancellation * cancellation * self.conditioning


def estimate_errors(
    problem: Problem, scaled: Floats, root: Floats, estimates: Floats, effects: Floats
) -> ErrorEstimate:
    """`scaled` has a row for each column of Q and for the residuals: its multipliers of the unit-norm columns."""
    roundoff = ROUNDOFF**2 if isinstance(problem.gram, DoubleDouble) else ROUNDOFF
    # Batches are added in runs and then the runs in turn, and the errors of both walk at random.
    roundoff *= math.sqrt(1 + min(problem.observations.summed / 1e7, 1) + problem.observations.summed / 6e8)
    errors = np.sqrt(np.vecdot(root, root)) + _TINY
    if scaled.shape[1] > _MOST_COLUMNS_IN_FULL:
        # A random projection keeps lengths closely enough, and spares a product as dear as six factorisations.
        scaled = scaled @ np.random.default_rng(0).normal(0, _PROJECTED**-0.5, (scaled.shape[1], _PROJECTED))
    influence = np.concatenate([root.dot(scaled[:-1]) / errors[:, None], scaled])
    lengths = np.sqrt(np.vecdot(influence, influence))
    conditioning = max([1.0, *lengths[:-1].tolist()]) ** 2
    sizes = np.abs(np.concatenate([estimates / errors, effects]))
    return ErrorEstimate(roundoff, lengths.item(-1), conditioning, lengths[:-1], sizes)
