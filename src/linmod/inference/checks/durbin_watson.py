"""Durbin and Watson's test. Its null distribution depends on how the model's columns change from row to row."""

from __future__ import annotations

import math
from typing import NamedTuple

import numpy as np
from scipy import special

from linmod.arrays import Floats
from linmod.fit import Fit
from linmod.fitting.rows import ImplicitColumns

_MOST_ROWS_FOR_EXACT = 500
_PROBES = 8
_ROOT_ROWS_PER_COLUMN = 20  # beyond this, the columns shift the statistic by under a tenth of its standard error


def probes_for(fit: Fit) -> ImplicitColumns | None:
    """Columns whose squared steps from row to row sum to those of Q: Q itself, or on average, random mixtures of it."""
    if fit.nobs > _MOST_ROWS_FOR_EXACT and math.sqrt(fit.nobs) > _ROOT_ROWS_PER_COLUMN * fit.rank:
        return None
    if fit.nobs <= _MOST_ROWS_FOR_EXACT or fit.rank <= _PROBES:
        return fit.projection.q
    signs = np.random.default_rng(0).choice((-1.0, 1.0), (fit.rank, _PROBES))
    return fit.projection.q @ signs / math.sqrt(_PROBES)


class Steps(NamedTuple):
    """How a stretch of residuals, and of each probe, changes from one row to the next."""

    squares: Floats  # the sum of the squared steps of each series
    rows: Floats  # a row per series, with all its values or, if there are many, with its first and last
    whole: bool

    @classmethod
    def of(cls, residuals: Floats, probes: Floats | None, nobs: int) -> Steps:
        series = residuals[None] if probes is None else np.vstack([residuals, probes])
        return cls._keeping(_squared_steps(series), series, nobs <= _MOST_ROWS_FOR_EXACT)

    def merge(self, other: Steps) -> Steps:
        across = _squared_steps(np.hstack([self.rows[:, -1:], other.rows[:, :1]]))
        return self._keeping(self.squares + across + other.squares, np.hstack([self.rows, other.rows]), self.whole)

    @classmethod
    def _keeping(cls, squares: Floats, series: Floats, whole: bool) -> Steps:
        return cls(squares, series if whole or not series.size else series[:, [0, -1]], whole)


def _squared_steps(series: Floats) -> Floats:
    steps = np.diff(series)
    squares: Floats = np.vecdot(steps, steps)
    return squares


class DurbinWatson(NamedTuple):
    statistic: float
    p_value: float  # two-sided
    correlation: float  # between neighbours, beyond what the fitting itself brings about


def durbin_watson(steps: Steps, sum_of_squares: float, rows: int, df: int) -> DurbinWatson:
    statistic = float(steps.squares[0]) / sum_of_squares
    expected = (2 * (rows - 1) - float(steps.squares[1:].sum())) / df
    if steps.whole:
        # The statistic is a mean of these eigenvalues, each weighted by an independent chi-square.
        differences = np.diff(np.eye(rows))
        projected = differences - steps.rows[1:].T @ np.diff(steps.rows[1:])
        gaps = np.linalg.eigvalsh(projected @ projected.T)[-df:] - statistic
        tail = _chance_of_negative(gaps if statistic < expected else -gaps) if np.ptp(gaps) > 1e-9 else 0.5
    else:
        tail = float(special.ndtr(-abs(statistic - expected) * math.sqrt(df + 2) / 2))
    return DurbinWatson(statistic, 2 * min(tail, 1 - tail), (expected - statistic) / 2)


def _chance_of_negative(weights: Floats) -> float:
    """The chance that a weighted sum of chi-squares on 1 DF is below zero.

    The Laplace transform is inverted along a line through its saddle point, so that a tiny tail keeps its digits.
    """
    if weights.min() >= 0:
        return 0.0

    def log_integrand(s: np.ndarray) -> np.ndarray:
        logs: np.ndarray = -np.log(1 + 2 * np.outer(s, weights)).sum(axis=1) / 2 - np.log(s)
        return logs

    pole = -0.5 / weights.min()
    candidates = pole * special.expit(np.linspace(-9, 7, 65))
    saddle = candidates[log_integrand(candidates).argmin()]
    # After this substitution the trapezoid rule converges geometrically.
    scale, step = min(saddle, pole - saddle), 0.08
    points = np.arange(step / 2, 4 + 50 / len(weights), step)
    heights = np.exp(log_integrand(saddle + 1j * scale * np.sinh(points))).real * np.cosh(points)
    return float(np.clip(heights.sum() * scale * step / math.pi, 0.0, 1.0))
