"""F tests between nested models: R's `anova(m1, m2, ...)`, and lmtest's `waldtest` if the errors are robust."""

from __future__ import annotations

import itertools
import math
from collections.abc import Sequence
from functools import partial
from typing import NamedTuple

import numpy as np

from linmod.arrays import Floats
from linmod.data import Batch
from linmod.errors import LinmodError
from linmod.fit import Fit
from linmod.fitting.rows import Projection
from linmod.inference.comparison.comparability import require_comparable, same_offsets
from linmod.inference.distributions import f_p_value
from linmod.inference.submodels import ExtraSumOfSquares, added_beyond, residual_rounding
from linmod.inference.summary import formula_text
from linmod.printing import Table, anova_layout

_AGREEMENT = 1e-10  # the relative difference within which two norms of residuals count as equal
_RIGHT_ANGLE = 1e-7  # the cosine below which two vectors count as perpendicular

_TEST = {"statistic": "F", "p_value": "Pr(>F)"}
_LAYOUT = anova_layout({"df_residual": "Res.Df", "rss": "RSS", "df": "Df", "sumsq": "Sum of Sq", **_TEST})
_WALD_LAYOUT = anova_layout({"df_residual": "Res.Df", "df": "Df", **_TEST})


class _Change(NamedTuple):
    """From one model to the next. Both `df` and `sumsq` are negative if the next is the smaller."""

    df: float
    sumsq: float
    statistic: float = math.nan
    denominator: float = math.nan
    note: str = ""


def compare_nested(fits: Sequence[Fit]) -> Table:
    require_comparable(fits)
    if len({fit.covariance.kind for fit in fits}) > 1:
        raise LinmodError("The models have different kinds of standard errors. Give all the same se or cluster.")
    largest = min(range(len(fits)), key=lambda index: fits[index].df_residual)
    changes = [_change(fits, *pair, largest) for pair in itertools.pairwise(range(len(fits)))]
    df, sumsq, statistics, denominators, notes = zip(_Change(math.nan, math.nan), *changes, strict=True)
    columns = {
        "df_residual": [fit.df_residual for fit in fits],
        "rss": [fit.rss for fit in fits],
        "df": df,
        "sumsq": sumsq,
        "statistic": statistics,
        "p_value": f_p_value(statistics, np.abs(df), denominators),
    }
    covariance = fits[largest].covariance
    models = (f"Model {number:{len(str(len(fits)))}}: {formula_text(fit)}" for number, fit in enumerate(fits, 1))
    heading = "\n".join(["Wald test" if covariance.robust else "Analysis of Variance Table", "", *models])
    tested = np.array([change.statistic for change in changes if change.df and not change.note])
    notes = (*fits[largest].notes, *covariance.wald_notes(tested), *dict.fromkeys(filter(None, notes)))
    return Table(columns, layout=_WALD_LAYOUT if covariance.robust else _LAYOUT, heading=heading, notes=notes)


def _change(fits: Sequence[Fit], before: int, after: int, largest: int) -> _Change:
    df = fits[before].df_residual - fits[after].df_residual
    small, large = (before, after) if df >= 0 else (after, before)
    if (gain := _gain(fits[small], fits[large])) is None:
        return _Change(df, fits[before].rss - fits[after].rss, note=_not_nested(fits, small, large))
    if not df:
        return _Change(0, 0.0)
    sumsq = math.copysign(gain.sumsq if isinstance(gain, ExtraSumOfSquares) else gain, df)
    if (covariance := fits[large].covariance).robust:
        if not isinstance(gain, ExtraSumOfSquares):
            raise LinmodError(
                f"A Wald test needs model {large + 1} to have the terms and offsets of model {small + 1}. "
                "Write it so, as in x + I(x^2) for poly(x, 2), or test its coefficients with test()."
            )
        return _Change(df, sumsq, gain.statistic(covariance), covariance.df)
    # The residuals that scale the test must be free of the effects that are tested.
    if large != largest and _gain(fits[large], fits[largest]) is None:
        return _Change(df, sumsq, note=_not_nested(fits, large, largest))
    scale = fits[largest]
    with np.errstate(all="ignore"):
        return _Change(df, sumsq, float(np.float64(sumsq / df) * scale.df_residual / scale.rss), scale.df_residual)


def _not_nested(fits: Sequence[Fit], small: int, large: int) -> str:
    pair = f"Models {min(small, large) + 1} and {max(small, large) + 1}"
    if fits[small].source is None or fits[large].source is None:
        return f"{pair} cannot be shown to be nested without their rows, so there is no F test. Use compare()."
    return f"{pair} are not nested, so there is no F test. Use compare()."


def _gain(small: Fit, large: Fit) -> ExtraSumOfSquares | float | None:
    """What `large` explains beyond `small`, or None if it does not contain it."""
    noise = 100 * (residual_rounding(small) + residual_rounding(large))  # in the norm of the residuals
    lost = added_beyond(large, small.terms) if same_offsets(small, large) else None
    # The same labels may stand for other values in the two fits. Then the sums of squares do not add up.
    if (
        lost
        and lost.df == large.rank - small.rank
        and math.isclose(math.sqrt(large.rss + lost.sumsq), math.sqrt(small.rss), rel_tol=_AGREEMENT, abs_tol=noise)
    ):
        return lost
    if small.source is None or large.source is None:
        return None
    # Labels do not show that x lies within poly(x, 2). If it does, the fits differ at right angles to the residuals.
    residuals = _residuals(large)
    gap = _residuals(small) - residuals
    sumsq, length = float(gap @ gap), math.sqrt(large.rss)
    slack = _RIGHT_ANGLE * length * math.sqrt(sumsq) + noise * (length + math.sqrt(sumsq))
    return sumsq if abs(float(gap @ residuals)) <= slack else None


def _residuals(fit: Fit) -> Floats:
    """Straight from the source, where a frequency is part of a row's weight, so that no copies are held."""
    return np.concatenate(list(fit.data("anova()")[1].map(partial(_observed_residuals, fit.projection))))


@np.errstate(all="ignore")
def _observed_residuals(projection: Projection, batch: Batch) -> Floats:
    parts = [rows.weighted_residuals()[rows.frame.used_weights() > 0] for rows in projection.rows(batch)]
    return np.concatenate(parts)
