"""Models with other terms than a fit's, on its rows, and from its cross-products wherever those span them."""

from __future__ import annotations

from dataclasses import replace

import numpy as np

from linmod.arrays import ROUNDOFF, Floats
from linmod.basis.recoding import Recast, recast
from linmod.basis.working_basis import Basis
from linmod.data import Source
from linmod.design.schema import Schema
from linmod.design.specification import Specification
from linmod.fit import Fit, estimate_model
from linmod.fitting.estimation import Estimation, estimate
from linmod.formula import Terms
from linmod.inference.submodels.extra_sum_of_squares import ExtraSumOfSquares, extra_sum_of_squares, overlap
from linmod.inference.submodels.narrowing import gaps_outside, narrowed
from linmod.inference.submodels.pool import Pool, residual_difference, with_accurate_rss
from linmod.solver import accuracy
from linmod.solver.double_double import combine, rounded
from linmod.solver.solution import Solution, solve
from linmod.vcov import Covariance, estimate_covariance


def added_beyond(fit: Fit, terms: Terms) -> ExtraSumOfSquares | None:
    """What the fit adds to a model with only `terms`, or None if its own terms do not span them."""
    solution, pool = fit.solution, Pool(fit.schema, fit.solution)
    if [term.label for term in terms.absorbed] != [term.label for term in fit.terms.absorbed]:
        return None
    if pool.holds(terms):
        return extra_sum_of_squares(solution, np.delete(solution.columns, pool.columns_of(terms)))
    terms = terms.with_terms(terms.terms)
    variables = fit.terms.variables
    in_use = {variables[index].label for term in fit.terms.terms for index in term.variables}
    if not {variable.label for variable in terms.variables} <= in_use:
        return None
    if not (derived := _from_cross_products(fit, narrowed(fit, terms, []))):
        return None
    recoded, smaller = derived
    within = overlap(solution, rounded(combine(recoded.transformation, smaller.working_root)))
    directions: Floats = np.linalg.qr(within.T, mode="complete")[0][:, smaller.rank :].T.astype(np.float64)
    difference = rounded(residual_difference(smaller, solution, recoded.transformation))
    return ExtraSumOfSquares(directions, directions @ overlap(solution, difference)[0])


def residual_rounding(fit: Fit) -> float:
    """About how much of the residuals' norm can be rounding, so that two fits need agree no more closely."""
    return float(ROUNDOFF * fit.solution.error_estimate.scale)


def with_terms(fit: Fit, terms: Terms, classical: bool = False) -> Fit:
    """An ordinary fit of some of the terms of `fit`, to its rows and with its options. Robust errors take a pass."""
    result = _estimate(fit, terms)
    schema = result.basis.schema
    options = replace(schema.options, arrays=fit.options.arrays)
    if classical or (fit.source is None and not fit.covariance.robust):
        return Fit(*result, Covariance.classical(result.solution), options, fit.data_name, fit.dataset, fit.source)
    return Fit.of(result, options, *fit.data("A smaller model with robust errors"))


def with_specification(fit: Fit, specification: Specification, source: Source, classical: bool = False) -> Fit:
    """A model with more variables than `fit` has, from new passes over `source`, with the same kind of errors."""
    result = estimate_model(Basis.learn(specification, source), source)
    wider = Fit(*result, Covariance.classical(result.solution), fit.options, fit.data_name, fit.dataset, source)
    if fit.covariance.robust and not classical:
        wider.covariance = estimate_covariance(wider.rows("Robust errors"))
    return wider


def pool_of(fit: Fit, terms: Terms) -> Pool:
    """The columns that a fit of `terms` would have."""
    result = _estimate(fit, terms)
    return Pool(result.basis.schema, result.solution)


def _estimate(fit: Fit, terms: Terms) -> Estimation:
    """Solve from the fit's cross-products if they span `terms` accurately enough, and else from its rows."""
    schema = narrowed(fit, terms, gaps_outside(fit, terms))
    basis = None
    if derived := _from_cross_products(fit, schema):
        recoded, solution = derived
        basis = recoded.basis
        if fit.source is None or accuracy.is_accurate(solution):
            return Estimation(basis, solution, fit.counts)
    _, source = fit.data(f"The model {terms.text} codes its factors in another way, so it")
    result = estimate(basis, source) if basis else estimate_model(Basis.learn(schema.specification, source), source)
    return result._replace(counts=fit.counts)


def _from_cross_products(fit: Fit, schema: Schema) -> tuple[Recast, Solution] | None:
    if (recoded := recast(fit.basis, fit.solution.problem, schema)) is None:
        return None
    return recoded, with_accurate_rss(solve(recoded.problem), fit.solution, recoded.transformation)
