"""What the data can tell when some columns are aliased.

A linear function of the coefficients is estimable if its value does not depend on which of the dependent columns
were dropped, that is, if its multipliers are orthogonal to the null space of the model matrix. `is_estimable` is the
one test. Rounding leaves no product exactly zero, so each `tolerances_for_*` says how large a product may be.
"""

from __future__ import annotations

import math

import numpy as np

from linmod.arrays import Floats, Mask
from linmod.solver.solution import Solution

NEGLIGIBLE = 1e-7  # a product with a null vector, over the size of its terms; the same as R's default `tol`


def is_estimable(products: Floats, tolerances: Floats | float = 1.0) -> Mask:
    """Judge functions by their `products` with the null vectors: a row per function, and a column per null vector.

    The default tolerance suits null vectors that have been divided by their own. A function with a NaN fails.
    """
    within: Mask = np.logical_and.reduce(np.abs(products) <= tolerances, axis=1)
    return within


def tolerances_for_rows(solution: Solution) -> Floats:
    """For single rows of the model matrix. Nothing cancels there, so any value in an all-zero column counts."""
    return _on_the_scale_of_a_row(solution, if_all_zero=1e-150)


def tolerances_for_means(solution: Solution) -> Floats:
    """For means and differences of rows, in which rounding can leave a trace of an all-zero column."""
    return _on_the_scale_of_a_row(solution, if_all_zero=1e-8)


def tolerances_for_restrictions(solution: Solution, multipliers: Floats) -> Floats:
    """For equations, which say the same when multiplied by any number, so each has tolerances of its own size."""
    size = multipliers.shape[1]
    norms = np.where(solution.problem.norms, solution.problem.norms, 1.0)[:size]
    largest_parts = np.abs(solution.null_space[:size].T * norms).max(axis=1, initial=0.0)
    return NEGLIGIBLE * np.outer(np.abs(multipliers) @ (1 / norms), largest_parts)


def _on_the_scale_of_a_row(solution: Solution, if_all_zero: float) -> Floats:
    problem = solution.problem
    # A fitted row may depart from the null space by as much as the rank rule let the whole column depart.
    norms = np.maximum(NEGLIGIBLE * problem.norms @ np.abs(solution.null_space), solution.null_limits)
    # The norms are weighted, and the rows that they are compared with are not.
    return np.where(norms > 0, norms / math.sqrt(problem.observations.typical_weight), if_all_zero)
