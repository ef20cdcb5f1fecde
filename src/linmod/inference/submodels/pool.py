"""A solved model as a pool of columns, from whose cross-products smaller models are solved."""

from __future__ import annotations

import numpy as np

from linmod.arrays import Integers
from linmod.design.schema import Schema
from linmod.formula import Terms
from linmod.inference.submodels.term_keys import TermKey, keyed, term_columns
from linmod.solver import accuracy
from linmod.solver.double_double import Reals, combine, rounded
from linmod.solver.solution import Solution, solve


class Pool:
    def __init__(self, schema: Schema, solution: Solution) -> None:
        terms = schema.terms
        self.solution, self._intercept = solution, terms.intercept
        self.columns = dict(zip(keyed(terms), term_columns(schema.column_terms, len(terms.terms)), strict=True))
        self.factors = {coding.label for coding in schema.codings.values()}
        self._coding = self._contrasted(terms)

    def holds(self, terms: Terms) -> bool:
        """Whether a fit of `terms` would have the pool's own columns. Dropping `a` changes the coding of `a:b`."""
        return terms.intercept <= self._intercept and self._contrasted(terms).items() <= self._coding.items()

    def _contrasted(self, terms: Terms) -> dict[TermKey, set[str]]:
        """The factors in each term that have contrasts, not a dummy per level."""
        if not self.factors:
            return {key: set() for key in keyed(terms)}
        coded = terms.contrast_coded([variable.label in self.factors for variable in terms.variables])
        return {
            key: {terms.variables[index].label for index, flag in zip(term.variables, flags, strict=True) if flag}
            for (key, term), flags in zip(keyed(terms).items(), coded, strict=True)
        }

    def columns_of(self, terms: Terms) -> Integers:
        """The columns of a model that the pool holds, in that model's order."""
        return np.concatenate([np.arange(int(terms.intercept)), *(self.columns[key] for key in keyed(terms))])

    def solve(self, columns: Integers) -> Solution:
        if columns.tolist() == self.solution.columns.tolist():
            return self.solution
        return with_accurate_rss(solve(self.solution.problem, columns), self.solution, None)


def residual_difference(smaller: Solution, larger: Solution, transformation: Reals | None) -> Reals:
    """The smaller fit's residuals less the larger's, as a column of multipliers of the larger's working columns.

    The smaller fit's working columns are the larger's times `transformation`, or the same ones if that is None.
    """
    residuals = smaller.residual_vector if transformation is None else combine(transformation, smaller.residual_vector)
    difference: Reals = (residuals - larger.residual_vector)[:, None]
    return difference


def with_accurate_rss(smaller: Solution, larger: Solution, transformation: Reals | None) -> Solution:
    """`smaller`, with a better residual sum of squares if its own lost digits to cancellation in the cross-products.

    The better one is the larger fit's, which is known to be accurate, plus the sum of squares between the two fits.
    """
    if not accuracy.submodel_rss_cancels(smaller):
        return smaller
    difference = residual_difference(smaller, larger, transformation)
    between = rounded(combine(difference.T, combine(larger.problem.gram, difference))).item()
    return smaller.with_rss(larger.rss + max(between, 0.0))
