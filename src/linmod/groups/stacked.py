"""From the solutions of many fits at once to their `Estimates`.

A fit that might need more digits, or a decision on its rank, is left out, to be made on its own by the ordinary engine.
"""

from __future__ import annotations

from dataclasses import replace
from typing import Any

import numpy as np

from linmod.arrays import Floats, Integers, Mask
from linmod.design.schema import Schema
from linmod.design.specification import Specification
from linmod.groups.estimates import Estimates
from linmod.solver import accuracy
from linmod.solver.cholesky import factorise
from linmod.solver.double_double import rounded
from linmod.solver.solution import Solutions
from linmod.vcov import kind_of
from linmod.vcov.hc import FULL_LEVERAGE, HeteroscedasticityConsistent

MOST_COLUMNS = 48  # with more, LAPACK on each problem is faster than elimination on a stack
_LEAST_NORM, _MOST_NORM = 1e-60, 1e60  # beyond these, the fourth powers in a meat may need rescaling
# A robust error may be only rounding if it is under this share of the largest, or of sigma. The engine decides those.
_LEAST_ROBUST_SHARE = 1e-3
_LEAST_SIGMA_SHARE = 1e-9  # the same for sigma, as a share of the norm of the fitted values


def suits_a_stack(specification: Specification) -> bool:
    """Whether the estimates and their errors follow from sums over single rows."""
    if specification.frequency or specification.absorbed:
        return False
    return not kind_of(specification.options).robust or robust_kind(specification) is not None


def robust_kind(specification: Specification) -> HeteroscedasticityConsistent | None:
    kind = kind_of(specification.options)
    return kind if isinstance(kind, HeteroscedasticityConsistent) else None


def over_leverage(squares: Floats, leverage: Floats, kind: HeteroscedasticityConsistent) -> Floats:
    """The squared residuals as HC2 or HC3 inflates them. A leverage near 1 gives NaN, which spoils its own fit."""
    is_full = leverage > min(FULL_LEVERAGE, 1 - _LEAST_ROBUST_SHARE)
    return np.where(is_full, np.nan, squares / (1 - leverage) ** kind.leverage_power)


def vouched_estimates(
    schema: Schema,
    numbers: Integers,
    solutions: Solutions,
    log_weights: Floats,
    meats: Floats | None,
    kept: Integers | None = None,
) -> Estimates:
    """Those of the fits that a separate fit would accept as they are, with nothing to refine, rescale or warn of.

    For robust errors, `meats` has each fit's cross-products of the working columns, weighted by its squared residuals.
    If the solutions have only the `kept` columns, the others are known to be aliased.
    """
    intercept, size = int(schema.terms.intercept), solutions.rank
    tested = solutions.effects[:, intercept:]
    explained, variance = np.vecdot(tested, tested), solutions.rss / solutions.df_residual
    easy, kind = _need_no_care(solutions), robust_kind(schema.specification)
    errors, wald = solutions.standard_errors, explained / variance
    if meats is not None and kind:
        scale = np.asarray(kind.correction(solutions.nobs, solutions.df_residual))[..., None, None]
        working_root = solutions.working_root[..., :size, :]
        covariance = working_root.mT @ meats @ working_root * scale
        errors = np.sqrt(np.vecdot(solutions.root @ covariance, solutions.root))
        wald, is_regular = _wald(covariance, solutions.effects, intercept, variance)
        easy &= is_regular
    notes = (kind.note,) if kind else ()
    estimates = np.full((2, len(numbers), len(schema.names)), np.nan)
    estimates[..., slice(None) if kept is None else kept] = solutions.coefficients, errors
    columns: list[Any] = [*estimates, explained, wald, solutions.rss, solutions.nobs, log_weights]
    return Estimates(schema.names, bool(intercept), size, notes, numbers[easy], *(column[easy] for column in columns))


def corrected(solutions: Solutions, coefficients: Floats, effects: Floats) -> Solutions:
    """The responses' solutions, from the `solutions` for the residuals that their first `coefficients` left.

    The first `effects` stay. They serve only for sums of squares, in which the large ones drown the rounding.
    """
    coefficients, errors = coefficients + solutions.coefficients, solutions.error_estimate
    sizes = np.abs(np.concatenate([coefficients / errors.unscaled_errors, effects], axis=-1))
    rss = np.where(_is_inexact(effects, solutions.rss / solutions.nobs), solutions.rss, np.nan)
    errors = errors._replace(sizes=sizes)
    return replace(solutions, coefficients=coefficients, effects=effects, rss=rss, error_estimate=errors)


def _need_no_care(solutions: Solutions) -> Mask:
    """A problem with a column that R's rule might drop has NaN for its solution, so it is not among these."""
    size = len(solutions.columns)
    norms = solutions.problem.norms
    of_columns = in_range(norms[..., :size]).all(axis=-1) & in_range(solutions.unscaled_errors).all(axis=-1)
    of_responses = in_range(norms[..., size:].ravel()) & in_range(np.sqrt(solutions.rss))
    easy: Mask = accuracy.are_accurate(solutions) & of_columns & of_responses
    return easy


def in_range(sizes: Floats) -> Mask:
    return (sizes > _LEAST_NORM) & (sizes < _MOST_NORM)


def _wald(covariance: Floats, effects: Floats, intercept: int, variance: Floats) -> tuple[Floats, Mask]:
    """The Wald chi-squared of all the effects but the intercept's, and whether `covariance` is far from singular."""
    count, size = effects.shape
    # In reverse order the tested effects come first, so one factorisation answers both questions.
    bordered = np.zeros((count, size + 1, size + 1))
    bordered[:, :size, :size], bordered[:, :size, size] = covariance[:, ::-1, ::-1], effects[:, ::-1]
    factors = factorise(bordered, np.zeros((count, size)))
    whitened, inverse = rounded(factors.upper)[:, : size - intercept, size], rounded(factors.inverse)[:, :size, :size]
    largest = np.maximum(np.einsum("gii->g", covariance), variance)
    is_regular = np.einsum("gij,gij->g", inverse, inverse) * largest < _LEAST_ROBUST_SHARE**-2
    return np.vecdot(whitened, whitened), is_regular & _is_inexact(effects, variance)


def _is_inexact(effects: Floats, variance: Floats) -> Mask:
    """Whether each fit's residuals are clearly more than the rounding of its fitted values."""
    inexact: Mask = variance > _LEAST_SIGMA_SHARE**2 * np.vecdot(effects, effects)
    return inexact
