"""Box and Cox's profile likelihood for the power of the response.

With u the log of the response less its mean, the normalised response at the power p is a multiple of
(exp(p u) - 1) / p. Over a short enough stretch of powers, that is a polynomial in p to within rounding. So one pass
finds the residual cross-products of the responses at a few powers, and interpolation then gives the residual sum of
squares anywhere on the stretch. Most searches need one or two stretches.
"""

from __future__ import annotations

import math
from dataclasses import dataclass
from functools import partial
from typing import NamedTuple

import numpy as np
from scipy import special

from linmod.arrays import Floats
from linmod.errors import DataError, LinmodError
from linmod.fit import Fit
from linmod.fitting.linear_functions import LinearFunctions
from linmod.fitting.rows import ImplicitColumns, Rows
from linmod.inference.distributions import check_level
from linmod.inference.predictors.running_totals import Spread
from linmod.inference.row_groups import observed
from linmod.printing.phrases import listed

_NODES = 16
_ANGLES = np.pi * (np.arange(_NODES) + 0.5) / _NODES  # of Chebyshev's nodes
_NODE_PLACES, _BARYCENTRIC, _ONES = np.cos(_ANGLES), (-1) ** np.arange(_NODES) * np.sin(_ANGLES), np.ones(_NODES)
_REACH = 2.5  # the most that p u changes from the middle of a stretch to its end, which leaves an error near 1e-12
_MOST_STRETCHES = 30  # on each side; the squares of exp(p u) must not overflow
_CANCELLED = 1e-6  # a residual sum of squares over the total, below which subtraction leaves too few digits
_GRID = np.linspace(0, 1, 65)
_MIDPOINTS = (_GRID[:-1] + _GRID[1:] - 1) / 2  # of the grid's steps, from the middle of a stretch
_MOST_NARROWINGS, _SLIGHT_BEND = 6, 1e-5
_SHORT = 1e-2  # a share of the interval, over which the power is as good as a cubic in the log-likelihood
_DEPTH = 3  # how far the curve is followed, as a multiple of the fall that bounds the interval
_FAMILIAR = {-2: "-2", -1: "-1 (reciprocal)", -0.5: "-0.5", 0: "0 (log)", 0.5: "0.5 (root)", 1: "1 (no change)", 2: "2"}


class BoxCox(NamedTuple):
    response: str
    level: float
    estimate: float
    low: float
    high: float
    fall: float  # of the log-likelihood, from its maximum to the ends of the interval
    powers: Floats  # around the interval
    log_likelihoods: Floats  # at `powers`, less the maximum
    notes: tuple[str, ...]


@dataclass(frozen=True)
class _Responses:
    """The normalised responses at some powers, over the geometric mean. It can be sent to a cluster."""

    powers: Floats
    centre: float  # the mean of the logs
    intercept: bool

    def of(self, rows: Rows) -> Floats:
        logs = np.zeros(rows.frame.batch.rows)
        logs[kept := observed(rows)] = _logs(rows) - self.centre
        values = np.multiply.outer(self.powers, logs)
        np.expm1(values, out=values)
        if not self.intercept:  # which would otherwise take up this constant
            values[:, kept] -= np.expm1(-self.powers * self.centre)[:, None]
        values /= self.powers[:, None]
        return values

    def sums(self, rows: Rows) -> tuple[Floats, LinearFunctions]:
        """Z'WZ and Z'WX, where Z is the responses."""
        weighted = rows.weighted(values := self.of(rows))
        return weighted.dot(values.T), rows.totals(weighted)

    def residual_products(self, fitted: ImplicitColumns, rows: Rows) -> Floats:
        residuals = self.of(rows) - fitted.at(rows)
        return rows.weighted(residuals) @ residuals.T


def _logs(rows: Rows) -> Floats:
    assert rows.frame.response is not None
    response = rows.frame.response[observed(rows)]
    if (response <= 0).any():
        raise DataError(
            f"Box-Cox needs a positive response, but {rows.schema.terms.response.label} is as low as "
            f"{response.min():g}. Add a constant, as in I(y + 1) ~ x."
        )
    logs: Floats = np.log(response, dtype=np.float64)
    return logs


def _spread_of_logs(rows: Rows) -> Spread:
    return Spread.of(_logs(rows))


class _Profile:
    """The log-likelihood as a function of the power, less a constant. Stretch 0 has the power 1/2 in its middle."""

    def __init__(self, fit: Fit) -> None:
        self._fit, self._rows = fit, fit.rows("boxcox()").held_if_few()
        logs = self._rows.reduce(_spread_of_logs)
        if logs.low == logs.high or not fit.df_residual:
            raise DataError("The model fits the response exactly at every power, so no power is best.")
        self._centre, self._nobs = logs.mean, fit.nobs
        spread = max(logs.high - logs.mean, logs.mean - logs.low, 0 if fit.terms.intercept else abs(logs.mean))
        self._width = 2 * _REACH / spread
        self._stretches: dict[int, tuple[Floats, Floats]] = {}  # their nodes, and the residual products at those

    def powers_on(self, stretch: int) -> Floats:
        powers: Floats = 0.5 + self._width * stretch + self._width * _MIDPOINTS
        return powers

    def __call__(self, powers: Floats) -> Floats:
        """The `powers` are in order, either rising or falling."""
        first, last = (round((powers.item(end) - 0.5) / self._width) for end in (0, -1))
        if first == last:
            return self._on_stretch(first, powers)
        runs = np.split(powers, np.flatnonzero(np.diff(np.rint((powers - 0.5) / self._width))) + 1)
        return np.concatenate([self(run) for run in runs])

    def _on_stretch(self, stretch: int, powers: Floats) -> Floats:
        """By Lagrange's interpolation, in its barycentric form."""
        if stretch not in self._stretches:
            nodes = 0.5 + self._width * (stretch + _NODE_PLACES / 2)
            self._stretches[stretch] = nodes, self._residual_products(nodes)
        nodes, products = self._stretches[stretch]
        weights = _BARYCENTRIC / (np.subtract.outer(powers, nodes) + 1e-100)
        rss = np.vecdot(weights.dot(products), weights) / np.square(weights.dot(_ONES))
        log_likelihoods: Floats = -self._nobs / 2 * np.log(np.maximum(rss, 1e-300))
        return log_likelihoods

    def _residual_products(self, powers: Floats) -> Floats:
        responses = _Responses(np.where(powers == 0, 1e-100, powers), self._centre, self._fit.terms.intercept)
        total, functions = self._rows.reduce(responses.sums, _add_pairs)
        effects = self._fit.loadings(functions)
        products: Floats = total - effects.dot(effects.T)
        if (products.diagonal() > _CANCELLED * total.diagonal()).all():
            return products
        return self._rows.reduce(partial(responses.residual_products, self._fit.projection.q @ effects.T))


def _add_pairs(a: tuple[Floats, LinearFunctions], b: tuple[Floats, LinearFunctions]) -> tuple[Floats, LinearFunctions]:
    return a[0] + b[0], a[1] + b[1]


def boxcox(fit: Fit, level: float = 0.95) -> BoxCox:
    check_level(level)
    fit.require("explicit columns", "boxcox()")
    if fit.specification.offsets:
        raise LinmodError("An offset is on the scale of the response, so Box-Cox cannot keep it. Make it a predictor.")
    profile, fall = _Profile(fit), float(special.chdtri(1, 1 - level)) / 2
    powers, values = _explore(profile, _DEPTH * fall)
    if not 0 < (best := int(values.argmax())) < len(values) - 1:
        raise DataError("The likelihood keeps rising towards extreme powers, so no power is best.")
    estimate, peak = _maximum(profile, powers[best - 1], powers[best + 1])
    above = powers.searchsorted(estimate)
    sides = (powers[:above][::-1], values[:above][::-1]), (powers[above:], values[above:])
    low, high = (_crossing(profile, estimate, peak - fall, *side) for side in sides)
    # The log-likelihood is nearly a parabola, so the curve ends at about `_DEPTH` times the fall.
    start, end = (estimate + math.sqrt(_DEPTH) * (each - estimate) for each in (low, high))
    start, end = max(start, powers[0]), min(end, powers[-1])
    shown = start + (end - start) * _GRID
    notes = _notes(fit, level, low, high)
    return BoxCox(fit.terms.response.label, level, estimate, low, high, fall, shown, profile(shown) - peak, notes)


def _explore(profile: _Profile, depth: float) -> tuple[Floats, Floats]:
    """A grid of powers and their log-likelihoods, which reaches `depth` below the best on each side if it can."""
    values = profile(powers := profile.powers_on(0))
    first = last = 0
    while True:
        floor = values.max() - depth
        if values[0] >= floor and first > -_MOST_STRETCHES:
            more = profile.powers_on(first := first - 1)
            powers, values = np.concatenate([more, powers]), np.concatenate([profile(more), values])
        elif values[-1] >= floor and last < _MOST_STRETCHES:
            more = profile.powers_on(last := last + 1)
            powers, values = np.concatenate([powers, more]), np.concatenate([values, profile(more)])
        else:
            return powers, values


def _maximum(profile: _Profile, low: float, high: float) -> tuple[float, float]:
    """Narrow the bracket until the top is a parabola, and take its vertex, which rounding disturbs the least."""
    for _ in range(_MOST_NARROWINGS):
        values = profile(powers := low + (high - low) * _GRID)
        best = min(max(int(values.argmax()), 1), len(values) - 2)
        low, high = powers[best - 1], powers[best + 1]
        before, peak, after = values[best - 1 : best + 2].tolist()
        if (bend := 2 * peak - before - after) < _SLIGHT_BEND:
            break
    shift = (after - before) / (2 * bend) if bend > 0 else 0.0
    return float(powers[best] + shift * (high - low) / 2), peak + shift * (after - before) / 4


def _crossing(profile: _Profile, estimate: float, target: float, powers: Floats, values: Floats) -> float:
    """Where the log-likelihood first falls to `target`, along `powers`, which lead away from the estimate."""
    if not values[outside := int((values < target).argmax())] < target:
        return math.copysign(math.inf, powers[-1] - estimate)
    near, far = powers[outside - 1] if outside else estimate, powers[outside]
    for _ in range(_MOST_NARROWINGS):
        values = profile(powers := near + (far - near) * _GRID)
        outside = max(int((values < target).argmax()), 1)
        near, far = powers[outside - 1 : outside + 1]
        if abs(far - near) < _SHORT * abs(near - estimate):
            break
    start = min(max(outside - 2, 0), len(values) - 4)
    power = _power_at(target, powers[start : start + 4].tolist(), values[start : start + 4].tolist())
    return float(sorted((near, power, far))[1])  # rounding must not carry it out of the bracket


def _power_at(target: float, powers: list[float], values: list[float]) -> float:
    """Neville's interpolation of the power as a polynomial in the log-likelihood."""
    if len(set(values)) < len(values):  # rounding cannot tell these powers apart
        return powers[1]
    for gap in range(1, len(values)):
        pairs = zip(powers, powers[1:], values, values[gap:], strict=False)
        powers = [left + (right - left) * (target - first) / (last - first) for left, right, first, last in pairs]
    return powers[0]


def _notes(fit: Fit, level: float, low: float, high: float) -> tuple[str, ...]:
    inside = [name for power, name in _FAMILIAR.items() if low <= power <= high]
    notes = (
        f"The power of {fit.terms.response.label} with the greatest likelihood, and its {100 * level:g}% interval.",
        f"The interval holds {listed(inside, len(inside))}." if inside else "The interval holds no familiar power.",
    )
    caution = "The likelihood assumes independent normal errors of equal variance, whatever the standard errors."
    return (*notes, caution) if fit.covariance.robust else notes
