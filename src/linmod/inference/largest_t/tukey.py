"""The studentised range. `scipy.stats` takes milliseconds for each value."""

from __future__ import annotations

import math
from functools import lru_cache, partial

import numpy as np
from scipy import special

from linmod.arrays import Floats
from linmod.inference.distributions import t_multiplier, t_p_value
from linmod.inference.largest_t.distribution import LargestT


def tukey_p_value(statistics: Floats, means: int, df: float) -> Floats:
    """The chance that any two of `means` equal means differ by as large a t statistic."""
    p_values: Floats = _all_pairs(means).p_values(statistics, df) if means > 2 else t_p_value(statistics, df)
    return p_values


def tukey_multiplier(level: float, means: int, df: float) -> float:
    """How many standard errors each side intervals reach, if those of all pairs are to hold at once."""
    single = t_multiplier(level, df)
    return _multiplier(level, means, df) if means > 2 else single


@lru_cache(maxsize=256)
def _multiplier(level: float, means: int, df: float) -> float:
    return _all_pairs(means).multiplier(level, df)


@lru_cache(maxsize=64)
def _all_pairs(means: int) -> LargestT:
    return LargestT(partial(_range_tail, means), means * (means - 1) // 2, means)


def _range_tail(means: int, limits: Floats) -> Floats:
    """The chance that two of `means` normal values differ by more than `limits` standard errors."""
    ranges, step = limits[:, None] * math.sqrt(2), 0.4 / math.sqrt(1 + 2 * math.log(means))
    largest = ranges / 2 + np.arange(-8.0, 9.0, step)
    below = special.ndtr(largest)
    # The chance that the others are all below the largest, and not all within the range of it.
    far = np.minimum(special.ndtr(largest - ranges) / below, 1 - 1e-16)
    chance = -np.expm1((means - 1) * np.log1p(-far)) * np.exp((means - 1) * np.log(below) - largest * largest / 2)
    tail: Floats = chance.sum(axis=1) * (step * means / math.sqrt(2 * math.pi))
    return tail
