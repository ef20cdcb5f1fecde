"""Files as a dataset."""

from __future__ import annotations

from collections.abc import Callable, Collection, Iterator, Mapping, Sequence
from pathlib import Path

import polars as pl

from linmod.data.adapters.from_polars import to_column
from linmod.data.batch import Factor
from linmod.data.cell_rules import is_missing, level_of
from linmod.data.files.cells.parsers import CellParser, blank_out, tidy_factor
from linmod.data.files.cells.typed_columns import TypedColumns
from linmod.data.files.raw_table import RawTable
from linmod.data.files.read_options import ReadOptions
from linmod.data.files.streamed import FileSource, no_rows
from linmod.data.memory import MemorySource
from linmod.data.row_labels import mark_row_labels
from linmod.data.source import Dataset, Source
from linmod.data.value_labels import showing_codes
from linmod.errors import DataError, warn

_CODE = r"^\s*[-+]?(?:0[0-9]+|[0-9]{19,})\s*$"  # leading zeros, or more digits than a number keeps


class FileDataset(Dataset):
    def __init__(
        self,
        name: str | None,
        table: RawTable,
        options: ReadOptions,
        files: Sequence[Path] = (),
        index: Callable[[], Collection[str]] = tuple,
    ) -> None:
        """`index` gives the columns that held a pandas index. Only `.` needs them."""
        if not table.schema:
            raise DataError(f"{table.label} is empty. It needs a row of column names, and rows of data below.")
        if options.rows is not None:
            table.keep_first(options.rows)
        if table.small:
            table.hold()
        if table.rows == 0:
            raise no_rows(table.label)
        self.name = name
        self.files = tuple(file.absolute() for file in files)
        self.columns = tuple(table.schema)
        self.contents = TypedColumns(table, options)
        self._table = table
        self._index = index
        self._options = options
        self._unreadable = [name for name in table.problems if table.schema[name] == pl.Null]
        self._predictors: tuple[str, ...] | None = None

    def predictors(self) -> tuple[str, ...]:
        if self._predictors is None:
            self._index_columns = self._index()
            names = [name for name in super().predictors() if name not in self._table.row_names]
            empty = self._empty([name for name in names if name not in self._unreadable])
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
        self.contents.scan(columns.values())
        for name, column in columns.items():
            parser = self.contents.parser(column, name in factors)
            kinds[name] = kind = self.contents.kind(column, parser)
            values = to_column(self.contents.convert_checked(held.get_column(column), parser))
            if isinstance(values, Factor):
                values = tidy_factor(values, self.contents.na(column)) if kind == "text" else values
                values.ordered = kind == "ordered"
            stored[name] = values
        return MemorySource(stored, kinds, held.height)

    def frames(self) -> Iterator[pl.DataFrame]:
        """The columns as a model reads them. One that it would refuse is text, as are IDs that a float would round."""
        parsers, _ = self.contents.parsers(self._readable())
        return self.tidy_frames(parsers | dict.fromkeys(self._long_codes()))

    def _readable(self) -> list[str]:
        """The columns for a copy of the data, with a warning for each that it must go without."""
        for name in self._unreadable:
            warn(f"{self._table.problems[name]} The column was left out.")
        return [name for name in self.columns if name not in self._unreadable]

    def tidy_frames(self, parsers: Mapping[str, CellParser | None]) -> Iterator[pl.DataFrame]:
        for frame in self._converted(parsers):
            yield pl.DataFrame(list(map(self.contents.tidy, frame.get_columns())))

    def _long_codes(self) -> frozenset[str]:
        """The columns of whole numbers that do not fit 64 bits."""
        return frozenset(
            name
            for name, evidence in self.contents.scanned.items()
            if evidence.digits and not evidence.whole and not evidence.typed
        )

    def copies(self, typed: bool) -> Iterator[pl.DataFrame]:
        """The cells as written, for an output. If `typed`, numbers and dates are converted, but no code such as 007."""
        names = self._readable()
        if not typed:
            return self._table.blocks(names, {})
        codes = set(names) - self._table.untyped

        def find_codes(cells: pl.Series) -> None:
            if cells.name not in codes and cells.alias("").str.contains(_CODE).any():
                codes.add(cells.name)

        columns = TypedColumns(self._table, self._options)
        columns.scan(self._table.untyped, find_codes)
        parsers, _ = columns.parsers([name for name in names if name not in codes])
        return self._converted({name: parsers.get(name) for name in names})

    def _converted(self, parsers: Mapping[str, CellParser | None]) -> Iterator[pl.DataFrame]:
        rows = 0
        for frame in self.contents.frames(parsers):
            rows += frame.height
            if frame.height:
                yield frame
        if not rows:
            raise no_rows(self._table.label)

    def read(self) -> pl.DataFrame:
        """All the data, as a model would see it."""
        table = self._table
        table.hold()
        for name, problem in table.problems.items():
            if name not in self._unreadable:
                raise DataError(problem)
        _, problems = self.contents.parsers([name for name in self.columns if name not in self._unreadable])
        for problem in problems.values():
            warn(f"{problem} The column was left as text.")
        (whole,) = self.frames()
        spare = self._empty(list(table.unnamed))
        kept = [column for column in whole.get_columns() if column.name not in spare]
        frame = pl.DataFrame([showing_codes(column, table.labels.get(column.name, {})) for column in kept])
        frame.columns = mark_row_labels(frame.columns, table.row_names)
        return frame
