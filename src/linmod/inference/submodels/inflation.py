"""How much the other columns inflate the confidence region of some coefficients."""

from __future__ import annotations

import math

import numpy as np

from linmod.arrays import Floats, Integers
from linmod.fit import Fit
from linmod.solver.double_double import combine, rounded
from linmod.solver.problem import Problem
from linmod.solver.solution import Solution, solve

_LEAST_EIGENVALUE = 1e-5  # relative to the greatest; below it, a determinant of cross-products loses too many digits


def log_inflation(fit: Fit, group: Integers) -> float:
    """Half the log of the generalised variance inflation factor of the columns `fit.kept[group]`.

    That is the log of the volume that they span about their means, over the volume of their residuals on the others.
    """
    solution, intercept = fit.solution, int(fit.terms.intercept)
    if not group.size:
        return math.inf
    columns, others = solution.kept[group], np.delete(solution.kept, group)
    # The ratio is the same for the other columns as for these, so a factor of many levels costs little.
    if not (fewer := min(columns, others[intercept:], key=len)).size:
        return 0.0
    problem = solution.problem
    root = solution.root[fewer] / (1.0 if problem.units is None else problem.units[fewer, None])
    ratio = (_log_determinant(_centred_products(problem, fewer, intercept)) + _log_determinant(root @ root.T)) / 2
    if math.isnan(ratio):  # as with raw powers of a variable far from zero
        return _log_volume(solution, others[:intercept], columns) - _log_volume(solution, others, columns)
    return ratio


def _centred_products(problem: Problem, columns: Integers, intercept: int) -> Floats:
    """The cross-products of some model columns, about their means if there is an intercept."""
    coefficient_vectors = problem.to_model[:, columns]
    coefficient_vectors[:intercept] = 0.0  # the columns' centres, which would only cancel against their means
    products = combine(problem.gram, coefficient_vectors)
    crossed = combine(coefficient_vectors.T, products)
    if intercept:
        crossed -= products[:1].T * (products[:1] / problem.gram[0, 0])
    return rounded(crossed)


def _log_determinant(products: Floats) -> float:
    """NaN if the matrix is so nearly singular that rounding would show."""
    norms = np.sqrt(products.diagonal())
    eigenvalues = np.linalg.eigvalsh(products / norms / norms[:, None])
    if eigenvalues[0] < _LEAST_EIGENVALUE * eigenvalues[-1]:
        return math.nan
    return float(np.log(eigenvalues).sum() + 2 * np.log(norms).sum())


def _log_volume(solution: Solution, given: Integers, columns: Integers) -> float:
    """The log of the volume spanned by the residuals of `columns` on the `given` ones."""
    refit = solve(solution.problem, np.concatenate([given, columns]))
    # The root's diagonal holds the reciprocal of the norm of each column's residual on the earlier ones.
    diagonal = refit.root[refit.kept, np.arange(refit.rank)][refit.kept >= len(given)]
    return -float(np.log(np.abs(diagonal)).sum()) if len(diagonal) == len(columns) else -math.inf
