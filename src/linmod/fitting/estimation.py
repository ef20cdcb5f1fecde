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
from linmod.basis.working_basis import Design
from linmod.data import Batch, Source
from linmod.design.contrasts import no_rows_error
from linmod.errors import DataError
from linmod.fitting.cross_products import Counts, Moments, accumulate
from linmod.fitting.repetition import repetition
from linmod.solver.double_double import Doubled, Real, rounded
from linmod.solver.problem import Problem
from linmod.solver.rank import RESOLUTION, could_rescue
from linmod.solver.solution import Solution, solve

_LOOSEST, _STRICTEST, _STRICTEST_FOR_VARIANCES = 2e-10, 3e-14, 1e-12
_SAFE = 1e-11  # even if the rounding errors all lean one way
_LEEWAY = 1e4
_SMALLEST_RESPONSE = 1e-135
_PROBES, _PROBE_MARGIN = 2, 1e-4


class Estimate(NamedTuple):
    design: Design
    solution: Solution
    counts: Counts


@np.errstate(all="ignore")
def estimate(design: Design, source: Source, moments: Moments | None = None) -> Estimate:
    """Fit the design to the source, starting from the `moments` of a first pass if it has been made."""
    moments = moments or accumulate(design, source)
    if not moments.counts.observations:
        raise no_rows_error(design.structure.framer, source)
    result = _refine(design, source, moments, may_recentre=True)
    if (swamped := _swamped(result.solution)).size:
        uncentred = _uncentred(result.design, swamped)
        moments = accumulate(uncentred, source)
        if pose(uncentred, moments).norms[swamped].any():  # else they are truly all zeros
            other = _refine(uncentred, source, moments, may_recentre=False)
            return max(result, other, key=lambda each: (each.solution.rank, -each.solution.guard.variance_error()))
    return result


def _refine(design: Design, source: Source, moments: Moments, may_recentre: bool) -> Estimate:
    """Solve, and make further passes until the solution is accurate."""
    design, solution = _solve_with_evidence(design, source, moments)
    if is_settled(solution) or is_settled(solution, limit := _limit(design, source, solution)):
        return Estimate(design, solution, moments.counts)

    if may_recentre and (recentred := _recentred(design, moments)):
        moments = accumulate(recentred, source)
        design, solution = _solve_with_evidence(recentred, source, moments)
    if not is_settled(solution, limit) and not _confirmed_by_rows(design, source, solution, moments.counts, limit):
        moments = accumulate(design, source, doubled=True)
        design, solution = _solve_with_evidence(design, source, moments)
        if solution.df_residual and solution.guard.rss_error(solution.rss) > _STRICTEST:
            solution.rss = float(_sums_of_squares(design, source, moments.counts, solution.residual_recipe[:, None])[0])
    return Estimate(design, solution, moments.counts)


def _solve_with_evidence(design: Design, source: Source, moments: Moments) -> tuple[Design, Solution]:
    """Solve, with a pass for the variables' grids if R's rule might drop a column whose variation is real."""
    solution = solve(pose(design, moments))
    if design.grids is None and could_rescue(solution.problem, solution.unscaled_errors):
        design = replace(design, grids=find_grids(design, source))
        solution = solve(with_evidence(solution.problem, design))
    return design, solution


def pose(design: Design, moments: Moments) -> Problem:
    """The least-squares problem that these sums define."""
    structure, shifting = design.structure, design.structure.shifting
    if not moments.is_finite():
        raise DataError("Some values are too large to square in float64. Rescale the columns above 1e150.")
    spread = math.sqrt(rounded(moments.dense).item(-1) / moments.counts.observations)
    if 0 < max(spread, abs(design.shifts[0])) < _SMALLEST_RESPONSE:
        raise DataError(f"{structure.specification.response.label} is too small to square in float64. Rescale it.")
    problem = Problem(
        moments.gram(structure.layout),
        shifting.from_model(design.shifts, isinstance(moments.dense, Doubled)),
        shifting.degrees,
        shifting.triangular,
        design.units(),
        moments.counts.observations,
        structure.specification.options.tol,
        moments.counts.typical_weight,
    )
    return with_evidence(problem, design)


def is_settled(solution: Solution, limit: float = _SAFE) -> bool:
    """Whether the cross-products alone give this solution accurately."""
    if solution.df_residual and solution.guard.rss_error(solution.rss) > allowances(solution.problem.rows, limit)[1]:
        return False
    return not _doubtful(solution).size and _estimates_hold(solution, limit)


def _limit(design: Design, source: Source, solution: Solution) -> float:
    """The largest estimated error to accept from float64, which is higher if rounding errors average out."""
    if allowances(solution.problem.rows, _LOOSEST)[0] <= _SAFE:
        return _SAFE
    return _LOOSEST / max(_LOOSEST / _SAFE * math.sqrt(repetition(design, source)), 1)


def allowances(rows: int, limit: float = _SAFE) -> tuple[float, float]:
    """The errors to accept in estimates and in variances: less where a further pass would cost little."""
    allowance = min(_STRICTEST * max(rows / 100, 1) ** 1.5, limit)
    return allowance, max(allowance, _STRICTEST_FOR_VARIANCES)


def _estimates_hold(solution: Solution, limit: float) -> bool:
    in_estimates, in_variances = allowances(solution.problem.rows, limit)
    sigma = math.sqrt(solution.rss / max(solution.df_residual, 1))
    # In a small fit, even an estimate that its standard error dwarfs is worth having right.
    leeway = _LEEWAY if in_estimates < _STRICTEST_FOR_VARIANCES else None
    return (
        solution.guard.estimate_error(sigma, leeway) <= in_estimates and solution.guard.variance_error() <= in_variances
    )


def _doubtful(solution: Solution) -> Floats:
    """The null vectors in units of their limits, but for those of columns that are plainly all zeros."""
    if not solution.null_limits.size:
        return solution.null_space
    empty = solution.problem.norms == 0
    doubtful = solution.null_space[~empty].any(axis=0)
    scaled: Floats = solution.null_space[:, doubtful] / np.maximum(solution.null_limits[doubtful], 1e-300)
    return scaled


def _confirmed_by_rows(design: Design, source: Source, solution: Solution, counts: Counts, limit: float) -> bool:
    """Settle a small residual sum and the aliased columns with one cheap pass, if nothing else is in doubt."""
    if not _estimates_hold(solution, limit):
        return False
    # Random mixtures of the null vectors are tiny only if all of them are.
    doubtful = _doubtful(solution)
    probes = doubtful @ np.random.default_rng(0).standard_normal((doubtful.shape[1], _PROBES))
    rss, *remainders = _sums_of_squares(
        design, source, counts, np.column_stack([solution.residual_recipe, probes])
    ).tolist()
    if not all(remainder <= _PROBE_MARGIN**2 for remainder in remainders):
        return False
    if not solution.df_residual:
        return True
    solution.rss = rss
    return solution.guard.measured_rss_error(rss) <= allowances(solution.problem.rows, limit)[1] and _estimates_hold(
        solution, limit
    )


def _recentred(design: Design, moments: Moments) -> Design | None:
    """The design with each shift at its weighted mean, if the sample that gave the shifts was misleading."""
    dense, shifts, misled = rounded(moments.dense), list(design.shifts), False
    for row, product in enumerate(design.structure.layout.products):
        if len(product) == 1 and product[0][1]:
            mean, mean_square = float(dense[0, row] / dense[0, 0]), float(dense[row, row] / dense[0, 0])
            shifts[product[0][0]] += mean
            misled |= mean * mean > 0.8 * mean_square
    return replace(design, shifts=shifts) if misled else None


def _swamped(solution: Solution) -> Integers:
    """The columns that centring has made far larger, as it does the slope of a group whose values are tiny."""
    problem = solution.problem
    if not solution.null_limits.size and not isinstance(problem.gram, Doubled):
        return solution.kept[:0]
    return np.flatnonzero((problem.model_norms < RESOLUTION * problem.norms)[:-1])


def _uncentred(design: Design, columns: Integers) -> Design:
    """The design without the shifts of the variables in these columns."""
    shifting = design.structure.shifting
    atoms = {atom for piece in shifting.pieces if np.isin(piece.columns, columns).any() for atom, _ in piece.monomial}
    shifts = [0.0 if atom in atoms else shift for atom, shift in zip(shifting.atoms, design.shifts, strict=True)]
    return replace(design, shifts=shifts)


def _sums_of_squares(design: Design, source: Source, counts: Counts, recipes: Real) -> Floats:
    """The weighted sum of squares of each column of Z @ `recipes`, in the precision of the recipes."""
    expanded, screened = design.structure.layout.expand(recipes), counts.rows > counts.observations
    sums: Floats = source.reduce(partial(_batch_squares, design, screened, expanded), operator.add)
    return sums


@np.errstate(all="ignore")
def _batch_squares(design: Design, screened: bool, expanded: Real, batch: Batch) -> Floats:
    total = np.zeros(expanded.shape[1])
    for part in design.parts(batch):
        frame = design.structure.framer.frame(part, screened)
        values = design.block(frame, isinstance(expanded, Doubled)).times(expanded)
        total += np.vecdot(values, values if frame.weights is None else values * frame.used_weights())
    return total
