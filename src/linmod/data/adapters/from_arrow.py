"""pyarrow's chunked arrays as columns. Only someone who holds one gets here, so pyarrow is loaded already."""

from __future__ import annotations

import re
from typing import Any

import numpy as np
import pyarrow as pa

from linmod.data.adapters import from_numpy, from_polars
from linmod.data.batch import Column, Factor, Kind
from linmod.data.codes import FEW_ROWS, declare, encode_list, fill_codes, recode
from linmod.errors import DataError

_KINDS: list[tuple[Any, Kind]] = [
    (pa.types.is_float64, "float"),
    (pa.types.is_large_string, "text"),
    (pa.types.is_string, "text"),
    (pa.types.is_string_view, "text"),
    (pa.types.is_integer, "integer"),
    (pa.types.is_floating, "float32"),
    (pa.types.is_decimal, "float"),
    (pa.types.is_null, "float"),
    (pa.types.is_boolean, "logical"),
    (pa.types.is_date, "date"),
    (pa.types.is_timestamp, "timestamp"),
    (pa.types.is_duration, "duration"),
    (pa.types.is_time, "duration"),
]


def kind_of(name: str, dtype: Any) -> Kind:
    for matches, kind in _KINDS:
        if matches(dtype):
            return kind
    if pa.types.is_dictionary(dtype):
        return "ordered" if dtype.ordered else "categorical"
    raise from_numpy.unusable(name, f"values of type {dtype}")


def column_of(table: Any, position: int) -> Any:
    """A column of a table or record batch. An Enum or Categorical from Polars keeps its meaning."""
    values = chunked(table.column(position))
    if pa.types.is_dictionary(values.type):
        notes = b" ".join(table.field(position).metadata or ())
        if b"_PL_CATEGORICAL" in notes:
            return values.cast(values.type.value_type)
        if b"_PL_ENUM" in notes:
            return values.cast(pa.dictionary(values.type.index_type, values.type.value_type, ordered=False))
    return values


def chunked(values: Any) -> Any:
    return values if isinstance(values, pa.ChunkedArray) else pa.chunked_array([values])


def is_shareable(values: Any) -> bool:
    """Whether the values might lie in a NumPy array."""
    dtype = values.type
    return bool(pa.types.is_primitive(dtype) and not pa.types.is_boolean(dtype) and not pa.types.is_interval(dtype))


def copy(values: Any) -> Any:
    return chunked(pa.concat_arrays(values.chunks)) if values.num_chunks else values


def to_column(values: Any) -> Column:
    dtype = values.type
    kind = kind_of("", dtype)
    if kind == "text" and len(values) <= FEW_ROWS:
        return encode_list(values.to_pylist())
    if pa.types.is_dictionary(dtype):
        return _to_factor(values)
    if pa.types.is_decimal(dtype) or pa.types.is_null(dtype):
        values = values.cast(pa.float64())
    elif kind == "date":
        values = values.cast(pa.date32(), safe=False)
    elif kind in ("text", "logical") or pa.types.is_time(dtype):
        return from_polars.to_column(to_series("", values))
    return from_numpy.to_column(values.to_numpy())


def to_series(name: str, values: Any) -> Any:
    import polars as pl

    dtype = values.type
    if pa.types.is_dictionary(dtype):
        return from_polars.factor_series(name, _to_factor(values))
    if pa.types.is_date64(dtype):
        values = values.cast(pa.date32(), safe=False)
    elif not suits_polars(dtype):
        if pa.types.is_decimal(dtype):
            values = values.cast(pa.float64())
        elif pa.types.is_timestamp(dtype):
            values = values.cast(pa.timestamp(dtype.unit, "UTC"))
        else:
            return pl.Series(name, [None if value is None else str(value) for value in values.to_pylist()], pl.String)
    return pl.Series(values).alias(name)


def suits_polars(dtype: Any) -> bool:
    """Whether Polars has this type, and every type within it."""
    if pa.types.is_timestamp(dtype):  # Polars has zones that are bare offsets only for whole hours
        return not re.fullmatch(r"[-+][0-9]{2}:?(?!00)[0-9]{2}", dtype.tz or "")
    if pa.types.is_decimal(dtype):
        return not pa.types.is_decimal256(dtype) and 0 <= dtype.scale <= dtype.precision
    if pa.types.is_dictionary(dtype):
        return suits_polars(dtype.value_type)
    if isinstance(dtype, pa.BaseExtensionType):
        return suits_polars(dtype.storage_type)
    if pa.types.is_interval(dtype) or pa.types.is_union(dtype) or pa.types.is_run_end_encoded(dtype):
        return False
    is_view = str(dtype).startswith(("list_view", "large_list_view"))  # pyarrow 15 has no test for them
    return not is_view and all(suits_polars(dtype.field(index).type) for index in range(dtype.num_fields))


def refusal(name: str, dtype: Any) -> str | None:
    """Why a model cannot use a column of this type, if it cannot."""
    try:
        kind_of(name, dtype)
    except DataError as error:
        return str(error)
    return None


def _to_factor(values: Any) -> Factor:
    """One factor from chunks that may each have a dictionary of their own."""
    parts = [
        declare(fill_codes(chunk.indices.to_numpy(zero_copy_only=False)), chunk.dictionary.to_pylist(), False)
        for chunk in values.chunks
    ]
    levels = dict.fromkeys(level for part in parts for level in part.levels)
    index = {level: code for code, level in enumerate(levels)}
    codes = [recode(part.codes, map(index.__getitem__, part.levels)) for part in parts]
    return Factor(np.concatenate([np.empty(0, np.int32), *codes]), tuple(levels), "declared", values.type.ordered)
