"""The fit itself: one fast pass, and further ones only if `solver.accuracy` does not accept its result."""

from __future__ import annotations

import math
import operator
from collections.abc import Iterator
from dataclasses import replace
from functools import partial
from typing import NamedTuple

import numpy as np

from linmod.arrays import Floats, Integers
from linmod.basis.recoding import recast
from linmod.basis.working_basis import Basis
from linmod.data import Batch, Source
from linmod.design.no_rows import no_rows_error
from linmod.design.schema import shared_schema
from linmod.design.sum_to_zero import sum_to_zero_codings
from linmod.errors import DataError
from linmod.fitting.cross_products import Counts, CrossProducts, accumulate
from linmod.fitting.repetition import repetition
from linmod.fitting.residual_products import marginal_orders, refined_problem
from linmod.solver import accuracy
from linmod.solver.double_double import DoubleDouble, Reals, rounded
from linmod.solver.problem import Problem
from linmod.solver.rank import RESOLUTION, could_rescue
from linmod.solver.solution import Solution, solve

_SMALLEST_RESPONSE = 1e-135  # the squares of a close fit's residuals would underflow below this
_OFF_CENTRE = 0.8  # a centre is poor if the mean that it leaves makes up this share of the column's mean square


class Estimation(NamedTuple):
    """A solution, with the working basis that it is in and the counts of its rows."""

    basis: Basis
    solution: Solution
    counts: Counts


@np.errstate(all="ignore")
def estimate(basis: Basis, source: Source, cross_products: CrossProducts | None = None) -> Estimation:
    """Fit the model to the source, starting from the `cross_products` of a first pass if it has been made."""
    cross_products = cross_products or accumulate(basis, source)
    if not cross_products.counts.observations:
        raise no_rows_error(basis.schema.builder, source)
    result = _refine(basis, source, cross_products, may_recentre=True)
    if (swamped := _swamped(result.solution)).size:
        uncentred = _uncentred(result.basis, swamped)
        cross_products = accumulate(uncentred, source)
        if normal_equations(uncentred, cross_products).norms[swamped].any():  # else they are truly all zeros
            other = _refine(uncentred, source, cross_products, may_recentre=False)
            return max(result, other, key=_merit)
    return result


def _merit(estimation: Estimation) -> tuple[int, float]:
    """Of two fits of one model, the better has more columns, or else the smaller rounding error."""
    solution = estimation.solution
    return solution.rank, -solution.error_estimate.variance_error()


def _refine(basis: Basis, source: Source, cross_products: CrossProducts, may_recentre: bool) -> Estimation:
    """Solve, and try ever dearer remedies until the solution is accurate."""
    counts = cross_products.counts
    basis, solution = _solve_with_evidence(basis, source, cross_products)
    if accuracy.is_accurate(solution) and accuracy.suits_any_order(solution):
        return Estimation(basis, solution, counts)
    limit = accuracy.error_limit(solution, partial(repetition, basis, source))
    if is_accepted(basis, solution, limit):
        return Estimation(basis, solution, counts)

    if may_recentre and (recentred := _recentred(basis, cross_products)):
        basis, solution = _solve_with_evidence(recentred, source, accumulate(recentred, source))
        if is_accepted(basis, solution, limit):
            return Estimation(basis, solution, counts)
    remedies = [_confirmed_by_rows, _refined_by_residuals]
    if not accuracy.suits_any_order(solution, limit):
        remedies.reverse()  # confirming is cheaper, but adds no digit to the difference of two nearly equal estimates
    for remedy in remedies:
        if remedied := remedy(basis, source, solution, counts, limit):
            return Estimation(basis, remedied, counts)

    basis, solution = _solve_with_evidence(basis, source, accumulate(basis, source, double_double=True))
    if accuracy.rss_cancels_in_double_double(solution):
        rss = _sums_of_squares(basis, source, counts, solution.residual_vector[:, None]).item()
        solution = solution.with_rss(rss)
    return Estimation(basis, solution, counts)


def is_accepted(basis: Basis, solution: Solution, limit: float = accuracy.LIMIT_IF_REPEATED) -> bool:
    """Whether the cross-products alone give the solution accurately, and the tests of its terms too."""
    return accuracy.is_accurate(solution, limit) and accuracy.suits_tests(solution, _tested(basis, solution), limit)


def _reordered(basis: Basis, solution: Solution) -> Iterator[Solution]:
    """The solutions behind tests of type 2, where a term's effect can be far smaller than in the formula's order."""
    return (solve(solution.problem, columns) for columns in marginal_orders(basis.schema))


def _tested(basis: Basis, solution: Solution) -> Iterator[Solution]:
    """The solutions behind tests of types 2 and 3. A main effect can be large at the baseline, and zero on average."""
    yield from _reordered(basis, solution)
    schema = basis.schema
    if (codings := sum_to_zero_codings(schema)) != schema.codings:
        recoded = recast(basis, solution.problem, shared_schema(schema.builder, tuple(codings.values())))
        if recoded is not None:
            yield solve(recoded.problem)


def _solve_with_evidence(basis: Basis, source: Source, cross_products: CrossProducts) -> tuple[Basis, Solution]:
    """Solve, with a pass for the variables' grids if R's rule might drop a column whose variation is real."""
    problem = normal_equations(basis, cross_products)
    solution = solve(problem)
    if basis.grids is None and could_rescue(problem, solution.rank, solution.error_estimate):
        basis = basis.with_grids(source)
        solution = solve(basis.problem(problem.gram, problem.observations))
    return basis, solution


def normal_equations(basis: Basis, cross_products: CrossProducts) -> Problem:
    """The least-squares problem that these sums define."""
    check_range(basis, cross_products)
    gram = basis.working_gram(cross_products.dense, cross_products.by_cell)
    return basis.problem(gram, cross_products.counts.for_solver())


def check_range(basis: Basis, cross_products: CrossProducts) -> None:
    """Refuse sums that have overflowed, or whose residuals' squares would underflow."""
    squares = rounded(cross_products.dense).diagonal().tolist()
    if not math.isfinite(sum(squares)):
        raise DataError("Some values are too large to square in float64. Rescale the columns above 1e150.")
    for index, square in enumerate(squares[-basis.responses :]):
        spread = math.sqrt(square / cross_products.counts.observations)
        if 0 < max(spread, abs(basis.centres[index])) < _SMALLEST_RESPONSE:
            response = basis.schema.specification.responses[index]
            raise DataError(f"{response.label} is too small to square in float64. Rescale it.")


def _confirmed_by_rows(
    basis: Basis, source: Source, solution: Solution, counts: Counts, limit: float
) -> Solution | None:
    """The solution with its residual sum and aliased columns checked by one cheap pass, if that makes it accurate."""
    if not accuracy.estimates_are_accurate(solution, limit):
        return None
    if not accuracy.suits_tests(solution, _tested(basis, solution), limit):
        return None
    vectors = np.column_stack([rounded(solution.residual_vector), accuracy.null_probes(solution)])
    rss, *probe_squares = _sums_of_squares(basis, source, counts, vectors).tolist()
    confirmed = solution if solution.is_saturated else solution.with_rss(rss)
    return confirmed if accuracy.is_confirmed(confirmed, probe_squares, limit) else None


def _refined_by_residuals(
    basis: Basis, source: Source, solution: Solution, counts: Counts, limit: float
) -> Solution | None:
    """The solution from cross-products with this one's residuals, if that makes it accurate."""
    if not accuracy.refinement_would_do(solution, _reordered(basis, solution), limit):
        return None
    refined = solve(refined_problem(basis, source, counts, solution))
    return refined if refined.rank == solution.rank and accuracy.is_accurate(refined, limit) else None


def _recentred(basis: Basis, cross_products: CrossProducts) -> Basis | None:
    """The basis with each centre at its variable's weighted mean, if the sample that gave the centres misled."""
    dense, centres, misled = rounded(cross_products.dense), list(basis.centres), False
    for row, product in enumerate(basis.cell_sums.products):
        if len(product) == 1 and product[0][1]:
            mean, mean_square = float(dense[0, row] / dense[0, 0]), float(dense[row, row] / dense[0, 0])
            centres[product[0][0]] += mean
            misled |= mean * mean > _OFF_CENTRE * mean_square
    return replace(basis, centres=centres) if misled else None


def _swamped(solution: Solution) -> Integers:
    """The columns that centring has made far larger, as it does the slope of a group whose values are tiny."""
    problem = solution.problem
    if not solution.null_limits.size and not problem.has_32_digits:
        return solution.kept[:0]
    return np.flatnonzero((problem.model_norms < RESOLUTION * problem.norms)[:-1])


def _uncentred(basis: Basis, columns: Integers) -> Basis:
    """The basis in which the variables of these columns are not centred."""
    centring = basis.centring
    base_columns = {
        base_column
        for subterm in centring.subterms
        if np.isin(subterm.columns, columns).any()
        for base_column, _ in subterm.monomial
    }
    centres = [
        0.0 if base_column in base_columns else centre
        for base_column, centre in zip(centring.base_columns, basis.centres, strict=True)
    ]
    return replace(basis, centres=centres)


def _sums_of_squares(basis: Basis, source: Source, counts: Counts, coefficient_vectors: Reals) -> Floats:
    """The weighted sum of squares of each column of Z @ `coefficient_vectors`, in the precision of those vectors."""
    expanded, screened = basis.cell_sums.expand(coefficient_vectors), counts.rows > counts.observations
    sums: Floats = source.reduce(partial(_batch_squares, basis, screened, expanded), operator.add)
    return sums


@np.errstate(all="ignore")
def _batch_squares(basis: Basis, screened: bool, expanded: Reals, batch: Batch) -> Floats:
    total = np.zeros(expanded.shape[1])
    for block in basis.blocks(batch, double_double=isinstance(expanded, DoubleDouble), screened=screened):
        frame, values = block.frame, block.times(expanded)
        total += np.vecdot(values, values if frame.weights is None else values * frame.used_weights())
    return total
