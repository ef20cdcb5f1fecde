"""What every kind of standard error provides."""

from __future__ import annotations

from abc import ABC, abstractmethod

from linmod.fitting.cell_totals import CellTotals
from linmod.fitting.rows import FittedRows, Projection
from linmod.vcov.sandwich import Sandwich


class CovarianceKind(ABC):
    """A way to estimate the covariance. Subclasses are frozen dataclasses, so two are equal if they do the same."""

    robust = True  # whether it is estimated from the rows' residuals, rather than from sigma alone

    @property
    @abstractmethod
    def name(self) -> str:
        """The word before "standard errors", such as "HC3" or "clustered"."""

    @property
    def cluster(self) -> str | None:
        """The columns within whose values rows may be correlated, in words."""
        return None

    def cluster_count(self, df: int) -> int | None:
        """The number of clusters behind tests on `df` degrees of freedom."""
        return None

    @abstractmethod
    def assurance(self, df: int) -> str:
        """The end of a sentence that begins "Intervals and tests", for tests on `df` degrees of freedom."""

    @abstractmethod
    def sandwich(self, fitted_rows: FittedRows) -> Sandwich | None:
        """The robust covariance of the effects, from the fit's rows. None means sigma squared times the identity."""

    def sandwich_from_cells(self, projection: Projection, cells: CellTotals) -> Sandwich | None:
        """The same as `sandwich` without reading a row, or None if the cells do not give it."""
        return None
