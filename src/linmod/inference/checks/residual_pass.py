"""One pass that gathers what the checks need to know of the residuals, in a size that does not grow with the rows.

A weighted fit is treated as the unweighted fit that it equals, with each row times the root of its weight.
"""

from __future__ import annotations

import itertools
import math
from collections.abc import Iterable
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from linmod.arrays import Floats, Integers, Mask
from linmod.fit import Fit
from linmod.fitting.linear_functions import LinearFunctions
from linmod.fitting.rows import ImplicitColumns, Rows
from linmod.functions import as_numbers, evaluate
from linmod.inference.checks.checked_predictors import CheckedPredictor
from linmod.inference.checks.durbin_watson import Steps, probes_for
from linmod.inference.checks.results import ALPHA
from linmod.inference.checks.sample import HeldRows
from linmod.inference.distributions import t_multiplier
from linmod.inference.influence import Influence

LARGE_COOKS_DISTANCE = 1.0
_MOST_ROWS_HELD = 10_000
_MOST_COLUMNS_HELD, _MOST_COLUMNS_OF_A_SAMPLE = 400, 60  # those of a sample are formed for all rows, to keep a few
_MOST_ROWS_NAMED = 3
_GOLDEN_RATIO = np.uint64(0x9E3779B97F4A7C15)  # its multiples spread evenly, and fall in step with no design


class Extreme(NamedTuple):
    size: float
    position: int | None  # which a cluster does not tell
    residual: float  # times the root of the weight
    leverage: float
    columns: LinearFunctions | None  # the row of the model matrix, times the root of the weight


class Extremes(NamedTuple):
    """The largest value of a measure, how many rows have it above a limit, and the worst of those."""

    largest: float
    beyond: int
    worst: tuple[Extreme, ...]

    @classmethod
    def of(cls, values: Floats, limit: float, influence: Influence, with_columns: bool = False) -> Extremes:
        """`values` are not negative, or else NaN."""
        if (largest := float(np.fmax.reduce(values, initial=0.0))) <= limit:
            return cls(largest, 0, ())
        rows, beyond, worst = influence.rows, np.flatnonzero(values > limit), []
        positions, weights = rows.frame.positions(), rows.frame.used_weights()
        for row in beyond[np.argsort(-values[beyond], kind="stable")[:_MOST_ROWS_NAMED]].tolist():
            root = math.sqrt(weights[row])
            columns = rows.totals(root * np.eye(1, len(values), row)) if with_columns else None
            position = None if positions is None else int(positions[row])
            worst.append(Extreme(values[row], position, root * rows.residuals[row], influence.leverage[row], columns))
        return cls(largest, len(beyond), _worst(worst))

    def merge(self, other: Extremes) -> Extremes:
        return Extremes(max(self.largest, other.largest), self.beyond + other.beyond, _worst(self.worst + other.worst))


def _worst(rows: Iterable[Extreme]) -> tuple[Extreme, ...]:
    """With frequency weights, a row's copies are named once."""
    distinct = {(row.position, row.size if row.position is None else None): row for row in rows}
    return tuple(sorted(distinct.values(), key=lambda row: -row.size)[:_MOST_ROWS_NAMED])


class ResidualStatistics(NamedTuple):
    """Here z is a residual over the root mean square of them all."""

    squares: float  # the sum of z²
    outlying: float  # the same over the outliers
    low: float  # of the response
    high: float
    binary: bool  # whether the response is always 0 or 1
    improbable: int  # how many of a binary response's fitted values are outside 0 to 1
    held: tuple[HeldRows, ...]
    steps: Steps
    studentised: Extremes
    cooks: Extremes
    alone: Extremes  # the rows of leverage 1

    def merge(self, other: ResidualStatistics) -> ResidualStatistics:
        return ResidualStatistics(
            self.squares + other.squares,
            self.outlying + other.outlying,
            min(self.low, other.low),
            max(self.high, other.high),
            self.binary and other.binary,
            self.improbable + other.improbable,
            self.held + other.held,
            self.steps.merge(other.steps),
            self.studentised.merge(other.studentised),
            self.cooks.merge(other.cooks),
            self.alone.merge(other.alone),
        )


def outlier_limit(fit: Fit) -> float:
    """The studentised residual that chance alone rarely gives to any of the rows."""
    return t_multiplier(1 - ALPHA / fit.nobs, fit.df_residual - 1)


def residual_pass(fit: Fit, predictors: list[CheckedPredictor]) -> ResidualStatistics:
    most_columns = _MOST_COLUMNS_HELD if fit.nobs <= _MOST_ROWS_HELD else _MOST_COLUMNS_OF_A_SAMPLE
    holds_q = fit.rank <= most_columns and not fit.absorbed
    leverage = None if fit.can("leverage") else 1 - fit.df_residual / fit.nobs
    probes = None if fit.absorbed else probes_for(fit)
    of_block = _BlockStatistics(fit.nobs, predictors, probes, outlier_limit(fit), holds_q, leverage)
    rows = fit.rows("check()")
    found = rows.reduce(of_block, ResidualStatistics.merge)
    if fit.specification.frequency:  # `reduce` may visit one copy of a row for many, which cannot be sampled
        return found._replace(held=tuple(itertools.chain.from_iterable(rows.map_once(of_block.held_copies))))
    return found


@dataclass(frozen=True)
class _BlockStatistics:
    nobs: int
    predictors: list[CheckedPredictor]
    probes: ImplicitColumns | None
    outlier_limit: float
    holds_q: bool
    mean_leverage: float | None  # stands for each row's, where that is not to be had

    def __call__(self, rows: Rows) -> ResidualStatistics:
        frame, influence = rows.frame, Influence(rows, self.mean_leverage)
        weights = frame.used_weights()
        counted: Mask | slice = slice(None) if weights.all() else weights > 0
        z = rows.weighted_residuals() / math.sqrt(rows.projection.rss / self.nobs)
        studentised = np.abs(influence.rstudent())
        outlying = studentised > self.outlier_limit
        assert frame.response is not None
        response = frame.response[counted]
        low, high = (float(response.min()), float(response.max())) if response.size else (math.inf, -math.inf)
        binary = low >= 0 and high <= 1 and bool(((response == 0) | (response == 1)).all())
        probes = None if self.probes is None else (self.probes.at(rows) * np.sqrt(weights))[:, counted]
        return ResidualStatistics(
            squares=float(z @ z),
            outlying=float(np.square(z[outlying]).sum()),
            low=low,
            high=high,
            binary=binary,
            improbable=int(np.sum(np.abs(rows.fitted()[counted] - 0.5) > 0.5 + 1e-9)) if binary else 0,
            held=() if rows.schema.specification.frequency else self._held(influence, self._chosen(rows), outlying),
            steps=Steps.of(z[counted], probes, self.nobs),
            studentised=Extremes.of(studentised, self.outlier_limit, influence),
            cooks=Extremes.of(influence.cooks_distance(), LARGE_COOKS_DISTANCE, influence, with_columns=True),
            alone=Extremes.of(influence.alone.astype(float), 0.0, influence, with_columns=True),
        )

    def held_copies(self, rows: Rows) -> tuple[HeldRows, ...]:
        """Each row as many times as its frequency earns it a place in the sample."""
        influence, frequency = Influence(rows, self.mean_leverage), rows.schema.specification.frequency
        assert frequency is not None
        counts = np.where(rows.frame.used_weights() > 0, as_numbers(evaluate(frequency.node, rows.frame.batch)), 0)
        if self.nobs > _MOST_ROWS_HELD:
            counts = counts * (_MOST_ROWS_HELD / self.nobs) + _lots(rows) / 2**64
        chosen = np.repeat(np.arange(len(counts)), counts.astype(np.intp))
        return self._held(influence, chosen, np.abs(influence.rstudent()) > self.outlier_limit)

    def _chosen(self, rows: Rows) -> Integers:
        if self.nobs <= _MOST_ROWS_HELD:
            return np.arange(rows.frame.batch.rows)
        return np.flatnonzero(_lots(rows) < np.uint64(2**64 * _MOST_ROWS_HELD // self.nobs))

    def _held(self, influence: Influence, chosen: Integers, outlying: Mask) -> tuple[HeldRows, ...]:
        rows, weights = influence.rows, influence.rows.frame.used_weights()
        if not (chosen := chosen[weights[chosen] > 0]).size:
            return ()
        roots, positions = np.sqrt(weights[chosen]), rows.frame.positions()
        held = HeldRows(
            residuals=rows.residuals[chosen] * roots / math.sqrt(rows.projection.rss / self.nobs),
            roots=roots,
            response=np.asarray(rows.frame.response)[chosen].astype(float),
            fitted=rows.fitted_without_offset()[chosen],
            leverage=influence.leverage[chosen],
            outlying=outlying[chosen].astype(float),
            positions=np.full(len(chosen), np.nan) if positions is None else positions[chosen].astype(float),
            values=np.array([each.values(rows)[chosen] for each in self.predictors], float).reshape(-1, len(chosen)),
            q=rows.projection.q.at(rows)[:, chosen] if self.holds_q else np.empty((0, len(chosen))),
        )
        return (held,)


def _lots(rows: Rows) -> np.ndarray:
    """A number below 2**64 for each row, which depends on its place in the data and not on how that is cut up."""
    if (start := rows.frame.batch.start) is None:  # a cluster tells no place, and any arbitrary number serves
        start = hash(float(rows.residuals.sum())) % 2**32
    return np.arange(start, start + rows.frame.batch.rows, dtype=np.uint64) * _GOLDEN_RATIO
