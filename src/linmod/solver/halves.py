"""A combination of columns to about 22 digits, in a fraction of the time that `double_double.combine` takes for 32.

The leading halves of the columns and of their multipliers lie on grids that make the product of the two exact. What
they leave is so small that float64 will do for it.
"""

from __future__ import annotations

from collections.abc import Sequence

import numpy as np

from linmod.arrays import Floats, Numbers
from linmod.solver.double_double import DoubleDouble, Reals, rounded

_HALF_BITS = 26  # the most that two numbers can have for their product to be exact
_LEAST_NORM = 2.0**-480  # a little under this, squares underflow


class Halves:
    """A grid for each column, given as a row of `columns`. Its step comes from its norm, a quick bound."""

    def __init__(self, columns: Floats) -> None:
        self._columns = columns
        self._norms = np.maximum(np.sqrt(np.vecdot(columns, columns)), _LEAST_NORM)
        self._steps = _grid_step(self._norms)

    def rounding(self, vector: Reals) -> float:
        """The most error in an entry of a combination, in float64's roundoffs."""
        return 2.0 ** (2 - _HALF_BITS) * float(np.abs(rounded(vector)) @ self._norms)

    def combine(self, vector: DoubleDouble, uncentred: Sequence[Numbers], centres: Floats) -> tuple[Floats, Floats]:
        """`vector` times the columns `uncentred - centres`, as an exact part and a small rest.

        The constructor was given those columns rounded. A copy would crowd them out of the cache, so the work is done
        in their own memory, and they are then written again.
        """
        columns, steps = self._columns, self._steps
        product_step = _grid_step(np.abs(vector.high) @ self._norms) * 2.0**-_HALF_BITS
        leading = _round_to_grid(vector.high.copy(), product_step / steps)
        multipliers = np.array([leading, (vector.high - leading) + vector.low])
        off_grid = np.fmod(centres, steps)
        each_column = list(zip(uncentred, centres[:, None], columns, strict=True))

        exact, rest = multipliers @ _round_to_grid(columns, steps[:, None])
        # Adding back a centre's leading half is exact, so the remainders below are free of the error of centring.
        columns += (centres - off_grid)[:, None]
        for values, _, column in each_column:
            np.subtract(values, column, column)
        rest += vector.high @ columns
        rest -= vector.high @ off_grid
        for values, centre, column in each_column:
            np.subtract(values, centre, column)
        return exact, rest


def _grid_step(bound: Floats) -> Floats:
    """The power of two whose multiples, up to `bound`, have `_HALF_BITS` bits."""
    steps: Floats = np.ldexp(1.0, np.frexp(bound)[1] - _HALF_BITS)
    return steps


def _round_to_grid(values: Floats, steps: Floats) -> Floats:
    """In place. Adding and removing a large number rounds away all that lies below its last bit."""
    rounder = 1.5 * 2.0**52 * steps
    values += rounder
    values -= rounder
    return values
