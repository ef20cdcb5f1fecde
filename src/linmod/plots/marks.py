"""Points, their smooth trend, and the names of the rows that stand out."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.lines import AxLine, Line2D

from linmod.arrays import Floats, Integers, Mask
from linmod.plots.canvas import BLUE, GREY, MERGED, RED, room
from linmod.plots.lettering import SMALL, fitted, literal, width_of
from linmod.plots.smoothing import lowess

_MOST_VECTOR_POINTS = 2_000
_LABELLED = 3
_MOST_HIDDEN = 0.1  # the share of points that may lie exactly under others before they are merged
_LARGEST_AREA = 400  # square points
_SIZE = SMALL - 0.5
_LONGEST_NAME = 1.4  # inches
_GAP = 3.0  # points between a marker and its label


def scatter(ax: Axes, x: Floats, y: Floats, random: Mask, crowd: int = 0, scale: Any = 1.0, **style: Any) -> None:
    """Points get smaller and fainter as the `crowd` in the panel grows, so that their density shows.

    Rows that are not of the `random` sample get crosses, since their density means nothing. If many points
    coincide, each place gets one, whose area is in proportion to their number.
    """
    crowding = np.log10(max(crowd or len(x), 1))
    area, alpha = np.interp(crowding, (1.5, 4), (22, 4)), np.interp(crowding, (1.5, 4), (0.75, 0.22))
    style = {"color": BLUE, "alpha": alpha, "linewidths": 0, "gid": "points", "zorder": 2, **style}
    xy, areas = np.array([x[random], y[random]]), area * np.broadcast_to(scale, len(x))[random]
    first, place = _coinciding(xy)
    if len(first) < (1 - _MOST_HIDDEN) * len(areas) - 1:
        xy, areas = xy[:, first], np.bincount(place, areas)
        areas = np.maximum(areas * min(_LARGEST_AREA / areas.max(), 1), 2)
        style |= {"alpha": max(alpha, 0.5), "label": MERGED}
    ax.scatter(
        xy[0],
        xy[1],
        areas if len(np.unique(areas)) > 1 else areas[:1],
        rasterized=max(crowd, len(x)) > _MOST_VECTOR_POINTS,
        **style,
    )
    if not random.all():
        ax.scatter(x[~random], y[~random], 9, color=style["color"], marker="x", linewidths=0.6, gid="extremes")


def _coinciding(xy: Floats) -> tuple[Integers, Integers]:
    """A point at each distinct place, and which of those places each point is at. Rounding errors are ignored."""
    shown = np.isfinite(xy).all(axis=0)
    keys = np.arange(xy.shape[1]) + 2j  # a missing point coincides with none
    if shown.any():
        lows, spans = xy[:, shown].min(axis=1, keepdims=True), np.ptp(xy[:, shown], axis=1, keepdims=True)
        across, up = ((xy[:, shown] - lows) / np.where(spans, spans, 1)).round(11)
        keys[shown] = across + 1j * up
    return np.unique(keys, return_index=True, return_inverse=True)[1:]


def trend(ax: Axes, x: Floats, y: Floats, among: Mask, logged: bool = False) -> None:
    among = among & np.isfinite(x) & np.isfinite(y)
    along, smooth = lowess(np.log(x[among]) if logged else x[among], y[among])
    ax.plot(np.exp(along) if logged else along, smooth, color=RED, linewidth=1.4, gid="smooth", zorder=3)


def label_extremes(
    ax: Axes, x: Floats, y: Floats, sizes: Floats, rows: Floats, name_of: Callable[[float], str]
) -> None:
    """Label the rows of largest size, each where it covers the least. Call this once the limits are set."""
    limits = np.array([ax.get_xlim(), ax.get_ylim()])
    extent = np.array(room(ax)) * 72
    obstacles = np.vstack([np.column_stack([x, y]), *map(_along, ax.get_lines())])
    places = (obstacles - limits[:, 0]) / (limits[:, 1] - limits[:, 0]) * extent
    taken: list[tuple[Floats, Floats]] = []
    by_size = np.argsort(-sizes, kind="stable")
    once_each = np.sort(np.unique(rows[by_size], return_index=True)[1])  # a row with a frequency is repeated
    for index in by_size[once_each[:_LABELLED]]:
        if np.isnan(rows[index] + sizes[index] + y[index]):
            continue
        text = fitted(name_of(rows[index]), min(_LONGEST_NAME, extent[0] / 72 / 2), _SIZE, 1)
        half = np.array([width_of(text, _SIZE) * 72 + 2, _SIZE + 1]) / 2
        inward = 1 if places[index, 0] < extent[0] / 2 else -1
        sides = [(inward, 0), (-inward, 0), (0, 1), (0, -1), (inward, 1), (inward, -1), (-inward, 1), (-inward, -1)]
        sides += [(across, up) for up in (2, -2, -3, -4) for across in (inward, -inward)]  # for a crowded corner
        sides += [(far * inward, up) for far in (2, 3) for up in (0, 1, -1, 2)]
        offsets = np.array(sides) * (half + _GAP)
        costs = [_clutter(places[index] + offset, half, extent, places, taken) for offset in offsets]
        offset = offsets[np.argmin(costs)]
        taken.append((places[index] + offset, half))
        style: dict[str, Any] = {
            "ha": "center",
            "va": "center_baseline",
            "color": GREY,
            "in_layout": False,
            **literal(_SIZE),
        }
        ax.annotate(text, (x[index], y[index]), tuple(offset), textcoords="offset points", gid="row", **style)
        if (np.abs(offset) > 1.5 * (half + _GAP)).any():  # too far away to tell whose label it is
            end = offset - np.sign(offset) * half
            leader = {"arrowstyle": "-", "color": GREY, "linewidth": 0.5, "shrinkA": 0}
            ax.annotate("", (x[index], y[index]), tuple(end), "data", "offset points", leader, in_layout=False)


def _along(line: Line2D) -> Floats:
    """Places on a line, in the data's units, so that labels can keep off it."""
    if isinstance(line, AxLine):
        first, second = np.array([line.get_xy1(), line.get_xy2()])
        return np.linspace(first - 4 * (second - first), second + 4 * (second - first), 400)
    x, y = np.asarray(line.get_data())
    if line.get_gid() != "smooth" or not x.size:
        return np.empty((0, 2))
    steps = np.linspace(x[0], x[-1], 200)
    return np.column_stack([steps, np.interp(steps, x, y)])


def _clutter(centre: Floats, half: Floats, extent: Floats, points: Floats, labels: list[tuple[Floats, Floats]]) -> int:
    """How bad a place is for a label: covering another is worst, then leaving the panel, then covering points."""
    overlaps = sum(bool((np.abs(centre - other) < half + reach).all()) for other, reach in labels)
    outside = bool((centre < half).any() or (centre + half > extent).any())
    covered = int(np.count_nonzero((np.abs(points - centre) < half + _GAP - 0.5).all(axis=1)))
    return 100 * overlaps + 20 * outside + min(covered, 10)
