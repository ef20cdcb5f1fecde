"""What every format provides: named columns, in blocks, with text still as the file has it."""

from __future__ import annotations

import unicodedata
from abc import ABC, abstractmethod
from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from types import MappingProxyType

import polars as pl

from linmod.data.batch import ValueLabels
from linmod.data.codes import categorical
from linmod.unique_names import unique_names

HEAD_ROWS = 4096  # the rows from which a streamed table's types are first guessed
SMALL_CELLS = 1 << 22  # the most cells that are held, since a small file may unpack to a large table

_ROW_NAMES = ("", "Unnamed: 0")  # as R and pandas write their first column


class RawTable(ABC):
    small = False  # whether to read it once and keep it
    is_scanned = False  # whether it has `scan`
    categoricals: Mapping[str, pl.DataType] = MappingProxyType({})  # the stored types of text that is coded already
    held: pl.DataFrame | None = None
    rows: int | None = None
    mark: str | None = "."  # the decimal mark, if it is clear
    ordered: frozenset[str] = frozenset()
    labels: Mapping[str, ValueLabels] = MappingProxyType({})  # of the columns that have value labels
    zones: Mapping[str, str] = MappingProxyType({})  # offsets such as +05:30, of columns that Polars must hold in UTC
    left_out: Sequence[str] = ()  # a sentence for each part of the file that is not the table
    told = 0  # how many of the omissions the user has been warned of
    _most_rows: int | None = None

    def __init__(self, label: str, header: Sequence[str], dtypes: Sequence[pl.DataType] | None = None) -> None:
        """Without `dtypes`, every column is text whose type is yet to be found."""
        self.label = label
        written = [unicodedata.normalize("NFC", " ".join(name.strip().splitlines())) for name in header]
        names = unique_names(written, unnamed="X")  # as R names them
        counts = Counter(written)
        self.schema = dict(zip(names, dtypes or [pl.String()] * len(names), strict=True))
        self.untyped = frozenset(() if dtypes else names)
        self.unnamed = frozenset(name for name, text in zip(names, written, strict=True) if not text)
        self.problems = {  # why a column cannot be used
            name: f'{label} has {counts[text]} columns named "{text}". Give each a name of its own.'
            for name, text in zip(names, written, strict=True)
            if text and counts[text] > 1
        }
        self.row_names = {name for name in names if name.startswith("__index_level_")}
        if len(names) > 1 and written[0] in _ROW_NAMES:
            self.row_names.add(names[0])

    def omissions(self) -> Sequence[str]:
        """What was left out. Notes below a streamed table are known only after a pass."""
        return self.left_out

    def keep_first(self, rows: int) -> None:
        self._most_rows = rows
        if self.held is not None:
            self.held = self.held.head(rows)
        if self.rows is not None:
            self.rows = min(self.rows, rows)

    def hold(self) -> None:
        """Read everything now, and never again."""
        if self.held is None:
            blocks = list(self.blocks(list(self.schema), {}))
            self.held = pl.concat(blocks) if blocks else pl.DataFrame(schema=self.schema)
            self.rows = self.held.height

    def blocks(
        self,
        columns: Sequence[str],
        numbers: Mapping[str, str],
        levels: Mapping[str, list[str]] = MappingProxyType({}),
        most_rows: int | None = None,
    ) -> Iterator[pl.DataFrame]:
        """One or more `columns`, in blocks of bounded size.

        `numbers` gives the decimal marks of columns that are expected to be numeric. Those may arrive as Float64.
        `levels` gives the likely ones of columns of text that have few. Those may arrive as Categorical.
        Rows after `most_rows` need not arrive.
        """
        if self.held is None:
            if self.is_scanned:
                coded = {name: categorical(likely) for name, likely in levels.items()}
                coded |= {name: pl.Series(dtype=dtype) for name, dtype in self.categoricals.items() if name in coded}
                blocks = self.scan(columns, coded, most_rows or self._most_rows)
            else:
                blocks = self._read(columns, numbers)
            return blocks if self._most_rows is None else _first_rows(blocks, self._most_rows)
        return iter([pl.DataFrame([self.held.get_column(name) for name in columns])])

    def head(self, columns: Sequence[str]) -> dict[str, pl.Series]:
        """Cells from which to guess the columns' types."""
        if self.held is None:
            return {name: cells.slice(0, self._most_rows) for name, cells in self._read_head(columns).items()}
        return {name: self.held.get_column(name).slice(0, HEAD_ROWS) for name in columns}

    @abstractmethod
    def _read(self, columns: Sequence[str], numbers: Mapping[str, str]) -> Iterator[pl.DataFrame]: ...

    def scan(
        self, columns: Sequence[str], coded: Mapping[str, pl.Series], most_rows: int | None
    ) -> Iterator[pl.DataFrame]:
        """The blocks of a table that Polars scans, which can stop early and code text without a string for each cell.

        Each `coded` column arrives in the type of that series.
        """
        raise NotImplementedError

    def _read_head(self, columns: Sequence[str]) -> dict[str, pl.Series]:
        frame = pl.DataFrame(schema={name: self.schema[name] for name in columns})
        for block in self.blocks(columns, {}):
            frame = frame.vstack(block.head(HEAD_ROWS))
            if frame.height >= HEAD_ROWS:
                break
        return frame.to_dict()

    def place(self, row: int) -> str:
        return f"in row {row + 1} of {self.label}"


class HeldTable(RawTable):
    """A format that can only be read whole."""

    small = True

    def __init__(self, label: str, header: Sequence[str], columns: Sequence[pl.Series], *, typed: bool) -> None:
        super().__init__(label, header, [column.dtype for column in columns] if typed else None)
        self.held = pl.DataFrame(dict(zip(self.schema, columns, strict=True)))
        self.rows = self.held.height

    def _read(self, columns: Sequence[str], numbers: Mapping[str, str]) -> Iterator[pl.DataFrame]:
        return self.blocks(columns, numbers)


def _first_rows(blocks: Iterator[pl.DataFrame], rows: int) -> Iterator[pl.DataFrame]:
    for block in blocks:
        yield block.head(rows)
        if (rows := rows - block.height) <= 0:
            return
