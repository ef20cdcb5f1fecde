"""Text to codes and levels."""

from __future__ import annotations

from collections.abc import Collection
from typing import TYPE_CHECKING, Any

import numpy as np

from linmod.sources.batch import LOGICAL_LEVELS, Factor

if TYPE_CHECKING:
    import polars as pl

FEW_ROWS = 512  # up to here a Python dict beats the overhead of a call to Polars


def encode_list(values: Collection[str | None]) -> Factor:
    """None and the empty string are missing."""
    distinct = dict.fromkeys(values)
    levels = tuple(filter(None, distinct))
    index: dict[str | None, int] = {level: code for code, level in enumerate(levels)}
    index[None] = index[""] = -1
    return Factor(np.fromiter(map(index.__getitem__, values), np.int32, len(values)), levels)


def encode_series(series: pl.Series) -> Factor:
    """The same for Polars' strings and categoricals."""
    import polars as pl

    if len(series) <= FEW_ROWS:
        return encode_list(series.to_list())
    levels = tuple(filter(None, series.unique(maintain_order=True).to_list()))
    return Factor(enum_codes(series.cast(pl.String).cast(pl.Enum(levels), strict=False)), levels)


def enum_codes(series: pl.Series) -> np.ndarray[Any, np.dtype[np.int32]]:
    codes = series.to_physical().to_numpy()
    if series.null_count():
        codes = np.where(np.isnan(codes), -1, codes)
    return codes.astype(np.int32)


def as_level(value: object) -> str:
    """The name of the level that a value stands for: 3.0 is "3", as in R."""
    if isinstance(value, bool | np.bool_):
        return LOGICAL_LEVELS[bool(value)]
    if isinstance(value, float):
        return f"{value + 0.0:.15g}"
    if isinstance(value, np.floating):
        return as_level(float(str(value)))  # the shortest digits that identify a float32
    return str.__str__(value) if isinstance(value, str) else str(value)
