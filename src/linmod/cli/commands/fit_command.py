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
)
from linmod.cli.many_models import listed_columns, lists_responses, responses_flag
from linmod.cli.output import show_fit, show_groups
from linmod.cli.program import Subcommand


@click.command(
    cls=Subcommand,
    flags=MODEL + READING,
    examples=[
        'mites.csv "abundance ~ WatrCont * SubsDens" --explain',
        'mites.csv "abundance ~ Topo + Shrub" --ordered Shrub=None,Few,Many --save model.json',
        'mites.csv "abundance ~ WatrCont" --by Topo --se HC3 --format csv',
        'mites.csv "cbind(abundance, SubsDens) ~ Topo" --adjust BH',
    ],
)
@click.argument("data")
@click.argument("formula")
@click.option("--explain", is_flag=True, help="Also say in words what the model means.")
@click.option("--save", metavar="MODEL.json", type=Destination(), help="Write the model to a file, for predict.")
@click.option("--fixed-effects", is_flag=True, help="With --save: include the absorbed effects, which predict needs.")
@click.option("--by", metavar="COLUMN,...", multiple=True, help="Fit a model to each group of rows.")
@responses_flag
@click.option("--adjust", metavar="METHOD", help="Adjust each term's p-values across the models: BH, holm, ...")
@click.option("--level", type=float, metavar="P", help="Give intervals with this coverage.  [default in tables: 0.95]")
@format_flag()
def fit(
    data: str,
    formula: str,
    explain: bool,
    save: str | None,
    fixed_effects: bool,
    by: tuple[str, ...],
    responses: tuple[str, ...],
    adjust: str | None,
    level: float | None,
    form: str,
    **flags: Any,
) -> None:
    """Fit a model and print its summary.

    With --by, --responses or cbind(a, b) on the left of the formula, fit a model to each group or response.
    """
    has_responses = bool(responses) or lists_responses(formula)
    if has_responses and save:
        raise click.UsageError("--save writes one model, and there is one for each response. Choose one.")
    if adjust and not (by or has_responses):
        raise click.UsageError("--adjust is for the p-values of many models. Add --by or --responses, or drop it.")
    if by and save:
        raise click.UsageError("--save writes one model, and --by fits several. Choose a group with --subset.")
    if fixed_effects and not save:
        raise click.UsageError("--fixed-effects says what --save writes. Add --save MODEL.json.")
    if explain and form == "csv":
        raise click.UsageError("CSV has no place for --explain. Choose another format.")
    dataset = open_with_flags(data, flags)
    columns, options = listed_columns(by, dataset), given(MODEL, flags)
    if has_responses:
        models = linmod.lm_many(formula, dataset, listed_columns(responses, dataset), columns, **options)
        show_groups(models, [*(columns or ()), "response"], form, level, explain, adjust)
        return
    if columns:
        show_groups(linmod.lm_by(formula, dataset, columns, **options), columns, form, level, explain, adjust)
        return
    model = fit_with_flags(formula, dataset, flags)
    if save:
        model.save(save, fixed_effects)
    show_fit(model, form, level, explain)
