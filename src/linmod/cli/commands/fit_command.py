"""`linmod fit`."""

from __future__ import annotations

from typing import Any

import click

import linmod
from linmod.cli.flags import (
    MODEL,
    READING,
    Destination,
    fit_with_flags,
    format_flag,
    given,
    open_with_flags,
    split_list,
)
from linmod.cli.output import show_fit, show_groups
from linmod.cli.program import Subcommand


@click.command(
    cls=Subcommand,
    flags=MODEL + READING,
    examples=[
        'mites.csv "abundance ~ WatrCont * SubsDens" --explain',
        'mites.csv "abundance ~ Topo + Shrub" --ordered Shrub=None,Few,Many --save model.json',
        'mites.csv "abundance ~ WatrCont" --by Topo --se HC3 --format csv',
    ],
)
@click.argument("data")
@click.argument("formula")
@click.option("--explain", is_flag=True, help="Also say in words what the model means.")
@click.option("--save", metavar="MODEL.json", type=Destination(), help="Write the model to a file, for predict.")
@click.option("--by", metavar="COLUMN,...", multiple=True, help="Fit a model to each group of rows.")
@click.option("--level", type=float, metavar="P", help="Give intervals with this coverage.  [default in tables: 0.95]")
@format_flag()
def fit(
    data: str,
    formula: str,
    explain: bool,
    save: str | None,
    by: tuple[str, ...],
    level: float | None,
    form: str,
    **flags: Any,
) -> None:
    """Fit a model and print its summary."""
    if by and save:
        raise click.UsageError("--save writes one model, and --by fits several. Choose a group with --subset.")
    if explain and form == "csv":
        raise click.UsageError("CSV has no place for --explain. Choose another format.")
    dataset = open_with_flags(data, flags)
    if by:
        columns = [name for each in by for name in ([each] if each in dataset.columns else split_list(each))]
        groups = linmod.lm_by(formula, dataset, columns, **given(MODEL, flags))
        show_groups(groups, columns, form, level, explain)
        return
    model = fit_with_flags(formula, dataset, flags)
    if save:
        model.save(save)
    show_fit(model, form, level, explain)
