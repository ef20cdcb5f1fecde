"""The first pass of a fit with absorbed effects: it finds the levels, and sums by level and by pair of levels.

Threads or workers turn batches into `LevelRows`. One table of sums takes those in, in row order, since a table for
each batch would be as large as the levels are many.
"""

from __future__ import annotations

import itertools
from collections.abc import Iterator
from functools import partial
from typing import NamedTuple

import numpy as np

from linmod.arrays import Floats
from linmod.basis.block import Block
from linmod.basis.working_basis import Basis
from linmod.data import Batch, Factor, Source
from linmod.design.absorbed_levels import AbsorbedLevels
from linmod.design.model_frame import ModelFrame
from linmod.errors import DataError
from linmod.fitting.absorbed.level_rows import LevelRows, Run, add_by_level, in_runs
from linmod.fitting.cross_products import CrossProducts
from linmod.solver.absorb.level_graph import PairTables
from linmod.solver.absorb.pair_tables import PairSums

_EXACT_INTEGERS = 2.0**53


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
    cross_products: CrossProducts | None = None

    def blocks() -> Iterator[Run]:
        nonlocal cross_products
        for own_products, parts in source.map(partial(_batch_rows, basis, source.remote)):
            cross_products = own_products if cross_products is None else cross_products + own_products
            for rows in parts:
                yield Run(levels.add(rows.keys), rows.values, rows.weights, rows.copies)

    for run in in_runs(blocks(), lambda: max(levels.sizes)):
        codes, sizes, amounts = run.codes, levels.sizes, [run.copies, run.weights][: len(tables)]
        columns = [*run.values, *(np.ones(len(codes[0])) if each is None else each for each in amounts)]
        for factor, size in enumerate(sizes):
            if size > totals[factor].shape[1]:
                totals[factor] = _widened(totals[factor], size + size // 2)
            add_by_level(totals[factor][:, :size], codes[factor], columns)
        for first, second in pairs:
            most = min(totals[each][width, : sizes[each]].max(initial=0) for each in (first, second))
            for own, amount in zip(tables, amounts, strict=True):
                own[first, second].add(codes[first], codes[second], amount, (sizes[first], sizes[second]), most)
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
