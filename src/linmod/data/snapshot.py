"""Keeping columns as they were: small ones are copied, and large ones are borrowed."""

from __future__ import annotations

from typing import Any

import numpy as np

from linmod.data.adapters.from_polars import NUMPY_TYPES, TIME_TYPES
from linmod.data.adapters.libraries import origin


def snapshot(values: Any, copy: bool) -> tuple[Any, bool]:
    """The values, and whether their owner can still write over them. Lists are copied whatever `copy` says."""
    if type(values) is list:
        return values.copy(), False
    if copy and type(values) is np.ndarray:
        return values.copy(), False
    library = origin(type(values))[0]
    if library == "polars":
        type_name = type(values.dtype).__name__
        if type_name in NUMPY_TYPES and not values.null_count():
            if copy:
                return values.to_numpy(writable=True), False
            if values.n_chunks() == 1:
                values = values.to_numpy()
        elif type_name not in NUMPY_TYPES and type_name not in TIME_TYPES:
            return values, False  # no other type can lie in a NumPy array's memory
        elif copy:
            return values[np.arange(len(values))], False
    elif library == "pyarrow":
        from linmod.data.adapters import from_arrow

        if not from_arrow.is_shareable(values):
            return values, False
        if copy:
            return from_arrow.copy(values), False
    elif copy:
        return values.copy(), False
    return values, True
