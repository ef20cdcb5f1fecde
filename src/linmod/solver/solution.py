"""Least squares from cross-products, with gaps for the columns that are aliased."""

from __future__ import annotations

from collections.abc import Sequence
from contextlib import nullcontext
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from linmod.arrays import Floats, Integers
from linmod.blas import serial_blas
from linmod.solver.cholesky import Factorisation, factorise
from linmod.solver.double_double import DoubleDouble, Real, combine, rounded
from linmod.solver.error_estimate import ErrorEstimate, estimate_errors
from linmod.solver.problem import Nested, Problem
from linmod.solver.rank import decide_rank, resolution

_MIDDLING = range(60, 2500)
_SHARP = 1e-7  # an aliased column's remainder, over the largest part of its dependence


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
    residual_vector: Real  # the residuals are Z @ residual_recipe
    working_root: Floats  # Q = Z @ working_root
    null_space: Floats  # Z @ null_space is what the earlier columns leave of each aliased one
    null_limits: Floats  # and these are the norms under which they count as nothing
    error_estimate: ErrorEstimate

    @property
    def rank(self) -> int:
        return len(self.kept)

    @property
    def df_residual(self) -> int:
        df: int = self.problem.observations.df_residual(len(self.kept))
        return df

    @property
    def nobs(self) -> int:
        """The sample size."""
        return int(self.problem.observations.sample_size)

    @property
    def rows_summed(self) -> int:
        """The rows that were used and have a weight above zero."""
        return int(self.problem.observations.summed)

    @property
    def is_saturated(self) -> bool:
        """Whether the columns fit every row exactly, so that the residual sum is known to be zero."""
        saturated: bool = self.problem.observations.max_rank <= len(self.kept)
        return saturated

    def with_rss(self, rss: float) -> Solution:
        """The same fit, with a residual sum of squares that was found more accurately than the cross-products allow."""
        return replace(self, rss=rss)

    @cached_property
    def prediction_vector(self) -> Real:
        """The fitted values, less any offset, are Z @ prediction_recipe. The response's own entry is zero."""
        return -(self.problem.from_model[:, -1] + self.residual_vector) * (np.arange(len(self.problem.gram))[::-1] > 0)

    @property
    def unscaled_errors(self) -> Floats:
        """The standard errors if sigma were 1."""
        root = self.root
        errors: Floats = np.sqrt(np.vecdot(root, root)) if self.problem.units is None else row_norms(root)
        return errors if len(self.kept) == len(root) else self.where_kept(errors)

    @cached_property
    def has_sharp_dependences(self) -> bool:
        """Whether the null space tells which columns each aliased one depends on. Noise goes a little with them all."""
        sizes = (np.abs(self.null_space) * self.problem.norms[:, None]).max(axis=0)
        gram, null_space = self.problem.gram, self.null_space
        remainders = (null_space * rounded(combine(gram, null_space))).sum(axis=0)
        if isinstance(gram, DoubleDouble):  # nearly dependent columns magnify their chance share of the noise
            remainders *= self.error_estimate.conditioning
        return bool((remainders <= (_SHARP * sizes) ** 2).all())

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
        return _solve(problem, columns)


def _solve(problem: Problem, columns: Sequence[int] | Integers | None, is_decided: bool = False) -> Solution:
    basis = problem.nested(columns)
    norms = problem.norms if basis.from_working is None else np.sqrt(np.abs(rounded(basis.gram).diagonal()))
    size = len(norms) - 1
    chosen = np.arange(size) if columns is None else np.asarray(columns, np.intp)
    if is_decided:
        factors = factorise(basis.gram, limits := resolution(problem) * norms[:-1])
    else:
        factors, limits = decide_rank(problem, basis, chosen, norms[:-1])
    working = factors.inverse if basis.from_working is None else _convert(basis.from_working, factors.inverse)
    kept = factors.kept
    working_root = rounded(working)[:, :-1]
    null_space, null_limits = working_root[:, :0], limits[:0]

    if len(kept) < size:
        aliased = np.delete(np.arange(size), kept)
        null_space, null_limits = _null_space(basis, factors, aliased), limits[aliased]
        if rounded(basis.from_model)[aliased][:, [*kept, -1]].any():
            # A retained column was shifted by way of an aliased one, which is no longer in the model.
            refit = _solve(problem, chosen[kept], is_decided=True)
            return _with_gaps(refit, chosen, kept, null_space, null_limits)

    mapped = _map_back(basis.from_model, factors.inverse)
    coefficients, root = -mapped[:-1, -1], mapped[:-1, :-1]
    effects = rounded(combine(factors.upper, basis.response))
    error_estimate = estimate_errors(problem, rounded(factors.inverse).T * norms, root, coefficients, effects)
    if problem.units is not None:
        coefficients, root = coefficients * problem.units[chosen], root * problem.units[chosen, None]
    if len(kept) < size:
        coefficients[aliased] = np.nan
    rss, coefficient_vector = factors.rss if problem.observations.max_rank > len(kept) else 0.0, working[:, -1]
    return Solution(
        problem,
        chosen,
        kept,
        coefficients,
        root,
        effects,
        rss,
        coefficient_vector,
        working_root,
        null_space,
        null_limits,
        error_estimate,
    )


def _convert(matrix: Real, inverse: Real) -> Real:
    """`matrix @ inverse`, whose last column alone is in the units of the response."""
    if not isinstance(inverse, DoubleDouble):
        return matrix @ inverse
    product = DoubleDouble(np.empty((len(matrix), inverse.shape[1])))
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
    return replace(
        fit,
        columns=columns,
        kept=present[fit.kept],
        coefficients=coefficients,
        root=root,
        null_space=np.hstack([null_space, fit.null_space]),
        null_limits=np.hstack([limits, fit.null_limits]),
    )
