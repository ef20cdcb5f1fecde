"""R's six diagnostic plots."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Sequence
from numbers import Integral
from typing import Any, NamedTuple

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.ticker import MaxNLocator
from scipy.special import ndtri

from linmod.arrays import Floats
from linmod.errors import LinmodError
from linmod.fit import Fit
from linmod.inference.predictors.summaries import FactorSummary, summarise_predictors
from linmod.plots.axes import mark_levels, predictor_names, response_name
from linmod.plots.canvas import BLUE, FAINT, GREY, Canvas, name_axes, zero_line
from linmod.plots.envelope import COVERAGE, envelope, plotting_positions
from linmod.plots.lettering import SMALL, percent, shortened
from linmod.plots.marks import label_extremes, scatter, trend
from linmod.plots.plotted_rows import PlottedRows, points
from linmod.printing.phrases import listed

_STANDARDISED = "Standardized residuals"
_COOK = "Cook's distance"
_CONTOURS = (0.5, 1.0)
_CONTOUR_LABEL: dict[str, Any] = {"size": SMALL - 0.5, "color": GREY, "annotation_clip": False}


def plot_diagnostics(fit: Fit, which: int | str | Sequence[int | str] | None = None, ax: Axes | None = None) -> Figure:
    panels = _chosen((1, 2, 3) if which is None and not fit.can("leverage") else which)
    for panel in panels:
        if panel in _PANELS[3:]:
            fit.require("leverage", f"The plot of {panel.description}")
    rows = residual_points(fit, influence=True)
    columns = 2 if len(panels) == 4 else min(len(panels), 3)
    canvas = Canvas(len(panels), columns, (5.2, 3.9) if len(panels) == 1 else (3.7, 3.1), ax)
    notes = [panel.draw(canvas.panel(position), fit, rows) for position, panel in enumerate(panels)]
    if rows.alone and any(panel.name != "residuals" for panel in panels):
        subject = "one row" if rows.alone == 1 else f"{rows.alone:,} rows"
        alone = np.unique(rows.measures.row[(rows.measures.leverage == 1) & ~np.isnan(rows.measures.row)])
        named = f" ({listed([shortened(rows.name_of(row)) for row in alone])})" if len(alone) == rows.alone <= 5 else ""
        notes.append(
            f"The fit must pass through {subject} of leverage 1{named}, "
            "for which standardized residuals are undefined and not shown."
        )
    if not fit.can("leverage") and any(panel.name != "residuals" for panel in panels):
        notes.append("With several absorbed factors, residuals are standardized as if all leverages were equal.")
    shown = listed([panel.description for panel in panels])
    return canvas.finish(f"Diagnostics for {shortened(response_name(fit))}: {shown}.", [rows.note, *notes])


def residual_points(fit: Fit, influence: bool = False) -> PlottedRows:
    if fit.is_perfect:
        raise LinmodError("The model fits every row exactly, so there are no residuals to plot.")
    return points(fit, influence)


def _against(ax: Axes, rows: PlottedRows, x: Floats, y: Floats, sizes: Floats) -> None:
    scatter(ax, x, y, rows.random)
    trend(ax, x, y, rows.random)
    ax.margins(0.06, 0.08)
    label_extremes(ax, x, y, sizes, rows.measures.row, rows.name_of)


def _residuals(ax: Axes, fit: Fit, rows: PlottedRows) -> str:
    each = rows.measures
    zero_line(ax)
    _against(ax, rows, each.fitted, each.residual, np.abs(each.residual))
    name_axes(ax, "Fitted values", "Residuals", "Residuals vs fitted")
    return "As in R, plain residuals are unweighted and standardized ones are weighted." if fit.options.weights else ""


def _normal_quantiles(ax: Axes, fit: Fit, rows: PlottedRows) -> str:
    standardised, count = rows.measures.standardised, rows.total - rows.alone
    sample = np.sort(standardised[rows.random & ~np.isnan(standardised)])
    values, ranks = sample, np.arange(1.0, len(sample) + 1)
    if rows.sampled:
        # The tails have their true ranks, and the sample is spread over the ranks between them.
        low, high = np.array_split(rows.tails, 2)
        middle = sample[(sample > low[-1]) & (sample < high[0])]
        between = len(low) + 0.5 + (np.arange(len(middle)) + 0.5) * (count - len(rows.tails)) / max(len(middle), 1)
        values = np.concatenate([low, middle, high])
        ranks = np.concatenate([np.arange(len(low)) + 1, between, count - np.arange(len(high))[::-1]])
    quantiles = plotting_positions(ranks, count)
    ax.fill_between(*envelope(fit, rows), color=FAINT, alpha=0.3, linewidth=0, gid="envelope", zorder=0.5)
    scatter(ax, quantiles, values, np.ones(len(values), bool), crowd=min(len(values), 1_000))
    first, third = zip(ndtri([0.25, 0.75]), np.quantile(sample, [0.25, 0.75]), strict=True)
    ax.axline(first, third, color=GREY, linewidth=0.9, linestyle="--", gid="quartiles", zorder=1)
    ax.margins(0.06, 0.08)
    label_extremes(ax, quantiles, values, np.abs(values), _rows_at_ends(rows, len(values)), rows.name_of)
    name_axes(ax, "Theoretical quantiles", _STANDARDISED, "Normal Q-Q")
    note = f"Shaded: with normal errors, {percent(COVERAGE)} of simulated Q-Q plots lie wholly inside."
    return f"{note} The plot's tails show every row; the sample between them may stray." if rows.sampled else note


def _rows_at_ends(rows: PlottedRows, count: int) -> Floats:
    """The row numbers of `count` sorted residuals. Only the ends are right, and only they can be labelled."""
    standardised = rows.measures.standardised
    ordered = rows.measures.row[np.argsort(standardised, kind="stable")][: np.count_nonzero(~np.isnan(standardised))]
    half = min(count, len(ordered)) // 2
    return np.concatenate([ordered[:half], np.resize(ordered[half], count - 2 * half), ordered[len(ordered) - half :]])


def _scale_location(ax: Axes, fit: Fit, rows: PlottedRows) -> str:
    sizes = np.sqrt(np.abs(rows.measures.standardised))
    ax.set_ylim(0, 1.08 * np.nanmax(sizes))
    _against(ax, rows, rows.measures.fitted, sizes, sizes)
    name_axes(ax, "Fitted values", f"√|{_STANDARDISED}|", "Scale-location")
    return ""


def _cooks_distance(ax: Axes, fit: Fit, rows: PlottedRows) -> str:
    each = rows.measures
    numbered = not np.isnan(each.row).any()
    places = each.row if numbered else np.random.default_rng(0).permutation(len(each.row)).astype(np.float64)
    ax.vlines(places, 0, each.cook, color=BLUE, linewidth=1, gid="spikes", rasterized=rows.sampled)
    ax.set_ylim(0, 1.12 * np.fmax.reduce(each.cook, initial=0) or 1)
    ax.xaxis.set_major_locator(MaxNLocator(5, steps=[1, 2, 5, 10], integer=True))
    label_extremes(ax, places, each.cook, each.cook, each.row, rows.name_of)
    name_axes(ax, "Row" if numbered else "Rows, in no set order", _COOK, _COOK)
    return ""


def _leverage(ax: Axes, fit: Fit, rows: PlottedRows) -> str:
    each = rows.measures
    leverage = np.where(np.isnan(each.standardised), np.nan, each.leverage)
    zero_line(ax)
    if np.ptp(each.leverage) <= 1e-10 * each.leverage.mean() and _by_levels(ax, fit, rows):
        return "Every row has the same leverage, so the levels take its place."
    ax.set_xlim(0, 1.08 * np.nanmax(leverage) or 1)
    _against(ax, rows, leverage, each.standardised, each.cook)
    name_axes(ax, "Leverage", _STANDARDISED, "Residuals vs leverage")
    rank = fit.nobs - fit.df_residual  # absorbed effects count too
    return f"Dashed curves mark {_COOK} 0.5 (inner) and 1." if rank and _draw_contours(ax, rank) else ""


def _draw_contours(ax: Axes, rank: int) -> bool:
    """Returns whether any of them is in view."""
    (low, high), right = ax.set_ylim(ax.get_ylim()), min(ax.get_xlim()[1], 1.0)
    leverage, in_view = np.geomspace(right / 1e4, right, 400), False
    curves = np.sqrt(np.outer(_CONTOURS, rank * (1 - leverage) / leverage))
    apart = np.ptp(curves[:, -1]) > 0.05 * (high - low)  # the curves meet at leverage 1, and so would their labels
    for distance, upper in zip(_CONTOURS, curves, strict=True):
        for curve in (upper, -upper):
            ax.plot(leverage, curve, color=FAINT, linewidth=0.9, linestyle="--", gid=f"cook {distance:g}", zorder=1)
            if low < curve[-1] < high:
                in_view = True
                text = f"{distance:g}" if apart else ""
                ax.annotate(text, (right, curve[-1]), (2, 0), "data", "offset points", va="center", **_CONTOUR_LABEL)
    return in_view


def _by_levels(ax: Axes, fit: Fit, rows: PlottedRows) -> bool:
    """As in R, a balanced design shows its cells instead. Returns whether the model has any."""
    columns = [summarise_predictors(fit)[name] for name in predictor_names(fit)]
    factors = [column for column in columns if isinstance(column, FactorSummary)]
    codes = np.array([rows.predictors[factor.name] for factor in factors]).T
    if not factors or np.isnan(codes).any():
        return False
    cells, places = np.unique(codes.astype(np.intp), axis=0, return_inverse=True)
    labels = [":".join(factor.levels[code] for factor, code in zip(factors, cell, strict=True)) for cell in cells]
    mark_levels(ax, ax.xaxis, labels)
    standardised = rows.measures.standardised
    _against(ax, rows, places.astype(np.float64), standardised, np.abs(standardised))
    name_axes(ax, ":".join(factor.name for factor in factors), _STANDARDISED, "Residuals vs factor levels")
    return True


def _cook_and_leverage(ax: Axes, fit: Fit, rows: PlottedRows) -> str:
    each = rows.measures
    odds = each.leverage / np.where(np.isnan(each.standardised), np.nan, 1 - each.leverage)
    right, top = 1.08 * np.nanmax(odds) or 1.0, 1.12 * np.fmax.reduce(each.cook, initial=0) or 1.0
    ax.set(xlim=(0, right), ylim=(0, top))
    _against(ax, rows, odds, each.cook, each.cook)
    for size in (1, 2, 3):
        slope = size**2 / max(fit.nobs - fit.df_residual, 1)
        ax.axline((0, 0), (right, slope * right), color=FAINT, linewidth=0.9, linestyle="--", zorder=1)
    name_axes(ax, "Leverage / (1 − leverage)", _COOK, f"{_COOK} vs leverage")
    return "Dashed rays mark standardized residuals of 1, 2 and 3."


class _Panel(NamedTuple):
    name: str
    description: str
    draw: Callable[[Axes, Fit, PlottedRows], str]  # returns a note for the caption


_PANELS = (  # in R's order
    _Panel("residuals", "residuals against fitted values", _residuals),
    _Panel("qq", "a normal quantile plot", _normal_quantiles),
    _Panel("scale", "the size of the residuals against fitted values", _scale_location),
    _Panel("cooks", "Cook's distance for each row", _cooks_distance),
    _Panel("leverage", "residuals against leverage", _leverage),
    _Panel("cooks_leverage", "Cook's distance against leverage", _cook_and_leverage),
)


def _chosen(which: int | str | Sequence[int | str] | None) -> list[_Panel]:
    known = {key: panel for number, panel in enumerate(_PANELS, 1) for key in (str(number), panel.name)}
    if which is None:
        which = (1, 2, 3, 5)
    keys = list(which) if isinstance(which, Iterable) and not isinstance(which, str) else [which]
    if not keys or not all(isinstance(key, str | Integral) and str(key).lower() in known for key in keys):
        choices = ", ".join(f"{number} or '{panel.name}'" for number, panel in enumerate(_PANELS, 1))
        raise LinmodError(f"which must be one or a list of these, not {which!r}: {choices}.")
    return list(dict.fromkeys(known[str(key).lower()] for key in keys))
