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
from linmod.expressions.labels import SECONDS_PER_DAY
from linmod.fitting.fit import Fit
from linmod.inference.profile import FactorProfile, NumberProfile, columns_in
from linmod.plots.canvas import room
from linmod.plots.lettering import SMALL, fitted, literal, width_of

_LINE_HEIGHT = SMALL * 1.5 / 72  # inches that a label needs when it is stacked beside others
_LONGEST_LABEL = 1.1  # inches
_GOLDEN_RATIO = (1 + math.sqrt(5)) / 2


def predictor_names(fit: Fit) -> list[str]:
    """The columns that the terms are made from, in the formula's order."""
    variables = fit.structure.specification.variables
    used = sorted({index for term in fit.terms.terms for index in term.variables})
    return list(dict.fromkeys(name for index in used for name in columns_in(variables[index].node, fit.structure)))


def coordinates(column: NumberProfile | FactorProfile, values: Floats, spread: float = 0.0) -> Floats:
    """Where values lie on the axis. The points of a level are scattered over a width of `spread`."""
    if isinstance(column, FactorProfile):
        return jittered(values, spread)
    if column.kind not in ("date", "timestamp"):
        return values
    days = values if column.kind == "date" else values / SECONDS_PER_DAY
    return days + float(dates.date2num(datetime(1970, 1, 1, tzinfo=UTC)))  # type: ignore[no-untyped-call]


def jittered(places: Floats, spread: float) -> Floats:
    """Multiples of the golden ratio fill an interval more evenly than random numbers, and are the same each time."""
    return places + spread * ((0.5 + np.arange(len(places)) * _GOLDEN_RATIO) % 1 - 0.5)


def mark(ax: Axes, axis: Axis, column: NumberProfile | FactorProfile) -> None:
    """Put ticks that suit a column on one of the panel's axes."""
    if isinstance(column, FactorProfile):
        mark_levels(ax, axis, column.levels)
    elif column.kind in ("date", "timestamp"):
        most = max(int(room(ax)[axis is ax.yaxis] / 0.55), 4)
        locator = dates.AutoDateLocator(UTC, minticks=2, maxticks=most)  # type: ignore[no-untyped-call]
        axis.set_major_locator(locator)
        axis.set_major_formatter(dates.ConciseDateFormatter(locator, UTC, usetex=False))  # type: ignore[no-untyped-call]


def mark_levels(ax: Axes, axis: Axis, levels: Sequence[str]) -> None:
    """Labels stand level if there is room, then slant, and then only some are written."""
    across = axis is ax.xaxis
    each = room(ax)[not across] / len(levels)
    upright = across and all(width_of(word, SMALL) < each for level in levels for word in level.split())
    numbers = all(len(level) <= 3 for level in levels)
    widest = max(width_of(level, SMALL) for level in levels)
    if across and (numbers or (upright and widest < 2 * each) or each > _LONGEST_LABEL):
        step, style = math.ceil(1.3 * widest / each) if numbers else 1, {}
        labels = [fitted(level, each * step, SMALL, 3) for level in levels[::step]]
    else:
        step = math.ceil(_LINE_HEIGHT * (1.3 if across else 1) / each)
        style = {"rotation": 45, "ha": "right", "rotation_mode": "anchor"} if across else {}
        labels = [fitted(level, _LONGEST_LABEL, SMALL, 1) for level in levels[::step]]
    axis.set_ticks(range(0, len(levels), step), labels, **style, **literal(SMALL))
    (ax.set_xlim if across else ax.set_ylim)(-0.6, len(levels) - 0.4)
