"""How values are spelt as the levels of a factor, and how levels are sorted."""

from __future__ import annotations

import functools
import math
import re
from collections.abc import Callable, Iterable, Sequence
from datetime import UTC, date, datetime, timedelta
from typing import Any, Literal

import numpy as np

from linmod.data.adapters.from_text import as_level
from linmod.data.batch import zone_of
from linmod.data.zones import zone_named
from linmod.errors import DataError
from linmod.formula import Constant, deparse

_EPOCH = datetime(1970, 1, 1, tzinfo=UTC)
SECONDS_PER_DAY = 86_400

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


def label_of(value: object) -> str:
    """A value as R's `as.character` spells it: 6.0 is "6" and True is "TRUE"."""
    if isinstance(value, str):
        return str(value)
    if isinstance(value, bool | np.bool_):
        return "TRUE" if value else "FALSE"
    if isinstance(value, np.float32):
        return _number_label(float(str(value)))  # Its shortest decimal: 0.1, not 0.100000001490116.
    if isinstance(value, float | np.floating):
        return _number_label(float(value))
    if isinstance(value, np.datetime64):
        return label_of(value.astype("datetime64[us]").item())
    if isinstance(value, datetime):
        moment = value.replace(tzinfo=None)
        text = moment.isoformat(" ")
        return text.rstrip("0") if moment.microsecond else text.removesuffix(" 00:00:00")
    if isinstance(value, timedelta):
        return _number_label(value.total_seconds())
    return value.isoformat() if isinstance(value, date) else str(value)


@functools.lru_cache(maxsize=1 << 16)
def _number_label(number: float) -> str:
    return deparse(Constant(number + 0.0))  # Adding zero takes the sign off -0.


def category_name(label: str) -> str:
    """What a frame's category is called if `label_of` gives `label` for its value: "1e+05" is "100000" there."""
    if (number := number_in(label)) is not None:
        return as_level(number) if "e" in label and label == label_of(number) else label
    return f"{label} 00:00:00" if re.fullmatch(r"\d{4}-\d\d-\d\d", label) else label


def stored_label(number: float, kind: str) -> str:
    """The label of a value that arrived as a number from a column of this kind."""
    if kind == "integer" and math.isfinite(number) and number == int(number):
        return str(int(number))
    if kind == "float32":
        return label_of(np.float32(number))
    if kind not in ("date", "timestamp"):
        return label_of(float(number))
    try:
        moment = _EPOCH + timedelta(seconds=number * (SECONDS_PER_DAY if kind == "date" else 1))
        return label_of(moment.astimezone(zone_named(zone_of(kind))))
    except OverflowError:
        raise DataError(f"A {kind} outside the years 1 to 9999 cannot be the level of a factor.") from None


def seconds_of(text: str, zone: str | None = None) -> float:
    """An ISO date or time in seconds since 1970, in `zone` unless it has an offset. Raises ValueError otherwise."""
    moment = datetime.fromisoformat(text.strip())
    return (moment if moment.tzinfo else moment.replace(tzinfo=zone_named(zone))).timestamp()


def number_in(label: str) -> float | None:
    """The number that a label spells, if it does."""
    try:
        number = float(label)
    except ValueError:
        return None
    return None if math.isnan(number) or "_" in label else number


def number_key(label: str) -> object:
    """Equal for two spellings of one number, such as "100000" and "1e+05", and exact for long integers."""
    if label.isdecimal() and len(label) < 40:
        return int(label)
    number = number_in(label)
    return label if number is None else number


def in_quotes(labels: Sequence[str], most: int = 8) -> str:
    """Some labels, for a message."""
    shown = ", ".join(f'"{label}"' for label in labels[:most])
    return shown + (f" and {len(labels) - most} more" if len(labels) > most else "")
