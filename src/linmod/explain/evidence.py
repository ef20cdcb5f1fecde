"""Estimates and tests, and which interactions the data supports."""

from __future__ import annotations

import itertools
import math
from collections.abc import Iterable
from functools import cached_property
from typing import NamedTuple

import numpy as np

from linmod.arrays import Floats, Mask
from linmod.explain.anatomy import Anatomy, Effect, Predictor, without_noise
from linmod.explain.units import Interval
from linmod.fit import Fit
from linmod.fitting.linear_functions import LinearFunctions
from linmod.inference.anova import conjugate_statistic
from linmod.inference.coefficients import standard_errors, t_columns
from linmod.inference.distributions import f_p_value
from linmod.inference.submodels import ExtraSumOfSquares, added_by, added_in_turn

_DEPENDENT = 1e-9  # a singular value over the largest, below which some functions follow from the others


class Estimate(NamedTuple):
    interval: Interval
    p_value: float


class FTest(NamedTuple):
    """The statistic and p-value are NaN if there is no test."""

    statistic: float
    df: int
    p_value: float


class Evidence(Anatomy):
    def __init__(self, fit: Fit, alpha: float) -> None:
        super().__init__(fit)
        self.alpha, self.perfect = alpha, fit.is_perfect
        self._tests: dict[Effect, FTest] = {}

    @cached_property
    def coefficients(self) -> list[Estimate | None]:
        """None for those that have no right reading."""
        estimates = self.values.copy()
        estimates[list(self.unreadable)] = np.nan
        return self.with_intervals(estimates, standard_errors(self.fit))

    def with_intervals(self, estimates: Floats, errors: Floats) -> list[Estimate | None]:
        table = t_columns(estimates, np.where(self.perfect, np.nan, errors), self.fit.covariance.df, 1 - self.alpha)
        rows = zip(*(table[name].tolist() for name in ("estimate", "conf_low", "conf_high", "p_value")), strict=True)
        return [None if math.isnan(value) else Estimate(Interval(value, low, high), p) for value, low, high, p in rows]

    def f_test(self, statistic: float, df: int) -> FTest:
        statistic = math.nan if self.perfect else statistic
        return FTest(statistic, df, float(f_p_value(statistic, df, self.fit.covariance.df)))

    def test(self, effect: Effect) -> FTest:
        """Of type II: what the effect adds to all those that do not contain it."""
        if effect not in self._tests:
            own, covariance = self.columns(self.effects[effect]), self.fit.covariance
            if relatives := [other for other in self.effects if {*effect} < {*other}]:
                tested, ignored = added_in_turn(self.fit, own, self.columns(self._all_terms_above(effect, relatives)))
                statistic = conjugate_statistic(covariance, tested, ignored)
            else:
                tested = added_by(self.effective_fit, own)
                statistic = tested.statistic(covariance)
            self._tests[effect] = self.f_test(statistic, tested.df)
        return self._tests[effect]

    def _all_terms_above(self, effect: Effect, relatives: list[Effect]) -> list[int]:
        """The relatives' terms, and any that contain the effect but are wholly aliased."""
        fitted, terms = set(self.terms), self.fit.terms.terms
        aliased = [
            index
            for index, term in enumerate(terms)
            if index not in fitted and all(not {*each.variables}.isdisjoint(term.variables) for each in effect)
        ]
        return [*self.terms_of(relatives), *aliased]

    def is_pure(self, interaction: Effect) -> bool:
        """Whether the model has all its lower-order terms. If not, it also stands for those."""
        return all(rest in self.effects for rest in itertools.combinations(interaction, len(interaction) - 1))

    @cached_property
    def unsupported(self) -> list[Effect]:
        """The interactions for which the test finds no evidence, and which are part of none that must be read."""
        kept, dropped = list[Effect](), list[Effect]()
        for effect in sorted((each for each in self.effects if len(each) > 1), key=len, reverse=True):
            needed = not self.is_pure(effect) or any({*effect} < {*other} for other in kept)
            (dropped if not needed and self.test(effect).p_value >= self.alpha else kept).append(effect)
        return dropped

    def interactions(self, predictor: Predictor) -> list[Effect]:
        """Those in which it must be read."""
        return [each for each in self.effects if predictor in each and len(each) > 1 and each not in self.unsupported]


class Estimator:
    """Estimates what bears on one predictor as if its unsupported interactions had been left out of the model.

    A main effect is then the very quantity that its type II test is about, however unbalanced the data.
    """

    def __init__(self, evidence: Evidence, predictor: Predictor) -> None:
        self._evidence, self._fit = evidence, evidence.fit
        self.left_out = [effect for effect in evidence.unsupported if predictor in effect]
        columns = evidence.columns(evidence.terms_of(self.left_out))
        self._lost = added_by(evidence.effective_fit, columns) if self.left_out else None
        # An empty cell is no obstacle once the interaction that needs it is left out.
        self._all_estimable = not evidence.aliased[np.setdiff1d(evidence.columns(evidence.terms), columns)].any()

    def values(self, functions: LinearFunctions) -> Floats:
        """Just the estimates, whether or not the data determines them."""
        values = self._fit.estimates(functions)
        if self._lost is None:
            return values
        return values - self._fit.loadings(functions) @ (self._lost.directions.T @ self._lost.effects)

    def estimates(self, functions: LinearFunctions, reach: float = 1.0) -> list[Estimate | None]:
        """None for what the data cannot tell, and for what the formula fixes at zero. `reach` is a slope's range."""
        errors = self._fit.covariance.errors(self._loadings(functions))
        known = ~self._fit.is_fixed_at_zero(functions) & self._can_estimate(functions * reach)
        values = without_noise(self.values(functions), errors)
        return self._evidence.with_intervals(np.where(known, values, np.nan), errors)

    def test(self, functions: LinearFunctions) -> FTest:
        """Of whether they are all zero. Some may follow from the others."""
        if not len(functions) or not self._can_estimate(functions).all():
            return FTest(math.nan, 0, math.nan)
        _, sizes, directions = np.linalg.svd(self._loadings(functions), full_matrices=False)
        directions = directions[sizes > _DEPENDENT * sizes.max(initial=0.0)]
        lost = ExtraSumOfSquares(directions, directions @ self._fit.effects)
        return self._evidence.f_test(lost.statistic(self._fit.covariance), lost.df)

    def _can_estimate(self, functions: LinearFunctions) -> Mask:
        if self._all_estimable:
            return np.ones(len(functions), bool)
        return self._evidence.effective_fit.can_estimate(functions)

    def _loadings(self, functions: LinearFunctions) -> Floats:
        loadings = self._fit.loadings(functions)
        if self._lost is None:
            return loadings
        return loadings - (loadings @ self._lost.directions.T) @ self._lost.directions


def least(p_values: Iterable[float]) -> float:
    """The least of some p-values, times their number so that looking in many places finds no more by chance."""
    tested = [each for each in p_values if not math.isnan(each)]
    return min(min(tested) * len(tested), 1.0) if tested else math.nan
