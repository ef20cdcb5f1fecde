"""Least squares from cross-products, with R's rule for dependent columns."""

from __future__ import annotations

from collections.abc import Sequence
from contextlib import nullcontext
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from linmod.arrays import Floats, Integers
from linmod.blas import serial_blas
from linmod.solver.cholesky import Factorisation, factorise
from linmod.solver.doubled import Doubled, Real, combine, rounded
from linmod.solver.guard import Guard, assess
from linmod.solver.problem import Nested, Problem

# A remainder below this share of a column's norm is lost in the rounding of the cross-products.
_RESOLUTION = 1e-6
_DOUBLED_RESOLUTION = 1e-14
_MIDDLING = range(60, 2500)
_LEAST_YARDSTICK = 1e-3  # of the working norm; with the default tolerance, the end of the guaranteed conditioning


@dataclass
class Solution:
    """The fit of y on `columns` of X. Arrays over columns follow that order; Q's columns are those of `kept`."""

    problem: Problem
    columns: Integers
    kept: Integers  # positions in `columns` of those that are not aliased
    coefficients: Floats  # NaN where aliased
    root: Floats  # Q = X @ root, so root @ root.T is the inverse of X'X; zero where aliased
    effects: Floats  # Q'y, whose squares are the sequential sums of squares
    rss: float
    residual_recipe: Real  # the residuals are Z @ residual_recipe
    working_root: Floats  # Q = Z @ working_root
    null_space: Floats  # Z @ null_space is what the earlier columns leave of each aliased one
    null_limits: Floats  # and these are the norms under which they count as nothing
    guard: Guard

    @property
    def rank(self) -> int:
        return len(self.kept)

    @property
    def df_residual(self) -> int:
        return self.problem.rows - len(self.kept)

    @cached_property
    def prediction_recipe(self) -> Real:
        """The fitted values, less any offset, are Z @ prediction_recipe. The response's own entry is zero."""
        return -(self.problem.from_model[:, -1] + self.residual_recipe) * (np.arange(len(self.problem.gram))[::-1] > 0)

    @property
    def unscaled_errors(self) -> Floats:
        """The standard errors if sigma were 1."""
        root = self.root
        errors: Floats = np.sqrt(np.vecdot(root, root)) if self.problem.units is None else row_norms(root)
        return errors if len(self.kept) == len(root) else self.where_kept(errors)

    def where_kept(self, values: Floats) -> Floats:
        """`values`, which has an entry per column, with NaN for the aliased ones."""
        return np.where(np.isnan(self.coefficients), np.nan, values)


def row_norms(matrix: Floats) -> Floats:
    """Euclidean norms that hold even where the squares would overflow."""
    norms: Floats = np.hypot.reduce(matrix, axis=1, initial=0.0)
    return norms


def solve(problem: Problem, columns: Sequence[int] | Integers | None = None) -> Solution:
    """Fit y on all of X, or on some columns in any order. No rows are read."""
    # NumPy and SciPy each bring a BLAS, and at middling sizes the threads of the two mostly wait for each other.
    with serial_blas if len(problem.gram) in _MIDDLING else nullcontext():
        return _solve(problem, columns, problem.tolerance, problem.rounding)


def _solve(problem: Problem, columns: Sequence[int] | Integers | None, tolerance: float, rounding: Floats) -> Solution:
    basis = problem.nested(columns)
    norms = problem.norms if basis.from_working is None else np.sqrt(np.abs(rounded(basis.gram).diagonal()))
    noise = rounding * problem.norms.dot(np.abs(rounded(problem.from_model)))
    size = len(norms) - 1
    chosen = np.arange(size) if columns is None else np.asarray(columns, np.intp)
    resolution = _DOUBLED_RESOLUTION if isinstance(problem.gram, Doubled) else _RESOLUTION
    floor = resolution * norms[:-1]
    if tolerance > resolution:
        floor = np.maximum(floor, tolerance * _yardsticks(problem, chosen, norms[:-1]))
    factors, working = _decide_rank(problem, basis, floor, noise)
    kept = factors.kept
    working_root = rounded(working)[:, :-1]
    null_space, null_limits = working_root[:, :0], noise[:0]

    if len(kept) < size:
        aliased = np.delete(np.arange(size), kept)
        null_space = _null_space(basis, factors, aliased)
        negligible = tolerance * _yardsticks(problem, chosen[aliased], norms[aliased])
        null_limits = np.maximum(negligible, row_norms(null_space.T * noise))
        if rounded(basis.from_model)[aliased][:, [*kept, -1]].any():
            # A retained column was shifted by way of an aliased one, which is no longer in the model.
            refit = _solve(problem, chosen[kept], 0.0, 0 * rounding)
            return _with_gaps(refit, chosen, kept, null_space, null_limits)

    mapped = _map_back(basis.from_model, factors.inverse)
    coefficients, root = -mapped[:-1, -1], mapped[:-1, :-1]
    effects = rounded(combine(factors.upper, basis.response))
    guard = assess(problem, rounded(factors.inverse).T * norms, root, coefficients, effects)
    if problem.units is not None:
        coefficients, root = coefficients * problem.units[chosen], root * problem.units[chosen, None]
    if len(kept) < size:
        coefficients[aliased] = np.nan
    rss, recipe = factors.rss if problem.rows > len(kept) else 0.0, working[:, -1]
    return Solution(
        problem, chosen, kept, coefficients, root, effects, rss, recipe, working_root, null_space, null_limits, guard
    )


def _yardsticks(problem: Problem, columns: Integers, norms: Floats) -> Floats:
    """What the tolerance is a share of. A shift inflates the slope's column for a group that lies near zero."""
    yardsticks: Floats = np.clip(problem.model_norms[columns], _LEAST_YARDSTICK * norms, norms)
    return yardsticks


def _decide_rank(problem: Problem, basis: Nested, floor: Floats, noise: Floats) -> tuple[Factorisation, Real]:
    """The factors, and their `inverse` in the working basis."""
    while True:
        factors = factorise(basis.gram, floor)
        working = factors.inverse if basis.from_working is None else _convert(basis.from_working, factors.inverse)
        # How much of each unit column of Q the rounding of the stored values could account for.
        shares = rounded(working).T[:-1] * noise
        if len(shares) <= problem.rows and np.vdot(shares, shares) < 1:
            return factors, working
        spurious = np.vecdot(shares, shares) >= 1
        spurious[problem.rows :] = True
        if not spurious.any():
            return factors, working
        floor[factors.kept[spurious.argmax()]] = np.inf


def _convert(matrix: Real, inverse: Real) -> Real:
    """`matrix @ inverse`, whose last column alone is in the units of the response."""
    if not isinstance(inverse, Doubled):
        return matrix @ inverse
    product = Doubled(np.empty((len(matrix), inverse.shape[1])))
    product[:, :-1], product[:, -1] = combine(matrix, inverse[:, :-1]), combine(matrix, inverse[:, -1])
    return product


def _map_back(from_model: Real, inverse: Real) -> Floats:
    if len(from_model) < 100:
        return rounded(_convert(from_model, inverse))
    # Most rows are those of the identity.
    mixed = np.flatnonzero(np.count_nonzero(rounded(from_model), axis=1) > 1)
    mapped = rounded(inverse).copy()
    mapped[mixed] = rounded(_convert(from_model[mixed], inverse))
    return mapped


def _null_space(basis: Nested, factors: Factorisation, aliased: Integers) -> Floats:
    vectors = -(factors.inverse[:, :-1] @ factors.upper[:, aliased])
    vectors[aliased, np.arange(len(aliased))] = 1.0
    return rounded(vectors if basis.from_working is None else combine(basis.from_working, vectors))


def _with_gaps(fit: Solution, columns: Integers, present: Integers, null_space: Floats, limits: Floats) -> Solution:
    """Turn the fit on the `present` ones of `columns` into one on all of them."""
    coefficients, root = np.full(len(columns), np.nan), np.zeros((len(columns), fit.rank))
    coefficients[present], root[present] = fit.coefficients, fit.root
    fit.columns, fit.kept, fit.coefficients, fit.root = columns, present[fit.kept], coefficients, root
    fit.null_space, fit.null_limits = np.hstack([null_space, fit.null_space]), np.hstack([limits, fit.null_limits])
    return fit
