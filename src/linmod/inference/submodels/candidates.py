"""The many models that a search among terms compares, all solved from the largest one's cross-products."""

from __future__ import annotations

import math
from collections.abc import Sequence
from functools import cached_property

import numpy as np
from scipy.linalg.lapack import dtrtri

from linmod.arrays import Integers, row_norms
from linmod.fit import Fit
from linmod.formula import Term, Terms
from linmod.inference.submodels.extra_sum_of_squares import orthonormal
from linmod.inference.submodels.pool import Pool
from linmod.inference.submodels.refitting import added_beyond, pool_of, with_terms
from linmod.inference.submodels.submodel import Addition, SolvedSubmodel, Submodel, UpdatedSubmodel
from linmod.inference.submodels.term_keys import TermKey, extended, key_of
from linmod.solver.double_double import rounded
from linmod.solver.updating import Anchor, UpdateInDoubtError

_MOST_INFLATION = 1e3  # of an added column's standard error by the other added columns, if one solve is to serve all
_FAR_FROM_ZERO = 1e5  # a column's norm before centring, over its norm after


class Submodels:
    """The models whose terms are among those of `largest`, on its rows."""

    def __init__(self, largest: Fit) -> None:
        self._largest, self._pool = largest, Pool(largest.schema, largest.solution)

    def solve(self, terms: Terms, own_basis: bool = False) -> SolvedSubmodel:
        """With `own_basis` the columns are centred as in a fit of `terms` alone, even if `largest` has them all."""
        shared = not own_basis and self._pool.holds(terms)
        return SolvedSubmodel(self._pool if shared else pool_of(self._largest, terms), terms)

    def for_updating(self, model: SolvedSubmodel, adds_terms: bool) -> UpdatedSubmodel:
        """The same model, in factors that can be updated. Only if it `adds_terms` do they need the other columns."""
        if adds_terms and model.pool is not self._pool:
            raise UpdateInDoubtError
        return UpdatedSubmodel.of(
            model, self._anchor if adds_terms else Anchor.of(model.solution, model.terms.intercept)
        )

    @cached_property
    def _anchor(self) -> Anchor:
        return Anchor.of(self._largest.solution, self._largest.terms.intercept)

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

    def additions(self, model: Submodel, added: Sequence[Term], upper: Terms) -> list[Addition]:
        """The model with each in turn of the `added` terms, which belong to `upper`."""
        terms, found = model.terms, {}
        if pooled := self._pooled_columns(model, added, upper):
            groups = list(pooled.values())
            gains = model.gains(groups) if isinstance(model, UpdatedSubmodel) else self._solved_gains(terms, groups)
            found = dict(zip(pooled, gains, strict=True))
        return [found.get(term.label) or self._add_recoded(terms, extended(terms, [term], upper)) for term in added]

    def _pooled_columns(self, model: Submodel, added: Sequence[Term], upper: Terms) -> dict[str, Integers]:
        """The columns of each added term that would be coded as in the pool, and would recode no other term."""
        pool, terms = self._pool, model.terms
        if pool.factors and model.pool is not pool and not pool.holds(terms):
            return {}

        def is_pooled(term: Term, key: TermKey) -> bool:
            # Beside a constant and its own margins, a term has contrasts for all its factors, here as in the pool.
            has_margins = len(key) == 1 or all(key - {factor} in model.keyed for factor in key & pool.factors)
            is_plain = has_margins and terms.has_constant and not terms.dropped_response
            return not pool.factors or is_plain or pool.holds(extended(terms, [term], upper))

        return {term.label: pool.columns[key] for term in added if is_pooled(term, key := key_of(term, upper))}

    def _solved_gains(self, terms: Terms, groups: list[Integers]) -> list[Addition]:
        base = self._pool.columns_of(terms)
        together = self._add_all(base, groups) if len(groups) > 1 else None
        return together or [self._add_one(base, group) for group in groups]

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
