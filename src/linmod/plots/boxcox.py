"""The log-likelihood of the response's power, with the best power and its interval."""

from __future__ import annotations

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from linmod.inference.boxcox import BoxCox
from linmod.plots.canvas import BLUE, FAINT, Canvas, name_axes
from linmod.plots.lettering import percent, shortened
from linmod.printing.phrases import digits_to_tell_apart, figure


def plot_boxcox(result: BoxCox, ax: Axes | None = None) -> Figure:
    canvas = Canvas(1, 1, (5.6, 3.8), ax)
    ax, powers, values = canvas.panel(), result.powers, result.log_likelihoods
    low, high = np.clip([result.low, result.high], powers[0], powers[-1])
    ax.axvspan(low, high, color=BLUE, alpha=0.12, linewidth=0, gid="interval")
    ax.axhline(-result.fall, color=FAINT, linewidth=0.8, linestyle=":", zorder=1, gid="cutoff")
    ax.plot(powers, values, color=BLUE, linewidth=1.6, gid="profile")
    ax.plot([result.estimate], [0], "o", color=BLUE, markersize=5, gid="estimate")
    ax.margins(x=0)
    name_axes(ax, f"Power of {result.response}", "Log-likelihood, less its maximum")

    numbers = (result.estimate, result.low, result.high)
    best, start, end = (figure(number, digits_to_tell_apart(*numbers)).replace("-", "−") for number in numbers)
    finding = f"The best power is {best}, and the shaded {percent(result.level)} interval runs from {start} to {end}."
    description = f"The Box-Cox log-likelihood of {shortened(result.response)}. {finding}"
    return canvas.finish(description, [finding, *result.notes[1:]])
