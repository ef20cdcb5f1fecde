import numpy as np
import pytest

from linmod.solver import products
from linmod.solver.workspace import workspace

WIDTH, ROWS = 7, 30_000


def address(array):
    return array.__array_interface__["data"][0]


def test_memory_is_used_again_once_nothing_refers_to_it():
    first = address(workspace(WIDTH, ROWS, False))
    bystander = np.empty((WIDTH + 1, ROWS + 8))  # would take the memory if it had been freed
    assert address(workspace(WIDTH, ROWS, False)) == first != address(bystander)


def test_memory_is_not_lent_twice_while_a_view_of_it_lives():
    view = workspace(WIDTH, ROWS, False)[2, 5:].T
    others = [workspace(WIDTH, ROWS, False) for _ in range(6)]
    assert not any(np.shares_memory(view, other) for other in others)


@pytest.mark.parametrize("rows", [2048, 5001, ROWS])
def test_every_row_starts_a_cache_line(rows):
    assert {address(row) % 64 for row in workspace(WIDTH, rows, False)} == {0}


def test_the_padding_is_zero_in_memory_that_was_used_before(monkeypatch):
    monkeypatch.setattr(products, "has_small_matrix_kernels", lambda: False)
    workspace(WIDTH + 1, ROWS, False)[:] = np.nan
    room = workspace(WIDTH, ROWS, False)
    assert len(room) > WIDTH
    assert not room[WIDTH:].any()
