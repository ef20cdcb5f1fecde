"""Tables of the counts or weights that the levels of two factors share: dense if they are full enough, else sparse."""

from __future__ import annotations

import operator
from collections.abc import Iterator
from functools import reduce
from typing import Any, TypeAlias

import numpy as np

from linmod.arrays import Floats, Integers, slices

PairTable: TypeAlias = Any  # a two-dimensional NumPy array or a SciPy sparse array

_FEW_LEVELS = 32  # a table this narrow is dense, for it takes no more memory than some further sums by level
_CELLS_PER_PAIR = 4  # a wider one is dense only if about this share of it is filled
_LEAST_PENDING = 2**23  # rows that are set aside before a table takes them in
_CHUNK_CELLS = 2**18  # of a dense table of counts, made into floats at one time
_SPARSE_RUN = 2**16
_CACHED_ROWS = 2**15
_MOST_IN_INT32, _LOWER_HALF = 2**31 - 1, 2**32 - 1


class PairSums:
    """Sums a table while the levels are still being found.

    Unless the table is narrow, rows wait until there are enough to be worth merging, and to show how full it is.
    """

    def __init__(self) -> None:
        self._table: PairTable = None  # if dense, with room for further levels
        self._pending: list[tuple[Integers, Floats | None]] = []  # each pair of codes is the halves of one number
        self._waiting = 0
        self._type: np.dtype[Any] = np.dtype(np.uint8)  # of a dense table: the smallest, for the cache's sake

    def add(
        self, first: Integers, second: Integers, amounts: Floats | None, shape: tuple[int, int], most_count: float
    ) -> None:
        """Take in some rows' codes and amounts, which are all 1 if None.

        `shape` bounds the codes so far, and `most_count` the rows of any one pair.
        """
        self._type = np.promote_types(self._type, np.min_scalar_type(int(most_count)) if amounts is None else float)
        if min(shape) <= _FEW_LEVELS:
            self._add_to_dense(first, second, amounts, shape)
            return
        pairs = np.left_shift(first, 32, dtype=np.int64)
        pairs |= second
        self._pending.append((pairs, amounts))
        self._waiting += len(pairs)
        is_sparse = self._table is not None and not isinstance(self._table, np.ndarray)
        # The waiting rows should take no more memory than the whole table would.
        if self._waiting > min(shape[0] * shape[1], max(_LEAST_PENDING, self._table.nnz if is_sparse else 0)):
            self._merge(shape)

    def table(self, shape: tuple[int, int]) -> PairTable:
        self._merge(shape)
        return self._table[: shape[0], : shape[1]] if isinstance(self._table, np.ndarray) else self._table

    def _merge(self, shape: tuple[int, int]) -> None:
        pending, table, pairs = self._pending, self._table, self._waiting
        self._pending, self._waiting = [], 0
        if table is not None and min(shape) > _FEW_LEVELS:
            pairs += int(np.count_nonzero(table) if isinstance(table, np.ndarray) else table.nnz)
        if min(shape) <= _FEW_LEVELS or shape[0] * shape[1] <= _CELLS_PER_PAIR * pairs:
            self._table = _with_room(table, shape, self._type)
            for packed, amounts in pending:
                self._add_to_dense(packed >> 32, packed & _LOWER_HALF, amounts, shape)
            return

        from scipy.sparse import csr_array

        if table is not None:
            self._table = csr_array(table, dtype=np.float64)
            self._table.resize(shape)
        if pending:
            added = _sparse_table(pending, shape)
            self._table = added if table is None else self._table + added

    def _add_to_dense(self, first: Integers, second: Integers, amounts: Floats | None, shape: tuple[int, int]) -> None:
        self._table = _with_room(self._table, shape, self._type)
        cells, width, one = self._table.reshape(-1), self._table.shape[1], self._type.type(1)
        for rows in slices(len(first), _CACHED_ROWS):
            np.add.at(cells, first[rows] * width + second[rows], one if amounts is None else amounts[rows])


def _with_room(table: PairTable, shape: tuple[int, int], dtype: np.dtype[Any]) -> PairTable:
    """The table as a dense one of this type and at least this shape."""
    if isinstance(table, np.ndarray) and table.dtype == dtype and all(map(operator.ge, table.shape, shape)):
        return table
    grown = np.zeros([size + size // 4 * (size == max(shape)) for size in shape], dtype)
    if table is not None:
        table = table[: shape[0], : shape[1]] if isinstance(table, np.ndarray) else table.toarray()
        grown[: table.shape[0], : table.shape[1]] = table
    return grown


def _sparse_table(pending: list[tuple[Integers, Floats | None]], shape: tuple[int, int]) -> PairTable:
    """The table of these pairs of codes and their amounts. It empties the list, to free their memory."""
    from scipy.sparse import csr_array

    pairs, values = np.concatenate([each for each, _ in pending]), None
    if any(amounts is not None for _, amounts in pending):
        values = np.concatenate([np.ones(len(each)) if amounts is None else amounts for each, amounts in pending])
    pending.clear()
    if values is not None:
        return csr_array((values, ((pairs >> 32).astype(np.int32), pairs.astype(np.int32))), shape)
    # With no amounts to carry along, NumPy's sort takes a third as long as SciPy's.
    pairs.sort()
    starts = pairs.searchsorted(np.arange(shape[0] + 1) << 32)
    starts, columns = starts.astype(np.int32 if len(pairs) <= _MOST_IN_INT32 else np.int64), pairs.astype(np.int32)
    values = pairs.view(np.float64)  # their memory has served its turn
    values.fill(1.0)
    table = csr_array((values, columns, starts), shape)
    table.has_sorted_indices = True
    table.sum_duplicates()
    return table


def row_runs(*tables: PairTable) -> Iterator[slice]:
    """Runs of the tables' rows, short enough for the dense ones to be made into floats."""
    rows = tables[0].shape[0]
    widest = max((table.shape[1] for table in tables if isinstance(table, np.ndarray)), default=0)
    step = max(_CHUNK_CELLS // widest, 256) if widest else max(rows, 1)
    return slices(rows, step)


def _floats(table: PairTable, rows: slice) -> PairTable:
    if isinstance(table, np.ndarray):
        return table[rows].astype(np.float64, copy=False)
    return table if rows == slice(0, table.shape[0]) else table[rows]


def times(table: PairTable, matrix: Floats) -> Floats:
    """`table @ matrix`."""
    if not isinstance(table, np.ndarray):
        return np.asarray(table @ matrix)
    product = np.empty((len(table), *matrix.shape[1:]))
    for rows in row_runs(table):
        np.matmul(_floats(table, rows), matrix, out=product[rows])
    return product


def through(first: PairTable, scales: Floats, second: PairTable) -> PairTable:
    """`first.T @ diag(scales) @ second`, which is sparse if both are."""
    if not isinstance(first, np.ndarray) and not isinstance(second, np.ndarray):
        first, scaled = first.tocsr(), second.tocsr(copy=True)
        scaled.data *= scales.repeat(np.diff(scaled.indptr))
        # The product visits the rows in no order, so it takes as many at a time as stay in the processor's cache.
        runs = slices(len(scales), _SPARSE_RUN)
        return reduce(operator.add, (first[rows].T.tocsr() @ scaled[rows] for rows in runs))
    if not isinstance(second, np.ndarray):
        return through(second, scales, first).T
    first = first if isinstance(first, np.ndarray) else first.tocsr()
    product = np.zeros((first.shape[1], second.shape[1]))
    for rows in row_runs(first, second):
        product += _floats(first, rows).T @ (second[rows] * scales[rows, None])
    return product
