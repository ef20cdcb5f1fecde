"""NumPy arrays of numbers, booleans and times as columns."""

from __future__ import annotations

from typing import TYPE_CHECKING, Any

import numpy as np

from linmod.arrays import Floats, Numbers
from linmod.data.batch import LOGICAL_LEVELS, Column, Factor, Kind
from linmod.errors import DataError

if TYPE_CHECKING:
    import polars as pl

_KINDS: dict[str, Kind] = {"i": "integer", "u": "integer", "b": "logical", "M": "timestamp", "m": "duration"}
_PER_SECOND = {"s": 1.0, "ms": 1e3, "us": 1e6}


def kind_of(name: str, dtype: np.dtype[Any]) -> Kind:
    code = dtype.kind
    if code == "f":
        return "float" if dtype.itemsize > 4 else "float32"
    if code in "Mm":
        unit = np.datetime_data(dtype)[0]
        if code == "M" and unit in ("Y", "M", "W", "D"):
            return "date"
        if unit in ("Y", "M"):
            raise unusable(name, "durations in months or years")
    if code not in _KINDS:
        raise unusable(name, f"values of type {dtype}")
    return _KINDS[code]


def to_column(values: Numbers) -> Column:
    """Ordinary numbers are returned as they are."""
    dtype = values.dtype
    if type(values) is not np.ndarray:
        return _unmask(values)
    if dtype.kind == "b":
        return Factor(values.astype(np.int32), LOGICAL_LEVELS, "logical")
    if dtype.kind in "Mm":
        return _count_time(values)
    if dtype.itemsize > 8:
        return values.astype(np.float64)
    if dtype.char == "e":
        return values.astype(np.float32)
    return values if dtype.isnative else values.astype(dtype.newbyteorder("="))


def to_series(name: str, values: Numbers) -> pl.Series:
    """NaN becomes null, because NumPy has no other way to say that a number is missing."""
    import polars as pl

    if np.ma.isMaskedArray(values):
        return to_series(name, np.array(values)).scatter(np.flatnonzero(np.ma.getmaskarray(values)), None)
    dtype = values.dtype.newbyteorder("=")
    if dtype.kind in "Mm" and np.datetime_data(dtype) not in (("ms", 1), ("us", 1), ("ns", 1)):
        dtype = np.dtype("M8[D]" if kind_of(name, dtype) == "date" else f"{dtype.kind}8[us]")
    elif dtype.itemsize > 8:
        dtype = np.dtype(np.float64)
    return pl.Series(name, np.ascontiguousarray(values, dtype), nan_to_null=True)


def unusable(name: str, content: str) -> DataError:
    return DataError(
        f"Column {name!r} holds {content}, which a model cannot use. "
        "Convert it to numbers, text or dates with one value per row, or leave it out of the formula."
    )


def _unmask(values: Numbers) -> Column:
    missing = np.ma.getmaskarray(values)
    column = to_column(np.asarray(values))
    if isinstance(column, Factor):
        column.codes[missing] = -1
        return column
    return np.where(missing, np.nan, column) if missing.any() else column


def _count_time(values: Numbers) -> Floats:
    """Days for dates and seconds for the rest, with the same bits whatever the unit of storage."""
    code, unit = values.dtype.kind, np.datetime_data(values.dtype)[0]
    counts: Floats
    if unit in _PER_SECOND:
        counts = _ticks(values, unit) / _PER_SECOND[unit]
    elif unit in ("ns", "ps", "fs", "as"):
        micro, nano = np.divmod(_ticks(values, "ns"), 1000)  # a float64 cannot hold today in nanoseconds
        counts = (micro + nano / 1e3) / 1e6
    else:
        is_date = code == "M" and unit in ("Y", "M", "W", "D")
        counts = _ticks(values, "D" if is_date else "s").astype(np.float64)
    counts[np.isnat(values)] = np.nan
    return counts


def _ticks(values: Numbers, unit: str) -> Numbers:
    return values.astype(f"{values.dtype.kind}8[{unit}]", copy=False).view(np.int64)
