"""R's record of its plots, and ways to read back what a figure shows."""

import json
from itertools import combinations
from pathlib import Path

import numpy as np
from matplotlib.backends.backend_agg import FigureCanvasAgg
from matplotlib.text import Text

from linmod import datasets, lm

R = json.loads((Path(__file__).parents[1] / "references" / "plots.json").read_text())
DATA = R["data"] | {"mites": datasets.mites(), "fertilizer": datasets.fertilizer()}


def fit_case(case):
    return lm(case["formula"], DATA[case["data"]], se=case.get("se", "classical"), **case["options"])


def drawn(ax, gid):
    return [artist for artist in ax.get_children() if artist.get_gid() == gid]


def points_in(ax, gid="points"):
    """A row of x and y for each point that is visible."""
    xy = np.vstack([np.ma.filled(artist.get_offsets(), np.nan) for artist in drawn(ax, gid)])
    return xy[~np.isnan(xy).any(axis=1)]


def band_at(band, x):
    vertices = band.get_paths()[0].vertices
    heights = [vertices[np.isclose(vertices[:, 0], each, 1e-9), 1] for each in x]
    return [list(map(min, heights)), list(map(max, heights))]


def rendered_texts(figure):
    """Each text that drawing the figure puts on the page, with its box."""
    canvas, found = FigureCanvasAgg(figure), {}
    canvas.draw()
    for text in figure.findobj(Text):
        text.draw = lambda renderer, text=text: found.setdefault(text, text.get_window_extent(renderer))
    figure.set_layout_engine("none")
    canvas.draw()
    return {text: box for text, box in found.items() if text.get_visible() and text.get_text()}


def layout_faults(figure):
    """The texts that leave the figure, and the pairs that overlap. Slanted boxes overlap when their texts do not."""
    texts, page = rendered_texts(figure), figure.bbox.padded(0.5)
    outside = [
        text.get_text() for text, box in texts.items() if not (page.contains(*box.min) and page.contains(*box.max))
    ]
    level = [(text.get_text(), box.padded(-1)) for text, box in texts.items() if text.get_rotation() % 90 == 0]
    return outside + [(a, b) for (a, box), (b, other) in combinations(level, 2) if box.overlaps(other)]
