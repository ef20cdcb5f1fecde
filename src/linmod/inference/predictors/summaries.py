"""The data's columns behind the predictors, as they were in the fitted rows, and new rows made to order from them."""

from __future__ import annotations

import math
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field
from functools import partial
from typing import Any

import numpy as np

from linmod.arrays import Floats, Integers, Mask, Numbers
from linmod.data import FACTOR_KINDS, Batch, Column, Factor, Kind, convert, open_newdata
from linmod.data.batch import labels_of, zone_of
from linmod.data.labels import SECONDS_PER_DAY, in_quotes, number_key, stored_label
from linmod.data.memory import gather
from linmod.data.zones import to_clock
from linmod.design.schema import Schema
from linmod.errors import DataError, LinmodError
from linmod.fit import Fit, OncePerFit
from linmod.fitting.rows import Rows
from linmod.formula import Call, Name, Node, names_in
from linmod.functions import as_numbers, evaluate, label_of
from linmod.functions.factors import as_factor
from linmod.inference.predictors.running_totals import LevelCounts, Spread

_FACTOR_MAKERS = frozenset({"factor", "as.factor", "ordered", "as.ordered", "as.character", ".declared", ".relevel"})


@dataclass(frozen=True)
class NumericSummary:
    """A column of numbers. Dates count in days and timestamps in seconds. No statistic is weighted."""

    name: str
    kind: Kind
    mean: float
    sd: float
    min: float
    max: float
    two_valued: bool  # whether it takes both `min` and `max`, and nothing else
    # If a term such as cut(x, 3) or x > 0 makes a factor of it: that factor's label, and a value from each level.
    steps: dict[str, dict[str, float]] = field(default_factory=dict)

    @property
    def typical(self) -> float:
        return self.mean

    @property
    def span(self) -> float:
        """The range. A loaded model does not know the extremes, and takes four standard deviations instead."""
        return 4 * self.sd if math.isnan(self.min) else self.max - self.min

    def numbers(self, values: Any) -> Floats:
        """A user's value or values, which may be dates or text, as the numbers that the model sees."""
        given = np.atleast_1d(values)
        if given.dtype.kind not in "fiu":
            dataset = open_newdata({self.name: list(given) if given.dtype.kind == "M" else given.tolist()})
            source = convert(dataset.select({self.name: self.name}), {self.name: self.kind})
            given = np.concatenate(list(source.map(lambda batch: as_numbers(batch.columns[self.name]))))
        return given.astype(np.float64)

    def natural(self, numbers: Floats) -> Numbers:
        """The reverse of `numbers`: dates and times as NumPy's, on the column's own clock."""
        if self.kind == "date" and not (numbers % 1).any():
            return numbers.astype(np.int64).astype("datetime64[D]")
        if self.kind in ("date", "timestamp"):
            clock = numbers * SECONDS_PER_DAY if self.kind == "date" else to_clock(numbers, zone_of(self.kind))
            return np.rint(clock * 1e6).astype(np.int64).astype("datetime64[us]")
        return numbers

    def spell(self, number: float, digits: int = 4) -> str:
        """A value for people to read, with more digits if the column's spread is small beside its size."""
        if self.kind in ("date", "timestamp"):
            return stored_label(round(number), self.kind)
        if 0 < (spread := self.span) < abs(number):
            digits += int(math.log10(abs(number) / spread))
        return label_of(float(f"{number:.{min(digits, 15)}g}"))

    def column(self, values: Any) -> Column:
        return self.numbers(values)


@dataclass(frozen=True)
class FactorSummary:
    """Text, categories or logicals, or numbers that the formula makes a factor of. Levels are in the model's order."""

    name: str
    kind: Kind
    levels: tuple[str, ...]
    counts: tuple[int, ...]
    values: Column  # each level as a batch holds it

    @property
    def typical(self) -> str:
        """The commonest level."""
        return self.levels[self.counts.index(max(self.counts))]

    def positions(self, values: Any) -> Integers:
        """Where a user's value or values are among the levels."""
        key = str.upper if self.kind == "logical" else str if self.kind in FACTOR_KINDS else number_key
        known = {key(level): position for position, level in enumerate(self.levels)}
        if self.kind in FACTOR_KINDS:  # a code stands for its value label
            codes = labels_of(self.kind)
            known = {**{label_of(codes[level]): known[level] for level in self.levels if level in codes}, **known}
        labels = [label_of(value) for value in (values if np.ndim(values) else [values])]
        for label in labels:
            if key(label) not in known:
                raise DataError(f"'{label}' is not a level of {self.name}, which has {in_quotes(self.levels)}.")
        return np.array([known[key(label)] for label in labels], np.intp)

    def column(self, values: Any) -> Column:
        return gather(self.values, self.positions(values))


@dataclass(frozen=True)
class PredictorSummaries:
    """By the names in the formula and in its order. The columns that only an offset uses come last."""

    columns: dict[str, NumericSummary | FactorSummary]
    mean_offset: float = 0.0  # of the `offset` option, as opposed to an offset() term

    def __getitem__(self, name: str) -> NumericSummary | FactorSummary:
        return self.columns[name]

    def __iter__(self) -> Iterator[str]:
        return iter(self.columns)

    def batch(self, values: Mapping[str, Any]) -> Batch:
        """Rows to predict, from one value or one per row for some columns. The rest are at their typical values."""
        columns = {name: each.column(values.get(name, each.typical)) for name, each in self.columns.items()}
        sizes = {name: len(each.codes if isinstance(each, Factor) else each) for name, each in columns.items()}
        rows = max(sizes.values(), default=1)
        if not set(sizes.values()) <= {1, rows}:
            raise LinmodError(f"Give each column one value or {rows}.")
        first = np.zeros(rows, np.intp)
        repeated = {name: gather(each, first) for name, each in columns.items() if sizes[name] < rows}
        return Batch(columns | repeated, rows)


def columns_in(node: Node, schema: Schema) -> tuple[str, ...]:
    """The distinct columns that an expression reads."""
    return tuple(dict.fromkeys(name.name for name in names_in(node) if name.name in schema.kinds))


def _describe(columns: list[str], factors: set[str], steps: dict[int, str], rows: Rows) -> dict[Any, Any]:
    """Running totals for one block of rows, by three kinds of key.

    A column's name gives its `Spread` or `LevelCounts`. A key of `steps`, which is the index of a factor such as
    `cut(x, 3)`, gives that factor's `LevelCounts`. None gives the `Spread` of the `offset` option.
    """
    frame, builder = rows.frame, rows.schema.builder
    used: Mask | slice = slice(None) if frame.used is None else frame.used
    found: dict[Any, Any] = {}
    for name in columns:
        column = frame.batch.columns[name]
        if isinstance(column, Factor):
            found[name] = LevelCounts.of(column, None, used)
        elif name in factors:
            found[name] = LevelCounts.of(as_factor(column, builder.kinds[name]), column, used)
        else:
            found[name] = Spread.of(column[used])
    for index, name in steps.items():
        factor = frame.inputs[builder.factors[index].input]
        assert isinstance(factor, Factor)
        found[index] = LevelCounts.of(factor, as_numbers(frame.batch.columns[name]), used)
    if builder.specification.options.offset:
        found[None] = Spread.of(as_numbers(evaluate(builder.specification.offsets[-1].node, frame.batch))[used])
    return found


def _merge(left: dict[Any, Any], right: dict[Any, Any]) -> dict[Any, Any]:
    return {key: value + right[key] for key, value in left.items()}


def _made_factors(node: Node, inside: bool = False) -> set[str]:
    """The columns whose every distinct value becomes a level."""
    if not isinstance(node, Call):
        return {node.name} if inside and isinstance(node, Name) else set()
    inside = node.function in _FACTOR_MAKERS or (inside and node.function in (".spelt", "(", "I"))
    return {name for argument in node.arguments for name in _made_factors(argument, inside)}


@OncePerFit
def summarise_predictors(fit: Fit) -> PredictorSummaries:
    """The `summarised_columns`, in one pass. In a loaded model, `min` and `max` are NaN unless `two_valued`."""
    schema, builder, wanted = fit.schema, fit.schema.builder, summarised_columns(fit)
    factors = {name for name in wanted if builder.kinds[name] in FACTOR_KINDS}
    in_terms = {index for term in fit.terms.terms for index in term.variables}
    factors.update(*(_made_factors(schema.specification.variables[index].node) for index in in_terms))
    sources = {index: columns_in(schema.specification.variables[index].node, schema) for index in builder.factors}
    made_from = {index: names[0] for index, names in sources.items() if len(names) == 1}
    steps = {index: name for index, name in made_from.items() if name not in factors}
    found = fit.rows("Describing the predictors").reduce(partial(_describe, wanted, factors, steps), _merge)

    columns: dict[str, NumericSummary | FactorSummary] = {}
    for name in wanted:
        own = [index for index in made_from if made_from[index] == name]
        if name in factors:
            columns[name] = _factor_summary(schema, name, found[name], own)
            continue
        stepped = {}
        for index in own:
            coding, least = schema.codings[index], found[index].least
            stepped[coding.label] = {level: least[level] for level in coding.levels if level in least}
        spread = found[name]
        sd = spread.deviation / math.sqrt(spread.count - 1) if spread.count > 1 else math.nan
        mean, low, high = (spread.mean, spread.low, spread.high) if spread.count else (math.nan,) * 3
        columns[name] = NumericSummary(
            name, builder.kinds[name], mean, sd, low, high, len(spread.few or ()) == 2, stepped
        )
    return PredictorSummaries(columns, found[None].mean if None in found else 0.0)


def summarised_columns(fit: Fit) -> list[str]:
    """The columns of the terms and offsets. Absorbed ones may have millions of levels, and no grid holds them."""
    specification = fit.specification
    variables = [specification.variables[index] for term in fit.terms.terms for index in term.variables]
    read = {name for each in (*variables, *specification.offsets) for name in columns_in(each.node, fit.schema)}
    return [name for name in fit.schema.predictor_columns if name in read]


def has_summaries(fit: Fit) -> bool:
    return fit.source is not None or summarise_predictors in fit.cache


def _factor_summary(schema: Schema, name: str, seen: LevelCounts, variables: list[int]) -> FactorSummary:
    """`variables` are the model's factors that are made from this column alone."""
    if seen.least:
        levels = tuple(sorted(seen.counts, key=seen.least.__getitem__))
        values: Column = np.array([seen.least[level] for level in levels])
    else:
        levels, template = seen.levels.in_order(), seen.levels.template
        dictionary = tuple(dict.fromkeys(template.levels + levels))  # a declared level keeps its code, used or not
        codes = np.flatnonzero([level in seen.counts for level in dictionary])
        values = Factor(codes, dictionary, template.order, template.ordered)
    for index in variables:
        if len(schema.codings[index].levels) == len(levels):
            coded = evaluate(schema.specification.variables[index].node, Batch({name: values}, len(levels)))
            assert isinstance(coded, Factor)
            order = np.argsort(schema.codings[index].codes(coded), kind="stable")
            levels, values = tuple(levels[position] for position in order.tolist()), gather(values, order)
            break
    counts = tuple(seen.counts[level] for level in levels)
    return FactorSummary(name, schema.kinds[name], levels, counts, values)
