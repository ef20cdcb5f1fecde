"""A table for a program: CSV, JSON and data frames, with every digit."""

from __future__ import annotations

import csv
import datetime
import io
import json
import math
from typing import TYPE_CHECKING, Any

from linmod.printing.cells import is_missing, python_values, spell
from linmod.printing.escaping import escape_spreadsheet

if TYPE_CHECKING:
    import polars as pl

    from linmod.printing.table import Table


def csv_text(table: Table) -> str:
    def cell(value: object) -> str:
        return escape_spreadsheet(value) if isinstance(value, str) else spell(value, "")

    def line(values: list[Any]) -> str:
        # Only with the default line ending does the writer quote both kinds of line break.
        text = io.StringIO()
        csv.writer(text).writerow(map(cell, values))
        return text.getvalue().removesuffix("\r\n") + "\n"

    return "".join(map(line, [list(table.columns), *(list(row.values()) for row in table.rows())]))


def json_rows(table: Table) -> list[dict[str, Any]]:
    """The rows in JSON's own types. JSON has no NaN and no infinity, so both become null."""
    return [{name: _json_value(value) for name, value in row.items()} for row in table.rows()]


def json_text(table: Table, indent: int | None) -> str:
    return json.dumps(json_rows(table), indent=indent, ensure_ascii=False, default=str)


def polars_column(table: Table, name: str) -> pl.Series:
    import polars as pl

    column = table[name]
    if column.dtype.kind in "fiubU":
        # Polars would share the memory, and with it the model's.
        return pl.Series(name, column.copy())
    return pl.Series(name, [None if is_missing(value) else value for value in python_values(column)], strict=False)


def _json_value(value: object) -> object:
    if isinstance(value, float) and not math.isfinite(value):
        return None
    if isinstance(value, datetime.date | datetime.time):
        return value.isoformat()
    return value.total_seconds() if isinstance(value, datetime.timedelta) else value
