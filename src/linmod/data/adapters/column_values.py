"""One column in memory, whichever library holds it.

"Values" are a list, a NumPy array, a Polars series, a pyarrow chunked array or a pandas extension array.
"""

from __future__ import annotations

import functools
from collections.abc import Callable, Iterator, Mapping, Set
from typing import TYPE_CHECKING, Any

import numpy as np

from linmod.data.adapters import from_numpy, from_pandas, from_polars, from_python
from linmod.data.adapters.libraries import origin
from linmod.data.batch import Factor, Kind, annotated, text_labels_of
from linmod.data.codes import encode_series
from linmod.data.memory import Stored, defer
from linmod.data.value_labels import without_codes
from linmod.data.zones import zone_name

if TYPE_CHECKING:
    import polars as pl

_PLAIN: dict[np.dtype[Any], Kind] = {np.dtype(code): from_numpy.kind_of("", np.dtype(code)) for code in "dfbhilqBHILQ"}
_SHAREABLE_TYPES = from_polars.NUMPY_TYPES | from_polars.TIME_TYPES  # no other can lie in a NumPy array's memory


def as_values(column: Any) -> Any:
    """The values of anything that has one for each row; None for a scalar, a set or a mapping."""
    if type(column) is list:
        return column
    library, class_name = origin(type(column))
    if (library, class_name) == ("polars", "Series"):
        return column.clone()
    if library == "pandas" and getattr(column, "ndim", 0) == 1 and class_name != "MultiIndex":
        # The shallow copy makes pandas copy on the owner's next write.
        return from_pandas.unwrap(column.copy(deep=False).array if class_name == "Series" else _array_of(column))
    if library == "pyarrow" and class_name.endswith("Array"):
        from linmod.data.adapters import from_arrow

        return from_arrow.chunked(column)
    if isinstance(column, range):
        return np.arange(column.start, column.stop, column.step)
    if isinstance(column, Iterator):
        return list(column)
    if is_scalar(column) or isinstance(column, Set | Mapping):
        return None
    if not hasattr(column, "__array__"):
        return list(column)
    array = column if class_name == "MaskedArray" else np.asarray(column)
    return array[:, 0] if array.shape[1:] == (1,) else array[:]  # a new view, in case the owner reshapes the array


def is_scalar(value: object) -> bool:
    if isinstance(value, str | bytes) or getattr(value, "ndim", 1) == 0:
        return True
    return not hasattr(value, "__len__") and not isinstance(value, Iterator)


def read_values(name: str, values: Any) -> tuple[Kind, Stored]:
    """The kind and the column. Text is encoded at once; long columns of numbers are converted batch by batch."""
    if type(values) is np.ndarray and values.ndim == 1 and (kind := _PLAIN.get(values.dtype)):
        return kind, values
    kind, stored = _read(name, values)
    if kind == "timestamp":
        return annotated(kind, _zone(values)), stored
    if kind in ("categorical", "ordered") and isinstance(stored, Factor):
        kind, levels = without_codes(stored.levels, kind)
        return kind, Factor(stored.codes, levels, stored.order, stored.ordered)
    return kind, stored


def _zone(times: Any) -> str | None:
    library = origin(type(times))[0]
    if library in ("polars", "pyarrow"):
        name: str | None = times.dtype.time_zone if library == "polars" else times.type.tz
        return name
    if isinstance(times, list) or times.dtype == object:
        zones = [getattr(time, "tzinfo", None) for time in times]
    else:
        zones = [getattr(times, "tz", None)]
    names = {zone_name(zone) for zone in {id(zone): zone for zone in zones if zone}.values()}  # not all zones hash
    return "UTC" if len(names) > 1 else next(iter(names), None)


def _read(name: str, values: Any) -> tuple[Kind, Stored]:
    if type(values) is list:
        return from_python.read_list(name, values)
    library = origin(type(values))[0]
    if library == "polars":
        kind = from_polars.kind_of(name, values.dtype)
        is_plain_text = kind == "text" and not text_labels_of(kind)
        return kind, encode_series(values) if is_plain_text else defer(values, from_polars.to_column)
    if library == "pandas":
        return from_pandas.read(name, values)
    if library == "pyarrow":
        from linmod.data.adapters import from_arrow

        kind = from_arrow.kind_of(name, values.type)
        is_coded = kind in ("text", "categorical", "ordered")
        return kind, from_arrow.to_column(values) if is_coded else defer(values, from_arrow.to_column)
    if values.ndim != 1:
        raise from_numpy.unusable(name, f"an array of shape {values.shape}")
    if values.dtype.kind in "OSUT":
        return from_python.read_list(name, _to_list(values))
    return from_numpy.kind_of(name, values.dtype), defer(values, from_numpy.to_column)


def to_series(name: str, values: Any) -> pl.Series:
    """The values as a Polars series of their own type, even if no model could use them."""
    if type(values) is list:
        return from_python.to_series(name, values)
    library = origin(type(values))[0]
    series: pl.Series
    if library == "polars":
        series = values.alias(name)
    elif library == "pandas":
        series = from_pandas.to_series(name, values)
    elif library == "pyarrow":
        from linmod.data.adapters import from_arrow

        series = from_arrow.to_series(name, values)
    elif values.ndim == 1 and values.dtype.kind in "fiubMm":
        series = from_numpy.to_series(name, values)
    else:
        series = from_python.to_series(name, _to_list(values))
    return series


def snapshot(values: Any, copy: bool) -> tuple[Any, bool]:
    """The values, and whether their owner can still write over them. A list is always copied."""
    if type(values) is list:
        return values.copy(), False
    if copy and type(values) is np.ndarray:
        return values.copy(), False
    library = origin(type(values))[0]
    if library == "polars":
        if copy:
            return copy_series(values), False
        if (type_name := type(values.dtype).__name__) not in _SHAREABLE_TYPES:
            return values, False
        if type_name in from_polars.NUMPY_TYPES and not values.null_count() and values.n_chunks() == 1:
            values = values.to_numpy()
    elif library == "pyarrow":
        from linmod.data.adapters import from_arrow

        if not from_arrow.is_shareable(values):
            return values, False
        if copy:
            return from_arrow.copy(values), False
    elif copy:
        return values.copy(), False
    return values, True


def copy_series(series: pl.Series) -> Any:
    """The values of a Polars series, in memory that its owner cannot write to."""
    type_name = type(series.dtype).__name__
    if type_name in from_polars.NUMPY_TYPES and not series.null_count():
        return series.to_numpy().copy()
    return series[np.arange(len(series), dtype=np.uint32)] if type_name in _SHAREABLE_TYPES else series


@functools.cache
def stray_cell_check() -> Callable[..., None]:
    """The rule for text among numbers. Its patterns take milliseconds to compile, so it loads on first use."""
    from linmod.data.cell_rules import refuse_stray_cells

    return refuse_stray_cells


def _array_of(column: Any) -> Any:
    return getattr(column, "array", column)  # an index has an array; an array is one


def _to_list(values: np.ndarray[Any, Any]) -> list[Any]:
    objects: list[Any] = values.tolist()
    if values.dtype.kind == "S":
        return [None if value is None else value.decode(errors="backslashreplace") for value in objects]
    return objects
