"""The F test of linear hypotheses on the coefficients, as car's `linearHypothesis` makes it."""

from __future__ import annotations

import math
from collections.abc import Iterable, Sequence

import numpy as np
from scipy.linalg import solve_triangular

from linmod.errors import LinmodError
from linmod.fit import Fit
from linmod.fitting.restrictions import Restrictions, combination
from linmod.inference.distributions import f_p_value, t_multiplier
from linmod.inference.hypotheses.equation_reader import EquationReader
from linmod.inference.summary import formula_text
from linmod.printing import Table, anova_layout, interval_titles
from linmod.printing.alignment import printable

_TEST = {"df": "Df", "statistic": "F", "p_value": "Pr(>F)"}
_ESTIMATE = {"estimate": "Estimate", "std_error": "Std. Error", "conf_low": "Lower", "conf_high": "Upper"}


def test(fit: Fit, hypothesis: str | Sequence[str], level: float) -> Table:
    multiplier = t_multiplier(level, fit.covariance.df)
    texts = list(hypothesis) if isinstance(hypothesis, Iterable) and not isinstance(hypothesis, str) else [hypothesis]
    if not texts or not all(isinstance(text, str) for text in texts):
        raise LinmodError("A hypothesis is text, such as 'a = b' or 'a + 2*b = 1', or a list of such.")
    reader = EquationReader(fit.names)
    equations = [(text, equation) for text in map(str, texts) for equation in reader.read(text)]
    try:
        restrictions = fit.restrictions(equations)
        single = combination(fit.projection, equations[0][1]) if len(equations) == 1 else None
    except OverflowError:
        raise LinmodError("The numbers in the hypothesis are too large for float64. Rescale them.") from None

    count = len(restrictions.estimates)
    notes = ["Equations that follow from the others add no degrees of freedom."] if count < len(equations) else []
    aliased = set(np.flatnonzero(fit.is_aliased).tolist())
    named = sorted(aliased & {index for _, equation in equations for index in equation})
    if named and not restrictions.is_estimable:
        statistic = math.nan
        notes += [*fit.notes, f"This cannot be tested, for the model cannot estimate {_listing(fit, named)}."]
    else:
        statistic = _statistic(fit, restrictions)
        notes += fit.notes + fit.covariance.wald_notes(np.array([statistic]))
        if not restrictions.is_estimable:
            notes.append(f"As in the summary, this takes the aliased {_listing(fit, sorted(aliased))} to be zero.")

    df = fit.covariance.df
    lines = ["Linear hypothesis test:", *(printable(str(text).strip()) for text in texts), ""]
    heading = "\n".join([*lines, f"Model: {formula_text(fit)}", f"Denominator DF: {df}"])
    p_value = f_p_value(statistic, count, df)
    columns: dict[str, list[float]] = {"df": [count], "statistic": [statistic], "p_value": [p_value]}
    if single is None:
        return Table(columns, layout=anova_layout(_TEST), heading=heading, notes=notes)
    gap = math.nan if named and not single.is_estimable else 0.0
    estimate, error = single.estimates[0] + gap, fit.covariance.errors(single.loadings)[0] + gap
    values = (estimate, error, estimate - multiplier * error, estimate + multiplier * error)
    columns |= {name: [value] for name, value in zip(_ESTIMATE, values, strict=True)}
    heading += f"\nEstimate: the left side less the right, with its {100 * level:g}% confidence interval"
    layout = anova_layout(_ESTIMATE | _TEST)
    return Table(columns, layout=layout, heading=heading, notes=notes, titles=interval_titles(level))


def _listing(fit: Fit, columns: list[int]) -> str:
    return ", ".join(fit.names[column] for column in columns)


def _statistic(fit: Fit, restrictions: Restrictions) -> float:
    directions, triangle = np.linalg.qr(restrictions.loadings.T)
    effects = solve_triangular(triangle, restrictions.estimates, trans="T", check_finite=False)
    return fit.covariance.wald_statistic(directions.T, effects)
