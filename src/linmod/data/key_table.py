"""A hash table from 64-bit keys to codes, which takes whole arrays of keys and keeps no Python object for any."""

from __future__ import annotations

from typing import TypeAlias

import numpy as np
from numpy.typing import NDArray

from linmod.arrays import Integers

Keys: TypeAlias = NDArray[np.int64]
_Bits: TypeAlias = NDArray[np.uint64]

_GOLDEN = 0x9E3779B97F4A7C15  # 2^64 over the golden ratio: its multiples spread even consecutive keys
_EMPTY = np.uint64(2**64 - 1)
# The fewest slots for each key. With fewer, too many keys would overflow. The tables that take them are small anyway.
_SLOTS_PER_KEY, _SLOTS_PER_OVERFLOWING_KEY = 2, 6
_LEAST_BITS = 10
_MANY_KEYS, _SCOUTED_KEYS = 2**15, 2**10


class KeyTable:
    """Numbers distinct keys from 0, in an order that depends only on what it is given.

    A key's hash is its product with an odd number, which no other key shares. The leading bits choose a slot. The slot
    holds the other bits, the key's tag, with the code in the room that is left. So one gather both finds a key and
    confirms it. A key whose slot is taken overflows into a smaller table of the same kind.
    """

    def __init__(self, depth: int = 0) -> None:
        self.size, self._depth = 0, depth
        self._multiplier = np.uint64(pow(_GOLDEN, depth + 1, 2**64))
        self._keys: Keys = np.empty(0, np.int64)  # by code, with room to grow
        self._slots = np.full(1 << _LEAST_BITS, _EMPTY)
        self._overflow: KeyTable | None = None
        self._overflow_codes: Keys = np.empty(0, np.int64)  # this table's for each of that one's, with room to grow

    @property
    def keys(self) -> Keys:
        """The key of each code."""
        return self._keys[: self.size]

    def find(self, keys: Keys) -> Integers:
        """Each key's code, or -1 if it has none."""
        codes, missed = self._read(*self._slots_and_tags(keys))
        if self._overflow is None:
            codes[missed] = -1
        elif missed.size:
            found = self._overflow.find(keys.take(missed))
            codes[missed] = np.where(found < 0, -1, self._overflow_codes.take(found))
        return codes

    def add(self, keys: Keys) -> Integers:
        """Each key's code, which is a new one if the key had none."""
        if not self.size:
            if len(keys) < _MANY_KEYS:
                return self._insert(keys)
            self._insert(keys[:_SCOUTED_KEYS])  # if these are all that occur, the table stays small
        codes, missed = self._read(*self._slots_and_tags(keys))
        if missed.size:
            codes[missed] = self._insert(keys.take(missed))
        return codes

    def trim(self) -> None:
        """Give up the room that was kept for further keys."""
        self._keys = self.keys.copy()
        if len(self._slots) > max(64 * self.size, 1 << _LEAST_BITS):
            self._rebuild(16 * self.size)
        if self._overflow is not None:
            self._overflow.trim()

    def _slots_and_tags(self, keys: Keys) -> tuple[Integers, _Bits]:
        bits = len(self._slots).bit_length() - 1
        hashes = keys.view(np.uint64) * self._multiplier
        slots = hashes >> (64 - bits)
        hashes <<= bits
        return slots.view(np.int64), hashes

    def _read(self, slots: Integers, tags: _Bits) -> tuple[Integers, Integers]:
        """The codes of the keys that are in their slots, and the positions of the others."""
        codes = self._slots.take(slots)
        codes ^= tags  # another key's tag leaves high bits, and an empty slot leaves a code that is too large
        return codes.view(np.int64), np.flatnonzero(codes >= self.size)

    def _insert(self, keys: Keys) -> Integers:
        """`add`, for keys of which many are new."""
        if (most := self.size + len(keys)) * self._slots_per_key > len(self._slots):
            self._rebuild(most * self._slots_per_key)
        slots, tags = self._slots_and_tags(keys)
        if (free := np.flatnonzero(self._slots.take(slots) == _EMPTY)).size:
            # Of the keys that want the same empty slot, the last to write its position there wins it.
            wanted, claims = slots.take(free), self._slots.view(np.int64)
            claims[wanted] = free
            winners = free.compress(claims.take(wanted) == free)
            claims[slots.take(winners)] = tags.take(winners).view(np.int64) | self._number(keys.take(winners))
        codes, missed = self._read(slots, tags)
        if missed.size:
            overflow = self._overflow = self._overflow or KeyTable(self._depth + 1)
            known = overflow.size
            found = overflow.add(keys.take(missed))
            self._overflow_codes = _extended(self._overflow_codes, known, self._number(overflow.keys[known:]))
            codes[missed] = self._overflow_codes.take(found)
        return codes

    @property
    def _slots_per_key(self) -> int:
        return _SLOTS_PER_OVERFLOWING_KEY if self._depth else _SLOTS_PER_KEY

    def _number(self, keys: Keys) -> Integers:
        """The next codes, for distinct keys that are new."""
        self._keys = _extended(self._keys, self.size, keys)
        self.size += len(keys)
        return np.arange(self.size - len(keys), self.size)

    def _rebuild(self, least_slots: int) -> None:
        self._slots, self._overflow = np.full(1 << max(least_slots.bit_length(), _LEAST_BITS), _EMPTY), None
        slots, entries = self._slots_and_tags(self.keys)
        entries |= np.arange(self.size, dtype=np.uint64)
        self._slots[slots] = entries
        if (lost := np.flatnonzero(self._slots.take(slots) != entries)).size:
            self._overflow, self._overflow_codes = KeyTable(self._depth + 1), np.empty_like(lost)
            self._overflow_codes[self._overflow.add(self._keys.take(lost))] = lost


def _extended(room: Keys, length: int, values: Integers) -> Keys:
    """`room`, or a larger one, with `values` after its first `length` entries."""
    if (stop := length + len(values)) > len(room):
        room = np.concatenate([room[:length], np.empty(max(len(values), length // 2), np.int64)])
    room[length:stop] = values
    return room


def paired(first: Integers, second: Integers) -> Keys:
    """A key for each pair of codes. A pair with a -1 gets a negative key."""
    return (first.astype(np.int64, copy=False) << 32) | second
