"""Whether the formula has the right shape: each predictor is tried with more of a curve, and each pair as a product."""

from __future__ import annotations

import contextlib
import itertools
import math
from collections.abc import Callable, Iterable, Iterator, Sequence

import numpy as np
from numpy.polynomial.chebyshev import chebvander

from linmod.arrays import Floats, Mask
from linmod.data import Batch
from linmod.data.memory import MemorySource
from linmod.errors import LinmodError
from linmod.formula import Name, parse
from linmod.functions import Matrix, evaluate, freeze
from linmod.inference.checks.checked_predictors import CheckedPredictor
from linmod.inference.checks.examination import Examination, joint_test
from linmod.inference.checks.remedies import Remedy, adding, refitted, replacing
from linmod.inference.checks.results import ALPHA, SIGNIFICANT, Finding, inapplicable
from linmod.inference.checks.sample import Pattern, Sample, scaled
from linmod.inference.distributions import f_p_value
from linmod.inference.row_names import quoted_row_names
from linmod.printing.phrases import counted, listed

Subject = tuple[int, ...]  # the positions of the predictors that a pattern is in

_LEAST_SHARE = 0.01  # of the residual sum of squares, for a pattern to matter
_ROWS_FOR_ROBUST_TEST = 60
_LEAST_DF = 2
_DF_FOR_CUBE = 8
_HIGHEST_DEGREE = 16
_MOST_PAIRED, _WIDEST_PRODUCT = 15, 40
_MOST_CONFIRMED = 6
_MORE_SPLINE_DF = (2, 4, 7, 11)
_WALD_OPTIMISM = 1000  # powers rest on few clusters, so their clustered Wald test gives p-values far too small
_MOST_VALUES_AS_LEVELS = 6
_MOST_FAR_ROWS, _ROWS_PER_FAR_ROW = 5, 8


def linearity(exam: Examination) -> Finding:
    sample = exam.sample
    if all(predictor.levels for predictor in sample.predictors):
        return inapplicable("The model has no numeric predictor, so there is no line that could bend.")

    def widened(subject: Subject) -> Remedy:
        return adding(_powers(sample.predictors[subject[0]], 2) if subject else ["1"])

    if not (patterns := _search(exam, _curves(sample), widened)):
        return inapplicable("The predictors have too few distinct values, or rows, to show a further curve.")
    if not (faults := _mattering(patterns)):
        return _passed(exam, patterns[0], "curve")
    if origin := next((pattern for pattern in faults if not pattern.subject), None):
        verdict = "The model has no intercept, which forces it through zero, and the data does not go there."
        return Finding(*_evidence(origin), False, verdict, "", [[widened(())]])
    curved = [pattern.subject[0] for pattern in faults]
    first, *others = (sample.predictors[position].label for position in curved)
    verdict = f"The residuals bend with {first}: a curve would explain {faults[0].share:.0%} of their variance."
    advice = "plot_residuals() shows the bend."
    if (far := _far_rows_behind(exam, curved[0])) is not None:
        end = "high" if far[sample.held.values[curved[0]].argmax()] else "low"
        verdict += f" The bend rests on {_named(exam, far)}, at the {end} end of {first}: none is detected in the rest."
        advice = "Look at that end of the data first: it may show a real curve, or mistakes, or rows of another kind."
    if others:
        verdict += f" {'They' if far is None else 'The residuals'} also bend with {listed(others, 4)}."
    return Finding(*_evidence(faults[0]), False, verdict, advice, _straightenings(exam, curved), far)


def _far_rows_behind(exam: Examination, position: int) -> Mask | None:
    """The few rows at one end of a predictor without which its curve goes, if there are such.

    Together they can mask one another, so that none is an outlier or has much influence alone.
    """
    sample, values = exam.sample, exam.sample.held.values[position]
    if sample.rows < exam.fit.nobs:  # the farthest rows may not be among those held
        return None
    most = min(_MOST_FAR_ROWS, sample.rows // _ROWS_PER_FAR_ROW)
    ends = (_far_rows_at_top(exam, position, signed, most) for signed in (values, -values))
    return min((far for far in ends if far is not None), key=np.count_nonzero, default=None)


def _far_rows_at_top(exam: Examination, position: int, values: Floats, most: int) -> Mask | None:
    """Once the curve has gone, the next rows still join those that made it if they too lie off the fit."""
    found, before = None, exam.sample
    for limit in np.unique(np.sort(values)[len(values) - most :])[::-1]:
        if (far := values >= limit).sum() > most:
            break
        rest = exam.without(far).sample
        if found is not None and not _fits_better(rest, before):
            break
        found, before = far if _is_straight(rest, position) else found, rest
    return found


def _fits_better(rest: Sample, whole: Sample) -> bool:
    """The F test of the rows that `rest` lacks."""
    lost = whole.rows - rest.rows
    return bool(f_p_value(np.divide(whole.rss - rest.rss, rest.rss) * rest.df / lost, lost, rest.df) < ALPHA)


def _is_straight(rest: Sample, position: int) -> bool:
    """Fewer rows weaken the evidence for any curve, so less of it is asked for."""
    curve = (each for each in _curves(rest) if each[0] == (position,))
    return any(pattern.p_value >= SIGNIFICANT for pattern in rest.patterns(curve, rest.df, _LEAST_DF))


def _named(exam: Examination, chosen: Mask) -> str:
    positions = exam.sample.held.positions[chosen]
    if np.isnan(positions).any():
        return counted(len(positions), "row")
    names = quoted_row_names(exam.fit, np.unique(positions).astype(int).tolist())
    return f"{'row' if len(names) == 1 else 'rows'} {listed(names)}"


def _curves(sample: Sample) -> Iterator[tuple[Subject, Floats]]:
    """A constant, which is new only if the model lacks one, and for each number two more powers than it has."""
    yield (), sample.held.roots[None]
    for position, predictor in enumerate(sample.predictors):
        degree = predictor.degree + (2 if sample.df >= _DF_FOR_CUBE else 1)
        if not predictor.levels and degree <= _HIGHEST_DEGREE:
            yield (position,), chebvander(sample.scaled[position], degree).T[1:] * sample.held.roots


def _powers(predictor: CheckedPredictor, more: int) -> list[str]:
    return [f"I({predictor.label}^{predictor.degree + step})" for step in range(1, more + 1)]


def _straightenings(exam: Examination, curved: list[int]) -> list[list[Remedy]]:
    """First one more power or another scale, then ever more flexible splines."""
    fit, sample = exam.fit, exam.sample
    predictors = [sample.predictors[position] for position in curved]
    first, values = predictors[0], sample.held.values[curved[0]]

    def rewritten(some: Sequence[CheckedPredictor], form: Callable[[CheckedPredictor], str], left: str = ".") -> Remedy:
        return replacing(fit, {each: form(each) for each in some}, left)

    def splines(some: Sequence[CheckedPredictor], more: int) -> Remedy:
        return rewritten(some, lambda each: f"ns({each.label}, {each.degree + more})")

    def is_plain(predictor: CheckedPredictor) -> bool:
        """Whether powers of it may join the model: not if it is a date, or is in a basis already."""
        is_number = all(fit.schema.kinds[name] in ("float", "float32", "integer") for name in predictor.columns)
        return is_number and any(fit.terms.variables[i].label == predictor.label for i in predictor.variables)

    square_term = [adding(_powers(first, 1))] if is_plain(first) else []
    logs = []
    if square_term and isinstance(first.node, Name) and first.degree == 1 and values.min() > 0:
        lefts = [".", "log(.)"] if "log(.)" in exam.other_scales else ["."]
        logs = [rewritten([first], lambda each: f"log({each.label})", left) for left in lefts]
    simple = [*logs[:1], *square_term, *logs[1:], *exam.rescalings]
    flexible = [[splines(some, more)] for more in _MORE_SPLINE_DF for some in (predictors[:1], predictors)]
    if len(np.unique(values)) <= _MOST_VALUES_AS_LEVELS:
        flexible.insert(0, [rewritten([first], lambda each: f"factor({each.label})")])
    if len(predictors) > 1 and all(map(is_plain, predictors)):
        flexible.insert(0, [adding(power for each in predictors for power in _powers(each, 1))])
    if exam.tries_remedies:
        return [simple, *flexible]
    more = max(_least_flexibility(sample, position) for position in curved)
    if more == 1 and all(map(is_plain, predictors)):
        return [[adding(power for each in predictors for power in _powers(each, 1))]]
    return [[splines(predictors, more)]]


def _least_flexibility(sample: Sample, position: int) -> int:
    """How many more columns a curve needs to leave too little to matter: one power, or those of a spline."""
    values, degree = sample.scaled[position], sample.predictors[position].degree
    curves, source = {1: values[None] ** (degree + 1)}, MemorySource({"x": values}, {"x": "float"}, sample.rows)
    batch = Batch({"x": values}, sample.rows)
    for more in _MORE_SPLINE_DF:
        with contextlib.suppress(LinmodError):  # too few distinct values for the knots
            spline = evaluate(freeze([parse(f"ns(x, {degree + more})")], source)[0], batch)
            assert isinstance(spline, Matrix)
            curves[more] = spline.values
    weighted = ((more, columns * sample.held.roots) for more, columns in curves.items())
    shares = {pattern.subject: pattern.share for pattern in sample.patterns(weighted, sample.df, 0)}
    return min((more for more in shares if shares[more] > max(shares.values()) - _LEAST_SHARE / 2), default=1)


def additivity(exam: Examination) -> Finding:
    sample = exam.sample
    if len(sample.predictors) < 2:
        return inapplicable("An interaction needs at least two predictors.")

    def product(subject: Subject) -> str:
        return ":".join(sample.predictors[position].label for position in subject)

    patterns = _search(exam, _products(sample), lambda subject: adding([product(subject)]) if subject else None)
    if not patterns:
        return inapplicable("The model has every interaction of two predictors that the rows could test.")
    if not (faults := _mattering(patterns)):
        return _passed(exam, patterns[0], "interaction")
    pattern, pairs = faults[0], [product(each.subject) for each in faults if each.subject]
    scales = exam.rescalings
    if not pattern.subject:
        names = listed([predictor.label for predictor in sample.predictors], 4)
        verdict = f"The effects of {names} do not add up: each changes in size with the level of the response."
        return Finding(*_evidence(pattern), False, verdict, "Effects that multiply add up on a log scale.", [scales])
    first, second = (sample.predictors[position].label for position in pattern.subject)
    verdict = (
        f"The effect of {first} depends on {second}: their interaction would explain {pattern.share:.0%} of the "
        "residual variance."
    )
    remedies = [[adding(pairs[:1]), *scales]] if exam.tries_remedies else []
    return Finding(*_evidence(pattern), False, verdict, "", [*remedies, [adding(pairs)]])


def _products(sample: Sample) -> Iterator[tuple[Subject, Floats]]:
    """Each pair of the strongest predictors. Two factors with too many cells for that get Tukey's one column."""
    predictors, roots, fitted = sample.predictors, sample.held.roots, scaled(sample.held.fitted)
    paired = list(range(len(predictors)))
    if len(paired) > _MOST_PAIRED:
        paired = sorted(sorted(paired, key=lambda position: -_strength(sample, position, fitted))[:_MOST_PAIRED])
    widths = [max(predictor.levels - 1, 1) for predictor in predictors]
    has_untested_pair = False
    for first, second in itertools.combinations(paired, 2):
        if predictors[first].columns & predictors[second].columns:
            continue
        if widths[first] * widths[second] > min(_WIDEST_PRODUCT, sample.df - _LEAST_DF):
            has_untested_pair |= bool(predictors[first].levels and predictors[second].levels)
            continue
        products = sample.columns(first)[:, None] * (sample.columns(second) * roots)
        yield (first, second), products.reshape(-1, sample.rows)
    if has_untested_pair and all(predictor.levels for predictor in predictors):
        yield (), (fitted * fitted * roots)[None]


def _strength(sample: Sample, position: int, fitted: Floats) -> float:
    """The share of the fitted values' variance that a predictor accounts for alone, up to a constant."""
    values, centred = sample.scaled[position], fitted - fitted.mean()
    if sample.predictors[position].levels:
        codes = values.astype(np.intp)
        return float(np.sum(np.bincount(codes, centred) ** 2 / np.maximum(np.bincount(codes), 1)))
    return float(values @ centred) ** 2 / (float(values.var()) * sample.rows or math.inf)


def _search(
    exam: Examination, candidates: Iterable[tuple[Subject, Floats]], widened: Callable[[Subject], Remedy | None]
) -> list[Pattern[Subject]]:
    """The strongest few patterns, strongest first, with Bonferroni's p-values.

    An uneven spread or related rows can feign a pattern, so a test that allows for them must agree.
    """
    sample, tests = exam.sample, 0
    strongest: list[Pattern[Subject]] = []
    for pattern in sample.patterns(candidates, sample.df, _LEAST_DF):
        strongest, tests = sorted([*strongest, pattern], key=Pattern.weakness)[:_MOST_CONFIRMED], tests + 1
    patterns = []
    for pattern in strongest:
        p_value = pattern.p_value * tests
        if p_value < ALPHA and sample.rows >= _ROWS_FOR_ROBUST_TEST:
            p_value = max(p_value, _robust_p_value(sample, pattern))
        if p_value < ALPHA and pattern.share >= _LEAST_SHARE and exam.allows_for_related_rows:
            p_value = max(
                p_value, _related_rows_p_value(exam, pattern, widened(pattern.subject), ALPHA / tests) * tests
            )
        patterns.append(pattern._replace(p_value=min(p_value, 1.0)))
    return sorted(patterns, key=lambda pattern: pattern.p_value >= ALPHA)


def _robust_p_value(sample: Sample, pattern: Pattern[Subject]) -> float:
    """The pattern's shape as one more column, with an HC3 standard error, on the degrees of freedom that chose it."""
    direction = sample.remainder(pattern.shape)
    direction /= np.linalg.norm(direction)
    effect = float(direction @ sample.residuals)
    slack = np.maximum(1 - sample.leverage - direction**2, 1e-7)
    variance = np.sum(np.square(direction * (sample.residuals - effect * direction) / slack))
    return float(f_p_value(effect**2 / variance / pattern.df, pattern.df, sample.df - pattern.df))


def _related_rows_p_value(exam: Examination, pattern: Pattern[Subject], widening: Remedy | None, level: float) -> float:
    """F over the largest design effect of the model's own columns.

    That is too strict for a pattern within large clusters, so a real fit of the wider model may overrule it.
    """
    fit, covariance = exam.fit, exam.fit.covariance
    design_effect = np.fmax.reduce(covariance.errors(np.eye(fit.rank)) / covariance.sigma, initial=1.0) ** 2
    p_value = float(f_p_value(pattern.statistic / design_effect, pattern.df, covariance.df))
    if p_value < level or widening is None or (wider := refitted(fit, widening)) is None:
        return p_value
    added = [column for column, name in enumerate(wider.names) if name not in fit.names]
    return float(np.fmin(p_value, joint_test(wider, added)[1] * _WALD_OPTIMISM))


def _mattering(patterns: list[Pattern[Subject]]) -> list[Pattern[Subject]]:
    return [pattern for pattern in patterns if pattern.p_value < ALPHA and pattern.share >= _LEAST_SHARE]


def _evidence(pattern: Pattern[Subject]) -> tuple[str, float, float]:
    return "added-term F", pattern.statistic, pattern.p_value


def _passed(exam: Examination, pattern: Pattern[Subject], fault: str) -> Finding:
    if pattern.p_value >= ALPHA:
        return Finding(*_evidence(pattern), True, exam.undetected(f"missed {fault}"))
    verdict = f"A missed {fault} was detected, but it would explain under {_LEAST_SHARE:.0%} of the residual variance."
    return Finding(*_evidence(pattern), True, verdict)
