"""A variable along an axis, whether it holds numbers, their logarithms, dates or levels."""

from __future__ import annotations

import math
from collections.abc import Sequence
from dataclasses import dataclass
from datetime import UTC, datetime

import numpy as np
from matplotlib import dates
from matplotlib.axes import Axes
from matplotlib.axis import Axis
from matplotlib.ticker import FuncFormatter, LogLocator, MaxNLocator, NullLocator

from linmod.arrays import Floats, Mask
from linmod.data.batch import zone_of
from linmod.data.labels import SECONDS_PER_DAY
from linmod.data.zones import zone_named
from linmod.fit import Fit
from linmod.formula import Call, Constant, Name, Node
from linmod.inference.predictors.summaries import FactorSummary, NumericSummary, columns_in
from linmod.plots.canvas import room
from linmod.plots.lettering import SMALL, fitted, literal, shortened, width_of
from linmod.plots.plotted_rows import PlottedRows

_LINE_HEIGHT = SMALL * 1.5 / 72  # inches that a label needs when it is stacked beside others
_LONGEST_LABEL = 1.1  # inches
_PADDING = 0.12  # inches between labels
_LONGEST_CODE = 3  # letters in labels that are thinned out rather than slanted
_END = 0.5  # of the space between levels, left beyond the first and the last
_JITTER_STREAM = 7_919  # a plain seed would repeat the numbers of data simulated with it, and so draw a false trend
_LEVEL_SPREAD = 0.4  # of the space between levels, over which a level's points are jittered
_STEPS = 100  # along a curve
_MOST_DISCRETE, _FEWEST_PILED = 15, 8  # distinct values, and mean rows at each, for which numbers are jittered
_LOG_BASES = {"log": math.e, "log2": 2.0, "log10": 10.0}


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
    return places + np.random.default_rng([_JITTER_STREAM, seed]).uniform(-spread / 2, spread / 2, len(places))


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


def _logged_column(node: Node) -> tuple[str, float] | None:
    """The column and the base, if this is the logarithm of a plain column."""
    if not isinstance(node, Call) or node.function not in _LOG_BASES:
        return None
    column, *rest = node.arguments
    if not isinstance(column, Name):
        return None
    base = _LOG_BASES[node.function] if not rest else rest[0].value if isinstance(rest[0], Constant) else None
    return (column.name, float(base)) if isinstance(base, int | float) and base > 1 else None


def _only_logged(node: Node, name: str) -> bool:
    """Whether the expression sees nothing of the column but its logarithm."""
    if isinstance(node, Call):
        return bool(_logged_column(node)) or all(_only_logged(each, name) for each in node.arguments)
    return not (isinstance(node, Name) and node.name == name)


def _mark_logarithms(ax: Axes, axis: Axis) -> None:
    """Ticks are plain numbers in the data's units. Call this once everything is drawn."""
    across = axis is ax.xaxis
    (ax.set_xscale if across else ax.set_yscale)("log")
    low, high = ax.get_xlim() if across else ax.get_ylim()
    decades, most = math.log10(high / low), max(int(room(ax)[not across] / (0.6 if across else 0.3)), 3)
    if decades < 0.9:
        axis.set_major_locator(MaxNLocator(min(most, 6), steps=[1, 2, 5, 10]))
    else:
        steps = (1, 2, 5) if 3 * decades <= most + 1 else (1, 3) if 2 * decades <= most + 1 else (1,)
        axis.set_major_locator(LogLocator(subs=steps, numticks=most + 2 if len(steps) == 1 else 99))
    axis.set_minor_locator(NullLocator())
    axis.set_major_formatter(FuncFormatter(lambda value, _: f"{value:,.10g}" if value < 1e7 else f"{value:g}"))


def share_limits(panels: Sequence[Axes], axis: str) -> None:
    """Give every panel the limits that hold them all, along "x" or "y"."""
    if len(panels) > 1 and (drawn := [ax for ax in panels if np.isfinite(ax.dataLim.get_points()).all()]):
        limits = np.array([getattr(ax, f"get_{axis}lim")() for ax in drawn])
        for ax in panels:
            ax.set(**{f"{axis}lim": (limits.min(), limits.max())})


@dataclass(frozen=True)
class Vertical:
    """The response. The logarithm of a column is drawn in that column's units, on a log axis."""

    name: str
    base: float | None

    @classmethod
    def of(cls, fit: Fit) -> Vertical:
        return cls(*_logged_column(fit.terms.response.node) or (response_name(fit), None))

    @property
    def note(self) -> str:
        return "The vertical axis is logarithmic, so the fit is a geometric mean." if self.base else ""

    @np.errstate(over="ignore")
    def place(self, values: Floats) -> Floats:
        return self.base**values if self.base else values

    def mark(self, panels: Sequence[Axes]) -> None:
        for ax in panels if self.base else ():
            ax.set_yscale("log")
        share_limits(panels, "y")
        for ax in panels if self.base else ():
            _mark_logarithms(ax, ax.yaxis)


@dataclass(frozen=True)
class Horizontal:
    """The predictor that a fit is drawn along, or None if the model has none."""

    column: NumericSummary | FactorSummary | None
    values: Floats  # of the plotted rows: numbers, or positions among a factor's levels
    levels: Sequence[str] = ()  # none if it is drawn as a number
    first: float = 0.0  # the value of the first level
    logged: bool = False
    spread: float = 0.0  # of the jitter of numbers that take few values

    @classmethod
    def of(cls, fit: Fit, column: NumericSummary | FactorSummary | None, rows: PlottedRows) -> Horizontal:
        if column is None:
            return cls(None, np.zeros(len(rows.random)), ["All rows"])
        values = rows.predictors[column.name]
        if isinstance(column, FactorSummary):
            return cls(column, values, column.levels)
        if column.two_valued and column.max - column.min == 1 and not column.min % 1:  # a code, with nothing between
            return cls(column, values, [column.spell(column.min), column.spell(column.max)], column.min)
        nodes = [each.node for each in (*fit.specification.variables, *fit.specification.offsets)]
        logged = column.min > 0 and all(_only_logged(node, column.name) for node in nodes)
        distinct = np.unique(values[~np.isnan(values)])
        gaps = np.diff(np.log(distinct) if logged else coordinates(column, distinct))
        piled = 1 < len(distinct) <= min(_MOST_DISCRETE, len(values) / _FEWEST_PILED)
        return cls(column, values, logged=logged, spread=min(0.4 * gaps.min(), 0.04 * gaps.sum()) if piled else 0.0)

    @property
    def note(self) -> str:
        name = shortened(self.column.name) if self.column else ""
        notes = {
            f"The axis of {name} is logarithmic.": self.logged,
            "Piled points are jittered.": self.spread,
        }
        return " ".join(note for note, applies in notes.items() if applies)

    def place(self, values: Floats) -> Floats:
        return values - self.first if self.levels or not self.column else coordinates(self.column, values)

    def labels(self, values: Floats) -> list[str]:
        if isinstance(self.column, NumericSummary):
            return [self.column.spell(value) for value in values]
        return [shortened(self.levels[int(value)]) for value in values if not np.isnan(value)]

    def places(self) -> Floats:
        """Those of the plotted rows, with any jitter."""
        jitter = jittered(np.zeros(len(self.values)), _LEVEL_SPREAD if self.levels else self.spread)
        return self.values * np.exp(jitter) if self.logged else self.place(self.values) + jitter

    def grid(self, among: Mask) -> Floats:
        """Every level, or else numbers that span the rows `among` and no more."""
        if self.levels:
            return self.first + np.arange(len(self.levels), dtype=np.float64)
        if not (spanned := self.values[among & ~np.isnan(self.values)]).size:
            return spanned
        even = (np.geomspace if self.logged else np.linspace)(spanned.min(), spanned.max(), _STEPS + 1)
        # Quantiles add steps where the rows are dense, which is where a spline bends.
        steps = np.union1d(even, np.quantile(spanned, np.linspace(0, 1, _STEPS + 1)))
        return np.unique(steps.clip(spanned.min(), spanned.max()))

    def mark(self, panels: Sequence[Axes]) -> None:
        for ax in panels if self.logged else ():
            ax.set_xscale("log")
        share_limits(panels, "x")
        for ax in panels:
            if self.levels:
                mark_levels(ax, ax.xaxis, self.levels)
            elif self.logged:
                _mark_logarithms(ax, ax.xaxis)
            elif self.column:
                mark(ax, ax.xaxis, self.column)
