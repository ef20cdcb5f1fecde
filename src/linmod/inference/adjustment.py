"""P-values and intervals that allow for the number of comparisons, as R's `p.adjust` and emmeans define them."""

from __future__ import annotations

import math
from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np
from scipy import special

from linmod.arrays import Floats, row_norms
from linmod.errors import LinmodError
from linmod.inference.distributions import f_p_value, t_multiplier, t_p_value
from linmod.inference.largest_t.dunnett import largest_t_of
from linmod.inference.largest_t.tukey import tukey_multiplier, tukey_p_value

OF_P_VALUES = ("bonferroni", "holm", "hochberg", "sidak", "BH", "BY", "none")  # these need only the p-values
OF_ESTIMATES = ("tukey", "dunnett", "mvt", "scheffe", *OF_P_VALUES)

_STEPWISE = ("holm", "hochberg", "BH", "BY")  # these have no intervals of their own
_TITLES = {
    "tukey": "Tukey's",
    "dunnett": "Dunnett's",
    "mvt": "the multivariate t",
    "scheffe": "Scheffe's",
    "bonferroni": "Bonferroni's",
    "holm": "Holm's",
    "hochberg": "Hochberg's",
    "sidak": "Sidak's",
    "BH": "Benjamini and Hochberg's false discovery rate",
    "BY": "Benjamini and Yekutieli's false discovery rate",
}
_RANK_TOLERANCE = 1e-7


class Family(NamedTuple):
    """What the exact adjustments must know of some estimates. Give one or the other."""

    means: int = 0  # if they are all the differences between this many means
    root: Floats | None = None  # a root of their covariance, with a row for each


def adjustment_named(given: Any, choices: Sequence[str] = OF_P_VALUES) -> str:
    """The one of `choices` that a user means, in either case. "fdr" is R's other name for "BH"."""
    known = {name.lower(): name for name in choices} | {"fdr": "BH"}
    if not isinstance(given, str) or given.lower() not in known:
        raise LinmodError(f"adjust must be one of {', '.join(map(repr, choices))}, not {given!r}.")
    return known[given.lower()]


def adjusted_p_values(p_values: Floats, method: str) -> Floats:
    """By one of `OF_P_VALUES`. A NaN stays, and does not count as a test."""
    adjusted = np.array(p_values, np.float64)
    tested = np.flatnonzero(~np.isnan(adjusted))
    count = len(tested)
    if method in _STEPWISE:
        tested = tested[np.argsort(adjusted[tested])]
        ranks = np.arange(1, count + 1)
        factors = count + 1 - ranks if method in ("holm", "hochberg") else count / ranks
        scaled = adjusted[tested] * factors * (np.sum(1 / ranks) if method == "BY" else 1.0)
        adjusted[tested] = (
            np.maximum.accumulate(scaled) if method == "holm" else np.minimum.accumulate(scaled[::-1])[::-1]
        )
    elif method == "sidak":
        adjusted = -np.expm1(special.xlog1py(count, -adjusted))
    elif method == "bonferroni":
        adjusted *= count
    return np.minimum(adjusted, 1.0)


@np.errstate(all="ignore")
def adjusted_columns(
    estimates: Floats, errors: Floats, df: float, level: float, method: str, family: Family | None = None
) -> dict[str, Floats]:
    """The columns of `t_columns` for one family of estimates, by one of `OF_ESTIMATES`."""
    statistics = estimates / errors
    p_values, multiplier = _adjusted(statistics, df, level, method, family or Family())
    return {
        "estimate": estimates,
        "std_error": errors,
        "statistic": statistics,
        "p_value": p_values,
        "conf_low": estimates - multiplier * errors,
        "conf_high": estimates + multiplier * errors,
    }


def adjustment_title(method: str) -> str:
    """The words before "adjustment"."""
    return _TITLES.get(method, "no")


def adjustment_note(method: str, family: str, intervals: bool = True) -> str:
    """`family` is what was adjusted for, such as "6 tests"."""
    if method == "none":
        return f"P-values{' and intervals' if intervals else ''} are not adjusted for the {family}."
    adjustment = f"{adjustment_title(method)} adjustment for {family}"
    if not intervals:
        return f"P-values have {adjustment}."
    if method in _STEPWISE:
        return f"P-values have {adjustment}, and intervals have Bonferroni's."
    return f"P-values and intervals have {adjustment}."


def _adjusted(statistics: Floats, df: float, level: float, method: str, family: Family) -> tuple[Floats, float]:
    """The p-values, and how many standard errors each side the intervals reach."""
    single, tested = t_multiplier(level, df), ~np.isnan(statistics)
    count = int(tested.sum())
    if method == "tukey":
        return tukey_p_value(statistics, family.means, df), tukey_multiplier(level, family.means, df)
    if count < 2 or method == "none":
        return t_p_value(statistics, df), single
    if method in OF_P_VALUES:
        each = -math.expm1(math.log(level) / count) if method == "sidak" else (1 - level) / count
        return adjusted_p_values(t_p_value(statistics, df), method), -float(special.stdtrit(df, each / 2))
    if method == "scheffe":
        rank = family.means - 1 if family.root is None else _rank(family.root[tested])
        return f_p_value(statistics**2 / rank, rank, df), math.sqrt(rank * special.fdtri(rank, df, level))
    assert family.root is not None
    varies = tested & (row_norms(family.root) > 0)
    if not varies.any():
        return t_p_value(statistics, df), single
    largest = largest_t_of(family.root[varies])
    return largest.p_values(statistics, df), largest.multiplier(level, df)


def _rank(root: Floats) -> int:
    norms = row_norms(root)
    return max(int(np.linalg.matrix_rank(root / np.where(norms > 0, norms, 1.0)[:, None], _RANK_TOLERANCE)), 1)
