"""Cleveland's robust locally weighted regression (1979), with the defaults of R's `lowess`."""

from __future__ import annotations

import math

import numpy as np

from linmod.arrays import Floats

_SPAN = 2 / 3
_ROBUST_ROUNDS = 3
_SPACING = 0.01  # of the range of x; points closer than this are interpolated


def lowess(x: Floats, y: Floats, robust: bool = True) -> tuple[Floats, Floats]:
    """The sorted `x`, and the smooth of `y` there. If `robust`, it follows skewed data's bulk, not its mean."""
    order = np.argsort(x, kind="stable")
    x, y = x[order], y[order]
    if len(x) < 2:
        return x, y
    anchors, neighbours = _anchors(x), max(int(_SPAN * len(x) + 1e-7), 2)
    windows = [_window(x, anchor, neighbours) for anchor in anchors]
    trust = np.ones(len(x))
    for _ in range(robust * _ROBUST_ROUNDS + 1):
        local = [
            _local_line(x[near] - x[anchor], y[near], weights * trust[near], x[-1] - x[0], y[anchor])
            for anchor, (near, weights) in zip(anchors, windows, strict=True)
        ]
        smooth = np.interp(x, x[anchors], local)
        errors = np.abs(y - smooth)
        reach = 6 * float(np.median(errors))
        if reach <= 1e-7 * errors.mean():
            break
        trust = _taper(errors, reach, power=2)
    return x, smooth


def _anchors(x: Floats) -> list[int]:
    """The positions where a line is fitted."""
    anchors, spacing = [0], _SPACING * (x[-1] - x[0])
    while x[anchors[-1]] < x[-1]:
        after_ties, beyond = np.searchsorted(x, [x[anchors[-1]], x[anchors[-1]] + spacing], side="right")
        anchors.append(int(max(after_ties, beyond - 1)))
    return anchors


def _window(x: Floats, anchor: int, neighbours: int) -> tuple[slice, Floats]:
    distances = np.abs(x - x[anchor])
    reach = np.partition(distances, neighbours - 1)[neighbours - 1]
    inside = np.flatnonzero(distances <= reach)
    near = slice(inside[0], inside[-1] + 1)
    return near, _taper(distances[near], reach, power=3)


def _taper(distances: Floats, reach: float, power: int) -> Floats:
    """The bisquare or tricube weight, which is taken as exactly 1 or 0 within a thousandth of either end."""
    weights: Floats = (1 - (distances.clip(0, reach) / (reach or 1.0)) ** power) ** power
    weights[distances <= 0.001 * reach] = 1.0
    weights[distances > 0.999 * reach] = 0.0
    return weights


def _local_line(x: Floats, y: Floats, weights: Floats, extent: float, fallback: float) -> float:
    """The weighted least-squares line at x = 0, or the weighted mean where x hardly varies."""
    total = weights.sum()
    if not total:
        return fallback
    centre, mean = weights @ x / total, weights @ y / total
    pulls = weights * (x - centre)
    spread = pulls @ (x - centre)
    if math.sqrt(spread / total) <= 0.001 * extent:
        return float(mean)
    return float(mean - centre / spread * (pulls @ (y - mean)))
