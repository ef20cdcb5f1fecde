"""A statistical package's variable: stored numbers, with the labels or the clock that give them their meaning."""

from __future__ import annotations

from collections import Counter
from collections.abc import Mapping
from typing import Any, NamedTuple

import polars as pl

from linmod.data.batch import ValueLabels
from linmod.data.labels import as_level
from linmod.data.value_labels import spells

DAY = 86_400  # seconds
_LONGEST = 8e12  # seconds: Polars' calendar ends 260,000 years from now


class StoredVariable(NamedTuple):
    values: pl.Series
    ordered: bool = False
    labels: ValueLabels | None = None


def labelled(codes: pl.Series, given: Mapping[Any, str]) -> StoredVariable:
    """A factor in the order of the codes if every value has a label. Otherwise the codes stay as they are."""
    is_text = codes.dtype == pl.String
    texts = {
        code: text.strip()
        for code, text in given.items()
        if isinstance(code, str) == is_text and code == code and (is_text or text.strip() != as_level(code))
    }
    if not texts:
        return StoredVariable(codes)
    counts = Counter(texts.values())
    levels = {c: text if text and counts[text] == 1 else f"{text} [{as_level(c)}]" for c, text in sorted(texts.items())}
    labels: dict[str, Any] = {level: code if is_text else float(code) for code, level in levels.items()}
    named = {code for code, text in texts.items() if not spells(text, code)}
    if not named or not (seen := set(codes.drop_nulls().unique()) - {""}) <= named:
        return StoredVariable(codes, labels=labels)
    values = codes.replace_strict({code: levels[code] for code in seen}, default=None, return_dtype=pl.String)
    return StoredVariable(values.cast(pl.Enum(levels.values())), labels=labels)


def timed(numbers: pl.Series, dtype: pl.DataType, unit: float = 1, epoch: float = 0) -> StoredVariable:
    """Dates, times or durations, from counts of `unit` seconds since `epoch`, which is in seconds since 1970."""
    numbers = numbers.cast(pl.Float64)
    if (numbers.filter(numbers.is_finite()).abs() * unit > _LONGEST).any():
        return StoredVariable(numbers)
    # The epoch is added between the whole seconds and their fraction, so that no digit is rounded away.
    seconds = numbers * unit
    whole = seconds.floor()
    ticks = (whole + epoch).cast(pl.Int64, strict=False) * 1_000_000
    ticks += ((seconds - whole) * 1e6).round().cast(pl.Int64, strict=False)
    return StoredVariable((ticks.cast(pl.Datetime("us")) if dtype == pl.Date else ticks).cast(dtype))
