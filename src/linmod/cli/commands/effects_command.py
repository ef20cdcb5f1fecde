"""`linmod effects`."""

from __future__ import annotations

from typing import Any

import click

from linmod.cli.flags import MODEL, READING, fit_with_flags, format_flag, open_with_flags
from linmod.cli.output import show_table
from linmod.cli.program import Subcommand


@click.command(
    cls=Subcommand,
    flags=MODEL + READING,
    examples=[
        'mites.csv "abundance ~ SubsDens * Topo"',
        'mites.csv "abundance ~ SubsDens * Topo" --variable Topo --by Shrub',
    ],
)
@click.argument("data")
@click.argument("formula")
@click.option("--variable", metavar="COLUMN", multiple=True, help="A predictor. Repeat for more.  [default: all]")
@click.option("--by", metavar="COLUMN", multiple=True, help="Average within each group of rows. Repeat for more.")
@click.option("--level", default=0.95, show_default=True, metavar="P", help="The coverage of intervals.")
@format_flag()
def effects(
    data: str, formula: str, variable: tuple[str, ...], by: tuple[str, ...], level: float, form: str, **flags: Any
) -> None:
    """Average each predictor's effect over the rows."""
    model = fit_with_flags(formula, open_with_flags(data, flags), flags)
    show_table(model.average_effects(variable or None, by, level), form)
