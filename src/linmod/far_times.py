"""Dates and durations that Polars holds, but that it panics at when it spells them or hands them to Python."""

import polars as pl

_PER_DAY = {"day": 1, "ms": 864e5, "us": 864e8, "ns": 864e11}
_PYTHON_DAYS = (-719_162, 2_932_897)  # the years 1 to 9999, from 1970


def _is_beyond_python(column: pl.Series) -> bool:
    if column.dtype not in (pl.Date, pl.Datetime, pl.Duration):
        return False
    days = (column.to_physical().alias("").cast(pl.Float64)) / _PER_DAY[getattr(column.dtype, "time_unit", "day")]
    first, last = (-999_999_999, 999_999_999) if column.dtype == pl.Duration else _PYTHON_DAYS
    return not days.is_between(first, last, closed="left").all()


def far_times_as_text(column: pl.Series) -> pl.Series:
    """The column, or its text if it has times that Python cannot hold, such as the "infinity" of a database."""
    if not _is_beyond_python(column):
        return column
    return pl.Series(column.name, column.to_numpy().astype(str)).replace("NaT", None)
