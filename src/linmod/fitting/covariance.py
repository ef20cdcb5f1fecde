"""The sampling covariance of a fit: classical, robust to unequal variances, or clustered."""

from __future__ import annotations

import math
from dataclasses import dataclass
from functools import partial

import numpy as np
from scipy.linalg.lapack import dpstrf

from linmod.arrays import Floats
from linmod.errors import DataError, LinmodError
from linmod.fitting.clusters import ClusterSums
from linmod.fitting.moments import Moments
from linmod.fitting.rows import Rows, Scanner
from linmod.solver.doubled import Doubled, combine, rounded
from linmod.solver.solution import Solution

_LEVERAGE_POWERS = {"HC0": 0, "HC1": 0, "HC2": 1, "HC3": 2}
_FULL_LEVERAGE = 1 - 1e-10


@dataclass(slots=True)
class Covariance:
    """The covariance of the effects Q'y. Everything that the model estimates is a linear function of those."""

    sigma: float
    df: int  # of t and of F's denominator
    spread: Floats | None = None  # its root, if it is not sigma times the identity
    note: str = ""  # what printouts say of it

    @classmethod
    def classical(cls, solution: Solution) -> Covariance:
        df = solution.df_residual
        return cls(math.sqrt(solution.rss / df) if df else math.nan, df)

    @property
    def robust(self) -> bool:
        return self.spread is not None

    @property
    def notes(self) -> tuple[str, ...]:
        return (self.note,) if self.note else ()

    def root(self, functions: Floats) -> Floats:
        """A root of the covariance of `functions @ effects`, such as `solution.root` for the coefficients."""
        return functions * self.sigma if self.spread is None else functions @ self.spread


def sandwich(scanner: Scanner) -> Covariance:
    """The covariance that the fit's `se` or `cluster` option asks for, from one more pass."""
    solution, options = scanner.evaluator.solution, scanner.evaluator.design.structure.specification.options
    sigma, df, rows = Covariance.classical(solution).sigma, solution.df_residual, solution.problem.rows
    if not df:
        raise LinmodError("Robust errors need residuals, and this model fits every row exactly. Use fewer terms.")
    if options.cluster:
        sums = scanner.reduce(ClusterSums.of).totals()
        count = sums.shape[1]
        if count < 2:
            raise DataError(f"Clustered errors need at least two clusters, and '{options.cluster}' has one.")
        scores = solution.working_root.T @ sums
        meat = scores @ scores.T * (count / (count - 1) * (rows - 1) / df)
        note = f"Standard errors: clustered by {options.cluster} (CR1), {count} clusters; t on {count - 1} DF"
        return Covariance(sigma, count - 1, _root(meat), note)
    # Squared residuals are weights here, so they are scaled to keep the products within range.
    unit = sigma or 1.0
    moments = scanner.reduce(partial(_meat, options.se, unit))
    meat = rounded(combine(solution.working_root.T, moments.gram(scanner.evaluator.layout)) @ solution.working_root)
    spread = _root(meat * (rows / df if options.se == "HC1" else 1)) * unit
    return Covariance(sigma, df, spread, f"Standard errors: robust to unequal variances ({options.se})")


def _meat(kind: str, unit: float, rows: Rows) -> Moments:
    weights = rows.weighted(rows.residuals / unit) ** 2
    if power := _LEVERAGE_POWERS[kind]:
        leverage = rows.leverage()
        if leverage.max(initial=0) > _FULL_LEVERAGE:
            raise DataError(
                f"{kind} errors are undefined, for the leverage is 1 {rows.frame.batch.place(int(leverage.argmax()))}: "
                "a coefficient rests on that row alone. Use se='HC1', or merge the rare level with another."
            )
        weights /= (1 - leverage) ** power
    block, evaluator = rows.block, rows.evaluator
    if not evaluator.doubled and isinstance(evaluator.solution.problem.gram, Doubled):
        block = evaluator.design.block(rows.frame, doubled=True)
    return Moments(*block.cross_products(weights))


def _root(meat: Floats) -> Floats:
    """A square root, by pivoted Cholesky since few clusters leave the matrix singular."""
    if not meat.size:
        return meat
    lower, order, rank, _ = dpstrf(meat, lower=1)
    root: Floats = np.tril(lower)[np.argsort(order), :rank]
    return root
