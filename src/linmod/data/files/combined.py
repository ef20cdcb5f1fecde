"""Several files as one table."""

from __future__ import annotations

import bisect
import itertools
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import suppress
from typing import Any

import polars as pl

from linmod.data.files.cells.spellings import might_be_value
from linmod.data.files.formats.columnar import FAULTS, ColumnarTable, blocks_of
from linmod.data.files.raw_table import HEAD_ROWS, SMALL_CELLS, RawTable
from linmod.errors import DataError

_FILES_PER_QUERY = 64  # in some releases of Polars, a query's time grows with the square of its files


class CombinedTable(RawTable):
    def __init__(
        self, label: str, parts: Sequence[tuple[RawTable, Mapping[str, str | None]]], left_out: Sequence[str]
    ) -> None:
        """Each part comes with the values that its folders give, as in year=2024/."""
        filled = [part for part in parts if part[0].schema and part[0].rows != 0] or parts[:1]
        self._parts = [(table, {k: v for k, v in keys.items() if k not in table.schema}) for table, keys in filled]
        first, keys = self._parts[0]
        self._keys = tuple(keys)
        super().__init__(label, [*first.schema, *keys])
        self.left_out = left_out
        tables = [table for table, _ in self._parts]
        for table, keys in self._parts[1:]:
            self._refuse_other_names(first, table, {*table.schema, *keys})
        for name in first.schema:
            self.schema[name] = self._common_type(name, [table for table in tables if name in table.schema])
        self.untyped = first.untyped.union(key for key in self._keys if not self._has_level_na(key))
        self.unnamed, self.row_names = first.unnamed, first.row_names
        for name in first.ordered:
            if self.schema[name] != pl.Enum:
                self.problems[name] = f'The ordered factor "{name}" needs the same levels in every file of {label}.'
        self.ordered, self.zones = first.ordered, dict(first.zones)
        self.labels = self._merged_labels(tables)
        for table in reversed(tables):
            self.problems.update(table.problems)
        marks = {table.mark for table in tables} - {None}
        self.mark = marks.pop() if len(marks) == 1 else None
        if all(table.rows is not None for table in tables):
            self.rows = sum(table.rows or 0 for table in tables)
        self.small = all(table.small for table in tables) and (self.rows or 0) * len(self.schema) <= SMALL_CELLS
        self.is_scanned = all(table.is_scanned for table in tables)
        self.categoricals = {
            name: dtype
            for name, dtype in first.categoricals.items()
            if all(table.categoricals.get(name) == dtype for table in tables)
        }
        self._starts = [0]  # the first row of each part, as far as any pass has come

    def omissions(self) -> Sequence[str]:
        return [*self.left_out, *(note for table, _ in self._parts for note in table.omissions())]

    def _merged_labels(self, tables: Sequence[RawTable]) -> dict[str, dict[str, Any]]:
        merged: dict[str, dict[str, Any]] = {}
        for name, labels in (column for table in tables for column in table.labels.items()):
            known = merged.setdefault(name, {})
            if any(known.setdefault(text, code) != code for text, code in labels.items()):
                self.problems[name] = (
                    f'Column "{name}" has different codes for one label in the files of {self.label}. Recode it.'
                )
        return merged

    def _has_level_na(self, key: str) -> bool:
        """Folders have their own name for a missing value, so among words region=NA is a level."""
        texts = {keys.get(key) for _, keys in self._parts}
        others = [text for text in texts if text and text != "NA"]
        return "NA" in texts and not (others and all(map(might_be_value, others)))

    def _refuse_other_names(self, first: RawTable, table: RawTable, names: set[str]) -> None:
        for has, lacks, odd in ((first, table, self.schema.keys() - names), (table, first, names - self.schema.keys())):
            if odd:
                raise DataError(
                    f'The files of {self.label} have different columns: {has.label} has "{min(odd)}", and '
                    f"{lacks.label} does not. Give them the same columns, or name only the files that belong together."
                )

    def _common_type(self, name: str, tables: Sequence[RawTable]) -> pl.DataType:
        examples = {table.schema[name]: table for table in tables if table.schema[name] != pl.Null}
        dtypes = list(examples)
        if len(dtypes) <= 1:
            return dtypes[0] if dtypes else pl.Null()
        if all(dtype.is_numeric() for dtype in dtypes) or len({dtype.base_type() for dtype in dtypes}) == 1:
            with suppress(pl.exceptions.PolarsError):
                empty = [pl.DataFrame(schema={name: dtype}) for dtype in dtypes]
                return pl.concat(empty, how="vertical_relaxed").dtypes[0]
        if not all(dtype in (pl.String, pl.Enum) for dtype in dtypes):
            self.problems[name] = (
                f'Column "{name}" has the type {dtypes[0]} in {examples[dtypes[0]].label}, but {dtypes[1]} in '
                f"{examples[dtypes[1]].label}. Save it with one type in every file."
            )
        return pl.String()

    def _read(self, columns: Sequence[str], numbers: Mapping[str, str]) -> Iterator[pl.DataFrame]:
        return self._joined(columns, self.schema, numbers, lambda table, stored: table.blocks(stored, numbers))

    def scan(
        self, columns: Sequence[str], coded: Mapping[str, pl.Series], most_rows: int | None
    ) -> Iterator[pl.DataFrame]:
        dtypes = self.schema | {name: levels.dtype for name, levels in coded.items()}
        given = 0
        if most_rows is None and (files := self._files_to_read_together(columns)):
            heights = [file.rows or 0 for file, _ in files]
            self._starts = [0, *itertools.accumulate(heights[:-1])]
            with suppress(*FAULTS):  # reading the files one by one then names the one at fault
                for first in range(0, len(files), _FILES_PER_QUERY):
                    run = slice(first, first + _FILES_PER_QUERY)
                    query = pl.concat([_part_query(file, keys, columns, dtypes, coded) for file, keys in files[run]])
                    for block in blocks_of(query, sum(heights[run]), len(columns)):
                        given += block.height
                        yield block
                for file, _ in files:
                    file.check()
                return
        for block in self._joined(columns, dtypes, {}, lambda table, stored: table.scan(stored, coded, most_rows)):
            yield block.slice(given)
            given = max(given - block.height, 0)

    def _files_to_read_together(self, columns: Sequence[str]) -> list[tuple[ColumnarTable, dict[str, str | None]]]:
        """All the parts, or none. In one query, Polars decodes the next files while this one is in use.

        For long files, that would take much memory and save little time.
        """
        files = [
            (table, keys)
            for table, keys in self._parts
            if isinstance(table, ColumnarTable) and table.is_plain and not keys.keys() >= set(columns)
        ]
        are_short = (self.rows or 0) * len(columns) <= SMALL_CELLS * len(files)
        return files if len(files) == len(self._parts) and are_short and not self.problems else []

    def _joined(
        self,
        columns: Sequence[str],
        dtypes: Mapping[str, pl.DataType],
        numbers: Mapping[str, str],
        read: Callable[[RawTable, Sequence[str]], Iterator[pl.DataFrame]],
    ) -> Iterator[pl.DataFrame]:
        rows = 0
        for index, (table, keys) in enumerate(self._parts):
            self._starts[index : index + 1] = [rows]
            stored = [name for name in columns if name not in keys] or list(table.schema)[:1]
            for block in read(table, stored):
                rows += block.height
                yield pl.DataFrame([self._column(name, dtypes[name], block, keys, name in numbers) for name in columns])

    def _column(
        self, name: str, dtype: pl.DataType, block: pl.DataFrame, keys: Mapping[str, str | None], number: bool
    ) -> pl.Series:
        if name in keys:
            return pl.Series(name, [keys[name]], pl.String).cast(dtype).new_from_index(0, block.height)
        column = block.get_column(name)
        if name in self.problems and (column.dtype.is_nested() or column.dtype in (pl.Duration, pl.Binary)):
            return pl.Series(name, [None if value is None else str(value) for value in column.to_list()], pl.String)
        return column if number and column.dtype == pl.Float64 else column.cast(dtype)

    def _read_head(self, columns: Sequence[str]) -> dict[str, pl.Series]:
        cells = {name: pl.Series(name, dtype=self.schema[name]) for name in columns}
        for table, keys in self._parts:
            wanted = [name for name in columns if name not in keys and len(cells[name]) < HEAD_ROWS]
            for name, column in (table.head(wanted) if wanted else {}).items():
                cells[name].append(self._column(name, self.schema[name], column.to_frame(), {}, False))
            for name in keys.keys() & cells.keys():
                cells[name].append(pl.Series([keys[name]], dtype=pl.String).cast(self.schema[name]))
        return cells

    def place(self, row: int) -> str:
        index = bisect.bisect_right(self._starts, row) - 1
        return self._parts[index][0].place(row - self._starts[index])


def _part_query(
    file: ColumnarTable,
    keys: Mapping[str, str | None],
    columns: Sequence[str],
    dtypes: Mapping[str, pl.DataType],
    coded: Mapping[str, pl.Series],
) -> pl.LazyFrame:
    """A file's rows as the combined table has them."""
    file.check()
    stored = [name for name in columns if name not in keys]
    values = {name: pl.lit(key, pl.String) for name, key in keys.items()}
    values |= {name: pl.nth(place) for place, name in enumerate(stored)}
    return file.select(stored, coded).select(values[name].cast(dtypes[name]).alias(name) for name in columns)
