"""The one type of every tabular result."""

from __future__ import annotations

from collections.abc import Container, Iterable, Iterator, Mapping, Sequence
from typing import TYPE_CHECKING, Any

import numpy as np
from numpy.typing import ArrayLike, DTypeLike

from linmod.arrays import Numbers
from linmod.errors import LinmodError, escape_controls
from linmod.printing import exchange, markup
from linmod.printing.cells import as_array, is_missing, python_values, series_values, spell
from linmod.printing.layouts import Layout, frame_layout, matrix_layout

if TYPE_CHECKING:
    import pandas as pd
    import polars as pl

_LONG = 60
_ROWS_AT_EACH_END = 10


class UnknownNameError(LinmodError, KeyError):
    """A column or coefficient that a result does not have."""

    def __str__(self) -> str:
        # KeyError would put the whole message in quotes.
        return escape_controls(str(self.args[0]))


class Table:
    """Named columns of equal length, which print as R would print them.

    `table["estimate"]` is a read-only NumPy array. `labels` names the column that prints as row names; without it,
    rows are numbered from 1. `print(table)` shows every row, while a prompt or a notebook shows the ends of a long one.
    A table with a row for each row of pandas data has that data's `index`, which `to_pandas` gives back.
    """

    __slots__ = ("_arrays", "_given", "heading", "index", "labels", "layout", "notes")

    def __init__(
        self,
        columns: Mapping[str, ArrayLike | Sequence[Any]],
        *,
        labels: str | None = None,
        layout: Layout | None = None,
        heading: str = "",
        notes: Sequence[str] = (),
        index: pd.Index[Any] | None = None,
    ) -> None:
        # Most tables are built for a few of their numbers, so columns become arrays only when they are asked for.
        self._given: dict[str, Any] = dict(columns)
        self._arrays: dict[str, Numbers] = {}
        self.labels = labels
        self.layout = layout or frame_layout
        self.heading = heading
        self.notes = tuple(notes)
        self.index = index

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
        """A table that prints as a matrix. A name that is taken gains a suffix, so that no column is lost."""
        columns: dict[str, Any] = {}
        for name, column in zip(column_names, matrix.T, strict=True):
            columns[_unused(name, columns)] = column
        if row_names is None:
            return cls(columns, layout=matrix_layout, notes=notes, index=index)
        labels = _unused(labels, columns)
        return cls({labels: tuple(row_names), **columns}, labels=labels, layout=matrix_layout, notes=notes, index=index)

    @classmethod
    def stack(cls, tables: Iterable[Table]) -> Table:
        """The rows of tables with the same columns, one table after another, presented as the first is."""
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
        return cls(columns, labels=first.labels, layout=first.layout, heading=first.heading, notes=notes, index=index)

    @property
    def columns(self) -> list[str]:
        """The names of the columns."""
        return list(self._given)

    @property
    def value_columns(self) -> list[str]:
        """The names of the columns other than the labels."""
        return [name for name in self._given if name != self.labels]

    @property
    def shape(self) -> tuple[int, int]:
        """The numbers of rows and of columns, labels included."""
        return len(self), len(self._given)

    def row_names(self) -> list[str]:
        """What prints at the start of each row."""
        if self.labels is None:
            return [str(row) for row in range(1, len(self) + 1)]
        return [spell(label, "<NA>") for label in python_values(self[self.labels])]

    def rows(self) -> list[dict[str, Any]]:
        """A dict of plain Python values for each row."""
        columns = [self._values(name) for name in self]
        return [dict(zip(self._given, row, strict=True)) for row in zip(*columns, strict=True)]

    def to_pandas(self) -> pd.DataFrame:
        """A copy as a pandas frame, with the data's index in a per-row result. The labels stay a column."""
        import pandas as pd

        index = None if self.index is None else self.index.copy()
        return pd.DataFrame({name: self[name] for name in self}, index=index, copy=True)

    def to_polars(self) -> pl.DataFrame:
        """A copy as a Polars frame."""
        import polars as pl

        return pl.DataFrame(
            {
                name: given if isinstance(given, pl.Series) else exchange.polars_column(self, name)
                for name, given in self._given.items()
            }
        )

    def to_csv(self) -> str:
        """CSV text with every digit. NaN is an empty cell, and text that a spreadsheet would run gains a `'`."""
        return exchange.csv_text(self)

    def to_json(self, *, indent: int | None = None) -> str:
        """A JSON array with an object for each row. NaN and infinities are null."""
        return exchange.json_text(self, indent)

    def to_markdown(self, *, digits: int = 4) -> str:
        """A Markdown table, to at least `digits` significant digits."""
        return markup.markdown_table(self, digits)

    def to_latex(self, *, digits: int = 4) -> str:
        """A LaTeX `tabular` that needs no package, to at least `digits` significant digits."""
        return markup.latex_table(self, digits)

    def to_html(self, *, digits: int = 4, elide: bool = False) -> str:
        """An HTML table, to at least `digits` significant digits. `elide` leaves out the middle of a long one."""
        shown = self._ends() if elide and len(self) > _LONG else self
        return markup.html_table(shown, digits, omitted=len(self) - len(shown))

    def __getitem__(self, name: str) -> Numbers:
        if name not in self:
            raise UnknownNameError(f"The table has no column {name!r}. Its columns are: {', '.join(self._given)}.")
        if name not in self._arrays:
            self._arrays[name] = as_array(self._given[name])
        return self._arrays[name]

    def __len__(self) -> int:
        return len(next(iter(self._given.values()), ()))

    def __iter__(self) -> Iterator[str]:
        return iter(self._given)

    def __contains__(self, name: object) -> bool:
        return isinstance(name, str) and name in self._given

    def __eq__(self, other: object) -> bool:
        """Whether the names and values are the same. Missing values equal each other."""
        if not isinstance(other, Table):
            return NotImplemented
        return self.columns == other.columns and all(_same(self[name], other[name]) for name in self)

    def __reduce__(self) -> tuple[Any, ...]:
        # The read-only views are left behind: they would come back writeable.
        state = {name: getattr(self, name) for name in ("labels", "layout", "heading", "notes", "index")}
        return type(self), (self._given,), (None, state)

    def __array__(self, dtype: DTypeLike | None = None, copy: bool | None = None) -> Numbers:
        """The numeric columns as a new matrix."""
        if copy is False:
            raise ValueError("A table cannot become a matrix without a copy.")
        numeric = [self[name] for name in self.value_columns if self[name].dtype.kind in "fiub"]
        return np.array(numeric, dtype=float if dtype is None else dtype).reshape(len(numeric), len(self)).T

    def __arrow_c_stream__(self, requested_schema: object | None = None) -> object:
        return self.to_polars().__arrow_c_stream__(requested_schema)

    def __str__(self) -> str:
        return self.layout(self)

    def __repr__(self) -> str:
        # Only in these layouts is it known which line holds which row.
        if len(self) <= _LONG or not self.value_columns or self.layout not in (frame_layout, matrix_layout):
            return str(self)
        ends = self._ends()
        lines = str(ends).split("\n")
        above = self.heading.count("\n") + 1 if self.heading else 0
        lines.insert(above + 1 + _ROWS_AT_EACH_END, markup.omission(len(self) - len(ends)))
        return "\n".join(lines)

    def _repr_html_(self) -> str:
        return self.to_html(elide=True)

    def _values(self, name: str) -> list[Any]:
        given = self._given[name]
        return series_values(given) if hasattr(given, "to_physical") else python_values(self[name])

    def _ends(self) -> Table:
        """The first and last rows, under the names or numbers that they have here."""
        rows = np.r_[:_ROWS_AT_EACH_END, len(self) - _ROWS_AT_EACH_END : len(self)]
        columns = {name: self[name][rows] for name in self}
        labels = _unused("", columns) if self.labels is None else self.labels
        columns.setdefault(labels, rows + 1)
        return Table(columns, labels=labels, layout=self.layout, heading=self.heading, notes=self.notes)


def _unused(name: str, taken: Container[str]) -> str:
    """`name`, or failing that `name.1`, `name.2` and so on."""
    candidate, count = name, 0
    while candidate in taken:
        count += 1
        candidate = f"{name}.{count}"
    return candidate


def _same(left: Numbers, right: Numbers) -> bool:
    if left.dtype.kind == right.dtype.kind != "O":
        return np.array_equal(left, right, equal_nan=left.dtype.kind in "fMm")
    pairs = zip(python_values(left), python_values(right), strict=True)
    return len(left) == len(right) and all(a == b or (is_missing(a) and is_missing(b)) for a, b in pairs)
