"""Tables of the counts or weights that the levels of two factors share: dense if they are full enough, else sparse."""

from __future__ import annotations

import operator
from collections.abc import Iterator
from functools import reduce
from typing import Any, TypeAlias

import numpy as np

from linmod.arrays import Floats, Integers

PairTable: TypeAlias = Any  # a two-dimensional NumPy array or a SciPy sparse array

_FEW_LEVELS = 32  # a table this narrow is dense, for it takes no more memory than some further sums by level
_CELLS_PER_PAIR = 4  # a wider one is dense only if about this share of it is filled
_LEAST_PENDING = 2**22  # rows that are set aside before a table takes them in
_CHUNK_CELLS = 2**18  # of a dense table of counts, made into floats at one time
_MOST_CELLS_AS_FLOATS = 2**24  # of such a table that is kept as floats
_SPARSE_RUN = 2**16
_MOST_IN_INT32 = 2**31 - 1


class PairSums:
    """Sums a table while the levels are still being found. Rows wait until there are enough to be worth merging."""

    def __init__(self) -> None:
        self._table: PairTable = None
        self._pending: list[tuple[Integers, Integers, Floats | None]] = []
        self._waiting = self._rows = 0

    def add(self, first: Integers, second: Integers, amounts: Floats | None, shape: tuple[int, int]) -> None:
        """Take in some rows' codes and amounts, which are all 1 if None. `shape` bounds the codes so far."""
        self._pending.append((first, second, amounts))
        self._waiting += len(first)
        if self._waiting > max(_LEAST_PENDING, self._held() // 2):
            self._merge(shape)

    def table(self, shape: tuple[int, int]) -> PairTable:
        self._merge(shape)
        return self._table

    def _held(self) -> int:
        return 0 if self._table is None or isinstance(self._table, np.ndarray) else int(self._table.nnz)

    def _merge(self, shape: tuple[int, int]) -> None:
        pending, table, waiting = self._pending, self._table, self._waiting
        self._pending, self._table, self._waiting, self._rows = [], None, 0, self._rows + waiting
        filled = np.count_nonzero(table) if isinstance(table, np.ndarray) and min(shape) > _FEW_LEVELS else 0
        pairs = waiting + (filled if table is None or isinstance(table, np.ndarray) else table.nnz)
        if min(shape) <= _FEW_LEVELS or shape[0] * shape[1] <= _CELLS_PER_PAIR * pairs:
            are_counts = all(amounts is None for _, _, amounts in pending) and self._rows <= _MOST_IN_INT32
            self._table = _grown(table, shape, np.int32 if are_counts else np.float64)
            cells, one = self._table.reshape(-1), self._table.dtype.type(1)
            for first, second, amounts in pending:
                np.add.at(cells, first * shape[1] + second, one if amounts is None else amounts)
            return

        from scipy.sparse import csr_array

        if table is not None:
            self._table = csr_array(table, dtype=np.float64)
            self._table.resize(shape)
        if pending:
            firsts, seconds, _ = zip(*pending, strict=True)
            codes = np.concatenate(firsts, dtype=np.int32), np.concatenate(seconds, dtype=np.int32)
            values = np.concatenate([np.ones(len(first)) if each is None else each for first, _, each in pending])
            added = csr_array((values, codes), shape)
            self._table = added if table is None else self._table + added


def _grown(table: PairTable, shape: tuple[int, int], least_type: type) -> PairTable:
    if table is None:
        return np.zeros(shape, least_type)
    table = table if isinstance(table, np.ndarray) else table.toarray()
    dtype = np.promote_types(table.dtype, least_type)
    if table.shape == shape and table.dtype == dtype:
        return table
    grown = np.zeros(shape, dtype)
    grown[: table.shape[0], : table.shape[1]] = table
    return grown


def row_runs(*tables: PairTable) -> Iterator[slice]:
    """Runs of the tables' rows, short enough for the dense ones to be made into floats."""
    rows = tables[0].shape[0]
    widest = max((table.shape[1] for table in tables if isinstance(table, np.ndarray)), default=0)
    step = max(_CHUNK_CELLS // widest, 256) if widest else max(rows, 1)
    return (slice(start, min(start + step, rows)) for start in range(0, rows, step))


def _floats(table: PairTable, rows: slice) -> PairTable:
    if isinstance(table, np.ndarray):
        return table[rows].astype(np.float64, copy=False)
    return table if rows == slice(0, table.shape[0]) else table[rows]


def for_many_products(table: PairTable) -> PairTable:
    """The table in the form that multiplies fastest, unless that would take too much memory."""
    is_small = isinstance(table, np.ndarray) and table.size <= _MOST_CELLS_AS_FLOATS
    return np.ascontiguousarray(table, np.float64) if is_small else table


def times(table: PairTable, matrix: Floats) -> Floats:
    """`table @ matrix`."""
    if not isinstance(table, np.ndarray):
        return np.asarray(table @ matrix)
    product = np.empty((len(table), *matrix.shape[1:]))
    for rows in row_runs(table):
        np.matmul(_floats(table, rows), matrix, out=product[rows])
    return product


def transposed_times(table: PairTable, matrix: Floats) -> Floats:
    """`table.T @ matrix`."""
    product = np.zeros((table.shape[1], *matrix.shape[1:]))
    for rows in row_runs(table):
        product += _floats(table, rows).T @ matrix[rows]
    return product


def through(first: PairTable, scales: Floats, second: PairTable) -> PairTable:
    """`first.T @ diag(scales) @ second`, which is sparse if both are."""
    if not isinstance(first, np.ndarray) and not isinstance(second, np.ndarray):
        first, scaled = first.tocsr(), second.tocsr(copy=True)
        scaled.data *= scales.repeat(np.diff(scaled.indptr))
        # The product visits the rows in no order, so it takes as many at a time as stay in the processor's cache.
        runs = (slice(start, start + _SPARSE_RUN) for start in range(0, len(scales), _SPARSE_RUN))
        return reduce(operator.add, (first[rows].T.tocsr() @ scaled[rows] for rows in runs))
    if not isinstance(second, np.ndarray):
        return through(second, scales, first).T
    first = first if isinstance(first, np.ndarray) else first.tocsr()
    product = np.zeros((first.shape[1], second.shape[1]))
    for rows in row_runs(first, second):
        product += _floats(first, rows).T @ (second[rows] * scales[rows, None])
    return product


def diagonal_through(table: PairTable, scales: Floats) -> Floats:
    """The diagonal of `through(table, scales, table)`."""
    if not isinstance(table, np.ndarray):
        return np.asarray(table.power(2).T @ scales)
    return sum((scales[rows] @ np.square(_floats(table, rows)) for rows in row_runs(table)), np.zeros(table.shape[1]))
