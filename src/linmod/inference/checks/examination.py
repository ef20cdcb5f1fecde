"""What the checks of a fit have to go on."""

from __future__ import annotations

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from linmod.arrays import Floats, Mask
from linmod.fit import Fit
from linmod.formula import Name
from linmod.inference.checks.checked_predictors import checked_predictors
from linmod.inference.checks.remedies import Remedy, other_scales, replacing
from linmod.inference.checks.residual_pass import ResidualStatistics, residual_pass
from linmod.inference.checks.sample import HeldRows, Sample
from linmod.inference.distributions import f_p_value

_FEW_ROWS, _FEW_DF = 30, 15
_STRONG_SKEWNESS = 1.0
_MOST_ROWS_TO_REFIT, _MOST_NUMBERS_TO_REFIT = 10_000, 100_000


class Examination(NamedTuple):
    fit: Fit
    found: ResidualStatistics
    sample: Sample

    @classmethod
    def of(cls, fit: Fit) -> Examination:
        predictors = checked_predictors(fit)
        found = residual_pass(fit, predictors)
        return cls(fit, found, Sample(HeldRows.joined(found.held), predictors, fit))

    def without(self, rows: Mask) -> Examination:
        """Only the sample changes."""
        return self._replace(sample=Sample(self.sample.held.where(~rows), self.sample.predictors, self.fit))

    @property
    def other_scales(self) -> list[str]:
        return other_scales(self.fit, self.found.low, self.found.high)

    @property
    def rescalings(self) -> list[Remedy]:
        """Each other scale for the response, and then its logarithm with those of the skewed, positive predictors."""
        remedies = [Remedy(f"{scale} ~ .") for scale in self.other_scales]
        if "log(.)" not in self.other_scales or not self.tries_remedies:
            return remedies
        logs = {
            each: f"log({each.label})"
            for each, values in zip(self.sample.predictors, self.sample.held.values, strict=True)
            if not each.levels and each.degree == 1 and isinstance(each.node, Name) and _wants_logarithm(values)
        }
        return [*remedies, replacing(self.fit, logs, "log(.)")] if logs else remedies

    @property
    def is_distributed(self) -> bool:
        return self.fit.data("check()")[1].remote

    @property
    def tries_remedies(self) -> bool:
        """Whether the model is small enough to fit and check again for each remedy."""
        rows = self.fit.counts.rows
        return (
            not self.is_distributed and rows <= _MOST_ROWS_TO_REFIT and rows * self.fit.rank <= _MOST_NUMBERS_TO_REFIT
        )

    @property
    def allows_for_related_rows(self) -> bool:
        return bool(self.fit.options.clusters) or self.fit.options.se == "HAC"

    @property
    def scarcity(self) -> str:
        """Words for how few rows there are, if they are too few for the tests to have much power."""
        if self.fit.nobs < _FEW_ROWS:
            return f"only {self.fit.nobs} rows"
        return f"only {self.fit.df_residual} more rows than coefficients" if self.fit.df_residual < _FEW_DF else ""

    def undetected(self, fault: str) -> str:
        return f"No {fault} was detected." + (f" With {self.scarcity}, little could be." if self.scarcity else "")


def _wants_logarithm(values: Floats) -> bool:
    """Whether they are positive and skewed to the right, and a logarithm takes away much of that."""
    if values.min() <= 0:
        return False
    before, after = (np.mean(((each - each.mean()) / each.std()) ** 3) for each in (values, np.log(values)))
    return bool(before > _STRONG_SKEWNESS and abs(after) < before / 2)


def joint_test(fit: Fit, columns: Sequence[int]) -> tuple[float, float]:
    """F and p for these coefficients all being zero, with the model's own kind of standard errors."""
    if not (kept := [column for column in columns if not fit.is_aliased[column]]):
        return np.nan, np.nan
    directions = np.linalg.qr(fit.coefficient_loadings[kept].T)[0].T
    statistic = fit.covariance.wald_statistic(directions, directions @ fit.effects)
    return statistic, float(f_p_value(statistic, len(kept), fit.covariance.df))
