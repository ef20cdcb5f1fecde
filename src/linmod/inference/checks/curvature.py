"""Ramsey's RESET: whether the square and cube of the fitted values would improve the fit.

The wider model is an ordinary fit, so it has the engine's accuracy and the model's own kind of standard errors.
"""

from __future__ import annotations

import math
from dataclasses import replace
from functools import partial
from typing import NamedTuple

import numpy as np

from linmod.basis.working_basis import Basis
from linmod.data import Batch
from linmod.data.derived import Derived
from linmod.design.specification import Specification
from linmod.fit import Fit
from linmod.fitting.estimation import estimate
from linmod.fitting.rows import Evaluator, Scanner
from linmod.formula import Name, Term, Variable
from linmod.inference.checks.residual_pass import ResidualStatistics
from linmod.inference.distributions import f_p_value
from linmod.inference.wald import wald_statistic
from linmod.vcov.covariance import Covariance, sandwich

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
    change = partial(_with_powers, fit.evaluator, centre, spread)
    # The survey has just confirmed that the rows are unchanged.
    source = Derived(fit.data("check()")[1], change, dict.fromkeys(_POWERS, "float"))
    basis, solution, counts = estimate(Basis.learn(_widened(fit.schema.specification), source), source)
    added = slice(int(np.count_nonzero(solution.kept < len(fit.names))), None)
    if not (effects := solution.effects[added]).size:
        return None
    if fit.covariance.robust:
        covariance = sandwich(Scanner(Evaluator(basis, solution), source, counts.rows))
    else:
        covariance = Covariance.classical(solution)
    statistic = wald_statistic(covariance, added, effects)
    p_value = float(f_p_value(statistic, len(effects), covariance.df))
    return Reset(statistic, p_value, float(effects @ effects) / fit.rss)


def _centre_and_spread(fit: Fit, found: ResidualStatistics) -> tuple[float, float]:
    """Centring keeps the powers apart, but leaves the test the same only if the model spans the constant."""
    effects, norm = fit.effects, math.sqrt(found.weight)
    constant = found.projections[0] / norm
    share = float(constant @ constant)
    along = float(constant @ effects) / share if share > 1 - 1e-9 else 0.0
    return along / norm, float(np.hypot.reduce(effects - along * constant, initial=0.0)) / norm


def _widened(specification: Specification) -> Specification:
    terms, powers = specification.terms, tuple(Variable(name, Name(name)) for name in _POWERS)
    added = (Term(name, (index,)) for index, name in enumerate(_POWERS, len(terms.variables)))
    terms = replace(terms, variables=terms.variables + powers, terms=(*terms.terms, *added))
    return replace(specification, terms=terms, variables=specification.variables + powers, learns=False)


@np.errstate(all="ignore")
def _with_powers(evaluator: Evaluator, centre: float, spread: float, batch: Batch) -> Batch:
    basis, parts = evaluator.basis, []
    for part in basis.parts(batch):
        rows = evaluator.rows(basis.schema.frame(part))
        parts.append(rows.aligned(rows.block.times(evaluator.prediction)))
    scaled = (np.concatenate(parts) - centre) / spread
    square = scaled * scaled
    return Batch(batch.columns | dict(zip(_POWERS, (square, square * scaled), strict=True)), batch.rows, batch.start)
