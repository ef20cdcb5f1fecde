"""`linmod columns`."""

from __future__ import annotations

import warnings
from typing import Any

import click

import linmod
from linmod.cli.flags import (
    READING,
    format_flag,
    open_with_flags,
)
from linmod.cli.output import show_table
from linmod.cli.program import Subcommand


@click.command(cls=Subcommand, flags=READING, examples=["mites.csv", "survey.xlsx --sheet 2024 --na -999"])
@click.argument("data")
@format_flag()
def columns(data: str, form: str, **flags: Any) -> None:
    """Show how each column is read.

    Gives its type, how many values are missing, and its range or levels, or why a model could not use it.
    Then says which rows were left out as no part of the table.
    """
    from linmod.cli.output import listing_layout
    from linmod.data.files import describe_columns
    from linmod.printing.alignment import printable

    with warnings.catch_warnings():
        warnings.filterwarnings("ignore", "Left out of")  # said below the listing instead
        dataset = open_with_flags(data, flags)
        described = describe_columns(dataset)
    notes = dataset.contents.table.omissions()

    def layout(table: linmod.Table) -> str:
        return "\n".join([listing_layout(table), *map(printable, notes)])

    show_table(linmod.Table(described, labels="name", layout=layout, notes=notes), form)
