"""Text set in columns, measured as a terminal shows it. Nothing is ever wrapped."""

import unicodedata
from collections.abc import Iterable, Sequence
from itertools import repeat
from typing import TypeAlias

from linmod.errors import CONTROL_ESCAPES

Column: TypeAlias = tuple[str, Sequence[str]]
"""A header and the cells below it."""

_ESCAPES = CONTROL_ESCAPES | {ord("\\"): "\\\\"}


def printable(text: str) -> str:
    """Spell out control characters as R does, so that data cannot break a line or steer the terminal."""
    return text if text.isprintable() and "\\" not in text else text.translate(_ESCAPES)


def display_width(text: str) -> int:
    """The terminal cells that `text` takes: two for a wide character, none for a combining one."""
    return len(text) if text.isascii() else sum(map(_character_width, text))


def justify(cells: Iterable[str], *, left: bool = False) -> list[str]:
    """Pad the cells to the width of the widest."""
    cells, pad = list(cells), str.ljust if left else str.rjust
    if all(map(str.isascii, cells)):
        return list(map(pad, cells, repeat(max(map(len, cells), default=0))))
    widths = list(map(display_width, cells))
    widest = max(widths)
    return [pad(cell, len(cell) + widest - width) for cell, width in zip(cells, widths, strict=True)]


def grid(row_names: Iterable[str], columns: Iterable[Column]) -> list[str]:
    """The lines of a matrix: row names to the left, everything else to the right."""
    blocks = [justify(["", *map(printable, row_names)], left=True)]
    blocks += [justify([printable(header), *cells]) for header, cells in columns]
    return list(map(" ".join, zip(*blocks, strict=True)))


def named_vector(names: Iterable[str], cells: Sequence[str], gap: str = " ") -> list[str]:
    """A line of names over a line of values, all of one width."""
    padded = [cell + gap for cell in justify([*map(printable, names), *cells])]
    return ["".join(padded[: len(cells)]), "".join(padded[len(cells) :])]


def _character_width(character: str) -> int:
    if character == "\N{SOFT HYPHEN}":
        return 1
    # Hangul vowels and finals join the letter before them, though Unicode does not class them as marks.
    if unicodedata.category(character) in ("Mn", "Me", "Cf") or "\u1160" <= character <= "\u11ff":
        return 0
    return 2 if unicodedata.east_asian_width(character) in ("W", "F") else 1
