"""Models with some of a fit's terms, on its rows, and from its cross-products wherever those span them."""

from __future__ import annotations

from collections.abc import Iterable
from dataclasses import replace

import numpy as np

from linmod.arrays import Floats, Integers
from linmod.basis.recoding import Recast, recast
from linmod.basis.working_basis import Basis
from linmod.data import Source
from linmod.design.schema import Schema
from linmod.design.specification import Specification
from linmod.fit import Fit
from linmod.fitting.estimation import Estimation, estimate, is_accurate
from linmod.formula import Terms
from linmod.inference.submodels.extra_sum_of_squares import (
    ExtraSumOfSquares,
    extra_sum_of_squares,
    overlap,
    term_columns,
)
from linmod.inference.submodels.narrowing import Key, gaps_outside, keyed, narrowed
from linmod.solver.double_double import Real, combine, rounded
from linmod.solver.solution import Solution, solve
from linmod.vcov import Covariance, estimate_covariance

_RSS_TOLERANCE = 1e-12


class Pool:
    """A solved model, as a stock of columns from which to solve smaller ones."""

    def __init__(self, schema: Schema, solution: Solution) -> None:
        terms = schema.terms
        self.solution, self._intercept = solution, terms.intercept
        self.columns = dict(zip(keyed(terms), term_columns(schema.column_terms, len(terms.terms)), strict=True))
        self.factors = {coding.label for coding in schema.codings.values()}
        self._coding = self._contrasted(terms)

    def holds(self, terms: Terms) -> bool:
        """Whether a fit of `terms` would have these very columns. Without a margin, a factor is coded otherwise."""
        return terms.intercept <= self._intercept and self._contrasted(terms).items() <= self._coding.items()

    def _contrasted(self, terms: Terms) -> dict[Key, set[str]]:
        """The factors in each term that have contrasts, not a dummy per level."""
        if not self.factors:
            return {key: set() for key in keyed(terms)}
        coded = terms.contrast_coded([variable.label in self.factors for variable in terms.variables])
        return {
            key: {terms.variables[index].label for index, flag in zip(term.variables, flags, strict=True) if flag}
            for (key, term), flags in zip(keyed(terms).items(), coded, strict=True)
        }

    def select(self, keys: Iterable[Key], intercept: bool) -> Integers:
        return np.concatenate([np.arange(int(intercept)), *map(self.columns.__getitem__, keys)])

    def solve(self, columns: Integers) -> Solution:
        if columns.tolist() == self.solution.columns.tolist():
            return self.solution
        solution = solve(self.solution.problem, columns)
        _mend_rss(solution, self.solution, None)
        return solution


def _shortfall(smaller: Solution, larger: Solution, transformation: Real | None) -> Real:
    """The difference between two fits' residuals, as a column of multipliers of the larger one's working columns."""
    coefficient_vector = (
        smaller.residual_vector if transformation is None else combine(transformation, smaller.residual_vector)
    )
    return (coefficient_vector - larger.residual_vector)[:, None]


def _mend_rss(smaller: Solution, larger: Solution, transformation: Real | None) -> None:
    """Where the residual sum cancels in the cross-products, build on the larger fit's, which the rows confirmed."""
    if smaller.df_residual and smaller.error_estimate.rss_error(smaller.rss) > _RSS_TOLERANCE:
        gap = _shortfall(smaller, larger, transformation)
        smaller.rss = larger.rss + max(rounded(combine(gap.T, combine(larger.problem.gram, gap))).item(), 0.0)


def restriction(fit: Fit, terms: Terms) -> ExtraSumOfSquares | None:
    """What the fit would lose if it had only `terms`, or None if its own terms do not span them."""
    solution, pool = fit.solution, Pool(fit.schema, fit.solution)
    if pool.holds(terms):
        return extra_sum_of_squares(solution, np.delete(solution.columns, pool.select(keyed(terms), terms.intercept)))
    terms = terms.with_terms(terms.terms)
    variables = fit.terms.variables
    in_use = {variables[index].label for term in fit.terms.terms for index in term.variables}
    if not {variable.label for variable in terms.variables} <= in_use:
        return None
    if not (derived := _derive(fit, narrowed(fit, terms, []))):
        return None
    (_, _, transformation), smaller = derived
    within = overlap(solution, rounded(combine(transformation, smaller.working_root)))
    directions: Floats = np.linalg.qr(within.T, mode="complete")[0][:, smaller.rank :].T.astype(np.float64)
    return ExtraSumOfSquares(
        directions, directions @ overlap(solution, rounded(_shortfall(smaller, solution, transformation)))[0]
    )


def pool_of(fit: Fit, terms: Terms) -> Pool:
    """The columns that a fit of `terms` would have."""
    basis, solution, _ = _estimate(fit, terms)
    return Pool(basis.schema, solution)


def submodel(fit: Fit, terms: Terms, classical: bool = False) -> Fit:
    """An ordinary fit of `terms`, to the rows of `fit` and with its options. Robust errors take a pass."""
    result = _estimate(fit, terms)
    options = replace(result.basis.schema.options, arrays=fit.options.arrays)
    if classical or (fit.source is None and not fit.covariance.robust):
        return Fit(*result, Covariance.classical(result.solution), options, fit.data_name, fit.dataset, fit.source)
    return Fit.of(result, options, *fit.data("A smaller model with robust errors"))


def with_specification(fit: Fit, specification: Specification, source: Source, classical: bool = False) -> Fit:
    """A model with more variables than `fit` has, from new passes over `source`, with the same kind of errors."""
    basis, solution, counts = estimate(Basis.learn(specification, source), source)
    wider = Fit(
        basis, solution, counts, Covariance.classical(solution), fit.options, fit.data_name, fit.dataset, source
    )
    if fit.covariance.robust and not classical:
        wider.covariance = estimate_covariance(wider.scanner("Robust errors"))
    return wider


def _estimate(fit: Fit, terms: Terms) -> Estimation:
    schema = narrowed(fit, terms, gaps_outside(fit, terms))
    derived = _derive(fit, schema)
    if derived and (fit.source is None or is_accurate(derived[1])):
        return Estimation(derived[0].basis, derived[1], fit.counts)
    source = fit.data(f"The model {terms.text} codes its factors in another way, so it")[1]
    basis = derived[0].basis if derived else Basis.learn(schema.specification, source)
    return estimate(basis, source)._replace(counts=fit.counts)


def _derive(fit: Fit, schema: Schema) -> tuple[Recast, Solution] | None:
    if (posed := recast(fit.basis, fit.solution.problem, schema)) is None:
        return None
    solution = solve(posed.problem)
    _mend_rss(solution, fit.solution, posed.transformation)
    return posed, solution
