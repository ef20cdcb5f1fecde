"""Users' names on a figure: as typed, never as mathematics, and within the room that there is."""

from __future__ import annotations

import textwrap
from collections.abc import Sequence
from functools import cache
from typing import Any

from matplotlib import rcParams
from matplotlib.font_manager import fontManager

TITLE, LABEL, SMALL = 10.5, 10.0, 8.5  # sizes in points
_LETTER_WIDTH = 0.6 / 72  # in inches per point of size, a little over the mean of running text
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
    """Roughly how many inches the longest line takes."""
    return max(map(len, text.split("\n"))) * size * _LETTER_WIDTH


def fitted(text: str, inches: float, size: float, lines: int = 2) -> str:
    """`text` wrapped to a width. If it is too long it loses its middle, since names tend to differ at their ends."""
    letters = max(int(inches / (size * _LETTER_WIDTH)), 6)
    text = "".join(letter if letter.isprintable() else " " for letter in text)
    wrapped = textwrap.wrap(text, letters, break_on_hyphens=False)
    if len(wrapped) > lines:
        wrapped = textwrap.wrap(shortened(text, letters * lines), letters, break_on_hyphens=False)
    if len(wrapped) > lines:
        text = shortened(text, letters * lines)
        wrapped = [text[start : start + letters] for start in range(0, len(text), letters)]
    return "\n".join(wrapped)


def shortened(text: str, letters: int = 40) -> str:
    head = (letters - 1) // 2
    return text if len(text) <= letters else f"{text[:head]}…{text[head + 1 - letters :]}"


def listed(items: Sequence[str], most: int = 6) -> str:
    """As in "a, b and c"."""
    if len(items) > most:
        items = [*items[: most - 1], f"{len(items) - most + 1:,} others"]
    return " and ".join(filter(None, [", ".join(items[:-1]), items[-1]]))


def percent(level: float) -> str:
    return f"{100 * level:.6g}%"
