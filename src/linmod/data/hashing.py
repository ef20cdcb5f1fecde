"""Values as 64 bits that are the same in every process, for telling rows apart without holding them."""

from __future__ import annotations

import zlib
from typing import TypeAlias

import numpy as np
from numpy.typing import NDArray

from linmod.data.batch import Column, Factor

Keys: TypeAlias = NDArray[np.uint64]


def keys_of(column: Column) -> Keys:
    """64 bits for each value, which do not depend on how it is stored."""
    if isinstance(column, Factor):
        texts = [level.encode(errors="replace") for level in column.levels]
        sums = [zlib.crc32(text) << 32 | zlib.crc32(text[::-1]) for text in texts]
        return np.array([*sums, 0], np.uint64).take(column.codes)
    numbers = np.add(column, 0.0, dtype=np.float64)  # no negative zeros
    numbers[np.isnan(numbers)] = np.nan
    keys = numbers.view(np.uint64)
    # Whole numbers beyond 2^53, such as IDs, would otherwise share keys.
    return np.where(np.abs(numbers) < 2**53, keys, column.astype(np.uint64)) if column.dtype.kind in "iu" else keys


def mixed(keys: Keys) -> Keys:
    """SplitMix64's finaliser: every bit of a key affects every bit of the result."""
    keys = (keys ^ keys >> 30) * np.uint64(0xBF58476D1CE4E5B9)
    keys = (keys ^ keys >> 27) * np.uint64(0x94D049BB133111EB)
    keys ^= keys >> 31
    return keys
