"""CSV and its relatives.

Polars reads each block that is regular. It pads short rows and keeps blank ones without a word, so any block that
it cannot vouch for, and any tiny file, goes through the csv module instead.
"""

from __future__ import annotations

import csv
import io
import itertools
import operator
import re
import statistics
from collections.abc import Generator, Iterable, Iterator, Mapping, Sequence
from contextlib import closing, suppress
from dataclasses import dataclass
from typing import IO, Any, NamedTuple

import polars as pl

from linmod.data.cell_rules import is_number, quoted
from linmod.data.files.content import TOP_BYTES, Content, encoding_of, undecodable
from linmod.data.files.formats import dialect
from linmod.data.files.formats.chunks import count, cut_rows, is_even
from linmod.data.files.locating.bounds import TOP_ROWS, TableBounds, is_blank
from linmod.data.files.locating.totals import refuse_totals
from linmod.data.files.raw_table import HEAD_ROWS, RawTable
from linmod.data.files.read_options import ReadOptions
from linmod.data.parallel import map_ordered
from linmod.errors import DataError

BLOCK_BYTES = 4 << 20
TINY_BYTES = 8 << 10  # the size up to which the csv module is faster than Polars
_MOST_COMMENTS = 10_000
_TAIL_BYTES = 1 << 15  # the end of the file, which is searched for notes below the table


class _ParsedChunk(NamedTuple):
    frame: pl.DataFrame
    regular: bool = False
    fault: str | None = None  # what is wrong with the row after those in the frame


@dataclass
class _FloatColumns:
    """The columns that Polars may parse as numbers itself, which is far faster than by way of text."""

    names: list[str]
    mark: str
    with_na: bool = False  # whether Polars looks for "NA", which slows it


class DelimitedTable(RawTable):
    def __init__(self, content: Content, options: ReadOptions) -> None:
        self._content = content
        self._options = options
        self._regular = False  # a whole pass has found every row regular, so later ones need not look
        self._last_rows: list[list[str]] = []
        self._may_have_total = options.rows is None
        self.small = content.small
        top = content.head(TOP_BYTES)
        self._encoding = options.encoding or content.encoding()
        self._transcode = self._encoding != "utf-8" or re.search(rb"\r(?!\n|$)", top) is not None

        lines = self._top_lines(options.skip or 0)
        above = options.skip or 0
        separator = options.separator
        if lines and (declared := re.fullmatch(r'"?sep=(.)"?\s*', lines[0])):  # Excel's own hint
            separator, lines, above = separator or declared[1], lines[1:], above + 1
        text = "".join(lines)
        if "\0" in text:
            raise DataError(
                f"{content.label} is not text, or is damaged: it has zero bytes. Export it again as CSV, or, if it is "
                'UTF-16 without a byte order mark, set the option `encoding` to "utf-16-le".'
            )
        several_columns = len(options.names or ()) > 1
        self._separator = separator or (dialect.find_separator(text, several_columns) if text.strip() else ",")
        self._has_quotes = '"' in text  # a file that escapes quotes has some quotes in its first lines
        self._padded_quotes = f'{self._separator} "' in text

        rows, starts = self._rows(text)
        self._bounds = bounds = TableBounds(rows, content.label, options)
        self._above = above + starts[bounds.start]
        self.left_out = bounds.left_out
        body = rows[bounds.start :]
        body = [row for row in body[: bounds.end(body)] if not is_blank(row)][: options.rows]
        self.mark = dialect.decimal_mark(body, self._separator)
        first_line = "".join(line for line in lines[starts[bounds.start] :][:2] if line.strip())
        header = bounds.names
        if options.names is None and self._has_row_names(header, body, first_line):
            header = ["", *header]
        super().__init__(content.label, self._measure(header, body))
        self._first_rows = self._named_cells(body)

    def _named_cells(self, rows: Iterable[list[str]]) -> list[list[str]]:
        return list(map(operator.itemgetter(slice(len(self.schema))), rows))

    def _top_lines(self, skip: int) -> list[str]:
        with self._content.open() as file:
            text = io.TextIOWrapper(file, self._encoding, errors="replace")
            lines, uncommented = [], 0
            for line in itertools.islice(text, skip, skip + _MOST_COMMENTS):
                lines.append(line)
                if not line.startswith("#"):
                    uncommented += 1
                if uncommented > TOP_ROWS:
                    break
        return [lines[0].removeprefix("\ufeff"), *lines[1:]] if lines else []

    def _rows(self, text: str) -> tuple[list[list[str]], list[int]]:
        """The rows, and the number of lines above each and above the end."""
        rows, starts = [], [0]
        text = dialect.with_doubled_quotes(text.encode(), self._separator).decode()
        # A quoting error is met again, and explained, when the rows are read.
        with suppress(csv.Error), dialect.row_reader(text, self._separator, strict=False) as reader:
            for row in reader:
                rows.append(row)
                starts.append(reader.line_num)
        return rows, starts

    def _has_row_names(self, header: list[str], body: list[list[str]], first_line: str) -> bool:
        """R's write.table leaves no place in the header for its row names: distinct words, or rising numbers."""
        if not body or any(len(row) != len(header) + 1 for row in body):
            return False
        cells = [row[0] for row in body]
        if numbered := all(cell.isdecimal() for cell in cells):
            if len(cells) < 2 or any(float(one) >= float(after) for one, after in itertools.pairwise(cells)):
                return False
        elif len(set(cells)) < len(cells) or any(map(is_number, cells)):
            return False
        if any(row[-1].strip() for row in body):
            return True

        # Either the last column is empty, or each row ends with a spare separator. Only row names are quoted numbers.
        if numbered and first_line.startswith('"') and not all(f'"{cell}"' in first_line for cell in body[0] if cell):
            return True
        if self._separator == "," or (numbered and cells[0] != "1"):
            return False
        raise DataError(
            f"The rows of {self._content.label} have one cell more than its {len(header)} column names, and the last "
            f"is empty. So {quoted(cells[0])} in row 1 is either a row name or the value of {quoted(header[0])}. "
            f"Give the options `skip`={self._above} and `names`, with a first name for the row names if such they are."
        )

    def _measure(self, header: list[str], body: list[list[str]]) -> list[str]:
        """Settle how many cells a row has, and return the names."""
        self._width = statistics.mode(map(len, body)) if body else len(header)
        while header and not header[-1].strip() and not any("".join(row[len(header) - 1 :]).strip() for row in body):
            header = header[:-1]
        # A spare separator at the end of a row is harmless, unless it may be a blank last cell pushed along.
        named = len(header)
        self._last_is_filled = all(len(row) >= named and row[named - 1].strip() for row in body)
        self._width = max(self._width, named)
        return header

    def _read(self, columns: Sequence[str], numbers: Mapping[str, str]) -> Iterator[pl.DataFrame]:
        mark = "," if "," in numbers.values() else "."  # Polars takes one for all columns
        floats = [name for name in numbers if numbers[name] == mark]
        # With fewer columns, a larger block takes no more memory, and spreads the fixed cost of a call to Polars.
        size = 2 * BLOCK_BYTES if len(columns) < len(self.schema) else BLOCK_BYTES
        yield from self._frames(columns, _FloatColumns(floats, mark), size)
        if self._may_have_total:
            refuse_totals(self.label, self._first_rows, self._last_rows, self._cells)
            self._may_have_total = False

    def _cells(self, indexes: Sequence[int]) -> Iterator[pl.DataFrame]:
        names = list(self.schema)
        return self._frames([names[index] for index in indexes], _FloatColumns([], "."), BLOCK_BYTES // 8)

    def _read_head(self, columns: Sequence[str]) -> dict[str, pl.Series]:
        with closing(self._frames(columns, _FloatColumns([], "."), BLOCK_BYTES // 8)) as frames:
            return next(frames, pl.DataFrame(schema=dict.fromkeys(columns, pl.String))).head(HEAD_ROWS).to_dict()

    def _frames(self, columns: Sequence[str], floats: _FloatColumns, size: int) -> Generator[pl.DataFrame, None, None]:
        def parse(block: bytes) -> _ParsedChunk:
            if self._has_quotes:
                block = dialect.with_doubled_quotes(block, self._separator)
            frame = self._parse_with_polars(block, columns, floats) if len(block) > TINY_BYTES else None
            return self._parse_with_csv(block, columns) if frame is None else _ParsedChunk(frame, regular=True)

        rows, regular = 0, True
        try:
            with closing(self._cut(size)) as blocks, closing(map_ordered(parse, blocks)) as parsed:
                for block in parsed:
                    rows, regular = rows + block.frame.height, regular and block.regular
                    yield block.frame  # even before a fault, since no more rows may be wanted
                    if block.fault:
                        raise DataError(f"Row {rows + 1} of {self.label} {block.fault}")
            self._regular = regular
        except UnicodeError:
            raise undecodable(self.label, self._encoding) from None

    def _cut(self, size: int) -> Generator[bytes, None, None]:
        """Blocks of whole rows, from below the header to above any notes."""
        with self._content.open() as raw:
            file: IO[Any] = io.TextIOWrapper(raw, self._encoding) if self._transcode else raw
            for _ in range(self._above):
                file.readline()
            for block, is_last in cut_rows(file, size):
                self._content.check()
                yield self._without_notes(block) if is_last else block

    def _without_notes(self, block: bytes) -> bytes:
        """The last block, up to the end of the table."""
        start = block.rfind(b"\n", 0, max(len(block) - _TAIL_BYTES, 0)) + 1
        lines = block[start:].splitlines(keepends=True)[-TOP_ROWS:]
        start = len(block) - sum(map(len, lines))
        if b'"' in block and count(block[:start], '"') % 2:  # within a cell of several lines: go on to its end
            lines = list(itertools.dropwhile(lambda line: not line.count(b'"') % 2, lines))[1:]
        rows, starts = self._rows(b"".join(lines).decode(errors="replace"))
        end = self._bounds.end(rows)
        self._last_rows = self._named_cells(itertools.filterfalse(is_blank, rows[:end]))
        self.left_out = self._bounds.left_out + self._bounds.omission(rows[end:], "below the table")
        return block[: len(block) - sum(map(len, lines[starts[end] :]))] if end < len(rows) else block

    def _parse_with_polars(self, block: bytes, columns: Sequence[str], floats: _FloatColumns) -> pl.DataFrame | None:
        """The columns, or None unless every row of the block is filled and has the table's width."""
        if self._padded_quotes or self._width > len(self.schema) + 1:
            return None
        if self._separator == " " and (b"  " in block or b"\t" in block):
            return None
        names = [*self.schema, ""][: self._width]  # the nameless one follows a trailing separator
        check = not self._regular
        wanted = [index for index, name in enumerate(names) if name in columns or (check and name == names[-1])]
        # With a decimal comma Polars takes a point as well, which may separate thousands.
        numeric = [] if floats.mark == "," and b"." in block else floats.names
        with_na = floats.with_na
        try:
            frame = pl.read_csv(
                block,
                has_header=False,
                separator=self._separator,
                schema={name: pl.Float64 if name in numeric else pl.String for name in names},
                columns=wanted,
                decimal_comma=bool(numeric) and floats.mark == ",",
                null_values=dict.fromkeys(numeric, "NA") if numeric and with_na else None,
            )
        except pl.exceptions.PolarsError:
            if not numeric:
                return None
            # A cell is no plain number. For the rest of the pass allow "NA", or, if that failed too, read text.
            floats.with_na = True
            if with_na:
                floats.names = []
            return self._parse_with_polars(block, columns, floats)

        if "" in frame.columns and frame[""].null_count() < frame.height:
            return None
        if check and (not self._is_even(block, frame) or self._has_blank_row(block, frame)):
            return None
        return pl.DataFrame([frame.get_column(name) for name in columns])

    def _is_even(self, block: bytes, frame: pl.DataFrame) -> bool:
        """Polars leaves a null at the end of a short row, and refuses a long one if it reads every column."""
        if frame.to_series(-1).null_count():
            return is_even(block, self._separator, self._width)
        if frame.width == self._width or count(block, self._separator) == frame.height * (self._width - 1):
            return True
        return is_even(block, self._separator, self._width)

    def _has_blank_row(self, block: bytes, frame: pl.DataFrame) -> bool:
        if any(column.dtype != pl.String and not column.null_count() for column in frame.get_columns()):
            return False
        filler = rf'[ \t\r\f\v"{re.escape(self._separator)}]'
        blank = rf"(?:{filler}*+\n|{filler}++\Z)".encode()
        return bool(re.match(blank, block) or re.search(rb"\n" + blank, block))

    def _parse_with_csv(self, block: bytes, columns: Sequence[str]) -> _ParsedChunk:
        # The first accent of a long file may come after the part from which its encoding was judged.
        encoding = "utf-8" if self._transcode or self._options.encoding else encoding_of(block, self.label)
        fault = None
        try:
            text = block.decode(encoding)
        except UnicodeDecodeError as error:  # the rows before the bad byte give its row number
            text, end, line = block[: error.start].decode(encoding).rpartition("\n")
            text += end
            fault = (
                f"is not text in {encoding}: it has the byte {block[error.start]:#04x} after {quoted(line[-30:])}. "
                "Correct the row, or give the option `encoding`."
            )
        rows: list[list[str]] = []
        named = len(self.schema)
        try:
            with dialect.row_reader(text, self._separator, strict=True) as reader:
                for row in itertools.filterfalse(is_blank, reader):
                    if len(row) != named and not self._has_spare_separators(row):
                        fault = self._ragged(row)
                        break
                    rows.append(row)
        except csv.Error as error:
            fault = fault or (
                f"has a quotation mark that is never closed or is misplaced ({error}). Correct the row, "
                "or, if the file was cut short, copy it again."
            )
        positions = {name: index for index, name in enumerate(self.schema)}
        places = [(name, positions[name]) for name in columns]
        cells = [pl.Series(name, [row[index] or None for row in rows], pl.String) for name, index in places]
        return _ParsedChunk(pl.DataFrame(cells), fault=fault)

    def _has_spare_separators(self, row: list[str]) -> bool:
        """Whether the row has a cell for each name, and after those only harmless spare separators."""
        named = len(self.schema)
        return len(row) > named and is_blank(row[named:]) and (len(row) == self._width or self._last_is_filled)

    def _ragged(self, row: list[str]) -> str:
        remedy = (
            "Give every row a cell for each column, or, if the file was cut short, copy it again."
            if len(row) < len(self.schema)
            else "Put quotes around any cell that contains the separator."
        )
        cells = "1 cell" if len(row) == 1 else f"{len(row)} cells"
        return (
            f"has {cells}, but there are {len(self.schema)} column names: "
            f"{quoted(self._separator.join(row))}. {remedy} If the table was misread, see the options `skip`, "
            "`rows` and `separator`."
        )
