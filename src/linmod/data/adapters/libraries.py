"""Telling which library an object comes from, without importing any."""

from __future__ import annotations

import functools
from collections.abc import Callable

_LIBRARIES = frozenset({"numpy", "polars", "pandas", "pyarrow", "duckdb", "dask", "pyspark"})


def _origin(cls: type) -> tuple[str, str]:
    """The library and name of the nearest class that one of them defines, so that subclasses are recognised."""
    for base in cls.__mro__:
        library = base.__module__.partition(".")[0].lstrip("_")
        if library in _LIBRARIES:
            return library, base.__name__
    return "", cls.__name__


origin: Callable[[type], tuple[str, str]] = functools.lru_cache(256)(_origin)
