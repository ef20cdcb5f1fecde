"""One predictor at a time, with the others allowed for: partial-residual plots and added-variable plots."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from dataclasses import replace

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from linmod.arrays import Floats, row_norms
from linmod.errors import LinmodError
from linmod.fit import Fit
from linmod.inference.predictors.summaries import summarise_predictors
from linmod.plots.axes import Horizontal, predictor_names, response_name, share_limits
from linmod.plots.canvas import BLUE, GREY, RED, Canvas, name_axes, zero_line
from linmod.plots.choosing import as_list, chosen_columns, clearest
from linmod.plots.curves import is_aliased, partners, predictor_named
from linmod.plots.lettering import SMALL, percent, shortened
from linmod.plots.marks import label_extremes, scatter
from linmod.plots.plotted_rows import PlottedRows, points, points_with_columns
from linmod.plots.profiles import Profile, without_aliased, without_confounded
from linmod.plots.smoothing import lowess
from linmod.printing.phrases import listed

_MOST_PANELS = 20
_FEWEST_TO_SMOOTH = 3  # distinct values


def plot_terms(
    fit: Fit, terms: str | Sequence[str] | None = None, level: float = 0.95, ax: Axes | None = None
) -> Figure:
    rows = points(fit)
    if terms is None:
        everything = [name for name in predictor_names(fit) if not is_aliased(fit, name)]
    else:
        everything = list(dict.fromkeys(predictor_named(fit, "terms", given) for given in as_list(terms)))
    if not (names := everything[:_MOST_PANELS]):
        raise LinmodError("This model has no predictors to plot.")
    canvas, columns = _canvas(len(names), ax, "plot_terms")
    kind = f"{percent(level)} {'robust ' if fit.covariance.robust else ''}confidence"
    notes = [
        f"Black: each predictor's part of the fit to {shortened(response_name(fit))}, about its mean, with {kind} "
        f"limits. Points add the residuals to it."
    ]
    panels = [canvas.panel(position) for position in range(len(names))]
    for position, (panel, name) in enumerate(zip(panels, names, strict=True)):
        notes += _draw_term(panel, fit, rows, name, level)
        name_axes(panel, name, "" if position % columns else "Partial residual")
    share_limits(panels, "y")
    if interacting := [shortened(name) for name in names if partners(fit, name)]:
        notes.append(f"Interactions are averaged out for {listed(interacting)}; plot_fit() shows them.")
    if terms is None and (aliased := [shortened(name) for name in predictor_names(fit) if name not in everything]):
        notes.append(f"Aliased, and so not shown: {listed(aliased)}.")
    if len(names) < len(everything):
        notes.append(f"Showing the first {len(names)} of {len(everything):,} predictors; choose others with terms=.")
    description = f"Partial residuals of {shortened(response_name(fit))} against {listed([*map(shortened, names)])}."
    return canvas.finish(description, [*notes, rows.weight_note, rows.note])


def _draw_term(ax: Axes, fit: Fit, rows: PlottedRows, name: str, level: float) -> list[str]:
    """Returns notes for the caption."""
    horizontal = Horizontal.of(fit, summarise_predictors(fit)[name], rows)
    values, notes = horizontal.values, [horizontal.note]
    for model, note in _simplifications(fit, name):
        profile = Profile(model, horizontal.column, {})
        centred = replace(profile, origin=profile.average(values[rows.random]))
        partial = centred.means(values) + rows.measures.residual
        if not np.isnan(partial).any():
            notes.append(note)
            break
    else:
        notes += [note, "An effect cannot be estimated where cells are empty or columns are aliased."]
        known, title = ~np.isnan(profile.means(values)), "Not estimable"
        if len(np.unique(values[known & rows.random])) > 1:
            centred = replace(profile, origin=profile.average(values[known & rows.random]))
            partial = centred.means(values) + rows.measures.residual
            notes.append("Such values and their rows are left out, and the rest are drawn about their own mean.")
            title += f" at {listed(horizontal.labels(np.unique(values[~known])), 3)}"
        ax.set_title(title, loc="right", pad=2, fontsize=SMALL, color=GREY)
    grid = horizontal.grid(np.ones(len(values), bool))
    x, (mean, low, high, _) = horizontal.place(grid), centred.band(grid, level)
    zero_line(ax)
    if horizontal.levels:
        scatter(ax, horizontal.places(), partial, rows.random, 4 * len(values), rows.sizes)
        size = float(np.interp(len(x), (8, 50), (5.5, 2)))
        ax.vlines(x, low, high, color="black", linewidth=size / 4, gid="confidence", zorder=4)
        ax.plot(x, mean, "o", color="black", markersize=size, gid="fit", zorder=5)
    else:
        scatter(ax, horizontal.places(), partial, rows.random, scale=rows.sizes)
        ax.plot(x, mean, color="black", linewidth=1.4, gid="fit", zorder=3)
        ax.fill_between(x, low, high, color=BLUE, alpha=0.2, linewidth=0, gid="confidence", zorder=1)
        if len(np.unique(values)) >= _FEWEST_TO_SMOOTH:
            _smooth(ax, rows, horizontal, centred)
            notes.append("Orange adds a smooth of the residuals: where it strays far, the shape may be wrong.")
    horizontal.mark([ax])
    return notes


def _simplifications(fit: Fit, name: str) -> Iterator[tuple[Fit, str]]:
    """The models in which to look for an estimable effect, in turn, each with its note."""
    yield without_aliased(fit, [name])
    yield without_confounded(fit)


def _smooth(ax: Axes, rows: PlottedRows, horizontal: Horizontal, profile: Profile) -> None:
    """Of the residuals alone, since a smooth of the points would flatten a sharp curve that the model has right."""
    among = rows.random & ~np.isnan(horizontal.values)
    values = horizontal.values[among]
    smooth = lowess(np.log(values) if horizontal.logged else values, rows.measures.residual[among], robust=False)[1]
    values = np.sort(values)
    ax.plot(horizontal.place(values), profile.means(values) + smooth, color=RED, linewidth=1.2, gid="smooth", zorder=3)


def plot_added(fit: Fit, terms: str | Sequence[str] | None = None, ax: Axes | None = None) -> Figure:
    fit.data("A plot")
    wanted = np.flatnonzero(fit.schema.column_terms > 0) if terms is None else chosen_columns(fit, terms)
    estimable = wanted[~fit.is_aliased[wanted]]
    if not (shown := clearest(fit, estimable, _MOST_PANELS)).size:
        raise LinmodError("There is no coefficient to plot, for the model has none here or they are aliased.")
    canvas, columns = _canvas(len(shown), ax, "plot_added")
    # What the other columns leave of a column is along X(X'X)⁻¹, so nothing is refitted.
    root = fit.coefficient_loadings[shown]
    norms = row_norms(root)
    rows = points_with_columns(fit, fit.projection.q @ (root.T / norms / norms))
    residuals = rows.measures.residual
    for position, (column, x) in enumerate(zip(shown, rows.columns, strict=True)):
        panel, slope = canvas.panel(position), fit.coefficients[column]
        y, ends = slope * x + residuals, np.array([x.min(), x.max()])
        zero_line(panel)
        scatter(panel, x, y, rows.random, scale=rows.sizes)
        panel.plot(ends, slope * ends, color="black", linewidth=1.4, gid="fit", zorder=3)
        panel.margins(0.06, 0.08)
        label_extremes(panel, x, y, _standing_out(x, residuals * rows.measures.weight), rows.measures.row, rows.name_of)
        name_axes(
            panel, f"{fit.names[column]} | others", "" if position % columns else f"{response_name(fit)} | others"
        )
        panel.set_title(f"slope = {slope:.3g}".replace("-", "−"), loc="right", pad=2, fontsize=SMALL, color=GREY)
    notes = [
        "Both axes are what the rest of the model leaves unexplained, so each line's slope is the coefficient.",
        "Labelled: the row farthest to the side, and the two that pull hardest on the slope.",
    ]
    if len(estimable) < len(wanted):
        notes.append("Aliased columns are not shown.")
    if len(shown) < len(estimable):
        notes.append(f"Showing {len(shown)} of {len(estimable):,} coefficients: each term's largest |t|.")
    names = listed([shortened(fit.names[column]) for column in shown])
    description = f"Added-variable plots of {shortened(response_name(fit))} for {names}."
    return canvas.finish(description, [*notes, rows.weight_note, rows.note])


def _standing_out(x: Floats, weighted_residuals: Floats) -> Floats:
    """A row that lies far enough to the side draws the line through itself, and so shows no pull."""
    pulls = np.abs(x * weighted_residuals)
    farthest = np.flatnonzero(np.abs(x) >= (1 - 1e-9) * np.abs(x).max())
    pulls[farthest[pulls[farthest].argmax()]] = np.inf
    return pulls


def _canvas(panels: int, ax: Axes | None, method: str) -> tuple[Canvas, int]:
    if ax is not None and panels > 1:
        raise LinmodError(f"ax= holds one panel. Choose one, as in {method}('x', ax=ax).")
    columns = 2 if panels == 4 else min(panels, 3 if panels <= 9 else 4)
    return Canvas(panels, columns, {1: (5.2, 3.9), 2: (3.6, 3.0)}.get(columns, (2.9, 2.6)), ax), columns
