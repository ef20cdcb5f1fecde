"""What some columns add to a fit after others: the extra sum of squares behind every F test of a term."""

from __future__ import annotations

import math
from typing import NamedTuple

import numpy as np
from scipy.linalg.lapack import dgeqrf, dorgqr

from linmod.arrays import Floats, Integers
from linmod.fitting.covariance import Covariance
from linmod.fitting.fit import Fit
from linmod.inference.hypotheses import wald_statistic
from linmod.solver.doubled import combine, rounded
from linmod.solver.guard import ROUNDOFF
from linmod.solver.solution import Solution, solve

NO_COLUMNS: Integers = np.empty(0, np.intp)

_ALLOWANCE = 1e-11
_PERFECT = 1e-30  # the residual sum of squares over that of the fitted values


class Reduction(NamedTuple):
    """The part of a fit that a hypothesis denies: `effects` is `directions @ solution.effects`."""

    directions: Floats  # orthonormal rows
    effects: Floats

    @property
    def df(self) -> int:
        return len(self.effects)

    @property
    def sumsq(self) -> float:
        return float(self.effects @ self.effects)

    def part(self, rows: slice) -> Reduction:
        return Reduction(self.directions[rows], self.effects[rows])

    def statistic(self, covariance: Covariance) -> float:
        """F, under the model's own kind of standard errors."""
        return wald_statistic(covariance, self.directions, self.effects) if self.df else math.nan


def reduction(solution: Solution, tested: Integers) -> Reduction:
    """What the `tested` columns add to all the others. They are given as positions in `solution.columns`."""
    if len(tested) == 1 and solution.rank == len(solution.columns):
        error = solution.unscaled_errors[tested[0]]
        return Reduction(solution.root[tested] / error, solution.coefficients[tested] / error)
    return reductions(solution, tested, NO_COLUMNS)[0]


def reductions(solution: Solution, first: Integers, last: Integers) -> tuple[Reduction, Reduction]:
    """What `first` adds to the columns that are in neither set, and what `last` then adds to all the others."""
    size, tested = len(solution.columns), np.concatenate([first, last])
    if tested.tolist() == list(range(size - len(tested), size)):
        start, middle = np.searchsorted(solution.kept, (size - len(tested), size - len(last)))
        both = Reduction(np.eye(solution.rank - start, solution.rank, start), solution.effects[start:])
        return both.part(slice(middle - start)), both.part(slice(middle - start, None))
    if rotated := _by_rotation(solution, tested[::-1]):
        return rotated.part(slice(len(last), None)), rotated.part(slice(len(last)))
    others = np.delete(np.arange(size), tested)
    reordered = solve(solution.problem, solution.columns[np.concatenate([others, tested])])
    start, middle = np.searchsorted(reordered.kept, (len(others), size - len(last)))
    both = Reduction(overlap(solution, reordered.working_root[:, start:]), reordered.effects[start:])
    return both.part(slice(middle - start)), both.part(slice(middle - start, None))


def _by_rotation(solution: Solution, tested: Integers) -> Reduction | None:
    """The effects of taking `tested` out one by one, without solving again, unless that would lose digits."""
    if solution.rank < len(solution.columns):
        return None
    directions, independence = orthonormal(solution.root[tested] / solution.unscaled_errors[tested, None])
    effects = directions @ solution.effects
    # Raw powers of a variable far from zero have coefficients so correlated that their rows nearly coincide.
    error = ROUNDOFF * math.hypot(*(np.abs(directions) @ np.abs(solution.effects)).tolist())
    sigma = math.sqrt(solution.rss / max(solution.df_residual, 1))
    allowance = _ALLOWANCE * independence.min()
    if allowance >= ROUNDOFF and error <= allowance * max(np.abs(effects).min(), sigma):
        return Reduction(directions, effects)
    return None


def orthonormal(rows: Floats) -> tuple[Floats, Floats]:
    """Orthonormal rows, of which the first k span the first k `rows`, and how much of each row was new."""
    reflectors, factors, _, _ = dgeqrf(rows.T, lwork=64 * len(rows))
    return dorgqr(reflectors, factors, lwork=64 * len(rows))[0].T, np.abs(reflectors.diagonal())


def overlap(solution: Solution, recipes: Floats) -> Floats:
    """The columns of Z @ `recipes`, each as a row of coordinates along the solution's effects."""
    if not recipes.size or not solution.rank:
        return np.zeros((recipes.shape[1], solution.rank))
    return rounded(combine(recipes.T, combine(solution.working_root.T, solution.problem.gram).T))


def term_columns(column_terms: Integers, count: int) -> list[Integers]:
    """The columns of each of `count` terms, from R's `assign`."""
    edges = np.searchsorted(column_terms, np.arange(1, count + 2)).tolist()
    return [np.arange(edges[term], edges[term + 1]) for term in range(count)]


def is_perfect(solution: Solution) -> bool:
    """Whether the residuals are no more than rounding, so that any F test divides by noise."""
    return solution.rss <= _PERFECT * float(solution.effects @ solution.effects)


def wald_notes(fit: Fit, statistics: Floats | None = None) -> tuple[str, ...]:
    """What a table of F tests should add. `statistics` are those of the rows that have something to test."""
    if not fit.covariance.robust:
        return fit.notes
    notes = (*fit.notes, "F is a Wald test with these errors.")
    if statistics is not None and np.isnan(statistics).any():
        return (*notes, "NaN: these errors rest on too few clusters or rows to test so many coefficients at once.")
    return notes
