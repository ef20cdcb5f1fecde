"""A predictor's effect, averaged over the fitted rows as `avg_slopes` does in the R package marginaleffects.

A row's slope, or its prediction at another level, is linear in the coefficients, so one pass sums those functions. Only
the terms that hold the predictor are formed, since the others cancel. Rows that agree in all else that those terms
read have the same effect, so each such set is visited once.
"""

from __future__ import annotations

from collections.abc import Container
from dataclasses import dataclass
from functools import partial
from typing import Any, NamedTuple

import numpy as np

from linmod.arrays import Floats, Integers
from linmod.data import Batch, Column, Factor, match_column, suggest_column
from linmod.data.codes import encode_numbers, grouping_codes
from linmod.data.memory import gather
from linmod.design.predictor_values import Points
from linmod.design.schema import Schema
from linmod.design.specification import names_variable, refers_to
from linmod.design.variables import BaseColumn, Numeric, inputs_of
from linmod.errors import LinmodError
from linmod.fit import Fit
from linmod.fitting.linear_functions import LinearFunctions
from linmod.fitting.rows import Projection, Rows
from linmod.formula import Name, Node
from linmod.functions import Matrix, evaluate
from linmod.functions.derivatives import NoRuleError, can_jump, exact_derivative
from linmod.inference.coefficients import t_columns
from linmod.inference.emmeans.derivatives import as_rows, derivative
from linmod.inference.estimate_tables import estimate_table
from linmod.inference.predictors.summaries import FactorSummary, NumericSummary, columns_in, summarise_predictors
from linmod.inference.row_groups import RowGroups, grouped_rows, observed
from linmod.printing import Table, interval_titles
from linmod.printing.phrases import listed

_MOST_NUMBERS = 50_000_000


class _CountedRows(NamedTuple):
    """Rows that stand for `counts` fitted rows each."""

    batch: Batch
    counts: Floats
    groups: Integers
    size: int  # the number of groups


@dataclass(frozen=True)
class _Totals:
    """Sums over each group's rows: of a prediction or its slope, and of the part that no coefficient multiplies."""

    functions: LinearFunctions
    constants: Floats  # from offsets; NaN if some row has no such prediction

    def __add__(self, other: _Totals) -> _Totals:
        return _Totals(self.functions + other.functions, self.constants + other.constants)

    def __sub__(self, other: _Totals) -> _Totals:
        return _Totals(self.functions - other.functions, self.constants - other.constants)


@dataclass(frozen=True)
class _Effect:
    """What is averaged for one column of the data: its slope, or the changes from the first of its `levels`."""

    name: str
    contrasts: tuple[str, ...]
    levels: Column | None
    scale: float  # a change of the size that the data shows
    variables: tuple[int, ...]  # those of the terms that read the column
    offsets: tuple[Node, ...]  # those that read it
    varies_with: tuple[str, ...]  # the columns on which one row's effect depends
    is_discrete: bool  # whether all of those have few values

    def totals(self, projection: Projection, batch: Batch, groups: Integers, size: int) -> list[_Totals]:
        """An entry for each of `contrasts`."""
        sample = _CountedRows(batch, np.ones(batch.rows), groups, size)
        if self.is_discrete:
            sample = _distinct_rows(sample, self.varies_with)
        if self.levels is None:
            return [self._summed(projection, sample)]
        batch, totals = sample.batch, []
        for level in range(len(self.contrasts) + 1):
            changed = Batch(batch.columns | {self.name: gather(self.levels, np.full(batch.rows, level))}, batch.rows)
            totals.append(self._summed(projection, sample._replace(batch=changed)))
        return [each - totals[0] for each in totals[1:]]

    def _summed(self, projection: Projection, sample: _CountedRows) -> _Totals:
        schema, batch, is_slope = projection.schema, sample.batch, self.levels is None
        constants = np.zeros(batch.rows)
        for node in self.offsets:
            constants += (self._slopes(node, batch) if is_slope else as_rows(evaluate(node, batch)))[0]
        codes: dict[int, Integers] = {}
        numbers: dict[BaseColumn, Floats] = {}
        rates: dict[BaseColumn, Floats] = {}
        for index in schema.codings.keys() & self.variables:
            factor = evaluate(schema.inputs[schema.factors[index].input].node, batch)
            assert isinstance(factor, Factor)
            found = schema.codings[index].codes(factor)
            codes[index], constants[found < 0] = np.maximum(found, 0), np.nan
        for position in _numeric_inputs(schema, self.variables):
            value = evaluate(node := schema.inputs[position].node, batch)
            keys = [(position, row) for row in (range(len(value.suffixes)) if isinstance(value, Matrix) else [None])]
            numbers |= zip(keys, as_rows(value), strict=True)
            if is_slope and self.name in columns_in(node, schema):
                rates |= zip(keys, self._slopes(node, batch), strict=True)
        points = Points(batch.rows, numbers, codes, rates if is_slope else None)
        functions = projection.functions_over(points, sample.counts, sample.groups, sample.size)
        return _Totals(functions, np.bincount(sample.groups, sample.counts * constants, sample.size).astype(float))

    def _slopes(self, node: Node, batch: Batch) -> Floats:
        try:
            return exact_derivative(node, batch, self.name)
        except NoRuleError:
            return derivative(node, batch, self.name, self.scale)


def _numeric_inputs(schema: Schema, variables: tuple[int, ...]) -> set[int]:
    return {each for index in variables if index not in schema.codings for each in inputs_of(schema.variables[index])}


def _distinct_rows(sample: _CountedRows, names: tuple[str, ...]) -> _CountedRows:
    """One row for each combination of the group and these columns."""
    cells = sample.groups
    for name in names:
        codes, count = grouping_codes(sample.batch.columns[name])
        cells = encode_numbers(cells * count + codes)[1]
    counts = np.bincount(cells)
    examples = np.zeros(len(counts), np.intp)
    examples[cells] = np.arange(len(cells))
    examples, counts = examples[counts > 0], counts[counts > 0]
    batch = Batch({name: gather(column, examples) for name, column in sample.batch.columns.items()}, len(examples))
    return _CountedRows(batch, counts.astype(float), sample.groups[examples], sample.size)


_Sums = tuple[Integers, list[_Totals]]  # the rows in each group, and the totals for every contrast of every effect


def _block_sums(effects: list[_Effect], groups: RowGroups, rows: Rows) -> _Sums | None:
    batch = rows.frame.batch
    if not isinstance(kept := observed(rows), slice):
        chosen = np.flatnonzero(kept)
        batch = Batch({name: gather(column, chosen) for name, column in batch.columns.items()}, len(chosen))
    if not batch.rows:
        return None
    codes = groups.codes(batch)
    totals = [each for effect in effects for each in effect.totals(rows.projection, batch, codes, groups.size)]
    return np.bincount(codes, minlength=groups.size), totals


def _merge(left: _Sums | None, right: _Sums | None) -> _Sums | None:
    if left is None or right is None:
        return left or right
    return left[0] + right[0], [a + b for a, b in zip(left[1], right[1], strict=True)]


@np.errstate(all="ignore")
def average_effects(fit: Fit, variable: Any = None, by: Any = None, level: float = 0.95) -> Table:
    rows, groups = grouped_rows(fit, by, "average_effects()")
    readers = _terms_by_column(fit)
    effects = [_effect(fit, name, readers[name]) for name in _chosen_columns(fit, variable, readers)]
    contrasts = [(position, effect, name) for position, effect in enumerate(effects) for name in effect.contrasts]
    if (count := len(contrasts) * groups.size) * len(fit.names) > _MOST_NUMBERS:
        raise LinmodError(f"That would be {count:,} estimates. Name one variable, or use fewer groups.")
    sums = rows.reduce(partial(_block_sums, effects, groups), _merge)
    assert sums is not None
    present = np.flatnonzero(sums[0])
    positions, owners, names = zip(*contrasts, strict=True)
    estimates, errors = _means(fit, sums, present, np.array([effect.scale for effect in owners]))

    contrast, group = np.indices((len(contrasts), len(present))).reshape(2, -1)
    order = np.lexsort([contrast, group, np.array(positions)[contrast]])
    contrast, group = contrast[order], group[order]
    labels = {"term": [owners[i].name for i in contrast], "contrast": [names[i] for i in contrast]}
    columns = t_columns(estimates[contrast, group], errors[contrast, group], fit.covariance.df, level)
    gaps = "NA: the model cannot give this effect in some of the rows, for it is undefined or columns are aliased."
    notes = _notes(fit, effects, groups)
    table = estimate_table(fit, Table, labels, groups.labels(present[group]), columns, notes, gaps=gaps)
    table.titles |= interval_titles(level)
    return table


def _means(fit: Fit, sums: _Sums, groups: Integers, scales: Floats) -> Floats:
    """The estimates and their standard errors, each with a row for a contrast and a column for each of these groups."""
    counts, totals = np.tile(sums[0][groups], len(scales)), sums[1]
    functions = LinearFunctions.stacked(each.functions[groups] for each in totals).each_times(1 / counts)
    estimates = fit.estimates(functions) + np.concatenate([each.constants[groups] for each in totals]) / counts
    known = np.isfinite(estimates) & fit.can_estimate(functions.each_times(scales.repeat(len(groups))))
    return np.where(known, [estimates, fit.errors(functions)], np.nan).reshape(2, len(scales), len(groups))


def _reads(schema: Schema, variable: int) -> tuple[str, ...]:
    return columns_in(schema.specification.variables[variable].node, schema)


def _terms_by_column(fit: Fit) -> dict[str, list[tuple[int, ...]]]:
    """The variables of each term that reads a column."""
    readers: dict[str, list[tuple[int, ...]]] = {}
    for term in fit.terms.terms:
        for name in {name for index in term.variables for name in _reads(fit.schema, index)}:
            readers.setdefault(name, []).append(term.variables)
    return readers


def _chosen_columns(fit: Fit, given: Any, read: Container[str]) -> list[str]:
    if not (predictors := [name for name in fit.schema.predictor_columns if name in read]):
        raise LinmodError("The model has no predictors, so there is no effect to average.")
    if given is None:
        return predictors
    listing = given if isinstance(given, list | tuple) and given else [given]
    return list(dict.fromkeys(_chosen_column(fit, each, predictors) for each in listing))


def _chosen_column(fit: Fit, given: object, predictors: list[str]) -> str:
    if not isinstance(given, str):
        raise LinmodError(f"Name a predictor as text, not {given!r}.")
    if name := match_column(given, predictors) or match_column(given.strip("`"), predictors):
        return name
    for index, variable in enumerate(fit.specification.variables):
        if names_variable(given, variable) and (names := [*filter(predictors.__contains__, _reads(fit.schema, index))]):
            if refers_to(names[0], variable):
                return names[0]
            raise LinmodError(f"{given} is worked out from the data. Name the column itself: {names[0]}.")
    likely = suggest_column(given, predictors)
    hint = f"Did you mean {likely}?" if likely else f"They are: {', '.join(predictors)}."
    raise LinmodError(f"'{given}' is not one of the model's predictors. {hint}")


def _effect(fit: Fit, name: str, terms: list[tuple[int, ...]]) -> _Effect:
    schema, described = fit.schema, summarise_predictors(fit)
    variables = tuple(sorted({index for term in terms for index in term}))
    offsets = tuple(each.node for each in fit.specification.offsets if name in columns_in(each.node, schema))
    read = {each for index in variables for each in _reads(schema, index)}
    read.update(*(columns_in(node, schema) for node in offsets))
    summary = described[name]
    labels, levels = _levels(schema, summary, [index for index in variables if name in _reads(schema, index)])
    if levels is not None or (not offsets and all(_is_straight(schema, name, term) for term in terms)):
        read.remove(name)
    is_discrete = all(isinstance(each := described[other], FactorSummary) or each.two_valued for other in read)
    if isinstance(summary, NumericSummary) and levels is None:
        contrasts, scale = ("slope",), summary.max - summary.min or abs(summary.max) or 1.0
        return _Effect(name, contrasts, None, scale, variables, offsets, tuple(sorted(read)), is_discrete)
    changes = tuple(f"{label} - {labels[0]}" for label in labels[1:])
    return _Effect(name, changes, levels, 1.0, variables, offsets, tuple(sorted(read)), is_discrete)


def _levels(
    schema: Schema, summary: NumericSummary | FactorSummary, variables: list[int]
) -> tuple[tuple[str, ...], Column | None]:
    """The labels and values that a column is set to, with the baseline first; none if it has a slope instead."""
    if isinstance(summary, FactorSummary):
        return summary.levels, summary.values
    if summary.two_valued:
        return (summary.spell(summary.min), summary.spell(summary.max)), np.array([summary.min, summary.max])
    if not schema.codings.keys() >= set(variables):
        return (), None
    if len(variables) > 1 or not summary.steps:
        labels = listed([schema.codings[index].label for index in variables])
        raise LinmodError(
            f"{summary.name} enters only through {labels}, so it has neither a slope nor levels of its own. "
            "Put that factor in a column of the data, or name other variables."
        )
    (steps,) = summary.steps.values()  # the model sees only a factor such as cut(x, 3)
    return tuple(steps), np.array(list(steps.values()))


def _is_straight(schema: Schema, name: str, term: tuple[int, ...]) -> bool:
    """Whether a term is the column times something else, so that its slope does not depend on the column."""
    first, *others = (index for index in term if name in _reads(schema, index))
    node = schema.specification.variables[first].node
    return not others and isinstance(node, Name) and isinstance(schema.variables[first], Numeric)


def _steps(schema: Schema, effect: _Effect) -> list[str]:
    """The variables that can jump as the column changes."""
    variables = schema.specification.variables
    return [
        variables[index].label
        for index in effect.variables
        if effect.name in _reads(schema, index)
        and (index in schema.codings or can_jump(variables[index].node, effect.name))
    ]


def _notes(fit: Fit, effects: list[_Effect], groups: RowGroups) -> list[str]:
    where = "the fitted rows of each group" if groups.levels else f"the {fit.nobs:,} fitted rows"
    regardless = ", whatever its precision weight" if fit.specification.weights else ""
    notes = [
        f"Averaged over {where}, each counting once{regardless}.",
        "So a level weighs by its share of the rows. slopes() and emmeans() weigh levels equally.",
    ]
    for effect in effects:
        if effect.levels is None and (steps := _steps(fit.schema, effect)):
            notes.append(f"The slope of {effect.name} leaves out any jumps of {listed(steps)}.")
    if not isinstance(fit.terms.response.node, Name):
        notes.append(f"On the scale of {fit.terms.response.label}.")
    return notes
