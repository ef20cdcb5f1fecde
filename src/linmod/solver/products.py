"""The two sums over rows that a fit needs: products of numeric columns, and totals by cell."""

from __future__ import annotations

from collections.abc import Sequence

import numpy as np

from linmod.arrays import Floats, Integers
from linmod.solver.double_double import DoubleDouble, Real, product_bits, sum_slice_products

_RUN = 256  # rows added one after another, before such subtotals are added
_STACKED_RUN = 512
_LONG = 2048
_NARROW = 22
_MOST_SUBTOTALS = 4096

# Once glibc has seen a block this large freed, it keeps that much memory rather than faulting it in for each fit.
np.empty(2**21)


def workspace(width: int, rows: int, double_double: bool) -> Real:
    """Room for `width` variables, followed by as many rows of zeros as make `gram` fastest."""
    if double_double:
        return DoubleDouble(np.zeros((width, rows)))
    if rows < _LONG:
        return np.empty((width, rows))
    # BLAS works in tiles of four, and rows a power of two apart would fall in the same cache sets.
    room = np.empty((width + (-width % 4 if width % 4 > 1 else 0), rows + 8))[:, :rows]
    room[width:] = 0.0
    return room


def gram(columns: Real) -> Real:
    """`columns @ columns.T`, with a variable in each row of `columns`."""
    width, rows = columns.shape
    if isinstance(columns, DoubleDouble):
        slices = columns.slices(product_bits(rows), axis=1)
        blocks = gram(slices.reshape(len(slices) * width, rows)).reshape(len(slices), width, len(slices), width)
        return sum_slice_products(lambda i, j: blocks[i, :, j])
    if width > _NARROW or rows < _LONG:
        return columns @ columns.T
    # NumPy keeps the interpreter's lock for a product with so small a result, but not for a stack of them.
    whole = rows - rows % _STACKED_RUN
    runs = columns[:, :whole].reshape(width, -1, _STACKED_RUN).transpose(1, 0, 2)
    total = np.matmul(runs, runs.transpose(0, 2, 1)).sum(axis=0)
    return total if whole == rows else total + gram(columns[:, whole:])


def totals_by_cell(cells: Integers, size: int, columns: Sequence[Real]) -> Real:
    """For each column, its sum over the rows of each of `size` cells."""
    if isinstance(columns[0], DoubleDouble):
        totals = DoubleDouble(np.empty((len(columns), size)))
        for index, column in enumerate(columns):
            slices = column.slices(52 - len(cells).bit_length(), axis=0, count=2)
            first, second, rest = totals_by_cell(cells, size, list(slices))
            totals[index] = DoubleDouble(first) + second + rest
        return totals
    # bincount adds in sequence. Dealing the rows out to lanes keeps its sums short, and so accurate.
    lanes = min(len(cells) // _RUN, _MOST_SUBTOTALS // size)
    if lanes < 2:
        return np.array([np.bincount(cells, column, size) for column in columns], np.float64)
    dealt = cells + np.tile(np.arange(0, lanes * size, size), len(cells) // lanes + 1)[: len(cells)]
    subtotals: Floats = np.array([np.bincount(dealt, column, lanes * size) for column in columns])
    return subtotals.reshape(len(columns), lanes, size).sum(axis=1)
