"""The absorbed effects as estimates: one for each level that was fitted, in the order of the levels' values."""

from __future__ import annotations

from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from linmod.arrays import Floats, Integers
from linmod.basis.within import WithinBasis
from linmod.solver.double_double import rounded
from linmod.solver.solution import Solution


class LevelEstimates(NamedTuple):
    """Those of one absorbed term."""

    codes: Integers
    values: list[NDArray[Any]]  # of each of the term's variables
    estimates: Floats


def level_estimates(basis: WithinBasis, solution: Solution) -> list[LevelEstimates]:
    """Effects that add up, with the model matrix times the coefficients, to the fitted values.

    The first term's hold the constant. Each later term has an effect of zero at its first level, or at the first of
    each part if it and the first term fall into unconnected parts.
    """
    effects, vector = basis.effects, rounded(solution.residual_vector)
    assert effects is not None
    estimates = effects.combined(vector)
    estimates[0] -= vector @ basis.constants()
    orders, values = [], []
    for term, is_fitted in enumerate(effects.is_fitted):
        codes = np.flatnonzero(is_fitted)
        own = [each[codes] for each in effects.levels.values(term)]
        order = np.arange(len(codes))
        for each in reversed(own):
            order = order[np.argsort(each[order], kind="stable")]
        orders.append(codes[order])
        values.append([each[order] for each in own])
    for term, parts in enumerate(effects.parts, 1):
        present, first = np.unique(parts.second[orders[term]], return_index=True)
        shifts = np.zeros(parts.count)
        shifts[present] = estimates[term][orders[term][first]]
        estimates[term] -= shifts[parts.second]
        estimates[0] += shifts[parts.first]
    return [LevelEstimates(codes, own, each[codes]) for codes, own, each in zip(orders, values, estimates, strict=True)]
