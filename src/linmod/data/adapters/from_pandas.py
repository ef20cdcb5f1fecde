"""pandas' extension arrays as columns, without pyarrow."""

from __future__ import annotations

from typing import TYPE_CHECKING, Any

import numpy as np

from linmod.arrays import Numbers
from linmod.data.adapters import from_numpy, from_polars, from_python
from linmod.data.batch import Column, Factor, Kind
from linmod.data.codes import declare
from linmod.data.memory import Stored, defer

if TYPE_CHECKING:
    import polars as pl

_NULLABLE = frozenset({"IntegerArray", "FloatingArray", "BooleanArray"})
_EXACT_WHOLE_NUMBERS = np.float64(2**53)


def unwrap(array: Any) -> Any:
    """The NumPy or Arrow array that holds the values, where there is one that says all that matters."""
    if type(array) is np.ndarray:
        return array
    class_name = type(array).__name__
    if class_name in ("ArrowStringArray", "ArrowExtensionArray", "ArrowStringArrayNumpySemantics"):
        return array.__arrow_array__()
    if class_name in ("NumpyExtensionArray", "TimedeltaArray") or (class_name == "DatetimeArray" and array.tz is None):
        return np.asarray(array)
    return array


def index_as_list(index: Any) -> list[Any]:
    """`index.tolist()`, which takes five times as long for labels that Arrow holds."""
    array = index.values
    if type(array).__name__ == "ArrowStringArray" and not (text := array.__arrow_array__()).null_count:
        return list(text.to_pylist())
    return list(index.tolist())


def as_table(frame: Any, dtypes: list[Any]) -> Numbers | None:
    """A frame of numbers with a row for each column, in the widest of their types. None if that would round any."""
    if not all(isinstance(dtype, np.dtype) and dtype.kind in "fiu" for dtype in dtypes):
        return None
    table: Numbers = frame.to_numpy().T
    return None if len(set(dtypes)) > 1 and (np.abs(table) >= _EXACT_WHOLE_NUMBERS).any() else table


def read(name: str, array: Any) -> tuple[Kind, Stored]:
    class_name = type(array).__name__
    if class_name == "Categorical":
        return "ordered" if array.ordered else "categorical", _to_factor(array)
    if class_name in _NULLABLE:
        return from_numpy.kind_of(name, array.dtype.numpy_dtype), defer(array, _from_nullable)
    if class_name == "DatetimeArray":
        return "timestamp", defer(_in_utc(array), from_numpy.to_column)
    if class_name == "SparseArray" and array.dtype.subtype.kind in "fiub":
        return from_numpy.kind_of(name, array.dtype.subtype), defer(array, _from_sparse)
    return from_python.read_list(name, _to_list(array))


def to_series(name: str, array: Any) -> pl.Series:
    import polars as pl

    class_name = type(array).__name__
    if class_name == "Categorical":
        return from_polars.factor_series(name, _to_factor(array))
    if class_name in _NULLABLE:
        filled = np.array(array.to_numpy(array.dtype.numpy_dtype, na_value=0))
        return pl.Series(name, filled).scatter(np.flatnonzero(array.isna()), None)
    if class_name == "DatetimeArray":
        utc = from_numpy.to_series(name, _in_utc(array)).dt.replace_time_zone("UTC")
        return utc.dt.convert_time_zone(getattr(array.tz, "key", None) or getattr(array.tz, "zone", None) or "UTC")
    return from_python.to_series(name, _to_list(array))


def _to_factor(array: Any) -> Factor:
    categories = array.categories
    return declare(array.codes, categories.to_numpy() if categories.dtype == "f4" else categories, array.ordered)


def _from_nullable(array: Any) -> Column:
    values = array.to_numpy(array.dtype.numpy_dtype, na_value=0)
    missing = array.isna()
    return from_numpy.to_column(np.ma.masked_array(values, missing) if missing.any() else values)


def _from_sparse(array: Any) -> Column:
    return from_numpy.to_column(np.asarray(array))


def _in_utc(array: Any) -> Any:
    return np.asarray(array.tz_convert(None))


def _to_list(array: Any) -> list[Any]:
    values: list[Any] = np.asarray(array, dtype=object).tolist()
    if type(array).__name__ in ("PeriodArray", "IntervalArray"):  # they name groups
        return [None if missing else str(value) for value, missing in zip(values, array.isna(), strict=True)]
    return values
