"""All that `tidy` and `glance` need of many models, in arrays, so that no model has to be made for them."""

from __future__ import annotations

from typing import Any, NamedTuple

import numpy as np

from linmod.arrays import Floats, Integers
from linmod.inference.distributions import f_p_value
from linmod.inference.information import information_columns, log_likelihoods


class Estimates(NamedTuple):
    """Fits that keep the same columns and have residuals to spare. Each array has an entry for each fit."""

    names: tuple[str, ...]
    intercept: bool
    rank: int
    notes: tuple[str, ...]
    numbers: Integers  # which of the models each fit is
    coefficients: Floats
    errors: Floats
    explained: Floats  # the sum of squares beyond the intercept's
    wald: Floats  # F times its numerator's degrees of freedom
    rss: Floats
    nobs: Integers
    log_weights: Floats

    @property
    def df_residual(self) -> Integers:
        return self.nobs - self.rank

    def renumbered(self, numbers: Integers) -> Estimates:
        """The same fits, where model i has become model `numbers[i]`."""
        return self._replace(numbers=numbers[self.numbers])

    def glance_columns(self) -> dict[str, Any]:
        """Those of `Model.glance`."""
        rss, nobs, df_residual = self.rss, self.nobs, self.df_residual
        total, df = self.explained + rss, np.full(len(rss), self.rank - self.intercept or np.nan)
        statistic = self.wald / df
        return {
            "r_squared": self.explained / total,
            "adj_r_squared": 1 - rss / total * (nobs - self.intercept) / df_residual,
            "sigma": np.sqrt(rss / df_residual),
            "statistic": statistic,
            "p_value": f_p_value(statistic, df, df_residual),
            "df": df,
            **information_columns(log_likelihoods(nobs, rss, self.log_weights), nobs, df_residual),
            "deviance": rss,
            "df_residual": df_residual,
            "nobs": nobs,
        }
