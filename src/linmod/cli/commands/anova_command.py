"""`linmod anova`."""

from __future__ import annotations

from typing import Any, Literal

import click

import linmod
from linmod.cli.flags import (
    MODEL,
    READING,
    fit_in_turn,
    format_flag,
    open_with_flags,
)
from linmod.cli.output import show_table
from linmod.cli.program import Subcommand


@click.command(
    cls=Subcommand,
    flags=MODEL + READING,
    examples=[
        'mites.csv "abundance ~ Topo * Shrub" --type 2',
        'mites.csv "abundance ~ WatrCont" "abundance ~ WatrCont + Topo"',
        'mites.csv "abundance ~ WatrCont" ". ~ . + Topo" ". ~ . + Shrub"',
    ],
)
@click.argument("data")
@click.argument("formulas", metavar="FORMULA [FORMULA ...]", nargs=-1, required=True)
@click.option("--type", "kind", type=click.IntRange(1, 3), help="The type of sums of squares, 1 unless given.")
@click.option("--effect-size", is_flag=True, help="Add each term's partial eta squared.")
@format_flag()
def anova(
    data: str, formulas: tuple[str, ...], kind: Literal[1, 2, 3] | None, effect_size: bool, form: str, **flags: Any
) -> None:
    """Test the terms of a model, or compare nested models.

    A formula that begins with ". ~" changes the one before it.
    """
    if kind not in (None, 1) and len(formulas) > 1:
        raise click.UsageError("--type is for the terms of one model. Give one formula, or leave it out.")
    if effect_size and len(formulas) > 1:
        raise click.UsageError("--effect-size is for the terms of one model. Give one formula, or leave it out.")
    models = fit_in_turn(formulas, open_with_flags(data, flags), flags)
    show_table(linmod.anova(*models) if len(models) > 1 else models[0].anova(kind or 1, effect_size), form)
