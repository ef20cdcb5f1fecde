"""The many models that a search among terms compares, all solved from the largest one's cross-products."""

from __future__ import annotations

import math
from collections.abc import Sequence
from functools import cached_property
from typing import NamedTuple

import numpy as np
from scipy.linalg.lapack import dtrtri

from linmod.arrays import Integers, row_norms
from linmod.fit import Fit
from linmod.formula import Term, Terms
from linmod.inference.submodels.extra_sum_of_squares import ExtraSumOfSquares, extra_sum_of_squares, orthonormal
from linmod.inference.submodels.pool import Pool
from linmod.inference.submodels.refitting import added_beyond, pool_of, with_terms
from linmod.inference.submodels.term_keys import TermKey, extended, key_of
from linmod.solver import accuracy
from linmod.solver.double_double import rounded

_MOST_INFLATION = 1e3  # of an added column's standard error by the other added columns, if one solve is to serve all
_FAR_FROM_ZERO = 1e5  # a column's norm before centring, over its norm after


class Addition(NamedTuple):
    """What one more term adds to a model, and the residual sum of squares and rank of the model with it."""

    df: float
    sumsq: float
    rss: float
    rank: int


class Submodel:
    """A solved model with some of the largest one's terms. It has only sums of squares, so it is cheaper than a fit."""

    def __init__(self, pool: Pool, terms: Terms) -> None:
        self.terms, self._pool = terms, pool
        self._solution = pool.solve(pool.columns_of(terms))
        self.rss, self.rank = self._solution.rss, self._solution.rank

    @property
    def is_perfect(self) -> bool:
        return accuracy.is_perfect(self._solution)

    def added_by(self, key: TermKey) -> ExtraSumOfSquares:
        """What one of its terms adds to all the others."""
        return extra_sum_of_squares(self._solution, self._positions[self._pool.columns[key]])

    @cached_property
    def _positions(self) -> Integers:
        """For each of the pool's columns that this model has, its position among this model's."""
        columns = self._solution.columns
        positions = np.empty(len(self._pool.solution.columns), np.intp)
        positions[columns] = np.arange(len(columns))
        return positions


class Submodels:
    """The models whose terms are among those of `largest`, on its rows."""

    def __init__(self, largest: Fit) -> None:
        self._largest, self._pool = largest, Pool(largest.schema, largest.solution)

    def solve(self, terms: Terms, own_basis: bool = False) -> Submodel:
        """With `own_basis` the columns are centred as in a fit of `terms` alone, even if `largest` has them all."""
        shared = not own_basis and self._pool.holds(terms)
        return Submodel(self._pool if shared else pool_of(self._largest, terms), terms)

    def df_residual(self, rank: int) -> int:
        """The residual degrees of freedom of a model of this rank."""
        problem = self._largest.solution.problem
        return int(problem.observations.df_residual(rank))

    def is_saturated(self, rank: int) -> bool:
        """Whether a model of this rank fits every row exactly."""
        problem = self._largest.solution.problem
        return bool(rank >= problem.observations.max_rank)

    def rank_depends_on_centring(self) -> bool:
        """Whether a product is so far from zero that a model without its lower powers might drop it as aliased."""
        basis, problem = self._largest.basis, self._largest.solution.problem
        if not basis.plan.has_products:
            return False
        uncentred = problem.norms @ np.abs(rounded(problem.from_model))
        is_product = (problem.degrees > 1) & (problem.norms > 0)
        return bool((is_product & (uncentred > _FAR_FROM_ZERO * problem.norms)).any())

    def additions(self, terms: Terms, added: Sequence[Term], upper: Terms) -> list[Addition]:
        """The model of `terms` with each in turn of the `added` terms, which belong to `upper`."""
        found: dict[str, Addition] = {}
        if pooled := self._pooled_columns(terms, added, upper):
            base, groups = self._pool.columns_of(terms), list(pooled.values())
            together = self._add_all(base, groups) if len(groups) > 1 else None
            found = dict(zip(pooled, together or [self._add_one(base, group) for group in groups], strict=True))
        return [found.get(term.label) or self._add_recoded(terms, extended(terms, [term], upper)) for term in added]

    def _pooled_columns(self, terms: Terms, added: Sequence[Term], upper: Terms) -> dict[str, Integers]:
        """The columns of each added term that would be coded as in the pool, and would recode no other term."""
        pool = self._pool
        if not pool.factors:
            return {term.label: pool.columns[key_of(term, upper)] for term in added}
        if not pool.holds(terms):
            return {}
        # Beside an intercept a main effect has only one coding. If all the added terms recode nothing, nor does it.
        main_effects_hold = terms.intercept and pool.holds(extended(terms, added, upper))
        return {
            term.label: pool.columns[key_of(term, upper)]
            for term in added
            if (main_effects_hold and len(term.variables) == 1) or pool.holds(extended(terms, [term], upper))
        }

    def _add_recoded(self, smaller: Terms, larger: Terms) -> Addition:
        fit = with_terms(self._largest, larger, classical=True)
        gain = added_beyond(fit, smaller)
        df, sumsq = (gain.df, gain.sumsq) if gain else (math.nan, math.nan)
        return Addition(df, sumsq, fit.rss, fit.rank)

    def _add_one(self, base: Integers, group: Integers) -> Addition:
        larger = self._pool.solve(np.concatenate([base, group]))
        gains = larger.effects[larger.kept >= len(base)]
        return Addition(len(gains), float(gains @ gains), larger.rss, larger.rank)

    def _add_all(self, base: Integers, groups: list[Integers]) -> list[Addition] | None:
        """Each group's addition from one solve with them all, or None if they are too collinear to do it accurately."""
        joint = self._pool.solve(np.concatenate([base, *groups]))
        width = len(joint.columns) - len(base)
        if np.count_nonzero(joint.kept >= len(base)) < width:
            return None
        root, effects = joint.root[-width:, -width:], joint.effects[-width:]
        # Each row is an added column's residual on the base columns, in the coordinates of the effects.
        remainders = dtrtri(root / row_norms(root)[:, None])[0].T
        if not (inflations := row_norms(remainders)).max() <= _MOST_INFLATION:
            return None
        remainders /= inflations[:, None]
        additions, start = [], 0
        for group in groups:
            rows, start = remainders[start : start + len(group)], start + len(group)
            directions = rows if len(rows) == 1 else orthonormal(rows)[0]
            gains = directions @ effects
            rest = effects - gains @ directions
            rank = joint.rank - width + len(rows)
            additions.append(Addition(len(rows), float(gains @ gains), joint.rss + float(rest @ rest), rank))
        return additions
