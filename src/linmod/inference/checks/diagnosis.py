"""All the checks of a fit: their cautions in order of cause, each with the remedy that does best when it is tried."""

from __future__ import annotations

from collections.abc import Callable
from functools import cache
from typing import NamedTuple

import numpy as np

from linmod.blas import serial_blas
from linmod.fit import Fit, OncePerFit
from linmod.inference.checks.assumptions import equal_variance, improbable_fits, normality
from linmod.inference.checks.examination import Examination
from linmod.inference.checks.fragility import influence, outliers
from linmod.inference.checks.independence import independence
from linmod.inference.checks.mean_shape import additivity, linearity
from linmod.inference.checks.redundancy import aliasing, collinearity
from linmod.inference.checks.remedies import Remedy, refitted
from linmod.inference.checks.results import SIGNIFICANT, Check, Checks, Finding, inapplicable

_JUDGES: dict[str, Callable[[Examination], Finding]] = {
    "linearity": linearity,
    "additivity": additivity,
    "equal_variance": equal_variance,
    "normality": normality,
    "independence": independence,
    "outliers": outliers,
    "influence": influence,
    "collinearity": collinearity,
}
# A wrong mean can feign any later fault, and an uneven spread feigns heavy tails and outliers.
_CAUSES = (
    *("linearity", "additivity", "equal_variance", "independence"),
    *("normality", "outliers", "influence", "collinearity"),
)
_SHARED = "{} clears this caution too."
_ONLY_FOR_TESTS = "{} clears this caution for tests and confidence intervals, but not for prediction intervals."
_NEARLY = "{} leaves a bend only at a few far rows, which check() then names."
_MOST_WILD_ROWS = 3  # more are a tail of the distribution


@OncePerFit
@np.errstate(all="ignore")
def check(fit: Fit) -> Checks:
    fit.data("check()")  # a saved model is refused even where no pass would be needed
    if obstacle := _obstacle(fit):
        findings = dict.fromkeys(_JUDGES, obstacle) | {"collinearity": aliasing(fit) or obstacle}
        checks = [_advised(name, each, *_untried(each)) for name, each in findings.items()]
        return Checks(checks, [each.name for each in checks if each.passed is False], ())
    with serial_blas:
        exam = Examination.of(fit)
        findings = {name: judge(exam) for name, judge in _JUDGES.items()}
        causes, echoes = _in_order_of_cause(exam, findings)
        for name in echoes:
            advice = "This goes if the outlying rows do, so look at those first."
            findings[name] = findings[name]._replace(advice=advice, remedies=findings["outliers"].remedies)
        trials = _Trials(fit, causes)
        chosen = {name: trials.best(name, findings[name]) for name in causes if exam.tries_remedies}
    checks = [_advised(name, each, *chosen.get(name) or _untried(each)) for name, each in findings.items()]
    scarcity = [f"With {exam.scarcity}, the checks could detect little."] if exam.scarcity else []
    return Checks(checks, causes, [*scarcity, *improbable_fits(exam)])


def _obstacle(fit: Fit) -> Finding | None:
    if fit.df_residual < 2:
        return inapplicable("There are too few rows for so many coefficients.", "Add rows, or use fewer terms.")
    if fit.is_perfect:
        return inapplicable(
            "The fit is perfect, so the residuals are nothing but rounding.",
            "Make sure that no predictor was worked out from the response.",
        )
    return None


def _in_order_of_cause(exam: Examination, findings: dict[str, Finding]) -> tuple[list[str], list[str]]:
    """The names of the cautions, and of those among them that only echo a few wild rows."""
    failed = [name for name in _CAUSES if findings[name].passed is False]
    if failed[:2] == ["linearity", "additivity"] and findings["additivity"].p_value < findings["linearity"].p_value:
        failed[:2] = failed[1::-1]
    if "outliers" not in failed or exam.found.studentised.beyond > _MOST_WILD_ROWS:
        return failed, []
    # Cutting off a tail weakens the evidence for a skew, so less of it is asked for.
    judges = {name: _JUDGES[name] for name in _CAUSES[:3]} | {"normality": lambda rest: normality(rest, SIGNIFICANT)}
    rest = exam.without(exam.sample.held.outlying > 0)
    echoes = [name for name in failed if name in judges and judges[name](rest).passed is not False]
    others = [name for name in failed if name not in echoes]
    if "influence" in others and others[0] not in ("linearity", "additivity"):  # the row distorts the whole fit
        others = list(dict.fromkeys(["outliers", "influence", *others]))
    place = others.index("influence" if "influence" in others else "outliers") + 1
    return [*others[:place], *echoes, *others[place:]], echoes


class _Outcome(NamedTuple):
    """What a remedy leaves."""

    cautions: frozenset[str] = frozenset()
    at_far_rows: frozenset[str] = frozenset()  # those of them that go without a few rows at one end of a predictor
    leans_on_a_row: bool = False  # Cook's distance is large, which can hide other faults from their checks

    @property
    def faults(self) -> int:
        """The far rows are one fault, however many cautions they raise."""
        return len(self.cautions - self.at_far_rows) + bool(self.at_far_rows) + self.leans_on_a_row


class _Trials:
    """Fits the model again with each remedy, and checks the result."""

    def __init__(self, fit: Fit, causes: list[str]) -> None:
        # The exact test of independence is dear, and seldom fails only after a remedy.
        self._fit, self._names = fit, [name for name in _JUDGES if name != "independence" or name in causes]
        self._outcome = cache(self._outcome_of)
        self._chosen: list[Remedy] = []

    def _outcome_of(self, remedy: Remedy) -> _Outcome | None:
        if (fit := refitted(self._fit, remedy)) is None or fit.df_residual < 2:
            return None
        if fit.is_perfect:
            return _Outcome()
        exam = Examination.of(fit)
        findings = {name: _JUDGES[name](exam) for name in self._names}
        cautions = frozenset(name for name, each in findings.items() if each.passed is False)
        at_far_rows = frozenset[str]()
        if (far := findings["linearity"].far_rows) is not None:
            rest = exam.without(far)
            at_far_rows = frozenset(name for name in cautions if _JUDGES[name](rest).passed is not False)
        return _Outcome(cautions, at_far_rows, bool(exam.found.cooks.beyond) and "influence" not in cautions)

    def best(self, name: str, finding: Finding) -> tuple[Remedy | None, str]:
        """The remedy that clears this caution and leaves the fewest faults, or else the first that can be fitted.

        Ask in order of cause, for a caution that goes with an earlier one needs no remedy of its own.
        """
        for remedy in self._chosen:
            if (left := self._outcome(remedy)) and name not in left.cautions:
                return remedy, _SHARED
        workable = []
        for rank in finding.remedies:
            cures: dict[Remedy, _Outcome] = {}
            for remedy in rank:
                if (left := self._outcome(remedy)) is not None:
                    workable.append(remedy)
                    if name not in left.cautions or (name == "linearity" and name in left.at_far_rows):
                        cures[remedy] = left
                    if not left.faults:
                        break
            if any(name not in left.cautions for left in cures.values()):
                costs = {each: (o.faults, o.leans_on_a_row, name in o.cautions) for each, o in cures.items()}
                self._chosen.append(best := min(costs, key=costs.__getitem__))
                return best, _NEARLY if name in cures[best].cautions else "{} clears this caution."
        return next(iter(workable), None), "{} is worth a try, though it does not clear this caution."


def _untried(finding: Finding) -> tuple[Remedy | None, str]:
    return next((remedy for rank in finding.remedies for remedy in rank), None), "Try {}."


def _advised(name: str, finding: Finding, remedy: Remedy | None, sentence: str) -> Check:
    if name == "normality" and remedy and remedy.options:  # other standard errors leave the residuals as they are
        sentence = _ONLY_FOR_TESTS
    call = sentence.format(remedy) if remedy else ""
    steps = (finding.advice, call) if finding.far_rows is not None else (call, finding.advice)
    advice = call if sentence == _SHARED else " ".join(steps).strip()
    method, statistic, p_value, passed, verdict, *_ = finding
    return Check(name, method, statistic, p_value, passed, verdict, advice or "See plot().", remedy)
