import numpy as np
import pytest
from support.expression_cases import REFERENCE, floats, frozen, plain, recorded

from linmod.data.batch import Factor
from linmod.formula import parse
from linmod.functions import Matrix, check, evaluate, needs_learning, sort_levels

pytestmark = pytest.mark.filterwarnings("error")


def assert_matches(node, source, expected):
    values = [evaluate(node, batch) for batch in source.batches()]
    if "numbers" in expected:
        assert {value.suffixes if isinstance(value, Matrix) else () for value in values} == {
            tuple(expected.get("suffixes", ()))
        }
        numbers = np.concatenate([plain(value) for value in values], axis=-1)
        assert numbers.dtype == np.float64
        np.testing.assert_allclose(numbers, floats(expected["numbers"]), rtol=1e-11, atol=1e-12)
        return
    assert all(isinstance(value, Factor) for value in values)
    labels = [label for value in values for label in plain(value)]
    assert labels == [None if label == "NA" else label for label in expected["labels"]]
    ((order, ordered),) = {(value.order, value.ordered) for value in values}
    assert (order == "logical", ordered) == (expected.get("logical", False), expected.get("ordered", False))
    if order == "declared":
        (levels,) = {value.levels for value in values}
        assert [level for level in levels if level in labels] == expected["levels"]
    elif order != "logical":
        assert list(sort_levels(set(labels) - {None}, order)) == expected["levels"]


@pytest.mark.parametrize("size", [None, 1, 7])
@pytest.mark.parametrize("case", REFERENCE["cases"], ids=lambda case: case["text"])
def test_values_are_rs_in_batches_of_any_size(case, size):
    source = recorded(size=size)
    node = frozen(case["text"], source)
    assert needs_learning(parse(case["text"])) or not source.passes
    assert not needs_learning(node)
    check(node, source.kinds)
    assert_matches(node, source, case["value"])
    if "new" in case:
        assert_matches(node, recorded("new", size), case["new"])
