"""Shapiro and Wilk's test, by Royston's approximations (Statistics and Computing 2, 1992).

`scipy.stats` has it too, but importing that would take longer than all the rest of `explain`.
"""

from __future__ import annotations

import math

import numpy as np
from scipy import special

from linmod.arrays import Floats

# What to add to the two outermost weights, as polynomials in 1 / sqrt(n) with the highest power first.
_END_CORRECTIONS = (
    (-2.706056, 4.434685, -2.071190, -0.147981, 0.221157, 0.0),
    (-3.582633, 5.682633, -1.752461, -0.293762, 0.042981, 0.0),
)


def shapiro_wilk(values: Floats) -> tuple[float, float]:
    """W and its p-value, for 3 to 5,000 values that are not all the same."""
    ordered, weights = np.sort(values - values.mean()), _weights(len(values))
    misfit = ordered - (weights @ ordered) * weights
    shortfall = float(misfit @ misfit / (ordered @ ordered))  # 1 - W, without the cancellation
    return 1 - shortfall, _p_value(shortfall, len(values)) if shortfall else 1.0


def _weights(size: int) -> Floats:
    scores = -special.ndtri((np.arange(1, size // 2 + 1) - 0.375) / (size + 0.25))  # the upper half, from the top
    scores /= math.sqrt(2 * scores @ scores)
    count = 0 if size == 3 else 1 if size < 6 else 2
    ends = scores[:count] + [np.polyval(each, size**-0.5) for each in _END_CORRECTIONS[:count]]
    inner = scores[count:]
    half = np.concatenate([ends, inner * math.sqrt((0.5 - ends @ ends) / (inner @ inner))])
    return np.concatenate([-half, np.zeros(size % 2), half[::-1]])


def _p_value(shortfall: float, size: int) -> float:
    if size == 3:  # exact
        return max(1 - 6 / math.pi * math.asin(math.sqrt(shortfall)), 0.0)
    if size < 12:
        normalised = -math.log(0.459 * size - 2.273 - math.log(shortfall))
        mean = np.polyval((-0.0006714, 0.025054, -0.39978, 0.5440), size)
        log_sd = np.polyval((-0.0020322, 0.062767, -0.77857, 1.3822), size)
    else:
        normalised = math.log(shortfall)
        mean = np.polyval((0.0038915, -0.083751, -0.31082, -1.5861), math.log(size))
        log_sd = np.polyval((0.0030302, -0.082676, -0.4803), math.log(size))
    return float(special.ndtr((mean - normalised) / math.exp(log_sd)))
