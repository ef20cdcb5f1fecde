"""The order of a factor's levels."""

from __future__ import annotations

import functools
from collections.abc import Callable, Iterable
from typing import Any, Literal

# ASCII in the order of Unicode's collation. Case only breaks ties, and the other control characters are ignored.
_ASCII_ORDER = "\t\n\v\f\r _-,;:!?.'\"()[]{}@*/\\&#%`^+<=>|~$0123456789abcdefghijklmnopqrstuvwxyz"
_ASCII_RANKS = {
    code: _ASCII_ORDER.index(letter) if (letter := chr(code).lower()) in _ASCII_ORDER else None for code in range(128)
}


def sort_levels(labels: Iterable[str], order: Literal["text", "number"]) -> tuple[str, ...]:
    """Labels in the order that R gives levels in an English locale, whatever the locale here."""
    levels = sorted(labels)  # So that labels which collate as equal have an order too.
    if order == "number":
        levels.sort(key=float)
    elif all(map(str.isascii, levels)):
        levels.sort(key=lambda label: (label.translate(_ASCII_RANKS), label.swapcase()))
    else:
        levels.sort(key=_collation_key())
    return tuple(levels)


@functools.cache
def _collation_key() -> Callable[[str], Any]:
    from pyuca.collator import Collator_10_0_0

    return functools.lru_cache(maxsize=1 << 16)(Collator_10_0_0().sort_key)
