"""Tail areas and quantiles, from `scipy.special`, which imports three times as fast as `scipy.stats`."""

from __future__ import annotations

import math
from functools import lru_cache
from numbers import Real
from typing import Any

import numpy as np
from scipy import special

from linmod.errors import LinmodError

_REAL = float | Real  # the usual type comes first, as an abstract one is slow to test for


def t_p_value(statistic: Any, df: float) -> Any:
    """The two-sided p-value of a t statistic."""
    return 2.0 * special.stdtr(float(df) or math.nan, -np.abs(statistic))


def f_p_value(statistic: Any, df: Any, df_residual: Any) -> Any:
    return special.fdtrc(df, df_residual, statistic)


def check_level(level: float) -> None:
    if not isinstance(level, _REAL) or not 0 < level < 1:
        raise LinmodError(f"level must be between 0 and 1, such as 0.95, not {level!r}.")


def t_multiplier(level: float, df: float) -> float:
    """How many standard errors each side of an estimate an interval reaches."""
    check_level(level)
    return _t_quantile((1 - level) / 2, df)


@lru_cache(maxsize=256)
def _t_quantile(upper_tail: float, df: float) -> float:
    return -float(special.stdtrit(df or np.nan, upper_tail))
