"""A table's values, and the ways to reach them."""

from __future__ import annotations

from collections.abc import Callable, Hashable, Iterator, Mapping, Sequence
from itertools import takewhile
from numbers import Integral
from typing import TYPE_CHECKING, Any, Self, overload

import numpy as np
from numpy.typing import ArrayLike, DTypeLike

from linmod.arrays import Numbers
from linmod.errors import LinmodError, escape_controls, shortened
from linmod.printing.cells import as_array, is_missing, python_values, series_values, spell

if TYPE_CHECKING:
    import pandas as pd


class UnknownNameError(LinmodError, KeyError):
    """A column or coefficient that a result does not have."""

    def __str__(self) -> str:
        # KeyError would put the whole message in quotes.
        return escape_controls(str(self.args[0]))


class TableData:
    """The part of `Table` that holds the columns. Layouts and exports build on it."""

    __slots__ = ("_arrays", "_given", "heading", "index", "labels", "layout", "notes", "titles")

    def __init__(
        self,
        columns: Mapping[str, ArrayLike | Sequence[Any]],
        *,
        labels: str | None = None,
        layout: Callable[[Self], str] | None = None,
        heading: str = "",
        notes: Sequence[str] = (),
        index: pd.Index[Any] | None = None,
        titles: Mapping[str, str] | None = None,
    ) -> None:
        # Most tables are built for a few of their numbers, so columns become arrays only when they are asked for.
        self._given: dict[str, Any] = dict(columns)
        self._arrays: dict[str, Numbers] = {}
        self.labels = labels
        self.layout: Callable[[Any], str] | None = layout
        self.heading = heading
        self.notes = tuple(notes)
        self.index = index
        self.titles = dict(titles or {})

    @property
    def columns(self) -> list[str]:
        """The names of the columns.

        Examples:
            >>> model.confint().columns
            ['term', 'conf_low', 'conf_high']
        """
        return list(self._given)

    @property
    def value_columns(self) -> list[str]:
        """The names of the columns other than the labels.

        Examples:
            >>> model.confint().value_columns
            ['conf_low', 'conf_high']
        """
        return [name for name in self._given if name != self.labels]

    @property
    def shape(self) -> tuple[int, int]:
        """The numbers of rows and of columns, labels included.

        Examples:
            >>> model.tidy().shape
            (3, 7)
        """
        return len(self), len(self._given)

    def row_names(self) -> list[str]:
        """Name the rows.

        Returns:
            What prints at the start of each row: its label, or else its number from 1.

        Examples:
            >>> model.tidy().row_names()
            ['(Intercept)', 'WatrCont', 'TopoHummock']
        """
        if self.labels is None:
            return [str(row) for row in range(1, len(self) + 1)]
        return [spell(label, "<NA>") for label in python_values(self[self.labels])]

    def rows(self) -> list[dict[str, Any]]:
        """Take the table row by row.

        Returns:
            A dict of plain Python values for each row.

        Examples:
            >>> table = linmod.Table({"term": ["a", "b"], "estimate": [1.5, -2.25]}, labels="term")
            >>> table.rows()
            [{'term': 'a', 'estimate': 1.5}, {'term': 'b', 'estimate': -2.25}]
        """
        columns = [self._values(name) for name in self]
        return [dict(zip(self._given, row, strict=True)) for row in zip(*columns, strict=True)]

    @overload
    def __getitem__(self, key: str) -> Numbers: ...

    @overload
    def __getitem__(self, key: tuple[Hashable, str]) -> Any: ...

    def __getitem__(self, key: str | tuple[Hashable, str]) -> Any:
        """A column by its name, or one value by its row and column."""
        if not isinstance(key, tuple):
            return self._column(key)
        if len(key) != 2:
            raise UnknownNameError("One value is table[row, column]. A row with several names is a tuple of them.")
        column, position = self._column(key[1]), _position(self, key[0])
        given = self._given[key[1]]
        if hasattr(given, "to_physical"):
            return series_values(given.slice(position, 1))[0]
        return python_values(column[position : position + 1])[0]

    def _column(self, name: str) -> Numbers:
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
        if not isinstance(other, TableData):
            return NotImplemented
        return self.columns == other.columns and all(_same(self[name], other[name]) for name in self)

    def __reduce__(self) -> tuple[Any, ...]:
        # The read-only views are left behind: they would come back writeable.
        state = {name: getattr(self, name) for name in ("labels", "layout", "heading", "notes", "index", "titles")}
        return type(self), (self._given,), (None, state)

    def __array__(self, dtype: DTypeLike | None = None, copy: bool | None = None) -> Numbers:
        """The numeric columns as a new matrix."""
        if copy is False:
            raise ValueError("A table cannot become a matrix without a copy.")
        numeric = [self[name] for name in self.value_columns if self[name].dtype.kind in "fiub"]
        return np.array(numeric, dtype=float if dtype is None else dtype).reshape(len(numeric), len(self)).T

    def _values(self, name: str) -> list[Any]:
        given = self._given[name]
        return series_values(given) if hasattr(given, "to_physical") else python_values(self[name])


def _position(table: TableData, row: object) -> int:
    """The one row that `row` stands for. A whole number always counts rows, even where numbers name them."""
    if isinstance(row, Integral) and not isinstance(row, bool):
        if not -len(table) <= int(row) < len(table):
            raise UnknownNameError(f"The table has no row {row}. It has {len(table):,}, which are counted from 0.")
        return int(row) % len(table)
    wanted = tuple(map(_name, row if isinstance(row, tuple) else [row]))
    names = _row_names(table, len(wanted) if isinstance(row, tuple) else None)
    if isinstance(row, tuple):
        found = [position for position, name in enumerate(names) if name == wanted]
    else:
        found = [position for position, name in enumerate(names) if wanted[0] in name]
    if len(found) == 1:
        return found[0]
    if found:
        choices = [names[position] for position in found]
        remedy = (
            f"a position, such as {found[0]}"
            if len(set(choices)) < len(found)
            else f"all of one name, such as {choices[0]}"
        )
        raise UnknownNameError(f"{len(found):,} rows are named {row!r}. Give {remedy}.")
    known = shortened([repr(name[0] if len(name) == 1 else name) for name in names])
    remedy = f"Its rows are: {known}." if known else "Give a position, counted from 0."
    raise UnknownNameError(f"The table has no row {row!r}. {remedy}")


def _row_names(table: TableData, parts: int | None) -> list[tuple[str, ...]]:
    """Each row's label, its entry in the data's index, or its values in the first `parts` columns.

    By default, those are the columns before the first that holds fractions.
    """
    if table.labels is not None and parts in (None, 1):
        columns = [table.labels]
    elif table.index is not None:
        return [tuple(map(_name, entry if isinstance(entry, tuple) else [entry])) for entry in table.index]
    elif parts is not None:
        columns = table.columns[:parts]
    else:
        columns = list(takewhile(lambda name: table[name].dtype.kind != "f", table))
    return list(zip(*(map(_name, table._values(name)) for name in columns), strict=True))


def _name(value: object) -> str:
    """2020, 2020.0 and "2020" are one name, since a level is text in one table and a number in another."""
    value = value.item() if isinstance(value, np.generic) else value
    return spell(int(value) if isinstance(value, float) and value.is_integer() else value, "<NA>")


def _same(left: Numbers, right: Numbers) -> bool:
    if left.dtype.kind == right.dtype.kind != "O":
        return np.array_equal(left, right, equal_nan=left.dtype.kind in "fMm")
    pairs = zip(python_values(left), python_values(right), strict=True)
    return len(left) == len(right) and all(a == b or (is_missing(a) and is_missing(b)) for a, b in pairs)
