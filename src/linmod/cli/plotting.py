"""The plots that `linmod plot` can draw, and the flags that go with each."""

from __future__ import annotations

from collections.abc import Callable
from operator import methodcaller
from typing import TYPE_CHECKING, Any

import click

from linmod.cli.flags import Flag, split_list

if TYPE_CHECKING:
    from matplotlib.figure import Figure

    from linmod.model import Model

# The model's method, and those of its arguments that are flags.
KINDS: dict[str, tuple[str, set[str]]] = {
    "diagnostics": ("plot", {"which"}),
    "fit": ("plot_fit", {"x", "by", "level", "residuals"}),
    "residuals": ("plot_residuals", set()),
    "coefficients": ("plot_coefficients", {"level", "intercept"}),
    "pairs": ("plot_pairs", set()),
}


def _panels(_context: click.Context, _flag: click.Parameter, text: str | None) -> list[int | str] | None:
    return None if text is None else [int(panel) if panel.isdecimal() else panel for panel in split_list(text)]


FLAGS = (
    Flag("which", "Plot", "diagnostics: the panels, by R's numbers or by name.", metavar="1,2,...", callback=_panels),
    Flag("x", "Plot", "fit: the predictor along the bottom.", metavar="COLUMN"),
    Flag("by", "Plot", "fit: a line for each value of this predictor.", metavar="COLUMN"),
    Flag("residuals", "Plot", "fit: draw each residual as a segment.", is_flag=True, default=None),
    Flag("level", "Plot", "fit, coefficients: the intervals' coverage.  [default: 0.95]", type=float, metavar="P"),
    Flag("intercept", "Plot", "coefficients: include the intercept.", is_flag=True, default=None),
)


def choose(kind: str | None, options: dict[str, Any]) -> Callable[[Model], Figure]:
    """What draws the plot. Without a `kind`, it is the first that takes all these options."""
    for name, (method, accepted) in KINDS.items():
        if kind in (None, name) and options.keys() <= accepted:
            return methodcaller(method, **options)
    if kind is None:
        raise click.UsageError(f"No one plot takes all of {', '.join(f'--{name}' for name in options)}.")
    raise click.UsageError(f"--{min(options.keys() - KINDS[kind][1])} does not go with --kind {kind}.")
