"""From the meat of a sandwich estimator to a root of the covariance.

The effects Q'y belong to orthonormal columns, so their bread is the identity, and their covariance is the meat itself.
"""

from __future__ import annotations

import math
from typing import NamedTuple

import numpy as np
from scipy.linalg.lapack import dpstrf

from linmod.arrays import ROUNDOFF, Floats
from linmod.errors import LinmodError
from linmod.solver import accuracy
from linmod.solver.solution import Solution

ROUNDING_MARGIN = 16  # how many times its estimate a rounding error is taken to be


CLIPPED = "The estimated covariance had negative eigenvalues, which were set to zero."


class Sandwich(NamedTuple):
    """A robust covariance of the effects. This is all that a saved model needs of it."""

    root: Floats  # the covariance is root @ root.T, and may be singular
    df: int  # of t, and of F's denominator
    note: str  # what printouts say of it

    @classmethod
    def from_meat(cls, solution: Solution, meat: Floats, df: int, note: str, unit: float = 1.0) -> Sandwich:
        """The covariance `meat * unit**2`, or the nearest one to it if it gives some function a negative variance.

        A meat that is a sum of squares never does, but one that subtracts, as in clustering several ways, can.
        """
        root, is_clipped = _square_root(meat, max(meat_error(solution), len(meat) * ROUNDOFF))
        return cls(root * unit, df, f"{note}. {CLIPPED}" if is_clipped else note)


def residual_standard_error(solution: Solution) -> float:
    """Sigma, or NaN for a fit with no residual degrees of freedom."""
    return math.sqrt(solution.rss / df) if (df := solution.df_residual) else math.nan


def require_residuals(solution: Solution) -> None:
    if not solution.df_residual:
        raise LinmodError("Robust errors need residuals, and this model fits every row exactly. Use fewer terms.")


def meat_error(solution: Solution) -> float:
    """The rounding error to expect in a meat, relative to its largest variance."""
    return ROUNDING_MARGIN * accuracy.float64_variance_error(solution)


def _square_root(meat: Floats, tolerance: float) -> tuple[Floats, bool]:
    """A root of the nearest positive semidefinite matrix, and whether that differs from `meat` by more than rounding.

    `tolerance` is the rounding error in `meat`, relative to its largest entry.
    """
    if not meat.size:
        return meat, False
    # Cholesky is pivoted because few clusters leave the meat singular.
    lower, order, rank, stopped_early = dpstrf(meat, lower=1)
    places = order.argsort()
    root: Floats = np.where(places[:, None] >= np.arange(rank), lower[places, :rank], 0.0)  # without the upper half
    if not stopped_early:
        return root, False
    # It stops when no positive pivot remains. The rest is then zero if the meat is singular, but not if indefinite.
    rest = order[rank:] - 1
    remainder = meat[rest] - lower[rank:, :rank] @ root.T
    if not np.abs(remainder).max() > tolerance * np.abs(meat).max():
        return root, False
    eigenvalues, eigenvectors = np.linalg.eigh(meat)
    positive = eigenvalues > 0
    root = eigenvectors[:, positive] * np.sqrt(eigenvalues[positive])
    return root, bool(eigenvalues[0] < -tolerance * np.abs(eigenvalues).max())
