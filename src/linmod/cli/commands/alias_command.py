"""`linmod alias`."""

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
        'mites.csv "abundance ~ WatrCont + I(WatrCont / 10)"',
    ],
)
@click.argument("data")
@click.argument("formula")
@format_flag()
def alias(data: str, formula: str, form: str, **flags: Any) -> None:
    """Show how each aliased column is made from the others."""
    model = fit_with_flags(formula, open_with_flags(data, flags), flags)
    show_table(model.alias(), form)
