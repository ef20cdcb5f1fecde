"""A scatterplot matrix of the response and the predictors."""

from __future__ import annotations

import math
from typing import NamedTuple

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from linmod.arrays import Floats
from linmod.fit import Fit
from linmod.inference.predictors.summaries import FactorSummary, NumericSummary, summarise_predictors
from linmod.plots.axes import Horizontal, coordinates, mark, predictor_names, response_name
from linmod.plots.canvas import BLUE, GREY, Canvas, name_axes
from linmod.plots.histograms import bars, bin_edges
from linmod.plots.lettering import LABEL, SMALL, shortened
from linmod.plots.marks import scatter
from linmod.plots.plotted_rows import points
from linmod.printing.phrases import listed

_MOST_PREDICTORS = 6


class _PlottedVariable(NamedTuple):
    name: str
    values: Floats  # as they lie on an axis
    column: NumericSummary | FactorSummary | None = None


def plot_pairs(fit: Fit) -> Figure:
    """The lower triangle, since the upper would repeat it. The response is last, so that it is always on a y axis."""
    rows, names = points(fit), predictor_names(fit)
    variables = []
    for turn, name in enumerate(names[:_MOST_PREDICTORS]):
        column = summarise_predictors(fit)[name]
        if Horizontal.of(fit, column, rows).logged:  # as the model sees it, or the correlations would not be its own
            variables.append(_PlottedVariable(f"log({name})", np.log(rows.predictors[name])))
            continue
        values = coordinates(column, rows.predictors[name], spread=0.5, seed=turn)
        variables.append(_PlottedVariable(name, values, column))
    variables.append(_PlottedVariable(response_name(fit), rows.measures.response))
    count = len(variables)
    side = max(1.5, min(6.6 / count, 2.6))
    canvas = Canvas(count * count, count, (side, side))

    for down, y in enumerate(variables):
        for across, x in enumerate(variables[: down + 1]):
            ax, bottom, left = canvas.panel(down * count + across), down == count - 1, across == 0 < down
            if across == down:
                _distribution(ax, x, x.values[rows.random])
            else:
                scatter(ax, x.values, y.values, rows.random, scale=0.7)
                _scale(ax, y, upright=True)
                if not isinstance(x.column, FactorSummary) and not isinstance(y.column, FactorSummary):
                    _correlation(ax, x.values[rows.random], y.values[rows.random])
            _scale(ax, x, upright=False)
            _hide_inner_ticks(ax, bottom, left)
            name_axes(ax, x.name if bottom else "", y.name if left else "", size=LABEL if count < 5 else SMALL)
    canvas.figure.align_labels()

    diagonal = "The diagonal shows each variable's distribution, on a vertical scale of its own." if names else ""
    notes = [diagonal, rows.note, "Histograms and correlations are those of the sample." if rows.sampled else ""]
    if len(names) > _MOST_PREDICTORS:
        notes.append(f"Showing the first {_MOST_PREDICTORS} of {len(names):,} predictors.")
    return canvas.finish(f"A scatterplot matrix of {listed([shortened(x.name) for x in variables], count)}.", notes)


def _limits(variable: _PlottedVariable) -> tuple[float, float]:
    low, high = np.nanmin(variable.values), np.nanmax(variable.values)
    margin = 0.08 * (high - low) or 0.5 + 0.05 * abs(low)
    return low - margin, high + margin


def _scale(ax: Axes, variable: _PlottedVariable, upright: bool) -> None:
    """The same limits and ticks in every panel of a row or column."""
    (ax.set_ylim if upright else ax.set_xlim)(_limits(variable))
    if variable.column:
        mark(ax, ax.yaxis if upright else ax.xaxis, variable.column)


def _hide_inner_ticks(ax: Axes, bottom: bool, left: bool) -> None:
    # Ticks are most of the cost of drawing a panel, so those without labels are not made at all.
    for axis, outer in ((ax.xaxis, bottom), (ax.yaxis, left)):
        if not outer:
            axis.set_visible(False)


def _distribution(ax: Axes, variable: _PlottedVariable, values: Floats) -> None:
    values = values[~np.isnan(values)]
    if isinstance(variable.column, FactorSummary):
        counts = variable.column.counts
        _separate_bars(ax, np.arange(float(len(counts))), counts, 0.7)
    elif len(distinct := np.unique(values)) == 2:  # adjoining bins would look like a continuous spread
        counts = tuple(int(np.count_nonzero(values == each)) for each in distinct)
        _separate_bars(ax, distinct, counts, 0.15 * np.ptp(distinct))
    elif values.size:
        edges = bin_edges(values, min(len(values), 2_000))
        bars(ax, np.histogram(values, edges)[0].astype(np.float64), edges.clip(*_limits(variable)))
    ax.spines["left"].set_visible(False)


def _separate_bars(ax: Axes, places: Floats, counts: tuple[int, ...], width: float) -> None:
    """As one outline, since `ax.bar` takes a millisecond for each bar."""
    corners = places[:, None] + np.array([-0.5, -0.5, 0.5, 0.5]) * width
    heights = np.outer(counts, [0, 1, 1, 0])
    area = ax.fill_between(corners.ravel(), heights.ravel(), color=BLUE, alpha=0.45, linewidth=0)
    area.sticky_edges.y.append(0)


def _correlation(ax: Axes, x: Floats, y: Floats) -> None:
    present = ~np.isnan(x + y)
    x, y = x[present], y[present]
    if x.size and np.ptp(x) and np.ptp(y):
        r = np.corrcoef(x / np.ptp(x), y / np.ptp(y))[0, 1]
        text = f"r = {r:z.2f}".replace("-", "−") if math.isfinite(r) else ""
        ax.set_title(text, loc="right", y=1, pad=2, fontsize=SMALL, color=GREY)
