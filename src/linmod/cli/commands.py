"""The commands: their arguments and help. The library does the work."""

from __future__ import annotations

from typing import TYPE_CHECKING, Any

import click

import linmod
from linmod.cli.flags import MODEL, READING, Subcommand, format_flag, given, level_flag
from linmod.cli.output import emit_json, show, show_notes, show_table

if TYPE_CHECKING:
    from linmod.model import Model
    from linmod.sources import Dataset


@click.group(context_settings={"help_option_names": ["-h", "--help"], "max_content_width": 110})
@click.version_option(linmod.__version__, message="linmod %(version)s")
def program() -> None:
    """Linear models with R's formulas, numbers and printouts."""


@program.command(cls=Subcommand, flags=MODEL + READING, examples=['mites.csv "abundance ~ WatrCont + Topo"'])
@click.argument("data")
@click.argument("formula")
@level_flag
@format_flag()
def fit(data: str, formula: str, level: float, form: str, **flags: Any) -> None:
    """Fit a model and print its summary."""
    from linmod.printing import json_rows

    model = _fit(formula, _open(data, flags), flags)
    if form == "text":
        show(model.summary())
    elif form == "json":
        emit_json({"coefficients": json_rows(model.tidy(level)), "model": json_rows(model.glance())[0]})
        show_notes(model.glance())
    else:
        show_table(model.tidy(level), form)


def _open(data: str, flags: dict[str, Any]) -> Dataset:
    from linmod.sources.files import open_files

    return open_files(data, **given(READING, flags))


def _fit(formula: str, dataset: Dataset, flags: dict[str, Any]) -> Model:
    return linmod.lm(formula, dataset, **given(MODEL, flags))
