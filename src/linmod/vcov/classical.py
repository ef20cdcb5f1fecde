"""Classical standard errors, for independent errors of equal variance."""

from __future__ import annotations

from dataclasses import dataclass

from linmod.fitting.rows import FittedRows
from linmod.vcov.kind import CovarianceKind


@dataclass(frozen=True)
class Classical(CovarianceKind):
    robust = False

    @property
    def name(self) -> str:
        return "classical"

    def assurance(self, df: int) -> str:
        return "assume independent errors of equal variance"

    def sandwich(self, fitted_rows: FittedRows) -> None:
        """The effects are uncorrelated, each with the residual variance, so no row is read."""


CLASSICAL = Classical()
