"""The cross-products of long columns, by either kind of BLAS kernel."""

import numpy as np
import pytest

from linmod.solver import products


@pytest.fixture(autouse=True, params=[False, True], ids=["packing", "small kernels"])
def kernels(request, monkeypatch):
    monkeypatch.setattr(products, "has_small_matrix_kernels", lambda: request.param)


@pytest.mark.parametrize("width", [1, 2, 7, 12, 13, 22, 37, 100, 101])
@pytest.mark.parametrize("rows", [2048, 5001])
def test_whole_numbers_give_exact_products(width, rows):
    whole = np.random.default_rng(0).integers(-1000, 1000, (width, rows))
    np.testing.assert_array_equal(products.gram(whole.astype(float)), whole @ whole.T)


def test_more_rows_than_the_cache_holds():
    whole = np.random.default_rng(0).integers(-1000, 1000, (30, 72_001))
    np.testing.assert_array_equal(products.gram(whole.astype(float)), whole @ whole.T)


def test_products_are_symmetric_to_the_bit():
    found = products.gram(np.random.default_rng(0).normal(size=(15, 5001)))
    np.testing.assert_array_equal(found, found.T)


@pytest.mark.parametrize("column", [0, 2])
def test_a_missing_value_shows_on_the_diagonal(column):
    columns = np.ones((3, 4096))
    columns[column, 9] = np.nan
    assert np.isnan(products.gram(columns).diagonal()).tolist() == [each == column for each in range(3)]


@pytest.mark.parametrize("size", [1, 360, 5000])
@pytest.mark.parametrize("rows", [100, 5001, 40_001])
@pytest.mark.parametrize("code_type", [np.int32, np.intp])
def test_whole_numbers_give_exact_totals_by_cell(size, rows, code_type):
    rng = np.random.default_rng(0)
    cells, whole = rng.integers(size, size=rows).astype(code_type), rng.integers(-1000, 1000, (rows, 3))
    expected = np.zeros((size, 3), int)
    np.add.at(expected, cells, whole)
    np.testing.assert_array_equal(products.totals_by_cell(cells, size, whole.astype(float).T), expected.T)


@pytest.mark.parametrize("stray", [-1, 5000])
def test_a_cell_out_of_range_is_refused(stray):
    with pytest.raises(IndexError):
        products.totals_by_cell(np.append(np.zeros(40_000, int), stray), 5000, [np.ones(40_001)])
