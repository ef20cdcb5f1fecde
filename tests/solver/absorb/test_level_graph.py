import numpy as np
import pytest
from scipy.sparse import csr_array

from linmod.solver.absorb.level_graph import connected_parts


@pytest.mark.parametrize("form", [np.asarray, csr_array])
@pytest.mark.parametrize(("last_row", "count"), [([0, 0, 0, 1], 2), ([0, 0, 1, 1], 1), ([1, 0, 0, 0], 1)])
def test_the_last_row_of_a_long_table_counts(form, last_row, count):
    counts = np.array([[1.0, 1, 1, 0]] * 2000 + [last_row])
    has_rows = counts.any(axis=0)
    parts = connected_parts(form(counts), np.ones(len(counts), bool), has_rows)
    assert parts.count == len(set(parts.second[has_rows])) == count
    rows, columns = counts.nonzero()
    np.testing.assert_array_equal(parts.first[rows], parts.second[columns])


@pytest.mark.parametrize("form", [np.asarray, csr_array])
def test_the_first_levels_of_a_long_table_may_have_no_rows(form):
    counts = np.array([[0.0, 0, 0, 0]] * 1000 + [[1, 1, 0, 0], [0, 0, 1, 1]] * 1000)
    assert connected_parts(form(counts), counts.any(axis=1), counts.any(axis=0)).count == 2
