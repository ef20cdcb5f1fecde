"""The rules for cells of text, in files and frames alike: which are missing, which are numbers, and which are stray.

The patterns suit both `re` and Polars.
"""

from __future__ import annotations

import re
import unicodedata
from collections.abc import Collection
from typing import NamedTuple

import numpy as np

from linmod.data.batch import Factor
from linmod.errors import DataError

# Missing among numbers and dates, in any letter case. Among words they are levels.
MISSING = (
    r"(?i:|na|n/a|n\.a\.|<na>|nan|nat|null|\\N|\?|\.|-|–|—"
    r"|#(?:n/a|div/0!|value!|ref!|name\?|num!|null!|spill!|calc!|nv|wert!|zahl!|bezug!|valeur!)|err:[0-9]{3})"
)
MAY_BE_UNTIDY = "^ | $|[^ -~]"  # any other text is its own level
GROUPING = "[ '’\u00a0\u202f\u2009]"  # between thousands, whatever the decimal mark


def _number(mark: str, other: str) -> str:
    whole = rf"(?:[0-9]+|[1-9][0-9]{{0,2}}(?:(?:{other}[0-9]{{2}})*(?:{other}[0-9]{{3}})+|(?:{GROUPING}[0-9]{{3}})+))"
    return rf"[-+−]?(?:(?:{whole}(?:{mark}[0-9]*)?|{mark}[0-9]+)(?:[eE][-+−]?[0-9]+)?|(?i:inf|infinity))"


NUMBERS = {".": _number(r"\.", ","), ",": _number(",", r"\.")}  # by decimal mark
_DIGITS = rf"[-+−]?[.,]?[0-9](?:[0-9.,]|{GROUPING})*"
_MONEY = r"(?:[A-Z]{0,2}[$€£¥₹₩₽₺₪]|USD|EUR|GBP|CHF)"
AMOUNT = rf"[-+−(]?(?:{_MONEY}\s?\(?{_DIGITS}|{_DIGITS}\s?(?:{_MONEY}|%))\)?|\({_DIGITS}\)"

is_missing = re.compile(MISSING).fullmatch
is_number = re.compile("|".join(NUMBERS.values())).fullmatch
_begins_like_number = re.compile(r"\s*[-+−($€£¥]*[.,]?[0-9]").match
_is_unread = re.compile(rf"{AMOUNT}|[-+−]?[0-9.]+,[0-9.,]+|[0-9]{{1,2}}[-/.][0-9]{{1,2}}[-/.][0-9]{{4}}").fullmatch
_FEW_LEVELS = 5


class Cell(NamedTuple):
    row: int  # from 0
    text: str


def level_of(cell: str, na: Collection[str]) -> str | None:
    """The level that a cell of a text column stands for; None if it is missing."""
    level = unicodedata.normalize("NFC", cell.strip())
    return level if level and level not in na else None


def likeness(level: str) -> str:
    """A key that is equal for levels that differ only in letter case, character width or a final period."""
    return unicodedata.normalize("NFKC", level).casefold().removesuffix(".")


def quoted(text: str) -> str:
    return f'"{text}"' if len(text) <= 60 else f'"{text[:57]}..."'


def or_as_factor(name: str) -> str:
    spelt = name if re.fullmatch(r"(?:[^\W\d_]|\.)[\w.]*", name) else f"`{name}`"
    return f"If the values are categories, say so with factor({spelt}), levels= or ordered=."


def stray_cell(name: str, things: str, place: str, text: str, *, in_file: bool) -> str:
    remedy = "leave it blank or list it in the option `na`" if in_file else "make it null, and convert the column"
    return (
        f'Column "{name}" holds mostly {things}, but has {quoted(text)} {place}. '
        f"Correct the cell, or {remedy}. {or_as_factor(name)}"
    )


def refuse_stray_cells(name: str, factor: Factor, start: int = 0) -> None:
    """Refuse a frame's text column that was surely meant as numbers: it would be fitted with a level per number.

    `start` is the number of rows before these.
    """
    if not any(map(_begins_like_number, factor.levels)):
        return
    cells = [level.strip() for level in factor.levels]
    counts = np.bincount(factor.codes + 1, minlength=len(cells) + 1)[1:]
    numeric = np.array([is_number(cell) is not None for cell in cells])
    missing = np.array([is_missing(cell) is not None for cell in cells])

    def first(levels: np.ndarray[tuple[int], np.dtype[np.bool_]]) -> tuple[str, str]:
        row = int(np.append(levels, False)[factor.codes].argmax())
        return f"in row {start + row + 1}", cells[factor.codes[row]]

    if counts[~numeric].any() and 2 * counts[numeric].sum() > counts[~missing].sum():
        strays = ~numeric & ~missing
        raise DataError(stray_cell(name, "numbers", *first(strays if counts[strays].any() else missing), in_file=False))

    # Repeated labels such as "5%" and "10%" are a choice. A new one in nearly every row is not.
    unread = np.array([_is_unread(cell) is not None for cell in cells]) & (counts > 0)
    if unread.sum() >= _FEW_LEVELS and 2 * unread.sum() > counts[~missing].sum():
        place, text = first(unread)
        raise DataError(
            f'Column "{name}" is text, but holds numbers or dates such as {quoted(text)} {place}. '
            f"Convert the column. {or_as_factor(name)}"
        )
