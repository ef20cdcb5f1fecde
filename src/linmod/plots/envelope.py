"""The band within which a Q-Q plot of the residuals would lie if the errors were normal, by seeded simulation.

It is simultaneous: 95% of sound data sets lie wholly inside. A pointwise band would be left by about half of them.
"""

from __future__ import annotations

import numpy as np
from scipy.special import ndtri

from linmod.arrays import Floats
from linmod.fit import Fit
from linmod.plots.plotted_rows import PlottedRows, points_with_columns

COVERAGE = 0.95
_SIMULATIONS = 1_000
_MOST_PROJECTED = 1_000  # rows; beyond this the design hardly shapes the residuals
_RANKS = 100  # in each half of a larger sample


def plotting_positions(ranks: Floats, count: int) -> Floats:
    """The normal quantiles of R's `qqnorm`."""
    shift = 3 / 8 if count <= 10 else 1 / 2
    return np.asarray(ndtri((ranks - shift) / (count + 1 - 2 * shift)))


def envelope(fit: Fit, rows: PlottedRows) -> tuple[Floats, Floats, Floats]:
    """Theoretical quantiles, and the band's lower and upper edges there."""
    generator, count = np.random.default_rng(0), rows.total - rows.alone
    if count <= _MOST_PROJECTED and not fit.absorbed:
        ranks, samples = np.arange(1.0, count + 1), _residuals(fit, rows, generator)
    else:
        ranks, samples = _order_statistics(count, generator)
    low, centre, high = np.quantile(samples, [0.025, 0.5, 0.975], axis=0)
    below, above = np.maximum(centre - low, 1e-9), np.maximum(high - centre, 1e-9)
    widening = np.quantile(np.maximum((centre - samples) / below, (samples - centre) / above).max(axis=1), COVERAGE)
    return plotting_positions(ranks, count), centre - widening * below, centre + widening * above


def _residuals(fit: Fit, rows: PlottedRows, generator: np.random.Generator) -> Floats:
    """The sorted standardised residuals that this design leaves of normal errors, with a row for each simulation."""
    q = points_with_columns(fit, fit.projection.q).columns * np.sqrt(rows.measures.weight)
    errors = generator.standard_normal((_SIMULATIONS, q.shape[1]))
    residuals = errors - errors @ q.T @ q
    slack = 1 - (q**2).sum(axis=0)
    sigma = np.sqrt((residuals**2).sum(axis=1, keepdims=True) / slack.sum())
    defined = ~np.isnan(rows.measures.standardised)
    return np.sort(residuals[:, defined] / (sigma * np.sqrt(slack[defined])), axis=1)


def _order_statistics(count: int, generator: np.random.Generator) -> tuple[Floats, Floats]:
    """Some ranks, and the values there in standardised normal samples, at a cost that does not depend on `count`."""
    lower = np.concatenate([np.geomspace(1, count / 2, _RANKS), np.linspace(1, count / 2, _RANKS)]).round()
    ranks = np.union1d(lower, count + 1 - lower)
    # The gaps between uniform order statistics are independent gammas, over their sum.
    gaps = np.diff(ranks, prepend=0, append=count + 1)
    sums = generator.standard_gamma(gaps, (_SIMULATIONS, len(gaps))).cumsum(axis=1)
    samples, shares = ndtri(sums[:, :-1] / sums[:, -1:]), (gaps[1:] + gaps[:-1]) / 2
    samples -= np.average(samples, axis=1, weights=shares, keepdims=True)
    variances = np.average(samples**2, axis=1, weights=shares, keepdims=True)
    return ranks, samples / np.sqrt(variances / variances.mean())
