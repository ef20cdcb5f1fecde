"""The studentised range, by quadrature on arrays. `scipy.stats` takes milliseconds for each value.

The tail is E R(qs), where R is the tail of the range of k normal values, and s is the ratio of the estimated standard
deviation to the true one. Both integrands are smooth and vanish at each end, so the trapezoid rule converges fast.
Everything is summed as logarithms, so small tails keep their digits.
"""

from __future__ import annotations

import math
from collections.abc import Callable
from functools import lru_cache, partial

import numpy as np
from numpy.polynomial import chebyshev
from scipy import special

from linmod.arrays import Floats
from linmod.inference.distributions import t_multiplier, t_p_value

_NODES = chebyshev.chebpts1(14)
_TO_SERIES = np.linalg.inv(chebyshev.chebvander(_NODES, len(_NODES) - 1))
_WIDEST_RANGE = 24.0  # beyond it, no more than one pair differs by so much, to double precision
_MOST_VALUES_TO_INTEGRATE = 300
_NEGLIGIBLE = 36.0  # minus the logarithm of a share that rounding would lose


class _Interpolant:
    """A smooth function from `low` to `high`, as a Chebyshev series on each of equal panels of log(1 + x)."""

    def __init__(self, function: Callable[[Floats], Floats], low: float, high: float, means: int) -> None:
        self._start, span = math.log1p(low), math.log1p(high) - math.log1p(low)
        panels = int(span * (2 + math.log(means))) + 1  # the range of many values is sharply defined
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


def _log_bonferroni(ranges: Floats, means: int) -> Floats:
    """The tail of one pair's difference, times the number of pairs."""
    bound: Floats = math.log(means * (means - 1)) + special.log_ndtr(-ranges / math.sqrt(2))
    return bound


def _log_share_of_bonferroni(means: int, ranges: Floats) -> Floats:
    step = 0.4 / math.sqrt(1 + 2 * math.log(means))
    largest = ranges[:, None] / 2 + np.arange(-8.0, 9.0, step)
    below = special.ndtr(largest)
    # The chance that the others are all below the largest, and not all within the range of it.
    far = np.minimum(special.ndtr(largest - ranges[:, None]) / below, 1 - 1e-16)
    chance = -np.expm1((means - 1) * np.log1p(-far)) * np.exp((means - 1) * np.log(below) - largest * largest / 2)
    tail: Floats = np.log(chance.sum(axis=1) * (step * means / math.sqrt(2 * math.pi)))
    return tail - _log_bonferroni(ranges, means)


@lru_cache(maxsize=64)
def _share_of_bonferroni(means: int) -> _Interpolant:
    return _Interpolant(partial(_log_share_of_bonferroni, means), 0.0, _WIDEST_RANGE, means)


def _log_tail(means: int, df: float, ranges: Floats) -> Floats:
    def log_density(log_s: Floats) -> Floats:
        density: Floats = df * (log_s - np.expm1(2 * log_s) / 2)
        return density

    reach = (_NEGLIGIBLE + 2 * math.log(means)) / df
    step = 1 / math.hypot(3 * math.sqrt(df), 7 * math.log(means))
    offsets = np.arange(-reach - math.sqrt(reach), math.log1p(2 * reach + 2 * math.sqrt(reach)) / 2 + step, step)
    # A large ratio comes mostly from a small s, so the nodes are centred there.
    log_s = offsets - np.log(np.hypot(1, ranges[:, None] / math.sqrt(2 * df)))
    plain = ranges[:, None] * np.exp(log_s)
    terms = _share_of_bonferroni(means)(np.minimum(plain, _WIDEST_RANGE)) + _log_bonferroni(plain, means)
    terms += log_density(log_s)
    peaks = terms.max(axis=1)
    tail: Floats = peaks + np.log(np.exp(terms - peaks[:, None]).sum(axis=1) / np.exp(log_density(offsets)).sum())
    return tail


def tukey_p_value(statistics: Floats, means: int, df: float) -> Floats:
    """The chance that any two of `means` equal means differ by as large a t statistic."""
    p_values: Floats = t_p_value(statistics, df)
    finite = np.isfinite(statistics) & (p_values > 0)
    if means > 2 and finite.any():
        ranges, log_tail = np.abs(statistics[finite]) * math.sqrt(2), partial(_log_tail, means, df)
        if len(ranges) > _MOST_VALUES_TO_INTEGRATE:
            logs = _Interpolant(log_tail, ranges.min(), ranges.max(), means)(ranges)
        else:
            logs = log_tail(ranges)
        p_values[finite] = np.exp(np.minimum(logs, 0.0))
    return p_values


def tukey_multiplier(level: float, means: int, df: float) -> float:
    """How many standard errors each side intervals reach, if those of all pairs are to hold at once."""
    single = t_multiplier(level, df)
    return _quantile(level, means, df) if means > 2 and df else single


@lru_cache(maxsize=256)
def _quantile(level: float, means: int, df: float) -> float:
    low, high = t_multiplier(level, df), -special.stdtrit(df, (1 - level) / (means * (means - 1)))
    target = -math.log1p(-level)
    for _ in range(4):
        candidates = np.geomspace(low, high, 17)
        surprises = -_log_tail(means, df, candidates * math.sqrt(2))
        above = min(max(int(np.searchsorted(surprises, target)), 1), len(candidates) - 1)
        low, high = candidates[above - 1 : above + 1]
    return float(np.interp(target, surprises, candidates))
