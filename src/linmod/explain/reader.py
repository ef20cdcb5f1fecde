"""What every reading needs beside the evidence: the data's values, the reference grid, and the words for a test."""

from __future__ import annotations

import math
from collections.abc import Mapping
from functools import cached_property
from typing import Any, NamedTuple

from linmod.data import Batch, Factor
from linmod.design.contrasts import Coding
from linmod.design.model_frame import empty_batch
from linmod.design.variables import BaseColumn
from linmod.errors import LinmodError
from linmod.explain.anatomy import Predictor, name_of
from linmod.explain.document import Bullet
from linmod.explain.evidence import Evidence, FTest
from linmod.explain.extents import Extent, extent_of_columns
from linmod.explain.units import Scale, logarithm, unwrapped
from linmod.fit import Fit
from linmod.fitting.linear_functions import LinearFunctions
from linmod.formula import Name
from linmod.functions import evaluate
from linmod.inference.emmeans.margins import Direction, Margins
from linmod.inference.emmeans.nested_factors import nesting
from linmod.inference.predictors.summaries import FactorSummary, NumericSummary, has_summaries, summarise_predictors
from linmod.printing.phrases import figure, p_value_text

MOST_DETAILS = 12
INSEPARABLE = "the data cannot separate it from other terms, so its coefficients have no reading of their own."


class Reading(NamedTuple):
    """What the model says of one predictor: in full, and in a sentence that could lead the explanation."""

    bullet: Bullet
    finding: str = ""  # with neither a capital nor a full stop
    p_value: float = math.nan  # of any association with the response
    preface: str = ""  # a clause on the interaction that the finding is split by, if the data supports one


class Levels(NamedTuple):
    """The values of a column that stand for a factor's levels, or the two values of a column that has no others."""

    name: str
    column: str
    labels: tuple[str, ...]
    values: tuple[Any, ...]


class Reader(Evidence):
    def __init__(self, fit: Fit, alpha: float) -> None:
        super().__init__(fit, alpha)
        self.has_rows, self.has_grid = fit.source is not None, has_summaries(fit)
        self.base_columns = list(dict.fromkeys(column for each in self.predictors for column in each.base_columns))
        self.scale = self._scale()
        # An offset or absorbed effects leave only differences to be read.
        self.has_means = not fit.specification.offsets and fit.can("level errors")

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

    # The data's values

    @cached_property
    def _extent(self) -> Extent:
        return extent_of_columns(self.fit, self.base_columns)

    def extent(self, base_column: BaseColumn) -> tuple[float, float] | None:
        """The least and greatest value in the fitted rows, if the model knows them."""
        if self.has_rows:
            position = 1 + self.base_columns.index(base_column)
            return float(self._extent.lows[position]), float(self._extent.highs[position])
        node = self.schema.inputs[base_column[0]].node
        column = self._summaries.get(node.name) if isinstance(node, Name) else None
        return (column.min, column.max) if isinstance(column, NumericSummary) and column.two_valued else None

    @cached_property
    def _summaries(self) -> Mapping[str, NumericSummary | FactorSummary]:
        return summarise_predictors(self.fit).columns if self.has_grid else {}

    def _summary(self, predictor: Predictor) -> NumericSummary | FactorSummary | None:
        return self._summaries.get(predictor.columns[0]) if len(predictor.columns) == 1 else None

    def column(self, predictor: Predictor) -> NumericSummary | None:
        """The column of numbers that all of a numeric predictor comes from, if there is one."""
        if self.schema.codings.keys() & predictor.variables:
            return None
        column = self._summary(predictor)
        return column if isinstance(column, NumericSummary) and column.sd > 0 and column.min != column.max else None

    def levels(self, predictor: Predictor) -> Levels | None:
        """None for a predictor that has none, or whose levels are not those of one column."""
        column, coding = self._summary(predictor), predictor.coding
        if isinstance(column, FactorSummary):
            return self._levels_of_factor(predictor, coding, column) if coding else None
        if column and coding:
            steps = column.steps.get(coding.label, {})
            fits = tuple(steps) == coding.levels
            return Levels(predictor.name, column.name, coding.levels, tuple(steps.values())) if fits else None
        if column and column.two_valued and predictor.is_line:
            values = (column.min, column.max)
            return Levels(column.name, column.name, tuple(column.spell(each, 6) for each in values), values)
        return None

    def _levels_of_factor(self, factor: Predictor, coding: Coding, column: FactorSummary) -> Levels:
        if len(coding.levels) == len(column.levels):
            return Levels(column.name, column.name, column.levels, column.levels)
        # The formula merges levels, as `I(g == "a")` does, so one of the column's stands for each of the model's.
        node = self.schema.specification.variables[factor.index].node
        merged = evaluate(node, Batch({column.name: column.values}, len(column.levels)))
        assert isinstance(merged, Factor)
        examples = dict(zip(coding.codes(merged).tolist(), column.levels, strict=True))
        values = tuple(examples[code] for code in range(len(coding.levels)))
        return Levels(factor.name, column.name, coding.levels, values)

    def margins(self, focus: str | None, at: Mapping[str, Any]) -> Margins | None:
        """The reference grid, unless the model cannot be evaluated there or was saved without what that needs."""
        try:
            return Margins(self.fit, "explain()", focus, None, at)
        except LinmodError:
            return None

    def functions(self, margins: Margins | None, along: Direction | None = None) -> LinearFunctions | None:
        """The means over a grid, or the slopes `along` an input, unless a term is undefined there."""
        try:
            return margins.functions(along)[0] if margins else None
        except LinmodError:
            return None

    def modifiers(self, predictor: Predictor) -> list[Predictor]:
        """Those that it must be read at each value of. A factor is averaged over any that are nested in it."""
        met = {other for effect in self.interactions(predictor) for other in effect} - {predictor}
        return [other for other in self.predictors if other in met and not self.lies_within(other, predictor)]

    def lies_within(self, inner: Predictor, outer: Predictor) -> bool:
        if not (inner.coding and outer.coding and self.levels(inner) and self.levels(outer)):
            return False
        return outer.columns[0] in nesting(self.fit).parents.get(inner.columns[0], ())

    # The words for a test

    def is_clear(self, p_value: float) -> bool:
        return p_value < self.alpha

    def p(self, p_value: float, remark: str = "") -> str:
        """In brackets, with a space before; or nothing, if there is no test."""
        return "" if math.isnan(p_value) else f" ({p_value_text(p_value, self.alpha)}{remark})"

    def decision(self, test: FTest | float, claim: str) -> str:
        """A sentence, with a space before it, on an F test or a p-value; or nothing, if there is no test."""
        p_value, statistic = test, ""
        if isinstance(test, FTest):
            p_value = test.p_value
            statistic = f"F = {figure(test.statistic)} on {test.df} and {self.fit.covariance.df} DF, "
        assert isinstance(p_value, float)
        if math.isnan(p_value) or self.perfect:
            return ""
        verdict = "Significant evidence" if self.is_clear(p_value) else "No clear evidence"
        return f" {verdict} {claim} ({statistic}{p_value_text(p_value, self.alpha)})."
