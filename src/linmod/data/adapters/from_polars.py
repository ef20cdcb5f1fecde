"""Polars series as columns. Nothing here uses Polars' thread pool, which hangs in a forked process."""

from __future__ import annotations

from collections.abc import Sequence
from typing import TYPE_CHECKING, Any

from linmod.data.adapters import from_numpy
from linmod.data.batch import LOGICAL_LEVELS, Column, Factor, Kind, annotated
from linmod.data.codes import encode_series, physical_codes
from linmod.data.value_labels import without_codes

if TYPE_CHECKING:
    import polars as pl

_LONG = 1 << 13
# Types go by their class names, so that this module can be imported without Polars.
_INTEGERS = [f"{sign}Int{bits}" for sign in ("", "U") for bits in (8, 16, 32, 64)]
NUMPY_TYPES = frozenset({"Float64", "Float32", *_INTEGERS})
TIME_TYPES = frozenset({"Date", "Datetime", "Duration"})
_KINDS: dict[str, Kind] = {
    **dict.fromkeys([*_INTEGERS, "Int128", "UInt128"], "integer"),
    "Float64": "float",
    "Decimal": "float",
    "Null": "float",
    "Float32": "float32",
    "Float16": "float32",
    "Date": "date",
    "Datetime": "timestamp",
    "Duration": "duration",
    "Time": "duration",
    "Boolean": "logical",
    "String": "text",
    "Categorical": "text",
    "Enum": "categorical",
}


def kind_of(name: str, dtype: pl.DataType | type[pl.DataType]) -> Kind:
    """What a column of this type holds; an error if a model cannot use it."""
    kind = _KINDS.get(dtype.base_type().__name__)
    if kind is None:
        raise from_numpy.unusable(name, f"values of type {dtype}")
    if kind == "categorical":
        return without_codes(tuple(getattr(dtype, "categories", ())))[0]
    return annotated(kind, getattr(dtype, "time_zone", None))


def to_column(series: pl.Series) -> Column:
    """The series as a column. Numbers in one chunk and without nulls are not copied."""
    dtype: Any = series.dtype
    type_name = type(dtype).__name__
    if type_name in NUMPY_TYPES:
        return _nulls_as_nan(series) if series.null_count() and len(series) > _LONG else series.to_numpy()
    if type_name in TIME_TYPES:
        return from_numpy.to_column(series.to_numpy())
    kind = kind_of(series.name, dtype)
    if type_name == "Enum":
        order: Any = "text" if kind == "text" else "declared"  # text codes, of which only some have labels
        return Factor(physical_codes(series), without_codes(tuple(dtype.categories))[1], order)
    if kind == "text":
        return encode_series(series)

    import polars as pl

    if kind == "logical":
        return Factor(physical_codes(series.cast(pl.UInt8)), LOGICAL_LEVELS, "logical")
    if type_name == "Time":
        return from_numpy.to_column(series.cast(pl.Duration("ns")).to_numpy())
    return series.cast(pl.Float32 if kind == "float32" else pl.Float64).to_numpy()


def _nulls_as_nan(series: pl.Series) -> Column:
    """Five times as fast as leaving it to `to_numpy`."""
    import polars as pl

    floats = series if series.dtype.is_float() else series.cast(pl.Float64)
    return floats.zip_with(floats == floats, pl.Series([float("nan")], dtype=floats.dtype)).to_numpy()


def stack(frames: Sequence[pl.DataFrame]) -> pl.DataFrame:
    """The frames one under another, without a copy."""
    import polars as pl

    stacked = frames[0].clone()
    try:
        for frame in frames[1:]:
            stacked.vstack(frame, in_place=True)
    except pl.exceptions.SchemaError:  # files may differ in the width of their integers
        return pl.concat(frames, how="vertical_relaxed", rechunk=False)
    return stacked


def factor_series(name: str, factor: Factor) -> pl.Series:
    """A factor as an Enum."""
    import polars as pl

    levels = pl.Series(name, [None, *factor.levels], dtype=pl.Enum(factor.levels))
    return levels[factor.codes + 1]
