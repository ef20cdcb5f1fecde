import numpy as np
import pytest

from linmod.data.key_table import KeyTable


@pytest.mark.parametrize("scale", [1, 2**20, 2**44 + 1])
def test_codes_are_dense_and_never_change(scale):
    rng, table, known = np.random.default_rng(0), KeyTable(), {}
    for size in (0, 3, 500, 20_000, 7, 20_000):
        keys = rng.integers(-15_000, 15_000, size) * scale
        assert table.find(keys).tolist() == [known.get(key, -1) for key in keys.tolist()]
        codes = table.add(keys)
        assert all(known.setdefault(key, code) == code for key, code in zip(keys.tolist(), codes.tolist(), strict=True))
        assert sorted(known.values()) == list(range(table.size))
        assert (table.keys[codes] == keys).all()
        table.trim()
