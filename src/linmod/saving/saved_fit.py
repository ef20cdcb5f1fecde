"""A fit as a saved model and back, with the parts that came from the rows: counts, solution and covariance."""

from __future__ import annotations

import math
from dataclasses import replace

import numpy as np

from linmod import __version__
from linmod.arrays import Floats
from linmod.fit import Fit
from linmod.fitting.cross_products import Counts
from linmod.formula import parse
from linmod.functions.environment import Environment
from linmod.inference.summary import ResidualSummary, data_label, residual_summary
from linmod.options import Options
from linmod.saving.damage import check_length, check_positions, damage
from linmod.saving.format import (
    FORMAT,
    VERSION,
    SavedCounts,
    SavedCovariance,
    SavedMatrixSum,
    SavedModel,
    SavedResiduals,
    SavedSolution,
    SavedVectorSum,
)
from linmod.saving.saved_basis import describe_basis, restore_basis
from linmod.saving.saved_effects import describe_absorbed, restore_absorbed, restore_effects
from linmod.saving.saved_environment import restore_environment
from linmod.saving.saved_options import describe_options, restore_options
from linmod.saving.saved_predictors import describe_predictors, restore_predictors
from linmod.saving.saved_terms import describe_terms, restore_terms
from linmod.solver.double_double import DoubleDouble, Reals
from linmod.solver.problem import Problem
from linmod.solver.refinement import refinement_of
from linmod.solver.solution import Solution, solve
from linmod.vcov import Covariance, Sandwich, kind_of

_QUARTILES = 5  # with the least and the greatest


def describe_fit(fit: Fit, with_effects: bool = False) -> SavedModel:
    return SavedModel(
        format=FORMAT,
        version=VERSION,
        written_by=f"linmod {__version__}",
        formula=fit.schema.specification.formula,
        data=data_label(fit),
        options=describe_options(fit.options),
        model=describe_terms(fit.schema),
        counts=_describe_counts(fit.counts),
        residuals=_describe_residuals(residual_summary(fit)),
        basis=describe_basis(fit.basis),
        cross_products=SavedMatrixSum(*_high_and_low(fit.solution.problem.gram)),
        solution=_describe_solution(fit.solution),
        robust_covariance=_describe_covariance(fit.covariance),
        predictors=describe_predictors(fit),
        absorbed=describe_absorbed(fit, with_effects),
        refined=fit.solution.problem.refinement is not None,
    )


@np.errstate(all="ignore")
def restore_fit(saved: SavedModel, env: Environment | None = None) -> Fit:
    """The fit, from a saved model whose types and shapes have been checked."""
    parse(saved.formula)
    options = replace(restore_options(saved.options), env=restore_environment(saved.model.env, env))
    basis = restore_basis(saved.basis, restore_terms(saved.model, saved.formula, options))
    basis = restore_absorbed(saved.absorbed, basis)
    counts = _restore_counts(saved.counts)
    problem = basis.problem(_restore_sum(saved.cross_products), counts.for_solver())
    if saved.refined:
        residuals = saved.solution.residual_combination.high, math.sqrt(saved.solution.rss)
        problem = replace(problem, refinement=refinement_of(problem, *residuals))
    solution = _restore_solution(saved.solution, problem)
    basis = restore_effects(saved.absorbed, basis, solution)
    covariance = _restore_covariance(saved.robust_covariance, solution, options)
    fit = Fit(basis, solution, counts, covariance, options, saved.data, dataset=None, source=None)
    residual_summary.seed(fit, _restore_residuals(saved.residuals, fit))
    if saved.predictors is not None:
        restore_predictors(saved.predictors, fit)
    return fit


def _high_and_low(values: Reals) -> tuple[Floats, Floats | None]:
    return (values.high, values.low) if isinstance(values, DoubleDouble) else (values, None)


def _restore_sum(saved: SavedMatrixSum | SavedVectorSum) -> Reals:
    return saved.high if saved.low is None else DoubleDouble(saved.high, saved.low)


def _describe_counts(counts: Counts) -> SavedCounts:
    return SavedCounts(
        rows=int(counts.rows),
        observations=int(counts.observations),
        missing=int(counts.missing),
        zero_weight=int(counts.weightless),
        sum_log_weights=counts.log_weights,
        repeats=counts.repeats,
        missing_repeats=counts.missing_repeats,
    )


def _restore_counts(saved: SavedCounts) -> Counts:
    if saved.rows < saved.observations + saved.missing + saved.zero_weight:
        raise damage("counts.rows", "are fewer than those used and dropped")
    rows = saved.rows, saved.observations, saved.missing, saved.zero_weight
    return Counts(*rows, saved.sum_log_weights, saved.repeats, saved.missing_repeats)


def _describe_solution(solution: Solution) -> SavedSolution:
    return SavedSolution(
        estimated=tuple(solution.kept.tolist()),
        coefficients=solution.coefficients[solution.kept],
        effects=solution.effects,
        rss=solution.rss,
        root=solution.root,
        working_root=solution.working_root,
        residual_combination=SavedVectorSum(*_high_and_low(solution.residual_vector)),
        null_space=solution.null_space,
        null_limits=solution.null_limits,
    )


def _restore_solution(saved: SavedSolution, problem: Problem) -> Solution:
    """The saved numbers, since another machine or release would round differently. Only the error estimate is new."""
    columns = len(problem.gram) - 1
    check_positions("solution.estimated", saved.estimated, columns)
    if len(saved.estimated) > problem.observations.max_rank:
        raise damage("solution.estimated", "outnumber the observations")
    residual_vector = _restore_sum(saved.residual_combination)
    if isinstance(residual_vector, DoubleDouble) != isinstance(problem.gram, DoubleDouble):
        raise damage("solution.residual_combination", "is not in the precision of the cross-products")
    kept, coefficients = np.array(saved.estimated, np.intp), np.full(columns, np.nan)
    coefficients[kept] = saved.coefficients
    fresh = solve(problem)
    root, errors = _in_memory_order_of(fresh.root, saved.root), fresh.error_estimate
    if problem.units is None:  # the standard errors are then taken from the error estimate
        errors = errors._replace(unscaled_errors=np.sqrt(np.vecdot(root, root)))
    return replace(
        fresh,
        kept=kept,
        coefficients=coefficients,
        effects=saved.effects,
        rss=saved.rss,
        root=root,
        working_root=_in_memory_order_of(fresh.working_root, saved.working_root),
        residual_vector=residual_vector,
        null_space=_in_memory_order_of(fresh.null_space, saved.null_space),
        null_limits=saved.null_limits,
        error_estimate=errors,
    )


def _in_memory_order_of(template: Floats, matrix: Floats) -> Floats:
    """The last bit of a product depends on whether a matrix lies in memory by rows or by columns."""
    ordered = np.empty_like(template, shape=matrix.shape)
    ordered[:] = matrix
    return ordered


def _describe_covariance(covariance: Covariance) -> SavedCovariance | None:
    sandwich = covariance.sandwich
    return None if sandwich is None else SavedCovariance(sandwich.df, sandwich.root, sandwich.note)


def _restore_covariance(saved: SavedCovariance | None, solution: Solution, options: Options) -> Covariance:
    kind = kind_of(options)
    if kind.robust != (saved is not None):
        raise damage("robust_covariance", "does not go with the options")
    return Covariance.of(solution, kind, None if saved is None else Sandwich(saved.root, saved.df, saved.note))


def _describe_residuals(residuals: ResidualSummary) -> SavedResiduals:
    return SavedResiduals(residuals.values, residuals.rows or None, residuals.weighted)


def _restore_residuals(saved: SavedResiduals, fit: Fit) -> ResidualSummary:
    rows = saved.rows or ()
    if bool(rows) != (fit.df_residual <= _QUARTILES):
        raise damage("residuals.rows", "do not go with the degrees of freedom")
    check_positions("residuals.rows", rows, fit.counts.rows + 1)
    check_length("residuals.values", len(saved.values), len(rows) or _QUARTILES)
    return ResidualSummary(saved.values, rows, saved.weights_differ)
