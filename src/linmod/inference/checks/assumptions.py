"""Verdicts on the four assumptions about the errors.

With enough rows any test rejects, so a check fails only if the departure is also large enough to matter.
"""

from __future__ import annotations

import math

from scipy import special

from linmod.errors import LinmodError
from linmod.fit import Fit
from linmod.formula import Name
from linmod.inference.checks.curvature import reset
from linmod.inference.checks.durbin_watson import durbin_watson
from linmod.inference.checks.residual_pass import ResidualStatistics
from linmod.inference.checks.results import ALPHA, Finding, inapplicable
from linmod.inference.checks.shapiro import shapiro_wilk
from linmod.inference.predictors.summaries import NumericSummary, summarise_predictors

# The smallest departures that matter.
_CURVE_SHARE = 0.01  # of the residual sum of squares
_VARIANCE_SWING = 0.1  # the standard deviation of the rows' variances, over their mean
_SKEWNESS, _EXCESS_KURTOSIS, _SHAPIRO_W = 0.5, 1.0, 0.98
_CORRELATION = 0.1

_ROWS_FOR_CENTRAL_LIMIT = 50
_TOO_FEW = inapplicable("Too few rows, or clusters, bear on a curve to test for one.", "Judge by eye with plot().")


def linearity(fit: Fit, found: ResidualStatistics) -> Finding:
    if fit.df_residual < 3:
        return _TOO_FEW
    try:
        test = reset(fit, found)
    except LinmodError:  # such as HC3 errors, where a power gives some row a leverage of 1
        return _TOO_FEW
    if test is None:
        return inapplicable("The fitted values are constant or are group means, so there is no line that could bend.")
    if math.isnan(test.statistic):
        return _TOO_FEW
    evidence = ("RESET F", test.statistic, test.p_value)
    if test.p_value >= ALPHA:
        return Finding(*evidence, True, "There is no sign of a curve that the model misses.")
    if test.share < _CURVE_SHARE:
        verdict = f"A curve can be detected, but it would explain under {_CURVE_SHARE:.0%} of the residual variance."
        return Finding(*evidence, True, verdict)
    return Finding(
        *evidence,
        False,
        f"The residuals bend with the fitted values: a curve would explain {test.share:.0%} of their variance.",
        f"Look for the bend with plot_residuals(), then try {_curved_terms(fit)}.",
    )


def _curved_terms(fit: Fit) -> str:
    described = summarise_predictors(fit).columns
    for variable in fit.terms.variables:
        column = described.get(variable.node.name) if isinstance(variable.node, Name) else None
        if isinstance(column, NumericSummary) and variable.label in fit.names and column.sd and not column.two_valued:
            return f"a term such as poly({variable.label}, 2) or ns({variable.label}, 3), or an interaction"
    return "an interaction, a more flexible term or another scale for the response"


def equal_variance(fit: Fit, found: ResidualStatistics) -> Finding:
    """Koenker's form of Breusch and Pagan's test: the squared residuals on the model's columns and a constant."""
    rows, df, (_, constant, squares) = fit.nobs, fit.rank - 1, fit.loadings(found.totals)
    explained, beyond_columns = float(squares @ squares), rows - float(constant @ constant)
    if beyond_columns > 1e-9 * rows:
        explained, df = explained + float(constant @ squares) ** 2 / beyond_columns, df + 1
    total = float(found.powers[3] - 2 * found.powers[1]) + rows
    if not df:
        return inapplicable("The model has no predictor that the variance could change with.")
    if total < 1e-9 * rows:
        return inapplicable("All the residuals have the same size, so there is nothing to test.")
    statistic = rows * explained / total
    p_value = float(special.chdtrc(df, statistic))
    evidence = ("Breusch-Pagan statistic", statistic, p_value)
    residuals = "weighted residuals" if fit.options.weights else "residuals"
    if p_value >= ALPHA:
        return Finding(*evidence, True, f"There is no sign that the spread of the {residuals} changes.")
    # Chance alone explains a share of df / rows.
    if math.sqrt(explained * (1 - df / statistic) / rows) < _VARIANCE_SWING:
        return Finding(*evidence, True, f"The spread of the {residuals} changes detectably, but too little to matter.")
    verdict = f"The spread of the {residuals} changes with the predictors"
    if fit.covariance.robust:
        kind = fit.covariance.name
        advice = "The tests and confidence intervals stand. Suitable weights= could make the estimates more precise."
        return Finding(*evidence, False, f"{verdict}, which the {kind} standard errors allow for.", advice)
    advice = f'Use update(se="{"HC1" if found.alone.beyond else "HC3"}") for errors that allow for it'
    if fit.options.weights:
        advice += ", or reconsider the weights"
    elif not found.binary:
        advice += ", or try weights="
        if _is_untransformed(fit):
            advice += " or the log of a positive response"
    return Finding(*evidence, False, f"{verdict}, so the standard errors may be wrong.", f"{advice}.")


def normality(fit: Fit, found: ResidualStatistics) -> Finding:
    rows = fit.nobs
    if found.binary:
        return inapplicable(
            "The response has only two values, so the residuals cannot be normal.",
            "Read the fitted values as probabilities, and do not use prediction intervals.",
        )
    mean, second, third, fourth = (found.powers / rows).tolist()
    if rows < 3 or (variance := second - mean**2) < 1e-6:
        return inapplicable("The residuals are too few or too much alike to have a shape.")
    skewness = (third - 3 * mean * second + 2 * mean**3) / variance**1.5
    kurtosis = (fourth - 4 * mean * third + 6 * mean**2 * second - 3 * mean**4) / variance**2 - 3
    matters = abs(skewness) >= _SKEWNESS or abs(kurtosis) >= _EXCESS_KURTOSIS
    if found.held.size:
        statistic, p_value = shapiro_wilk(found.held)
        evidence, matters = ("Shapiro-Wilk W", statistic, p_value), matters or statistic < _SHAPIRO_W
        if p_value >= ALPHA:
            return Finding(*evidence, True, "There is no sign that the residuals are not normal.")
    else:
        evidence = ("skewness", skewness, math.nan)
    sizes = f"(skewness {skewness:z.2f}, excess kurtosis {kurtosis:z.2f})"
    if not matters:
        return Finding(*evidence, True, f"The residuals are close enough to normal {sizes}.")
    if rows >= max(_ROWS_FOR_CENTRAL_LIMIT, 25 * skewness**2):
        advice = "With this many rows the tests suffer little, but do not trust prediction intervals."
    else:
        advice = "Treat p-values and intervals as rough."
    advice += " See the Q-Q panel of plot()"
    log_may_help = skewness >= _SKEWNESS and _is_untransformed(fit)
    advice += ", and try the log or square root of the response." if log_may_help else "."
    return Finding(*evidence, False, f"The residuals {_shape(skewness, kurtosis)} {sizes}.", advice)


def _is_untransformed(fit: Fit) -> bool:
    return isinstance(fit.terms.response.node, Name)


def _shape(skewness: float, kurtosis: float) -> str:
    if abs(skewness) >= _SKEWNESS:
        return f"are skewed to the {'right' if skewness > 0 else 'left'}"
    if abs(kurtosis) >= _EXCESS_KURTOSIS:
        return f"have {'heavier' if kurtosis > 0 else 'lighter'} tails than a normal distribution"
    return "depart from a normal distribution"


def independence(fit: Fit, found: ResidualStatistics) -> Finding:
    rows, df = fit.nobs, fit.df_residual
    statistic, p_value, correlation = durbin_watson(found.steps, float(found.powers[1]), rows, df)
    evidence = ("Durbin-Watson d", statistic, p_value)
    if p_value >= ALPHA:
        return Finding(*evidence, True, "There is no sign that neighbouring rows have related residuals.")
    if abs(correlation) < _CORRELATION:
        verdict = f"Neighbouring residuals are related, but too weakly to matter (correlation {correlation:.2g})."
        return Finding(*evidence, True, verdict)
    pattern = "similar" if correlation > 0 else "opposite"
    verdict = f"Neighbouring rows have {pattern} residuals (correlation about {correlation:.2f})."
    if cluster := fit.covariance.cluster:
        advice = f"The clustered errors allow for this, provided that related rows share their {cluster}."
    else:
        advice = "If the rows are in order of time, place or group, add that as a term or name the groups in cluster=."
        advice += f" {fit.covariance.name} errors do not allow for it." if fit.covariance.robust else ""
        advice += " If they were only sorted, ignore this."
    return Finding(*evidence, False, verdict, advice)
