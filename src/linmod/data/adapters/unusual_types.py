"""Arrow types that Polars takes badly or not at all. A column that the model does not use must never stop it."""

from __future__ import annotations

import os
import threading
from collections.abc import Iterator
from contextlib import contextmanager

import polars as pl

from linmod.errors import DataError

# Without these, Polars panics at a zone such as +05:30 or an interval, in any column.
_SWITCHES = ("POLARS_IGNORE_TIMEZONE_PARSE_ERROR", "POLARS_IMPORT_INTERVAL_AS_STRUCT")
_MOST_DIGITS = 38  # of a decimal
_lock = threading.Lock()
_users = 0
_switched: list[str] = []


@contextmanager
def lenient() -> Iterator[None]:
    """Let Polars take in such types for a while, and then restore the user's settings."""
    global _users
    with _lock:
        if not _users:
            _switched[:] = [name for name in _SWITCHES if name not in os.environ]
            os.environ.update(dict.fromkeys(_switched, "1"))
            pl.Config.reload_env_vars()
        _users += 1
    try:
        yield
    finally:
        with _lock:
            _users -= 1
            if not _users:
                for name in _switched:
                    os.environ.pop(name, None)
                pl.Config.reload_env_vars()


def usable_type(dtype: pl.DataType) -> pl.DataType | None:
    """The type to cast to, in which times with a bare offset are the same instants in UTC; None if there is none."""
    match dtype:
        case pl.Datetime(time_zone=str(zone)) if zone.startswith(("+", "-")):
            return pl.Datetime(dtype.time_unit, "UTC")
        case pl.Decimal() if (dtype.precision or 0) > _MOST_DIGITS:
            return None
        case pl.List() | pl.Array():
            inner = usable_type(dtype.inner)  # type: ignore[arg-type]
            return dtype if inner == dtype.inner else inner and pl.List(inner)
        case pl.Struct():
            fields = {field.name: usable_type(field.dtype) for field in dtype.fields}  # type: ignore[arg-type]
            usable = {name: inner for name, inner in fields.items() if inner is not None}
            return pl.Struct(usable) if len(usable) == len(fields) else None
    return dtype


def usable_columns(query: pl.LazyFrame) -> pl.LazyFrame:
    """A stream comes whole, so it is refused if any column cannot be read."""
    schema = query.collect_schema()
    for name, dtype in schema.items():
        if (usable := usable_type(dtype)) is None:
            raise DataError(unreadable(name, dtype, "the data"))
        if usable != dtype:
            query = query.with_columns(pl.nth(schema.names().index(name)).cast(usable))
    return query


def unreadable(name: str, dtype: pl.DataType, label: str) -> str:
    return f'Column "{name}" of {label} has the type {dtype}, which Polars cannot read. Save it as numbers or text.'
