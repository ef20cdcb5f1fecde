"""F tests of linear hypotheses, under the model's own kind of standard errors."""

from __future__ import annotations

import math

import numpy as np

from linmod.arrays import Floats
from linmod.fit import Fit
from linmod.vcov.covariance import ZERO_VARIANCE, Covariance


def wald_statistic(covariance: Covariance, directions: Floats | slice, departures: Floats) -> float:
    """F for a hypothesis on `directions @ effects`, which lie at `departures` from the values that it gives them.

    The directions are orthonormal rows, or a slice of the effects themselves. The result is NaN if the robust
    variance along any of them is zero but for rounding, as with fewer clusters than hypotheses.
    """
    with np.errstate(all="ignore"):
        if covariance.spread is None:
            return float(np.sum(np.square(departures / covariance.sigma))) / len(departures)
        inverse = covariance.inverse_root(directions)
        return math.nan if inverse is None else float(np.sum(np.square(departures @ inverse))) / len(departures)


def wald_notes(fit: Fit, statistics: Floats | None = None) -> tuple[str, ...]:
    """What a table of F tests should add. `statistics` are those of the rows that have something to test."""
    if not fit.covariance.robust:
        return fit.notes
    notes = (*fit.notes, "F is a Wald test with these errors.")
    if statistics is not None and np.isnan(statistics).any():
        return (*notes, ZERO_VARIANCE)
    return notes
