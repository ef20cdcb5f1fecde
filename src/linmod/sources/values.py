"""One column in memory, whichever library holds it."""

from __future__ import annotations

from typing import TYPE_CHECKING, Any

import numpy as np

from linmod.errors import DataError
from linmod.sources import from_numpy, from_polars
from linmod.sources.batch import Kind
from linmod.sources.from_python import read_list
from linmod.sources.memory import Stored, defer
from linmod.sources.snapshot import is_instance

if TYPE_CHECKING:
    import polars as pl

_PLAIN: dict[np.dtype[Any], Kind] = {np.dtype(code): from_numpy.kind_of("", np.dtype(code)) for code in "dfbhilqBHILQ"}


def as_values(name: str, values: Any) -> Any:
    """A sequence as a list, a NumPy array, a Polars series or a pandas extension array."""
    if type(values) is list or (type(values) is np.ndarray and values.ndim == 1):
        return values
    if is_instance(values, "polars", "Series"):
        return values.clone()
    if isinstance(values, range):
        return np.arange(values.start, values.stop, values.step)
    if not is_sequence(values) or isinstance(values, set | frozenset | dict):
        raise DataError(
            f"Column {name!r} must be a list or an array with a value for each row, not {type(values).__name__}."
        )
    if not hasattr(values, "__array__"):
        return list(values)
    array = values if is_instance(values, "numpy.ma", "MaskedArray") else np.asarray(values)
    return array[:, 0] if array.shape[1:] == (1,) else array


def is_sequence(value: object) -> bool:
    return hasattr(value, "__len__") and not isinstance(value, str | bytes) and getattr(value, "ndim", 1) != 0


def read_values(name: str, values: Any) -> tuple[Kind, Stored]:
    """Text is encoded here, once. Long columns of any other kind are left as they lie."""
    if type(values) is np.ndarray and values.ndim == 1 and (kind := _PLAIN.get(values.dtype)):
        return kind, values
    if type(values) is list:
        return read_list(name, values)
    if isinstance(values, np.ndarray):
        if values.ndim != 1:
            raise from_numpy.unusable(name, f"an array of shape {values.shape}")
        if values.dtype.kind in "OUT":
            return read_list(name, values.tolist())
        if values.dtype.kind == "S":
            return read_list(name, values.astype(np.dtypes.StringDType()).tolist())
        return from_numpy.kind_of(name, values.dtype), defer(values, from_numpy.to_column)
    kind = from_polars.kind_of(name, values.dtype)
    return kind, from_polars.to_column(values) if kind == "text" else defer(values, from_polars.to_column)


def to_series(name: str, values: Any) -> pl.Series:
    import polars as pl

    return pl.Series(name, values, strict=False)
