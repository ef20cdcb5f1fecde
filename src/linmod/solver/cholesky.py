"""Cholesky factors that take columns from left to right, and skip each one that the earlier ones explain."""

from __future__ import annotations

from typing import NamedTuple

import numpy as np
from scipy.linalg.lapack import dpotrf, dtrtri

from linmod.arrays import Floats, Integers
from linmod.solver.double_double import DoubleDouble, Real, like, rounded, sqrt

_PANEL = 48


class Factorisation(NamedTuple):
    """Q'[X y] = `upper` and [Q residual] = [X y] `inverse`, where Q has an orthonormal column for each of `kept`."""

    kept: Integers
    upper: Real
    inverse: Real
    rss: float


def factorise(gram: Real, floor: Floats) -> Factorisation:
    """Factor the cross-products of [X y], keeping the columns of X that have a remainder above their `floor`."""
    size = len(floor)
    if not isinstance(gram, DoubleDouble):
        upper, failure = dpotrf(gram)
        if not failure and np.count_nonzero(upper.diagonal()[:size] > floor) == size:
            rss, upper[size, size] = upper.item(-1) ** 2, 1.0
            return Factorisation(np.arange(size), upper[:size], dtrtri(upper)[0], rss)
    return _factorise_by_panels(gram, floor)


def _factorise_by_panels(gram: Real, floor: Floats) -> Factorisation:
    size = len(floor)
    # The row operations that turn the cross-products into R turn an identity beside them into R's inverse.
    work = like(gram, np.eye(size + 1, 2 * size + 2, size + 1))
    work[:, : size + 1] = gram
    kept = []
    for start in range(0, size, _PANEL):
        stop = min(start + _PANEL, size)
        end = size + 1 + stop
        for j in range(start, stop):
            if not rounded(work[j, j]) > floor[j] ** 2:
                work[j] = 0.0
                continue
            kept.append(j)
            work[j, :j] = 0.0
            work[j, j:end] = row = work[j, j:end] / sqrt(work[j, j])
            work[j + 1 : stop, j + 1 : end] -= row[1 : stop - j, None] * row[1:]
        panel = work[start:stop, stop:end]
        work[stop:, stop:end] -= panel[:, : size + 1 - stop].T @ panel
    rows = np.array(kept, np.intp)
    rss = max(float(rounded(work[size, size])), 0.0)
    return Factorisation(rows, work[rows, : size + 1], work[[*kept, size], size + 1 :].T, rss)
