"""`linmod levene`."""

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
        'mites.csv "abundance ~ Topo * Shrub"',
        'mites.csv "abundance ~ WatrCont + Topo" --by Shrub',
    ],
)
@click.argument("data")
@click.argument("formula")
@click.option("--by", metavar="COLUMN", multiple=True, help="A column of groups.  [default: the model's factors]")
@format_flag()
def levene(data: str, formula: str, by: tuple[str, ...], form: str, **flags: Any) -> None:
    """Test whether groups have equal variances."""
    model = fit_with_flags(formula, open_with_flags(data, flags), flags)
    show_table(model.levene(by or None), form)
