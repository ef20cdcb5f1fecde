"""A table for a program: CSV, JSON and data frames, with every digit."""

from __future__ import annotations

import datetime
import json
import math
import re
from collections.abc import Callable
from typing import TYPE_CHECKING, Any

from linmod.decimals import exact_decimals
from linmod.printing.cells import is_missing, python_values, spell
from linmod.printing.escaping import escape_spreadsheet
from linmod.printing.table_data import TableData

if TYPE_CHECKING:
    import pandas as pd
    import polars as pl

_needs_quotes = re.compile('[,"\r\n]').search


class ExportsForPrograms(TableData):
    """The methods of `Table` that hand its values to other software."""

    __slots__ = ()

    def to_pandas(self) -> pd.DataFrame:
        """Copy the table to pandas.

        Returns:
            A frame in which the labels stay a column. A per-row result has the data's index.

        Examples:
            >>> model.tidy().to_pandas().set_index("term").shape
            (3, 6)
        """
        import pandas as pd

        index = None if self.index is None else self.index.copy()
        return pd.DataFrame({name: self[name] for name in self}, index=index, copy=True)

    def to_polars(self) -> pl.DataFrame:
        """Copy the table to Polars.

        Returns:
            A frame in which the labels stay a column.

        Examples:
            >>> model.tidy().to_polars().shape
            (3, 7)
        """
        import polars as pl

        return pl.DataFrame(
            {
                name: given if isinstance(given, pl.Series) else _polars_column(self, name)
                for name, given in self._given.items()
            }
        )

    def to_csv(self) -> str:
        """Write the table as CSV, with every digit.

        Returns:
            The text. NaN is an empty cell, and text that a spreadsheet would run gains a `'`.

        Examples:
            >>> table = linmod.Table({"term": ["a", "b"], "estimate": [1.5, -2.25]}, labels="term")
            >>> print(table.to_csv())
            term,estimate
            a,1.5
            b,-2.25
        """
        return _csv_text(self)

    def to_json(self, *, indent: int | None = None) -> str:
        """Write the table as JSON, with every digit.

        Args:
            indent: The spaces for each level of nesting. By default, all is on one line.

        Returns:
            The text of an array with an object for each row. NaN and infinities are null.

        Examples:
            >>> table = linmod.Table({"term": ["a", "b"], "estimate": [1.5, -2.25]}, labels="term")
            >>> print(table.to_json())
            [{"term": "a", "estimate": 1.5}, {"term": "b", "estimate": -2.25}]
        """
        return _json_text(self, indent)

    def __arrow_c_stream__(self, requested_schema: object | None = None) -> object:
        return self.to_polars().__arrow_c_stream__(requested_schema)


def _csv_text(table: TableData) -> str:
    columns = [[_csv_cell(name), *_cells(table._values(name), _csv_cell)] for name in table]
    if len(columns) == 1:  # a blank line would not be read as a row
        columns = [[cell or '""' for cell in columns[0]]]
    return "\n".join(map(",".join, zip(*columns, strict=True))) + "\n"


def _csv_cell(value: object) -> str:
    text = escape_spreadsheet(value) if isinstance(value, str) else spell(value, "")
    return '"' + text.replace('"', '""') + '"' if _needs_quotes(text) else text


def _json_text(table: TableData, indent: int | None) -> str:
    """The text that `json.dumps` gives for `json_rows`, made a column at a time."""
    if not len(table):
        return "[]"
    encode = json.JSONEncoder(indent=indent, ensure_ascii=False, default=str).encode
    outside, by_row, by_cell = ("" if indent is None else "\n" + " " * indent * depth for depth in range(3))

    def cell(value: object) -> str:
        return encode(_json_value(value)).replace("\n", by_cell)

    entries = f",{by_cell or ' '}".join(encode(str(name)).replace("%", "%%") + ": %s" for name in table)
    columns = [_cells(table._values(name), cell) for name in table]
    rows = map(f"{{{by_cell}{entries}{by_row}}}".__mod__, zip(*columns, strict=True))
    return f"[{by_row}" + f",{by_row or ' '}".join(rows) + f"{outside}]"


def _cells(values: list[Any], cell: Callable[[object], str]) -> list[str]:
    """`cell` of each value. Finite numbers are the same in every format, and a repeated value is written once."""
    kinds = set(map(type, values))
    if kinds == {int}:
        return list(map(str, values))
    if kinds == {float}:
        others = {word: cell(float(word)) for word in ("nan", "inf", "-inf")}
        return [others.get(text, text) for text in exact_decimals(values)]
    if kinds <= {str, bool, datetime.date, type(None)}:
        cell = {value: cell(value) for value in set(values)}.__getitem__
    return list(map(cell, values))


def json_rows(table: TableData) -> list[dict[str, Any]]:
    """The rows in JSON's own types. JSON has no NaN and no infinity, so both become null."""
    return [{name: _json_value(value) for name, value in row.items()} for row in table.rows()]


def _polars_column(table: TableData, name: str) -> pl.Series:
    import polars as pl

    column = table[name]
    if column.dtype.kind in "fiubU":
        # Polars would share the memory, and with it the model's.
        return pl.Series(name, column.copy())
    values = [None if is_missing(value) else value for value in python_values(column)]
    # Only when it is strict does Polars bring times of several zones or offsets to one zone.
    return pl.Series(name, values, strict=all(isinstance(value, datetime.datetime | None) for value in values))


def _json_value(value: object) -> object:
    if isinstance(value, float) and not math.isfinite(value):
        return None
    if isinstance(value, datetime.date | datetime.time):
        return value.isoformat()
    return value.total_seconds() if isinstance(value, datetime.timedelta) else value
