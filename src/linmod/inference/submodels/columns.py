"""Questions about some of a fit's columns. Columns are numbered as in `fit.names`."""

from __future__ import annotations

from dataclasses import replace

import numpy as np

from linmod.arrays import ROUNDOFF, Floats, Integers, row_norms
from linmod.fit import Fit
from linmod.inference.submodels.extra_sum_of_squares import (
    ExtraSumOfSquares,
    extra_sum_of_squares,
    extra_sums_of_squares,
    orthonormal,
    overlap,
)
from linmod.solver.double_double import rounded
from linmod.solver.solution import solve

_NEGLIGIBLE = 1e-5  # what a column supplies to an aliased one, relative to the column that supplies most


def with_columns(fit: Fit, columns: Integers) -> Fit:
    """The fit with only `columns`, which must include all those that are not aliased.

    Its fitted values and covariance are the same, but it can predict rows for which the others would matter.
    """
    return replace(fit, solution=solve(fit.solution.problem, columns), cache={})


def added_by(fit: Fit, columns: Integers) -> ExtraSumOfSquares:
    """What `columns` add to all the fit's other columns."""
    solution = fit.solution
    if len(solution.columns) < len(fit.names):  # the fit came from `with_columns`
        columns = np.flatnonzero(np.isin(solution.columns, columns))
    return extra_sum_of_squares(solution, columns)


def added_in_turn(fit: Fit, first: Integers, last: Integers) -> tuple[ExtraSumOfSquares, ExtraSumOfSquares]:
    """What `first` adds to the columns that are in neither set, and what `last` then adds to all the others."""
    return extra_sums_of_squares(fit.solution, first, last)


def lost_if_zero(fit: Fit, loadings: Floats) -> ExtraSumOfSquares:
    """What the fit would lose if `loadings @ fit.effects` were zero. The rows of `loadings` are independent."""
    directions = orthonormal(loadings)[0]
    return ExtraSumOfSquares(directions, directions @ fit.effects)


def column_means(fit: Fit) -> Floats:
    """The weighted mean of each column of the model matrix. The model has an intercept."""
    problem = fit.solution.problem
    totals = rounded(problem.gram)[0]
    means: Floats = totals @ rounded(problem.to_model)[:, : len(fit.names)] / totals[0]
    return means if problem.units is None else means / problem.units


def alias_multiples(fit: Fit) -> Floats:
    """For each aliased column, a row of the multiples of the model's columns that add up to it."""
    solution, aliased = fit.solution, np.flatnonzero(fit.is_aliased)
    along_effects = overlap(solution, solution.problem.to_model[:, aliased])
    multiples: Floats = along_effects @ solution.root.T
    multiples[np.abs(multiples) <= 1000 * ROUNDOFF * np.outer(row_norms(along_effects), row_norms(solution.root))] = 0.0
    units = solution.problem.units
    return multiples if units is None else multiples / units[aliased, None]


def dependences(fit: Fit) -> dict[int, list[int]]:
    """For each aliased column, the kept columns that it is a combination of."""
    solution, is_aliased = fit.solution, fit.is_aliased
    if not (aliased := np.flatnonzero(is_aliased)).size:
        return {}
    # For each aliased column and each kept one, the norm of the part that no other kept column could supply.
    supplied: Floats = np.abs(alias_multiples(fit)) / np.where(is_aliased, np.inf, row_norms(solution.root))
    most = supplied[:, int(fit.terms.intercept) :].max(axis=1, initial=0.0)
    needed = supplied > _NEGLIGIBLE * most[:, None]
    return {int(column): np.flatnonzero(row).tolist() for column, row in zip(aliased, needed, strict=True)}
