"""The first pass of a fit with absorbed effects: it finds the levels, and sums by level and by pair of levels.

Threads or workers turn batches into `LevelRows`. One table of sums takes those in, in row order, since a table for
each batch would be as large as the levels are many.
"""

from __future__ import annotations

import itertools
from collections.abc import Sequence
from functools import partial
from typing import NamedTuple

import numpy as np

from linmod.arrays import Floats, Integers
from linmod.basis.block import Block
from linmod.basis.working_basis import Basis
from linmod.data import Batch, Column, Factor, Source
from linmod.data.memory import gather, without_unused
from linmod.design.absorbed_levels import AbsorbedLevels, distinct_rows
from linmod.design.model_frame import ModelFrame
from linmod.errors import DataError
from linmod.fitting.cross_products import CrossProducts
from linmod.solver.absorb.level_graph import PairTables
from linmod.solver.absorb.pair_tables import PairSums
from linmod.solver.double_double import rounded
from linmod.solver.products import totals_by_cell

_EXACT_INTEGERS = 2.0**53
_ROWS_PER_LEVEL = 4  # with so many in a block, its sums by level are quicker to make whole than row by row


class LevelRows(NamedTuple):
    """The observations of a block, or its sums over those that are in the same levels."""

    keys: Sequence[Column]  # the absorbed variables
    values: Floats  # the working columns times the weights
    weights: Floats | None  # None if they are the copies
    copies: Floats | None  # None if each is one row

    @classmethod
    def of(cls, block: Block, keys: Sequence[Column]) -> LevelRows:
        """It may share the block's memory."""
        frame = block.frame
        values, weights, copies = rounded(block.dense), frame.weights, frame.frequency
        if frame.used is not None or (weights is not None and not weights.all()):
            rows = np.flatnonzero(frame.used_weights())
            keys, values = [gather(each, rows) for each in keys], values.take(rows, axis=1)
            weights, copies = (None if each is None else each[rows] for each in (weights, copies))
        if weights is not None:
            values = values * weights
        weights, copies = (None if each is None else np.asarray(each, np.float64) for each in (weights, copies))
        return cls(keys, values, None if frame.weights is frame.frequency else weights, copies)

    def collapsed(self) -> LevelRows:
        """As small as it can be made, for sending from a worker."""
        cells, examples = distinct_rows(self.keys)
        size = len(examples)
        weights = None if self.weights is None else np.bincount(cells, self.weights, size).astype(np.float64)
        copies = np.bincount(cells, self.copies, size).astype(np.float64)
        keys = [without_unused(gather(each, examples)) for each in self.keys]
        values = np.array([np.bincount(cells, each, size) for each in self.values], np.float64)
        return LevelRows(keys, values, weights, None if self.copies is None and size == len(cells) else copies)


def add_by_level(totals: Floats, codes: Integers, size: int, values: Sequence[Floats]) -> None:
    """Add each of `values` to its row of `totals`, at the codes, which are under `size`."""
    if 0 < size * _ROWS_PER_LEVEL <= len(codes):
        totals[:, :size] += totals_by_cell(codes, size, values)
    else:
        for total, column in zip(totals, values, strict=True):
            np.add.at(total, codes, column)


class LevelSums(NamedTuple):
    """Each list has an entry for each absorbed factor."""

    cross_products: CrossProducts  # of the working columns as they are
    levels: AbsorbedLevels
    sums: list[Floats]  # a row for each working column, and a column for each level
    counts: list[Floats]
    weights: list[Floats]
    pair_counts: PairTables
    pair_weights: PairTables


def sum_by_level(basis: Basis, source: Source) -> LevelSums:
    levels, width = AbsorbedLevels(basis.schema.terms), basis.cell_sums.size
    is_weighted = basis.schema.specification.weights is not None
    totals = [np.zeros((width + 1 + is_weighted, 0)) for _ in levels.sizes]  # the sums, the counts, any weights
    pairs = list(itertools.combinations(range(len(totals)), 2))
    tables = [{pair: PairSums() for pair in pairs} for _ in range(1 + is_weighted)]
    cross_products = None
    for own_products, blocks in source.map(partial(_batch_rows, basis, source.remote)):
        cross_products = own_products if cross_products is None else cross_products + own_products
        for rows in blocks:
            codes, sizes = levels.add(rows.keys), levels.sizes
            amounts = [rows.copies, rows.weights][: len(tables)]
            columns = [*rows.values, *(np.ones(len(codes[0])) if each is None else each for each in amounts)]
            for factor, size in enumerate(sizes):
                if size > (room := totals[factor].shape[1]):
                    totals[factor] = _widened(totals[factor], max(size, 2 * room))
                add_by_level(totals[factor], codes[factor], size, columns)
            for own, amount in zip(tables, amounts, strict=True):
                for first, second in pairs:
                    own[first, second].add(codes[first], codes[second], amount, (sizes[first], sizes[second]))
    assert cross_products is not None
    levels.trim()
    sizes = levels.sizes
    totals = [each[:, :size] for each, size in zip(totals, sizes, strict=True)]
    finished = [{pair: own[pair].table((sizes[pair[0]], sizes[pair[1]])) for pair in pairs} for own in tables]
    sums, counts, weights = ([each[rows] for each in totals] for rows in (slice(width), width, -1))
    return LevelSums(cross_products, levels, sums, counts, weights, finished[0], finished[-1])


def _widened(totals: Floats, size: int) -> Floats:
    wider = np.zeros((len(totals), size))  # the system gives no memory to the zeros until they are written to
    wider[:, : totals.shape[1]] = totals
    return wider


@np.errstate(all="ignore")
def _batch_rows(basis: Basis, is_remote: bool, batch: Batch) -> tuple[CrossProducts, list[LevelRows]]:
    total, parts = None, []
    for block in map(Block.all_dense, basis.blocks(batch)):
        _check_keys(basis, block.frame)
        rows = LevelRows.of(block, block.frame.absorbed)
        parts.append(rows.collapsed() if is_remote else rows)
        sums = CrossProducts.of(block, block.frame.weights)
        total = sums if total is None else total + sums
    assert total is not None
    return total, parts


def _check_keys(basis: Basis, frame: ModelFrame) -> None:
    """Integers with gaps, or from a streamed text file, are read as floats, in which long IDs would fall together."""
    for variable, column in zip(basis.schema.specification.absorbed, frame.absorbed, strict=True):
        if not isinstance(column, Factor) and column.dtype.kind == "f" and (np.abs(column) >= _EXACT_INTEGERS).any():
            raise DataError(
                f"{variable.label} has IDs of over 15 digits, which floats cannot tell apart. "
                "Store it as text, or as integers without missing values."
            )
