"""Verdicts on single rows: those that lie far from the fit, and those that a conclusion rests on."""

from __future__ import annotations

import math

import numpy as np

from linmod.arrays import Floats, Integers, row_norms
from linmod.fit import Fit
from linmod.inference.checks.assumptions import spread_explains_outliers
from linmod.inference.checks.examination import Examination
from linmod.inference.checks.remedies import Remedy, leaving_out
from linmod.inference.checks.residual_pass import LARGE_COOKS_DISTANCE, Extreme, Extremes, outlier_limit
from linmod.inference.checks.results import ALPHA, SIGNIFICANT, Finding, inapplicable
from linmod.inference.distributions import t_multiplier, t_p_value
from linmod.inference.row_names import quoted_row_names
from linmod.printing.phrases import figure, listed

_OUTLIERS_SHARE = 0.01  # of the residual sum of squares, below which outliers do not matter
_NO_LEVERAGE = inapplicable(
    "This needs each row's leverage, which would take too long to find with so many absorbed effects.",
    "Look for wild rows in residuals().",
)
_KEEP_THE_ROW = "Look for a mistake in the data. If there is none, report both fits: do not drop a row only for its {}."


def outliers(exam: Examination) -> Finding:
    fit, found, extremes = exam.fit, exam.found, exam.found.studentised
    if not fit.can("leverage"):
        return _NO_LEVERAGE
    if found.binary:
        return inapplicable("The response has only two values, and neither can be an outlier.")
    p_value = min(float(t_p_value(extremes.largest, fit.df_residual - 1)) * (fit.nobs - found.alone.beyond), 1.0)
    evidence = ("largest studentised residual", extremes.largest, p_value)
    if not extremes.beyond:
        return Finding(*evidence, True, exam.undetected("outlier"))
    verdict = f"{_rows(fit, extremes, 'lies', 'lie')} further from the fit than chance allows"
    if found.outlying < _OUTLIERS_SHARE * found.squares:
        return Finding(*evidence, True, f"{verdict}, but with under {_OUTLIERS_SHARE:.0%} of the residual variance.")
    if fit.covariance.robust and spread_explains_outliers(exam.sample, outlier_limit(fit)):
        return Finding(*evidence, True, f"{verdict} under an even spread, but the spread is wider there.")
    remedy = leaving_out("rstudent", outlier_limit(fit))
    return Finding(*evidence, False, f"{verdict}.", *_next_steps(exam, remedy, "size", "stud_resid"))


def influence(exam: Examination) -> Finding:
    fit, cooks, alone = exam.fit, exam.found.cooks, exam.found.alone
    if not fit.can("leverage"):
        return _NO_LEVERAGE
    if not fit.rank:
        return inapplicable("The model has no coefficient that a row could move.")
    evidence = ("largest Cook's distance", cooks.largest, math.nan)
    for row in cooks.worst:
        if change := _overturned(fit, row):
            remedy = leaving_out("cooks_distance", max(LARGE_COOKS_DISTANCE, min(row.size, 1e6) / 2))
            verdict = f"{_row(fit, row)} decides a conclusion: without it, {change}."
            return Finding(*evidence, False, verdict, *_next_steps(exam, remedy, "influence", "cooksd"))
    for row in alone.worst:
        if slopes := _slopes_resting_on(fit, row):
            verdict = f"{_row(fit, row)} alone sets the slope of {listed(slopes, 4)}: its leverage is 1."
            return Finding(*evidence, False, verdict, "Only more rows with other values can confirm that slope.")
    remarks = []
    if alone.beyond:
        remarks.append(f"{_rows(fit, alone, 'has', 'have')} leverage 1, so an estimate rests on one row.")
        if fit.covariance.robust:
            remarks.append("Robust errors see no variance there, so tests of that estimate overstate the evidence.")
            advice = "Merge any level that has one row with another." if fit.schema.factors else "Use fewer terms."
            return Finding(*evidence, False, " ".join(remarks), advice)
    if cooks.beyond:
        remarks.append(f"{_rows(fit, cooks, 'moves', 'each move')} the fit a long way, without overturning it.")
    return Finding(*evidence, True, " ".join(remarks) or "No row that decides a conclusion was detected.")


def _next_steps(exam: Examination, remedy: Remedy, fault: str, column: str) -> tuple[str, list[list[Remedy]]]:
    """The advice and the remedies. On a cluster, `subset` cannot take a boolean for each row."""
    advice = _KEEP_THE_ROW.format(fault)
    if exam.is_distributed:
        return f"Find the row by its {column} in augment(), and leave it out by a condition in subset=. {advice}", []
    return advice, [[remedy]]


def _concluded(fit: Fit) -> Integers:
    """The coefficients that conclusions are drawn from: not the intercept, unless it is alone."""
    return fit.kept[int(fit.terms.intercept and fit.rank > 1) :]


def _pull(fit: Fit, row: Extreme, columns: Integers) -> Floats:
    """How far each coefficient moves for a unit change in the row's weighted response."""
    assert row.columns is not None
    pull: Floats = fit.coefficient_loadings[columns] @ fit.loadings(row.columns)[0]
    return pull


def _overturned(fit: Fit, row: Extreme) -> str:
    """Words for an estimate that leaves its confidence interval without the row, if that changes what is concluded.

    It does if the estimate's significance or sign changes, or if the row does not belong with the others.
    """
    columns, df, slack = _concluded(fit), fit.df_residual, 1 - row.leverage
    pull, unscaled, before = _pull(fit, row, columns), fit.unscaled_errors[columns], fit.coefficients[columns]
    after = before - pull * row.residual / slack
    sigma_after = math.sqrt(max(fit.rss - row.residual**2 / slack, 0.0) / (df - 1))
    margin = t_multiplier(1 - SIGNIFICANT, df) * math.sqrt(fit.rss / df) * unscaled
    margin_after = t_multiplier(1 - SIGNIFICANT, df - 1) * sigma_after * np.hypot(unscaled, pull / math.sqrt(slack))
    was, becomes = np.sign(before) * (np.abs(before) > margin), np.sign(after) * (np.abs(after) > margin_after)
    p_value = t_p_value(np.divide(row.residual, sigma_after * math.sqrt(slack)), df - 1)
    at_stake = ((was != becomes) & (p_value < SIGNIFICANT)) | (p_value * fit.nobs < ALPHA)
    shifts = np.where(at_stake, np.abs(after - before) / margin, 0.0)
    if not shifts[worst := shifts.argmax()] > 1:
        return ""
    words = f"the estimate for {fit.names[columns[worst]]} goes from {figure(before[worst])} to {figure(after[worst])}"
    if bool(was[worst]) == bool(becomes[worst]):
        return words
    return f"{words} and {'becomes' if becomes[worst] else 'is no longer'} significant"


def _slopes_resting_on(fit: Fit, row: Extreme) -> list[str]:
    columns = _concluded(fit)
    moved = columns[np.abs(_pull(fit, row, columns)) > 1e-6 * row_norms(fit.coefficient_loadings[columns])]
    terms = [fit.terms.terms[index - 1] for index in dict.fromkeys(fit.schema.column_terms[moved].tolist()) if index]
    return [term.label for term in terms if not fit.schema.factors.keys() & term.variables]


def _row(fit: Fit, row: Extreme) -> str:
    return "One row" if row.position is None else f"Row {quoted_row_names(fit, [row.position])[0]}"


def _rows(fit: Fit, extremes: Extremes, singular: str, plural: str) -> str:
    """The start of a sentence about the rows beyond the limit. Frequency weights count a row's copies among them."""
    if (count := len(extremes.worst) if fit.options.frequency else extremes.beyond) == 1:
        return f"{_row(fit, extremes.worst[0])} {singular}"
    names = quoted_row_names(fit, [row.position for row in extremes.worst if row.position is not None])
    return f"Rows {listed(names, total=count)} {plural}" if names else f"{count:,} rows {plural}"
