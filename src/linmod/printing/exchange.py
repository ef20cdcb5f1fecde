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
from linmod.printing.table_data import TableData

if TYPE_CHECKING:
    import pandas as pd
    import polars as pl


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
        return json.dumps(json_rows(self), indent=indent, ensure_ascii=False, default=str)

    def __arrow_c_stream__(self, requested_schema: object | None = None) -> object:
        return self.to_polars().__arrow_c_stream__(requested_schema)


def _csv_text(table: TableData) -> str:
    def cell(value: object) -> str:
        return escape_spreadsheet(value) if isinstance(value, str) else spell(value, "")

    def line(values: list[Any]) -> str:
        # Only with the default line ending does the writer quote both kinds of line break.
        text = io.StringIO()
        csv.writer(text).writerow(map(cell, values))
        return text.getvalue().removesuffix("\r\n") + "\n"

    return "".join(map(line, [list(table.columns), *(list(row.values()) for row in table.rows())]))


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
