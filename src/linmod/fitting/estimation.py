"""The fit itself: one fast pass, and further ones only if the guard cannot vouch for the result."""

from __future__ import annotations

import math
import operator
from dataclasses import replace
from functools import partial
from typing import NamedTuple

import numpy as np

from linmod.arrays import Floats, Integers
from linmod.basis.evidence import find_grids, with_evidence
from linmod.basis.working_basis import Basis
from linmod.data import Batch, Source
from linmod.design.contrasts import no_rows_error
from linmod.errors import DataError
from linmod.fitting.cross_products import Counts, CrossProducts, accumulate
from linmod.fitting.repetition import repetition
from linmod.solver.double_double import DoubleDouble, Real, rounded
from linmod.solver.problem import Problem
from linmod.solver.rank import RESOLUTION, could_rescue
from linmod.solver.solution import Solution, solve

_LOOSEST, _STRICTEST, _STRICTEST_FOR_VARIANCES = 2e-10, 3e-14, 1e-12
_SAFE = 1e-11  # even if the rounding errors all lean one way
_LEEWAY = 1e4
_SMALLEST_RESPONSE = 1e-135
_PROBES, _PROBE_MARGIN = 2, 1e-4


class Estimation(NamedTuple):
    basis: Basis
    solution: Solution
    counts: Counts


@np.errstate(all="ignore")
def estimate(basis: Basis, source: Source, cross_products: CrossProducts | None = None) -> Estimation:
    """Fit the design to the source, starting from the `cross_products` of a first pass if it has been made."""
    cross_products = cross_products or accumulate(basis, source)
    if not cross_products.counts.observations:
        raise no_rows_error(basis.schema.builder, source)
    result = _refine(basis, source, cross_products, may_recentre=True)
    if (swamped := _swamped(result.solution)).size:
        uncentred = _uncentred(result.basis, swamped)
        cross_products = accumulate(uncentred, source)
        if normal_equations(uncentred, cross_products).norms[swamped].any():  # else they are truly all zeros
            other = _refine(uncentred, source, cross_products, may_recentre=False)
            return max(
                result, other, key=lambda each: (each.solution.rank, -each.solution.error_estimate.variance_error())
            )
    return result


def _refine(basis: Basis, source: Source, cross_products: CrossProducts, may_recentre: bool) -> Estimation:
    """Solve, and make further passes until the solution is accurate."""
    basis, solution = _solve_with_evidence(basis, source, cross_products)
    if is_accurate(solution) or is_accurate(solution, limit := _limit(basis, source, solution)):
        return Estimation(basis, solution, cross_products.counts)

    if may_recentre and (recentred := _recentred(basis, cross_products)):
        cross_products = accumulate(recentred, source)
        basis, solution = _solve_with_evidence(recentred, source, cross_products)
    if not is_accurate(solution, limit) and not _confirmed_by_rows(
        basis, source, solution, cross_products.counts, limit
    ):
        cross_products = accumulate(basis, source, double_double=True)
        basis, solution = _solve_with_evidence(basis, source, cross_products)
        if solution.df_residual and solution.error_estimate.rss_error(solution.rss) > _STRICTEST:
            solution.rss = float(
                _sums_of_squares(basis, source, cross_products.counts, solution.residual_vector[:, None])[0]
            )
    return Estimation(basis, solution, cross_products.counts)


def _solve_with_evidence(basis: Basis, source: Source, cross_products: CrossProducts) -> tuple[Basis, Solution]:
    """Solve, with a pass for the variables' grids if R's rule might drop a column whose variation is real."""
    solution = solve(normal_equations(basis, cross_products))
    if basis.grids is None and could_rescue(solution.problem, solution.unscaled_errors):
        basis = replace(basis, grids=find_grids(basis, source))
        solution = solve(with_evidence(solution.problem, basis))
    return basis, solution


def normal_equations(basis: Basis, cross_products: CrossProducts) -> Problem:
    """The least-squares problem that these sums define."""
    schema, centring = basis.schema, basis.centring
    if not cross_products.is_finite():
        raise DataError("Some values are too large to square in float64. Rescale the columns above 1e150.")
    spread = math.sqrt(rounded(cross_products.dense).item(-1) / cross_products.counts.observations)
    if 0 < max(spread, abs(basis.centres[0])) < _SMALLEST_RESPONSE:
        raise DataError(f"{schema.specification.response.label} is too small to square in float64. Rescale it.")
    problem = Problem(
        cross_products.gram(basis.cell_sums),
        centring.from_model(basis.centres, isinstance(cross_products.dense, DoubleDouble)),
        centring.degrees,
        centring.triangular,
        basis.units(),
        cross_products.counts.observations,
        schema.options.tol,
        cross_products.counts.typical_weight,
    )
    return with_evidence(problem, basis)


def is_accurate(solution: Solution, limit: float = _SAFE) -> bool:
    """Whether the cross-products alone give this solution accurately."""
    if (
        solution.df_residual
        and solution.error_estimate.rss_error(solution.rss) > tolerances(solution.problem.rows, limit)[1]
    ):
        return False
    return not _doubtful(solution).size and _estimates_hold(solution, limit)


def _limit(basis: Basis, source: Source, solution: Solution) -> float:
    """The largest estimated error to accept from float64, which is higher if rounding errors average out."""
    if tolerances(solution.problem.rows, _LOOSEST)[0] <= _SAFE:
        return _SAFE
    return _LOOSEST / max(_LOOSEST / _SAFE * math.sqrt(repetition(basis, source)), 1)


def tolerances(rows: int, limit: float = _SAFE) -> tuple[float, float]:
    """The errors to accept in estimates and in variances: less where a further pass would cost little."""
    tolerance = min(_STRICTEST * max(rows / 100, 1) ** 1.5, limit)
    return tolerance, max(tolerance, _STRICTEST_FOR_VARIANCES)


def _estimates_hold(solution: Solution, limit: float) -> bool:
    in_estimates, in_variances = tolerances(solution.problem.rows, limit)
    sigma = math.sqrt(solution.rss / max(solution.df_residual, 1))
    # In a small fit, even an estimate that its standard error dwarfs is worth having right.
    leeway = _LEEWAY if in_estimates < _STRICTEST_FOR_VARIANCES else None
    return (
        solution.error_estimate.estimate_error(sigma, leeway) <= in_estimates
        and solution.error_estimate.variance_error() <= in_variances
    )


def _doubtful(solution: Solution) -> Floats:
    """The null vectors in units of their limits, but for those of columns that are plainly all zeros."""
    if not solution.null_limits.size:
        return solution.null_space
    empty = solution.problem.norms == 0
    doubtful = solution.null_space[~empty].any(axis=0)
    scaled: Floats = solution.null_space[:, doubtful] / np.maximum(solution.null_limits[doubtful], 1e-300)
    return scaled


def _confirmed_by_rows(basis: Basis, source: Source, solution: Solution, counts: Counts, limit: float) -> bool:
    """Settle a small residual sum and the aliased columns with one cheap pass, if nothing else is in doubt."""
    if not _estimates_hold(solution, limit):
        return False
    # Random mixtures of the null vectors are tiny only if all of them are.
    doubtful = _doubtful(solution)
    probes = doubtful @ np.random.default_rng(0).standard_normal((doubtful.shape[1], _PROBES))
    rss, *remainders = _sums_of_squares(
        basis, source, counts, np.column_stack([solution.residual_vector, probes])
    ).tolist()
    if not all(remainder <= _PROBE_MARGIN**2 for remainder in remainders):
        return False
    if not solution.df_residual:
        return True
    solution.rss = rss
    return solution.error_estimate.measured_rss_error(rss) <= tolerances(solution.problem.rows, limit)[
        1
    ] and _estimates_hold(solution, limit)


def _recentred(basis: Basis, cross_products: CrossProducts) -> Basis | None:
    """The design with each shift at its weighted mean, if the sample that gave the shifts was misleading."""
    dense, centres, misled = rounded(cross_products.dense), list(basis.centres), False
    for row, product in enumerate(basis.cell_sums.products):
        if len(product) == 1 and product[0][1]:
            mean, mean_square = float(dense[0, row] / dense[0, 0]), float(dense[row, row] / dense[0, 0])
            centres[product[0][0]] += mean
            misled |= mean * mean > 0.8 * mean_square
    return replace(basis, centres=centres) if misled else None


def _swamped(solution: Solution) -> Integers:
    """The columns that centring has made far larger, as it does the slope of a group whose values are tiny."""
    problem = solution.problem
    if not solution.null_limits.size and not isinstance(problem.gram, DoubleDouble):
        return solution.kept[:0]
    return np.flatnonzero((problem.model_norms < RESOLUTION * problem.norms)[:-1])


def _uncentred(basis: Basis, columns: Integers) -> Basis:
    """The design without the shifts of the variables in these columns."""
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


def _sums_of_squares(basis: Basis, source: Source, counts: Counts, coefficient_vectors: Real) -> Floats:
    """The weighted sum of squares of each column of Z @ `coefficient_vectors`, in the precision of the recipes."""
    expanded, screened = basis.cell_sums.expand(coefficient_vectors), counts.rows > counts.observations
    sums: Floats = source.reduce(partial(_batch_squares, basis, screened, expanded), operator.add)
    return sums


@np.errstate(all="ignore")
def _batch_squares(basis: Basis, screened: bool, expanded: Real, batch: Batch) -> Floats:
    total = np.zeros(expanded.shape[1])
    for part in basis.parts(batch):
        frame = basis.schema.frame(part, screened)
        values = basis.block(frame, isinstance(expanded, DoubleDouble)).times(expanded)
        total += np.vecdot(values, values if frame.weights is None else values * frame.used_weights())
    return total
