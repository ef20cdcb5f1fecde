"""Users' names on a figure: as typed, never as mathematics, and within the room that there is."""

from __future__ import annotations

import textwrap
import unicodedata
from functools import cache
from typing import Any

from matplotlib import rcParams
from matplotlib.font_manager import fontManager

TITLE, LABEL, SMALL = 10.5, 10.0, 8.5  # sizes in points
_FEWEST_LETTERS = 6
# matplotlib's own font lacks the scripts of East and South Asia. Each system has some of these.
_FALLBACK_FONTS = (
    *("Noto Sans CJK JP", "WenQuanYi Zen Hei", "Droid Sans Fallback", "Noto Sans Devanagari", "Noto Sans Thai"),
    *("Hiragino Sans", "Arial Unicode MS", "Microsoft YaHei", "Yu Gothic", "Malgun Gothic", "Nirmala UI"),
)


def literal(size: float) -> dict[str, Any]:
    """The properties of text that may hold a user's words."""
    families = [*rcParams["font.family"], *_installed_fallbacks()]
    return {"fontsize": size, "parse_math": False, "usetex": False, "fontfamily": families}


@cache
def _installed_fallbacks() -> list[str]:
    installed = set(fontManager.get_font_names())
    return [name for name in _FALLBACK_FONTS if name in installed]


def width_of(text: str, size: float) -> float:
    """Roughly how many inches a line takes, erring on the wide side."""
    return sum(map(_ems, text)) * size / 72


def _ems(letter: str) -> float:
    if letter in "mwMW%@…" or unicodedata.east_asian_width(letter) in "WF":
        return 1.0
    return 0.37 if letter in " fijlrtI.,:;'()[]|-/" else 0.74 if letter.isupper() else 0.64


def fitted(text: str, inches: float, size: float, lines: int = 2) -> str:
    """`text` wrapped to a width. If it is too long it loses its middle, since names tend to differ at their ends."""
    text = "".join(letter if letter.isprintable() else " " for letter in text)
    if width_of(text, size) <= inches:
        return text
    letters = int(len(text) * inches / width_of(text, size))
    while True:
        wrapped = _wrapped(text, max(letters, _FEWEST_LETTERS), lines)
        if letters <= _FEWEST_LETTERS or all(width_of(line, size) <= inches for line in wrapped):
            return "\n".join(wrapped)
        letters -= 1


def _wrapped(text: str, letters: int, lines: int) -> list[str]:
    if lines == 1:
        return [shortened(text, letters)]
    wrapped = textwrap.wrap(text, letters, break_on_hyphens=False)
    if len(wrapped) <= lines:
        return wrapped
    end = textwrap.wrap(text[::-1], letters - 1, break_on_hyphens=False)[0][::-1]
    return [*wrapped[: lines - 1], f"…{end}"]


def shortened(text: str, letters: int = 40) -> str:
    head = (letters - 1) // 2
    return text if len(text) <= letters else f"{text[:head]}…{text[head + 1 - letters :]}"


def percent(level: float) -> str:
    return f"{100 * level:.6g}%"
