"""F tests of linear hypotheses, under the model's own kind of standard errors."""

from __future__ import annotations

from linmod.arrays import Floats
from linmod.fit import Fit
from linmod.vcov import Covariance

wald_statistic = Covariance.wald_statistic


def wald_notes(fit: Fit, statistics: Floats) -> tuple[str, ...]:
    return fit.notes + fit.covariance.wald_notes(statistics)
