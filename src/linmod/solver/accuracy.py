"""The accuracy policy: every decision that a result is accurate enough, and the reason for each threshold.

The promise is nine correct digits, against exact arithmetic on the stored data. A standard error or sigma is judged
relative to itself. An estimate is judged relative to the larger of itself and its standard error, since no method
can give nine digits of an estimate that happens to be nearly zero.

Least squares from cross-products is fast, but squares the condition number. So each solution carries an estimate of
its own rounding error (`error_estimate`), in three parts: that of the estimates, of their variances, and of the
residual sum of squares. This module compares those with tolerances, and `fitting.estimation` acts on the answers:

1. If `is_accurate`, one float64 pass over the rows was enough. That is the usual case.
2. If only the residual sum or the aliasing is in doubt, one more pass sums the squares of the residuals and of
   `null_probes`, and `is_confirmed` judges the result.
3. If the fit is so close that its estimates or their contrasts are in doubt too, but `refinement_would_do`, one more
   pass sums the cross-products with the residuals in place of the response.
4. Otherwise the cross-products are summed again in double-double, which has 32 digits.
5. If even those leave too few, the fit `is_doubtful`, and the user is told its `trusted_digits`.

Which columns are aliased is a matter of the model and not of rounding, and is decided in `rank`.
"""

from __future__ import annotations

import itertools
import math
from collections.abc import Callable, Iterable, Sequence
from typing import NamedTuple

import numpy as np

from linmod.arrays import ROUNDOFF, Floats, Mask
from linmod.solver.double_double import DoubleDouble, rounded
from linmod.solver.error_estimate import ErrorEstimate
from linmod.solver.refinement import refined_errors, refinement_of
from linmod.solver.solution import Solution, Solutions, Solved
from linmod.solver.stacks import PerProblem, at_least, at_most, choose

GUARANTEED_DIGITS = 9

# --- Accepting a fit from float64. All tolerances are relative errors. ---

# The most to accept if the rounding errors are independent: a fifth of the promise, as the error is only estimated.
_LIMIT_IF_INDEPENDENT = 2e-10
# The most to accept otherwise. Adding one number again and again rounds the same way each time, and a column of
# repeated values has been seen to give 50 times the estimated error. That is still within the promise.
LIMIT_IF_REPEATED = 1e-11
# A small fit is cheap to refine, and its users compare it with R digit by digit. So up to this many rows, estimates
# must be about as good as a QR decomposition would make them.
_SMALL_FIT_ROWS = 100
_SMALL_FIT_TOLERANCE = 3e-14
# From there the tolerance grows as this power of the rows. The error in standard errors grows as their square root, so
# refining gets rarer as it gets dearer. The two limits above are reached at about 5,000 and 35,000 rows.
_GROWTH_WITH_ROWS = 1.5
# Variances and residual sums are never held to less than this. Their error is the square of the conditioning, so
# the tolerance for estimates would send ordinary small fits, such as one with an R² of 0.999, to be refined.
_TWELVE_DIGITS = 1e-12
# While the tolerance is stricter than that, even an estimate far below its standard error is worth having right: the
# standard error then counts for at most this many times the estimate, which leaves the estimate eight digits or more.
_MOST_LEEWAY = 1e4

# --- Refining a close fit. ---

# Whether that will do is judged beforehand, which needs the first digit of the residual sum.
_ONE_DIGIT = 0.1

# --- Confirming that columns are aliased. Cross-products cannot show a remainder below 1e-8 of its column. ---

# Random mixtures of the remainders are summed over the rows in place of them all, and must come to this share of the
# size at which a remainder counts. The chance that two mixtures both hide one that counts is under 1e-8.
_PROBES = 2
_PROBE_MARGIN = 1e-4

# --- Results that are derived from a fit. ---

# A tenth of the promise. It serves for prediction errors and leverages, at any number of rows: nobody reads their
# last digits, so the stricter tolerance of a small fit would buy nothing.
_TEN_DIGITS = 1e-10
# For the effects behind an F test. Squaring them doubles the error, and the bound used for it is a rough one, so
# this leaves a factor of 25 to the promise.
_EFFECT_TOLERANCE = 2e-11
# Updated factors may stand for a solved submodel up to the first of these errors, and rank its neighbours up to the
# second. Those that such an error could reorder are solved.
UPDATE_LIMIT, RANKING_LIMIT = _TEN_DIGITS, 1e-7
# Residuals within so many roundings of the fitted values are what storing an exact relation in float64 leaves.
_ROUNDINGS_IN_PERFECT_FIT = 16

# --- Reporting the digits. ---

# An estimated error above this is itself made of rounding errors, and stops growing with the true one.
_LARGEST_MEANINGFUL_ERROR = 1e-3
_FLOAT64_DIGITS = 15


class Tolerances(NamedTuple):
    """The relative errors to accept."""

    in_estimates: PerProblem  # coefficients and effects
    in_variances: PerProblem  # their variances, and the residual sum of squares


def tolerances(rows_summed: PerProblem, limit: float = LIMIT_IF_REPEATED) -> Tolerances:
    """The errors to accept in a fit to so many rows: `limit`, or less where a further pass would cost little."""
    growth = at_least(rows_summed / _SMALL_FIT_ROWS, 1) ** _GROWTH_WITH_ROWS
    in_estimates = at_most(_SMALL_FIT_TOLERANCE * growth, limit)
    return Tolerances(in_estimates, at_least(in_estimates, _TWELVE_DIGITS))


def error_limit(solution: Solution, repetition: Callable[[], float]) -> float:
    """The largest error to accept from float64, which is higher if the rounding errors can be expected to average out.

    `repetition` gives the chance that two terms of a sum are the same. It reads rows, so it is called only if needed.
    """
    if tolerances(solution.rows_summed, _LIMIT_IF_INDEPENDENT).in_estimates <= LIMIT_IF_REPEATED:
        return LIMIT_IF_REPEATED
    return _LIMIT_IF_INDEPENDENT / max(_LIMIT_IF_INDEPENDENT / LIMIT_IF_REPEATED * math.sqrt(repetition()), 1)


def is_accurate(solution: Solution, limit: float = LIMIT_IF_REPEATED) -> bool:
    """Whether the cross-products alone give the solution accurately, so that no rows need to be read again."""
    return bool(_meets_tolerances(solution, limit)) and not _unconfirmed_remainders(solution).size


def are_accurate(solutions: Solutions) -> Mask:
    """`is_accurate` for each fit of a stack, or for each response."""
    accurate: Mask = _meets_tolerances(solutions, LIMIT_IF_REPEATED) & (_unconfirmed_remainders(solutions).size == 0)
    return accurate


def estimates_are_accurate(solution: Solution, limit: float) -> bool:
    """Whether the coefficients, effects and unscaled variances are accurate, whatever the residual sum is."""
    return bool(_estimates_meet(solution, _errors(solution), tolerances(solution.rows_summed, limit)))


def suits_any_order(solution: Solution, limit: float = LIMIT_IF_REPEATED) -> bool:
    """Whether the effects would be accurate however small, as one may become if the columns change places."""
    errors = solution.error_estimate
    return bool(errors.roundoff * errors.scale * errors.conditioning**0.5 <= limit * _sigma(solution))


def suits_tests(solution: Solution, tested: Iterable[Solution], limit: float) -> bool:
    """Whether the same fit is accurate in the `tested` orders and codings, which are solved only if in doubt."""
    sigma, roundoff = _sigma(solution), solution.error_estimate.roundoff  # which absorbing effects may have raised
    errors = (each.error_estimate._replace(roundoff=roundoff).estimate_error(sigma) for each in tested)
    return suits_any_order(solution, limit) or all(error <= limit for error in errors)


def refinement_would_do(solution: Solution, reordered: Iterable[Solution], limit: float) -> bool:
    """Whether cross-products with the residuals would make the solution accurate, and the `reordered` ones too.

    A small fit gets 32 digits for little more. An aliased column needs them: it cancels like the response, in any
    submodel where it stands in for another.
    """
    allowed, errors = tolerances(solution.rows_summed, limit), solution.error_estimate
    if allowed.in_estimates < LIMIT_IF_REPEATED or _unconfirmed_remainders(solution).size:
        return False
    if not errors.rss_error(solution.rss) < _ONE_DIGIT:
        return False
    refinement = refinement_of(solution.problem, rounded(solution.residual_vector), math.sqrt(solution.rss))
    solutions = itertools.chain([solution], reordered)
    return all(_estimates_meet(each, refined_errors(each, refinement), allowed) for each in solutions)


def _errors(solution: Solved) -> ErrorEstimate:
    if (refinement := solution.problem.refinement) is None:
        return solution.error_estimate
    assert isinstance(solution, Solution)
    return refined_errors(solution, refinement)


def _meets_tolerances(solution: Solved, limit: float) -> PerProblem:
    allowed, errors = tolerances(solution.problem.observations.summed, limit), _errors(solution)
    rss_is_accurate = errors.rss_error(solution.rss) <= allowed.in_variances
    return (solution.is_saturated | rss_is_accurate) & _estimates_meet(solution, errors, allowed)


def _estimates_meet(solution: Solved, errors: ErrorEstimate, allowed: Tolerances) -> PerProblem:
    leeway = choose(allowed.in_estimates < _TWELVE_DIGITS, _MOST_LEEWAY, math.inf)
    in_estimates = errors.estimate_error(_sigma(solution), leeway)
    return (in_estimates <= allowed.in_estimates) & (errors.variance_error() <= allowed.in_variances)


def _sigma(solution: Solved) -> PerProblem:
    """The residual standard error, or zero if there are no residual degrees of freedom."""
    df = solution.problem.observations.df_residual(solution.rank)
    return (solution.rss / at_least(df, 1)) ** 0.5


def _unconfirmed_remainders(solution: Solved) -> Floats:
    """The null vectors, each over the norm at which its remainder counts. A column of zeros needs no confirming."""
    if not solution.null_limits.size:
        return solution.null_space
    has_values = solution.problem.norms[: len(solution.null_space)] != 0
    unconfirmed = solution.null_space[has_values].any(axis=0)
    scaled: Floats = solution.null_space[:, unconfirmed] / np.maximum(solution.null_limits[unconfirmed], 1e-300)
    return scaled


def null_probes(solution: Solution) -> Floats:
    """Combinations of the working columns that are tiny in every row only if each aliased column truly is aliased."""
    remainders = _unconfirmed_remainders(solution)
    return remainders @ np.random.default_rng(0).standard_normal((remainders.shape[1], _PROBES))


def is_confirmed(solution: Solution, probe_squares: Sequence[float], limit: float) -> bool:
    """Whether a solution is accurate, now that the rows gave its residual sum and the squares of its `null_probes`."""
    if not all(squares <= _PROBE_MARGIN**2 for squares in probe_squares):
        return False
    allowed, errors = tolerances(solution.rows_summed, limit), solution.error_estimate
    rss_is_accurate = errors.measured_rss_error(solution.rss) <= allowed.in_variances
    return bool((solution.is_saturated or rss_is_accurate) and _estimates_meet(solution, errors, allowed))


def rss_cancels_in_double_double(solution: Solution) -> bool:
    """Whether a fit is so close that even 32 digits of cross-products leave its residual sum to be taken from the rows.

    That pass costs little beside the one just made, so the strictest tolerance applies at any size.
    """
    return _rss_error_exceeds(solution, _SMALL_FIT_TOLERANCE)


def submodel_rss_cancels(submodel: Solution) -> bool:
    """Whether a submodel's residual sum should be built on the full model's. That reads no rows, so it is strict."""
    return _rss_error_exceeds(submodel, _TWELVE_DIGITS)


def _rss_error_exceeds(solution: Solution, tolerance: float) -> bool:
    return not solution.is_saturated and bool(solution.error_estimate.rss_error(solution.rss) > tolerance)


def predicts_accurately(solution: Solution) -> bool:
    """Whether the cross-products alone give a solution that is good enough to score held-out rows."""
    errors = solution.error_estimate
    worst = max(errors.variance_error(), errors.rss_error(solution.rss), errors.estimate_error(_sigma(solution)))
    return not solution.null_limits.size and bool(worst <= _TEN_DIGITS)


def rotation_is_accurate(solution: Solution, effects: Floats, rotated: Floats, independence: Floats) -> bool:
    """Whether rotating some of the solution's `effects` into `rotated` kept their digits, which saves solving again.

    `independence` is the share of each tested combination of coefficients that the ones before it do not supply. It
    is tiny for raw powers of a variable far from zero, and the rotation's rounding is divided by it.
    """
    reference = max(np.abs(rotated).min(), _sigma(solution))
    rounding = ROUNDOFF * max(math.sqrt(effects @ effects), reference)
    return bool(rounding < _EFFECT_TOLERANCE * independence.min() * reference)


def update_error(anchor: Solution, rss: float, inflation: float, omitted: float) -> float:
    """The error, in sigmas, of the effects that updated factors give for a submodel and its neighbours.

    `inflation` is the most that a column's rounding is magnified. `omitted` is the norm of the terms of the `anchor`
    fit that the submodel lacks, which cancel to leave its residuals.
    """
    sigma = math.sqrt(rss / max(anchor.problem.observations.sample_size, 1))
    typical_effect = sigma + math.sqrt((rss - anchor.rss) / anchor.rank)
    return ROUNDOFF * (inflation * typical_effect + omitted) / sigma if sigma else math.inf


def residuals_need_double_double(solution: Solution) -> bool:
    """Whether to work out residuals with 32 digits: the solution has them, and float64 would leave under twelve."""
    cancels = ROUNDOFF * solution.error_estimate.scale > _TWELVE_DIGITS * math.sqrt(solution.rss)
    return bool(cancels) and isinstance(solution.residual_vector, DoubleDouble)


def contrasts_need_double_double(solution: Solution) -> bool:
    """The same for a contrast of the estimates, which may cancel down to its standard error."""
    cancels = ROUNDOFF * solution.error_estimate.scale > _TWELVE_DIGITS * _sigma(solution)
    return bool(cancels) and isinstance(solution.residual_vector, DoubleDouble)


def may_square_root(solution: Solution) -> bool:
    """Whether leverages may come from the inverse of X'X, which squares the conditioning, instead of from its root."""
    return bool(solution.error_estimate.conditioning * ROUNDOFF < _TEN_DIGITS)


def float64_variance_error(solution: Solution) -> float:
    """The relative error that a variance can have if it is summed in float64 from the solution's root.

    It is capped, since past `may_square_root` such sums are made in another way.
    """
    return float(min(ROUNDOFF * solution.error_estimate.conditioning, _TEN_DIGITS))


def is_perfect(solution: Solution) -> bool:
    """Whether the residuals are no more than rounding, so that any test divides by noise."""
    full_norms = solution.problem.full_norms
    fitted = math.hypot(*solution.effects.tolist(), 0.0 if full_norms is None else full_norms[-1])
    return math.sqrt(solution.rss) <= _ROUNDINGS_IN_PERFECT_FIT * ROUNDOFF * fitted


def trusted_digits(solution: Solution) -> int:
    """About how many digits the conditioning leaves correct: one fewer than the error estimate says."""
    error = solution.error_estimate.variance_error()
    return min(int(-math.log10(error)) - 1, _FLOAT64_DIGITS) if error < _LARGEST_MEANINGFUL_ERROR else 0


def is_doubtful(solution: Solution) -> bool:
    """Whether the fit is outside the promise, so that the user must be told its `trusted_digits`.

    Of a double-double fit one more digit is asked. With fewer, its condition number is past the promised 1e10.
    """
    needed = GUARANTEED_DIGITS + 1 if solution.problem.has_32_digits else GUARANTEED_DIGITS
    return not solution.error_estimate.variance_error() <= 10.0 ** -(needed + 1)
