"""A table as a reader sees it: rounded, titled and in sections, but not yet in any one format."""

from __future__ import annotations

import math
from abc import ABC, abstractmethod
from collections.abc import Sequence
from numbers import Integral
from typing import Literal, NamedTuple, TypeAlias

from linmod.errors import LinmodError
from linmod.printing.alignment import display_width
from linmod.printing.cells import is_numeric, python_values, spell_all
from linmod.printing.layouts import AnovaLayout, matrix_layout
from linmod.printing.numbers import format_number, format_numbers
from linmod.printing.phrases import figure
from linmod.printing.table_data import TableData
from linmod.printing.titles import column_titles

Alignment: TypeAlias = Literal["left", "center", "right"]

_DIGITS = 4
_MOST_DIGITS = 17
_USUAL_ALPHAS = (0.01, 0.05, 0.1)


class TypesetCell(NamedTuple):
    text: str  # not yet escaped
    is_number: bool = False  # digits, signs and brackets, which may be set as mathematics
    stars: str = ""


Row: TypeAlias = Sequence[TypesetCell]


class Typeset(NamedTuple):
    """All that a format needs to write a table."""

    heading: Sequence[str]
    header: Sequence[Row]
    sections: Sequence[Sequence[Row]]  # a rule goes between each and the next
    alignments: Sequence[Alignment]
    notes: Sequence[str]
    has_row_names: bool

    def rows(self) -> list[Row]:
        return [row for section in (self.header, *self.sections) for row in section]

    def widths(self) -> list[int]:
        """The characters in the longest cell of each column."""
        columns = zip(*self.rows(), strict=True)
        return [max(display_width(cell.text + cell.stars) for cell in column) for column in columns]


class ModelsAcross(ABC):
    """A layout that turns its table to give each model a column, in documents as on the console."""

    @abstractmethod
    def __call__(self, table: TableData) -> str:
        """The printout."""

    @abstractmethod
    def typeset(self, table: TableData, digits: int | None) -> Typeset:
        """The same rows and columns, for a document."""


def typeset(table: TableData, digits: int | None = None) -> Typeset:
    """The rows and columns that the table prints."""
    if digits is not None:
        require_digits(digits, least=0 if isinstance(table.layout, ModelsAcross) else 1)
    if isinstance(table.layout, ModelsAcross):
        return table.layout.typeset(table, digits)
    names, missing = table.value_columns, "NA"
    if isinstance(table.layout, AnovaLayout):
        names, missing = [name for name, _ in table.layout.headers], ""
    titles = column_titles(table)
    columns = [[TypesetCell(titles[name]), *_cells(table, name, digits or _DIGITS, missing)] for name in names]
    alignments: list[Alignment] = ["right" if is_numeric(table[name]) else "left" for name in names]
    # The heading of a comparison of models refers to its rows by number.
    has_row_names = table.labels is not None or (isinstance(table.layout, AnovaLayout) and len(table) > 1)
    if has_row_names:
        columns.insert(
            0, [*map(TypesetCell, ["" if table.labels is None else titles[table.labels], *table.row_names()])]
        )
        alignments.insert(0, "left")
    rows = list(zip(*columns, strict=True))
    return Typeset(heading_lines(table), rows[:1], [rows[1:]], alignments, table.notes, has_row_names)


def require_digits(digits: int, least: int) -> None:
    if isinstance(digits, bool) or not isinstance(digits, Integral) or not least <= digits <= _MOST_DIGITS:
        raise LinmodError(f"digits must be a whole number from {least} to {_MOST_DIGITS}, not {digits!r}.")


def heading_lines(table: TableData) -> list[str]:
    return [line for line in table.heading.splitlines() if line.strip()]


def number_cell(text: str) -> TypesetCell:
    return TypesetCell(text, is_number=text not in ("", "NA"))


def with_decimals(x: float, decimals: int) -> str:
    """In fixed notation, unless that would show digits that a float64 does not have."""
    return f"{x:z.{decimals}f}" if abs(x) < 1e15 else format_number(x, decimals + 1)


def rounded_p_value(p_value: float, decimals: int = 3) -> str:
    """As journals print one. It is never rounded to zero, nor up to a usual level of significance."""
    if p_value < 10.0**-decimals:
        return f"<{10.0**-decimals:.{decimals}f}"
    while p_value < round(p_value, decimals) in _USUAL_ALPHAS:
        decimals += 1
    return f"{p_value:.{decimals}f}"


def _rounded_numbers(values: Sequence[float], digits: int, missing: str, widest_ratio: float) -> list[str]:
    """With the same decimals for all, unless the largest is more than `widest_ratio` times the smallest."""
    if all(abs(x) < 1e15 and x.is_integer() for x in values if not math.isnan(x)):  # counts, which are shown in full
        return [missing if math.isnan(x) else str(int(x)) for x in values]
    sizes = [abs(x) for x in values if x and math.isfinite(x)]
    if not sizes or max(sizes) <= widest_ratio * min(sizes):
        texts = list(map(str.strip, format_numbers(values, digits, missing=missing)))
        if "e" not in "".join(texts):
            return texts
    return [figure(x, digits) if math.isfinite(x) else format_number(x, missing=missing).strip() for x in values]


def _cells(table: TableData, name: str, digits: int, missing: str) -> list[TypesetCell]:
    column = table[name]
    values = python_values(column)
    # A column that keeps its own name holds the user's data, whatever that name is.
    has_tests = "p_value" in table and table.layout is not matrix_layout and table.titles.get(name) != name
    if column.dtype.kind != "f":
        texts = spell_all(values, missing)
    elif has_tests and name == "p_value" and not ((column < 0) | (column > 1)).any():
        texts = [missing if math.isnan(p) else rounded_p_value(p, max(digits - 1, 3)) for p in values]
    elif has_tests and name == "statistic":
        texts = [missing if math.isnan(x) else with_decimals(x, max(digits - 1, 2)) for x in values]
    else:
        # Estimates are often in different units, and then gain nothing from lining up.
        texts = _rounded_numbers(values, digits, missing, 1e2 if "std_error" in table else 1e4)
    cell = number_cell if is_numeric(column) else TypesetCell
    return list(map({text: cell(text) for text in set(texts)}.__getitem__, texts))  # rounding leaves many alike
