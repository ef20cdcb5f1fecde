import pickle

import numpy as np
import pytest

from linmod.printing import Coefficients


def test_it_is_a_mapping_that_converts_to_an_array():
    coefficients = Coefficients(["a", "b"], np.array([1.0, 2.0]))
    assert coefficients == dict(coefficients) == {"a": 1.0, "b": 2.0}
    assert (np.eye(2) @ coefficients).tolist() == [1, 2]
    assert coefficients.get("c") is None
    with pytest.raises(KeyError, match=r"no coefficient 'c'\. It has: a, b"):
        coefficients["c"]


def test_it_cannot_be_changed():
    source = np.array([1.0, np.nan])
    coefficients = Coefficients(["a", "b"], source)
    source[0] = np.asarray(coefficients)[0] = 9
    with pytest.raises(TypeError):
        coefficients["a"] = 9
    assert pickle.loads(pickle.dumps(coefficients)) == Coefficients(["a", "b"], [1, np.nan])


def test_a_shared_name_loses_no_estimate():
    coefficients = Coefficients(["ab1", "ab1"], [1, 2])
    assert np.asarray(coefficients).tolist() == list(coefficients.values()) == [1, 2]
    assert list(coefficients.items()) == [("ab1", 1), ("ab1", 2)]
    assert coefficients["ab1"] == 1
