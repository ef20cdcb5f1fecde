"""A table's columns as typed values: the passes that gather evidence on their types, and the conversion."""

from __future__ import annotations

from collections.abc import Callable, Collection, Iterable, Iterator, Mapping, Sequence
from contextlib import suppress

import polars as pl

from linmod.data.adapters.from_polars import kind_of
from linmod.data.batch import Kind, ValueLabels, annotated
from linmod.data.files.cells.parsers import CellParser, tidy_text
from linmod.data.files.cells.type_evidence import TypeEvidence
from linmod.data.files.raw_table import RawTable
from linmod.data.files.read_options import ReadOptions
from linmod.errors import DataError, warn

_TOLD_OMISSIONS = 3


class TypedColumns:
    """A table's columns, with what has been learnt about each."""

    def __init__(self, table: RawTable, options: ReadOptions) -> None:
        self.table = table
        self._options = options
        self.scanned: dict[str, TypeEvidence] = {}  # of the columns whose every row has been seen
        self._missing_numbers: list[float] = []
        for marker in options.na or ():
            with suppress(ValueError):
                self._missing_numbers.append(float(marker.replace(",", ".")))
        self._tell_omissions()

    def _tell_omissions(self) -> None:
        omissions = self.table.omissions()
        fresh, self.table.told = list(omissions[self.table.told :]), len(omissions)
        if len(fresh) > _TOLD_OMISSIONS:
            fresh[_TOLD_OMISSIONS:] = ["`linmod columns` lists the rest."]
        if fresh:
            warn(" ".join(fresh))

    def blocks(
        self,
        names: Sequence[str],
        numbers: Mapping[str, str],
        levels: Mapping[str, list[str]],
        most_rows: int | None = None,
    ) -> Iterator[pl.DataFrame]:
        """A pass over the table, which ends with a warning if it came upon notes below the rows."""
        yield from self.table.blocks(names, numbers, levels, most_rows)
        self._tell_omissions()

    def is_text(self, name: str) -> bool:
        return self.table.schema[name] == pl.String

    def na(self, name: str) -> Collection[str]:
        """The cells that are missing even among words. A file with types has its own way to say so."""
        given = self._options.na
        return ("NA", *(given or ())) if name in self.table.untyped and given != () else given or ()

    def new_evidence(self, name: str) -> TypeEvidence:
        decimal, typed = self._options.decimal, name not in self.table.untyped
        return TypeEvidence(name, self.na(name), decimal or self.table.mark, decimal or ".,", typed)

    def scan(self, names: Iterable[str], also: Callable[[pl.Series], None] | None = None) -> None:
        """Gather the evidence of every cell of these columns, in one pass. `also` is shown the cells too."""
        by_column = {name: self.new_evidence(name) for name in names if self.is_text(name) and name not in self.scanned}
        if not by_column:
            return
        start = 0
        for block in self.blocks(list(by_column), {}, {}):
            for cells in block.get_columns():
                by_column[cells.name].add(cells, start)
                if also:
                    also(cells)
            start += block.height
        self.scanned.update(by_column)

    def parser(self, name: str, declared: bool = False) -> CellParser | None:
        """How to read a column, by all of its cells; None if it stays as it is."""
        if problem := self.table.problems.get(name):
            raise DataError(problem)
        if not self.is_text(name):
            return None
        self.scan([name])
        return self.scanned[name].choose_parser(declared, self.table.place)

    def parsers(self, names: Collection[str]) -> tuple[dict[str, CellParser | None], dict[str, str]]:
        """The parser of each column, and the reasons why a model could not use some of them."""
        self.scan(names)
        parsers: dict[str, CellParser | None] = {}
        problems = {}
        for name in names:
            try:
                parsers[name] = self.parser(name)
            except DataError as error:
                parsers[name], problems[name] = None, str(error)
        return parsers, problems

    def kind(self, name: str, parser: CellParser | None) -> Kind:
        if name in self.table.ordered:
            return "ordered"
        kind = kind_of(name, parser.dtype if parser else self.table.schema[name])
        if name in self.table.zones:
            return annotated(kind, self.table.zones[name])
        return annotated(kind, labels=self.table.labels[name]) if name in self.table.labels else kind

    def convert(self, cells: pl.Series, parser: CellParser | None) -> pl.Series | None:
        """The values, or None if the parser does not fit. Text is left as it is."""
        values = parser.parse(cells.alias(""), self.na(cells.name)) if parser else cells.alias("")
        if values is None:
            return None
        if self._options.na:
            values = self._without_markers(values, self.table.labels.get(cells.name, {}))
        return values.alias(cells.name)

    def _without_markers(self, values: pl.Series, labels: ValueLabels) -> pl.Series:
        """Null for each number or stored level that the option `na` lists. A code and its label mean the same."""
        markers = {*(self._options.na or ()), *self._missing_numbers}
        listed = {label: code for label, code in labels.items() if label in markers or code in markers}
        markers.update(listed, listed.values())
        if values.dtype.is_numeric():
            numbers = [marker for marker in markers if not isinstance(marker, str)]
            missing = values.cast(pl.Float64).is_in(numbers)
        elif values.dtype == pl.Enum or labels:
            missing = values.cast(pl.String).is_in([marker for marker in markers if isinstance(marker, str)])
        else:
            return values  # plain text is tidied later, level by level
        return values.zip_with(~missing.fill_null(False), values.clear(len(values)))

    def convert_checked(self, cells: pl.Series, parser: CellParser | None) -> pl.Series:
        values = self.convert(cells, parser)
        assert values is not None, "a parser fits the cells that it came from"
        return values

    def tidy(self, column: pl.Series) -> pl.Series:
        """Converted values as a model sees them, with null for all that is missing."""
        if column.dtype == pl.String:
            return tidy_text(column, self.na(column.name))
        if column.dtype.is_float() and column.name in self.table.untyped:
            # Not fill_nan, which hangs in a forked process.
            return pl.Series(column.name, column.to_numpy(), nan_to_null=True)
        return column

    def frames(self, parsers: Mapping[str, CellParser | None]) -> Iterator[pl.DataFrame]:
        for block in self.blocks(list(parsers), {}, {}):
            yield pl.DataFrame([self.convert_checked(cells, parsers[cells.name]) for cells in block.get_columns()])
