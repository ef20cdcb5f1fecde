"""Keeping columns as they were: small ones are copied, and large ones are borrowed and watched."""

from __future__ import annotations

from typing import Any

import numpy as np

from linmod.errors import DataError
from linmod.sources.from_polars import NUMPY_TYPES, TIME_TYPES
from linmod.sources.libraries import origin

_WATCHED_VALUES = 128
_WATCHED_RUNS = 8


def snapshot(name: str, values: Any, copy: bool) -> tuple[Any, Watch | None]:
    """Values that stay as they are, or else a watch over them. Lists are copied whatever `copy` says."""
    if type(values) is list:
        return values.copy(), None
    if copy and type(values) is np.ndarray:
        return values.copy(), None
    library = origin(type(values))[0]
    if library == "polars":
        type_name = type(values.dtype).__name__
        if type_name in NUMPY_TYPES and not values.null_count():
            if copy:
                return values.to_numpy(writable=True), None
            if values.n_chunks() == 1:
                values = values.to_numpy()
        elif type_name not in NUMPY_TYPES and type_name not in TIME_TYPES:
            return values, None  # no other type can lie in a NumPy array's memory
        elif copy:
            return values[np.arange(len(values))], None
    elif library == "pyarrow":
        from linmod.sources import from_arrow

        if not from_arrow.is_shareable(values):
            return values, None
        if copy:
            return from_arrow.copy(values), None
    elif copy:
        return values.copy(), None
    return values, Watch(name, values)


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
            return [_image(values[:: rows // _WATCHED_VALUES | 1]), _image(values[-1:])]
        length = min(_WATCHED_VALUES // _WATCHED_RUNS, rows)
        starts = (run * (rows - length) // (_WATCHED_RUNS - 1) for run in range(_WATCHED_RUNS))
        return [_image(values[start : start + length].to_numpy()) for start in starts]


def _image(values: np.ndarray[Any, Any]) -> bytes | str:
    """Something that compares equal if the values do, NaN included, and still does after pickling."""
    if values.dtype.hasobject or values.dtype.char in "gG":  # pointers, or padding
        return repr(values.tolist())
    return (values if values.dtype.isnative else values.astype(values.dtype.newbyteorder("="))).tobytes()


def overwritten(name: str) -> DataError:
    return DataError(
        f"Column {name!r} has been changed in place since the model was given it, and large data is not copied. "
        "Fit the model again, or give it a copy of the data."
    )
