"""A hash table from 64-bit keys to codes, which takes whole arrays of keys and keeps no Python object for any."""

from __future__ import annotations

from typing import TypeAlias

import numpy as np
from numpy.typing import NDArray

from linmod.arrays import Integers

Keys: TypeAlias = NDArray[np.int64]

_GOLDEN = np.uint64(0x9E3779B97F4A7C15)  # 2^64 over the golden ratio: its multiples spread even consecutive keys
_LEAST_SLOTS_PER_KEY = 3  # a fuller table would send too many keys on to a second slot
_LEAST_BITS = 10


class KeyTable:
    """Numbers distinct keys from 0, in an order that depends only on what it is given.

    Collisions go on to a later slot. All the keys of an array probe in step, so the work is a few gathers.
    """

    def __init__(self) -> None:
        self.size = 0
        self._keys: Keys = np.zeros(1, np.int64)  # by code, with room to grow
        self._slots: NDArray[np.int32] = np.full(1 << _LEAST_BITS, -1, np.int32)  # a code, or -1 if empty

    @property
    def keys(self) -> Keys:
        """The key of each code."""
        return self._keys[: self.size]

    def find(self, keys: Keys) -> Integers:
        """Each key's code, or -1 if it has none."""
        slots = self._first_slots(keys)
        codes = self._slots.take(slots, mode="wrap").astype(np.intp)
        pending = np.flatnonzero(self._keys.take(codes, mode="wrap") != keys)
        pending, step = pending[codes[pending] >= 0], 0
        slots, keys = slots[pending], keys[pending]
        while pending.size:
            step += 1
            slots = (slots + step) & (len(self._slots) - 1)
            codes[pending] = found = self._slots.take(slots)
            further = np.flatnonzero((found >= 0) & (self._keys.take(found) != keys))
            pending, slots, keys = pending[further], slots[further], keys[further]
        return codes

    def add(self, keys: Keys) -> Integers:
        """Each key's code, which is a new one if the key had none."""
        codes = self.find(keys)
        if (absent := np.flatnonzero(codes < 0)).size:
            self._reserve(self.size + len(absent))
            codes[absent] = self._insert(keys[absent])
        return codes

    def _first_slots(self, keys: Keys) -> Integers:
        hashes = keys.view(np.uint64) * _GOLDEN
        hashes >>= np.uint64(65 - len(self._slots).bit_length())
        return hashes.view(np.int64)

    def _insert(self, keys: Keys) -> Integers:
        """The codes of keys that are not in the table, and that may repeat."""
        codes, pending = np.empty(len(keys), np.intp), np.arange(len(keys))
        slots, step = self._first_slots(keys), 0
        while pending.size:
            # Of the keys that want the same empty slot, the last to write its position there wins it.
            free = np.flatnonzero(self._slots.take(slots) < 0)
            wanted = slots[free]
            self._slots[wanted] = free
            winners = free[self._slots.take(wanted) == free]
            start, self.size = self.size, self.size + len(winners)
            self._slots[slots[winners]] = np.arange(start, self.size)
            self._keys[start : self.size] = keys[winners]
            codes[pending] = found = self._slots.take(slots)
            further, step = np.flatnonzero(self._keys.take(found) != keys), step + 1
            pending, keys, slots = pending[further], keys[further], (slots[further] + step) & (len(self._slots) - 1)
        return codes

    def _reserve(self, size: int) -> None:
        if size > len(self._keys):
            self._keys = np.concatenate([self.keys, np.zeros(max(size - self.size, self.size // 2), np.int64)])
        if size * _LEAST_SLOTS_PER_KEY > len(self._slots):
            self._rebuild(size)

    def _rebuild(self, size: int) -> None:
        """Place the keys in a table with room for `size`."""
        self._slots = np.full(1 << max((size * _LEAST_SLOTS_PER_KEY).bit_length(), _LEAST_BITS), -1, np.int32)
        codes, slots, step = np.arange(self.size, dtype=np.int32), self._first_slots(self.keys), 0
        while codes.size:
            held = self._slots.take(slots)
            self._slots[slots] = np.where(held < 0, codes, held)
            further, step = np.flatnonzero(self._slots.take(slots) != codes), step + 1
            codes, slots = codes[further], (slots[further] + step) & (len(self._slots) - 1)

    def trim(self) -> None:
        """Give up the room that was kept for further keys."""
        self._keys = self._keys[: max(self.size, 1)].copy()
        if len(self._slots) > 16 * _LEAST_SLOTS_PER_KEY * self.size:
            self._rebuild(4 * self.size)


def paired(first: Integers, second: Integers) -> Keys:
    """A key for each pair of codes. A pair with a -1 gets a negative key."""
    return (first.astype(np.int64, copy=False) << 32) | second
