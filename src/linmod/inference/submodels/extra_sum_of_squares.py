"""What some columns add to a fit after others: the extra sum of squares behind every F test of a term."""

from __future__ import annotations

import math
from typing import NamedTuple

import numpy as np
from scipy.linalg.blas import dnrm2
from scipy.linalg.lapack import dgeqrf, dorgqr

from linmod.arrays import Floats, Integers, Mask, row_norms
from linmod.fitting.estimability import NEGLIGIBLE, is_estimable
from linmod.solver import accuracy
from linmod.solver.double_double import Reals, combine, rounded
from linmod.solver.solution import Solution, solve
from linmod.vcov import Covariance

_NO_COLUMNS: Integers = np.empty(0, np.intp)
_MANY_COLUMNS = 200


class ExtraSumOfSquares(NamedTuple):
    """The part of a fit that is lost if a hypothesis holds, with an effect for each degree of freedom."""

    directions: Floats  # orthonormal rows
    effects: Floats  # `directions` times the fit's own effects

    @property
    def df(self) -> int:
        return len(self.effects)

    @property
    def sumsq(self) -> float:
        return float(self.effects @ self.effects)

    def part(self, rows: slice) -> ExtraSumOfSquares:
        return ExtraSumOfSquares(self.directions[rows], self.effects[rows])

    def statistic(self, covariance: Covariance) -> float:
        """F, under the model's own kind of standard errors."""
        return covariance.wald_statistic(self.directions, self.effects) if self.df else math.nan


def extra_sum_of_squares(solution: Solution, tested: Integers) -> ExtraSumOfSquares:
    """What the `tested` columns add to all the others. They are given as positions in `solution.columns`."""
    if len(tested) == 1 and solution.rank == len(solution.columns):
        error = dnrm2(solution.root[tested[0]])
        return ExtraSumOfSquares(solution.root[tested] / error, solution.coefficients[tested] / error)
    return extra_sums_of_squares(solution, tested, _NO_COLUMNS)[0]


def extra_sums_of_squares(
    solution: Solution, first: Integers, last: Integers
) -> tuple[ExtraSumOfSquares, ExtraSumOfSquares]:
    """What `first` adds to the columns that are in neither set, and what `last` then adds to all the others.

    The cheapest accurate way is taken: read the effects if these columns come last, else rotate the effects, else
    solve again with these columns last.
    """
    size, tested = len(solution.columns), np.concatenate([first, last])
    if tested.tolist() == list(range(size - len(tested), size)):
        start, middle = solution.kept.searchsorted((size - len(tested), size - len(last))).tolist()
        both = ExtraSumOfSquares(np.eye(solution.rank - start, solution.rank, start), solution.effects[start:])
        return both.part(slice(middle - start)), both.part(slice(middle - start, None))
    if not len(last) and (most := _all_but_a_few(solution, first)):
        return most, most.part(slice(0))
    testable, functions = _testable(solution, tested[::-1])
    if solution.has_sharp_dependences and (rotated := _by_rotation(solution, tested[::-1], functions)):
        middle = int(np.count_nonzero(testable[: len(last)]))
        return rotated.part(slice(middle, None)), rotated.part(slice(middle))
    others = np.delete(np.arange(size), tested)
    reordered = solve(solution.problem, solution.columns[np.concatenate([others, tested])])
    if reordered.rank != solution.rank:
        # Nearly dependent columns can be aliased in one order and not in another, so keep the formula's order.
        outer = _beyond(solution, np.delete(np.arange(size), last), np.empty((0, solution.rank)))
        return _beyond(solution, others, outer.directions), outer
    start, middle = reordered.kept.searchsorted((len(others), size - len(last))).tolist()
    both = ExtraSumOfSquares(overlap(solution, reordered.working_root[:, start:]), reordered.effects[start:])
    return both.part(slice(middle - start)), both.part(slice(middle - start, None))


def _all_but_a_few(solution: Solution, tested: Integers) -> ExtraSumOfSquares | None:
    """For a factor with very many levels: what the few other columns leave, which is far cheaper to find.

    The result is None if the other columns are not few, or if it would lose digits.
    """
    others = np.delete(np.arange(len(solution.columns)), tested)
    if len(tested) < _MANY_COLUMNS + 8 * len(others) or solution.rank < len(solution.columns):
        return None
    left = _beyond(solution, others, np.empty((0, solution.rank)))
    is_accurate = accuracy.rotation_is_accurate(solution, solution.effects, left.effects, np.ones(1))
    return left if is_accurate and left.df == len(tested) else None


def _beyond(solution: Solution, given: Integers, taken: Floats) -> ExtraSumOfSquares:
    """The part of the fit that is in neither the `given` columns nor the directions already `taken`."""
    within = np.vstack([overlap(solution, solve(solution.problem, solution.columns[given]).working_root), taken])
    directions: Floats = np.linalg.qr(within.T, mode="complete")[0][:, len(within) :].T.astype(np.float64)
    return ExtraSumOfSquares(directions, directions @ solution.effects)


def _testable(solution: Solution, tested: Integers) -> tuple[Mask, Floats | None]:
    """Which `tested` coefficients can be tested after those before them, and the estimable function that tests each.

    The function is the coefficient less multiples of earlier tested ones, and None stands for the identity. Dropping
    the column of a coefficient that has no such function loses nothing, since an aliased column takes its place.
    """
    testable, problem = np.ones(len(tested), bool), solution.problem
    if solution.rank == len(solution.columns):
        return testable, None
    negligible, null_space = max(problem.tolerance, NEGLIGIBLE), solution.null_space
    shares = np.abs(null_space) * problem.norms[:, None]
    takes_part = (shares > negligible * shares.max(axis=0)) | (problem.norms == 0)[:, None]
    null_space = np.where(takes_part, null_space, 0.0)
    columns = solution.columns[tested]
    from_model = rounded(problem.from_model)[columns]
    if problem.units is not None:
        from_model = from_model * problem.units[columns, None]
    # Gaussian elimination on the functions' products with the null vectors. `bounds` sums the sizes of their terms.
    products, bounds = from_model @ null_space, np.abs(from_model) @ np.abs(null_space)
    functions = np.eye(len(tested))
    for i in range(len(tested)):
        relative_products = np.abs(products[i]) / np.maximum(bounds[i], 1e-300)
        if not is_estimable(relative_products[None], negligible)[0]:
            testable[i], pivot = False, relative_products.argmax()
            later = i + 1 + np.flatnonzero(products[i + 1 :, pivot])  # few, as a rule, and the rest would not change
            multiples = products[later, pivot, None] / products[i, pivot]
            products[later] -= multiples * products[i]
            functions[later] -= multiples * functions[i]
            bounds[later] += np.abs(multiples) * bounds[i]
    return testable, functions[testable]


def _by_rotation(solution: Solution, tested: Integers, functions: Floats | None) -> ExtraSumOfSquares | None:
    """The effects of setting the `tested` coefficients, or `functions` of them, to zero one after another.

    This saves solving again. The result is None if it would lose digits.
    """
    # The root is triangular. Skipping its leading zeros keeps large effects, such as the mean's, out of the rounding.
    start = int(solution.kept.searchsorted(tested.min()))
    rows, later = solution.root[tested, start:], solution.effects[start:]
    sizes = row_norms(rows)
    if functions is not None:
        rows, sizes = functions @ rows, np.abs(functions) @ sizes
    if not len(rows):
        return ExtraSumOfSquares(np.empty((0, solution.rank)), np.empty(0))
    if len(rows) > len(later) or not sizes.all():
        return None
    rows, independence = orthonormal(rows / sizes[:, None])
    effects = rows @ later
    if not accuracy.rotation_is_accurate(solution, later, effects, independence):
        return None
    return ExtraSumOfSquares(np.hstack([np.zeros((len(rows), start)), rows]), effects)


def orthonormal(rows: Floats) -> tuple[Floats, Floats]:
    """Orthonormal rows, of which the first k span the first k `rows`, and each row's distance from the earlier ones."""
    reflectors, factors, _, _ = dgeqrf(rows.T, lwork=64 * len(rows))
    return dorgqr(reflectors, factors, lwork=64 * len(rows))[0].T, np.abs(reflectors.diagonal())


def overlap(solution: Solution, coefficient_vectors: Reals) -> Floats:
    """For each combination of the working columns, a row of its coordinates along the solution's columns of Q."""
    if 0 in coefficient_vectors.shape or not solution.rank:
        return np.zeros((coefficient_vectors.shape[1], solution.rank))
    return rounded(combine(solution.working_root.T, combine(solution.problem.gram, coefficient_vectors))).T
