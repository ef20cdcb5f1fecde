"""The two sums over rows that a fit needs: products of numeric columns, and totals by cell."""

from __future__ import annotations

import copy
import itertools
from collections.abc import Iterable, Iterator
from functools import lru_cache
from typing import Any, overload

import numpy as np

from linmod.arrays import Floats, Integers, Mask
from linmod.blas import has_small_matrix_kernels
from linmod.solver.double_double import DoubleDouble, Precision, Reals, product_bits, rounded, sum_slice_products

_RUN = 256  # rows added one after another, before such subtotals are added
_STACKED_RUN = 512  # the same, in a stack of matrix products
LONG = 2048  # with fewer rows than this, the plainest way is the fastest
_NARROW = 22  # the most columns whose cross-products are too few for NumPy to release the interpreter's lock
_LEAST_SPARSE_ROWS = 16_384  # fewer do not repay SciPy's overhead
# OpenBLAS's small-matrix kernels take a result of up to 1,200 numbers, and the last strip may be half as wide again.
_STRIP, _MOST_IN_STRIPS = 8, 100
_CACHED_NUMBERS = 2**20
_MOST_SUBTOTALS = 4096  # so that the subtotals by cell stay in the processor's cache


def gram(columns: Precision) -> Precision:
    """`columns @ columns.T`, with a variable in each row of `columns`."""
    width, rows = columns.shape
    if isinstance(columns, DoubleDouble):
        slices = columns.slices(product_bits(rows), axis=1)
        blocks = gram(slices.reshape(len(slices) * width, rows)).reshape(len(slices), width, len(slices), width)
        return sum_slice_products(lambda i, j: blocks[i, :, j])
    if rows < LONG or (width > _NARROW and not _suits_strips(width)):
        return columns @ columns.T
    # NumPy keeps the interpreter's lock for a product with a small result, but not for a stack of them.
    runs, whole = _stacked_runs(columns)
    total = _gram_in_strips(runs) if _suits_strips(width) else (runs @ runs.mT).sum(axis=0)
    return total if whole == rows else total + gram(columns[:, whole:])


def dot_in_runs(columns: Floats, values: Floats) -> Floats:
    """`columns @ values`. One long sum of repeated values would round the same way too often."""
    runs, whole = _stacked_runs(columns)
    subtotals = runs @ values[:whole].reshape(-1, _STACKED_RUN, 1)
    totals: Floats = subtotals.sum(axis=0)[:, 0] + columns[:, whole:] @ values[whole:]
    return totals


def _stacked_runs(columns: Floats) -> tuple[Floats, int]:
    """A view of the whole runs of rows as a stack, and the number of rows in them."""
    width, rows = columns.shape
    whole = rows - rows % _STACKED_RUN
    return columns[:, :whole].reshape(width, -1, _STACKED_RUN).transpose(1, 0, 2), whole


def fastest_width(width: int) -> int:
    """To how many variables `gram` is best padded with zeros. The symmetric routine works in tiles of four."""
    return width if width % 4 < 2 or _suits_strips(width) else width + -width % 4


def _suits_strips(width: int) -> bool:
    return width <= _MOST_IN_STRIPS and has_small_matrix_kernels()


def _gram_in_strips(runs: Floats) -> Floats:
    """The sum of `run @ run.T`, with its upper triangle taken in strips that suit the small-matrix kernels."""
    if runs.size > _CACHED_NUMBERS:  # each strip reads the rows again, which must not be from memory
        half = len(runs) // 2
        return _gram_in_strips(runs[:half]) + _gram_in_strips(runs[half:])
    width = runs.shape[1]
    total = np.empty((width, width))
    # NumPy gives a matrix times its own transpose to the symmetric routine, which has no such kernel and takes three
    # times as long. Leaving out the first column makes every strip a general product.
    total[0, 0] = np.vecdot(runs[:, 0], runs[:, 0]).sum()
    for left, right in itertools.pairwise([1, *range(_STRIP, width - _STRIP // 2, _STRIP), width]):
        total[:right, left:right] = (runs[:, :right] @ runs[:, left:right].mT).sum(axis=0)
    return np.where(_lower_triangle(width), total.T, total)


@lru_cache(maxsize=16)
def _lower_triangle(width: int) -> Mask:
    return np.tri(width, dtype=bool)


@overload
def totals_by_cell(cells: Integers, size: int, columns: Iterable[Floats]) -> Floats: ...
@overload
def totals_by_cell(cells: Integers, size: int, columns: Iterable[Reals]) -> Reals: ...
def totals_by_cell(cells: Integers, size: int, columns: Iterable[Reals]) -> Reals:
    """For each column, its sum over the rows of each of `size` cells. The columns are all in one precision.

    In float64 they are taken one at a time, so that each can be made when needed and summed while it is in the cache.
    """
    remaining = iter(columns)
    head = next(remaining)
    if not isinstance(head, DoubleDouble):
        return _float_totals(cells, size, map(rounded, itertools.chain([head], remaining)))
    columns = [head, *remaining]
    totals = DoubleDouble(np.empty((len(columns), size)))
    for index, column in enumerate(columns):
        assert isinstance(column, DoubleDouble)
        slices = column.slices(52 - len(cells).bit_length(), axis=0, count=2)
        first, second, rest = _float_totals(cells, size, list(slices))
        totals[index] = DoubleDouble(first) + second + rest
    return totals


def _float_totals(cells: Integers, size: int, columns: Iterable[Floats]) -> Floats:
    # Dealing the rows out to lanes keeps the sums short, and so accurate.
    lanes = min(len(cells) // _RUN, _MOST_SUBTOTALS // size)
    if lanes < 2:
        return _totals_at_once(cells, size, columns)
    dealt = cells + _lane_starts(len(cells), lanes, size)
    subtotals = _totals_at_once(dealt, lanes * size, columns)
    totals: Floats = subtotals.reshape(-1, lanes, size).sum(axis=1)
    return totals


@lru_cache(maxsize=4)
def _lane_starts(rows: int, lanes: int, size: int) -> Integers:
    return np.tile(np.arange(0, lanes * size, size, dtype=np.int32), rows // lanes + 1)[:rows]


def _totals_at_once(cells: Integers, size: int, columns: Iterable[Floats]) -> Floats:
    if len(cells) < _LEAST_SPARSE_ROWS:
        return np.array([np.bincount(cells, column, size) for column in columns], np.float64)
    return np.array(list(write_totals(cells, size, columns, map(np.empty, itertools.repeat(size)))))


def write_totals(cells: Integers, size: int, columns: Iterable[Floats], rooms: Iterable[Floats]) -> Iterator[Floats]:
    """Write each column's totals by cell to the next room, and yield that while it is in the processor's cache.

    There are no subtotals, so the cells should have few rows each.
    """
    if len(cells) < _LEAST_SPARSE_ROWS:
        for column, room in zip(columns, rooms, strict=False):
            room[:] = np.bincount(cells, column, size)
            yield room
        return
    # A sparse row adds up its repeated entries as it is made dense. That gives bincount's bits in under half the
    # time, and without the interpreter's lock.
    if cells.min() < 0 or cells.max() >= size:
        raise IndexError("a cell is out of range")  # SciPy would write there
    row = copy.copy(_sparse_row(size))
    row.indices, row.indptr = cells, np.array([0, len(cells)], np.int32)
    for column, room in zip(columns, rooms, strict=False):
        row.data = np.asarray(column, np.float64)
        row.toarray(out=room[None])
        yield room


@lru_cache(maxsize=16)
def _sparse_row(size: int) -> Any:
    """An empty one to copy, since SciPy's constructor takes as long as the sums of three columns."""
    from scipy.sparse import csr_array

    return csr_array((1, size))
