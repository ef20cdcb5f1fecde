"""`linmod boxcox`."""

from __future__ import annotations

from typing import Any

import click

from linmod.cli.flags import MODEL, READING, Destination, fit_with_flags, format_flag, open_with_flags
from linmod.cli.output import show_table
from linmod.cli.program import Subcommand


@click.command(
    cls=Subcommand,
    flags=MODEL + READING,
    examples=[
        'mites.csv "WatrCont ~ Topo" --plot likelihood.png',
    ],
)
@click.argument("data")
@click.argument("formula")
@click.option("--level", default=0.95, show_default=True, metavar="P", help="The coverage of intervals.")
@click.option("--plot", metavar="FILE", type=Destination(), help="Draw the likelihood in a .png, .svg or .pdf file.")
@format_flag()
def boxcox(data: str, formula: str, level: float, plot: str | None, form: str, **flags: Any) -> None:
    """Find the best power of the response."""
    dataset = open_with_flags(data, flags)
    table = fit_with_flags(formula, dataset, flags).boxcox(level)
    if plot:
        from linmod.plots import save_figure

        save_figure(table.plot(), plot, dataset.files)
    show_table(table, form)
