"""The data and the fitted line, curve or means, with their intervals."""

from __future__ import annotations

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.lines import Line2D

from linmod.arrays import Floats
from linmod.fit import Fit
from linmod.inference.predictors.summaries import FactorSummary, NumericSummary
from linmod.plots.axes import coordinates, jittered, mark, mark_levels, response_name
from linmod.plots.canvas import BLUE, COLOURS, GREY, SHAPES, Canvas, name_axes
from linmod.plots.curves import Bands, Column, Group, choose_axes, groups_of, holding
from linmod.plots.lettering import SMALL, fitted, literal, percent, shortened
from linmod.plots.marks import scatter
from linmod.plots.plotted_rows import PlottedRows, points

_STEPS = 100
_LAYER_ROWS = 1_000
_FEWEST_FOR_RANGE = 30  # sampled rows of a level that tell how far it reaches
_MOST_PREDICTION_BANDS = 3
_LOW_TO_HIGH = ("#E69F00", "#009E73", "#332288")  # in order of lightness too
_LEGEND_WIDTH = 1.5  # inches


class _Style(NamedTuple):
    colour: str
    shape: str


def plot_fit(
    fit: Fit,
    x: str | None = None,
    by: str | None = None,
    level: float = 0.95,
    residuals: bool = False,
    ax: Axes | None = None,
) -> Figure:
    rows = points(fit)
    across, split = choose_axes(fit, x, by)
    groups, grouping_note = groups_of(split, rows)
    held = holding(fit, rows, across, split)
    bands, response = Bands(fit, rows, held, level), response_name(fit)
    canvas = Canvas(1, 1, (6.4, 4.2), ax)
    panel = _Facet(canvas.panel(), rows, bands, len(groups), residuals)

    styles = _styles(split, len(groups))
    for position, (group, style) in enumerate(zip(groups, styles, strict=True)):
        if isinstance(across, NumericSummary):
            panel.draw_curve(across, group, style, own_range=isinstance(split, FactorSummary))
        else:
            panel.draw_means(across, group, style, position)
    if split and panel.distinct:
        _legend(panel.ax, split.name, groups, styles)
    elif split:
        grouping_note = (
            grouping_note or f"The fit is shown for each of the {len(groups)} levels of {shortened(split.name)}."
        )
    if across:
        mark(panel.ax, panel.ax.xaxis, across)
    else:
        mark_levels(panel.ax, panel.ax.xaxis, ["All rows"])
    name_axes(panel.ax, across.name if across else "", response)

    notes = [panel.key(fit, level, curves=isinstance(across, NumericSummary)), grouping_note, held.note]
    if panel.gaps:
        notes.append("The fit is left out where the model cannot predict.")
    if panel.untested and fit.covariance.robust:
        notes.append("The fit has no interval where its robust variance is zero.")
    if residuals:
        notes.append("Segments join each point to its own fitted value.")
    if np.ptp(rows.measures.weight):
        notes.append("Larger points weigh more.")
    against = f" against {shortened(across.name)}" if across else ""
    for_each = f", by {shortened(split.name)}" if split else ""
    return canvas.finish(f"Observed and fitted {shortened(response)}{against}{for_each}.", [*notes, rows.note])


def _styles(by: Column | None, count: int) -> list[_Style]:
    if count > len(COLOURS):
        return [_Style(BLUE, SHAPES[0])] * count
    colours = _LOW_TO_HIGH if isinstance(by, NumericSummary) and count == len(_LOW_TO_HIGH) else COLOURS
    return list(map(_Style, colours[:count], SHAPES))


@dataclass
class _Facet:
    ax: Axes
    rows: PlottedRows
    bands: Bands
    groups: int
    segments: bool
    gaps: bool = False  # whether some prediction could not be made
    untested: bool = False  # whether some prediction has no interval

    @property
    def distinct(self) -> bool:
        """Whether the groups are few enough for a colour and an interval each."""
        return self.groups <= len(COLOURS)

    def draw_curve(self, across: NumericSummary, group: Group, style: _Style, own_range: bool) -> None:
        """A level's line spans only its own rows, so that it claims nothing where there are none."""
        values = self.rows.predictors[across.name]
        self._draw_points(coordinates(across, values), group, style)
        own_range &= not self.rows.sampled or bool(np.count_nonzero(group.members) >= _FEWEST_FOR_RANGE)
        spanned = values[group.members & ~np.isnan(values) if own_range else ~np.isnan(values)]
        if not spanned.size:
            return
        # Quantiles add steps where the rows are dense, which is where a log or a spline bends.
        shares = np.linspace(0, 1, _STEPS + 1)
        grid = np.union1d(np.linspace(spanned.min(), spanned.max(), _STEPS + 1), np.quantile(spanned, shares))
        mean, low, high, *new = self._predict({**group.setting, across.name: grid})
        x, colour = coordinates(across, grid), style.colour
        if len(grid) == 1:
            self._draw_intervals(x, mean, low, high, style)
        elif not self.distinct:
            self.ax.plot(x, mean, color=GREY, linewidth=0.7, alpha=0.6, gid="fit", zorder=3)
        else:
            self.ax.plot(x, mean, color=colour, linewidth=1.8, gid="fit", zorder=3)
            self.ax.fill_between(x, low, high, color=colour, alpha=0.2, linewidth=0, gid="confidence", zorder=1)
            for edge in new if self.groups <= _MOST_PREDICTION_BANDS and not np.isnan(new).all() else ():
                self.ax.plot(x, edge, color=colour, linewidth=0.8, linestyle=(0, (5, 3)), gid="prediction", zorder=3)

    def draw_means(self, across: FactorSummary | None, group: Group, style: _Style, position: int) -> None:
        """Groups stand side by side within each level."""
        width = 0.7 / self.groups
        shift = (position - (self.groups - 1) / 2) * width if self.distinct else 0.0
        places = self.rows.predictors[across.name] if across else np.zeros(len(group.members))
        self._draw_points(jittered(places + shift, 0.55 * width), group, style, faint=True)
        mean, low, high, *_ = self._predict(group.setting | ({across.name: across.levels} if across else {}))
        x = np.arange(len(mean), dtype=np.float64) + shift
        if not self.distinct:  # with a dash, so that a mean between empty cells still shows
            self.ax.plot(x, mean, "_-", color=GREY, linewidth=0.7, alpha=0.6, gid="fit", zorder=3)
            return
        if self.groups > 1:
            self.ax.plot(x, mean, color=style.colour, linewidth=0.8, alpha=0.7, zorder=3)
        self._draw_intervals(x, mean, low, high, style)

    def key(self, fit: Fit, level: float, curves: bool) -> str:
        if not fit.df_residual:
            return "The model fits every row exactly, so there are no intervals."
        if not self.distinct:
            return ""
        kind = f"{percent(level)} {'robust ' if fit.covariance.robust else ''}confidence"
        if not curves:
            return f"Fitted means with {kind} intervals."
        if fit.covariance.robust or self.groups > _MOST_PREDICTION_BANDS:
            return f"Shaded: {kind} band."
        return f"Shaded: {kind} band. Dashed: {percent(level)} prediction band{self.bands.weight_note}."

    def _predict(self, setting: dict[str, object]) -> Floats:
        values = self.bands(setting)
        self.gaps |= bool(np.isnan(values[0]).any())
        self.untested |= bool((np.isnan(values[1]) & ~np.isnan(values[0])).any())
        return values

    def _draw_intervals(self, x: Floats, mean: Floats, low: Floats, high: Floats, style: _Style) -> None:
        size = float(np.interp(len(x) * self.groups, (15, 100), (7, 2.5)))
        colour = style.colour if self.groups > 1 else "black"
        self.ax.vlines(x, low, high, color=colour, linewidth=size / 4, gid="confidence", zorder=4)
        self.ax.plot(x, mean, style.shape, color=colour, ms=size, mec="black", mew=size / 10, gid="fit", zorder=5)

    def _draw_points(self, x: Floats, group: Group, style: _Style, faint: bool = False) -> None:
        each, members = self.rows.measures, group.members
        scales, crowd = np.clip(each.weight / np.median(each.weight), 0.2, 5), len(x) * (4 if faint else 1)
        # Crowded groups are drawn in alternating layers, or the last would hide the others.
        layers = min(len(x) // _LAYER_ROWS + 1, 6) if self.groups > 1 and self.distinct else 1
        for layer in range(layers):
            part = np.flatnonzero(members)[layer::layers]
            look = {"color": style.colour, "marker": style.shape, "zorder": 2 + layer / layers}
            scale = scales[part] if np.ptp(scales) else 1.0
            scatter(self.ax, x[part], each.response[part], self.rows.random[part], crowd, scale, **look)
        if self.segments:
            ends = (x[members], each.fitted[members], each.response[members])
            alpha = float(np.interp(np.log10(len(x)), (2, 4), (0.5, 0.05)))
            self.ax.vlines(*ends, style.colour, lw=0.7, alpha=alpha, gid="residuals", rasterized=self.rows.sampled)


def _legend(ax: Axes, title: str, groups: list[Group], styles: list[_Style]) -> None:
    """Beside the panel, where it can cover nothing."""
    handles = [Line2D([], [], color=colour, marker=shape, markersize=5, linewidth=1.5) for colour, shape in styles]
    # matplotlib drops a label that begins with an underscore, so the texts are set afterwards.
    legend = ax.legend(
        handles, [""] * len(groups), loc="upper left", bbox_to_anchor=(1, 1), frameon=False, alignment="left"
    )
    legend.set_title(fitted(title, _LEGEND_WIDTH, SMALL, 3))
    legend.get_title().set(fontweight="bold", **literal(SMALL))
    for text, group in zip(legend.get_texts(), groups, strict=True):
        text.set(text=fitted(group.label, _LEGEND_WIDTH - 0.3, SMALL), **literal(SMALL))
