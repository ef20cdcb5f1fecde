"""`linmod manova`."""

from __future__ import annotations

from typing import TYPE_CHECKING, Any

import click

import linmod
from linmod.cli.flags import MODEL, READING, format_flag, given, open_with_flags
from linmod.cli.many_models import listed_columns, responses_flag
from linmod.cli.output import show_table
from linmod.cli.program import Subcommand

if TYPE_CHECKING:
    from linmod.inference.manova import ManovaTest


@click.command(
    cls=Subcommand,
    flags=MODEL + READING,
    examples=[
        'mites.csv "cbind(abundance, SubsDens) ~ WatrCont + Topo"',
        'mites.csv "~ Topo + Shrub" --responses SubsDens,WatrCont --test Wilks --type 2',
    ],
)
@click.argument("data")
@click.argument("formula")
@responses_flag
@click.option(
    "--test",
    type=click.Choice(["Pillai", "Wilks", "Hotelling-Lawley", "Roy"], case_sensitive=False),
    default="Pillai",
    help="The statistic.  [default: Pillai]",
)
@click.option("--type", "kind", type=click.IntRange(1, 3), help="The type of sums of squares, 1 unless given.")
@click.option("--by", metavar="COLUMN,...", multiple=True, help="Test in each group of rows.")
@format_flag()
def manova(
    data: str,
    formula: str,
    responses: tuple[str, ...],
    test: ManovaTest,
    kind: int | None,
    by: tuple[str, ...],
    form: str,
    **flags: Any,
) -> None:
    """Test the terms on several responses at once."""
    dataset = open_with_flags(data, flags)
    columns = listed_columns(responses, dataset), listed_columns(by, dataset)
    show_table(linmod.lm_many(formula, dataset, *columns, **given(MODEL, flags)).manova(test, kind or 1), form)
