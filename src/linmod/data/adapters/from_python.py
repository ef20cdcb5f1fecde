"""Lists of Python objects as columns."""

from __future__ import annotations

import datetime as dt
import enum
import numbers
from collections.abc import Callable
from typing import TYPE_CHECKING, Any

import numpy as np

from linmod.data.adapters import from_numpy, from_polars
from linmod.data.batch import LOGICAL_LEVELS, Column, Factor, Kind
from linmod.data.codes import encode_list
from linmod.data.labels import as_level
from linmod.errors import DataError

if TYPE_CHECKING:
    import polars as pl

_EPOCH = dt.datetime(1970, 1, 1)
_MISSING_TYPES = frozenset({"NoneType", "NAType", "NaTType", "MaskedConstant"})
_NUMBER_KINDS = frozenset({"logical", "integer", "float32", "float"})
_FLOATS, _TEXT = {float, int, type(None)}, {str, type(None)}
_KNOWN_TO_POLARS = {bool, str, float, dt.date, dt.time, dt.timedelta}


def read_list(name: str, values: list[Any]) -> tuple[Kind, Column]:
    """The narrowest kind that holds every value. As in R, numbers among text are text."""
    types = set(map(type, values))
    try:
        if types <= _FLOATS:
            return "integer" if int in types and float not in types else "float", np.array(values, np.float64)
        if types <= _TEXT:
            return "text", encode_list(values)
        values = _with_none(values)
        if types <= {str, float, type(None)} and set(map(type, values)) <= _TEXT:  # pandas' text with NaN
            return "text", encode_list(values)
        return _read_mixed(name, values)
    except OverflowError:
        raise DataError(f"Column {name!r} holds a number too large for float64. Rescale it.") from None


def to_series(name: str, values: list[Any]) -> pl.Series:
    import polars as pl

    values = _with_none(values)
    types = set(map(type, values)) - {type(None)}
    if len(types) <= 1 and types <= _KNOWN_TO_POLARS:
        return pl.Series(name, values)
    try:
        kind, column = read_list(name, values)
    except DataError:  # a column that no model can use is still the user's to keep
        if types in ({bytes}, {list}, {dict}):
            return pl.Series(name, values, strict=False)
        return pl.Series(name, [None if value is None else str(value) for value in values], pl.String)
    if isinstance(column, Factor):
        levels = from_polars.factor_series(name, column).cast(pl.String)
        return levels == "TRUE" if kind == "logical" else levels
    if kind == "integer":  # identifiers need more digits than a float has
        return pl.Series(name, [None if value is None else int(value) for value in values], strict=False)
    if kind in ("date", "timestamp", "duration"):
        ticks = pl.Series(name, np.round(column if kind == "date" else column * 1e6), nan_to_null=True).cast(pl.Int64)
        return ticks.cast(
            pl.Date if kind == "date" else pl.Datetime("us") if kind == "timestamp" else pl.Duration("us")
        )
    if {cls.__name__ for cls in types} == {"Decimal"} and not np.isinf(column).any():
        return pl.Series(name, values, strict=False)
    return pl.Series(name, column, nan_to_null=True)


def _with_none(values: list[Any]) -> list[Any]:
    return [value if type(value) is str or not _is_missing(value) else None for value in values]


def _is_missing(value: Any) -> bool:
    if isinstance(value, float | np.generic) or type(value).__name__ == "Decimal":
        return bool(value != value)
    return type(value).__name__ in _MISSING_TYPES


def seconds(value: dt.date | dt.time | dt.timedelta | np.datetime64 | np.timedelta64) -> float:
    """Seconds since 1970 or since midnight. A time without a zone is taken as UTC, as it is in NumPy and Polars."""
    if hasattr(value, "asm8"):  # pandas keeps nanoseconds
        value = value.asm8
    if isinstance(value, np.datetime64 | np.timedelta64):
        array: Any = from_numpy.to_column(np.array([value]))
        return float(array[0]) * (86400 if _kind_of("", value) == "date" else 1)
    if isinstance(value, dt.timedelta):
        return value.total_seconds()
    if isinstance(value, dt.time):
        return seconds(dt.datetime.combine(_EPOCH, value, tzinfo=None))
    if isinstance(value, dt.datetime):
        return (value.replace(tzinfo=None) - _EPOCH - (value.utcoffset() or dt.timedelta())).total_seconds()
    return (value - _EPOCH.date()).total_seconds()


def _read_mixed(name: str, values: list[Any]) -> tuple[Kind, Column]:
    examples = {(type(value), getattr(value, "dtype", None)): value for value in values if value is not None}
    kinds = {_kind_of(name, value) for value in examples.values()}
    if kinds == {"logical"}:
        codes = np.array([-1 if value is None else int(value) for value in values], np.int32)
        return "logical", Factor(codes, LOGICAL_LEVELS, "logical")
    if kinds <= _NUMBER_KINDS:
        kind: Kind = "float32" if kinds == {"float32"} else "integer" if kinds == {"integer"} else "float"
        return kind, _numbers(values, float)
    if kinds == {"date"}:
        return "date", _numbers(values, seconds) / 86400
    if kinds <= {"date", "timestamp"}:
        return "timestamp", _numbers(values, seconds)
    if kinds == {"duration"}:
        return "duration", _numbers(values, seconds)
    if kinds - _NUMBER_KINDS == {"text"}:
        return "text", encode_list([None if value is None else as_level(value) for value in values])
    mixture = " and ".join(sorted(repr(value) for value in examples.values()))
    raise from_numpy.unusable(name, f"a mixture of types, such as {mixture}")


def _numbers(values: list[Any], convert: Callable[[Any], float]) -> np.ndarray[Any, np.dtype[np.float64]]:
    return np.array([None if value is None else convert(value) for value in values], np.float64)


def _kind_of(name: str, value: object) -> Kind:
    if isinstance(value, np.generic) and not isinstance(value, str):
        return from_numpy.kind_of(name, value.dtype)
    kind = _kind_of_type(type(value))
    if kind is None:
        raise from_numpy.unusable(name, f"values of type {type(value).__name__}")
    return kind


def _kind_of_type(cls: type) -> Kind | None:
    kinds: list[tuple[Any, Kind]] = [
        (str, "text"),
        (bool, "logical"),
        (numbers.Integral, "integer"),
        (numbers.Real, "float"),
        (dt.datetime, "timestamp"),
        (dt.date, "date"),
        (dt.timedelta | dt.time, "duration"),
        (enum.Enum, "text"),
    ]
    by_name: dict[str, Kind] = {"Decimal": "float", "UUID": "text"}
    return next((kind for base, kind in kinds if issubclass(cls, base)), by_name.get(cls.__name__))
