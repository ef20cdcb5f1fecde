"""Memory for blocks of rows, which is used again from block to block and from fit to fit.

The system takes large freed arrays back, and a new one must then be mapped in page by page, which can take as long as
the arithmetic on it.
"""

from __future__ import annotations

import math
import weakref
from collections import deque

import numpy as np

from linmod.arrays import Floats
from linmod.solver.double_double import DoubleDouble, Reals
from linmod.solver.products import LONG, fastest_width

_LEAST_KEPT, _MOST_KEPT = 2**17, 2**21  # numbers in a buffer: a smaller is cheap to make, a larger is much to hold idle
_LINE = 8  # numbers in a cache line

# Shared by the threads, since those of a pass end with it. A deque's `pop` and `append` need no lock.
_spare: deque[Floats] = deque(maxlen=4)


def workspace(width: int, rows: int, double_double: bool) -> Reals:
    """Room for `width` variables, followed by as many rows of zeros as make `products.gram` fastest."""
    if double_double:
        return DoubleDouble(workspace(width, rows, False)[:width], workspace(width, rows, False)[:width])
    if rows < LONG:
        return np.empty((width, rows))
    padded_width = fastest_width(width)
    # Each row starts a cache line. An odd number of lines apart, they fall in different cache sets.
    stride = (math.ceil(rows / _LINE) | 1) * _LINE
    room = _borrow(padded_width * stride).reshape(padded_width, stride)[:, :rows]
    room[width:] = 0.0
    return room


def _borrow(size: int) -> Floats:
    """An uninitialised array, whose memory becomes spare when neither it nor any view of it is left."""
    if not _LEAST_KEPT <= size <= _MOST_KEPT:
        return _aligned(size)
    try:
        buffer = _spare.pop()
    except IndexError:
        buffer = _aligned(size)
    if len(buffer) < size:
        buffer = _aligned(size)
    # Views of a slice would refer straight to `buffer`. Through a memoryview, they keep the loan alive instead.
    loan = np.frombuffer(buffer.data, np.float64, size)
    weakref.finalize(loan, _spare.append, buffer)
    return loan


def _aligned(size: int) -> Floats:
    """An array that starts a cache line. Otherwise each of the widest loads reads two, which costs BLAS a fifth."""
    room = np.empty(size + _LINE)
    start = -room.ctypes.data // room.itemsize % _LINE
    return room[start : start + size]
