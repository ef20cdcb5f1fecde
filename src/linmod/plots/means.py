"""Marginal means along their levels, and contrasts or slopes as a forest plot."""

from __future__ import annotations

import math
from collections.abc import Sequence
from itertools import takewhile
from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.ticker import FuncFormatter, LogLocator, MaxNLocator, NullLocator

from linmod.arrays import Floats, Integers, Numbers
from linmod.data.labels import number_in
from linmod.errors import LinmodError
from linmod.functions import label_of
from linmod.inference.emmeans.notes import ADVICE
from linmod.inference.emmeans.tabulation import Display
from linmod.plots.axes import mark_levels
from linmod.plots.canvas import BLUE, COLOURS, FAINT, GREY, SHAPES, Canvas, name_axes, room
from linmod.plots.lettering import LABEL, SMALL, fitted, literal, percent, shortened, width_of
from linmod.printing import Table

_MOST_PANELS = 12
_MOST_ROWS = 60
_NAME_WIDTH = 2.6  # inches
_DODGE = 0.6  # of the space between levels, over which the series are spread


def plot_means(table: Table, display: Display, ax: Axes | None = None) -> Figure:
    if not np.isfinite(table["estimate"]).any():
        raise LinmodError("None of these can be estimated, so there is nothing to plot.")
    keys = list(takewhile(lambda name: name != "estimate", table))
    compared, by = keys[: display.compared], keys[display.compared :]
    notes = [f"Bars are {percent(display.level)} confidence intervals."]
    notes += [f"{note.removesuffix('.')}." for note in table.notes if not note.startswith(ADVICE)]
    description = f"{shortened(display.quantity, 80)}, with {percent(display.level)} confidence intervals."
    in_panels = by if ax is None and len({*_labels(table, by)}) <= _MOST_PANELS else []
    in_colours = [name for name in keys[1:] if name not in in_panels]
    if display.null is None and compared and len({*_labels(table, in_colours)}) <= len(COLOURS):
        canvas = _along_levels(table, display, keys[0], in_colours, in_panels, ax)
    else:
        canvas = _forest(table, display, keys, ax)
        if len(table) > _MOST_ROWS:
            notes.append(f"Showing the {_MOST_ROWS} of {len(table):,} rows with the largest |estimate / error|.")
    return canvas.finish(description, notes)


def _labels(table: Table, names: Sequence[str], rows: Integers | slice = slice(None), named: bool = False) -> list[str]:
    """Each row's values in some columns. A column's name is added if asked, or if its values are only numbers."""
    parts = [[""] * len(table["estimate"][rows])] if not names else []
    for name in names:
        labels = [str(each) if table[name].dtype.kind == "M" else label_of(each) for each in table[name][rows]]
        is_named = named or (len(names) > 1 and all(number_in(label) is not None for label in labels))
        parts.append([f"{name} = {label}" for label in labels] if is_named else labels)
    return list(map(", ".join, zip(*parts, strict=True)))


def _numbered(labels: list[str]) -> tuple[list[str], Integers]:
    """The distinct labels in order of appearance, and each row's place among them."""
    places = {label: place for place, label in enumerate(dict.fromkeys(labels))}
    return list(places), np.array([places[label] for label in labels])


def _along_levels(
    table: Table, display: Display, across: str, in_colours: list[str], in_panels: list[str], ax: Axes | None
) -> Canvas:
    levels, places = _numbered(_labels(table, [across]))
    series, colours = _numbered(_labels(table, in_colours))
    titles, panels = _numbered(_labels(table, in_panels, named=True))
    columns = len(titles) if len(titles) <= 3 else 2 if len(titles) == 4 else 3
    width = min(max(1.4 + 0.42 * len(levels) * math.sqrt(len(series)), 4.8 if columns == 1 else 2.8), 11 / columns)
    canvas = Canvas(len(titles), columns, (width + (1.0 if in_colours else 0.0) / columns, 3.4), ax)
    spacing = _DODGE / len(series)
    x, axes = places + spacing * (colours - (len(series) - 1) / 2), [canvas.panel(each) for each in range(len(titles))]
    estimates, (low, high) = table["estimate"], _drawn_limits(table, slice(None))
    for position, (panel, title) in enumerate(zip(axes, titles, strict=True)):
        handles = []
        for index in range(len(series)):
            rows, colour = (panels == position) & (colours == index), COLOURS[index]
            panel.vlines(x[rows], low[rows], high[rows], color=colour, linewidth=1.6, gid="intervals")
            handles += panel.plot(x[rows], estimates[rows], SHAPES[index], color=colour, markersize=6, gid="estimates")
        if in_colours and position == columns - 1:
            _legend(panel, handles, series, ", ".join(in_colours))
        mark_levels(panel, panel.xaxis, levels)
        name_axes(panel, across, "" if position % columns else display.quantity, fitted(title, width - 0.6, LABEL))
        here = np.flatnonzero(panels == position)
        if "letters" in table:
            _write_letters(
                panel, x[here], np.fmax(high, estimates)[here], table["letters"][here], len(levels) * len(series)
            )
        for row in here[np.isnan(estimates[here])]:
            panel.text(x[row], 0.02, "NA", transform=panel.get_xaxis_transform(), ha="center", color=GREY, size=SMALL)
        if position:
            panel.sharey(axes[0])
        panel.margins(y=0.12)
    return canvas


def _legend(ax: Axes, handles: list[Any], names: list[str], title: str) -> None:
    legend = ax.legend(handles, [""] * len(names), loc="upper left", bbox_to_anchor=(1, 1), frameon=False, title=" ")
    for text, words in zip((legend.get_title(), *legend.get_texts()), (title, *names), strict=True):
        text.set(text=fitted(words, 1.3, SMALL), **literal(SMALL))


def _write_letters(ax: Axes, x: Numbers, tops: Floats, letters: Numbers, slots: int) -> None:
    """Above the intervals, and on end if they would run into each other."""
    is_crowded = max(width_of(each, LABEL) for each in letters) > room(ax)[0] / slots
    style = {"rotation": 90, **literal(SMALL)} if is_crowded else literal(LABEL)
    for place, top, text in zip(x, tops, letters, strict=True):
        if text and np.isfinite(top):
            ax.annotate(
                text, (place, top), (0, 3), textcoords="offset points", ha="center", va="bottom", gid="letters", **style
            )


def _drawn_limits(table: Table, rows: Integers | slice) -> tuple[Floats, Floats]:
    """The intervals, with an infinite end drawn well beyond all the others."""
    values = np.array([table[name][rows] for name in ("conf_low", "conf_high", "estimate")])
    finite = values[np.isfinite(values)]
    reach = np.ptp(finite) / 2 if len(finite) else 0.0
    low, high = values[:2].clip(finite.min(initial=np.inf) - reach, finite.max(initial=-np.inf) + reach)
    return low, high


def _forest(table: Table, display: Display, keys: list[str], ax: Axes | None) -> Canvas:
    sizes = table["statistic"] if "statistic" in table else table["estimate"] / table["std_error"]
    rows = np.sort(np.argsort(-np.abs(sizes), kind="stable")[:_MOST_ROWS])
    names = [fitted(name, _NAME_WIDTH, SMALL) for name in _labels(table, keys, rows, named="contrast" not in keys)]
    canvas = Canvas(1, 1, (6.0, 1.0 + (0.26 + 0.13 * max(name.count("\n") for name in names)) * len(rows)), ax)
    ax, places, estimates = canvas.panel(), np.arange(len(rows)), table["estimate"][rows]
    if display.null is not None:
        ax.axvline(display.null, color=FAINT, linewidth=0.8, zorder=1)
    ax.hlines(places, *_drawn_limits(table, rows), color=BLUE, linewidth=1.6, gid="intervals")
    ax.plot(estimates, places, "o", color=BLUE, markersize=5, gid="estimates")
    if display.null == 1:
        _ratio_axis(ax)
    for place, row in enumerate(rows):
        if beside := "not estimable" if np.isnan(estimates[place]) else "letters" in table and table["letters"][row]:
            ax.text(1.01, place, beside, transform=ax.get_yaxis_transform(), va="center", color=GREY, size=SMALL)
    ax.set_yticks(places, names, **literal(SMALL))
    ax.set_ylim(len(rows) - 0.4, -0.6)
    ax.tick_params(axis="y", length=0)
    name_axes(ax, display.quantity)
    return canvas


def _ratio_axis(ax: Axes) -> None:
    """Logarithmic, so that a half and a double lie equally far from 1."""
    ax.set_xscale("log")
    low, high = ax.get_xlim()
    steps = (1, 2, 5) if high < 1000 * low else (1,)
    ax.xaxis.set_major_locator(MaxNLocator(7, steps=[1, 2, 5, 10]) if high < 6 * low else LogLocator(subs=steps))
    ax.xaxis.set_minor_locator(NullLocator())
    ax.xaxis.set_major_formatter(FuncFormatter(lambda ratio, _: f"{ratio:g}"))
