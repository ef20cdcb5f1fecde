"""The covariance of the estimates, under each kind of standard error.

Analyses read a `Covariance`, whatever its kind. A new kind is a file with a subclass of `CovarianceKind`, and a line
in `kind_of`.
"""

from __future__ import annotations

from linmod.fitting.cell_totals import CellTotals
from linmod.fitting.rows import FittedRows
from linmod.options import Options
from linmod.vcov.classical import CLASSICAL
from linmod.vcov.cluster import Clustered
from linmod.vcov.covariance import ZERO_VARIANCE, Covariance, unless_rounding
from linmod.vcov.hc import HeteroscedasticityConsistent
from linmod.vcov.kind import CovarianceKind
from linmod.vcov.sandwich import Sandwich

__all__ = [
    "ZERO_VARIANCE",
    "Covariance",
    "CovarianceKind",
    "Sandwich",
    "estimate_covariance",
    "kind_of",
    "unless_rounding",
]


def kind_of(options: Options) -> CovarianceKind:
    """The kind of standard errors that the options ask for."""
    if options.cluster:
        return Clustered(options.clusters)
    if options.se == "HAC":
        from linmod.vcov.hac import NeweyWest

        return NeweyWest(options.time, options.lags)
    return CLASSICAL if options.se == "classical" else HeteroscedasticityConsistent(options.se)


def estimate_covariance(fitted_rows: FittedRows, cells: CellTotals | None = None) -> Covariance:
    """The covariance that a fit's options ask for. A robust one takes a pass over the rows, unless `cells` do."""
    kind = kind_of(fitted_rows.schema.options)
    projection = fitted_rows.projection
    sandwich = kind.sandwich_from_cells(projection, cells) if cells else None
    return Covariance.of(projection.solution, kind, sandwich or kind.sandwich(fitted_rows))
