"""Files as a dataset."""

from __future__ import annotations

import warnings
from collections.abc import Collection, Iterator, Mapping, Sequence

import polars as pl

from linmod.errors import DataError, LinmodWarning
from linmod.sources.batch import Factor
from linmod.sources.files.cells import is_missing, level_of
from linmod.sources.files.columns import Columns
from linmod.sources.files.options import Options
from linmod.sources.files.reading import blank_out, tidy_factor, tidy_text
from linmod.sources.files.streamed import FileSource, no_rows
from linmod.sources.files.table import Table
from linmod.sources.from_polars import to_column
from linmod.sources.memory import MemorySource
from linmod.sources.source import Dataset, Source

_CODE = r"^\s*[-+]?(?:0[0-9]+|[0-9]{19,})\s*$"  # leading zeros, or more digits than a number keeps


class FileDataset(Dataset):
    def __init__(self, name: str, table: Table, options: Options) -> None:
        if not table.schema:
            raise DataError(f"{table.label} is empty. It needs a row of column names, and rows of data below.")
        if table.small:
            table.hold()
        if table.rows == 0:
            raise no_rows(table.label)
        self.name = name
        self.columns = tuple(table.schema)
        self.contents = Columns(table, options)
        self._table = table
        self._options = options
        self._predictors: tuple[str, ...] | None = None

    def predictors(self) -> tuple[str, ...]:
        if self._predictors is None:
            names = [name for name in self.columns if name not in self._table.row_names]
            empty = self._empty(names)
            self._predictors = tuple(name for name in names if name not in empty)
        return self._predictors

    def _empty(self, names: Sequence[str]) -> list[str]:
        """Those columns in which every cell is missing."""

        def is_empty(cells: pl.Series) -> bool:
            if cells.dtype.is_float():
                return bool(cells.alias("").is_nan().all())
            if cells.dtype != pl.String or cells.null_count() == len(cells):
                return cells.null_count() == len(cells)
            na = self.contents.na(cells.name)
            if (first := level_of(cells[0] or "", na)) and not is_missing(first):
                return False
            return blank_out(cells, na).null_count() == len(cells)

        empty = [name for name, cells in (self._table.head(names) if names else {}).items() if is_empty(cells)]
        for block in self._table.blocks(empty, {}) if empty else ():
            if not (empty := [name for name in empty if is_empty(block.get_column(name))]):
                break
        return empty

    def select(self, columns: Mapping[str, str], factors: Collection[str] = ()) -> Source:
        for column in columns.values():
            if problem := self._table.problems.get(column):
                raise DataError(problem)
        held = self._table.held
        if held is None:
            return FileSource(self.contents, columns, factors)
        stored, kinds = {}, {}
        for name, column in columns.items():
            reading = self.contents.reading(column, name in factors)
            kinds[name] = kind = self.contents.kind(column, reading)
            values = to_column(self.contents.convert_surveyed(held.get_column(column), reading))
            if isinstance(values, Factor):
                values = tidy_factor(values, self.contents.na(column)) if kind == "text" else values
                values.ordered = kind == "ordered"
            stored[name] = values
        return MemorySource(stored, kinds, held.height)

    def frames(self) -> Iterator[pl.DataFrame]:
        """These are for copying to an output, so text stays as written, and so do codes such as 007."""
        codes = set(self.columns) - self._table.untyped

        def find_codes(cells: pl.Series) -> None:
            if cells.name not in codes and cells.alias("").str.contains(_CODE).any():
                codes.add(cells.name)

        columns = Columns(self._table, self._options)
        columns.survey(self._table.untyped, find_codes)
        readings, _ = columns.readings([name for name in self.columns if name not in codes])
        frames = columns.frames({name: readings.get(name) for name in self.columns})
        if (first := next(frames, None)) is None:
            raise no_rows(self._table.label)
        yield first
        yield from frames

    def read(self) -> pl.DataFrame:
        """All the data, as a model would see it."""
        self._table.hold()
        if self._table.problems:
            raise DataError(next(iter(self._table.problems.values())))
        readings, problems = self.contents.readings(self.columns)
        for problem in problems.values():
            warnings.warn(f"{problem} The column was left as text.", LinmodWarning, stacklevel=3)
        for name in self._empty(list(self._table.unnamed)):
            del readings[name]
        (frame,) = self.contents.frames(readings)
        if not frame.height:
            raise no_rows(self._table.label)
        return pl.DataFrame([self._finish(column) for column in frame.get_columns()])

    def _finish(self, column: pl.Series) -> pl.Series:
        if column.dtype == pl.String:
            return tidy_text(column, self.contents.na(column.name))
        if column.dtype.is_float() and column.name in self._table.untyped:
            return column.alias("").fill_nan(None).alias(column.name)
        return column
