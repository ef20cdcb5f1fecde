"""`linmod cv`."""

from __future__ import annotations

from typing import Any

import click

from linmod.cli.flags import (
    MODEL,
    READING,
    fit_with_flags,
    format_flag,
    open_with_flags,
)
from linmod.cli.output import show_table
from linmod.cli.program import Subcommand


@click.command(
    cls=Subcommand,
    flags=MODEL + READING,
    examples=[
        'mites.csv "abundance ~ WatrCont + Topo" --folds 5 --seed 1',
        'mites.csv "abundance ~ WatrCont + Topo" --folds loo',
        'train.csv "abundance ~ WatrCont + Topo" --test test.csv',
    ],
)
@click.argument("data")
@click.argument("formula")
@click.option("--folds", metavar="N|loo", help="The number of folds, or loo for one per row.  [default: 10]")
@click.option("--seed", type=int, metavar="N", help="The seed that deals rows into folds.  [default: 0]")
@click.option("--test", metavar="FILE", help="Measure the error on these held-out rows instead.")
@format_flag()
def cv(data: str, formula: str, folds: str | None, seed: int | None, test: str | None, form: str, **flags: Any) -> None:
    """Measure the error in predicting rows that were held out."""
    if test is not None and (folds is not None or seed is not None):
        raise click.UsageError("--test takes the place of folds. Leave out --folds and --seed.")
    if data == test == "-":
        raise click.UsageError("Only one of DATA and --test can be standard input.")
    if folds not in (None, "loo") and not folds.isdecimal():
        raise click.BadParameter(f"{folds!r} is neither a whole number nor loo.", param_hint="'--folds'")
    model = fit_with_flags(formula, open_with_flags(data, flags), flags)
    if test is None:
        show_table(model.cv("loo" if folds == "loo" else int(folds or 10), seed or 0), form)
    else:
        show_table(model.evaluate(open_with_flags(test, flags)), form)
