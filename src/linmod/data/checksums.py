"""Noticing that rows have changed between one reading and the next."""

from __future__ import annotations

from collections.abc import Callable, Iterator, Mapping

import numpy as np
from xxhash import xxh3_64, xxh3_64_intdigest

from linmod.arrays import Numbers
from linmod.data.batch import Batch, Column, Factor, Kind
from linmod.data.hashing import keys_of, lasting_keys_of, mixed
from linmod.data.text_levels import MOST_PLAIN_LEVELS
from linmod.errors import data_changed

_NOISY_BITS = 28  # of a float's 52
_ODD = np.uint64(0x9E3779B97F4A7C15)


class Checksums:
    """A hash of each span of one column's rows, as it was first read. It depends on every bit and on the order."""

    def __init__(self) -> None:
        self._hashes: dict[tuple[int, int], int] = {}

    @property
    def is_started(self) -> bool:
        return bool(self._hashes)

    def check(self, start: int, stop: int, column: Column) -> None:
        """Record these rows if they are new, and otherwise raise unless they are as recorded."""
        self.check_hash(start, stop, _factor_hash(column) if isinstance(column, Factor) else _hash(column))

    def check_hash(self, start: int, stop: int, found: int) -> None:
        if self._hashes.setdefault((start, stop), found) != found:
            raise data_changed()

    def check_all(self, read: Callable[[slice], Column]) -> None:
        """Read every recorded span again, and check it."""
        for start, stop in list(self._hashes):
            self.check(start, stop, read(slice(start, stop)))


class RunningCheck:
    """`Checksums.check` for contiguous numbers, a piece at a time. The hash does not depend on the pieces."""

    def __init__(self, checksums: Checksums, start: int, values: Numbers) -> None:
        self._checksums, self._start, self._values = checksums, start, values
        self._hash, self._planned = xxh3_64(), 0
        self._step: Iterator[None] = iter(())

    def up_to(self, stop: int) -> Iterator[None]:
        """The step that takes in the rows before row `stop` of the data. If the caller does not take it, this does."""
        next(self._step, None)
        if (wanted := stop - self._start) > self._planned:
            self._step = map(self._hash.update, [self._values[self._planned : wanted].data])
            self._planned = wanted
        return self._step

    def finish(self) -> None:
        stop = self._start + len(self._values)
        next(self.up_to(stop), None)
        self._checksums.check_hash(self._start, stop, self._hash.intdigest())


def _hash(values: Numbers, seed: int = 0) -> int:
    return xxh3_64_intdigest(np.ascontiguousarray(values).data, seed)


def _factor_hash(factor: Factor) -> int:
    """The same rows are always given the same codes and levels, so a short dictionary is hashed once, not by row."""
    if len(factor.levels) <= MOST_PLAIN_LEVELS:
        return _hash(factor.codes, xxh3_64_intdigest(ascii(tuple(factor.levels)).encode()))
    # Only text needs the quick keys, for which Polars would be imported.
    return _hash(keys_of(factor) if factor.order == "text" else lasting_keys_of(factor))


def unordered_checksum(batch: Batch, kinds: Mapping[str, Kind]) -> int:
    """The sum of the rows' hashes modulo 2^64, for a cluster, which may deliver the same rows in any order.

    A cluster also adds in any order, so the last bits of a float that it computes may vary. They are rounded away, at
    an offset that keeps round numbers off the boundaries.
    """
    rows = np.zeros(batch.rows, np.uint64)
    for name, column in batch.columns.items():
        keys = keys_of(column)
        if kinds[name] == "float":
            keys += _ODD >> (64 - _NOISY_BITS)
            keys >>= _NOISY_BITS
        else:
            keys = mixed(keys)
        rows += keys
        rows *= _ODD
    return int(mixed(rows + _ODD).sum())
