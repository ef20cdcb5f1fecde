"""A combination in halves is within its own bound of exact arithmetic."""

from fractions import Fraction

import numpy as np
import pytest

from linmod.arrays import ROUNDOFF
from linmod.solver.double_double import DoubleDouble
from linmod.solver.halves import Halves

exactly = np.vectorize(Fraction, otypes=[object])


@pytest.mark.parametrize("origin", [0, 0.01, 1, 1e4, 2.0**30, 2.0**31, 2.0**32, 1e15])
@pytest.mark.parametrize("unit", [2.0**-300, 1, 1e100])
def test_the_error_is_within_the_bound(origin, unit):
    rng = np.random.default_rng(0)
    uncentred = (rng.standard_t(2, (4, 200)) + origin) * unit
    uncentred[3] = uncentred[3, 0]
    centres, high = uncentred[:, 0], rng.normal(size=4) / unit
    vector, columns = DoubleDouble(high, high * ROUNDOFF / 3), uncentred - centres[:, None]
    halves = Halves(columns)
    exact, rest = halves.combine(vector, list(uncentred), centres)
    np.testing.assert_array_equal(columns, uncentred - centres[:, None])
    wanted = (exactly(vector.high) + exactly(vector.low)) @ (exactly(uncentred) - exactly(centres)[:, None])
    error = np.abs((exactly(exact) + exactly(rest) - wanted).astype(float)).max()
    assert error <= ROUNDOFF * halves.rounding(vector) < 1e-20
