"""The sampling covariance of a fit: classical, robust to unequal variances, or clustered."""

from __future__ import annotations

import math
from dataclasses import dataclass, field
from functools import cached_property, partial

import numpy as np
from scipy.linalg.lapack import dpstrf, dtrtri

from linmod.arrays import Floats
from linmod.errors import DataError, LinmodError
from linmod.fitting.cross_products import CrossProducts
from linmod.fitting.rows import Rows, Scanner
from linmod.solver.double_double import DoubleDouble, combine, rounded
from linmod.solver.error_estimate import ROUNDOFF
from linmod.solver.solution import Solution, row_norms
from linmod.vcov.cluster import ClusterSums

_LEVERAGE_POWERS = {"HC0": 0, "HC1": 0, "HC2": 1, "HC3": 2}
_FULL_LEVERAGE = 1 - 1e-10
_ROUNDINGS = 16  # a margin over the estimated rounding error
_WORST_VARIANCE_ERROR = 1e-10  # relative; past this, a fit has its cross-products in double-double

ZERO_VARIANCE = (
    "NaN: the robust variance is zero but for rounding, so there is no test or interval. This happens to an estimate "
    "that rests on single clusters or rows, and to a joint test with too few clusters or rows for its coefficients."
)


@dataclass
class Covariance:
    """The covariance of the effects Q'y. Everything that the model estimates is a linear function of those."""

    solution: Solution = field(repr=False)
    sigma: float
    df: int  # of t and of F's denominator
    spread: Floats | None = None  # its root, if it is not sigma times the identity
    note: str = ""  # what printouts say of it

    @classmethod
    def classical(cls, solution: Solution) -> Covariance:
        df = solution.df_residual
        return cls(solution, math.sqrt(solution.rss / df) if df else math.nan, df)

    @property
    def robust(self) -> bool:
        return self.spread is not None

    @property
    def notes(self) -> tuple[str, ...]:
        return (self.note,) if self.note else ()

    def root(self, functions: Floats) -> Floats:
        """A root of the covariance of `functions @ effects`, such as `solution.root` for the coefficients."""
        return functions * self.sigma if self.spread is None else functions @ self.spread

    @cached_property
    def floor(self) -> float:
        """The robust error that rounding alone can give to a function of the effects with a norm of 1."""
        if self.spread is None:
            return 0.0
        solution, largest = self.solution, row_norms(self.spread).max(initial=self.sigma)
        # The sandwich is summed as squares, so its errors reach a standard error through their root.
        in_sandwich = _ROUNDINGS * min(ROUNDOFF * solution.error_estimate.conditioning, _WORST_VARIANCE_ERROR)
        in_residuals = _ROUNDINGS * ROUNDOFF * math.hypot(*solution.effects) / math.sqrt(solution.problem.rows)
        in_effects = (
            solution.error_estimate.roundoff
            * solution.error_estimate.scale
            * math.sqrt(solution.error_estimate.conditioning)
        )
        return float(largest * math.sqrt(in_sandwich) + in_residuals + _ROUNDINGS * in_effects)

    @cached_property
    def singular(self) -> bool:
        """Whether any function of the effects has a robust variance of zero."""
        return self.spread is not None and len(self.spread) > 0 and self.inverse_root(slice(None)) is None

    def errors(self, functions: Floats) -> Floats:
        """The standard errors of `functions @ effects`, with NaN for a robust one that is only rounding."""
        errors = row_norms(self.root(functions))
        return unless_rounding(errors, row_norms(functions), self.floor) if self.robust else errors

    def inverse_root(self, directions: Floats | slice) -> Floats | None:
        """A root of the inverse robust covariance along orthonormal `directions`, unless some variance is rounding."""
        assert self.spread is not None
        root = self.spread[directions] if isinstance(directions, slice) else directions @ self.spread
        if len(root) > root.shape[1] or not (size := np.abs(root).max()) > self.floor:
            return None
        inverse, has_zero = dtrtri(np.linalg.qr(root.T / size, mode="r"))
        if has_zero or not np.abs(inverse).max() < (limit := size / self.floor):
            return None
        # The Frobenius norm bounds the spectral norm, and mostly spares the singular values, which cost far more.
        return inverse / size if np.linalg.norm(inverse) < limit or np.linalg.norm(inverse, 2) < limit else None

    def untested_notes(self, estimates: Floats, errors: Floats) -> tuple[str, ...]:
        """What a table of these estimates should add."""
        return (ZERO_VARIANCE,) if self.robust and (np.isnan(errors) & ~np.isnan(estimates)).any() else ()


def unless_rounding(errors: Floats, unscaled: Floats, floor: float) -> Floats:
    """NaN for robust errors below the covariance's `floor`. `unscaled` are the classical errors over sigma."""
    return np.where(errors < floor * unscaled, np.nan, errors)


def sandwich(scanner: Scanner) -> Covariance:
    """The covariance that the fit's `se` or `cluster` option asks for, from one more pass."""
    solution, options = scanner.evaluator.solution, scanner.schema.options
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
        return Covariance(solution, sigma, count - 1, _root(meat), note)
    # Squared residuals are weights here, so they are scaled to keep the products within range.
    unit = sigma or 1.0
    cross_products = scanner.reduce(partial(_meat, options.se, unit))
    meat = rounded(
        combine(solution.working_root.T, cross_products.gram(scanner.evaluator.cell_sums)) @ solution.working_root
    )
    spread = _root(meat * (rows / df if options.se == "HC1" else 1)) * unit
    return Covariance(solution, sigma, df, spread, f"Standard errors: robust to unequal variances ({options.se})")


def _meat(kind: str, unit: float, rows: Rows) -> CrossProducts:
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
    if not evaluator.double_double and isinstance(evaluator.solution.problem.gram, DoubleDouble):
        block = evaluator.basis.block(rows.frame, double_double=True)
    return CrossProducts(*block.cross_products(weights))


def _root(meat: Floats) -> Floats:
    """A square root, by pivoted Cholesky since few clusters leave the matrix singular."""
    if not meat.size:
        return meat
    lower, order, rank, _ = dpstrf(meat, lower=1)
    root: Floats = np.tril(lower)[np.argsort(order), :rank]
    return root
