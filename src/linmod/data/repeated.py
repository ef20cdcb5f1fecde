"""A source in which each row of another appears some number of times, as frequency weights say that it does."""

from __future__ import annotations

from collections.abc import Callable, Iterator
from functools import partial
from typing import TypeVar

import numpy as np

from linmod.arrays import Integers
from linmod.data.batch import Batch
from linmod.data.memory import take
from linmod.data.source import Source

T = TypeVar("T")

ORIGIN = "(origin)"  # in a batch of copies, the column of their rows' positions in the data, if those are known
_MOST_COPIES_AT_ONCE = 2**18


class Repeated(Source):
    """`source` with each row as many times as `copies` of its batch says. The batches do not know their `start`.

    `map` makes every copy, in order. `reduce` takes a time that grows only with the logarithm of the copies, but may
    take them in another order.
    """

    def __init__(self, source: Source, copies: Callable[[Batch], Integers]) -> None:
        self._source, self._copies = source, copies
        self.kinds, self.remote = source.kinds, source.remote

    def map(self, function: Callable[[Batch], T]) -> Iterator[T]:
        for results in self._source.map(partial(_map_copies, self._copies, function)):
            yield from results

    def reduce(self, function: Callable[[Batch], T], merge: Callable[[T, T], T]) -> T:
        return self._source.reduce(partial(_reduce_copies, self._copies, function, merge), merge)

    def sample(self) -> Batch:
        batch = self._source.sample()
        return _copied(batch, np.flatnonzero(self._copies(batch)))


def _copied(batch: Batch, rows: Integers) -> Batch:
    columns = take(batch, rows).columns
    return Batch(columns if batch.start is None else columns | {ORIGIN: rows + batch.start}, len(rows), None)


def _map_copies(copies: Callable[[Batch], Integers], function: Callable[[Batch], T], batch: Batch) -> list[T]:
    ends = copies(batch).cumsum()
    total, step = int(ends.max(initial=0)), _MOST_COPIES_AT_ONCE
    runs = (np.arange(start, min(start + step, total)) for start in range(0, max(total, 1), step))
    return [function(_copied(batch, ends.searchsorted(run, side="right"))) for run in runs]


def _reduce_copies(
    copies: Callable[[Batch], Integers], function: Callable[[Batch], T], merge: Callable[[T, T], T], batch: Batch
) -> T:
    counts = copies(batch)
    if counts.sum(dtype=np.float64) <= _MOST_COPIES_AT_ONCE:
        return function(_copied(batch, np.arange(batch.rows).repeat(counts)))
    # Horner's rule on the counts' binary digits: a result merged with itself is that of twice the copies.
    highest = int(counts.max()).bit_length() - 1
    total = function(_copied(batch, np.flatnonzero(counts >> highest)))
    for digit in reversed(range(highest)):
        total = merge(total, total)
        if (rows := np.flatnonzero(counts >> digit & 1)).size:
            total = merge(total, function(_copied(batch, rows)))
    return total
