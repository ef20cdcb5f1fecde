"""`linmod influence`."""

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
        'mites.csv "abundance ~ WatrCont + Topo" --flagged',
        'mites.csv "abundance ~ WatrCont + Topo" --dfbeta --term Topo --format csv',
    ],
)
@click.argument("data")
@click.argument("formula")
@click.option("--flagged", is_flag=True, help="Show only the influential rows.")
@click.option("--dfbeta", is_flag=True, help="Show the changes in the coefficients instead, in their own units.")
@click.option("--term", metavar="NAME", multiple=True, help="Only this term's coefficients. Repeat for more.")
@format_flag()
def influence(
    data: str, formula: str, flagged: bool, dfbeta: bool, term: tuple[str, ...], form: str, **flags: Any
) -> None:
    """Measure what each row does to the fit."""
    import numpy as np

    from linmod.printing import Table
    from linmod.unique_names import unused_name

    model = fit_with_flags(formula, open_with_flags(data, flags), flags)
    table = model.dfbeta(term or None) if dfbeta else model.influence_measures(term or None)
    rows = np.arange(len(table))
    if flagged:
        rows = rows[(model.influence_measures(term or None) if dfbeta else table)["influential"]]
    label = unused_name("row", table.columns)
    columns = {label: rows + 1, **{name: table[name][rows] for name in table.columns}}
    show_table(Table(columns, labels=label, notes=table.notes), form)
