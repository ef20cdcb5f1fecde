"""What every reading needs: estimates, tests and the decisions on them, and what the data's values are like."""

from __future__ import annotations

import math
from collections.abc import Iterable
from functools import cached_property, partial
from typing import NamedTuple

import numpy as np

from linmod.arrays import Floats, Integers
from linmod.data import Batch, Factor
from linmod.design.model_frame import empty_batch
from linmod.design.variables import BaseColumn
from linmod.explain.anatomy import Anatomy, Predictor, name_of, without_noise
from linmod.explain.units import Interval, Scale, logarithm, unwrapped
from linmod.fit import Fit
from linmod.fitting.linear_functions import LinearFunctions
from linmod.fitting.rows import Rows
from linmod.formula import Name
from linmod.functions import evaluate
from linmod.inference.coefficients import standard_errors, t_columns
from linmod.inference.distributions import f_p_value
from linmod.inference.emmeans.derivatives import as_rows
from linmod.inference.predictors.summaries import NumericSummary, summarise_predictors
from linmod.inference.submodels import ExtraSumOfSquares, added_by, lost_if_zero
from linmod.printing.phrases import figure, p_value_text


class Estimate(NamedTuple):
    interval: Interval
    p_value: float


class _Extent(NamedTuple):
    """Each array has an entry for the response, and then for each of the reader's `base_columns`."""

    lows: Floats
    highs: Floats
    binary: bool  # whether the response is always 0 or 1


class Reader(Anatomy):
    def __init__(self, fit: Fit, alpha: float) -> None:
        super().__init__(fit)
        self.alpha, self.has_rows = alpha, fit.source is not None
        self.perfect = fit.is_perfect
        self.base_columns = list(dict.fromkeys(column for each in self.predictors for column in each.base_columns))
        self.scale = self._scale()

    def _scale(self) -> Scale:
        response, builder = self.fit.terms.response, self.schema.builder
        name, coverage = name_of(response), f"{100 * (1 - self.alpha):.10g}%"
        if log := logarithm(response.node):
            return Scale(f"geometric mean {log.of}", coverage, log.natural)
        empty = empty_batch(builder.kinds)
        if isinstance(evaluate(self.schema.specification.response.node, empty), Factor):
            inner = unwrapped(response.node)
            event = f"{name} is TRUE" if isinstance(inner, Name) else name_of(inner)
            return Scale(f"probability that {event}", coverage, probability=True)
        if self.has_rows and self._extent.binary and self._extent.lows[0] < self._extent.highs[0]:
            return Scale(f"probability that {name} is 1", coverage, probability=True)
        return Scale(f"mean {name}", coverage)

    @cached_property
    def _extent(self) -> _Extent:
        return self.fit.rows("explain()").reduce(partial(_extent_of, self.base_columns), _widen)

    def extent(self, base_column: BaseColumn) -> tuple[float, float] | None:
        """The least and greatest value in the fitted rows, if the model still has them."""
        if not self.has_rows:
            return None
        position = 1 + self.base_columns.index(base_column)
        return float(self._extent.lows[position]), float(self._extent.highs[position])

    def column(self, predictor: Predictor) -> NumericSummary | None:
        """The column of numbers that all of a predictor comes from, if there is one and the rows are at hand."""
        if not self.has_rows or len(predictor.columns) != 1 or self.schema.codings.keys() & predictor.variables:
            return None
        described = summarise_predictors(self.fit)[predictor.columns[0]]
        return described if isinstance(described, NumericSummary) and described.min < described.max else None

    def numbers_at(self, predictor: Predictor, values: Iterable[float]) -> dict[BaseColumn, Floats] | None:
        """The predictor's base columns where its `column` has these values, unless some are undefined there."""
        given = np.array(list(values), np.float64)
        batch, inputs = Batch({predictor.columns[0]: given}, len(given)), self.schema.inputs
        numbers = {
            base_column: as_rows(evaluate(inputs[base_column[0]].node, batch))[base_column[1] or 0]
            for base_column in predictor.base_columns
        }
        return numbers if np.isfinite(list(numbers.values())).all() else None

    def estimates(self, functions: LinearFunctions, reach: float = 1.0) -> list[Estimate | None]:
        """None for what the data cannot tell, and for what the formula fixes at zero. `reach` is a slope's range."""
        errors = self.fit.errors(functions)
        estimates = without_noise(self.fit.estimates(functions), errors)
        known = ~self.fit.is_fixed_at_zero(functions) & self.effective_fit.can_estimate(functions * reach)
        return self._estimates(np.where(known, estimates, np.nan), errors)

    @cached_property
    def coefficients(self) -> list[Estimate | None]:
        """None for those that have no right reading."""
        estimates = self.values.copy()
        estimates[list(self.unreadable)] = np.nan
        return self._estimates(estimates, standard_errors(self.fit))

    def _estimates(self, estimates: Floats, errors: Floats) -> list[Estimate | None]:
        table = t_columns(estimates, np.where(self.perfect, np.nan, errors), self.fit.covariance.df, 1 - self.alpha)
        rows = zip(*(table[name].tolist() for name in ("estimate", "conf_low", "conf_high", "p_value")), strict=True)
        return [None if math.isnan(value) else Estimate(Interval(value, low, high), p) for value, low, high, p in rows]

    def decision(self, p_value: float, claim: str, statistic: str = "") -> str:
        """A sentence, with a space before it; or nothing, if there is no test."""
        if math.isnan(p_value) or self.perfect:
            return ""
        verdict = "Significant evidence" if p_value < self.alpha else "No clear evidence"
        return f" {verdict} {claim} ({statistic}{p_value_text(p_value, self.alpha)})."

    def f_decision(self, statistic: float, df: int, claim: str) -> str:
        denominator = self.fit.covariance.df
        p_value = float(f_p_value(statistic, df, denominator))
        return self.decision(p_value, claim, f"F = {figure(statistic)} on {df} and {denominator} DF, ")

    def test_columns(self, columns: Integers, claim: str) -> str:
        """The decision on whether these columns add anything to all the others."""
        return self._test(added_by(self.effective_fit, columns), claim)

    def test_functions(self, functions: LinearFunctions, claim: str) -> str:
        """The decision on whether these independent functions are all zero."""
        if not self.effective_fit.can_estimate(functions).all():
            return ""
        return self._test(lost_if_zero(self.fit, self.fit.loadings(functions)), claim)

    def _test(self, denied: ExtraSumOfSquares, claim: str) -> str:
        return "" if self.perfect else self.f_decision(denied.statistic(self.fit.covariance), denied.df, claim)


def _extent_of(base_columns: list[BaseColumn], rows: Rows) -> _Extent:
    frame = rows.frame
    assert frame.response is not None
    counted = frame.used_weights() > 0
    chosen = slice(None) if counted.all() else counted
    columns = [values[chosen] for values in (frame.response, *map(frame.base_column, base_columns))]
    lows = np.array([values.min() if values.size else np.inf for values in columns], np.float64)
    highs = np.array([values.max() if values.size else -np.inf for values in columns], np.float64)
    return _Extent(lows, highs, bool(((columns[0] == 0) | (columns[0] == 1)).all()))


def _widen(left: _Extent, right: _Extent) -> _Extent:
    return _Extent(np.minimum(left.lows, right.lows), np.maximum(left.highs, right.highs), left.binary and right.binary)
