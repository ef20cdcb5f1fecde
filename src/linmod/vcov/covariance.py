"""The covariance of a fit's effects, and the standard errors and Wald tests that follow from it."""

from __future__ import annotations

import math
from dataclasses import dataclass, field, replace
from functools import cached_property

import numpy as np
from scipy.linalg.lapack import dtrtri

from linmod.arrays import ROUNDOFF, Floats, row_norms
from linmod.solver.solution import Solution
from linmod.vcov.classical import CLASSICAL
from linmod.vcov.kind import CovarianceKind
from linmod.vcov.sandwich import ROUNDING_MARGIN, Sandwich, meat_error, residual_standard_error

ZERO_VARIANCE = (
    "NaN: the robust variance is zero but for rounding, so there is no test or interval. This happens to an estimate "
    "that rests on single clusters or rows, and to a joint test with too few clusters or rows for its coefficients."
)


@dataclass
class Covariance:
    """The covariance of the effects Q'y. Everything that the model estimates is a linear function of those.

    A function's multipliers of the effects are its loadings, and the methods take a row of them for each function.
    """

    solution: Solution = field(repr=False)
    kind: CovarianceKind
    sandwich: Sandwich | None  # None if the covariance is sigma squared times the identity
    sigma: float
    df: int  # of t, and of F's denominator

    @classmethod
    def of(cls, solution: Solution, kind: CovarianceKind, sandwich: Sandwich | None) -> Covariance:
        df = solution.df_residual if sandwich is None else sandwich.df
        return cls(solution, kind, sandwich, residual_standard_error(solution), df)

    @classmethod
    def classical(cls, solution: Solution) -> Covariance:
        return cls.of(solution, CLASSICAL, None)

    @property
    def robust(self) -> bool:
        return self.sandwich is not None

    @property
    def name(self) -> str:
        """The word before "standard errors", such as "HC3" or "clustered"."""
        return self.kind.name

    @property
    def cluster(self) -> str | None:
        """What the errors are clustered by, in words: "site", or "worker and year"."""
        return self.kind.cluster

    @property
    def cluster_count(self) -> int | None:
        return self.kind.cluster_count(self.df)

    @property
    def assurance(self) -> str:
        """A sentence on what the intervals and tests allow for."""
        return f"Intervals and tests {self.kind.assurance(self.df)}."

    @property
    def notes(self) -> tuple[str, ...]:
        """What any printout of standard errors should add."""
        return () if self.sandwich is None else (self.sandwich.note,)

    def untested_notes(self, estimates: Floats, errors: Floats) -> tuple[str, ...]:
        """What a table of these estimates should add, if some have no standard error."""
        return (ZERO_VARIANCE,) if self.robust and np.count_nonzero(np.isnan(errors) > np.isnan(estimates)) else ()

    def wald_notes(self, statistics: Floats) -> tuple[str, ...]:
        """What a table of F tests should add. `statistics` are those of the rows that have something to test."""
        if not self.robust:
            return ()
        note = "F is a Wald test with these errors."
        return (note, ZERO_VARIANCE) if np.isnan(statistics).any() else (note,)

    def root(self, loadings: Floats) -> Floats:
        """A root of the covariance of `loadings @ effects`, such as the coefficients."""
        return loadings * self.sigma if self.sandwich is None else loadings @ self.sandwich.root

    def errors(self, loadings: Floats) -> Floats:
        """The standard errors of `loadings @ effects`, with NaN for a robust one that is only rounding."""
        errors = row_norms(self.root(loadings))
        return unless_rounding(errors, row_norms(loadings), self.floor) if self.robust else errors

    def wald_statistic(self, directions: Floats | slice, departures: Floats) -> float:
        """F for a hypothesis on `directions @ effects`, which lie at `departures` from their hypothesised values.

        The directions are orthonormal rows, or a slice of the effects themselves. The result is NaN if the robust
        variance along any of them is zero but for rounding, as with fewer clusters than hypotheses.
        """
        with np.errstate(all="ignore"):
            if self.sandwich is None:
                return float(np.square(departures / self.sigma).sum()) / len(departures)
            root = self.sandwich.root
            inverse = self._inverse_root(root[directions] if isinstance(directions, slice) else directions @ root)
            return math.nan if inverse is None else float(np.sum(np.square(departures @ inverse))) / len(departures)

    def rotated(self, rotation: Floats) -> Covariance:
        """The covariance of `rotation @ effects`, which are the effects of the same model in other columns."""
        if self.sandwich is None:
            return self
        return replace(self, sandwich=self.sandwich._replace(root=rotation @ self.sandwich.root))

    @cached_property
    def floor(self) -> float:
        """The robust standard error that rounding alone can give to a function of the effects with a norm of 1."""
        if self.sandwich is None:
            return 0.0
        solution, errors = self.solution, self.solution.error_estimate
        largest = max([self.sigma, *row_norms(self.sandwich.root).tolist()])
        # The meat holds variances, so its rounding reaches a standard error through a square root.
        in_meat = largest * math.sqrt(meat_error(solution))
        in_residuals = (
            ROUNDING_MARGIN * ROUNDOFF * math.hypot(*solution.effects.tolist()) / math.sqrt(solution.rows_summed)
        )
        in_effects = errors.roundoff * errors.scale * math.sqrt(errors.conditioning)
        return float(in_meat + in_residuals + ROUNDING_MARGIN * in_effects)

    @cached_property
    def singular(self) -> bool:
        """Whether any function of the effects has a robust variance of zero."""
        if self.sandwich is None or not len(self.sandwich.root):
            return False
        return self._inverse_root(self.sandwich.root) is None

    def _inverse_root(self, root: Floats) -> Floats | None:
        """A root of the inverse of `root @ root.T`, or None if that gives some direction an error below `floor`."""
        if len(root) > root.shape[1] or not (size := np.abs(root).max()) > self.floor:
            return None
        inverse, has_zero = dtrtri(np.linalg.qr(root.T / size, mode="r"))
        if has_zero or not np.abs(inverse).max() < (limit := size / self.floor):
            return None
        # The Frobenius norm bounds the spectral norm, and mostly spares the singular values, which cost far more.
        return inverse / size if np.linalg.norm(inverse) < limit or np.linalg.norm(inverse, 2) < limit else None


def unless_rounding(errors: Floats, unscaled: Floats, floor: float) -> Floats:
    """NaN for robust errors below the covariance's `floor`. `unscaled` are the classical errors over sigma."""
    return np.where(errors < floor * unscaled, np.nan, errors)
