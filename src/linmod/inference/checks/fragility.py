"""Verdicts on what the estimates rest on: a few rows, or columns that are nearly the same."""

from __future__ import annotations

import math
from collections.abc import Sequence

import numpy as np

from linmod.fit import Fit
from linmod.formula import names_in
from linmod.inference.checks.residual_pass import LARGE_COOKS_DISTANCE, Extremes, ResidualStatistics
from linmod.inference.checks.results import ALPHA, Finding, inapplicable
from linmod.inference.collinearity import vif
from linmod.inference.distributions import t_p_value
from linmod.printing.phrases import figure, listed

_OUTLIERS_SHARE = 0.01  # of the residual sum of squares, below which outliers do not matter
_LARGE_VIF = 10
_MOST_NAMES = 4


def outliers(fit: Fit, found: ResidualStatistics) -> Finding:
    rows, extremes = fit.nobs, found.studentised
    statistic = extremes.worst[0][0]
    p_value = min(float(t_p_value(statistic, fit.df_residual - 1)) * (rows - found.alone.beyond), 1.0)
    evidence = ("largest studentised residual", statistic, p_value)
    if p_value >= ALPHA:
        return Finding(*evidence, True, "No row lies further from the fit than chance allows among so many.")
    verdict = f"{_rows(extremes, 'lies', 'lie')} further from the fit than chance allows"
    if extremes.beyond and found.outlying < _OUTLIERS_SHARE * rows:
        return Finding(*evidence, True, f"{verdict}, but with under {_OUTLIERS_SHARE:.0%} of the residual variance.")
    advice = "Look for a mistake in the data; augment() lists each row's residual. Do not drop a row only for its size."
    return Finding(*evidence, False, f"{verdict}.", advice)


def influence(fit: Fit, found: ResidualStatistics) -> Finding:
    if not fit.rank:
        return inapplicable("The model has no coefficient that a row could move.")
    evidence = ("largest Cook's distance", found.cooks.worst[0][0], math.nan)
    verdicts, advice = [], []
    if found.cooks.beyond:
        moves = _rows(found.cooks, "moves", "each move")
        verdicts.append(f"{moves} the fit a long way (Cook's distance above {LARGE_COOKS_DISTANCE}).")
        advice.append("dfbetas() shows which estimates move. Refit with subset= to see whether your conclusions hold.")
    if found.alone.beyond:
        verdicts.append(f"{_rows(found.alone, 'has', 'have')} leverage 1: an estimate rests on a single row.")
        if fit.covariance.robust:
            verdicts.append("Robust errors see no variance there, so tests that involve it overstate the evidence.")
        advice.append("Merge any level that has only one row with another, or use fewer terms.")
    if not verdicts:
        return Finding(*evidence, True, "No single row moves the fit much.")
    return Finding(*evidence, False, " ".join(verdicts), " ".join(advice))


def _rows(extremes: Extremes, singular: str, plural: str) -> str:
    """The start of a sentence about the rows beyond the limit."""
    count = max(extremes.beyond, 1)
    numbers = [str(row) for _, row in extremes.worst[:count] if row is not None]
    if count == 1:
        return f"Row {numbers[0]} {singular}" if numbers else f"One row {singular}"
    return f"Rows {listed(numbers, total=count)} {plural}" if numbers else f"{count:,} rows {plural}"


def collinearity(fit: Fit) -> Finding:
    if aliased := [fit.names[column] for column in np.flatnonzero(fit.is_aliased)]:
        return Finding(
            "largest VIF",
            math.inf,
            math.nan,
            False,
            f"{listed(aliased, _MOST_NAMES)} cannot be estimated: the earlier columns already hold all the "
            "information, or no row has that combination of levels.",
            "Drop the redundant term or merge levels. The fitted values are not affected.",
        )
    if len(fit.terms.terms) < 2:
        return inapplicable("Collinearity needs at least two terms.")
    table = vif(fit)
    # The square of the adjusted factor is on the scale of a one-column term's VIF.
    factors = table["gvif_adjusted"] ** 2
    evidence = ("largest VIF", float(factors.max()), math.nan)
    inflated = [str(table["term"][row]) for row in np.argsort(-factors, kind="stable") if factors[row] >= _LARGE_VIF]
    if not inflated:
        return Finding(*evidence, True, "The terms are distinct enough for their effects to be told apart.")
    noun = "effects" if len(inflated) > 1 else "effect"
    verdict = (
        f"The {noun} of {listed(inflated, _MOST_NAMES)} cannot be told well from those of "
        f"other terms: standard errors are up to {figure(math.sqrt(factors.max()), 2)} times what they would be with "
        "unrelated predictors."
    )
    if _share_columns(fit, inflated):
        advice = "This is usual with interactions and powers, and centring, as with scale() or poly(), eases it."
    elif not fit.terms.intercept:
        advice = "With no intercept, predictors far from zero look alike. Centre them, or put the intercept back."
    else:
        advice = "See vif(), and drop or combine terms that measure the same thing."
    return Finding(*evidence, False, verdict, f"{advice} Predictions are not harmed.")


def _share_columns(fit: Fit, labels: Sequence[str]) -> bool:
    """Whether each of these terms is made from a column that another term uses too."""
    columns = {
        term.label: {name.name for index in term.variables for name in names_in(fit.terms.variables[index].node)}
        for term in fit.terms.terms
    }
    return all(any(columns[label] & used for other, used in columns.items() if other != label) for label in labels)
