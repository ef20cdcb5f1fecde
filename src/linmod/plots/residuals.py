"""The residuals' distribution, and their pattern against the fitted values and each predictor."""

from __future__ import annotations

import math
from functools import partial

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from linmod.arrays import Floats
from linmod.fit import Fit
from linmod.fitting.rows import Rows
from linmod.inference.predictors.summaries import summarise_predictors
from linmod.plots.axes import Horizontal, predictor_names
from linmod.plots.canvas import GREY, RED, Canvas, name_axes, zero_line
from linmod.plots.diagnostics import residual_points
from linmod.plots.histograms import bars, bin_edges
from linmod.plots.lettering import shortened
from linmod.plots.marks import scatter, trend
from linmod.plots.plotted_rows import PlottedRows
from linmod.printing.phrases import listed

_MOST_PREDICTORS = 18


def plot_residuals(fit: Fit) -> Figure:
    rows, everything = residual_points(fit), predictor_names(fit)
    names = everything[:_MOST_PREDICTORS]
    residuals = rows.measures.residual * np.sqrt(rows.measures.weight)
    label = "Weighted residuals" if fit.options.weights else "Residuals"
    panels = len(names) + 2
    columns = 2 if panels in (2, 4) else 3 if panels <= 9 else 4
    canvas = Canvas(panels, columns, (3.6, 2.9) if columns == 2 else (2.9, 2.5))

    _histogram(ax := canvas.panel(0), fit, rows, residuals)
    name_axes(ax, label, "Rows")
    notes = [rows.note, "The histogram counts every row." if rows.sampled else "", "The dashed curve is normal."]
    scatter(ax := canvas.panel(1), rows.measures.fitted, residuals, rows.random)
    trend(ax, rows.measures.fitted, residuals, rows.random)
    zero_line(ax)
    name_axes(ax, "Fitted values", label)
    for position, name in enumerate(names, 2):
        ax, horizontal = canvas.panel(position), Horizontal.of(fit, summarise_predictors(fit)[name], rows)
        x = horizontal.place(horizontal.values)
        scatter(ax, horizontal.places(), residuals, rows.random)
        notes.append(horizontal.note)
        if horizontal.levels:
            _medians(ax, x[rows.random], residuals[rows.random])
            notes.append("Bars mark each level's median.")
        else:
            trend(ax, x, residuals, rows.random, horizontal.logged)
        zero_line(ax)
        horizontal.mark([ax])
        name_axes(ax, name, "" if position % columns else label)
    if len(names) < len(everything):
        notes.append(f"Showing the first {len(names)} of {len(everything):,} predictors.")
    against = listed(["the fitted values", *map(shortened, names)])
    return canvas.finish(f"A histogram of the {label.lower()}, and plots of them against {against}.", notes)


def _histogram(ax: Axes, fit: Fit, rows: PlottedRows, residuals: Floats) -> None:
    edges = bin_edges(residuals, rows.total)
    counts = fit.rows("A plot").reduce(partial(_count, edges)) if rows.sampled else np.histogram(residuals, edges)[0]
    bars(ax, counts, edges)
    x, spread = np.linspace(edges[0], edges[-1], 200), math.sqrt(fit.rss / rows.total)
    density = np.exp(-0.5 * (x / spread) ** 2) / (spread * math.sqrt(2 * math.pi))
    ax.plot(x, density * rows.total * (edges[1] - edges[0]), color=GREY, linewidth=1, linestyle="--", gid="normal")
    ax.set_ylim(0, max(1.12 * counts.max(), min(1.05 * ax.dataLim.y1, 2 * counts.max())))
    ax.locator_params(axis="y", integer=True)


def _count(edges: Floats, rows: Rows) -> Floats:
    residuals = rows.weighted_residuals()[rows.frame.used_weights() > 0]
    return np.histogram(residuals.clip(edges[0], edges[-1]), len(edges) - 1, (edges[0], edges[-1]))[0].astype(float)


def _medians(ax: Axes, places: Floats, values: Floats) -> None:
    present = np.unique(places[~np.isnan(places)])
    medians = [np.median(values[places == place]) for place in present]
    ax.hlines(medians, present - 0.3, present + 0.3, color=RED, linewidth=1.6, gid="medians", zorder=3)
