"""Histograms whose bins neither an outlier nor whole numbers can spoil."""

from __future__ import annotations

import math

import numpy as np
from matplotlib.axes import Axes

from linmod.arrays import Floats
from linmod.plots.canvas import BLUE

_MOST_BINS = 60


def bin_edges(values: Floats, count: int) -> Floats:
    """Equal bins over `values`, as many as Rice's rule gives for `count` rows."""
    low, high = float(values.min()), float(values.max())
    bins = min(math.ceil(2 * count ** (1 / 3)), _MOST_BINS)
    if high - low <= 1e-12 * abs(high):
        half = max(1e-6 * abs(low), 0.5)
        return np.array([low - half, low + half])
    if not (values % 1).any() and abs(high) + abs(low) < 2**50:
        # Each bin holds equally many whole numbers, or the bars would alternate in height.
        width = math.ceil((high - low + 1) / bins)
        return np.asarray(low - 0.5 + width * np.arange((high - low) // width + 2))
    return np.linspace(low, high, bins + 1)


def bars(ax: Axes, counts: Floats, edges: Floats) -> None:
    ax.stairs(counts, edges, fill=True, facecolor=BLUE, alpha=0.45, gid="histogram")
    # The outline shows a bin whose few rows would make too low a bar to see.
    ax.stairs(np.where(counts > 0, counts, np.nan), edges, color=BLUE, linewidth=0.9, clip_on=False, zorder=3)
