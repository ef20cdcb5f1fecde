"""Which fold each row is in, worked out from the seed as each batch passes, so that memory stays bounded."""

from __future__ import annotations

from abc import ABC, abstractmethod
from collections.abc import Iterator
from functools import partial
from itertools import accumulate, pairwise

import numpy as np

from linmod.arrays import Integers, Mask
from linmod.data import Batch
from linmod.data.codes import encode_numbers
from linmod.data.hashing import Keys, lasting_keys_of, mixed
from linmod.data.memory import take
from linmod.design.model_frame import FrameBuilder, ModelFrame
from linmod.errors import LinmodError
from linmod.fit import Fit
from linmod.printing.phrases import counted

_TILE = 2**14  # about how many rows are shuffled together
_MOST_ROWS_REMEMBERED = 2**22
_MOST_CLUSTERS_FOR_LOO = 1000


class Folds(ABC):
    """Deals the observations into `count` folds. It holds no rows, so it can be sent to a cluster."""

    count: int

    @abstractmethod
    def __call__(self, batch: Batch) -> Integers:
        """The fold of each row, or -1 if the row is not used or has weight zero."""

    def split(self, batch: Batch) -> Iterator[tuple[int, Batch]]:
        """Each fold that has rows in the batch, with those rows."""
        folds = self(batch)
        ends = np.bincount(folds + 1).cumsum().tolist()
        order = folds.astype(np.min_scalar_type(-self.count)).argsort(kind="stable")  # a radix sort, on narrow types
        for fold, (start, stop) in enumerate(pairwise(ends)):
            if stop > start:
                yield fold, _some_rows(batch, order[start:stop])

    def training_rows(self, fold: int, observations_only: bool, batch: Batch) -> Batch:
        folds = self(batch)
        return _some_rows(batch, np.flatnonzero((folds != fold) & (folds >= 0) if observations_only else folds != fold))


def _some_rows(batch: Batch, rows: Integers) -> Batch:
    part = take(batch, rows)
    part.start = None  # so that no message names the wrong row
    return part


class RowFolds(Folds):
    """The observations are numbered in order and cut into tiles, each of which is dealt evenly and shuffled."""

    def __init__(self, fit: Fit, count: int, seed: int) -> None:
        source, self.count, self._seed, self._total = fit.data("cv()")[1], count, seed, fit.nobs
        if count > self._total:
            raise LinmodError(f"{counted(self._total, 'row')} cannot make {count:,} folds. Use fewer, or folds='loo'.")
        self._tile = -(-_TILE // count) * count
        self._dealt: dict[int, Integers] = {}  # the first few tiles, since every pass asks for them again
        self._builder = fit.schema.builder if self._total < fit.counts.rows else None  # None if every row counts
        self._before: dict[int | None, int] = {}  # the number of observations before each batch, by its start
        if self._builder:
            starts, sizes = zip(*source.map(partial(_start_and_size, self._builder)), strict=True)
            self._before = dict(zip(starts, accumulate(sizes, initial=0), strict=False))

    def __call__(self, batch: Batch) -> Integers:
        if self._builder is None:
            return self._by_values(batch) if batch.start is None else self._by_number(batch.start, batch.rows)
        observed, folds = _observed(self._builder.frame(batch)), np.full(batch.rows, -1)
        if batch.start is None:
            folds[observed] = self._by_values(batch)[observed]
        elif size := int(np.count_nonzero(observed)):
            folds[observed] = self._by_number(self._before[batch.start], size)
        return folds

    def _by_number(self, first: int, size: int) -> Integers:
        tiles = range(first // self._tile, (first + size - 1) // self._tile + 1)
        dealt = [self._deal(tile) for tile in tiles] or [np.empty(0, np.intp)]
        return np.concatenate(dealt)[first % self._tile :][:size]

    def _deal(self, tile: int) -> Integers:
        if (folds := self._dealt.get(tile)) is None:
            order = _generator(self._seed, tile).permutation(min(self._tile, self._total - tile * self._tile))
            folds = (order % self.count).astype(np.min_scalar_type(-self.count - 1))
            if tile * self._tile < _MOST_ROWS_REMEMBERED:
                self._dealt[tile] = folds
        return folds

    def _by_values(self, batch: Batch) -> Integers:
        """On a cluster rows have no number, and may not even come in the same order twice."""
        keys: Keys = np.full(batch.rows, np.random.SeedSequence(self._seed).generate_state(1, np.uint64)[0])
        for name in sorted(batch.columns):
            keys = mixed(keys ^ lasting_keys_of(batch.columns[name]))
        # Equal rows are dealt out in turn. Otherwise data with few distinct rows would have few distinct folds.
        order = keys.argsort()
        repeats, ordered = np.empty(batch.rows, np.intp), keys[order]
        repeats[order] = np.arange(batch.rows) - ordered.searchsorted(ordered)
        return ((keys >> 2).astype(np.intp) + repeats) % self.count


class ClusterFolds(Folds):
    """Whole clusters are dealt, largest first, so that the folds get as many clusters and about as many rows.

    A `count` of None gives each cluster a fold of its own.
    """

    def __init__(self, fit: Fit, count: int | None, seed: int) -> None:
        self._builder, name = fit.schema.builder, fit.options.clusters[0]
        self._keys, sizes = _pooled(fit.data("cv()")[1].reduce(partial(_cluster_sizes, self._builder), _merge_sizes))
        self.count = count or len(sizes)
        if self.count > len(sizes):
            raise LinmodError(
                f"Folds keep clusters together, and the {len(sizes):,} of {name} cannot make {count:,} folds. "
                "Use fewer, or folds='loo' to leave out one cluster at a time."
            )
        if count is None and self.count > _MOST_CLUSTERS_FOR_LOO:
            raise LinmodError(
                f"Leaving out each of the {self.count:,} clusters of {name} would take as many fits. "
                "Give a number of folds, such as 10; they keep clusters together too."
            )
        generator, rounds = _generator(seed, 0), -(-len(sizes) // self.count)
        order = np.lexsort((generator.permutation(len(sizes)), -sizes))
        self._folds = np.empty(len(sizes), np.intp)
        self._folds[order] = generator.random_sample((rounds, self.count)).argsort().ravel()[: len(sizes)]

    def __call__(self, batch: Batch) -> Integers:
        frame = self._builder.frame(batch)
        # Rows that do not count may have a key that is not known.
        found = self._folds.take(self._keys.searchsorted(_cluster_keys(frame)), mode="clip")
        return np.where(_observed(frame), found, -1)


_Sizes = list[tuple[Integers, Integers]]  # parts, each with distinct keys and their numbers of rows


def _cluster_sizes(builder: FrameBuilder, batch: Batch) -> _Sizes:
    frame = builder.frame(batch)
    observed = _observed(frame)
    return [_pooled([(_cluster_keys(frame)[observed], frame.copies()[observed].astype(np.intp))])]


def _merge_sizes(left: _Sizes, right: _Sizes) -> _Sizes:
    """Parts are pooled only once they outweigh the first, so that merging costs little however many clusters."""
    first, *rest = parts = left + right
    return [_pooled(parts)] if sum(len(keys) for keys, _ in rest) > len(first[0]) else parts


def _pooled(parts: _Sizes) -> tuple[Integers, Integers]:
    keys, sizes = map(np.concatenate, zip(*parts, strict=True))
    distinct, groups = encode_numbers(keys)
    return distinct, np.bincount(groups, sizes).astype(np.intp)


def _cluster_keys(frame: ModelFrame) -> Integers:
    return lasting_keys_of(frame.clusters[0])


def _observed(frame: ModelFrame) -> Mask:
    return frame.used_weights() > 0


def _start_and_size(builder: FrameBuilder, batch: Batch) -> tuple[int | None, int]:
    return batch.start, int(np.count_nonzero(_observed(builder.frame(batch))))


def _generator(seed: int, stream: int) -> np.random.RandomState:
    # Unlike those of a Generator, these methods give the same numbers in every version of NumPy.
    return np.random.RandomState(np.random.PCG64([seed, stream]))
