"""Rows on their way to the sums by level: made a block at a time, and summed in long runs.

A column's sums stay in the processor's cache only while no other column is summed, and bringing them in costs as much
as adding a row to each level. So a run should have several rows for each level, where a block may have far under one.
"""

from __future__ import annotations

from collections.abc import Callable, Iterable, Iterator, Sequence
from itertools import repeat
from typing import NamedTuple

import numpy as np

from linmod.arrays import Floats, Integers, slices
from linmod.basis.block import Block
from linmod.data import Column
from linmod.data.memory import gather, without_unused
from linmod.design.absorbed_levels import distinct_rows
from linmod.solver.double_double import rounded
from linmod.solver.products import totals_by_cell, write_totals

_ROWS_PER_LEVEL = 2  # in a run
_LEAST_RUN, _MOST_RUN = 2**17, 2**21
_MOST_IN_RUN = 2**23  # numbers
_SUBTOTAL_ROWS, _FEW_LEVELS = 2**17, 2**13


class LevelRows(NamedTuple):
    """Some observations, or their sums over those that are in the same levels."""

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


class Run(NamedTuple):
    """`LevelRows` with the codes of each absorbed factor in place of the keys."""

    codes: Sequence[Integers]
    values: Floats
    weights: Floats | None
    copies: Floats | None


def in_runs(blocks: Iterable[Run], most_levels: Callable[[], int]) -> Iterator[Run]:
    """The same rows in longer runs, each of which takes over the memory of the one before.

    `most_levels` tells the levels of the largest factor, which may grow meanwhile.
    """
    codes, values, length = np.empty((0, 0), np.intp), np.empty((0, 0)), 0
    waiting: list[Run] = []
    for block in blocks:
        width, rows = block.values.shape
        if waiting and length + rows > values.shape[1]:
            yield _joined(waiting, codes[:, :length], values[:, :length])
            waiting, length = [], 0
        if not waiting:
            if rows >= most_levels():
                yield block
                continue
            wanted = min(max(_ROWS_PER_LEVEL * most_levels(), _LEAST_RUN), _MOST_RUN, _MOST_IN_RUN // width)
            if (room := max(wanted, rows)) > 1.5 * values.shape[1] or rows > values.shape[1]:
                codes, values = np.empty((len(block.codes), room), np.intp), np.empty((width, room))
        # Copies leave this block's memory to a later one, which saves more time than they take.
        span, length = slice(length, length + rows), length + rows
        for own, block_codes in zip(codes, block.codes, strict=True):
            own[span] = block_codes
        values[:, span] = block.values
        waiting.append(block._replace(codes=(), values=values[:, span]))
    if waiting:
        yield _joined(waiting, codes[:, :length], values[:, :length])


def _joined(blocks: Sequence[Run], codes: Integers, values: Floats) -> Run:
    weights = [block.weights for block in blocks if block.weights is not None]
    copies = None
    if any(block.copies is not None for block in blocks):
        copies = np.concatenate([np.ones(b.values.shape[1]) if b.copies is None else b.copies for b in blocks])
    return Run(list(codes), values, np.concatenate(weights) if weights else None, copies)


def add_by_level(totals: Floats, codes: Integers, columns: Sequence[Floats]) -> None:
    """Add each column to its row of `totals`, which has an entry for each level."""
    size = totals.shape[1]
    if not 0 < size <= len(codes):  # a subtotal for every level would cost more than the rows
        for total, column in zip(totals, columns, strict=True):
            np.add.at(total, codes, column)
    elif size > _FEW_LEVELS:
        for total, subtotal in zip(totals, write_totals(codes, size, columns, repeat(np.empty(size))), strict=True):
            np.add(total, subtotal, out=total)
    else:  # subtotals keep the sums short, and so accurate
        for rows in slices(len(codes), _SUBTOTAL_ROWS):
            totals += totals_by_cell(codes[rows], size, [column[rows] for column in columns])
