"""The estimates and their confidence intervals, as a forest plot."""

from __future__ import annotations

import math
from collections.abc import Sequence

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from linmod.arrays import Integers
from linmod.errors import LinmodError
from linmod.fit import Fit
from linmod.inference.coefficients import tidy
from linmod.plots.canvas import BLUE, FAINT, GREY, Canvas, name_axes
from linmod.plots.choosing import chosen_columns, clearest
from linmod.plots.event_study import periods_of, plot_periods
from linmod.plots.lettering import SMALL, fitted, literal, percent, shortened, width_of

_MOST_SHOWN = 40
_NAME_WIDTH = 2.2  # inches


def plot_coefficients(
    fit: Fit,
    level: float = 0.95,
    intercept: bool = False,
    ax: Axes | None = None,
    terms: str | Sequence[str] | None = None,
) -> Figure:
    table, owners = tidy(fit, level), fit.schema.column_terms
    if not len(table):
        raise LinmodError("This model has no coefficients to plot.")
    wanted: Integers
    if terms is None:
        wanted = np.flatnonzero((owners > 0) | intercept | (not owners.any()))
    else:
        wanted = chosen_columns(fit, terms)
        if intercept and fit.terms.intercept and 0 not in wanted:
            wanted = np.append(0, wanted)
        if periods := periods_of(fit, wanted):
            return plot_periods(fit, periods, level, ax)
    shown = clearest(fit, wanted, _MOST_SHOWN)
    estimates, low, high = (table[column][shown] for column in ("estimate", "conf_low", "conf_high"))
    names = [_name(fit.names[column]) for column in shown]
    pitch = 0.26 + 0.13 * max(name.count("\n") for name in names)
    canvas = Canvas(1, 1, (6.8, 0.9 + pitch * len(shown)), ax)

    ax, places = canvas.panel(), np.arange(len(shown))
    ax.axvline(0, color=FAINT, linewidth=0.8, zorder=1)
    ax.hlines(places, low, high, color=BLUE, linewidth=1.6, gid="intervals")
    ax.plot(estimates, places, "o", color=BLUE, markersize=5, gid="estimates")
    # A clear effect in small units lies on the zero line as surely as no effect does.
    unclear = (low <= 0) & (high >= 0)
    ax.plot(estimates[unclear], places[unclear], "o", color="white", markersize=3, markeredgewidth=0, gid="hollow")
    ax.set_yticks(places, names, **literal(SMALL))
    ax.set_ylim(len(shown) - 0.4, -0.6)
    # Estimates in different units can dwarf each other, so each is also written out.
    for place, *numbers in zip(places, estimates, low, high, strict=True):
        beside = ax.get_yaxis_transform()
        ax.annotate(
            _written(*numbers), (1, place), (6, 0), beside, "offset points", va="center", color=GREY, size=SMALL
        )
    ax.tick_params(axis="y", length=0)
    name_axes(ax, f"Estimate, with {percent(level)} confidence interval")

    notes = [f"{note.removesuffix('.')}." for note in fit.notes]
    notes.append("A point is hollow if its interval includes zero.")
    if np.count_nonzero(owners[shown] != owners[shown[0]]) and len(fit.schema.codings) < len(fit.terms.variables):
        notes.append("Each estimate is per unit of its own predictor, so size is no measure of importance.")
    if fit.covariance.untested_notes(estimates, low):
        notes.append("An estimate has no interval where its robust variance is zero.")
    if len(shown) < len(wanted):
        notes.append(f"Showing {len(shown)} of {len(wanted):,} coefficients: in each term, those with the largest |t|.")
    clear = np.count_nonzero((low > 0) | (high < 0))
    description = (
        f"Estimates of the coefficients for {shortened(fit.terms.response.label)}, with {percent(level)} confidence "
        f"intervals, of which {clear} of {len(shown)} exclude zero."
    )
    return canvas.finish(description, notes)


def _name(name: str) -> str:
    """A long interaction gets a line for each part, so that shortening does not hide what it is."""
    parts = name.split(":", 2)
    if len(parts) == 1 or width_of(name, SMALL) <= _NAME_WIDTH:
        return fitted(name, _NAME_WIDTH, SMALL)
    return ":\n".join(fitted(part, _NAME_WIDTH, SMALL, 1) for part in parts)


def _written(estimate: float, low: float, high: float) -> str:
    if np.isnan(estimate):
        return "not estimable (aliased)"
    # Three digits of the interval's width, and as many decimals in all three numbers.
    place = math.floor(math.log10(high - low if high > low else abs(estimate) or 1)) - 2
    largest = float(np.nanmax(np.abs([estimate, low, high]))) or 1.0
    if 1e-4 <= largest < 1e9:
        form = f"z.{min(max(-place, 0), 10)}f"
    else:
        form = f".{min(max(math.floor(math.log10(largest)) - place, 1), 8)}e"
    written = f"{estimate:{form}}" if np.isnan(low) else f"{estimate:{form}}  [{low:{form}}, {high:{form}}]"
    return written.replace("-", "−")
