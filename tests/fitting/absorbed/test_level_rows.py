import numpy as np
import pytest

from linmod.fitting.absorbed import level_rows
from linmod.fitting.absorbed.level_rows import Run, in_runs


@pytest.mark.parametrize("levels", [0, 8, 30, 1000])
def test_runs_hold_the_blocks_rows_in_order(monkeypatch, levels):
    monkeypatch.setattr(level_rows, "_LEAST_RUN", 1)
    rows = np.arange(200)
    copies = np.where(rows < 40, 3.0, 1.0)
    blocks = [
        Run([each, -each], np.array([each / 2]), each / 4, copies[each] if (each < 40).any() else None)
        for each in np.split(rows, [0, 5, 12, 12, 40, 45, 130, 150, 199])
    ]
    found = [
        np.vstack(
            [*run.codes, run.values, run.weights, np.ones(len(run.weights)) if run.copies is None else run.copies]
        )
        for run in in_runs(blocks, lambda: levels)
    ]
    np.testing.assert_array_equal(np.hstack(found), [rows, -rows, rows / 2, rows / 4, copies])
