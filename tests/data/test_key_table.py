import numpy as np
import pytest

from linmod.data import key_table
from linmod.data.key_table import KeyTable


@pytest.mark.parametrize("scale", [1, 2**20, 2**44 + 1])
@pytest.mark.parametrize("sizes", [(0, 3, 500, 20_000, 7, 20_000), (40_000, 7)])
def test_codes_are_dense_and_never_change(scale, sizes):
    rng, table, known = np.random.default_rng(0), KeyTable(), {}
    for size in sizes:
        keys = rng.integers(-15_000, 15_000, size) * scale
        assert table.find(keys).tolist() == [known.get(key, -1) for key in keys.tolist()]
        codes = table.add(keys)
        assert all(known.setdefault(key, code) == code for key, code in zip(keys.tolist(), codes.tolist(), strict=True))
        assert sorted(known.values()) == list(range(table.size))
        assert (table.keys[codes] == keys).all()
        table.trim()


def test_keys_that_want_one_slot_are_told_apart():
    """Their hashes are 0, 1, 2 and so on, which differ only in their last bits."""
    inverse = np.uint64(pow(key_table._GOLDEN, -1, 2**64))
    keys, table = (np.arange(3000, dtype=np.uint64) * inverse).view(np.int64), KeyTable()
    codes = table.add(keys[::2])
    assert sorted(codes) == list(range(1500))
    assert (table.find(keys[1::2]) == -1).all()
    table.add(keys)
    assert (table.find(keys[::2]) == codes).all()
    assert (table.keys[table.find(keys)] == keys).all()


def test_no_key_is_found_in_an_empty_slot():
    """Keys whose tags are all zeros or all ones come nearest to matching one."""
    inverse = np.uint64(pow(key_table._GOLDEN, -1, 2**64))
    keys, table = (np.array([0, 2**64 - 1, 2**63, 2**63 - 1], np.uint64) * inverse).view(np.int64), KeyTable()
    assert (table.find(keys) == -1).all()
    table.add(np.arange(1, 300))
    assert (table.find(keys) == -1).all()
    assert sorted(table.add(keys)) == [299, 300, 301, 302]
