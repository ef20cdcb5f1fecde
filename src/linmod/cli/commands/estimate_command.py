"""`linmod estimate`."""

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
        'mites.csv "abundance ~ WatrCont + Topo" "TopoHummock / (Intercept)" "100 * WatrCont"',
        'mites.csv "abundance ~ WatrCont + Topo" -- "-TopoHummock / WatrCont"',
    ],
)
@click.argument("data")
@click.argument("formula")
@click.argument("expressions", metavar="EXPRESSION [EXPRESSION ...]", nargs=-1, required=True)
@click.option("--level", default=0.95, show_default=True, metavar="P", help="The coverage of intervals.")
@format_flag()
def estimate(data: str, formula: str, expressions: tuple[str, ...], level: float, form: str, **flags: Any) -> None:
    """Estimate any arithmetic of the coefficients.

    Put -- before an expression that begins with a minus sign.
    """
    model = fit_with_flags(formula, open_with_flags(data, flags), flags)
    show_table(model.estimate(expressions, level), form)
