"""Keeping columns as they were: small ones are copied, and large ones are borrowed and watched."""

from __future__ import annotations

import sys
from typing import Any

import numpy as np

from linmod.errors import DataError
from linmod.sources.from_polars import NUMPY_TYPES, TIME_TYPES

COPY_ROWS = 1 << 15  # copying this many numbers takes about ten microseconds
_WATCHED_VALUES = 256
_WATCHED_RUNS = 8


def is_instance(value: object, module: str, *classes: str) -> bool:
    """`isinstance` without an import: nobody holds an object of a library that is not loaded."""
    library = sys.modules.get(module)
    return library is not None and isinstance(value, tuple(getattr(library, name, ()) for name in classes))


class Watch:
    """A sample of borrowed values, to tell when their owner has written over them."""

    def __init__(self, name: str, values: Any) -> None:
        self._name = name
        self._values = values
        self._seen = self._look()

    def check(self) -> None:
        if self._look() != self._seen:
            raise overwritten(self._name)

    def _look(self) -> list[bytes | str]:
        values, rows = self._values, len(self._values)
        if isinstance(values, np.ndarray):
            parts = [values[:: rows // _WATCHED_VALUES | 1], values[-1:]]
        else:
            length = min(_WATCHED_VALUES // _WATCHED_RUNS, rows)
            starts = (run * (rows - length) // (_WATCHED_RUNS - 1) for run in range(_WATCHED_RUNS))
            parts = [values[start : start + length].to_numpy() for start in starts]
        return [
            repr(part.tolist()) if part.dtype.hasobject else part.astype(part.dtype.newbyteorder("=")).tobytes()
            for part in parts
        ]


def overwritten(name: str) -> DataError:
    return DataError(
        f"Column {name!r} has been changed in place since the model was given it, and large columns are not copied. "
        "Fit the model again, or give it a copy of the data."
    )


def snapshot(name: str, values: Any) -> tuple[Any, Watch | None]:
    """Values that stay as they are, or else a watch over them.

    `values` is a list, a NumPy array, a Polars series or a pandas extension array.
    """
    if type(values) is list:
        return values.copy(), None
    if type(values).__name__ == "Series":
        type_name = type(values.dtype).__name__
        if type_name not in NUMPY_TYPES and type_name not in TIME_TYPES:
            return values, None  # only these types can lie in a NumPy array's memory
        is_plain = type_name in NUMPY_TYPES and not values.null_count()
        if len(values) <= COPY_ROWS:
            return values.to_numpy(writable=True) if is_plain else values.gather(np.arange(len(values))), None
        if is_plain and values.n_chunks() == 1:
            values = values.to_numpy()
    elif len(values) <= COPY_ROWS:
        return values.copy(), None
    return values, Watch(name, values)
