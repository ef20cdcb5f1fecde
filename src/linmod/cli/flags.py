"""The flags that commands share, which are the options of `lm` and `read`."""

from __future__ import annotations

import csv
import json
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Any, TypeVar

import click

import linmod
from linmod.cli.destination import current_output

if TYPE_CHECKING:
    from linmod.data.files.file_dataset import FileDataset

Command = TypeVar("Command", bound=Callable[..., None])

FORMATS = ("text", "json", "csv", "markdown", "latex", "html", "docx")


class Flag(click.Option):
    """An option that `--help` lists under a heading."""

    def __init__(self, name: str, heading: str, help: str, **settings: Any) -> None:
        super().__init__([f"--{name}"], help=help, **settings)
        self.heading = heading


def split_list(text: str) -> list[str]:
    """Items between commas. One that holds a comma goes in double quotes."""
    try:
        return [item.strip() for item in next(csv.reader([text], skipinitialspace=True, strict=True))]
    except csv.Error:
        raise click.BadParameter(f'{text!r} is not a list such as low,high or "low, dry",high.') from None


def _contrast(text: str) -> Any:
    try:
        return json.loads(text) if text.startswith("[") else text
    except (ValueError, RecursionError):
        raise click.BadParameter(f"{text!r} is not a matrix such as [[1,0],[0,1],[-1,-1]].") from None


def _by_column(name: str, metavar: str, parse: Callable[[str], Any], help: str) -> Flag:
    def collect(_context: click.Context, _flag: click.Parameter, given: Sequence[str]) -> dict[str, Any] | None:
        values = {}
        for each in given:
            column, _, value = map(str.strip, each.partition("="))
            if not column or not value:
                raise click.BadParameter(f"write it as COLUMN={metavar}, not {each!r}.")
            if column in values:
                raise click.BadParameter(f"{column!r} is given twice.")
            values[column] = parse(value)
        return values or None

    return Flag(name, "Model", help, metavar=f"COLUMN={metavar}", multiple=True, callback=collect)


MODEL = (
    Flag("weights", "Model", "Precision weights: a column, or an expression such as '1 / disp'.", metavar="EXPRESSION"),
    Flag("frequency", "Model", "A column of counts: each row stands for that many.", metavar="EXPRESSION"),
    Flag("subset", "Model", "The rows to use, such as 'year >= 2020'.", metavar="CONDITION"),
    Flag("offset", "Model", "A term whose coefficient is fixed at 1.", metavar="EXPRESSION"),
    _by_column("levels", "A,B,...", split_list, "A factor with its levels in this order. Repeat for more columns."),
    _by_column("ordered", "A,B,...", split_list, "The same for an ordered factor."),
    _by_column("baseline", "LEVEL", str, "The level that the others are compared with."),
    _by_column("contrasts", "CODING", _contrast, "treatment, sum, helmert, poly, or a matrix: [[1,0],[0,1],[-1,-1]]."),
    Flag("se", "Model", "Standard errors: classical, HC0 to HC3 for unequal variances, or HAC.", metavar="KIND"),
    Flag(
        "cluster",
        "Model",
        "Cluster the standard errors by this column. Repeat to cluster in several ways.",
        metavar="COLUMN",
        multiple=True,
        callback=lambda _context, _flag, given: given or None,
    ),
    Flag("time", "Model", "For --se HAC (Newey-West): the column that puts the rows in order.", metavar="COLUMN"),
    Flag("lags", "Model", "For --se HAC: how many periods apart errors may be correlated.", type=int, metavar="N"),
    Flag("tol", "Model", "The tolerance for aliased columns.  [default: 1e-7]", type=float, metavar="NUMBER"),
)

READING = (
    Flag("separator", "Reading", "The character between cells, or 'tab' or 'space'.", metavar="CHARACTER"),
    Flag("decimal", "Reading", "The decimal mark: '.' or ','.", metavar="MARK"),
    Flag("encoding", "Reading", "For text that is not UTF-8, UTF-16 or Windows-1252.", metavar="NAME"),
    Flag("skip", "Reading", "The number of lines above the column names.", type=int, metavar="N"),
    Flag(
        "names",
        "Reading",
        "The columns' names, for a file that has none.",
        metavar="A,B,...",
        callback=lambda _context, _flag, given: None if given is None else split_list(given),
    ),
    Flag("rows", "Reading", "Read only the first N rows of data.", type=int, metavar="N"),
    Flag("sheet", "Reading", "A workbook's sheet, by name or by number from 1.", metavar="NAME"),
    Flag(
        "na",
        "Reading",
        "Another value that means missing, such as -999. Repeat for more.",
        metavar="VALUE",
        multiple=True,
        callback=lambda _context, _flag, given: given or None,
    ),
)


def given(flags: Sequence[Flag], values: dict[str, Any]) -> dict[str, Any]:
    """The values of those of `flags` that were used, as keyword arguments."""
    return {flag.name: values[flag.name] for flag in flags if flag.name and values[flag.name] is not None}


def open_with_flags(data: str, values: dict[str, Any]) -> FileDataset:
    """Open the data as the `READING` flags say."""
    from linmod.data.files import open_files

    dataset = open_files(data, **given(READING, values))
    current_output().inputs.extend(dataset.files)
    return dataset


def fit_with_flags(formula: str, dataset: FileDataset, values: dict[str, Any]) -> linmod.Model:
    """Fit the model as the `MODEL` flags say."""
    return linmod.lm(formula, dataset, **given(MODEL, values))


def fit_in_turn(formulas: Sequence[str], dataset: FileDataset, values: dict[str, Any]) -> list[linmod.Model]:
    """Fit each formula likewise. One that begins with ". ~" changes the one before it."""
    models: list[linmod.Model] = []
    for formula in formulas:
        is_change = models and formula.partition("~")[0].strip() in (".", "")
        models.append(models[-1].update(formula) if is_change else fit_with_flags(formula, dataset, values))
    return models


def format_flag(
    choices: Sequence[str] = FORMATS, default: str | None = "text", help: str = "The form of output."
) -> Callable[[Command], Command]:
    kind = click.Choice(choices, case_sensitive=False)
    return click.option("--format", "form", type=kind, default=default, show_default=bool(default), help=help)


class Destination(click.Path):
    """A file to write. A mistyped folder is caught now, rather than after a long fit."""

    def convert(self, value: Any, param: click.Parameter | None, ctx: click.Context | None) -> str:
        if value == "-" and not self.allow_dash:
            self.fail("this cannot go to standard output. Name a file.", param, ctx)
        try:
            in_folder = bool(value) and Path(value).expanduser().parent.is_dir()
        except (OSError, RuntimeError):
            in_folder = False
        if not in_folder:
            self.fail(f"{value!r} is not a file in a folder that exists.", param, ctx)
        return str(value)
