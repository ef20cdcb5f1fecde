import tracemalloc

import numpy as np
import pytest

from linmod.solver.absorb import pair_tables
from linmod.solver.absorb.pair_tables import PairSums

# The shape after each run of rows.
GROWTH = {
    "narrow": [(2, 2), (50, 3), (51, 3), (400, 7)],
    "narrow the other way": [(2, 2), (3, 50), (3, 51), (7, 400)],
    "narrow, then sparse": [(2, 2), (300, 20), (400, 400), (900, 500)],
    "sparse, then full": [(150, 150)] * 8,
}


@pytest.mark.parametrize("shapes", GROWTH.values(), ids=GROWTH)
@pytest.mark.parametrize("runs_with_amounts", [(), (2,), range(8)])
@pytest.mark.parametrize("pending", [1, 3000, 10**6])
def test_a_table_holds_the_sums_however_it_grows(monkeypatch, shapes, runs_with_amounts, pending):
    monkeypatch.setattr(pair_tables, "_LEAST_PENDING", pending)
    rng, sums, expected = np.random.default_rng(0), PairSums(), np.zeros(shapes[-1])
    for run, shape in enumerate(shapes):
        first, second = (rng.integers(size, size=2000) for size in shape)
        first[:100] = second[:100] = 1  # a count that outgrows a byte
        amounts = rng.integers(1, 9, 2000) / 2 if run in runs_with_amounts else None
        np.add.at(expected, (first, second), 1 if amounts is None else amounts)
        sums.add(first, second, amounts, shape, expected.max())
    table = sums.table(shapes[-1])
    np.testing.assert_array_equal(table if isinstance(table, np.ndarray) else table.toarray(), expected)


def test_a_small_table_keeps_few_rows_waiting():
    """Five weighted factors have twenty tables."""
    sums, codes = PairSums(), np.arange(10_000) % 100
    tracemalloc.start()
    try:
        for _ in range(200):
            sums.add(codes, codes, None, (100, 100), 20_000)
        peak = tracemalloc.get_traced_memory()[1]
    finally:
        tracemalloc.stop()
    assert peak < 200 * codes.nbytes / 10
    assert sums.table((100, 100)).diagonal().tolist() == [20_000] * 100
