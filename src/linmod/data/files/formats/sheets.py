"""The table in a workbook."""

from __future__ import annotations

import re
from typing import TYPE_CHECKING

import polars as pl

from linmod.data.files.content import Content
from linmod.data.files.locating.bounds import TOP_ROWS, TableBounds
from linmod.data.files.locating.totals import refuse_totals
from linmod.data.files.raw_table import HeldTable, RawTable
from linmod.data.files.read_options import ReadOptions
from linmod.errors import DataError

if TYPE_CHECKING:
    from linmod.data.files.formats.workbook import Workbook


def open_sheet(content: Content, options: ReadOptions) -> RawTable:
    """The chosen sheet, or else the first visible one that has a table."""
    from linmod.data.files.formats.workbook import Workbook

    book = Workbook(content)
    if options.sheet is not None:
        return _table(book, _sheet_named(book.names, options.sheet, content.label), content, options)
    fallback: RawTable = HeldTable(content.label, [], [], typed=False)
    for name in book.visible:
        table = _table(book, name, content, options)
        if table.rows and len(table.schema) > 1:  # a single column is more often a page of notes
            return table
        fallback = max(fallback, table, key=lambda table: (bool(table.schema), table.rows or 0))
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


def _table(book: Workbook, name: str, content: Content, options: ReadOptions) -> RawTable:
    label = content.label if len(book.names) == 1 else f'{content.label} (sheet "{name}")'
    cells, totals = book.cells(name, options.decimal)
    table = _locate(cells, label, options)
    table.left_out = [*table.left_out, *(f"Left out the table's totals in row {row + 1} of {label}." for row in totals)]
    return table


def _locate(cells: pl.DataFrame, label: str, options: ReadOptions) -> RawTable:
    """The table among a sheet's cells, found by the same rules as in a text file."""
    cells = cells.slice(options.skip or 0)
    cells = cells.select(column for column in cells.get_columns() if column.null_count() < len(column))
    if not cells.width:
        return HeldTable(label, [], [], typed=False)
    is_filled = pl.any_horizontal(pl.all().str.strip_chars() != "").fill_null(False)
    cells = cells.filter(is_filled | is_filled.shift())  # one blank row sets a remark off as well as many

    bounds = TableBounds(_rows(cells.head(TOP_ROWS)), label, options)
    cells = cells.slice(bounds.start)
    tail = _rows(cells.tail(TOP_ROWS))
    notes = tail[bounds.end(tail) :]
    body = cells.head(cells.height - len(notes)).filter(is_filled)
    if options.rows is None:
        ends = _rows(body.head(TOP_ROWS)), _rows(body.tail(TOP_ROWS))
        refuse_totals(label, *ends, lambda columns: [body[:, list(columns)]])
    columns = body.slice(0, options.rows).get_columns()[: len(bounds.names)]
    table = HeldTable(label, bounds.names, columns, typed=False)
    table.left_out = bounds.left_out + bounds.omission(notes, "below the table")
    return table


def _rows(cells: pl.DataFrame) -> list[list[str]]:
    return [[cell or "" for cell in row] for row in cells.rows()]
