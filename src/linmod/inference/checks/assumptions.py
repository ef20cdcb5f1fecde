"""Verdicts on the errors' spread and shape.

With enough rows any test rejects, so a check fails only if the departure is also large enough to matter.
"""

from __future__ import annotations

import math
from collections.abc import Iterator

import numpy as np

from linmod.arrays import Floats
from linmod.inference.checks.examination import Examination
from linmod.inference.checks.remedies import Remedy
from linmod.inference.checks.results import ALPHA, SIGNIFICANT, Finding, inapplicable
from linmod.inference.checks.sample import Pattern, Regression, Sample, scaled
from linmod.inference.checks.shapiro import shapiro_wilk
from linmod.printing.phrases import listed

# The smallest departures that matter.
_VARIANCE_SWING = 0.1  # the standard deviation of the rows' variances, over their mean
_SKEWNESS, _EXCESS_KURTOSIS, _SHAPIRO_W = 0.5, 1.0, 0.98

_MOST_ROWS_FOR_SHAPIRO = 5000
_ROWS_FOR_CENTRAL_LIMIT = 50
_LEAST_DF = 4
_MOST_LEVELS = 100
_MEAN_ROOT_SIZE = 0.822  # the mean of the root of a standard normal variable's size
_ONLY_TESTS_STAND = "Tests and confidence intervals stand, but do not trust prediction intervals."


def equal_variance(exam: Examination) -> Finding:
    """The root of each absolute standardised residual, which is nearly normal, is regressed on each predictor."""
    fit, sample = exam.fit, exam.sample
    if not sample.predictors and not fit.options.weights:
        return inapplicable("The model has no predictor that the variance could change with.")
    sizes, patterns, tests = _spread_patterns(sample)
    if not patterns:
        return inapplicable("The residuals are too few, or too much alike, to compare their spread.")
    pattern = patterns[0]
    evidence = ("spread F", pattern.statistic, min(pattern.p_value * tests, 1.0))
    residuals = "weighted residuals" if fit.options.weights else "residuals"
    if pattern.p_value * tests >= ALPHA:
        return Finding(*evidence, True, exam.undetected(f"change in the spread of the {residuals}"))
    # A variance goes as the fourth power of a size. Chance alone explains a part of 1 / F.
    swing = 4 * float(pattern.shape.std() / sizes.mean()) * math.sqrt(max(1 - 1 / pattern.statistic, 0.0))
    if swing < _VARIANCE_SWING:
        return Finding(*evidence, True, f"The spread of the {residuals} changes detectably, but too little to matter.")
    verdict = f"The spread of the {residuals} {_change(sample, pattern)}"
    if others := [each.subject for each in patterns[1:] if each.p_value * tests < ALPHA]:
        verdict += f" (and changes with {listed(others)})"
    if fit.covariance.robust:
        verdict += f", which the {fit.covariance.name} standard errors allow for."
        return Finding(*evidence, True, verdict, _ONLY_TESTS_STAND)
    # Another scale mends prediction intervals too, but only a trial tells whether it evens the spread.
    scales = exam.rescalings if exam.tries_remedies else []
    remedies = [[*scales, _robust_errors(exam)]]
    advice = "The weights may not be the inverses of the variances." if fit.options.weights else ""
    return Finding(*evidence, False, f"{verdict}, so the standard errors may be wrong.", advice, remedies)


def _robust_errors(exam: Examination) -> Remedy:
    return Remedy(options=(("se", "HC1" if exam.found.alone.beyond or not exam.fit.can("leverage") else "HC3"),))


def _spread_patterns(sample: Sample) -> tuple[Floats, list[Pattern[str]], int]:
    """The roots of the residuals' sizes, the strongest few patterns in them, and how many were tested."""
    free = sample.free
    sizes = np.sqrt(np.abs(sample.residuals[free]) / np.sqrt(1 - sample.leverage[free]))
    candidates = ((name, columns[:, free]) for name, columns in _spread_candidates(sample))
    level, tests = Regression(sizes, np.ones((1, len(sizes)))), 0
    patterns: list[Pattern[str]] = []
    # Fitting ties residuals together, at worst in equal and opposite twos, so they count as their degrees of freedom.
    for pattern in level.patterns(candidates, sample.df - 1, _LEAST_DF):
        patterns, tests = sorted([*patterns, pattern], key=Pattern.weakness)[:4], tests + 1
    return sizes, patterns, tests


def spread_explains_outliers(sample: Sample, limit: float) -> bool:
    """Whether the outliers are within the limit once each is measured against the spread of rows like it."""
    sizes, patterns, tests = _spread_patterns(sample)
    outlying = sample.held.outlying[sample.free] > 0
    if not patterns or patterns[0].p_value * tests >= SIGNIFICANT or not outlying.any():
        return False
    expected = sizes.mean() + patterns[0].shape - patterns[0].shape.mean()
    return bool(np.square(sizes / expected * _MEAN_ROOT_SIZE)[outlying].max() < limit)


def _spread_candidates(sample: Sample) -> Iterator[tuple[str, Floats]]:
    for position, predictor in enumerate(sample.predictors):
        if not predictor.levels:
            yield predictor.label, np.array([sample.scaled[position], sample.scaled[position] ** 2])
        elif predictor.levels <= _MOST_LEVELS:
            yield predictor.label, sample.columns(position)
    if len(sample.predictors) > 1 or any(each.levels > 2 or each.degree > 1 for each in sample.predictors):
        yield "the fitted values", scaled(sample.held.fitted)[None]
    yield "the weights", scaled(np.log(sample.held.roots))[None]


def _change(sample: Sample, pattern: Pattern[str]) -> str:
    values = {"the fitted values": sample.held.fitted, "the weights": sample.held.roots}
    values |= {each.label: own for each, own in zip(sample.predictors, sample.scaled, strict=True) if not each.levels}
    if pattern.subject not in values:
        return f"differs between the levels of {pattern.subject}"
    trend = np.corrcoef(scaled(values[pattern.subject][sample.free]), pattern.shape)[0, 1]
    return f"{'grows' if trend > 0.8 else 'shrinks' if trend < -0.8 else 'changes'} with {pattern.subject}"


def improbable_fits(exam: Examination) -> list[str]:
    """A sentence on a two-valued response's fitted values, if any is no probability."""
    if not exam.found.binary or not (count := exam.found.improbable):
        return []
    verb = "lies" if count == 1 else "lie"
    return [f"Of the {exam.fit.nobs:,} fitted probabilities, {count:,} {verb} outside 0 to 1."]


def normality(exam: Examination, alpha: float = ALPHA) -> Finding:
    if exam.found.binary:
        verdict = "The response has only two values, so the residuals cannot be normal."
        advice = "Read the fitted values as probabilities, and do not use prediction intervals."
        if improbable := improbable_fits(exam):
            advice = "Average effects can still be read, but to predict probabilities use logistic regression."
        return inapplicable(" ".join([verdict, *improbable]), advice)
    residuals = exam.sample.residuals[exam.sample.free]
    if len(residuals) < 3 or (deviation := residuals.std()) < 1e-3:
        return inapplicable("The residuals are too few or too much alike to have a shape.")
    z = (residuals - residuals.mean()) / deviation
    skewness, kurtosis = float(np.mean(z * z * z)), float(np.mean(np.square(z * z))) - 3
    matters = abs(skewness) >= _SKEWNESS or abs(kurtosis) >= _EXCESS_KURTOSIS
    if len(z) <= _MOST_ROWS_FOR_SHAPIRO:
        statistic, p_value = shapiro_wilk(z)
        evidence, matters = ("Shapiro-Wilk W", statistic, p_value), matters or statistic < _SHAPIRO_W
        if p_value >= alpha:
            return Finding(*evidence, True, exam.undetected("departure from normal residuals"))
    else:
        evidence = ("skewness", skewness, math.nan)
    sizes = f"(skewness {skewness:z.2f}, excess kurtosis {kurtosis:z.2f})"
    if not matters:
        return Finding(*evidence, True, f"The residuals are close enough to normal {sizes}.")
    verdict = f"The residuals {_shape(skewness, kurtosis)} {sizes}"
    scales = exam.rescalings if skewness >= _SKEWNESS else []
    if exam.fit.nobs < max(_ROWS_FOR_CENTRAL_LIMIT, 25 * skewness**2):
        advice = "Treat this model's p-values and intervals as rough."
        return Finding(*evidence, False, f"{verdict}.", advice, [scales])
    if (covariance := exam.fit.covariance).robust:
        verdict += f", but {covariance.name} standard errors do not assume normality."
        return Finding(*evidence, True, verdict, _ONLY_TESTS_STAND)
    verdict += ". With this many rows the tests suffer little, but prediction intervals are wrong."
    advice = "Only a better scale for the response can mend those intervals."
    return Finding(*evidence, False, verdict, advice, [scales, [_robust_errors(exam)]])


def _shape(skewness: float, kurtosis: float) -> str:
    if abs(skewness) >= _SKEWNESS:
        return f"are skewed to the {'right' if skewness > 0 else 'left'}"
    if abs(kurtosis) >= _EXCESS_KURTOSIS:
        return f"have {'heavier' if kurtosis > 0 else 'lighter'} tails than a normal distribution"
    return "depart from a normal distribution"
