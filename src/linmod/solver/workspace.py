"""Memory for blocks of rows, which is used again from block to block and from fit to fit.

The system takes large freed arrays back, and a new one must then be mapped in page by page, which can take as long as
the arithmetic on it.
"""

from __future__ import annotations

import weakref
from collections import deque

import numpy as np

from linmod.arrays import Floats
from linmod.solver.double_double import DoubleDouble, Reals, rounded
from linmod.solver.products import LONG

_LEAST_KEPT, _MOST_KEPT = 2**17, 2**21  # numbers in a buffer: a smaller is cheap to make, a larger is much to hold idle

# Shared by the threads, since those of a pass end with it. A deque's `pop` and `append` need no lock.
_spare: deque[Floats] = deque(maxlen=4)


def workspace(width: int, rows: int, double_double: bool) -> Reals:
    """Room for `width` variables, followed by as many rows of zeros as make `products.gram` fastest."""
    if double_double:
        both = rounded(workspace(2 * width, rows, False))
        return DoubleDouble(both[:width], both[width : 2 * width])
    if rows < LONG:
        return np.empty((width, rows))
    # BLAS works in tiles of four, and rows a power of two apart would fall in the same cache sets.
    padded_width, stride = width + (-width % 4 if width % 4 > 1 else 0), rows + 8
    room = _borrow(padded_width * stride).reshape(padded_width, stride)[:, :rows]
    room[width:] = 0.0
    return room


def _borrow(size: int) -> Floats:
    """An uninitialised array, whose memory becomes spare when neither it nor any view of it is left."""
    if not _LEAST_KEPT <= size <= _MOST_KEPT:
        return np.empty(size)
    try:
        buffer = _spare.pop()
    except IndexError:
        buffer = np.empty(size)
    if len(buffer) < size:
        buffer = np.empty(size)
    # Views of a slice would refer straight to `buffer`. Through a memoryview, they keep the loan alive instead.
    loan = np.frombuffer(buffer.data, np.float64, size)
    weakref.finalize(loan, _spare.append, buffer)
    return loan
