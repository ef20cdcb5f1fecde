"""Values as 64 bits that are the same in every process, for telling rows apart without holding them."""

from __future__ import annotations

import zlib
from typing import TypeAlias

import numpy as np
from numpy.typing import NDArray

from linmod.data.batch import Column, Factor
from linmod.data.codes import encode_numbers
from linmod.data.text_levels import level_keys

__all__ = ["Keys", "keys_of", "lasting_keys_of", "level_keys", "mixed"]

Keys: TypeAlias = NDArray[np.uint64]


def keys_of(column: Column) -> Keys:
    """64 bits for each value, which do not depend on how it is stored."""
    if isinstance(column, Factor):
        if not column.levels:
            return np.zeros(len(column.codes), np.uint64)
        return np.where(column.codes < 0, np.uint64(0), level_keys(column.levels).take(column.codes))
    numbers = np.add(column, 0.0, dtype=np.float64)  # no negative zeros
    numbers[np.isnan(numbers)] = np.nan
    keys = numbers.view(np.uint64)
    # Whole numbers beyond 2^53, such as IDs, would otherwise share keys.
    return np.where(np.abs(numbers) < 2**53, keys, column.astype(np.uint64)) if column.dtype.kind in "iu" else keys


def lasting_keys_of(column: Column) -> Keys:
    """Slower keys that no library's version affects, for results that a seed must reproduce."""
    if not isinstance(column, Factor):
        return keys_of(column)
    codes, positions = encode_numbers(column.codes)
    texts = [column.levels[code].encode(errors="replace") if code >= 0 else b"" for code in codes.tolist()]
    return np.array([zlib.crc32(text) << 32 | zlib.crc32(text[::-1]) for text in texts], np.uint64).take(positions)


def mixed(keys: Keys) -> Keys:
    """SplitMix64's finaliser: every bit of a key affects every bit of the result."""
    keys = (keys ^ keys >> 30) * np.uint64(0xBF58476D1CE4E5B9)
    keys = (keys ^ keys >> 27) * np.uint64(0x94D049BB133111EB)
    keys ^= keys >> 31
    return keys
