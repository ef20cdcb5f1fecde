"""The table in a sheet's cells, found by the same rules as in a text file."""

from __future__ import annotations

from typing import NamedTuple

import polars as pl

from linmod.data.files.locating import TOP_ROWS, Layout
from linmod.data.files.read_options import ReadOptions
from linmod.data.files.totals import refuse_total


class Found(NamedTuple):
    names: list[str]
    body: pl.DataFrame  # without blank rows, or the blank columns around it
    left_out: list[str]


def find_table(cells: pl.DataFrame, label: str, options: ReadOptions) -> Found:
    """`cells` is the whole sheet, as text."""
    cells = cells.slice(options.skip or 0)
    cells = cells.select(column for column in cells.get_columns() if column.null_count() < len(column))
    if not cells.width:
        return Found([], cells, [])
    is_filled = pl.any_horizontal(pl.all().str.strip_chars() != "").fill_null(False)
    cells = cells.filter(is_filled | is_filled.shift())  # one blank row sets a remark off as well as many

    layout = Layout(_rows(cells.head(TOP_ROWS)), label, options)
    cells = cells.slice(layout.start)
    tail = _rows(cells.tail(TOP_ROWS))
    notes = tail[layout.end(tail) :]
    body = cells.head(cells.height - len(notes)).filter(is_filled)
    if options.rows is None:
        refuse_total(label, _rows(body.tail(TOP_ROWS)), lambda columns: [body[:, list(columns)]])
    body = body.slice(0, options.rows)
    return Found(
        layout.names, body[:, : len(layout.names)], layout.left_out + layout.omission(notes, "below the table")
    )


def _rows(cells: pl.DataFrame) -> list[list[str]]:
    return [[cell or "" for cell in row] for row in cells.rows()]
