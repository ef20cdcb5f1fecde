"""The coefficients of a factor over time, along its levels, with its baseline at zero."""

from __future__ import annotations

import re
from typing import NamedTuple

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from linmod.arrays import Floats, Integers
from linmod.data.labels import number_in
from linmod.fit import Fit
from linmod.inference.coefficients import t_columns
from linmod.inference.submodels import dependences
from linmod.plots.axes import mark_levels
from linmod.plots.canvas import BLUE, FAINT, Canvas, name_axes
from linmod.plots.lettering import percent, shortened

_DATED = re.compile(r"\d{4}([-/ ]?[QH]\d|([-/M]\d\d)+([ T][\d:]+)?)")  # these sort as text


class Periods(NamedTuple):
    """A term with a coefficient for each period, but perhaps not for the first of `levels`, which is the baseline."""

    term: str
    factor: str
    levels: tuple[str, ...]
    columns: Integers


def periods_of(fit: Fit, columns: Integers) -> Periods | None:
    """If `columns` are one whole term: a factor whose levels are numbers or dates, alone or times single columns."""
    schema = fit.schema
    index = int(schema.column_terms[columns[0]]) - 1
    if index < 0 or not np.array_equal(columns, schema.columns_of(index)):
        return None
    term = fit.terms.terms[index]
    parts = zip(term.variables, schema.term_suffixes[index], strict=True)
    wide = [(variable, suffixes) for variable, suffixes in parts if len(suffixes) > 1]
    if len(wide) != 1 or (coding := schema.codings.get(wide[0][0])) is None:
        return None
    levels = coding.levels
    by_level = wide[0][1] == levels or coding.contrast == "treatment"
    timed = _numbers(levels) is not None or all(map(_DATED.fullmatch, levels))
    return Periods(term.label, coding.label, levels, columns) if by_level and timed else None


def _numbers(levels: tuple[str, ...]) -> Floats | None:
    numbers = np.array([number_in(level) for level in levels], np.float64)
    return numbers if np.isfinite(numbers).all() else None


def _sum_is_aliased(fit: Fit, columns: Integers) -> bool:
    """Whether the last column alone is aliased, and through all the others rather than for want of rows."""
    *others, last = columns.tolist()
    return not fit.is_aliased[others].any() and {*others} <= {*dependences(fit).get(last, ())}


def plot_periods(fit: Fit, periods: Periods, level: float, ax: Axes | None) -> Figure:
    levels, columns = periods.levels, periods.columns
    estimates, loadings = fit.coefficients[columns], fit.coefficient_loadings[columns]
    has_baseline, notes = len(columns) < len(levels), []
    if not has_baseline and _sum_is_aliased(fit, columns):
        # With a column for every period only their differences can be estimated, and the fit drops the last.
        estimates = np.nan_to_num(estimates)
        estimates, loadings, has_baseline = estimates[1:] - estimates[0], loadings[1:] - loadings[0], True
        notes.append(f"The table of coefficients measures from {shortened(levels[-1])} instead, which is aliased.")
    table = t_columns(estimates, fit.covariance.errors(loadings), fit.covariance.df, level)
    numbers = _numbers(levels)
    order = np.argsort(levels if numbers is None else numbers)
    # Even steps get a tick each. Otherwise the gaps are drawn to scale, unless a far code such as -1000 would fill it.
    steps = np.diff(numbers[order]) if numbers is not None else np.ones(1)
    to_scale = numbers is not None and 1.001 * steps.min() < steps.max() <= 20 * steps.min()
    places = numbers if to_scale and numbers is not None else np.argsort(order).astype(np.float64)

    canvas = Canvas(1, 1, (6.4, 3.9), ax)
    ax, x = canvas.panel(), places[int(has_baseline) :]
    size = float(np.interp(len(levels), (20, 100), (5.5, 2)))
    ax.axhline(0, color=FAINT, linewidth=0.8, zorder=1)
    ax.plot(places[order], np.append([0.0] * has_baseline, estimates)[order], color=BLUE, linewidth=0.7, alpha=0.5)
    ax.vlines(x, table["conf_low"], table["conf_high"], color=BLUE, linewidth=size / 3.5, gid="intervals")
    ax.plot(x, estimates, "o", color=BLUE, markersize=size, gid="estimates")
    if has_baseline:
        ax.axvline(places[0], color=FAINT, linewidth=0.8, linestyle=":", zorder=1)
        ax.plot(places[:1], [0.0], "o", color=BLUE, markerfacecolor="white", markersize=size, gid="baseline")
        notes.insert(0, f"Each estimate is a difference from the baseline, {shortened(levels[0])} (hollow).")
    if not to_scale:
        mark_levels(ax, ax.xaxis, [levels[position] for position in order])
    name_axes(ax, periods.factor, f"Estimate, with {percent(level)} confidence interval")
    if np.isnan(estimates).any():
        notes.append("A level without a point is aliased, so the fit takes it to be zero as well.")
    notes += [f"{note.removesuffix('.')}." for note in fit.notes]
    description = (
        f"Estimates of {shortened(periods.term)} along its levels, with {percent(level)} confidence intervals."
    )
    return canvas.finish(description, [f"Coefficients of {shortened(periods.term, 80)}.", *notes])
