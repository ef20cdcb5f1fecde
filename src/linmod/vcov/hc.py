"""Standard errors that are robust to unequal variances: HC0 to HC3 (MacKinnon and White, 1985)."""

from __future__ import annotations

from dataclasses import dataclass
from functools import partial
from typing import Any

from linmod.errors import DataError
from linmod.fitting.cell_totals import CellTotals
from linmod.fitting.cross_products import CrossProducts
from linmod.fitting.rows import FittedRows, Projection, Rows
from linmod.solver.double_double import combine, rounded
from linmod.vcov.kind import CovarianceKind
from linmod.vcov.sandwich import Sandwich, require_residuals, residual_standard_error

_LEVERAGE_POWERS = {"HC0": 0, "HC1": 0, "HC2": 1, "HC3": 2}  # each squared residual is over (1 - leverage) to this
FULL_LEVERAGE = 1 - 1e-10


@dataclass(frozen=True)
class HeteroscedasticityConsistent(CovarianceKind):
    variant: str  # "HC0" to "HC3"

    @property
    def name(self) -> str:
        return self.variant

    def assurance(self, df: int) -> str:
        return f"are robust to unequal variances ({self.variant})"

    @property
    def note(self) -> str:
        return f"Standard errors: robust to unequal variances ({self.variant})"

    @property
    def leverage_power(self) -> int:
        return _LEVERAGE_POWERS[self.variant]

    def correction(self, nobs: Any, df_residual: Any) -> Any:
        """What the meat is multiplied by, for one fit or for an array of them."""
        return nobs / df_residual if self.variant == "HC1" else 1.0

    def sandwich(self, fitted_rows: FittedRows) -> Sandwich:
        projection = fitted_rows.projection
        unit = _unit(projection)
        return self._from_sums(projection, fitted_rows.reduce(partial(self._cross_products, unit)), unit)

    def sandwich_from_cells(self, projection: Projection, cells: CellTotals) -> Sandwich | None:
        unit = _unit(projection)
        if (found := cells.residual_squares(projection)) is None:
            return None
        rows, squares = found
        weights = squares / unit / unit
        if power := self.leverage_power:
            if (leverage := rows.leverage()).max() > FULL_LEVERAGE:
                return None  # the pass over the rows names the one at fault
            weights /= (1 - leverage) ** power
        return self._from_sums(projection, CrossProducts(*rows.block.cross_products(weights)), unit)

    def _from_sums(self, projection: Projection, sums: CrossProducts, unit: float) -> Sandwich:
        solution, gram = projection.solution, sums.gram(projection.cell_sums)
        meat = rounded(combine(solution.working_root.T, gram) @ solution.working_root)
        meat = meat * self.correction(solution.nobs, solution.df_residual)
        return Sandwich.from_meat(solution, meat, solution.df_residual, self.note, unit)

    def _cross_products(self, unit: float, rows: Rows) -> CrossProducts:
        """The cross-products of a block's working columns, weighted by the squared residuals."""
        weights = rows.weighted(rows.residuals / unit) ** 2
        if power := self.leverage_power:
            leverage = rows.leverage()
            if (is_alone := leverage > FULL_LEVERAGE).any():
                place = rows.frame.batch.place(int(is_alone.argmax()))
                raise DataError(
                    f"{self.variant} errors are undefined, for the leverage is 1 {place}: "
                    "a coefficient rests on that row alone. Use se='HC1', or merge the rare level with another."
                )
            weights /= (1 - leverage) ** power
        block, projection = rows.block, rows.projection
        # Columns that needed double-double for the fit need it for the meat too.
        problem = projection.solution.problem
        if not projection.double_double and problem.has_32_digits:
            block = projection.basis.block(rows.frame, double_double=True)
        return CrossProducts(*block.cross_products(weights))


def _unit(projection: Projection) -> float:
    """The squared residuals serve as weights. In units of sigma they keep the products within float64's range."""
    require_residuals(projection.solution)
    return residual_standard_error(projection.solution) or 1.0
