"""The data and the marginal means along a predictor, as a line, a curve or a mean per level, with their intervals."""

from __future__ import annotations

from dataclasses import dataclass, field
from typing import Any, NamedTuple

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.lines import Line2D

from linmod.arrays import Floats, Mask
from linmod.errors import LinmodError
from linmod.fit import Fit
from linmod.functions import as_numbers, evaluate
from linmod.inference.distributions import t_multiplier
from linmod.inference.predictors.summaries import FactorSummary, NumericSummary, columns_in, summarise_predictors
from linmod.plots.axes import Horizontal, Vertical, jittered, predictor_names
from linmod.plots.canvas import BLUE, COLOURS, GREY, SHAPES, Canvas, name_axes
from linmod.plots.curves import Column, Group, choose_axes, choose_facet, groups_of, is_aliased, offset_names, partners
from linmod.plots.lettering import SMALL, fitted, literal, percent, shortened
from linmod.plots.marks import scatter
from linmod.plots.plotted_rows import PlottedRows, points
from linmod.plots.profiles import Profile, setting_note, without_aliased, without_confounded
from linmod.printing.phrases import listed

_LAYER_ROWS = 1_000
_MOST_GROUPS, _MOST_FACETS = 200, 12
_MOST_PREDICTION_BANDS = 3
_LOW_TO_HIGH = ("#E69F00", "#009E73", "#332288")  # in order of lightness too
_LEGEND_WIDTH = 1.5  # inches


class _Style(NamedTuple):
    colour: str
    shape: str


class _Line(NamedTuple):
    profile: Profile
    members: Mask
    means: Floats  # at each member's own place on the line


def plot_fit(
    fit: Fit,
    x: str | None = None,
    by: str | None = None,
    level: float = 0.95,
    residuals: bool = False,
    ax: Axes | None = None,
    *,
    facet: str | None = None,
    raw: bool = False,
) -> Figure:
    rows = points(fit)
    across, split = choose_axes(fit, x, by, facet)
    if facet is not None and ax is not None:
        raise LinmodError("ax= holds one panel, and facet= needs several. Leave one of them out.")
    third = choose_facet(fit, across, split, facet) if ax is None else None
    varied = [column.name for column in (across, split, third) if column]
    groups, grouping_note = groups_of(split, rows, _MOST_GROUPS)
    facets, facet_note = groups_of(third, rows, _MOST_FACETS)
    horizontal = Horizontal.of(fit, across, rows)
    lines, others, notes = _lines(fit, rows, horizontal, varied, facets, groups)
    between = any(
        isinstance(column, NumericSummary) and len(np.unique(rows.predictors[column.name])) > len(own)
        for column, own in ((split, groups), (third, facets))
    )
    adjustable = bool(others or between or fit.absorbed)
    inestimable = all(np.isnan(line.means).all() for own in lines for line in own)
    raw |= inestimable
    painter = _Painter(fit, rows, horizontal, Vertical.of(fit), level, len(groups), adjustable and not raw, residuals)
    painter.predicts &= not (adjustable and raw)

    columns = 2 if len(facets) == 4 else min(len(facets), 3 if len(facets) < 10 else 4)
    size = (6.4, 4.2) if len(facets) == 1 else (max(7.2 / columns, 2.9), 3.6 if len(facets) == columns else 2.9)
    canvas, styles = Canvas(len(facets), columns, size, ax), _styles(split, len(groups))
    panels = [canvas.panel(position) for position in range(len(facets))]
    if split and painter.distinct:
        _legend(panels[columns - 1], split.name, groups, styles)
    elif split and not grouping_note:
        grouping_note = f"The fit is shown for each of the {len(groups)} levels of {shortened(split.name)}."
    for position, (panel, own, each) in enumerate(zip(panels, lines, facets, strict=True)):
        for turn, (line, style) in enumerate(zip(own, styles, strict=True)):
            painter.draw(panel, line, style, turn, only_occupied=between)
        name_axes(panel, across.name if across else "", "" if position % columns else painter.vertical.name)
        if third:
            title = fitted(f"{third.name} = {each.label}", size[0] - 0.7, SMALL + 1)
            panel.set_title(title, loc="left", **literal(SMALL + 1))
    painter.vertical.mark(panels)
    horizontal.mark(panels)

    if adjustable:
        adjusted = "Points are adjusted to match: each is the fit there plus its own residual."
        notes.append("Points are as observed, not adjusted." if raw else adjusted)
    notes = [painter.key(), grouping_note, facet_note, *notes, *painter.notes, horizontal.note, painter.vertical.note]
    if inestimable:
        notes = ["The model cannot estimate these means, so only the observations are drawn.", horizontal.note]
    against = f" against {shortened(across.name)}" if across else ""
    for_each = f", by {listed(list(map(shortened, varied[1:])))}" if varied[1:] else ""
    description = f"{'Adjusted' if painter.adjusted else 'Observed'} and fitted {shortened(painter.vertical.name)}"
    return canvas.finish(f"{description}{against}{for_each}.", [*notes, rows.weight_note, rows.note])


def _lines(
    fit: Fit, rows: PlottedRows, horizontal: Horizontal, varied: list[str], facets: list[Group], groups: list[Group]
) -> tuple[list[list[_Line]], list[Column], list[str]]:
    """The lines of each facet, the predictors that do not vary, and notes on what becomes of those."""
    described = summarise_predictors(fit)
    names = dict.fromkeys([*predictor_names(fit), *offset_names(fit)])
    others = [described[name] for name in names if name not in varied and not is_aliased(fit, name)]
    reduced, aliased_note = without_aliased(fit, varied)

    def lines_at(model: Fit, held: dict[str, str]) -> tuple[list[list[_Line]], int]:
        def line(facet: Group, group: Group) -> _Line:
            profile = Profile(model, horizontal.column, held | facet.setting | group.setting)
            members = facet.members & group.members
            return _Line(profile, members, profile.means(horizontal.values[members]))

        lines = [[line(facet, group) for group in groups] for facet in facets]
        return lines, sum(int(np.isnan(each.means).sum()) for own in lines for each in own)

    held: dict[str, str] = {}
    lines, missing = lines_at(reduced, held)
    if missing and not aliased_note and (simpler := without_confounded(fit))[1]:
        reduced, aliased_note = simpler
        lines, missing = lines_at(reduced, held)
    if missing and (factors := [column for column in others if isinstance(column, FactorSummary)]):
        # An average over cells of which some are empty cannot be estimated, but the commonest cell may be.
        codes = np.nan_to_num([rows.predictors[factor.name] for factor in factors]).astype(np.intp)
        cells, counts = np.unique(codes, axis=1, return_counts=True)
        cell = {each.name: each.levels[code] for each, code in zip(factors, cells[:, counts.argmax()], strict=True)}
        if (retried := lines_at(reduced, cell))[1] < missing:
            lines, held = retried[0], cell
    notes = [setting_note(others, held), aliased_note]
    if fit.absorbed:
        labels = listed(list(map(shortened, fit.absorbed.labels)))
        notes.append(
            f"The effects of {labels} are at their average, and intervals are for the change from the average row."
        )
    if hidden := [name for name in partners(fit, varied[0]) if name not in varied] if varied else []:
        notes.append(f"The effect of {shortened(varied[0])} also varies with {listed(list(map(shortened, hidden)))}.")
    return lines, others, notes


def _styles(by: Column | None, count: int) -> list[_Style]:
    if count > len(COLOURS):
        return [_Style(BLUE, SHAPES[0])] * count
    colours = _LOW_TO_HIGH if isinstance(by, NumericSummary) and count == len(_LOW_TO_HIGH) else COLOURS
    return list(map(_Style, colours[:count], SHAPES))


@dataclass
class _Painter:
    fit: Fit
    rows: PlottedRows
    horizontal: Horizontal
    vertical: Vertical
    level: float
    groups: int
    adjusted: bool
    segments: bool
    predicts: bool = field(init=False)  # whether a curve has a band for a new observation
    weight_note: str = ""
    notes: list[str] = field(default_factory=list)

    def __post_init__(self) -> None:
        unknown = self.fit.covariance.robust or self.binary or not self.fit.can("level errors")
        self.predicts = not unknown and self.groups <= _MOST_PREDICTION_BANDS
        if self.segments:
            self.notes.append("Segments are the residuals.")

    @property
    def binary(self) -> bool:
        return len(np.unique(self.rows.measures.response)) == 2 < self.rows.total

    @property
    def distinct(self) -> bool:
        """Whether the groups are few enough for a colour and an interval each."""
        return self.groups <= len(COLOURS)

    def draw(self, ax: Axes, line: _Line, style: _Style, turn: int, only_occupied: bool) -> None:
        if self.horizontal.levels:
            self._draw_means(ax, line, style, turn, only_occupied)
        else:
            self._draw_curve(ax, line, style)

    def key(self) -> str:
        if not self.fit.df_residual:
            return "The model fits every row exactly, so there are no intervals."
        if not self.distinct:
            return ""
        kind = f"{percent(self.level)} {'robust ' if self.fit.covariance.robust else ''}confidence"
        if self.horizontal.levels:
            return f"Fitted means with {kind} intervals."
        dashed = f" Dashed: {percent(self.level)} prediction band{self.weight_note}." if self.predicts else ""
        return f"Shaded: {kind} band.{dashed}"

    def _draw_curve(self, ax: Axes, line: _Line, style: _Style) -> None:
        """A line spans only its own rows, so that it claims nothing where there are none."""
        self._draw_points(ax, self.horizontal.places(), line, style)
        if not (grid := self.horizontal.grid(line.members)).size:
            return
        band, x, colour = self._band(line.profile, grid), self.horizontal.place(grid), style.colour
        mean, low, high = self.vertical.place(band[:3])
        if len(grid) == 1:
            self._draw_intervals(ax, x, mean, low, high, style)
        elif not self.distinct:
            ax.plot(x, mean, color=GREY, linewidth=0.7, alpha=0.6, gid="fit", zorder=3)
        else:
            ax.plot(x, mean, color=colour, linewidth=1.8, gid="fit", zorder=3)
            ax.fill_between(x, low, high, color=colour, alpha=0.2, linewidth=0, gid="confidence", zorder=1)
            if self.predicts:
                spread = np.hypot(band[3], self.fit.covariance.sigma / np.sqrt(self._weights(line.profile, grid)))
                reach = t_multiplier(self.level, self.fit.covariance.df) * spread
                for edge in self.vertical.place(np.array([band[0] - reach, band[0] + reach])):
                    ax.plot(x, edge, color=colour, linewidth=0.8, linestyle=(0, (5, 3)), gid="prediction", zorder=3)

    def _draw_means(self, ax: Axes, line: _Line, style: _Style, turn: int, only_occupied: bool) -> None:
        """Groups stand side by side within each level."""
        width = 0.7 / self.groups
        shift = (turn - (self.groups - 1) / 2) * width if self.distinct else 0.0
        places = self.horizontal.place(self.horizontal.values)
        self._draw_points(ax, jittered(places + shift, 0.55 * width), line, style, faint=True)
        grid = self.horizontal.grid(line.members)
        mean, low, high = band = self.vertical.place(self._band(line.profile, grid)[:3])
        if only_occupied and not self.rows.sampled:  # a level may have no rows near this value of a number
            band[:, ~np.isin(grid, self.horizontal.values[line.members])] = np.nan
        x = self.horizontal.place(grid) + shift
        if not self.distinct:  # with a dash, so that a mean between empty cells still shows
            ax.plot(x, mean, "_-", color=GREY, linewidth=0.7, alpha=0.6, gid="fit", zorder=3)
            return
        if self.groups > 1:
            ax.plot(x, mean, color=style.colour, linewidth=0.8, alpha=0.7, zorder=3)
        self._draw_intervals(ax, x, mean, low, high, style)

    def _band(self, profile: Profile, grid: Floats) -> Floats:
        # Errors are most of the cost, and many lines are drawn without them.
        band = profile.band(grid, self.level) if self.distinct else np.tile(profile.means(grid), (4, 1))
        if np.isnan(band[0]).any():
            self.notes.append("The fit is left out where the model cannot predict.")
        if self.fit.covariance.robust and (np.isnan(band[1]) & ~np.isnan(band[0])).any():
            self.notes.append("The fit has no interval where its robust variance is zero.")
        observed = self.rows.measures.response
        if self.binary and ((band[0] < observed.min() - 1e-9) | (band[0] > observed.max() + 1e-9)).any():
            self.notes.append("The response has two values, and the fit goes beyond them.")
        return band

    def _weights(self, profile: Profile, grid: Floats) -> Floats | float:
        """Those of new observations: the fit's own expression if the line decides it, and otherwise a typical one."""
        if (weights := self.fit.specification.weights) is None:
            return 1.0
        assert profile.across
        setting: dict[str, Any] = {**profile.setting, profile.across.name: grid}
        if {*columns_in(weights.node, self.fit.schema)} <= setting.keys():
            return as_numbers(evaluate(weights.node, summarise_predictors(self.fit).batch(setting)))
        median = float(np.median(self.rows.measures.weight[self.rows.random]))
        self.weight_note = f" at the median weight, {median:.3g}"
        return median

    def _draw_intervals(self, ax: Axes, x: Floats, mean: Floats, low: Floats, high: Floats, style: _Style) -> None:
        size = float(np.interp(len(x) * self.groups, (15, 100), (7, 2.5)))
        colour = style.colour if self.groups > 1 else "black"
        ax.vlines(x, low, high, color=colour, linewidth=size / 4, gid="confidence", zorder=4)
        ax.plot(x, mean, style.shape, color=colour, ms=size, mec="black", mew=size / 10, gid="fit", zorder=5)

    def _draw_points(self, ax: Axes, places: Floats, line: _Line, style: _Style, faint: bool = False) -> None:
        each, members = self.rows.measures, line.members
        ends = [line.means, line.means + each.residual[members]]
        if not self.adjusted:
            ends = [each.fitted[members], each.response[members]]
        elif np.isnan(line.means).any():
            self.notes.append("Points that cannot be adjusted are left out; raw=True shows them.")
        (feet, y), x = self.vertical.place(np.array(ends)), places[members]
        random, scales, crowd = self.rows.random[members], self.rows.sizes[members], len(places) * (4 if faint else 1)
        # Crowded groups are drawn in alternating layers, or the last would hide the others.
        layers = min(len(places) // _LAYER_ROWS + 1, 6) if self.groups > 1 and self.distinct else 1
        for layer in range(layers):
            part, look = slice(layer, None, layers), {"color": style.colour, "marker": style.shape}
            scatter(ax, x[part], y[part], random[part], crowd, scales[part], zorder=2 + layer / layers, **look)
        if self.segments:
            alpha = float(np.interp(np.log10(len(places)), (2, 4), (0.5, 0.05)))
            ax.vlines(x, feet, y, style.colour, lw=0.7, alpha=alpha, gid="residuals", rasterized=self.rows.sampled)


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
