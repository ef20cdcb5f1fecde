"""A table's values, and the ways to reach them."""

from __future__ import annotations

from collections.abc import Callable, Iterator, Mapping, Sequence
from typing import TYPE_CHECKING, Any, Self

import numpy as np
from numpy.typing import ArrayLike, DTypeLike

from linmod.arrays import Numbers
from linmod.errors import LinmodError, escape_controls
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

    __slots__ = ("_arrays", "_given", "heading", "index", "labels", "layout", "notes")

    def __init__(
        self,
        columns: Mapping[str, ArrayLike | Sequence[Any]],
        *,
        labels: str | None = None,
        layout: Callable[[Self], str] | None = None,
        heading: str = "",
        notes: Sequence[str] = (),
        index: pd.Index[Any] | None = None,
    ) -> None:
        # Most tables are built for a few of their numbers, so columns become arrays only when they are asked for.
        self._given: dict[str, Any] = dict(columns)
        self._arrays: dict[str, Numbers] = {}
        self.labels = labels
        self.layout: Callable[[Any], str] | None = layout
        self.heading = heading
        self.notes = tuple(notes)
        self.index = index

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
        if not isinstance(other, TableData):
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

    def _values(self, name: str) -> list[Any]:
        given = self._given[name]
        return series_values(given) if hasattr(given, "to_physical") else python_values(self[name])


def _same(left: Numbers, right: Numbers) -> bool:
    if left.dtype.kind == right.dtype.kind != "O":
        return np.array_equal(left, right, equal_nan=left.dtype.kind in "fMm")
    pairs = zip(python_values(left), python_values(right), strict=True)
    return len(left) == len(right) and all(a == b or (is_missing(a) and is_missing(b)) for a, b in pairs)
