"""A small pandas frame of numbers is copied in one piece, which must change no column."""

import numpy as np
import pytest

from linmod.data import open_data

pd = pytest.importorskip("pandas")

VALUES = {"f8": [0.1, np.nan, 3], "f4": [0.1, 2, 3], "i8": [2**53 + 1, 2, 3], "u8": [2**63 + 1, 2, 3], "i1": [-1, 2, 3]}


@pytest.mark.parametrize("types", [["f8"], ["f8", "f8"], ["f4", "i1"], ["i8", "u8"], ["i1", "i8"], list(VALUES)])
def test_each_column_keeps_its_type_and_values_after_the_owner_writes(types):
    expected = {f"x{number}": np.array(VALUES[code], code) for number, code in enumerate(types)}
    owned = {name: values.copy() for name, values in expected.items()}
    dataset = open_data(pd.DataFrame(owned, copy=False))
    for values in owned.values():
        values[:] = 0
    found = dataset.select({name: name for name in expected}).sample().columns
    for name, values in expected.items():
        np.testing.assert_array_equal(found[name], values, strict=True)
