"""A borrowed column is checked as a pass reads it, and meets the same checksum however it is read."""

import numpy as np
import pytest

from linmod import DataError, lm
from linmod.data.checksums import Checksums, RunningCheck
from linmod.data.memory import MemorySource

ROWS = 300_000


@pytest.mark.parametrize("stops", [(), (11, 11, 5, 700), (1010,)])
def test_the_hash_does_not_depend_on_the_pieces(stops):
    values, checksums = np.arange(1000.0), Checksums()
    checksums.check(10, 1010, values)

    def check():
        running = RunningCheck(checksums, 10, values)
        for stop in stops:
            step = running.up_to(stop)
            if stop % 2:
                next(step, None)
        running.finish()

    check()
    values[0] = -0.0
    with pytest.raises(DataError, match="changed"):
        check()


def test_a_change_overrules_the_error_that_it_causes():
    values = np.ones(ROWS)
    source = MemorySource({"x": values}, {"x": "float"}, ROWS, {"x": Checksums()})

    def inverses(batch):
        return 1 / float(batch.columns["x"][-1])

    assert set(source.map(inverses)) == {1}
    values[-1] = 0
    with pytest.raises(DataError, match="changed"):
        list(source.map(inverses))


@pytest.mark.parametrize("row", [0, 70_000, ROWS - 1])
@pytest.mark.parametrize("name", ["x", "z", "u", "w", "y"])
def test_one_bit_is_noticed_in_a_column_of_any_role(name, row):
    data = dict(zip("xzuwy", np.random.default_rng(0).uniform(1, 2, (5, ROWS)), strict=True))
    model = lm("y ~ x + log(z) + poly(u, 2)", data, weights="w")
    data[name][row] = np.nextafter(data[name][row], 3)
    with pytest.raises(DataError, match="changed"):
        model.residuals()
