"""The rules that decide what a column of cells holds. Evidence is gathered block by block, in bounded memory."""

from __future__ import annotations

import itertools
import re
from collections import Counter
from collections.abc import Callable, Collection
from dataclasses import dataclass, field
from typing import NamedTuple

import numpy as np
import polars as pl

from linmod.arrays import Integers
from linmod.data import cell_rules as rules
from linmod.data.batch import Factor
from linmod.data.cell_rules import Cell, or_as_factor, quoted
from linmod.data.codes import encode_series
from linmod.data.files.cells.parsers import AmountParser, CellParser, blank_out, cast_all, plain_numbers, tidy_factor
from linmod.data.files.cells.spellings import (
    POSSIBLE_DATE,
    SPELLINGS,
    UNREAD_DATE,
    Family,
    might_be_value,
    signs_of,
    usual_mark,
    without_signs,
)
from linmod.errors import DataError

_MOST_LEVELS = 100_000  # levels that are remembered to find look-alikes; no model has nearly so many
_FEW_LEVELS = 6  # from here on, a new level in most rows is a sign of measurements
_PEEK = 32  # cells that are looked at to choose the fast path for plain numbers
_OTHER_MARK = {".": ",", ",": "."}
_ZONE = "(?i):[0-9]{2}[^:]*(?:z|utc|gmt|[-+][0-9]{2}(?::?[0-9]{2})?)$"
_NUMBER = "[-+−]?[0-9][0-9.,]*"
# Footnote marks, and the letters with which statistical offices flag a value, such as p for provisional.
_FLAG = r" ?[*†‡§¶⁰¹²³⁴-⁹ᵃ-ᵛ]+| ?[\[(](?:\w|[0-9]{2,3}|(?i:est|rev))[\])]| [bcefnpruzEPR]{1,3}"
_UNIT = r"(?:[.,][0-9]+| )[\p{L}°][\p{L}/²³]{0,4}| ?[\[(]\w{2,3}[\])]"


class _UnreadForm(NamedTuple):
    """A way of writing values that no spelling reads. A column of them is refused, and not taken for a factor."""

    pattern: str
    family: Family  # cells of this family count towards the majority too
    remedy: str
    levels: int = 0  # up to so many different cells may well be labels, such as "2.5 mg", "<5" or "1 (yes)"


_UNREAD = {
    "amounts": _UnreadForm(f"^(?:{rules.AMOUNT})$", "number", "Save them as plain numbers, without brackets."),
    "numbers with flags": _UnreadForm(f"^{_NUMBER}(?:{_FLAG})$", "number", "Put the flags in a column of their own."),
    "numbers with units or marks": _UnreadForm(
        rf"^(?:[<>≤≥~] ?{_NUMBER}|{_NUMBER}(?:{_UNIT}))$",
        "number",
        "Save them as plain numbers.",
        levels=12,
    ),
    "durations": _UnreadForm(r"^-?[0-9]+ days?,? \+?[0-9]+:[0-9:.]+$", "number", "Save them as numbers of seconds."),
    "dates": _UnreadForm(UNREAD_DATE, "date", "Write them like 2024-01-31 or 2024-01-31 14:30+01:00."),
}


@dataclass
class TypeEvidence:
    """What the cells of one column have shown so far."""

    name: str
    na: Collection[str]  # missing in any column
    mark: str | None  # the decimal mark of the rest of the file, if that is clear
    marks: Collection[str] = ".,"  # those that the user allows
    typed: bool = False  # the file has types, and calls this column text

    values: int = 0  # cells that are not missing
    fits: Counter[str] = field(default_factory=Counter)  # cells of each family, and of each kind in _UNREAD
    misses: dict[str, Cell] = field(default_factory=dict)  # the first cell that each spelling or family fails on
    doubts: dict[Family, Cell] = field(default_factory=dict)  # the first cell that two spellings read differently
    unread: dict[str, Cell] = field(default_factory=dict)  # the first of each kind in _UNREAD
    signs: dict[str, Cell] = field(default_factory=dict)  # the first with each currency sign, or with a percent sign
    bare: Cell | None = None  # a number, other than zero, without such a sign
    whole: bool = True  # nothing but digits that fit 64 bits
    digits: bool = True  # nothing but digits
    timed: bool = False
    zoned: bool = False  # some time has an offset, or says UTC
    levels: dict[str, str] = field(default_factory=dict)  # the first level with each `likeness`
    words: set[str] = field(default_factory=set)  # levels already known to be no number, date or truth value
    look_alike: Cell | None = None

    def add(self, cells: pl.Series, start: int) -> None:
        """Take in the cells from row `start` on."""
        cells = cells.alias("")  # Polars would take a name such as ^a$ for a pattern
        peek = map(str.strip, filter(None, cells.slice(0, _PEEK).to_list()))
        if all(map(rules.is_missing, itertools.filterfalse(rules.is_number, peek))) and (
            self._add_plain(cells, start) or self._add_plain(blank_out(cells, self.na), start)
        ):
            return
        self.add_factor(tidy_factor(encode_series(cells), self.na), start)

    def _add_plain(self, cells: pl.Series, start: int) -> bool:
        """A short cut for bare numbers that leave no doubt about their decimal mark."""
        head = cells.slice(0, _PEEK).to_list()
        if "." in "".join(filter(None, head)) or cast_all(cells, pl.Int64) is None:
            mark = next((mark for mark in self.marks if plain_numbers(cells, mark) is not None), None)
            if mark is None:
                return False
            other = _OTHER_MARK[mark]
            if other not in self.misses:
                peek = (Cell(*cell) for cell in enumerate(head, start))
                proofs = (
                    c for c in peek if c.text and mark in c.text and not re.fullmatch(rules.NUMBERS[other], c.text)
                )
                if (proof := next(proofs, None)) is None:
                    return False
                self.misses[other] = proof
            self.whole = self.digits = False
        if self.bare is None:
            nonzero = (Cell(row, cell) for row, cell in enumerate(head, start) if cell and cell.strip("0.,"))
            self.bare = next(nonzero, None)
        count = len(cells) - cells.null_count()
        self.values += count
        self.fits["number"] += count
        return True

    def add_factor(self, factor: Factor, start: int) -> None:
        """Take in the rows from `start` on, as a factor with tidy levels."""
        labels = tuple(factor.levels)
        if self.words.issuperset(labels):
            self.values += int(np.count_nonzero(factor.codes >= 0))
            return
        rows = np.full(len(labels) + 1, len(factor.codes))
        np.minimum.at(rows, factor.codes, np.arange(len(factor.codes)))
        order = rows[:-1].argsort().tolist()  # of first appearance

        def first(code: int) -> Cell:
            return Cell(start + int(rows[code]), labels[code])

        for code in order:
            level = labels[code]
            if self.look_alike or len(self.levels) >= _MOST_LEVELS:
                break
            if self.levels.setdefault(rules.likeness(level), level) != level:
                self.look_alike = first(code)

        codes = [code for code in order if not rules.is_missing(labels[code])]
        if not codes:
            return
        counts = np.bincount(factor.codes + 1)[1:][codes]
        cells = [labels[code] for code in codes]
        self.values += int(counts.sum())
        if any(map(might_be_value, cells)):
            self._try_spellings(pl.Series(cells), counts, lambda index: first(codes[index]))
        else:
            self._miss([*SPELLINGS, *itertools.chain(*SPELLINGS.values())], lambda: first(codes[0]))
            self.words.update(cells[: _MOST_LEVELS - len(self.words)])

    def _miss(self, keys: Collection[str], cell: Callable[[], Cell]) -> None:
        if fresh := [key for key in keys if key not in self.misses]:
            self.misses.update(dict.fromkeys(fresh, cell()))

    def _try_spellings(self, cells: pl.Series, counts: Integers, first: Callable[[int], Cell]) -> None:
        def note_misses(keys: Collection[str], read: np.ndarray[tuple[int], np.dtype[np.bool_]]) -> None:
            if not read.all():
                self._miss(keys, lambda: first(int(read.argmin())))

        signs = signs_of(cells)
        numbers = cells if signs.null_count() == len(signs) else without_signs(cells)
        for sign in signs.drop_nulls().unique(maintain_order=True):
            self.signs.setdefault(sign, first((signs == sign).arg_true()[0]))
        if self.bare is None and len(bare := (signs.is_null() & cells.str.contains("[1-9]")).arg_true()):
            self.bare = first(bare[0])

        unread = np.ones(len(cells), bool)
        for family, spellings in SPELLINGS.items():
            if family == "date" and not (unread & cells.str.contains(POSSIBLE_DATE).to_numpy()).any():
                self._miss([family, *spellings], lambda: first(0))
                continue
            parsed = {key: spellings[key](numbers if family == "number" else cells) for key in self._allowed(family)}
            known = {key: values.is_not_null().to_numpy() for key, values in parsed.items()}
            for key, read in known.items():
                note_misses([key], read)
            read = np.logical_or.reduce(list(known.values()))
            note_misses([family], read)
            self.fits[family] += int(counts[read].sum())
            unread &= ~read
            for one, another in itertools.combinations([parsed[key] for key in parsed if key not in self.misses], 2):
                if len(differing := (one != another).arg_true()):
                    self.doubts.setdefault(family, first(differing[0]))
            if family == "date":
                self.timed |= bool(cells.str.contains(":", literal=True).any())
                self.zoned |= bool(cells.str.contains(_ZONE).any())

        self.whole &= cast_all(cells, pl.Int64) is not None
        self.digits &= bool(cells.str.contains("^[-+]?[0-9]+$").all())
        for things, (pattern, *_) in _UNREAD.items():
            if (found := unread & cells.str.contains(pattern).to_numpy()).any():
                self.fits[things] += int(counts[found].sum())
                self.unread.setdefault(things, first(int(found.argmax())))

    def choose_parser(self, declared: bool, place: Callable[[int], str]) -> CellParser | None:
        """How to read the column, or None to leave it as text. What the user `declared` a factor is never refused."""
        if not self.values:
            return None if self.typed or (declared and self.levels) else CellParser("number", ".", pl.Float64)
        for family in SPELLINGS:
            if self.fits[family] == self.values:
                try:
                    return self._parser(family, declared, place)
                except DataError:
                    if not declared:
                        raise
        if not declared:
            self._refuse_text(place)
        return None

    def _allowed(self, family: Family) -> list[str]:
        return [key for key in SPELLINGS[family] if family != "number" or key in self.marks]

    def possible(self, family: Family) -> list[str]:
        """The spellings that fit every cell so far."""
        return [key for key in self._allowed(family) if key not in self.misses]

    def _parser(self, family: Family, declared: bool, place: Callable[[int], str]) -> CellParser | None:
        if self.signs and family == "number":
            if declared:
                return None
            self._refuse_mixed_signs(place)
        possible = self.possible(family)
        if not possible:
            one, another = sorted(self.misses[key] for key in self._allowed(family)[:2])
            raise DataError(
                f'Column "{self.name}" writes its {family}s in two ways: {quoted(one.text)} {place(one.row)}, and '
                f"{quoted(another.text)} {place(another.row)}. Write them all in one way. {or_as_factor(self.name)}"
            )
        if len(possible) > 1 and (doubt := self.doubts.get(family)):
            # The rest of the file may show that a mark is a decimal mark. It is no proof of a thousands separator.
            if family == "date" or self.mark is None or not self._suits_mark(doubt.text):
                raise DataError(self._in_doubt(family, doubt, place(doubt.row)))
            possible = [self.mark]

        if family == "logical":
            letter_alone = len(self.levels) == 1 and len(next(iter(self.levels))) == 1  # "F" is more likely a sex
            return None if letter_alone or self.typed else CellParser(family, family, pl.Boolean)
        if family == "date":
            return CellParser(
                family, possible[0], pl.Datetime("us", "UTC" if self.zoned else None) if self.timed else pl.Date
            )
        if self.digits and (self.typed or (declared and not self.whole)):
            return None  # codes, which were text on purpose or would lose digits as numbers
        mark = self.mark if self.mark in possible else possible[0]
        return (AmountParser if self.signs else CellParser)(family, mark, pl.Int64 if self.whole else pl.Float64)

    def _suits_mark(self, cell: str) -> bool:
        """Whether the decimal mark of the rest of the file settles a cell such as "1,234" or "$1,234"."""
        if self.signs.keys() - {"%"}:
            return usual_mark(cell) == self.mark
        return self.mark is not None and self.mark in cell

    def _refuse_mixed_signs(self, place: Callable[[int], str]) -> None:
        """A price may lack its currency sign, but 0.5 among percentages may mean 50%."""
        unlike = [*self.signs.values(), *([self.bare] if self.bare and "%" in self.signs else [])]
        if len(unlike) > 1:
            one, another = sorted(unlike)[:2]
            raise DataError(
                f'Column "{self.name}" mixes units: {quoted(one.text)} {place(one.row)}, and {quoted(another.text)} '
                f"{place(another.row)}. Write them all in one unit. {or_as_factor(self.name)}"
            )

    def _in_doubt(self, family: Family, cell: Cell, place: str) -> str:
        found = f'Column "{self.name}" has {quoted(cell.text)} {place}, and no cell of it shows whether'
        if family == "date":
            return f"{found} the day or the month comes first. Write dates like 2024-01-31. {or_as_factor(self.name)}"
        mark, word = (",", "comma") if "," in cell.text else (".", "point")
        return (
            f'{found} the {word} marks decimals or thousands. Set the option `decimal` to "{mark}" for decimals, '
            f'or to "{_OTHER_MARK[mark]}" for thousands. {or_as_factor(self.name)}'
        )

    def _refuse_text(self, place: Callable[[int], str]) -> None:
        for family in ("number", "date"):
            if 2 * self.fits[family] > self.values:
                row, text = self.misses[family]
                raise DataError(rules.stray_cell(self.name, f"{family}s", place(row), text, in_file=True))
        for things, (row, text) in self.unread.items():
            _, family, remedy, levels = _UNREAD[things]
            seldom_repeated = len(self.levels) >= _FEW_LEVELS and 2 * len(self.levels) > self.values
            may_be_labels = len(self.levels) <= levels and not seldom_repeated
            if 2 * (self.fits[things] + self.fits[family]) > self.values and not may_be_labels:
                raise DataError(
                    f'Column "{self.name}" holds {things} such as {quoted(text)} {place(row)}. '
                    f"{remedy} {or_as_factor(self.name)}"
                )
        if self.look_alike:
            row, text = self.look_alike
            earlier = self.levels[rules.likeness(text)]
            raise DataError(
                f'Column "{self.name}" has {quoted(text)} {place(row)}, and {quoted(earlier)} before it. '
                "They differ only in letter case, character width or a final period: spell them alike. "
                + or_as_factor(self.name).replace("the values are categories", "they are different levels")
            )
