"""The largest |t| among estimates with any correlations, such as the differences from a control.

If the estimates are correlated through one common part, as the differences of independent means from a control are,
they are independent given that part, and one integral over it is exact. Other correlations are integrated over a fixed
set of points, so the result is the same on every run, and has about three digits even far out in the tail.
"""

from __future__ import annotations

import math
from collections.abc import Callable
from functools import lru_cache, partial

import numpy as np
from numpy.typing import NDArray
from scipy import special

from linmod.arrays import Floats, row_norms
from linmod.inference.largest_t.distribution import FARTHEST, LargestT

_SAME = 1e-9  # correlations that differ by less are equal
_NEAR = 0.15  # and by less than this, alike enough for one integral to correct the other
_MOST_COMMON = 0.9999  # of a variance; a larger common part would need too fine a grid
_POINTS = 2**15
_PRODUCTS = 2**22  # of points and pairs of estimates, which sets the time that a large family takes
_BINS_PER_UNIT = 128


def largest_t_of(root: Floats) -> LargestT:
    """For estimates whose covariance is `root @ root.T`."""
    unit = root / row_norms(root)[:, None]
    correlations = unit @ unit.T
    distinct = ~np.triu(np.abs(correlations) > 1 - _SAME, 1).any(axis=0)
    correlations = correlations[np.ix_(distinct, distinct)]
    return LargestT(_normal_tail(correlations), len(correlations), len(correlations) + 1)


def _normal_tail(correlations: Floats) -> Callable[[Floats], Floats]:
    count, common = len(correlations), _common_part(correlations)
    nearest = np.outer(common, common)
    np.fill_diagonal(nearest, 1.0)
    distance = np.abs(correlations - nearest).max()
    if distance < _SAME:
        return partial(_tail_given_common_part, common)
    shares = _thresholds(correlations)
    if distance < _NEAR:
        # The same points err in nearly the same way for the nearest exact case, so only the difference is summed.
        shares -= _thresholds(nearest)
    middles = (np.arange(len(shares)) + 0.5) / _BINS_PER_UNIT
    below = np.append(0.0, np.cumsum(shares))
    beyond = np.append(np.cumsum((shares * special.ndtr(-middles))[::-1])[::-1], 0.0)

    def summed(limits: Floats) -> Floats:
        bins, single = np.searchsorted(middles, limits), 2 * special.ndtr(-limits)
        tail = count * (below[bins] * single + 2 * beyond[bins])
        if distance < _NEAR:
            tail += _tail_given_common_part(common, limits)
        bounded: Floats = np.maximum(tail, single / 2)  # rounding must not take a tail to zero
        return bounded

    total = summed(np.zeros(1))[0]

    def scaled(limits: Floats) -> Floats:
        """The tail at zero must be 1. Its error arises in the bulk, so small tails are left as they are."""
        tail = summed(limits)
        tail /= 1 + tail * (total - 1) / total
        return tail

    return scaled


def _common_part(correlations: Floats) -> Floats:
    """Numbers whose products are near the correlations, and are equal to them if any numbers' are."""
    others = correlations - np.eye(len(correlations))
    squares = np.square(others).sum(axis=1)
    # The square of the ith is r(i, j) r(i, k) / r(j, k), here averaged over j and k.
    rest = squares.sum() - 2 * squares
    variances = np.divide((others @ others * others).sum(axis=1), rest, out=np.sqrt(squares), where=rest > _SAME**2)
    signs = np.where(correlations[squares.argmax()] < 0, -1.0, 1.0)
    common: Floats = signs * np.sqrt(variances.clip(0, _MOST_COMMON))
    return common


def _tail_given_common_part(common: Floats, limits: Floats) -> Floats:
    sizes, repeats = np.unique(np.abs(common).round(12), return_counts=True)
    own = np.sqrt(1 - sizes * sizes)
    step = 0.7 * own.min() / math.sqrt(1 + math.log(len(common)))
    tails = np.empty(len(limits))
    for index, limit in enumerate(limits):
        part = np.arange(step / 2, limit * sizes.max() + 7, step)  # the integrand is even
        centres = np.outer(part, sizes)
        outside = special.ndtr((centres - limit) / own) + special.ndtr((-centres - limit) / own)
        tails[index] = -np.expm1(np.log1p(-np.minimum(outside, 1 - 1e-16)) @ repeats) @ np.exp(-part * part / 2)
    tails *= step * math.sqrt(2 / math.pi)
    return tails


def _thresholds(correlations: Floats) -> Floats:
    """A histogram of the value that an estimate must exceed to be the largest, given the residuals of the others.

    That threshold is independent of the estimate, so the tail at c is the mean normal tail beyond the greater of c and
    the threshold, times twice the number of estimates.
    """
    count, bins = len(correlations), int(FARTHEST * _BINS_PER_UNIT)
    variances, axes = np.linalg.eigh(correlations)
    # The symmetric root changes little when the correlations do.
    values = ((axes * np.sqrt(variances.clip(0))) @ axes.T).astype(np.float32) @ _normal_points(count)
    length = min(max(_PRODUCTS // count**2, 2 * _POINTS // count), _POINTS)
    histogram = np.zeros(bins + 1)
    for index, row in enumerate(correlations):
        start = index * (_POINTS - length) // (count - 1)
        chosen, slopes = values[:, start : start + length], row.astype(np.float32)[:, None]
        residuals = chosen - slopes * chosen[index]
        thresholds = np.abs(residuals) + slopes * residuals
        thresholds *= (_BINS_PER_UNIT / np.maximum(1 - row * row, _SAME)).astype(np.float32)[:, None]
        thresholds[index] = 0
        histogram += np.bincount(np.minimum(thresholds.max(axis=0), bins).astype(np.intp), minlength=bins + 1)
    return histogram / (count * length)


@lru_cache(maxsize=2)
def _normal_points(dimensions: int) -> NDArray[np.float32]:
    """Richtmyer's evenly spread points, the multiples of the roots of the primes, as standard normal values."""
    is_prime = np.ones(10 * dimensions, bool)
    for number in range(2, math.isqrt(len(is_prime)) + 1):
        is_prime[number * number :: number] = False
    points = np.empty((dimensions, _POINTS), np.float32)
    for row, prime in zip(points, np.flatnonzero(is_prime)[2:], strict=False):
        row[:] = special.ndtri(np.modf(np.arange(1, _POINTS + 1) * math.sqrt(prime))[0])
    return points
