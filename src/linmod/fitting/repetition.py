"""Whether the rounding errors of the sums over rows can be expected to average out.

Adding the same number again and again rounds the same way each time. A column of a few values such as 0.1 and 0.3,
or one in long runs, has been seen to give 50 times the error that independent roundings would.
"""

from __future__ import annotations

import numpy as np

from linmod.arrays import Floats
from linmod.basis.working_basis import Basis
from linmod.data import Source
from linmod.solver.double_double import rounded

_EXACT_BITS = 12  # numbers this short, such as counts and halves, are multiplied and summed without rounding


def repetition(basis: Basis, source: Source) -> float:
    """The chance that two terms of a sum are the same inexact number, for the worst column in a sample."""
    frame = basis.schema.frame(source.sample())
    columns = rounded(basis.block(frame).dense)
    if frame.weights is not None:
        columns = columns * np.sqrt(frame.used_weights())
    return max(map(_chance_of_repeat, columns))


def _chance_of_repeat(values: Floats) -> float:
    inexact = values[np.frexp(values)[0] * 2**_EXACT_BITS % 1 != 0]
    if len(inexact) < 2:
        return 0.0
    counts = np.unique(inexact, return_counts=True)[1]
    anywhere = counts @ (counts - 1) / len(inexact) ** 2
    return float(max(anywhere, np.mean(inexact[1:] == inexact[:-1])))
