"""`linmod test`."""

from __future__ import annotations

from typing import Any

import click

from linmod.cli.flags import MODEL, READING, fit_with_flags, format_flag, open_with_flags
from linmod.cli.output import show_table
from linmod.cli.program import Subcommand


@click.command(
    cls=Subcommand,
    flags=MODEL + READING,
    examples=[
        'mites.csv "abundance ~ WatrCont + Topo" "TopoHummock = -10"',
        'mites.csv "abundance ~ WatrCont + Topo" "TopoHummock = 0" "WatrCont = 0"',
    ],
)
@click.argument("data")
@click.argument("formula")
@click.argument("hypotheses", metavar="EQUATION [EQUATION ...]", nargs=-1, required=True)
@click.option("--level", default=0.95, show_default=True, metavar="P", help="The coverage of intervals.")
@format_flag()
def test(data: str, formula: str, hypotheses: tuple[str, ...], level: float, form: str, **flags: Any) -> None:
    """Test linear equations in the coefficients, all at once."""
    model = fit_with_flags(formula, open_with_flags(data, flags), flags)
    show_table(model.test(hypotheses, level), form)
