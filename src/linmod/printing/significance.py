"""The p-value column of a table of tests, with its stars and their legend."""

import math
from collections.abc import Sequence

from linmod.printing.alignment import Column, grid, justify
from linmod.printing.numbers import format_p_values

_STARS = ((0.001, "***"), (0.01, "**"), (0.05, "*"), (0.1, "."))
_LEGEND = ["---", "Signif. codes:  0 '***' 0.001 '**' 0.01 '*' 0.05 '.' 0.1 ' ' 1"]


def stars(p_value: float) -> str:
    """R's significance code; empty above 0.1 and for NaN."""
    return next((code for limit, code in _STARS if p_value <= limit), "")


def starred_grid(
    row_names: Sequence[str],
    columns: Sequence[Column],
    header: str,
    p_values: Sequence[float],
    *,
    digits: int,
    missing: Sequence[str],
) -> list[str]:
    """The lines of a table that ends in p-values. `missing` gives each row's spelling of NaN."""
    formatted = format_p_values(p_values, digits)
    cells = [gap if math.isnan(p) else cell for p, cell, gap in zip(p_values, formatted, missing, strict=True)]
    if not any(p < 0.1 for p in p_values):
        return grid(row_names, [*columns, (header, cells)])
    return grid(row_names, [*columns, (header, cells), ("", justify(map(stars, p_values), left=True))]) + _LEGEND
