"""Passes over files that are too large to keep.

Types are guessed from the first rows and checked on every row that goes by, so that a clean file needs no pass of
its own. At the first doubt the whole column is scanned, which gives the same choose_parser as for a small file.
"""

from __future__ import annotations

import bisect
import dataclasses
from collections.abc import Callable, Collection, Iterator, Mapping
from contextlib import suppress
from typing import TypeVar

import polars as pl

from linmod.data.batch import Batch, Factor
from linmod.data.cell_rules import or_as_factor, quoted
from linmod.data.codes import few_levels
from linmod.data.files.cells.parsers import AmountParser, CellParser, tidy_factor
from linmod.data.files.cells.typed_columns import TypedColumns
from linmod.data.source import Source
from linmod.data.stream import StreamSource
from linmod.errors import DataError

T = TypeVar("T")

_LARGEST_EXACT = 2**53  # a float cannot hold every whole number above this


class FileSource(Source):
    def __init__(self, columns: TypedColumns, chosen: Mapping[str, str], factors: Collection[str]) -> None:
        self._columns = columns
        self._chosen = dict(chosen)
        texts = [column for column in dict.fromkeys(chosen.values()) if columns.is_text(column)]
        head = columns.table.head(texts) if texts else {}
        self._parsers = self._first_parsers(head, factors)
        self.kinds = {name: columns.kind(column, self._parsers[name]) for name, column in chosen.items()}
        self._texts = [name for name, kind in self.kinds.items() if kind == "text"]
        self._unchecked = [name for name in self._texts if name not in factors and chosen[name] not in columns.scanned]
        parsed = [name for name, parser in self._parsers.items() if parser]
        rewritten = {*(chosen[name] for name in parsed), *columns.table.labels}
        self._levels = {name: levels for name in texts if name not in rewritten and (levels := few_levels(head[name]))}
        self._stream = StreamSource(
            self._frames, self.kinds, columns.table.rows, parsed=parsed, is_scanned=columns.table.is_scanned
        )
        self.rows = self._stream.rows

    def _first_parsers(self, head: Mapping[str, pl.Series], factors: Collection[str]) -> dict[str, CellParser | None]:
        columns = self._columns
        parsers: dict[str, CellParser | None] = {}
        for name, column in self._chosen.items():
            if column in head and column not in columns.scanned:
                with suppress(DataError, _Unsure):
                    parsers[name] = self._guess(head[column], name in factors)
        unsure = {name: column for name, column in self._chosen.items() if name not in parsers}
        columns.scan(unsure.values())
        return parsers | {name: columns.parser(column, name in factors) for name, column in unsure.items()}

    def _guess(self, cells: pl.Series, declared: bool) -> CellParser | None:
        evidence = self._columns.new_evidence(cells.name)
        evidence.add(cells, 0)
        parser = evidence.choose_parser(declared, str)
        if parser is None and evidence.values > max(evidence.fits.values(), default=0):
            return None
        if parser is None or declared or not evidence.values or parser.family == "logical" or evidence.signs:
            raise _Unsure
        if len(evidence.possible(parser.family)) > 1:
            parser = dataclasses.replace(parser, tentative=True)
        if parser.dtype == pl.Int64:
            if (self._columns.convert_checked(cells, parser).alias("").cast(pl.Float64).abs() >= _LARGEST_EXACT).any():
                raise _Unsure
            parser = dataclasses.replace(parser, dtype=pl.Float64)  # the first decimal may be yet to come
        if parser.tentative and parser.family == "number" and evidence.mark != ".":
            parser = dataclasses.replace(parser, spelling="")
        return parser

    def _frames(self, most_rows: int | None) -> Iterator[pl.DataFrame]:
        table = self._columns.table
        numbers = {self._chosen[n]: r.spelling for n, r in self._parsers.items() if r and r.dtype == pl.Float64}
        for name, parser in self._parsers.items():
            if parser is None or parser.dtype != pl.Float64 or isinstance(parser, AmountParser):
                numbers.pop(self._chosen[name], None)  # Polars cannot parse it, or it is used in two ways
        start = 0
        names = list(dict.fromkeys(self._chosen.values())) or list(table.schema)[:1]
        for block in self._columns.blocks(names, numbers, self._levels, most_rows):
            values = [self._values(name, block.get_column(column), start) for name, column in self._chosen.items()]
            yield pl.DataFrame(values) if values else block
            start += block.height
        if not start:
            raise no_rows(table.label)

    def _values(self, name: str, cells: pl.Series, start: int) -> pl.Series:
        guess = self._parsers[name]
        values = self._columns.convert(cells, guess)
        if values is None:
            assert guess is not None
            self._parsers[name] = parser = self._revise(cells, guess, start)
            values = self._columns.convert_checked(cells, parser)
        return values.alias(name)

    def _revise(self, cells: pl.Series, guess: CellParser, start: int) -> CellParser:
        """Scan a column whose guess failed. The pass goes on only if the rows before `start` keep their values."""
        column = cells.name
        parser = self._columns.parser(column)
        doubt = self._columns.scanned[column].doubts.get(guess.family)
        unaffected = doubt is None or doubt.row >= start
        if parser and parser.dtype == guess.dtype and (unaffected or parser.spelling == guess.spelling):
            return parser
        row = bisect.bisect(
            range(len(cells)), False, key=lambda row: self._columns.convert(cells[: row + 1], guess) is None
        )
        raise DataError(
            f'Column "{column}" begins with {guess.family}s written in one way, but changes with '
            f"{quoted(cells[row])} {self._columns.table.place(start + row)}. Write the column in one way throughout, "
            f"or load the data with linmod.read(). {or_as_factor(column)}"
        )

    def _tidy(self, batch: Batch) -> Batch:
        columns = dict(batch.columns)
        for name in self._texts:
            factor = columns[name]
            assert isinstance(factor, Factor)
            columns[name] = tidy_factor(factor, self._columns.na(self._chosen[name]))
        return Batch(columns, batch.rows, batch.start)

    def map(self, function: Callable[[Batch], T]) -> Iterator[T]:
        by_column = {name: self._columns.new_evidence(self._chosen[name]) for name in self._unchecked}
        watched = tuple(by_column)

        def work(batch: Batch) -> tuple[Batch, T]:
            batch = self._tidy(batch)
            return Batch({name: batch.columns[name] for name in watched}, batch.rows, batch.start), function(batch)

        for batch, result in self._stream.map(work):
            for name, evidence in list(by_column.items()):
                factor = batch.columns[name]
                assert isinstance(factor, Factor)
                evidence.add_factor(factor, batch.start or 0)
                try:
                    evidence.choose_parser(False, str)
                except DataError:
                    self._columns.parser(evidence.name)  # raises, unless the rows to come turn the majority again
                    del by_column[name]
            yield result
        self._unchecked = []
        self.rows = self._stream.rows

    def sample(self) -> Batch:
        return self._tidy(self._stream.sample())

    def head(self) -> Batch:
        return self._tidy(self._stream.head())


class _Unsure(Exception):
    """The first rows do not settle a column's type."""


def no_rows(label: str) -> DataError:
    return DataError(f"{label} has column names but no rows. Check that the file is complete.")
