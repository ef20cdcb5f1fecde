"""The ways R prints a table: as a data frame, a matrix or an analysis of variance."""

from __future__ import annotations

import math
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from typing import TypeAlias

from linmod.errors import escape_controls
from linmod.printing.alignment import Column, grid, justify, printable
from linmod.printing.cells import console_cells
from linmod.printing.numbers import format_numbers, round_decimals, zap_small
from linmod.printing.significance import starred_grid
from linmod.printing.table_data import TableData

Layout: TypeAlias = Callable[[TableData], str]
"""What turns a table into the text that `print` shows."""

_ANOVA_DIGITS = 5
_TEST_DIGITS = 4


def frame_layout(table: TableData) -> str:
    """R's print of a data frame."""
    names = table.value_columns
    if not names:
        rows = "row" if len(table) == 1 else "rows"
        return framed(table, [f"data frame with 0 columns and {len(table)} {rows}"])
    if not len(table):
        return framed(
            table, ["[1] " + " ".join(justify(map(printable, names), left=True)), "<0 rows> (or 0-length row.names)"]
        )
    return matrix_layout(table)


def matrix_layout(table: TableData) -> str:
    """R's print of a matrix with row and column names."""
    columns = [(name, console_cells(table[name])) for name in table.value_columns]
    if len(table):
        return framed(table, grid(table.row_names(), columns))
    # R keeps room for row numbers when there is no row to name.
    return framed(table, ["    " + grid([], columns)[0] if columns else "<0 x 0 matrix>"])


def anova_layout(headers: Mapping[str, str]) -> Layout:
    """R's print of an ANOVA table. `headers` maps the columns to show, in order, to R's names for them."""
    return AnovaLayout(tuple(headers.items()))


def framed(table: TableData, lines: Sequence[str]) -> str:
    """Put the table's heading above `lines` and its notes below."""
    return "\n".join(
        [*([escape_controls(table.heading)] if table.heading else []), *lines, *map(escape_controls, table.notes)]
    )


@dataclass(frozen=True, slots=True)
class AnovaLayout:
    """As in R, a column's header decides how it is rounded."""

    headers: tuple[tuple[str, str], ...]

    def __call__(self, table: TableData) -> str:
        values = {header: table[name].astype(float).tolist() for name, header in self.headers}
        row_names = table.row_names()
        failed_tests = _failed_tests(row_names, values)
        last = self.headers[-1][1]
        p_values = values.pop(last) if last.startswith(("Pr(", "P(")) else None
        columns = [_anova_column(header, column, failed_tests) for header, column in values.items()]
        if p_values is None:
            return framed(table, grid(row_names, columns))
        return framed(
            table, starred_grid(row_names, columns, last, p_values, digits=_TEST_DIGITS, missing=failed_tests)
        )


def _anova_column(header: str, values: list[float], failed_tests: list[str]) -> Column:
    missing = ["NaN" if header == "Mean Sq" else ""] * len(values)
    if header in ("F", "Chisq", "Cp") or header.endswith(" value"):
        values, missing = [round_decimals(x, _TEST_DIGITS) for x in values], failed_tests
    elif not header.endswith("Df"):
        values = zap_small(values, _ANOVA_DIGITS)
    cells = format_numbers(values, _ANOVA_DIGITS)
    return header, [gap if math.isnan(x) else cell for x, cell, gap in zip(values, cells, missing, strict=True)]


def _failed_tests(row_names: list[str], values: Mapping[str, list[float]]) -> list[str]:
    """Each row's spelling of a missing test: "NaN" where one was due but came to 0/0, blank where none applies."""
    df = values.get("Df", [math.nan] * len(row_names))
    gains = values.get("Sum of Sq", df)
    due = [abs(d) > 0 and d * gain >= 0 for d, gain in zip(df, gains, strict=True)]
    if row_names[-1:] == ["Residuals"]:
        due[-1] = False
    return ["NaN" if test else "" for test in due]
