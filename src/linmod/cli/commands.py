"""The commands: their arguments and help. The library does the work."""

from __future__ import annotations

import shlex
import warnings
from pathlib import Path
from typing import TYPE_CHECKING, Any, Literal

import click

import linmod
from linmod.cli import plotting
from linmod.cli.flags import FORMATS, MODEL, READING, Destination, format_flag, given, split_list
from linmod.cli.output import show_fit, show_groups, show_table
from linmod.cli.program import Program

if TYPE_CHECKING:
    from linmod.data.files.file_dataset import FileDataset
    from linmod.model import Interval, Model


@click.group(
    cls=Program,
    context_settings={"help_option_names": ["-h", "--help"], "max_content_width": 110},
    examples=[
        "columns mites.csv",
        'fit mites.csv "abundance ~ WatrCont + Topo" --explain --save model.json',
        "predict model.json new.csv --interval prediction -o predicted.csv",
        "fit --help",
    ],
)
@click.version_option(linmod.__version__, message="linmod %(version)s")
def program() -> None:
    """Linear models with R's formulas, numbers and printouts.

    DATA is a file, a folder, a quoted pattern such as "sales/*.parquet", or - for standard input.
    """


@program.command(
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
    dataset = _open(data, flags)
    if by:
        columns = [name for each in by for name in ([each] if each in dataset.columns else split_list(each))]
        groups = linmod.lm_by(formula, dataset, columns, **given(MODEL, flags))
        show_groups(groups, columns, form, level, explain)
        return
    model = _fit(formula, dataset, flags)
    if save:
        model.save(save)
    show_fit(model, form, level, explain)


@program.command(
    flags=MODEL + READING,
    examples=[
        'mites.csv "abundance ~ Topo * Shrub" --type 2',
        'mites.csv "abundance ~ WatrCont" "abundance ~ WatrCont + Topo"',
        'mites.csv "abundance ~ WatrCont" ". ~ . + Topo" ". ~ . + Shrub"',
    ],
)
@click.argument("data")
@click.argument("formulas", metavar="FORMULA [FORMULA ...]", nargs=-1, required=True)
@click.option("--type", "kind", type=click.Choice([1, 2, 3]), help="The type of sums of squares.  [default: 1]")
@format_flag()
def anova(data: str, formulas: tuple[str, ...], kind: Literal[1, 2, 3] | None, form: str, **flags: Any) -> None:
    """Test the terms of a model, or compare nested models.

    A formula that begins with ". ~" changes the one before it.
    """
    if kind not in (None, 1) and len(formulas) > 1:
        raise click.UsageError("--type is for the terms of one model. Give one formula, or leave it out.")
    dataset = _open(data, flags)
    models: list[Model] = []
    for formula in formulas:
        is_change = models and formula.partition("~")[0].strip() in (".", "")
        models.append(models[-1].update(formula) if is_change else _fit(formula, dataset, flags))
    show_table(linmod.anova(*models) if len(models) > 1 else models[0].anova(kind or 1), form)


@program.command(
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
@click.option("--weights", metavar="EXPRESSION", help="The new rows' weights, for a prediction interval.")
@click.option("-o", "--output", metavar="FILE", type=Destination(allow_dash=True), help="The file to write.")
@format_flag((*FORMATS, "parquet"), None, "The form of output.  [default: as the file's name ends, or csv]")
def predict(
    model: str,
    newdata: str,
    interval: Interval | None,
    level: float,
    se_fit: bool,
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
    form = form or exporting.form_of(output)
    loaded, dataset = saving.load(model), _open(newdata, flags)
    predictor, source = prepare(loaded, dataset, interval, level, se_fit, weights)
    frames = with_predictions(dataset, predictor, source, typed=form in exporting.TYPED)
    exporting.export(frames, form, output, [Path(model).expanduser(), *dataset.files, *saving.data_files(loaded)])


@program.command(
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
    model = _fit(formula, _open(data, flags), flags)
    if test is None:
        show_table(model.cv("loo" if folds == "loo" else int(folds or 10), seed or 0), form)
    else:
        show_table(model.evaluate(_open(test, flags)), form)


@program.command(
    flags=plotting.FLAGS + MODEL + READING,
    examples=[
        'mites.csv "abundance ~ WatrCont + Topo" -o diagnostics.png',
        'mites.csv "abundance ~ WatrCont * Topo" --kind fit --x WatrCont --by Topo -o fit.pdf',
        'mites.csv "abundance ~ ." --kind coefficients -o coefficients.svg',
    ],
)
@click.argument("data")
@click.argument("formula")
@click.option("-o", "--output", metavar="FILE", required=True, type=Destination(), help="A .png, .svg or .pdf file.")
@click.option("--kind", type=click.Choice(list(plotting.KINDS)), help="What to draw.  [default: diagnostics]")
def plot(data: str, formula: str, output: str, kind: str | None, **flags: Any) -> None:
    """Draw the diagnostics, the fit or the coefficients."""
    draw = plotting.choose(kind, given(plotting.FLAGS, flags))

    from linmod.plots import save_figure

    dataset = _open(data, flags)
    save_figure(draw(_fit(formula, dataset, flags)), output, dataset.files)


@program.command(flags=MODEL + READING, examples=['mites.csv "abundance ~ WatrCont + Topo" -o report.html'])
@click.argument("data")
@click.argument("formula")
@click.option("-o", "--output", metavar="FILE.html", required=True, type=Destination(), help="The page to write.")
@click.pass_obj
def report(arguments: list[str], /, data: str, formula: str, output: str, **flags: Any) -> None:
    """Write one HTML page that explains and checks a model."""
    from linmod.report import write_report

    write_report(_fit(formula, _open(data, flags), flags)._fit, output, shlex.join(["linmod", *arguments]))


@program.command(flags=READING, examples=["mites.csv", "survey.xlsx --sheet 2024 --na -999"])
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
        dataset = _open(data, flags)
        described = describe_columns(dataset)
    notes = dataset.contents.table.omissions()

    def layout(table: linmod.Table) -> str:
        return "\n".join([listing_layout(table), *map(printable, notes)])

    show_table(linmod.Table(described, labels="name", layout=layout, notes=notes), form)


def _open(data: str, flags: dict[str, Any]) -> FileDataset:
    from linmod.data.files import open_files

    return open_files(data, **given(READING, flags))


def _fit(formula: str, dataset: FileDataset, flags: dict[str, Any]) -> Model:
    return linmod.lm(formula, dataset, **given(MODEL, flags))
