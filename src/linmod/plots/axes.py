"""A predictor along an axis, whether it holds numbers, dates or levels."""

from __future__ import annotations

import math
from collections.abc import Sequence
from datetime import UTC, datetime

import numpy as np
from matplotlib import dates
from matplotlib.axes import Axes
from matplotlib.axis import Axis

from linmod.arrays import Floats
from linmod.data.batch import zone_of
from linmod.data.labels import SECONDS_PER_DAY
from linmod.data.zones import zone_named
from linmod.fit import Fit
from linmod.formula import Name
from linmod.inference.predictors.summaries import FactorSummary, NumericSummary, columns_in
from linmod.plots.canvas import room
from linmod.plots.lettering import SMALL, fitted, literal, width_of

_LINE_HEIGHT = SMALL * 1.5 / 72  # inches that a label needs when it is stacked beside others
_LONGEST_LABEL = 1.1  # inches
_PADDING = 0.12  # inches between labels
_LONGEST_CODE = 3  # letters in labels that are thinned out rather than slanted
_END = 0.5  # of the space between levels, left beyond the first and the last


def predictor_names(fit: Fit) -> list[str]:
    """The columns that the terms are made from, in the formula's order."""
    variables = fit.specification.variables
    used = sorted({index for term in fit.terms.terms for index in term.variables})
    return list(dict.fromkeys(name for index in used for name in columns_in(variables[index].node, fit.schema)))


def response_name(fit: Fit) -> str:
    """Without the backticks that only a formula needs."""
    response = fit.terms.response
    return response.node.name if isinstance(response.node, Name) else response.label


def coordinates(column: NumericSummary | FactorSummary, values: Floats, spread: float = 0.0, seed: int = 0) -> Floats:
    """Where values lie on the axis. The points of a level are scattered over a width of `spread`."""
    if isinstance(column, FactorSummary):
        return jittered(values, spread, seed)
    if column.kind not in ("date", "timestamp"):
        return values
    days = values if column.kind == "date" else values / SECONDS_PER_DAY
    epoch: float = dates.date2num(datetime(1970, 1, 1, tzinfo=UTC))  # type: ignore[no-untyped-call]
    return days + epoch


def jittered(places: Floats, spread: float, seed: int = 0) -> Floats:
    """The jitter is seeded, so a plot is the same each time."""
    return places + np.random.default_rng(seed).uniform(-spread / 2, spread / 2, len(places))


def mark(ax: Axes, axis: Axis, column: NumericSummary | FactorSummary) -> None:
    """Put ticks that suit a column on one of the panel's axes."""
    if isinstance(column, FactorSummary):
        mark_levels(ax, axis, column.levels)
    elif column.kind in ("date", "timestamp"):
        most = max(int(room(ax)[axis is ax.yaxis] / 0.55), 4)
        zone = zone_named(zone_of(column.kind))
        locator = dates.AutoDateLocator(zone, minticks=2, maxticks=most)  # type: ignore[no-untyped-call]
        axis.set_major_locator(locator)
        axis.set_major_formatter(dates.ConciseDateFormatter(locator, zone, usetex=False))  # type: ignore[no-untyped-call]


def mark_levels(ax: Axes, axis: Axis, levels: Sequence[str]) -> None:
    """Labels stand level if there is room, then slant, and then only some are written."""
    across = axis is ax.xaxis
    each = room(ax)[not across] / len(levels)
    widest = max(width_of(level, SMALL) for level in levels)
    longest_word = max(width_of(word, SMALL) for level in levels for word in level.split(" "))
    style = literal(SMALL)
    if across and max(map(len, levels)) <= _LONGEST_CODE:
        step = math.ceil((widest + _PADDING) / each)
        labels = [fitted(level, math.inf, SMALL) for level in levels[::step]]
    elif across and (each > _LONGEST_LABEL or max(longest_word, widest / 2) + _PADDING < each):
        step, labels = 1, [fitted(level, each - _PADDING, SMALL, 3) for level in levels]
    else:
        step = math.ceil(_LINE_HEIGHT * (1.3 if across else 1) / each)
        style |= {"rotation": 45, "ha": "right", "rotation_mode": "anchor"} if across else {}
        labels = [fitted(level, _LONGEST_LABEL, SMALL, 1) for level in levels[::step]]
    axis.set_ticks(range(0, len(levels), step), labels, **style)
    (ax.set_xlim if across else ax.set_ylim)(-_END, len(levels) - 1 + _END)
