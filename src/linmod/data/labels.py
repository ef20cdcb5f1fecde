"""The label of a value: the text that stands for it as a level of a factor.

There are two spellings, which differ only for some numbers and times. `as_level` is for values that the data itself
holds as categories, and spells them as a file would, so that a frame and its CSV file have the same levels.
`label_of` is for values that a formula turns into levels, and spells them as R does, so that coefficients have R's
names.
"""

from __future__ import annotations

import functools
import math
import re
from collections.abc import Sequence
from datetime import UTC, datetime, timedelta
from typing import Any

import numpy as np

from linmod.data.batch import LOGICAL_LEVELS, zone_of
from linmod.data.zones import zone_named
from linmod.errors import DataError, shortened
from linmod.formula import Constant, deparse

_EPOCH = datetime(1970, 1, 1, tzinfo=UTC)
SECONDS_PER_DAY = 86_400


def as_level(value: object) -> str:
    """A value as a file would have it: 6.0 is "6", 1e5 is "100000" and True is "TRUE"."""
    if isinstance(value, bool | np.bool_):
        return LOGICAL_LEVELS[bool(value)]
    if isinstance(value, float):
        return str(int(value)) if value.is_integer() and abs(value) <= 2**53 else f"{value:.15g}"
    if isinstance(value, np.floating):
        return as_level(float(str(value)))  # the shortest digits that identify a float32
    return str.__str__(value) if isinstance(value, str) else str(value)


def label_of(value: object) -> str:
    """A value as R's `as.character` spells it: 6.0 is "6", 1e5 is "1e+05" and True is "TRUE"."""
    if type(value) is str:
        return value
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
    return as_level(value)


@functools.lru_cache(maxsize=1 << 16)
def _number_label(number: float) -> str:
    return deparse(Constant(number + 0.0))  # Adding zero takes the sign off -0.


def category_name(label: str) -> str:
    """The `as_level` spelling of the value that `label_of` spells as `label`: "1e+05" becomes "100000"."""
    if (number := number_in(label)) is not None:
        return as_level(number) if "e" in label and label == label_of(number) else label
    return f"{label} 00:00:00" if re.fullmatch(r"\d{4}-\d\d-\d\d", label) else label


def stored_level(number: Any, kind: str) -> str:
    """The `as_level` spelling of a value that a batch holds as a number, in a column of this kind."""
    if kind == "date":
        return str(np.datetime64(int(number), "D"))
    if kind == "timestamp":
        return str(np.datetime64(round(number * 1e6), "us")).replace("T", " ").removesuffix(".000000")
    return f"{as_level(number)} seconds" if kind == "duration" else as_level(number)


def stored_label(number: float, kind: str) -> str:
    """The `label_of` spelling of a value that a batch holds as a number, in a column of this kind."""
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
    return shortened([f'"{label}"' for label in labels], most, " and {} more")
