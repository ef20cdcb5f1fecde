"""`linmod plot`."""

from __future__ import annotations

from collections.abc import Callable
from operator import methodcaller
from typing import TYPE_CHECKING, Any

import click

from linmod.cli.flags import (
    MODEL,
    READING,
    Destination,
    Flag,
    fit_with_flags,
    given,
    open_with_flags,
    split_list,
)
from linmod.cli.program import Subcommand

if TYPE_CHECKING:
    from matplotlib.figure import Figure

    from linmod.model import Model

# The model's method, and those of its arguments that are flags.
KINDS: dict[str, tuple[str, set[str]]] = {
    "diagnostics": ("plot", {"which"}),
    "fit": ("plot_fit", {"x", "by", "facet", "raw", "level", "residuals"}),
    "residuals": ("plot_residuals", set()),
    "coefficients": ("plot_coefficients", {"terms", "level", "intercept"}),
    "terms": ("plot_terms", {"terms", "level"}),
    "added": ("plot_added", {"terms"}),
    "pairs": ("plot_pairs", set()),
}


def _panels(_context: click.Context, _flag: click.Parameter, text: str | None) -> list[int | str] | None:
    return None if text is None else [int(panel) if panel.isdecimal() else panel for panel in split_list(text)]


def _terms(_context: click.Context, _flag: click.Parameter, text: str | None) -> list[str] | None:
    return None if text is None else split_list(text)


FLAGS = (
    Flag("which", "Plot", "diagnostics: the panels, by R's numbers or by name.", metavar="1,2,...", callback=_panels),
    Flag("x", "Plot", "fit: the predictor along the bottom.", metavar="COLUMN"),
    Flag("by", "Plot", "fit: a line for each value of this predictor.", metavar="COLUMN"),
    Flag("facet", "Plot", "fit: a panel for each value of this predictor.", metavar="COLUMN"),
    Flag("raw", "Plot", "fit: the points as observed, not adjusted.", is_flag=True, default=None),
    Flag("residuals", "Plot", "fit: draw each residual as a segment.", is_flag=True, default=None),
    Flag("terms", "Plot", "coefficients, terms, added: only these terms.", metavar="A,B,...", callback=_terms),
    Flag("level", "Plot", "fit, coefficients, terms: the coverage.  [default: 0.95]", type=float, metavar="P"),
    Flag("intercept", "Plot", "coefficients: include the intercept.", is_flag=True, default=None),
)


def _drawer(kind: str | None, options: dict[str, Any]) -> Callable[[Model], Figure]:
    """The call that draws the plot. Without a `kind`, the plot is the first that takes all these options."""
    for name, (method, accepted) in KINDS.items():
        if kind in (None, name) and options.keys() <= accepted:
            return methodcaller(method, **options)
    if kind is None:
        raise click.UsageError(f"No one plot takes all of {', '.join(f'--{name}' for name in options)}.")
    raise click.UsageError(f"--{min(options.keys() - KINDS[kind][1])} does not go with --kind {kind}.")


@click.command(
    cls=Subcommand,
    flags=FLAGS + MODEL + READING,
    examples=[
        'mites.csv "abundance ~ WatrCont + Topo" -o diagnostics.png',
        'mites.csv "abundance ~ WatrCont * Topo" --kind fit --x WatrCont --by Topo -o fit.pdf',
        'mites.csv "abundance ~ ." --kind coefficients -o coefficients.svg',
    ],
)
@click.argument("data")
@click.argument("formula")
@click.option("-o", "--output", metavar="FILE", required=True, type=Destination(), help="A .png, .svg or .pdf file.")
@click.option("--kind", type=click.Choice(list(KINDS)), help="What to draw.  [default: diagnostics]")
def plot(data: str, formula: str, output: str, kind: str | None, **flags: Any) -> None:
    """Draw the diagnostics, the fit, each term or the coefficients."""
    draw = _drawer(kind, given(FLAGS, flags))

    from linmod.plots import save_figure

    dataset = open_with_flags(data, flags)
    save_figure(draw(fit_with_flags(formula, dataset, flags)), output, dataset.files)
