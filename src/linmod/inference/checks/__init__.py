"""Whether a model's assumptions hold: one pass over the residuals and one wider fit, then a verdict on each."""

from __future__ import annotations

import numpy as np

from linmod.fit import Fit, OncePerFit
from linmod.inference.checks import assumptions, fragility
from linmod.inference.checks.residual_pass import residual_pass
from linmod.inference.checks.results import Check, Checks, Finding, inapplicable

__all__ = ["Check", "Checks", "check"]

_OF_RESIDUALS = {
    "linearity": assumptions.linearity,
    "equal_variance": assumptions.equal_variance,
    "normality": assumptions.normality,
    "independence": assumptions.independence,
    "outliers": fragility.outliers,
    "influence": fragility.influence,
}


@OncePerFit
@np.errstate(all="ignore")
def check(fit: Fit) -> Checks:
    findings = _judge_residuals(fit) | {"collinearity": fragility.collinearity(fit)}
    return Checks(Check(name, *finding) for name, finding in findings.items())


def _judge_residuals(fit: Fit) -> dict[str, Finding]:
    fit.data("check()")  # a saved model is refused even where no pass would be needed
    if fit.df_residual < 2:
        obstacle = inapplicable("There are too few rows for so many coefficients.", "Add rows, or use fewer terms.")
    elif fit.is_perfect:
        obstacle = inapplicable(
            "The fit is perfect, so the residuals are nothing but rounding.",
            "Make sure that no predictor was worked out from the response.",
        )
    else:
        found = residual_pass(fit)
        return {name: judge(fit, found) for name, judge in _OF_RESIDUALS.items()}
    return dict.fromkeys(_OF_RESIDUALS, obstacle)
