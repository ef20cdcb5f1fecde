"""Short names for the array types, and what every layer needs to know of float64."""

from collections.abc import Iterator
from typing import Any, TypeAlias

import numpy as np
from numpy.typing import NDArray

Floats: TypeAlias = NDArray[np.float64]
Integers: TypeAlias = NDArray[np.integer[Any]]
Numbers: TypeAlias = NDArray[Any]
Mask: TypeAlias = NDArray[np.bool_]

ROUNDOFF = 2.0**-52  # the gap between 1 and the next float64


def least(values: Numbers) -> Any:
    """`values.min()` as a Python number. Finding its place instead takes a quarter of the time to start."""
    return values.item(values.argmin())


def greatest(values: Numbers) -> Any:
    """The same for `values.max()`."""
    return values.item(values.argmax())


def row_norms(matrix: Floats) -> Floats:
    """Euclidean norms that hold even where the squares would overflow."""
    norms: Floats = np.hypot.reduce(matrix, axis=1, initial=0.0)
    return norms


def slices(length: int, step: int) -> Iterator[slice]:
    """Consecutive slices that cover this length."""
    return (slice(start, min(start + step, length)) for start in range(0, length, step))
