"""The look that all plots share. It is set on each artist, so matplotlib's settings are never touched."""

from __future__ import annotations

import math
from collections.abc import Callable, Iterable
from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.ticker import MaxNLocator, ScalarFormatter
from matplotlib.transforms import Bbox

from linmod.arrays import Floats
from linmod.errors import LinmodError
from linmod.plots.figure import Picture, Plot
from linmod.plots.lettering import LABEL, SMALL, TITLE, fitted, literal, width_of

# Okabe and Ito's colours, which stay distinct under every common colour blindness. Shapes repeat the distinction.
COLOURS = ("#0072B2", "#D55E00", "#009E73", "#CC79A7", "#E69F00", "#56B4E9", "#000000", "#999999")
SHAPES = ("o", "^", "s", "D", "v", "P", "X", "*")
BLUE, RED, GREY, FAINT = COLOURS[0], COLOURS[1], "#595959", "#a6a6a6"
MERGED = "_merged"  # the label of points that stand for several rows; the underscore keeps it out of legends

_MARGIN = 0.6  # inches that ticks and a label take from a panel
_LEGEND_KEYS = 0.6  # and that a legend takes besides its words
_OVERHANG = (-0.7, -0.48, 0.2, 0.06)  # inches left, below, right and above that any panel's lettering may take
_CAPTION_LINES = 20


class Canvas:
    """A grid of panels on a new figure, or the one panel that the user gave."""

    def __init__(self, panels: int, columns: int, size: tuple[float, float], ax: Axes | None = None) -> None:
        """`size` is that of each panel, in inches."""
        self._borrowed = ax
        if ax is None:
            rows = math.ceil(panels / columns)
            self.figure: Figure = Plot(figsize=(size[0] * columns, size[1] * rows), layout="constrained")
            self._grid = self.figure.add_gridspec(rows, columns)
        elif not isinstance(ax, Axes):
            raise LinmodError(f"ax must be one matplotlib Axes, not {type(ax).__name__}.")
        elif panels > 1:
            raise LinmodError("ax= holds one panel. Choose one, as in plot(which=1, ax=ax).")
        else:
            self.figure = ax.figure.figure

    def panel(self, position: int = 0) -> Axes:
        if self._borrowed is not None:
            return self._borrowed
        ax = self.figure.add_subplot(self._grid[position])
        ax.spines[["top", "right"]].set_visible(False)
        ax.tick_params(labelsize=SMALL, length=3)
        for axis, inches in zip((ax.xaxis, ax.yaxis), room(ax), strict=True):
            bins = min(max(int(inches / (0.55 if axis is ax.xaxis else 0.33)), 3), 8)
            axis.set_major_locator(MaxNLocator(bins, steps=[1, 2, 5, 10], min_n_ticks=3 if inches > 1.3 else 2))
            axis.set_major_formatter(formatter := ScalarFormatter(useMathText=False, usetex=False))
            formatter.set_powerlimits((-4, 6))
            axis.get_offset_text().set_fontsize(SMALL)
        return ax

    def finish(self, description: str, notes: Iterable[str] = ()) -> Figure:
        """Put below the plot what a reader must know to read it rightly."""
        panels = self.figure.axes if self._borrowed is None else [self._borrowed]
        if any(points.get_label() == MERGED for ax in panels for points in ax.collections):
            notes = [*notes, "Where rows coincide, a point's area shows how many."]
        caption = " ".join(dict.fromkeys(filter(None, notes)))
        style = {"color": GREY, "ha": "left", "gid": "caption", **literal(SMALL)}
        if isinstance(self.figure, Plot):
            self.figure.description, self.figure.caption = description, caption
            if not self.figure.captioned:
                return self.figure
        if self._borrowed is not None:
            _finish_borrowed(self._borrowed, caption, style)
        elif caption:
            width, height = self.figure.get_size_inches()
            text = fitted(caption, width - 0.15, SMALL, _CAPTION_LINES)
            self.figure.supxlabel(text, x=0.1 / width, **style)
            self.figure.set_size_inches(width, height + (text.count("\n") + 1.5) * SMALL * 1.2 / 72)
        return self.figure


def _finish_borrowed(ax: Axes, caption: str, style: dict[str, Any]) -> None:
    """Caption the user's panel. If nothing lays out their figure, it shrinks so that what it gained stays in view."""
    for earlier in [text for text in ax.texts if text.get_gid() == style["gid"]]:
        earlier.remove()
    place, dpi = ax.get_subplotspec(), ax.figure.dpi
    allowed = None
    if place and not ax.figure.figure.get_layout_engine():
        slot = place.get_position(ax.figure.figure).transformed(ax.figure.transSubfigure)
        allowed = slot.extents + np.array(_OVERHANG) * dpi
        _shrink(ax, allowed)
    if caption:
        text = fitted(caption, room(ax)[0], SMALL, _CAPTION_LINES)
        ax.annotate(text, (0, 0), (0, -4), ("axes fraction", ax.xaxis.label), "offset points", va="top", **style)
    if allowed is not None:
        _shrink(ax, allowed)


def _shrink(ax: Axes, allowed: Floats) -> None:
    """Pull in each side by as much as its lettering reaches beyond the `allowed` extents, up to a limit."""
    inward, reached = np.array([1, 1, -1, -1]), ax.get_tightbbox(for_layout_only=True) or ax.bbox
    excess = ((allowed - reached.extents) * inward).clip(0, 0.4 * np.tile(ax.bbox.size, 2))
    box = Bbox.from_extents(*(ax.bbox.extents + excess * inward))
    ax.set_position(box.transformed(ax.figure.transSubfigure.inverted()))
    ax.set_in_layout(True)


def picture(draw: Callable[[Axes], Figure], size: tuple[float, float]) -> Picture:
    """One panel of this many inches, whose caption is left for the page to set."""
    canvas = Canvas(1, 1, size)
    assert isinstance(canvas.figure, Plot)
    canvas.figure.captioned = False
    draw(canvas.panel())
    return canvas.figure.picture()


def room(ax: Axes) -> tuple[float, float]:
    """About how wide and high the plotting area will be, in inches."""
    if not isinstance(ax.figure, Plot) or not (place := ax.get_subplotspec()):
        return ax.bbox.width / ax.figure.dpi, ax.bbox.height / ax.figure.dpi
    (width, height), (rows, columns, *_) = ax.figure.get_size_inches(), place.get_geometry()
    if legend := ax.get_legend():
        lines = (line for text in (legend.get_title(), *legend.get_texts()) for line in text.get_text().split("\n"))
        width -= max(width_of(line, SMALL) for line in lines) + _LEGEND_KEYS
    return width / columns - _MARGIN, height / rows - _MARGIN


def name_axes(ax: Axes, x: str = "", y: str = "", title: str = "", size: float = LABEL) -> None:
    width, height = room(ax)
    ax.set_xlabel(fitted(x, width, size, 3), **literal(size))
    ax.set_ylabel(fitted(y, height, size, 3), **literal(size))
    if title:
        ax.set_title(title, loc="left", **literal(TITLE))


def zero_line(ax: Axes) -> None:
    ax.axhline(0, color=FAINT, linewidth=0.8, linestyle=":", zorder=1)
