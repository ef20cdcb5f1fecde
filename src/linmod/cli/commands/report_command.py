"""`linmod report`."""

from __future__ import annotations

import shlex
from typing import Any

import click

from linmod.cli.flags import (
    MODEL,
    READING,
    Destination,
    fit_with_flags,
    open_with_flags,
)
from linmod.cli.program import Subcommand


@click.command(
    cls=Subcommand,
    flags=MODEL + READING,
    examples=['mites.csv "abundance ~ WatrCont + Topo" -o report.html'],
)
@click.argument("data")
@click.argument("formula")
@click.option("-o", "--output", metavar="FILE.html", required=True, type=Destination(), help="The page to write.")
@click.pass_obj
def report(arguments: list[str], /, data: str, formula: str, output: str, **flags: Any) -> None:
    """Write one HTML page that explains and checks a model."""
    from linmod.report import write_report

    model = fit_with_flags(formula, open_with_flags(data, flags), flags)
    write_report(model._fit, output, shlex.join(["linmod", *arguments]))
