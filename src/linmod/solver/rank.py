"""Which columns to keep: R's rule, and the rescue of real variation that it mistakes for none.

Columns are taken from left to right. R drops one if its remainder, which is what the earlier ones leave of it, is under
`tol` of its norm. That also drops any column that lies far from zero, such as a timestamp. Such a column is rescued if
its remainder is above `tol` of its centred norm and far more than rounding could have made. A column that R keeps is
kept, unless rescued ones explain it, to within `tol` or their own rounding.
"""

from __future__ import annotations

from collections.abc import Callable
from typing import TypeAlias

import numpy as np

from linmod.arrays import Floats, Integers, Mask
from linmod.solver.cholesky import Factorisation, factorise
from linmod.solver.double_double import rounded
from linmod.solver.error_estimate import ErrorEstimate
from linmod.solver.problem import NestedBasis, Problem
from linmod.solver.stacks import largest

# A remainder below this share of a column's centred norm is lost in the rounding of the cross-products.
RESOLUTION, _DOUBLE_DOUBLE_RESOLUTION = 1e-6, 1e-14
# A column is far, or very far, from zero if centring divides its norm by so much.
_FAR, _VERY_FAR = 10, 1e4
# Rounding is taken to explain a column only if less than this share of its centred norm is left.
_MOST_ROUNDING, _MOST_ROUNDING_IF_R_KEEPS = 0.1, 0.01
# The least limit on a remainder, as a share of the centred norm. A float64 pass can confirm a remainder far below it.
_LEAST_LIMIT = 1e-10
# A column is near to being aliased if R's limit is this share of what all the other columns leave of it.
_NEAR = 0.1

# The factors of the columns that are kept, and for each column the norm under which its remainder counts as nothing.
Rank: TypeAlias = tuple[Factorisation, Floats]
RankRule: TypeAlias = Callable[[Problem, NestedBasis, Integers, Floats], Rank]


def decide_rank(problem: Problem, basis: NestedBasis, columns: Integers, norms: Floats) -> Rank:
    """Factor `basis`, which spans `columns` of X and whose columns have these centred `norms`.

    For a stack nothing is decided: a problem in which any column might be aliased gets NaN.
    """
    evidence, tolerance = problem.evidence, problem.tolerance
    if evidence and evidence.is_format_1:
        return _decide_as_in_format_1(problem, basis, columns, norms, evidence.noise)
    resolved = _resolution(problem) * norms
    # No limit can be higher than this, so most problems are settled by one factorisation.
    highest = np.maximum(resolved, tolerance * problem.norm_bounds.take(columns, -1))
    if problem.is_stack:
        highest[problem.observations.max_rank < len(columns)] = np.inf
        return factorise(basis.gram, highest), highest
    factors = factorise(basis.gram, highest)
    if len(factors.kept) == len(columns) <= problem.observations.max_rank:
        return factors, highest

    uncentred = problem.model_norms[columns]
    r_limits = limits = tolerance * uncentred
    if evidence:
        least = evidence.least if basis.from_working is None else evidence.least @ np.abs(rounded(basis.from_working))
        limits = np.where(uncentred > _FAR * norms, np.clip(least[:-1], tolerance * norms, r_limits), r_limits)
    floor = np.maximum(resolved, limits)
    if np.delete(floor < highest, factors.kept).any():
        factors = factorise(basis.gram, floor)
    # Drop the first kept column that the rounding of the stored values could explain, and look again.
    while evidence:
        kept, remainders = factors.kept, rounded(factors.upper)[np.arange(len(factors.kept)), factors.kept]
        rescued = remainders < r_limits[kept]
        # Entry (i, k) is the noise that working column i brings to the remainder of kept column k.
        noise = _multipliers(basis, factors) * evidence.noise[:, None] * remainders
        from_all, from_rescued = np.linalg.norm(noise, axis=0), np.linalg.norm(noise[columns[kept[rescued]]], axis=0)
        to_rescue = from_all.clip(0, _MOST_ROUNDING * norms[kept])
        to_rescue[_lack_a_variable(problem, columns, kept)] = np.inf
        to_stay = from_rescued.clip(0, _MOST_ROUNDING_IF_R_KEEPS * norms[kept])
        needed = np.where(rescued, np.minimum(to_rescue, r_limits[kept]), to_stay)
        if not (short := remainders < needed).any():
            break
        floor[kept[short.argmax()]], limits[kept[short.argmax()]] = np.inf, needed[short.argmax()]
        factors = factorise(basis.gram, floor)
    if len(factors.kept) > problem.observations.max_rank:
        floor[factors.kept[problem.observations.max_rank] :] = np.inf
        factors = factorise(basis.gram, floor)
    return factors, np.maximum(limits, min(tolerance, _LEAST_LIMIT) * norms)


def keep_resolved(problem: Problem, basis: NestedBasis, columns: Integers, norms: Floats) -> Rank:
    """The rule for columns that `decide_rank` has kept already: drop one only if it is lost in rounding."""
    limits = _resolution(problem) * norms
    return factorise(basis.gram, limits), limits


def _resolution(problem: Problem) -> float:
    """The least share of a centred norm that the cross-products can tell from nothing."""
    return _DOUBLE_DOUBLE_RESOLUTION if problem.has_32_digits else RESOLUTION


def could_rescue(problem: Problem, rank: int, errors: ErrorEstimate) -> bool:
    """Whether evidence might change the columns kept, in this model or in one with some of its columns in any order."""
    # An unscaled error is the inverse of what all the other columns leave.
    keeps_a_near_one = largest(problem.norm_bounds[:-1] * errors.unscaled_errors, 0.0) * problem.tolerance >= _NEAR
    if not keeps_a_near_one and rank == len(problem.gram) - 1:
        return False
    # Most aliased columns are exact sums of others, which a float64 pass confirms unless they are very far from zero.
    far = _FAR if problem.has_32_digits or keeps_a_near_one else _VERY_FAR
    return bool(((problem.model_norms > far * problem.norms) & (problem.norms > 0))[:-1].any())


def _lack_a_variable(problem: Problem, columns: Integers, kept: Integers) -> Mask:
    """The kept powers and products that were centred by way of an earlier numeric column that is aliased."""
    aliased = np.setdiff1d(np.flatnonzero(problem.degrees[columns]), kept)
    centred_by = rounded(problem.from_model)[np.ix_(columns[aliased], columns[kept])] != 0
    lacking: Mask = np.logical_or.reduce(centred_by & (aliased[:, None] < kept))
    return lacking


def _multipliers(basis: NestedBasis, factors: Factorisation) -> Floats:
    """The columns of Q, as multiples of the working columns."""
    inverse = factors.inverse[:, :-1]
    return rounded(inverse if basis.from_working is None else basis.from_working @ inverse)


def _decide_as_in_format_1(
    problem: Problem, basis: NestedBasis, columns: Integers, norms: Floats, noise: Floats
) -> Rank:
    """A model saved in format 1 holds no evidence, and its submodels must agree with the columns that it kept.

    Every column was judged centred, and dropped if the precision of the stored values could account for its remainder.
    """
    limits = problem.tolerance * np.clip(problem.model_norms[columns], 1e-3 * norms, norms)
    floor = np.maximum(_resolution(problem) * norms, limits)
    while True:
        factors = factorise(basis.gram, floor)
        shares = np.linalg.norm(_multipliers(basis, factors) * noise[:, None], axis=0)
        shares[problem.observations.max_rank :] = 1.0
        if not (spurious := shares >= 1).any():
            return factors, np.maximum(limits, noise[columns])
        floor[factors.kept[spurious.argmax()]] = np.inf
