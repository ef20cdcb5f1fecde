"""Ramsey's RESET: whether the square and cube of the fitted values would improve the fit.

The wider model is an ordinary fit, so it has the engine's accuracy and the model's own kind of standard errors.
"""

from __future__ import annotations

import math
from dataclasses import replace
from functools import partial
from typing import NamedTuple

import numpy as np

from linmod.data import Batch
from linmod.data.derived import Derived
from linmod.design.specification import Specification
from linmod.fit import Fit
from linmod.fitting.rows import Projection
from linmod.formula import Name, Term, Variable
from linmod.inference.checks.residual_pass import ResidualStatistics
from linmod.inference.distributions import f_p_value
from linmod.inference.submodels import with_specification

_POWERS = ("(fitted^2)", "(fitted^3)")


class Reset(NamedTuple):
    statistic: float
    p_value: float
    share: float  # of the residual sum of squares that the powers explain


def reset(fit: Fit, found: ResidualStatistics) -> Reset | None:
    """None if the model spans the powers already. They are those of the fitted values less any offset."""
    centre, spread = _centre_and_spread(fit, found)
    if spread <= 1e-13 * abs(centre) + 1e-10 * math.sqrt(fit.rss / found.weight):
        return None
    change = partial(_with_powers, fit.projection, centre, spread)
    # The residual pass has just confirmed that the rows are unchanged.
    source = Derived(fit.data("check()")[1], change, dict.fromkeys(_POWERS, "float"))
    wider = with_specification(fit, _widened(fit.specification), source)
    added = slice(int(np.count_nonzero(wider.kept < len(fit.names))), None)
    if not (effects := wider.effects[added]).size:
        return None
    statistic = wider.covariance.wald_statistic(added, effects)
    p_value = float(f_p_value(statistic, len(effects), wider.covariance.df))
    return Reset(statistic, p_value, float(effects @ effects) / fit.rss)


def _centre_and_spread(fit: Fit, found: ResidualStatistics) -> tuple[float, float]:
    """Centring keeps the powers apart, but leaves the test the same only if the model spans the constant."""
    effects, norm = fit.effects, math.sqrt(found.weight)
    constant = fit.loadings(found.totals)[0] / norm
    share = float(constant @ constant)
    along = float(constant @ effects) / share if share > 1 - 1e-9 else 0.0
    return along / norm, float(np.hypot.reduce(effects - along * constant, initial=0.0)) / norm


def _widened(specification: Specification) -> Specification:
    terms, powers = specification.terms, tuple(Variable(name, Name(name)) for name in _POWERS)
    added = (Term(name, (index,)) for index, name in enumerate(_POWERS, len(terms.variables)))
    terms = replace(terms, variables=terms.variables + powers, terms=(*terms.terms, *added))
    return replace(specification, terms=terms, variables=specification.variables + powers, learns=False)


@np.errstate(all="ignore")
def _with_powers(projection: Projection, centre: float, spread: float, batch: Batch) -> Batch:
    parts = [rows.aligned(rows.fitted_without_offset()) for rows in projection.rows(batch)]
    scaled = (np.concatenate(parts) - centre) / spread
    square = scaled * scaled
    return Batch(batch.columns | dict(zip(_POWERS, (square, square * scaled), strict=True)), batch.rows, batch.start)
