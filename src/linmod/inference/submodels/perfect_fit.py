"""Fits whose residuals are only rounding, so that any F test divides by noise."""

from __future__ import annotations

import math

from linmod.errors import warn
from linmod.fit import Fit
from linmod.solver.error_estimate import ROUNDOFF
from linmod.solver.solution import Solution

_PERFECT = 16 * ROUNDOFF  # the norm of the residuals over that of the fitted values


def is_perfect(fit: Fit | Solution) -> bool:
    """Whether the residuals are no more than rounding."""
    return math.sqrt(fit.rss) <= _PERFECT * math.hypot(*fit.effects.tolist())


def warn_if_perfect(fit: Fit | Solution) -> None:
    if is_perfect(fit):
        warn("This is an essentially perfect fit, so the standard errors and tests are unreliable.")


def residual_rounding(fit: Fit) -> float:
    """About how much of the residuals' norm can be rounding."""
    return ROUNDOFF * fit.solution.error_estimate.scale
