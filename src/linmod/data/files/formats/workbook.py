"""The cells of Excel and OpenDocument workbooks."""

from __future__ import annotations

import datetime
import io
import re
import zipfile
import zlib
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from typing import Any, TypeAlias
from xml.etree import ElementTree

import polars as pl
import python_calamine as calamine

from linmod.data.files.content import Content, damaged
from linmod.data.files.formats.stored_numbers import has_typed_comma, spell_number
from linmod.decimals import exact_decimals
from linmod.errors import DataError

_Range: TypeAlias = tuple[tuple[int, int], tuple[int, int]]  # the first and last cell, as row and column from 0

_DAY_ZERO = datetime.datetime(1899, 12, 31)
_ODS = "{urn:oasis:names:tc:opendocument:xmlns:table:1.0}"


class Workbook:
    def __init__(self, content: Content) -> None:
        self._label = content.label
        data = content.head()
        self._totals: dict[str, int] = {}  # the last row of each Excel table that ends in totals
        self._ods: bytes | None = None
        with self._explaining():
            if data.startswith(b"PK"):
                self._inspect(zipfile.ZipFile(io.BytesIO(data)))
            self._book = calamine.load_workbook(io.BytesIO(data), load_tables=bool(self._totals))
        self.names = self._book.sheet_names
        self.visible = [
            sheet.name
            for sheet in self._book.sheets_metadata
            if sheet.visible == calamine.SheetVisibleEnum.Visible and sheet.typ == calamine.SheetTypeEnum.WorkSheet
        ]

    def _inspect(self, archive: zipfile.ZipFile) -> None:
        """Check the zip checksums, and find the totals rows and the OpenDocument content. calamine does neither."""
        if part := archive.testzip():
            raise zipfile.BadZipFile(f"{part} fails its checksum")
        for part in archive.namelist():
            if part == "content.xml":
                self._ods = archive.read(part)
            elif re.fullmatch(r"xl/tables/[^/]+\.xml", part):
                table = ElementTree.fromstring(archive.read(part)).attrib
                if table.get("totalsRowCount", "0") != "0":
                    self._totals[table["displayName"]] = int(re.sub(".*[A-Z$]", "", table["ref"])) - 1

    def cells(self, name: str, mark: str | None) -> tuple[pl.DataFrame, list[int]]:
        """A sheet's cells as text, since a column may mix types; and the rows whose totals were left out, from 0."""
        with self._explaining():
            sheet = self._book.get_sheet_by_name(name, load_merged_cells=self._ods is None)
            rows: list[list[Any]] = sheet.to_python(skip_empty_area=False, preserve_errors=True, empty_as_none=True)
            _fill_merged(rows, sheet.merged_cell_ranges if self._ods is None else _merged_in_ods(self._ods, name))
            totals = []
            for table_name, row in self._totals.items():
                table = self._book.get_table_by_name(table_name)
                if table.sheet == name and table.start and row < len(rows):
                    span = slice(table.start[1], table.start[1] + table.width)
                    rows[row][span] = [None] * len(rows[row][span])
                    totals.append(row)
        return pl.DataFrame(
            {str(index): _spelt(cells, mark) for index, cells in enumerate(zip(*rows, strict=True))}
        ), totals

    @contextmanager
    def _explaining(self) -> Iterator[None]:
        try:
            yield
        except calamine.PasswordError:
            raise DataError(f"{self._label} is protected by a password. Save a copy without one.") from None
        except BaseException as error:
            faults = (calamine.CalamineError, zipfile.BadZipFile, zlib.error, ElementTree.ParseError)
            if isinstance(error, (*faults, EOFError, OSError, RuntimeError, ValueError)) or (
                type(error).__name__ == "PanicException"  # which the library does not export
            ):
                raise damaged(self._label, "workbook", error) from None
            raise


def _fill_merged(rows: list[list[Any]], ranges: Sequence[_Range]) -> None:
    """A merged cell holds its value in every row that it spans. A row with no cell of its own stays blank."""
    for (top, column), (bottom, _) in ranges:
        for row in rows[top + 1 : bottom + 1]:
            if column < len(row) and row.count(None) < len(row):
                row[column] = rows[top][column]


def _merged_in_ods(document: bytes, name: str) -> list[_Range]:
    if b"number-rows-spanned" not in document:
        return []
    sheet = next(s for s in ElementTree.fromstring(document).iter(f"{_ODS}table") if s.get(f"{_ODS}name") == name)
    ranges, top = [], 0
    for row in sheet.iter(f"{_ODS}table-row"):
        column = 0
        for cell in row:
            if (span := int(cell.get(f"{_ODS}number-rows-spanned", 1))) > 1:
                ranges.append(((top, column), (top + span - 1, column)))
            column += int(cell.get(f"{_ODS}number-columns-repeated", 1))
        top += int(row.get(f"{_ODS}number-rows-repeated", 1))
    return ranges


def _spelt(cells: Sequence[Any], mark: str | None) -> pl.Series:
    beside_comma = has_typed_comma(cells)
    has_times = not {datetime.time, datetime.timedelta}.isdisjoint(map(type, cells))

    def spell_numbers(numbers: list[float]) -> list[str]:
        texts = [text.removesuffix(".0") for text in exact_decimals(numbers)]
        return [spell_number(text, mark, beside_comma) for text in texts] if mark == "," or beside_comma else texts

    def spell(cell: Any) -> str | None:
        match cell:
            case float():
                return spell_numbers([cell])[0]
            case None | str():
                return cell
            case bool():
                return "true" if cell else "false"
            case datetime.timedelta():
                return spell(cell.total_seconds())
            case datetime.time():  # which is also how a duration below a day is usually formatted
                return spell(datetime.datetime.combine(datetime.date.min, cell) - datetime.datetime.min)
            case datetime.date(year=1900, month=1) if has_times:  # a duration above a day, formatted as a time
                return spell(datetime.datetime.fromisoformat(str(cell)) - _DAY_ZERO)
            case calamine.CellError():
                return None
        return str(cell)

    numbers = iter(spell_numbers([cell for cell in cells if type(cell) is float]))
    return pl.Series([next(numbers) if type(cell) is float else spell(cell) for cell in cells], dtype=pl.String)
