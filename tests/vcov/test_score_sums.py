import operator
from functools import reduce

import numpy as np
import pytest

from linmod.vcov import score_sums
from linmod.vcov.score_sums import KeyedSums, ScoreSums

RNG = np.random.default_rng(0)
KEYS = {
    "narrow": RNG.integers(-50, 300, 4000),
    "from zero": RNG.integers(300, size=4000),
    "growing": np.arange(4000) // 3 * 2,
    "narrow, then far": np.append(RNG.integers(300, size=3900), RNG.integers(2**62, size=100)),
    "narrow and far": RNG.integers(300, size=4000) - 2**62,
    "the whole of a small type": RNG.integers(-128, 128, 4000).astype(np.int8),
    "fractions": RNG.integers(300, size=4000) / 7,
}


@pytest.mark.parametrize("keys", KEYS.values(), ids=KEYS)
def test_sums_are_pooled_by_key_however_the_keys_lie(monkeypatch, keys):
    monkeypatch.setattr(score_sums, "_LEAST_TO_POOL", 500)
    scores = np.random.default_rng(1).integers(-9, 10, (2, len(keys))).astype(float)
    blocks = [ScoreSums([KeyedSums(keys[at : at + 100], scores[:, at : at + 100])]) for at in range(0, len(keys), 100)]
    first, second = reduce(operator.add, blocks[:17]), reduce(operator.add, blocks[17:])
    for _ in range(2):  # a merge leaves its operands as they are
        totals = (first + second).totals()
        np.testing.assert_array_equal(totals.keys, np.unique(keys))
        np.testing.assert_array_equal(totals.sums, scores @ (keys[:, None] == np.unique(keys)))
