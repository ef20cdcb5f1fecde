"""Excel and OpenDocument workbooks."""

from __future__ import annotations

import re
from typing import TYPE_CHECKING

import polars as pl

from linmod.errors import DataError
from linmod.sources.files import layout
from linmod.sources.files.content import Content, damaged
from linmod.sources.files.options import Options
from linmod.sources.files.table import HeldTable, Table

if TYPE_CHECKING:
    from fastexcel import DType, ExcelReader


def open_sheet(content: Content, options: Options) -> Table:
    """The chosen sheet, or else the first visible one that has a table."""
    import fastexcel

    try:
        book = fastexcel.read_excel(content.head())
        if options.sheet is not None:
            return _table(book, _sheet_named(book.sheet_names, options.sheet, content.label), content, options)
        visible = (name for name in book.sheet_names if book.load_sheet(name, n_rows=0).visible == "visible")
        fallback: Table = HeldTable(content.label, [], [], typed=False)
        for name in visible:
            table = _table(book, name, content, options)
            if table.rows and len(table.schema) > 1:  # a single column is more often a page of notes
                return table
            fallback = max(fallback, table, key=lambda table: (bool(table.schema), table.rows or 0))
    except (fastexcel.FastExcelError, RuntimeError) as error:
        raise damaged(content.label, "workbook", error) from None
    return fallback


def _sheet_named(names: list[str], sheet: str | int, label: str) -> str:
    wanted = str(sheet)
    if isinstance(sheet, str):
        for matches in ([n for n in names if n == wanted], [n for n in names if n.strip().lower() == wanted.lower()]):
            if len(matches) == 1:
                return matches[0]
    if re.fullmatch("[0-9]{1,9}", wanted) and 1 <= int(wanted) <= len(names):
        return names[int(wanted) - 1]
    listed = ", ".join(f'"{name}"' for name in names)
    raise DataError(f'{label} has no sheet "{sheet}". Give one of {listed}, or its number from 1.')


def _table(book: ExcelReader, name: str, content: Content, options: Options) -> Table:
    label = content.label if len(book.sheet_names) == 1 else f'{content.label} (sheet "{name}")'
    cells = _cells(book, name, options.decimal).slice(options.skip or 0)
    if options.skip is None and cells.width:
        cells = _without_blank_rows(cells)
    top = [[cell or "" for cell in row] for row in cells.head(layout.TOP_ROWS).rows()]
    # The table need not begin in the first column.
    used = [index for index, column in enumerate(cells.get_columns()) if column.null_count() < len(column)]
    top = [[row[index] for index in used] for row in top]
    header = layout.find_header(top, label, titles=options.skip is None)
    if header is None:
        return HeldTable(label, [], [], typed=False)
    body = _without_blank_rows(cells[header + 1 :, used])
    return HeldTable(label, top[header], list(map(_days_as_dates, body.get_columns())), typed=False)


def _cells(book: ExcelReader, name: str, mark: str | None) -> pl.DataFrame:
    """Every cell as text, since a column may mix types. The library rounds numbers as text, so they are read again."""

    def load(dtype: DType) -> pl.DataFrame:
        return book.load_sheet(name, header_row=None, skip_rows=0, dtypes=dtype, schema_sample_rows=1).to_polars()

    text, numbers = load("string"), load("float")
    # Numbers take the user's decimal mark, or 1.234 would pass for thousands. Only text has no truth value.
    truths = load("boolean") if mark == "," else None

    def exact(column: str) -> pl.Expr:
        shown, stored = pl.col(column), pl.lit(numbers[column])
        rounded = shown.cast(pl.Float64, strict=False) != stored
        cell = pl.when(rounded).then(stored.cast(pl.String)).otherwise(shown)
        if truths is not None:
            cell = pl.when(truths[column].is_null()).then(cell).otherwise(cell.str.replace(".", ",", literal=True))
        return cell.alias(column)

    return text.select(map(exact, text.columns))


def _without_blank_rows(cells: pl.DataFrame) -> pl.DataFrame:
    return cells.filter(pl.any_horizontal(pl.all().str.strip_chars() != ""))


def _days_as_dates(cells: pl.Series) -> pl.Series:
    """A workbook stores a date as its midnight."""
    days = cells.str.replace(r"^([0-9]{4}-[0-9]{2}-[0-9]{2}) 00:00:00$", "$1")
    return cells if days.str.contains(":", literal=True).any() else days
