"""The policy keeps the promise of nine digits, and asks the same of one problem and of a stack."""

import numpy as np
import pytest

from linmod import lm
from linmod.solver import accuracy

ROWS = np.unique(np.geomspace(1, 1e12, 200).astype(np.int64))


def test_tolerances_loosen_with_the_rows_but_leave_room_for_repeated_values():
    allowed = accuracy.tolerances(ROWS)
    assert (np.diff(allowed.in_estimates) >= 0).all()
    assert 50 * max(allowed.in_estimates.max(), allowed.in_variances.max()) < 10.0**-accuracy.GUARANTEED_DIGITS
    np.testing.assert_allclose(np.transpose(allowed), [accuracy.tolerances(rows) for rows in ROWS.tolist()], 1e-15)


@pytest.mark.parametrize(("rows", "is_read"), [(100, False), (50_000, True)])
def test_only_a_large_fit_without_repeated_values_gets_a_looser_limit(rows, is_read):
    x, y = np.random.default_rng(0).normal(size=(2, rows))
    solution, calls = lm("y ~ x", {"x": x, "y": y})._fit.solution, []
    independent = accuracy.error_limit(solution, lambda: calls.append(None) or 0.0)
    assert bool(calls) == is_read
    assert (accuracy.error_limit(solution, lambda: 1.0) < independent) == is_read
    assert independent < 10.0**-accuracy.GUARANTEED_DIGITS
