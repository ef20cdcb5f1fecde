"""`linmod predict`."""

from __future__ import annotations

from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from linmod.cli.destination import form_of
from linmod.cli.flags import (
    FORMATS,
    READING,
    Destination,
    format_flag,
    open_with_flags,
)
from linmod.cli.program import Subcommand

if TYPE_CHECKING:
    from linmod.model import Interval


@click.command(
    cls=Subcommand,
    flags=READING,
    examples=[
        "model.json new.csv --interval prediction",
        'model.json "new/*.parquet" -o predicted.parquet',
        "model.json - --format json < new.csv",
    ],
)
@click.argument("model", metavar="MODEL.json")
@click.argument("newdata")
@click.option("--interval", type=click.Choice(["confidence", "prediction"]), help="Add lwr, upr and se_fit.")
@click.option("--level", default=0.95, show_default=True, metavar="P", help="The interval's coverage.")
@click.option("--se-fit", is_flag=True, help="Add the standard error of the fit.")
@click.option("--terms", is_flag=True, help="Add each term's part of the fit instead.")
@click.option("--weights", metavar="EXPRESSION", help="The new rows' weights, for a prediction interval.")
@click.option("-o", "--output", metavar="FILE", type=Destination(allow_dash=True), help="The file to write.")
@format_flag((*FORMATS, "parquet"), None, "The form of output.  [default: as the file's name ends, or csv]")
def predict(
    model: str,
    newdata: str,
    interval: Interval | None,
    level: float,
    se_fit: bool,
    terms: bool,
    weights: str | None,
    output: str | None,
    form: str | None,
    **flags: Any,
) -> None:
    """Add a saved model's predictions to new rows.

    The columns of NEWDATA are copied, followed by fit. Files of any size are streamed.
    """
    from linmod import saving
    from linmod.cli import exporting
    from linmod.cli.predicting import with_predictions
    from linmod.inference.prediction import prepare

    if weights is not None and interval != "prediction":
        raise click.UsageError("--weights matters only with --interval prediction.")
    form = form or ("csv" if output in (None, "-") else form_of(output))
    loaded, dataset = saving.load(model), open_with_flags(newdata, flags)
    predictor, source = prepare(loaded, dataset, interval, level, se_fit, weights, "terms" if terms else "response")
    frames = with_predictions(dataset, predictor, source, typed=form in exporting.TYPED)
    exporting.export(frames, form, output, [Path(model).expanduser(), *dataset.files, *saving.data_files(loaded)])
