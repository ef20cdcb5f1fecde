"""CSV and its relatives.

Polars reads each block that is regular. It pads short rows and keeps blank ones without a word, so any block that
it cannot vouch for, and any tiny file, goes through the csv module instead.
"""

from __future__ import annotations

import csv
import io
import itertools
import re
import statistics
from collections.abc import Generator, Iterator, Mapping, Sequence
from contextlib import closing, suppress
from dataclasses import dataclass
from typing import IO, TYPE_CHECKING, Any

import polars as pl

from linmod.errors import DataError
from linmod.sources.cells import is_number, quoted
from linmod.sources.files import layout
from linmod.sources.files.blocks import count, cut_rows, is_even
from linmod.sources.files.content import TOP_BYTES, Content, encoding_of, undecodable
from linmod.sources.files.options import Options
from linmod.sources.files.table import HEAD_ROWS, Table
from linmod.sources.parallel import map_ordered

if TYPE_CHECKING:
    from _csv import Reader

BLOCK_BYTES = 4 << 20
TINY_BYTES = 8 << 10  # up to here the csv module is the faster


class _BadRow(Exception):
    """The row within its block, and what is wrong with it."""


@dataclass
class _Floats:
    """The columns that Polars may parse as numbers itself, which is far faster than by way of text."""

    names: list[str]
    mark: str
    with_na: bool = False  # looking for it takes time too


class DelimitedTable(Table):
    def __init__(self, content: Content, options: Options) -> None:
        self._content = content
        self._forced = options.encoding
        self._regular = False  # a whole pass has found every row regular, so later ones need not look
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
        self._separator = separator or (layout.find_separator(text) if text.strip() else ",")
        self._padded_quotes = f'{self._separator} "' in text

        rows, ends = [], []
        reader = self._reader(text, strict=False)
        with suppress(csv.Error):  # to be met again, and explained, when the rows are read
            for row in itertools.islice(reader, layout.TOP_ROWS):
                rows.append(row)
                ends.append(reader.line_num)
        index = layout.find_header(rows, content.label, titles=options.skip is None)
        header, body = (
            ([], []) if index is None else (rows[index], [r for r in rows[index + 1 :] if "".join(r).strip()])
        )
        self._above = above + (0 if index is None else ends[index])
        self.mark = layout.decimal_mark(body, self._separator)
        super().__init__(content.label, self._measure(header, body))

    def _top_lines(self, skip: int) -> list[str]:
        with self._content.open() as file:
            text = io.TextIOWrapper(file, self._encoding, errors="replace")
            lines = list(itertools.islice(text, skip, skip + 2 * layout.TOP_ROWS))
        return [lines[0].removeprefix("\ufeff"), *lines[1:]] if lines else []

    def _measure(self, header: list[str], body: list[list[str]]) -> list[str]:
        """Settle how many cells a row has, and return the names."""
        self._width = statistics.mode(map(len, body)) if body else len(header)
        if _has_unnamed_first_column(header, body):
            header = ["", *header]
        while header and not header[-1].strip() and not any("".join(row[len(header) - 1 :]).strip() for row in body):
            header = header[:-1]
        # A spare separator at the end of a row is harmless, unless it may be a blank last cell pushed along.
        self._last_is_filled = all(len(row) >= len(header) and row[len(header) - 1].strip() for row in body)
        self._width = max(self._width, len(header))
        return header

    def _read(self, columns: Sequence[str], numbers: Mapping[str, str]) -> Iterator[pl.DataFrame]:
        mark = "," if "," in numbers.values() else "."  # Polars takes one for all columns
        floats = [name for name in numbers if numbers[name] == mark]
        # Each call of Polars has a fixed cost, which weighs more when it skips columns; and then it holds less.
        return self._frames(columns, _Floats(floats, mark), BLOCK_BYTES * (1 + (len(columns) < len(self.schema))))

    def _read_head(self, columns: Sequence[str]) -> dict[str, pl.Series]:
        with closing(self._frames(columns, _Floats([], "."), BLOCK_BYTES // 8)) as frames:
            return next(frames, pl.DataFrame(schema=dict.fromkeys(columns, pl.String))).head(HEAD_ROWS).to_dict()

    def _frames(self, columns: Sequence[str], floats: _Floats, size: int) -> Generator[pl.DataFrame, None, None]:
        def parse(block: bytes) -> tuple[pl.DataFrame, bool]:
            frame = self._parse_regular(block, columns, floats) if len(block) > TINY_BYTES else None
            return (self._parse_any(block, columns), False) if frame is None else (frame, True)

        rows, regular = 0, True
        try:
            with closing(self._cut(size)) as blocks, closing(map_ordered(parse, blocks)) as frames:
                for frame, fine in frames:
                    rows, regular = rows + frame.height, regular and fine
                    yield frame
            self._regular = regular
        except _BadRow as bad:
            raise DataError(f"Row {rows + bad.args[0] + 1} of {self.label} {bad.args[1]}") from None
        except UnicodeError:
            raise undecodable(self.label, self._encoding) from None

    def _cut(self, size: int) -> Generator[bytes, None, None]:
        """Blocks of whole rows, from below the header."""
        with self._content.open() as raw:
            file: IO[Any] = io.TextIOWrapper(raw, self._encoding) if self._transcode else raw
            for _ in range(self._above):
                file.readline()
            for block in cut_rows(file, size):
                self._content.check()
                yield block

    def _parse_regular(self, block: bytes, columns: Sequence[str], floats: _Floats) -> pl.DataFrame | None:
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
            # One odd cell foretells more, so the rest of the pass is spared the attempt.
            floats.with_na, floats.names = True, [] if with_na else floats.names
            return self._parse_regular(block, columns, floats)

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

    def _reader(self, text: str, *, strict: bool) -> Reader:
        if self._separator == " ":
            text = re.sub(r"(?m) +(?=\r?$)", "", text.replace("\t", " "))
        elif '" ' in text:
            text = re.sub(rf'(?m)("[^"]*")(?: +(?={re.escape(self._separator)}|\r?$))?', r"\1", text)
        return csv.reader(
            io.StringIO(text, newline=""), delimiter=self._separator, skipinitialspace=True, strict=strict
        )

    def _parse_any(self, block: bytes, columns: Sequence[str]) -> pl.DataFrame:
        # The first accent of a long file may come after the part from which its encoding was judged.
        text = block.decode("utf-8" if self._transcode or self._forced else encoding_of(block, self.label))
        named = len(self.schema)
        rows: list[list[str]] = []
        try:
            for row in self._reader(text, strict=True):
                if not "".join(row).strip():
                    continue
                if len(row) != named and (
                    len(row) < named
                    or "".join(row[named:]).strip()
                    or not (len(row) == self._width or self._last_is_filled)
                ):
                    raise _BadRow(len(rows), self._ragged(row))
                rows.append(row)
        except csv.Error as error:
            raise _BadRow(
                len(rows),
                f"has a quotation mark that is never closed or is misplaced ({error}). Correct the row, "
                "or, if the file was cut short, copy it again.",
            ) from None
        indexes = {name: index for index, name in enumerate(self.schema)}
        return pl.DataFrame(
            [pl.Series(name, [row[indexes[name]] or None for row in rows], pl.String) for name in columns]
        )

    def _ragged(self, row: list[str]) -> str:
        remedy = (
            "Give every row a cell for each column, or, if the file was cut short, copy it again."
            if len(row) < len(self.schema)
            else "Put quotes around any cell that contains the separator."
        )
        return (
            f"has {len(row)} cell{'s' * (len(row) != 1)}, but there are {len(self.schema)} column names: "
            f"{quoted(self._separator.join(row))}. {remedy} If the names were misread, see the options `skip` and "
            "`separator`."
        )


def _has_unnamed_first_column(header: list[str], body: list[list[str]]) -> bool:
    """R's write.table leaves no place in the header for its row names, which are distinct words or rising numbers."""
    if not body or any(len(row) != len(header) + 1 for row in body) or not any(row[-1].strip() for row in body):
        return False
    cells = [row[0] for row in body]
    if not all(cell.isdecimal() for cell in cells):
        return len(set(cells)) == len(cells) and not any(map(is_number, cells))
    return len(cells) > 1 and all(float(one) < float(following) for one, following in itertools.pairwise(cells))
