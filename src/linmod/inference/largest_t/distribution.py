"""The largest of several |t|, by quadrature on arrays, from the largest of as many absolute normal values.

The tail at t is E R(ts), where R is the normal tail, and s is the ratio of the estimated standard deviation to the true
one. The integrand is smooth and vanishes at each end, so the trapezoid rule converges fast. Everything is summed as
logarithms, and R is held as a share of Bonferroni's bound, so small tails keep their digits.
"""

from __future__ import annotations

import math
from collections.abc import Callable
from functools import partial

import numpy as np
from numpy.polynomial import chebyshev
from scipy import special

from linmod.arrays import Floats
from linmod.inference.distributions import t_multiplier, t_p_value

FARTHEST = 17.0  # a normal value beyond which the share of Bonferroni's bound is taken to be constant

_NODES = chebyshev.chebpts1(14)
_TO_SERIES = np.linalg.inv(chebyshev.chebvander(_NODES, len(_NODES) - 1))
_MOST_VALUES_TO_INTEGRATE = 300
_NEGLIGIBLE = 36.0  # minus the logarithm of a share that rounding would lose


class _Interpolant:
    """A smooth function from `low` to `high`, as a Chebyshev series on each of equal panels of log(1 + x)."""

    def __init__(self, function: Callable[[Floats], Floats], low: float, high: float, means: int) -> None:
        self._start, span = math.log1p(low), math.log1p(high) - math.log1p(low)
        panels = int(span * (2.3 + 1.15 * math.log(means))) + 1  # the largest of many values is sharply defined
        self._width = span / panels or 1.0
        points = np.expm1(self._start + self._width * (np.arange(panels) + (_NODES[:, None] + 1) / 2))
        self._series = _TO_SERIES @ np.array([function(row) for row in points])

    def __call__(self, x: Floats) -> Floats:
        place = (np.log1p(x) - self._start) / self._width
        panel = np.minimum(place.astype(np.intp), self._series.shape[1] - 1)
        twice = 4 * (place - panel) - 2
        current, previous = np.zeros(x.shape), np.zeros(x.shape)
        for coefficients in self._series[:0:-1]:
            current, previous = coefficients[panel] + twice * current - previous, current
        values: Floats = self._series[0][panel] + twice / 2 * current - previous
        return values


class LargestT:
    """The largest |t| among `comparisons` of `means` means, when none of them differ.

    `normal_tail` gives the chance that the largest exceeds each of some limits if the variance is known.
    """

    def __init__(self, normal_tail: Callable[[Floats], Floats], comparisons: int, means: int) -> None:
        self._comparisons, self._means = comparisons, means
        self._log_share = _Interpolant(lambda z: np.log(normal_tail(z)) - self._log_bonferroni(z), 0.0, FARTHEST, means)

    def p_values(self, statistics: Floats, df: float) -> Floats:
        p_values: Floats = t_p_value(statistics, df)
        finite = np.isfinite(statistics) & (p_values > 0)
        if finite.any():
            sizes, log_tail = np.abs(statistics[finite]), partial(self._log_tail, df)
            if len(sizes) > _MOST_VALUES_TO_INTEGRATE:
                logs = _Interpolant(log_tail, sizes.min(), sizes.max(), self._means)(sizes)
            else:
                logs = log_tail(sizes)
            p_values[finite] = np.exp(np.minimum(logs, 0.0))
        return p_values

    def multiplier(self, level: float, df: float) -> float:
        """How many standard errors each side the intervals reach, if all are to hold at once."""
        low = t_multiplier(level, df)
        if not df:
            return low
        high, target = -special.stdtrit(df, (1 - level) / (2 * self._comparisons)), -math.log1p(-level)
        for _ in range(4):
            candidates = np.geomspace(low, high, 17)
            surprises = -self._log_tail(df, candidates)
            above = min(max(int(np.searchsorted(surprises, target)), 1), len(candidates) - 1)
            low, high = candidates[above - 1 : above + 1]
        return float(np.interp(target, surprises, candidates))

    def _log_bonferroni(self, limits: Floats) -> Floats:
        bound: Floats = math.log(2 * self._comparisons) + special.log_ndtr(-limits)
        return bound

    def _log_tail(self, df: float, sizes: Floats) -> Floats:
        def log_density(log_s: Floats) -> Floats:
            density: Floats = df * (log_s - np.expm1(2 * log_s) / 2)
            return density

        reach = (_NEGLIGIBLE + 2 * math.log(self._means)) / df
        step = 1 / math.hypot(3 * math.sqrt(df), 7 * math.log(self._means))
        offsets = np.arange(-reach - math.sqrt(reach), math.log1p(2 * reach + 2 * math.sqrt(reach)) / 2 + step, step)
        # A large t comes mostly from a small s, so the nodes are centred there.
        log_s = offsets - np.log(np.hypot(1, sizes[:, None] / math.sqrt(df)))
        limits = sizes[:, None] * np.exp(log_s)
        terms = self._log_share(np.minimum(limits, FARTHEST)) + self._log_bonferroni(limits) + log_density(log_s)
        peaks = terms.max(axis=1)
        tail: Floats = peaks + np.log(np.exp(terms - peaks[:, None]).sum(axis=1) / np.exp(log_density(offsets)).sum())
        return tail
