"""Standard errors that allow for unequal variances and for correlation over time (Newey and West, 1987).

With L lags, Bartlett's kernel gives two scores that are j periods apart the weight 1 - j / (L + 1). That is the share
of the windows of L + 1 periods around one that also hold the other. So the meat is the sum of squares of the moving
sums, over L + 1: it is never negative, and its cost does not grow with L.

The scores at one time are summed first, which for a panel is the estimator of Driscoll and Kraay (1998).
"""

from __future__ import annotations

import math
from dataclasses import dataclass
from functools import partial
from typing import NamedTuple

import numpy as np

from linmod.arrays import Floats, Numbers
from linmod.errors import DataError, LinmodError
from linmod.fitting.rows import FittedRows, Rows
from linmod.printing.phrases import counted
from linmod.vcov.kind import CovarianceKind
from linmod.vcov.sandwich import Sandwich, require_residuals
from linmod.vcov.score_sums import ScoreSums, observed_in

_GAP = 1.5  # a step in time over the shortest; months of unequal length stay below it
_SAME_MEAT = 1e-9  # the relative difference between two passes in one order, which is only rounding


@dataclass(frozen=True)
class NeweyWest(CovarianceKind):
    time: str | None  # None for the order of the data
    lags: int | None  # None for the default

    @property
    def name(self) -> str:
        return "Newey-West"

    def assurance(self, df: int) -> str:
        return "allow for unequal variances and for correlation over time (Newey-West)"

    def sandwich(self, fitted_rows: FittedRows) -> Sandwich:
        solution = fitted_rows.projection.solution
        require_residuals(solution)
        series = self._by_time(fitted_rows) if self.time else self._by_position(fitted_rows)
        lags, df = counted(series.lags, "lag"), solution.df_residual
        if series.periods == solution.nobs:
            note = f"Standard errors: Newey-West, {lags}, in the order of {self.time or 'the rows'}"
        else:
            df = min(df, series.periods - 1)
            note = (
                f"Standard errors: Newey-West on the sums at each {self.time} (Driscoll-Kraay), "
                f"{series.periods} periods, {lags}; t on {df} DF"
            )
        if series.times.longest_step > _GAP * series.times.shortest_step:
            note += ". The times have gaps, which the lags pass over"
        return Sandwich.from_meat(solution, series.meat * (solution.nobs / solution.df_residual), df, note)

    def _by_position(self, fitted_rows: FittedRows) -> _Series:
        if fitted_rows.schema.specification.frequency:
            raise LinmodError("With frequency weights, Newey-West errors need to know each row's period. Give time=.")
        series = self._as_read(fitted_rows)
        if fitted_rows.source.remote:
            change = np.abs(self._as_read(fitted_rows).meat - series.meat).max(initial=0)
            if change > _SAME_MEAT * np.abs(series.meat).max(initial=0):
                raise DataError("The rows come in another order each time they are read. Name their order with time=.")
        return series

    def _by_time(self, fitted_rows: FittedRows) -> _Series:
        if _looks_sorted(fitted_rows) and (series := self._as_read(fitted_rows)).times.shortest_step > 0:
            return series
        totals = fitted_rows.reduce(_sums_by_time).totals()
        if len(times := totals.keys) < 2:
            raise DataError(f"Newey-West errors need at least two periods, and '{self.time}' has one.")
        scores = totals.on_effects(fitted_rows.projection.solution)
        return _Series.of(scores, self._lags_for(len(times)), _Times.of(times))

    def _as_read(self, fitted_rows: FittedRows) -> _Series:
        """The series in which each row is a period, in memory that does not grow with the rows."""
        return fitted_rows.reduce(partial(_block_series, self._lags_for(fitted_rows.projection.solution.nobs)))

    def _lags_for(self, periods: int) -> int:
        if self.lags is None:
            return min(math.floor(4 * (periods / 100) ** (2 / 9)), periods - 1)
        if self.lags >= periods:
            raise LinmodError(f"lags must be less than the number of periods, which is {periods:,}. Use far fewer.")
        return self.lags


class _Times(NamedTuple):
    """What is known of a run of times. They are in order, with no ties, if the shortest step is positive."""

    first: float = math.inf
    last: float = -math.inf
    shortest_step: float = math.inf
    longest_step: float = -math.inf

    @classmethod
    def of(cls, times: Numbers) -> _Times:
        steps = np.diff(times.astype(np.float64))
        return cls(float(times[0]), float(times[-1]), steps.min(initial=math.inf), steps.max(initial=-math.inf))

    def then(self, later: _Times) -> _Times:
        if math.isinf(self.first):  # rows without times
            return later
        step = later.first - self.last
        shortest, longest = min(self.shortest_step, later.shortest_step), max(self.longest_step, later.longest_step)
        return _Times(self.first, later.last, min(shortest, step), max(longest, step))


@dataclass(frozen=True)
class _Series:
    """The meat of some consecutive periods, and what joins them to their neighbours. `a + b` is a followed by b."""

    meat: Floats
    head: Floats  # the scores of the first `lags` periods, a column for each
    tail: Floats  # and those of the last
    periods: int
    lags: int
    times: _Times

    @classmethod
    def of(cls, scores: Floats, lags: int, times: _Times) -> _Series:
        periods = scores.shape[1]
        head, tail = scores[:, :lags].copy(), scores[:, max(periods - lags, 0) :].copy()
        return cls(_bartlett(scores, lags), head, tail, periods, lags, times)

    def __add__(self, later: _Series) -> _Series:
        if not self.periods or not later.periods:
            return self if self.periods else later
        lags = self.lags
        joined = _bartlett(np.hstack([self.tail, later.head]), lags)
        across = joined - _bartlett(self.tail, lags) - _bartlett(later.head, lags)
        head, tail = np.hstack([self.head, later.head])[:, :lags], np.hstack([self.tail, later.tail])
        tail, times = tail[:, max(tail.shape[1] - lags, 0) :], self.times.then(later.times)
        return _Series(self.meat + across + later.meat, head, tail, self.periods + later.periods, lags, times)


def _bartlett(scores: Floats, lags: int) -> Floats:
    """The meat of these periods alone, from every window that holds any of them."""
    running = np.pad(scores, ((0, 0), (lags + 1, lags))).cumsum(axis=1)
    moving = running[:, lags + 1 :] - running[:, : -lags - 1]
    meat: Floats = moving @ moving.T / (lags + 1)
    return meat


def _block_series(lags: int, rows: Rows) -> _Series:
    observed, time = observed_in(rows), rows.frame.time
    scores = (rows.projection.q.at(rows) * rows.weighted(rows.residuals))[:, observed]
    return _Series.of(scores, lags, _Times() if time is None or not scores.shape[1] else _Times.of(time[observed]))


def _sums_by_time(rows: Rows) -> ScoreSums:
    assert rows.frame.time is not None
    return ScoreSums.of(rows, rows.frame.time, observed_in(rows))


def _looks_sorted(fitted_rows: FittedRows) -> bool:
    """Whether a sample suggests that each row is a period later than the one before."""
    if fitted_rows.schema.specification.frequency:
        return False
    times = fitted_rows.schema.builder.frame(fitted_rows.source.sample(), screened=False).time
    assert times is not None
    return not (times[1:] <= times[:-1]).any()
