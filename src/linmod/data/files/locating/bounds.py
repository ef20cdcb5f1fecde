"""Where the table lies among the rows of a text file or a sheet.

Most rows have one shape, and some columns hold numbers or dates. A row that has such values where they belong is data,
and is never left out. The names are a row of words above the data, and all other rows around it are remarks.
"""

from __future__ import annotations

import itertools
import re
from collections import Counter
from collections.abc import Sequence
from typing import TypeAlias

from linmod.data.cell_rules import AMOUNT, MISSING, NUMBERS, quoted
from linmod.data.files.read_options import ReadOptions
from linmod.errors import DataError

Row: TypeAlias = Sequence[str]

TOP_ROWS = 150  # rows that are searched at each end of a file

_SAMPLE_ROWS = 12  # rows from which the columns' kinds are judged
_MOST_UNIT_ROWS = 4
_KINDS = re.compile(  # a numeral, such as "<0.5" or "2019 Q1", may be a faulty value or a name
    rf"(?P<missing>{MISSING})|(?P<number>{'|'.join(NUMBERS.values())}|{AMOUNT})"
    r"|(?P<date>[0-9]{1,4}(?:[-/.][0-9]{1,2}[-/.]|:)[0-9]{1,4}.*)|(?P<numeral>[-+−<>≤≥~=.,\s]*[0-9].*)"
)
_is_prose = re.compile(r"[#*†‡©¹²³]|.{0,40}\w:(?:\s|$)|(?:\S+\s+){3}\S").match
_is_numeric_unit = re.compile(r"1/[^\W\d]|10(?:00|\^-?[0-9]+) ?[^\W\d]").match  # such as "1/s" or "1000 t"


def is_blank(row: Row) -> bool:
    return not "".join(row).strip()


def _filled(row: Row) -> list[str]:
    return list(filter(None, map(str.strip, row)))


def _span(row: Row) -> int:
    """The number of filled cells, counting a blank first cell, which may stand above row names."""
    return 1 + len(_filled(row[1:]))


class TableBounds:
    """The `names` of the columns, the `start` of the data among the first rows, and what is `left_out` above it."""

    def __init__(self, rows: Sequence[Row], label: str, options: ReadOptions) -> None:
        self._rows, self._label, self._options = rows, label, options
        used = [index for index, row in enumerate(rows) if not is_blank(row)]
        self._learn_shape([rows[index] for index in used])
        self.names: list[str] = list(options.names or ())
        self.start = len(rows)
        self.left_out: list[str] = []
        if not used:
            return

        first = used[0] if options.skip is not None else self._first_of_table(used)
        above, below = [rows[index] for index in used if index < first], used[used.index(first) :]
        if options.names is not None:
            self._check_names()
        elif above and (commented := self._commented_names(above[-1], rows[first])):
            self.names, above = commented, above[:-1]
        elif above and self._is_data(rows[first]) and self._names_some_columns(rows[first - 1]):
            self.names, above = list(above[-1]), above[:-1]
        elif self._is_data(rows[first]):
            self._refuse_nameless(rows[first])
        else:
            self.names, below = list(rows[first]), below[1:]
            first += 1
        units = [] if options.names and options.skip is not None else self._unit_rows(below)
        self.start = units[-1] + 1 if units else first
        self.left_out = self.omission(above, "above the table")
        self.left_out += self.omission([rows[index] for index in units], "of words above the values")

    def _learn_shape(self, rows: Sequence[Row]) -> None:
        """The usual number of cells and of filled cells, a sample of such rows, and the columns that hold values."""
        rows = [row for row in rows if not row[0].startswith("#")] or rows
        # The length that holds the most cells wins. A length that only one row has counts for nothing.
        lengths = Counter(map(len, reversed(rows)))
        self._usual_cells = max(lengths, key=lambda length: (lengths[length] - 1) * length, default=0)
        self._body = rows = [row for row in rows if len(row) == self._usual_cells]
        widths = sorted(len(_filled(row)) for row in rows[:: len(rows) // _SAMPLE_ROWS + 1])
        self._usual_filled = widths[3 * len(widths) // 4] if widths else 0
        wide = list(itertools.islice(filter(self._is_wide, reversed(rows)), _SAMPLE_ROWS + 1))
        self._sample = wide[:-1] or wide  # the topmost may be the names
        self._kinds: dict[int, str] = {}
        for column, cells in enumerate(zip(*self._sample, strict=True)):
            kinds = list(map(self._kind, cells))
            for kind in ("number", "date"):
                if kind in kinds and 2 * kinds.count(kind) >= len(cells) - kinds.count("missing"):
                    self._kinds[column] = kind

    def _kind(self, cell: str) -> str:
        cell = cell.strip()
        if cell in (self._options.na or ()):
            return "missing"
        match = _KINDS.fullmatch(cell[:100])
        return str(match.lastgroup) if match else "word"

    def _is_wide(self, row: Row) -> bool:
        """Whether the row fills more than half as many cells as the table's rows usually do."""
        return 2 * _span(row) > self._usual_filled

    def _values(self, row: Row) -> list[str]:
        """The cells that are of their column's kind."""
        return [cell.strip() for column, cell in enumerate(row) if self._kind(cell) == self._kinds.get(column)]

    def _misplaced_words(self, row: Row) -> list[str]:
        """The words that stand where values belong, and the dates where numbers do."""
        cells = ((row[column], kind) for column, kind in self._kinds.items() if column < len(row))
        return [cell.strip() for cell, kind in cells if self._kind(cell) in {"word", "date"} - {kind}]

    def _recurring_words(self, row: Row) -> int:
        """How many of the row's words come again in their columns."""
        others = [other for other in self._body if other not in (row, self.names)]
        words = (column for column, cell in enumerate(row[: self._usual_cells]) if self._kind(cell) == "word")
        return sum(any(other[column] == row[column] for other in others) for column in words)

    def _is_data(self, row: Row) -> bool:
        """Whether the row is like those of the table's body, and so cannot be its names."""
        if not self._kinds:
            return self._recurring_words(row) > max(len(row) // 2, 1)
        if self._misplaced_words(row) or not self._values(row):
            return False
        if self._recurring_words(row):
            return True
        if self._options.skip is not None and len(self._values(row)) < len(row):
            return False
        return not self._is_series(row) or any(self._is_series(other) for other in self._sample if other != row)

    def _is_series(self, row: Row) -> bool:
        """Whether the row has numbers that head columns: years, even steps beside a name, or pandas' 0, 1, 2."""
        values = self._values(row)
        if not all(value.isdecimal() and len(value) < 10 for value in values):
            return False
        if len(values) > 2 and list(row) == [str(position) for position in range(len(row))]:
            return any("." in cell for other in self._sample for cell in other)  # among whole numbers it may be data
        if list(row) == ["", *map(str, range(len(row) - 1))]:
            return True
        steps = {int(after) - int(one) for one, after in itertools.pairwise(values)}
        if values and all(1800 <= int(value) <= 2100 for value in values):
            return all(0 < abs(step) <= 25 for step in steps)
        return len(values) > 2 and len(steps) == 1 and min(steps) > 0 and self._kind(row[0]) != "number"

    def _first_of_table(self, used: list[int]) -> int:
        """The last row of names with only remarks above it, or else the first row below any comments and titles."""
        rows = self._rows
        used = list(itertools.dropwhile(lambda index: self._is_comment(rows[index]), used)) or used
        first = next((index for index in used if not self._is_title(rows[index])), used[0])
        for count, (index, following) in enumerate(itertools.pairwise(used)):
            row = rows[index]
            if self._is_data(row):
                if len(_filled(row)) > 2 or self._kind(row[0]) != "word":  # so not a key and its value
                    break
            elif index > first and self._is_wide(row) and self._may_be_names(row):
                above = [rows[other] for other in used[:count]]
                set_off = used[count - 1] < index - 1 and following == index + 1 and row not in above
                width = len(_filled(row))
                if set_off or not any(width <= _span(other) <= self._usual_cells + 1 for other in above):
                    first = index
        return first

    def _is_title(self, row: Row) -> bool:
        """Where the names are given, a row with few cells filled may be the first of the data."""
        may_be_data = (
            self._options.names is not None and len(row) == self._usual_cells and not self._misplaced_words(row)
        )
        return not self._is_wide(row) and not may_be_data

    def _is_comment(self, row: Row) -> bool:
        if not row[0].startswith("#"):
            return False
        return len(row) != self._usual_cells or not self._is_wide(row) or bool(self._misplaced_words(row))

    def _may_be_names(self, row: Row) -> bool:
        return (
            self._is_series(row)
            if self._values(row)
            else bool(self._misplaced_words(row)) and not self._recurring_words(row)
        )

    def _names_some_columns(self, row: Row) -> bool:
        """Whether a row with many blank cells is a row of names all the same. A title fills only one cell."""
        has_shape = len(row) == self._usual_cells and len(_filled(row)) > 1
        return has_shape and not row[0].startswith("#") and self._may_be_names(row)

    def _commented_names(self, comment: Row, following: Row) -> list[str]:
        """A last comment names the columns if no other row does, and it has a cell for each."""
        names = list(comment[1:] if comment[0] == "#" and len(comment) > self._usual_cells else comment)
        fits = comment[0].startswith("#") and len(names) == self._usual_cells and self._is_wide(names)
        needed = (self._values(following) or self._is_data(following)) and not self._is_series(following)
        return names if fits and needed else []

    def _unit_rows(self, below: list[int]) -> list[int]:
        """The rows of units, questions or IDs with which the data begins."""

        def is_units(index: int) -> bool:
            row = self._rows[index]
            words = self._misplaced_words(row)
            if not words or self._values(row) or self._recurring_words(row):
                return False
            # In a whole row, a lone word beside other text may be a faulty value.
            alone = len(_filled(row)) == 1 < len(row)
            count = len(words) + sum(bool(_is_numeric_unit(cell.strip())) for cell in row)
            return count > 1 or words[0][0] in "([" or alone or len(row) < self._usual_cells

        units = list(itertools.takewhile(is_units, below))
        return units if len(units) <= _MOST_UNIT_ROWS and len(units) < len(below) else []

    def end(self, rows: Sequence[Row]) -> int:
        """How many of the last rows of a file come before the notes, if any."""
        upwards = (index for index in reversed(range(len(rows))) if not is_blank(rows[index]))
        steps = itertools.chain(itertools.pairwise(upwards), [(1, 0)])  # above the topmost row, assume no gap
        end = len(rows)
        for (index, last), (lower, upper) in itertools.pairwise(steps):
            set_off = index - last > lower - upper
            if self._begins_notes(rows[index], set_off):
                end = index
            elif self._is_record(rows[index]):
                break
        return end

    def _is_record(self, row: Row) -> bool:
        """Whether a row near the end has the table's shape, so that no notes can begin above it."""
        if len(row) < self._usual_cells - 1 or not is_blank(row[self._usual_cells :]):
            return False
        return bool(self._values(row)) or (
            len(row) >= self._usual_cells and len(_filled(row)) >= min(self._usual_cells, 2)
        )

    def _begins_notes(self, row: Row, set_off: bool) -> bool:
        """A row that was cut short, or that has a faulty or missing value, must not pass for a note."""
        cells = _filled(row)
        if self._kind(cells[0]) != "word":
            return False
        column = next(column for column, cell in enumerate(row) if cell.strip())
        misplaced = column in self._kinds and self._usual_cells > 1
        misshapen = len(row) != self._usual_cells or len(cells) == 1 < self._usual_cells
        others = [other[column] for other in self._sample if other != row and column < len(other)]
        prose = bool(_is_prose(cells[0])) and 2 * sum(bool(_is_prose(other)) for other in others) < max(len(others), 1)
        if self._values(row):
            return (set_off or prose) and misplaced and (misshapen or prose)
        if misshapen:
            return set_off or prose or (misplaced and len(cells) == 1)
        return prose and (set_off or misplaced) and bool(self._kinds)

    def omission(self, rows: Sequence[Row], where: str) -> list[str]:
        """A sentence about the rows, unless they are blank."""
        if not (rows := [row for row in rows if not is_blank(row)]):
            return []
        counted = f"1 row {where}:" if len(rows) == 1 else f"{len(rows)} rows {where}, from"
        return [f"Left out of {self._label}: {counted} {quoted(' '.join(_filled(rows[0])))}."]

    def _check_names(self) -> None:
        count = len(self.names)
        if count > self._usual_cells or not all(is_blank(row[count:]) for row in self._sample):
            raise DataError(
                f"{self._label} has {self._usual_cells} columns, but the option `names` lists {count}. "
                "Give a name for each column."
            )

    def _refuse_nameless(self, row: Row) -> None:
        remedy = ""
        if self._options.skip is None and len(self._values(row)) < len(row):
            remedy = " If that row does hold the names, set `skip` to the number of lines above it."
        raise DataError(
            f"{self._label} has no column names: its first row, {quoted(', '.join(row))}, is like the rows below it. "
            f"Give the option `names`.{remedy}"
        )
