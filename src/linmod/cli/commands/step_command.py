"""`linmod step`."""

from __future__ import annotations

from typing import Any, Literal

import click

from linmod.cli.flags import MODEL, READING, Destination, fit_with_flags, format_flag, open_with_flags
from linmod.cli.output import show_table
from linmod.cli.program import Subcommand


@click.command(
    cls=Subcommand,
    flags=MODEL + READING,
    examples=[
        'mites.csv "abundance ~ WatrCont + SubsDens + Topo + Shrub"',
        'mites.csv "abundance ~ 1" --scope "~ WatrCont * Topo" --criterion BIC --save model.json',
    ],
)
@click.argument("data")
@click.argument("formula")
@click.option("--scope", metavar="FORMULA", help="The largest model, in which . is FORMULA.")
@click.option("--direction", type=click.Choice(["both", "backward", "forward"]), help="[default: both, with --scope]")
@click.option("--criterion", type=click.Choice(["AIC", "BIC"]), default="AIC", show_default=True)
@click.option("--save", metavar="MODEL.json", type=Destination(), help="Write the chosen model to a file.")
@format_flag()
def step(
    data: str,
    formula: str,
    scope: str | None,
    direction: Literal["both", "backward", "forward"] | None,
    criterion: Literal["AIC", "BIC"],
    save: str | None,
    form: str,
    **flags: Any,
) -> None:
    """Choose terms step by step, and show the path."""
    model = fit_with_flags(formula, open_with_flags(data, flags), flags)
    chosen = model.step(direction, scope, criterion)
    if save:
        chosen.save(save)
    show_table(chosen.step_path(), form)
