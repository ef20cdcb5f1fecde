"""F tests of linear hypotheses, under the model's own kind of standard errors."""

from __future__ import annotations

import math

import numpy as np
from scipy.linalg.lapack import dtrtri

from linmod.arrays import Floats
from linmod.fitting.covariance import Covariance
from linmod.fitting.fit import Fit

_SINGULAR = 1e-7


def wald_statistic(covariance: Covariance, directions: Floats | slice, departures: Floats) -> float:
    """F for a hypothesis on `directions @ effects`, which lie at `departures` from the values that it gives them.

    The directions are orthonormal rows, or a slice of the effects themselves. The result is NaN if a robust
    covariance is too poor in rank to test them all, as with fewer clusters than hypotheses.
    """
    with np.errstate(all="ignore"):
        if covariance.spread is None:
            return float(np.sum(np.square(departures / covariance.sigma))) / len(departures)
        root = covariance.spread[directions] if isinstance(directions, slice) else directions @ covariance.spread
        inverse = _inverse_root(root)
        return math.nan if inverse is None else float(np.sum(np.square(departures @ inverse))) / len(departures)


def _inverse_root(root: Floats) -> Floats | None:
    """A root of the inverse of `root @ root.T`, unless that is singular."""
    if len(root) > root.shape[1] or not (size := np.abs(root).max()) > 0:
        return None
    triangle = np.linalg.qr(root.T / size, mode="r")
    inverse, has_zero = dtrtri(triangle)
    # These norms bound the condition number, and mostly spare the singular values, which cost far more.
    is_safe = np.linalg.norm(triangle) * np.linalg.norm(inverse) * _SINGULAR < 1
    return inverse / size if not has_zero and (is_safe or np.linalg.cond(triangle) * _SINGULAR < 1) else None


def wald_notes(fit: Fit, statistics: Floats | None = None) -> tuple[str, ...]:
    """What a table of F tests should add. `statistics` are those of the rows that have something to test."""
    if not fit.covariance.robust:
        return fit.notes
    notes = (*fit.notes, "F is a Wald test with these errors.")
    if statistics is not None and np.isnan(statistics).any():
        return (*notes, "NaN: these errors rest on too few clusters or rows to test so many coefficients at once.")
    return notes
