"""`linmod table`."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

import click

import linmod
from linmod.cli.flags import MODEL, READING, fit_in_turn, format_flag, given, open_with_flags, split_list
from linmod.cli.output import show_table
from linmod.cli.program import Subcommand


def _stars(_context: click.Context, _flag: click.Parameter, text: str) -> list[float]:
    try:
        return [] if text == "none" else list(map(float, split_list(text)))
    except ValueError:
        raise click.BadParameter(f"{text!r} is neither p-values such as 0.1,0.05,0.01 nor none.") from None


@click.command(
    cls=Subcommand,
    flags=MODEL + READING,
    examples=[
        'mites.csv "abundance ~ WatrCont" ". ~ . + Topo" ". ~ . + Shrub" --se HC3 -o table.docx',
        'mites.csv "abundance ~ WatrCont" --by Topo --rename WatrCont "Water content" --intervals 0.95',
        "first.json second.json --label Before --label After --format latex",
    ],
)
@click.argument("sources", metavar="DATA FORMULA [FORMULA ...] | MODEL.json [MODEL.json ...]", nargs=-1, required=True)
@click.option("--label", "labels", metavar="NAME", multiple=True, help="A model's name. Give one for each, in order.")
@click.option(
    "--keep", metavar="NAME", multiple=True, help="Show only this coefficient or term. * is any text. Repeat."
)
@click.option("--drop", metavar="NAME", multiple=True, help="Leave out this coefficient or term. Repeat for more.")
@click.option("--rename", metavar="OLD NEW", nargs=2, multiple=True, help="Show a name as another. Repeat for more.")
@click.option(
    "--stars",
    metavar="P,...|none",
    default="0.05,0.01,0.001",
    show_default=True,
    callback=_stars,
    help="The p-values below which an estimate gains each star.",
)
@click.option("--digits", type=int, metavar="N", help="The decimals.  [default: 3, or more for a small error]")
@click.option("--statistics", metavar="NAME,...", help="The rows below the coefficients, such as nobs,adj_r_squared.")
@click.option("--intervals", type=float, metavar="P", help="Show intervals with this coverage in place of errors.")
@click.option("--title", default="", help="A line above the table.")
@click.option("--by", metavar="COLUMN", multiple=True, help="Fit one formula to each group of rows.")
@format_flag()
def table(sources: tuple[str, ...], by: tuple[str, ...], form: str, **flags: Any) -> None:
    """Set regressions side by side, as in a paper.

    A formula that begins with ". ~" changes the one before it. Saved models may differ in data and options.
    """
    result = linmod.regression_table(
        _models(sources, by, flags),
        names=flags["labels"] or None,
        keep=flags["keep"] or None,
        drop=flags["drop"],
        rename=dict(flags["rename"]),
        stars=flags["stars"],
        digits=flags["digits"],
        statistics=None if flags["statistics"] is None else split_list(flags["statistics"]),
        intervals=False if flags["intervals"] is None else flags["intervals"],
        title=flags["title"],
    )
    show_table(result, form)


def _models(sources: Sequence[str], by: Sequence[str], flags: dict[str, Any]) -> list[linmod.Model] | linmod.Models:
    if all(source.lower().endswith(".json") for source in sources):
        if by or given(MODEL + READING, flags):
            raise click.UsageError("Saved models are shown as they were fitted. Leave out the options for fitting.")
        return list(map(linmod.load, sources))
    data, *formulas = sources
    if not formulas or (by and len(formulas) > 1):
        raise click.UsageError("Give DATA and its formulas (one, with --by), or only saved models ending in .json.")
    dataset = open_with_flags(data, flags)
    if by:
        return linmod.lm_by(formulas[0], dataset, list(by), **given(MODEL, flags))
    return fit_in_turn(formulas, dataset, flags)
