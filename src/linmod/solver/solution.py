"""Least squares from cross-products, with gaps for the columns that are aliased.

`solve` takes one problem, and `solve_each` a stack of problems or several responses. Both go through the same steps:
choose a nested basis, factor it while deciding the rank, map the factors back to the model's columns, and estimate
the rounding error.
"""

from __future__ import annotations

from collections.abc import Sequence
from contextlib import nullcontext
from dataclasses import dataclass, replace
from functools import cached_property
from typing import TypeVar

import numpy as np

from linmod.arrays import Floats, Integers, row_norms
from linmod.blas import serial_blas
from linmod.solver.cholesky import Factorisation, extend_to_responses
from linmod.solver.double_double import Reals, combine, rounded
from linmod.solver.error_estimate import ErrorEstimate, estimate_errors
from linmod.solver.problem import NestedBasis, Problem
from linmod.solver.rank import RankRule, decide_rank, keep_resolved
from linmod.solver.responses import column_norms, compose
from linmod.solver.stacks import PerProblem, choose, own_part

# NumPy and SciPy each bring a BLAS, and with so many columns the threads of the two mostly wait for each other.
_SIZES_FOR_ONE_THREAD = range(60, 2500)
# From so many columns, it pays to skip the rows of `from_model` that are those of the identity.
_SPARSE_SIZE = 100
# A dependence is sharp if the aliased column's remainder is under this share of the largest term that explains it.
_SHARP = 1e-7


@dataclass(frozen=True, eq=False)
class Solved:
    """What a `Solution` and a stack of `Solutions` have in common: the fit of y on `columns` of X.

    Arrays over columns follow the order of `columns`. Q has an orthonormal column for each of `kept`, and Z is the
    working basis.
    """

    problem: Problem
    columns: Integers
    kept: Integers  # positions in `columns` of those that are not aliased
    coefficients: Floats  # NaN where aliased
    root: Floats  # Q = X @ root, so root @ root.T is the inverse of X'X; zero where aliased
    effects: Floats  # Q'y, whose squares are the sequential sums of squares
    rss: PerProblem
    residual_vector: Reals  # the residuals are Z @ residual_vector
    working_root: Floats  # Q = Z @ working_root
    null_space: Floats  # Z @ null_space is what the earlier columns leave of each aliased one
    null_limits: Floats  # the norms under which those remainders count as nothing
    error_estimate: ErrorEstimate

    @property
    def rank(self) -> int:
        return len(self.kept)

    @property
    def is_saturated(self) -> PerProblem:
        """Whether the columns fit every row exactly, so that the residual sum is known to be zero."""
        return self.problem.observations.max_rank <= len(self.kept)

    @property
    def unscaled_errors(self) -> Floats:
        """The standard errors if sigma were 1."""
        errors = self.error_estimate.unscaled_errors if self.problem.units is None else row_norms(self.root)
        return self.where_kept(errors)

    def where_kept(self, values: Floats) -> Floats:
        """`values`, which has an entry per column, with NaN for the aliased ones."""
        return values if len(self.kept) == len(self.columns) else np.where(np.isnan(self.coefficients), np.nan, values)


@dataclass(frozen=True, eq=False)
class Solution(Solved):
    """The fit of one response."""

    rss: float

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

    def with_rss(self, rss: float) -> Solution:
        """The same fit, with a residual sum of squares that was found more accurately than the cross-products allow."""
        return replace(self, rss=rss)

    @cached_property
    def prediction_vector(self) -> Reals:
        """The fitted values, less any offset, are Z @ prediction_vector. The response's own entry is zero."""
        vector = -(self.problem.from_model[:, -1] + self.residual_vector)
        vector[-1] = 0.0
        return vector

    @cached_property
    def has_sharp_dependences(self) -> bool:
        """Whether the null space tells which columns each aliased one depends on. Noise goes a little with them all."""
        sizes = (np.abs(self.null_space) * self.problem.norms[:, None]).max(axis=0)
        gram, null_space = self.problem.gram, self.null_space
        remainders = (null_space * rounded(combine(gram, null_space))).sum(axis=0)
        if self.problem.has_32_digits:  # nearly dependent columns magnify their chance share of the noise
            remainders *= self.error_estimate.conditioning
        return bool((remainders <= (_SHARP * sizes) ** 2).all())


@dataclass(frozen=True, eq=False)
class Solutions(Solved):
    """The fits of a stack of problems, or of several responses, along the first axis of each array.

    Responses share what depends on X alone, so their roots and null space have no such axis.
    """

    rss: Floats

    @property
    def df_residual(self) -> Integers:
        return np.broadcast_to(self.problem.observations.df_residual(len(self.kept)), len(self))

    @property
    def nobs(self) -> Integers:
        """The sample sizes."""
        return np.broadcast_to(self.problem.observations.sample_size, len(self))

    @property
    def standard_errors(self) -> Floats:
        """The classical ones. They are NaN for an aliased column, and where no degrees of freedom are left."""
        df = self.df_residual
        errors: Floats = self.unscaled_errors * np.sqrt(self.rss / np.where(df > 0, df, np.nan))[:, None]
        return errors

    def __len__(self) -> int:
        return len(self.rss)

    def __getitem__(self, index: int) -> Solution:
        index = range(len(self))[index]
        return Solution(
            self.problem.single(index),
            self.columns,
            self.kept,
            self.coefficients[index],
            own_part(self.root, index, axes=2),
            self.effects[index],
            self.rss.item(index),
            self.residual_vector[index],
            own_part(self.working_root, index, axes=2),
            own_part(self.null_space, index, axes=2),
            own_part(self.null_limits, index, axes=1),
            self.error_estimate.single(index),
        )


_Result = TypeVar("_Result", Solution, Solutions)


def solve(problem: Problem, columns: Sequence[int] | Integers | None = None) -> Solution:
    """Fit y on all of X, or on some columns in any order. No rows are read."""
    assert problem.responses == 1, "several responses need solve_each"
    assert not problem.is_stack, "a stack needs solve_each"
    if len(problem.norms) not in _SIZES_FOR_ONE_THREAD:
        return _solve(Solution, problem, columns)
    with serial_blas:
        return _solve(Solution, problem, columns)


def solve_each(problem: Problem, columns: Sequence[int] | Integers | None = None) -> Solutions:
    """Fit each of several responses from one factorisation, or each problem of a stack.

    A stack is fitted on all its columns. A problem in it that might have an aliased one gets NaN: `solve` it alone.
    """
    assert not problem.is_stack or (columns is None and problem.triangular and problem.units is None)
    with serial_blas if problem.gram.shape[-2] in _SIZES_FOR_ONE_THREAD else nullcontext():
        return _solve(Solutions, problem, columns)


def _solve(
    result: type[_Result], problem: Problem, columns: Sequence[int] | Integers | None, rank_rule: RankRule = decide_rank
) -> _Result:
    """The one solver, for a `result` of either kind."""
    basis, responses = problem.nested(columns), problem.responses
    norms = problem.norms if basis.from_working is None else column_norms(basis.gram)
    size = norms.shape[-1] - responses
    chosen = np.arange(size) if columns is None else np.asarray(columns, np.intp)
    by_response = result is Solutions and not problem.is_stack
    if by_response:
        first, limits = rank_rule(problem.single(0), basis.first_response(), chosen, norms[:size])
        factors = extend_to_responses(first, basis.gram)
    else:
        factors, limits = rank_rule(problem, basis, chosen, norms[..., :size])
    kept, rank = factors.kept, len(factors.kept)
    inverse = factors.inverse
    working = inverse if basis.from_working is None else compose(basis.from_working, inverse, responses)
    working_root = rounded(working)[..., :rank]
    null_space, null_limits = working_root[..., :0], limits[..., :0]

    if rank < size:
        aliased = np.delete(np.arange(size), kept)
        null_space, null_limits = _null_space(basis, factors, aliased), limits[aliased]
        if rounded(basis.from_model)[aliased][:, np.append(kept, np.arange(-responses, 0))].any():
            # A kept column was centred by way of an aliased one, which is no longer in the model.
            refit = _solve(result, problem, chosen[kept], keep_resolved)
            return _widened(refit, chosen, kept, null_space, null_limits)

    # The responses are the last columns of every matrix, and become the first axis of the results.
    own = slice(-responses, None) if by_response else -1
    mapped = _map_back(basis.from_model, inverse, responses)
    coefficients, root = -mapped.mT[..., own, :size], mapped[..., :size, :rank]
    effects = rounded(compose(factors.upper, basis.response, responses)).mT[..., own, :]
    scaled = rounded(inverse).mT * norms[..., None, : size + 1]
    if responses > 1:
        scaled[rank:, size] = norms[size:]
    error_estimate = estimate_errors(problem, scaled, root, coefficients, effects)
    if problem.units is not None:
        coefficients, root = coefficients * problem.units[chosen], root * problem.units[chosen, None]
    if rank < size:
        coefficients[..., aliased] = np.nan
    rss = choose(problem.observations.max_rank > rank, factors.rss, 0.0)
    residual_vector = working.mT[..., own, :]
    return result(
        problem,
        chosen,
        kept,
        coefficients,
        root,
        effects,
        rss,
        residual_vector,
        working_root,
        null_space,
        null_limits,
        error_estimate,
    )


def _map_back(from_model: Reals, inverse: Reals, responses: int) -> Floats:
    """Q and the residuals as multiples of the model's columns."""
    if from_model.shape[-2] < _SPARSE_SIZE or len(from_model.shape) > 2:
        return rounded(compose(from_model, inverse, responses))
    mixed = np.flatnonzero(np.count_nonzero(rounded(from_model), axis=1) > 1)
    mapped = rounded(inverse).copy()
    mapped[mixed] = rounded(compose(from_model[mixed], inverse, responses))
    return mapped


def _null_space(basis: NestedBasis, factors: Factorisation, aliased: Integers) -> Floats:
    """Each aliased column less its projection on the kept ones, as multiples of the working columns."""
    vectors = -(factors.inverse[:, : len(factors.kept)] @ factors.upper[:, aliased])
    vectors[aliased, np.arange(len(aliased))] = 1.0
    if basis.from_working is None:
        return rounded(vectors)
    return rounded(combine(basis.from_working[:, : len(vectors)], vectors))


def _widened(fit: _Result, columns: Integers, present: Integers, null_space: Floats, limits: Floats) -> _Result:
    """The fit on all of `columns`, from that on the `present` ones and the null space of the others."""
    coefficients = np.full((*fit.coefficients.shape[:-1], len(columns)), np.nan)
    root = np.zeros((len(columns), fit.rank))
    coefficients[..., present], root[present] = fit.coefficients, fit.root
    unscaled_errors = np.zeros(len(columns))
    unscaled_errors[present] = fit.error_estimate.unscaled_errors
    return replace(
        fit,
        error_estimate=fit.error_estimate._replace(unscaled_errors=unscaled_errors),
        columns=columns,
        kept=present[fit.kept],
        coefficients=coefficients,
        root=root,
        null_space=np.hstack([null_space, fit.null_space]),
        null_limits=np.hstack([limits, fit.null_limits]),
    )
