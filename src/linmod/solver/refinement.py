"""Cross-products for a close fit, in which only the residuals need more than float64's digits.

Let r = Z @ v be the residuals of a first solution, formed without cancellation error. The cross-products of [X r] are
summed in float64, and those of [X y] follow from them in double-double, since y is r plus a combination of X. Their
rounding errors are still those of float64, but they cancel in any residuals as the columns themselves do. So they
reach an estimate in proportion to the norm of r, where otherwise it would be that of y.
"""

from __future__ import annotations

from dataclasses import replace

import numpy as np

from linmod.arrays import Floats
from linmod.solver.double_double import DoubleDouble, Reals, rounded, transform
from linmod.solver.error_estimate import ErrorEstimate
from linmod.solver.problem import Problem
from linmod.solver.solution import Solution


def with_response(gram: Floats, residual_vector: Floats) -> DoubleDouble:
    """The cross-products of the working columns, from those with Z @ `residual_vector` in place of the response."""
    to_response = np.eye(len(gram))
    to_response[:-1, -1] = -residual_vector[:-1]
    return transform(DoubleDouble(gram), to_response)


def refinement_of(problem: Problem, residual_vector: Floats, residual_norm: float) -> Floats:
    """The `Problem.refinement` of cross-products that were summed with these residuals."""
    refinement = np.diag(problem.norms)
    refinement[:, -1] = -residual_vector * problem.norms
    refinement[-1, -1] = residual_norm
    return refinement


def carried_over(old: Problem, new: Problem, transformation: Reals) -> Problem:
    """`new`, whose working columns are those of `old` times `transformation`, with the refinement that they inherit."""
    return new if old.refinement is None else replace(new, refinement=old.refinement @ rounded(transformation))


def refined_errors(solution: Solution, refinement: Floats) -> ErrorEstimate:
    """The solution's error estimate, if the cross-products have this `Problem.refinement`.

    An effect gains less than a coefficient. It belongs to the fit on the columns up to its own, whose residuals
    still hold all the later effects.
    """
    errors = solution.error_estimate
    steps = np.column_stack([solution.working_root * solution.effects, rounded(solution.residual_vector)])
    residual_vectors = np.cumsum(steps[:, :0:-1], axis=1)[:, ::-1]  # after each effect
    scales = np.linalg.norm(refinement @ np.column_stack([residual_vectors, steps[:, -1]]), axis=0)
    sensitivities = errors.sensitivities.copy()
    sensitivities[len(sensitivities) - solution.rank :] *= scales[:-1] / scales[-1]
    return errors._replace(scale=scales[-1], sensitivities=sensitivities)
