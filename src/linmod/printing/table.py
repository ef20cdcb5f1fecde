"""The one type of every tabular result: how it is put together, made and printed."""

from __future__ import annotations

from collections.abc import Iterable, Sequence
from typing import TYPE_CHECKING, Any

import numpy as np

from linmod.arrays import Numbers
from linmod.errors import LinmodError
from linmod.printing.documents import LONG_TABLE_ROWS, ROWS_AT_EACH_END, ExportsForReaders, omission
from linmod.printing.exchange import ExportsForPrograms
from linmod.printing.layouts import frame_layout, matrix_layout
from linmod.printing.table_data import TableData
from linmod.unique_names import unused_name

if TYPE_CHECKING:
    import pandas as pd


class Table(ExportsForPrograms, ExportsForReaders, TableData):
    """Named columns of equal length, which print as R would print them.

    `table["estimate"]` is a read-only NumPy array, and `np.asarray(table)` a matrix of the numeric columns.
    `table[row, "estimate"]` is one value. The row is a position from 0, a name, or a tuple of the values in the first
    columns. `print(table)` shows every row, while a prompt or a notebook shows the ends of a long one.

    Args:
        columns: The values of each column, by name.
        labels: The column that prints as row names. Without it, rows are numbered from 1.
        layout: A function from the table to its printout. By default, it prints as a data frame does in R.
        heading: Text to print above the table.
        notes: Lines to print below it.
        index: The index of pandas data, in a table with a row for each of its rows. `to_pandas` gives it back.
        titles: What documents call the columns, by name. The usual ones, such as `p_value`, have titles already.

    Examples:
        >>> table = linmod.Table({"term": ["a", "b"], "estimate": [1.5, -2.25]}, labels="term")
        >>> table
          estimate
        a     1.50
        b    -2.25
        >>> table["estimate"]
        array([ 1.5 , -2.25])
        >>> table["b", "estimate"]
        -2.25
    """

    __slots__ = ()

    @classmethod
    def from_matrix(
        cls,
        matrix: Numbers,
        column_names: Iterable[str],
        row_names: Sequence[str] | None = None,
        *,
        labels: str = "term",
        notes: Sequence[str] = (),
        index: pd.Index[Any] | None = None,
    ) -> Table:
        """Make a table that prints as a matrix. A name that is taken gains a suffix, so that no column is lost.

        Args:
            matrix: The values.
            column_names: A name for each column of `matrix`.
            row_names: A name for each row. By default, rows are numbered.
            labels: The name of the column that holds `row_names`.
            notes: Lines to print below the table.
            index: The pandas index of the rows, if they are those of the data.

        Returns:
            The row names, if any, and then the columns of `matrix`.

        Examples:
            >>> linmod.Table.from_matrix(np.eye(2), ["x", "y"], ["first", "second"])
                   x y
            first  1 0
            second 0 1
        """
        columns: dict[str, Any] = {}
        for name, column in zip(column_names, matrix.T, strict=True):
            columns[unused_name(name, columns)] = column
        if row_names is None:
            return cls(columns, layout=matrix_layout, notes=notes, index=index)
        labels = unused_name(labels, columns)
        return cls({labels: tuple(row_names), **columns}, labels=labels, layout=matrix_layout, notes=notes, index=index)

    @classmethod
    def stack(cls, tables: Iterable[Table]) -> Table:
        """Put the rows of several tables one after another.

        Args:
            tables: Tables with the same columns.

        Returns:
            A table that prints as the first one does, with the notes of all.

        Examples:
            >>> linmod.Table.stack([model.tidy(), model.tidy(0.9)]).shape
            (6, 7)
        """
        parts = list(tables)
        if not parts:
            return cls({})
        first = parts[0]
        for part in parts:
            if part._given.keys() != first._given.keys():
                raise LinmodError(f"Only tables with the same columns stack, not {first.columns} and {part.columns}.")
        filled = [part for part in parts if len(part)] or [first]
        columns = {name: np.concatenate([part[name] for part in filled]) for name in first}
        notes = tuple(dict.fromkeys(note for part in parts for note in part.notes))
        indexes = [part.index for part in filled if part.index is not None]
        index = indexes[0].append(indexes[1:]) if len(indexes) == len(filled) else None
        # Titles that the parts do not share, such as the coverage of their intervals, would be wrong for some rows.
        titles = {
            name: title for name, title in first.titles.items() if all(p.titles.get(name) == title for p in parts)
        }
        return cls(
            columns,
            labels=first.labels,
            layout=first.layout,
            heading=first.heading,
            notes=notes,
            index=index,
            titles=titles,
        )

    def __str__(self) -> str:
        return (self.layout or frame_layout)(self)

    def __repr__(self) -> str:
        has_line_per_row = self.layout in (None, frame_layout, matrix_layout)
        if len(self) <= LONG_TABLE_ROWS or not self.value_columns or not has_line_per_row:
            return str(self)
        ends = self._ends()
        lines = str(ends).split("\n")
        heading_lines = self.heading.count("\n") + 1 if self.heading else 0
        lines.insert(heading_lines + 1 + ROWS_AT_EACH_END, omission(len(self) - len(ends)))
        return "\n".join(lines)
