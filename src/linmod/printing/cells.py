"""A column of any type as plain Python values, or as text."""

import re
from typing import Any

import numpy as np

from linmod.arrays import Numbers
from linmod.printing.alignment import printable
from linmod.printing.numbers import format_numbers


def as_array(column: Any) -> Numbers:
    """A read-only view: the array may be one that a model keeps."""
    if hasattr(column, "to_physical"):
        column = _from_polars(column)
    array = np.asarray(column).view()
    array.flags.writeable = False
    return array


def _from_polars(series: Any) -> Any:
    from linmod.far_times import far_times_as_text

    series = far_times_as_text(series)
    # NumPy would turn local times into UTC and records into a matrix, and has no 128-bit integers.
    if getattr(series.dtype, "time_zone", None) or re.search("Int128|Struct|Array", str(series.dtype)):
        return np.fromiter(series.to_list(), dtype=object, count=len(series))
    return series


def series_values(series: Any) -> list[Any]:
    """A Polars series as Python's own values. Whole numbers stay whole beside nulls, unlike in NumPy."""
    from linmod.far_times import far_times_as_text

    return list(far_times_as_text(series).to_list())


def python_values(column: Numbers) -> list[Any]:
    """The column as Python's own numbers, strings, dates and durations."""
    if column.dtype.kind in "Mm" and column.dtype.name.endswith("[ns]"):
        # Python's types end at microseconds; NumPy would hand back bare integers.
        column = column.astype(column.dtype.name.replace("[ns]", "[us]"))
    return list(column.tolist())


def is_missing(value: object) -> bool:
    return value is None or (isinstance(value, float) and value != value)


def is_numeric(column: Numbers) -> bool:
    return column.dtype.kind in "fiu"


def spell(value: object, missing: str) -> str:
    """One value on its own, with R's words for truth."""
    if is_missing(value):
        return missing
    return str(value).upper() if isinstance(value, bool) else str(value)


def spell_all(values: list[Any], missing: str) -> list[str]:
    """`spell` of each value."""
    kinds = set(map(type, values))
    if kinds == {bool}:
        return ["TRUE" if value else "FALSE" for value in values]
    return list(map(str, values)) if kinds <= {int, str} else [spell(value, missing) for value in values]


def console_cells(column: Numbers) -> list[str]:
    """The column as R shows it in a data frame."""
    values = python_values(column)
    if column.dtype.kind == "f":
        return format_numbers(values)
    # R brackets a missing value wherever it could be taken for the text "NA".
    missing = "NA" if any(issubclass(kind, int | float) for kind in set(map(type, values))) else "<NA>"
    return list(map(printable, spell_all(values, missing)))
