"""The rows that plots draw: all of them, or of large data a random sample and the most extreme, from one pass."""

from __future__ import annotations

import math
from dataclasses import dataclass
from functools import cached_property, partial, reduce
from typing import NamedTuple

import numpy as np

from linmod.arrays import Floats, Integers, Mask
from linmod.data import Batch, Factor
from linmod.data.memory import gather
from linmod.fit import Fit, OncePerFit
from linmod.fitting.rows import ImplicitColumns, Rows
from linmod.functions import as_numbers, evaluate
from linmod.functions.factors import as_factor
from linmod.inference.influence import Influence
from linmod.inference.predictors.summaries import NumericSummary, PredictorSummaries, summarise_predictors
from linmod.inference.row_names import row_names

MOST_POINTS = 10_000
_SAMPLE = 5_000  # the expected size of the sample, when there are more
_EXTREMES = 20  # rows kept for each way of being extreme
_TAIL = 1_000  # standardised residuals kept at each end, so that a Q-Q plot's tails are exact


class Measures(NamedTuple):
    row: Floats  # counted from 1, and NaN where a cluster does not tell
    response: Floats
    fitted: Floats
    residual: Floats
    weight: Floats
    leverage: Floats
    standardised: Floats
    cook: Floats


_MEASURES = len(Measures._fields)


@dataclass(eq=False)
class RowNames:
    """Names any of `rows`, which are counted from 1. The names are read once, when the first is wanted."""

    fit: Fit
    rows: Floats

    def __call__(self, row: float) -> str:
        return self._names[int(row) - 1]

    @cached_property
    def _names(self) -> dict[int, str]:
        positions = [int(row) - 1 for row in np.unique(self.rows[~np.isnan(self.rows)])]
        return dict(zip(positions, row_names(self.fit, positions), strict=True))


@dataclass(frozen=True)
class PlottedRows:
    """Rows of weight zero are left out, as in R's plots. A row with a frequency is repeated."""

    measures: Measures
    predictors: dict[str, Floats]  # numbers, or positions among a factor's levels
    columns: Floats  # a row for each of the further columns that were asked for
    random: Mask  # the rows that stand for the data as a whole; the rest are here because they are extreme
    tails: Floats  # the lowest and highest standardised residuals in all the data, sorted
    total: int
    alone: int  # rows of leverage 1, which have no standardised residual
    name_of: RowNames

    @property
    def sampled(self) -> bool:
        return self.total > MOST_POINTS

    @property
    def sizes(self) -> Floats:
        """The points' relative areas."""
        return np.asarray(np.clip(self.measures.weight / np.median(self.measures.weight), 0.35, 5))

    @property
    def weight_note(self) -> str:
        return "Larger points weigh more." if np.ptp(self.measures.weight) else ""

    @property
    def note(self) -> str:
        if not self.sampled:
            return ""
        random, extreme = np.count_nonzero(self.random), np.count_nonzero(~self.random)
        return (
            f"Points are a random sample of {random:,} of the {self.total:,} rows, plus {extreme} extreme ones (×), "
            "which may look more isolated than they are."
        )


class _Kept(NamedTuple):
    """The tables have the measures, the predictors and any further columns, with a column for each row of the data."""

    random: Floats
    extreme: Floats
    tails: Floats
    alone: int


def points(fit: Fit, influence: bool = False) -> PlottedRows:
    """Leverage is most of the cost, so it and what is made from it are NaN unless `influence` is asked for.

    Where leverage is not to be had, residuals are standardised as if every row had the mean leverage.
    """
    return _points_with_influence(fit) if influence else _points_without_influence(fit)


@OncePerFit
def _points_with_influence(fit: Fit) -> PlottedRows:
    return _gather(fit, influence=True)


@OncePerFit
def _points_without_influence(fit: Fit) -> PlottedRows:
    return _gather(fit, influence=False)


def points_with_columns(fit: Fit, further: ImplicitColumns) -> PlottedRows:
    """With these columns' values, and the rows at their ends in place of those at the predictors' ends."""
    return _gather(fit, influence=False, further=further)


def _gather(fit: Fit, influence: bool, further: ImplicitColumns | None = None) -> PlottedRows:
    fitted_rows, total = fit.rows("A plot"), fit.nobs
    columns = summarise_predictors(fit) if further is None else PredictorSummaries({})
    numeric = [_MEASURES + index for index, name in enumerate(columns) if isinstance(columns[name], NumericSummary)]
    ends = numeric if further is None else slice(_MEASURES, None)
    share = _SAMPLE / total if total > MOST_POINTS else 1.0
    spread = 0.0 if fit.can("leverage") else math.sqrt(fit.rss / total)
    keep, merge = partial(_keep, columns, further, influence, spread, share), partial(_merge, ends)
    # Copies are sampled from their counts, since a pass over the copies may take a doubled part for the whole.
    kept = reduce(merge, fitted_rows.map_once(keep)) if fit.specification.frequency else fitted_rows.reduce(keep, merge)
    table = np.hstack([kept.random, kept.extreme])
    random = np.arange(table.shape[1]) < kept.random.shape[1]
    table.flags.writeable = False
    measures, values, rest = np.split(table, [_MEASURES, _MEASURES + len(columns.columns)])
    predictors = dict(zip(columns, values, strict=True))
    return PlottedRows(
        Measures(*measures),
        predictors,
        rest,
        random,
        np.sort(kept.tails),
        total,
        kept.alone,
        RowNames(fit, measures[0]),
    )


def _keep(
    columns: PredictorSummaries,
    further: ImplicitColumns | None,
    with_influence: bool,
    spread: float,
    share: float,
    rows: Rows,
) -> _Kept:
    frame = rows.frame
    assert frame.response is not None
    start = frame.batch.start
    numbers = np.arange(1.0, frame.batch.rows + 1) + (np.nan if start is None else start)
    weights = frame.used_weights()
    used, alone, sizes = weights > 0, 0, (np.full(len(weights), np.nan),) * 3
    copies = _copies(rows, used)
    if with_influence and spread:
        sizes = (sizes[0], np.where(used, rows.weighted_residuals() / spread, np.nan), sizes[2])
    elif with_influence:
        influence = Influence(rows)
        sizes = (influence.leverage, influence.rstandard(), influence.cooks_distance())
        alone = int(copies[influence.alone].sum())
    measures = Measures(numbers, as_numbers(frame.response), rows.fitted(), rows.residuals, weights, *sizes)
    extra = [] if further is None else list(further.at(rows))

    def table(chosen: Integers) -> Floats:
        predictors = (_positions(columns, name, frame.batch, chosen) for name in columns)
        return np.array([*(values[chosen] for values in measures), *predictors, *(values[chosen] for values in extra)])

    if share >= 1:
        whole = table(np.arange(len(used)).repeat(copies.astype(np.intp)))
        return _Kept(whole, whole[:, :0], np.empty(0), alone)
    # Where rows have no numbers, their own values tell them apart.
    draws = _uniform(numbers if start is not None else np.arange(len(used)) + rows.residuals)
    random = np.flatnonzero(lucky := draws < share * copies)
    random = random.repeat(np.ceil(share * copies[random] - draws[random]).astype(np.intp))
    numeric = [as_numbers(frame.batch.columns[name]) for name in columns if isinstance(columns[name], NumericSummary)]
    extreme = _extreme(measures, numeric + extra, used)
    ends = measures.standardised
    if rows.schema.specification.frequency and with_influence:
        ends = _repeated_ends(ends, copies)
    # An extreme row that is in the sample anyway stays with the sample.
    return _Kept(table(random), table(extreme[~lucky[extreme]]), _tails(ends), alone)


def _copies(rows: Rows, used: Mask) -> Floats:
    """How many observations each row stands for."""
    frequency = rows.schema.specification.frequency
    return np.where(used, as_numbers(evaluate(frequency.node, rows.frame.batch)) if frequency else 1.0, 0.0)


def _repeated_ends(values: Floats, copies: Floats) -> Floats:
    """The `_tails` of the repeated values, without making every copy."""
    order = np.argsort(values)[: np.count_nonzero(~np.isnan(values))]
    counts = copies[order].cumsum()
    total = counts.max(initial=0)
    ranks = np.union1d(np.arange(min(_TAIL, total)), np.arange(max(total - _TAIL, 0), total))
    return values[order[counts.searchsorted(ranks, side="right")]]


def _merge(ends: list[int] | slice, left: _Kept, right: _Kept) -> _Kept:
    candidates = np.hstack([left.extreme, right.extreme])
    everyone = np.ones(candidates.shape[1], bool)
    extreme = candidates[:, _extreme(Measures(*candidates[:_MEASURES]), list(candidates[ends]), everyone)]
    tails = _tails(np.concatenate([left.tails, right.tails]))
    return _Kept(np.hstack([left.random, right.random]), extreme, tails, left.alone + right.alone)


def _uniform(keys: Floats) -> Floats:
    """A number in [0, 1) for each key, by the SplitMix64 mixer, so the sample is the same however rows are batched."""
    bits = keys.view(np.uint64) + np.uint64(0x9E3779B97F4A7C15)
    for shift, multiplier in ((30, 0xBF58476D1CE4E5B9), (27, 0x94D049BB133111EB)):
        bits ^= bits >> np.uint64(shift)
        bits *= np.uint64(multiplier)
    return (bits >> np.uint64(11)) * 2.0**-53


def _extreme(measures: Measures, predictors: list[Floats], used: Mask) -> Integers:
    """The rows with the largest residuals, leverage and influence, and those at the ends of every axis."""
    among = np.flatnonzero(used)
    if len(among) <= _EXTREMES:
        return among
    chosen: list[Integers] = []
    rows = slice(None) if len(among) == len(used) else among
    weighted = measures.residual * np.sqrt(measures.weight)
    for values in (measures.residual, measures.standardised, measures.leverage, measures.cook):
        if not np.isnan(values).all():
            chosen.append(_largest(np.abs(values[rows]), _EXTREMES))
    for values in (measures.response, measures.fitted, measures.residual, weighted, *predictors):
        chosen.append(np.array([values[rows].argmin(), values[rows].argmax()]))
    return np.unique(among[np.concatenate(chosen)])


def _largest(values: Floats, count: int) -> Integers:
    """Their positions. Of equal values the first are taken, however the rows are batched."""
    least = -np.partition(-values, count - 1)[count - 1]
    candidates = np.flatnonzero(~(values < least))
    return candidates[np.argsort(-values[candidates], kind="stable")[:count]]


def _tails(values: Floats) -> Floats:
    """In no order."""
    values = values[~np.isnan(values)]
    if len(values) <= 2 * _TAIL:
        return values
    values.partition(_TAIL)
    values[_TAIL:].partition(-_TAIL)
    return np.concatenate([values[:_TAIL], values[-_TAIL:]])


def _positions(columns: PredictorSummaries, name: str, batch: Batch, chosen: Integers) -> Floats:
    column, values = columns[name], gather(batch.columns[name], chosen)
    if isinstance(column, NumericSummary):
        numbers = as_numbers(values)
        return np.where(np.isfinite(numbers), numbers, np.nan)
    factor = values if isinstance(values, Factor) else as_factor(values, column.kind)
    places = {level: float(place) for place, level in enumerate(column.levels)}
    return np.array([*(places.get(level, np.nan) for level in factor.levels), np.nan])[factor.codes]
