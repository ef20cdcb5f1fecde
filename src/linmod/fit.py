"""A finished fit: what every analysis takes."""

from __future__ import annotations

import math
from dataclasses import dataclass, field
from typing import Any

from linmod.arrays import Floats, Integers
from linmod.basis.working_basis import Basis
from linmod.data import Dataset, Source
from linmod.design.schema import Schema
from linmod.design.specification import specify
from linmod.errors import DataError, LinmodError, warn
from linmod.fitting.cross_products import Counts
from linmod.fitting.estimation import Estimation, estimate
from linmod.fitting.rows import Evaluator, Scanner
from linmod.formula import Terms
from linmod.functions.splines import warn_beyond_boundary
from linmod.options import Options
from linmod.solver.double_double import DoubleDouble
from linmod.solver.solution import Solution
from linmod.vcov.covariance import Covariance, sandwich

_GUARANTEED_DIGITS = 9


@dataclass(slots=True, eq=False)
class Fit:
    basis: Basis
    solution: Solution
    counts: Counts
    covariance: Covariance
    options: Options  # as the user gave them, arrays and all
    data_name: str | None
    dataset: Dataset | None  # None, like `source`, in a model that was loaded from a file
    source: Source | None
    cache: dict[str, Any] = field(default_factory=dict)  # results that are dear to work out again

    @classmethod
    def of(cls, result: Estimation, options: Options, dataset: Dataset, source: Source) -> Fit:
        """Finish an estimate that was made from `source`, a selection from `dataset`."""
        fit = cls(*result, Covariance.classical(result.solution), options, dataset.name, dataset, source)
        if fit.digits < 1:
            raise DataError(
                "The model's columns are so nearly dependent that no digit of the fit could be trusted. "
                "Drop or combine some predictors, or raise tol."
            )
        if fit._is_doubtful:
            warn(fit.notes[0])
        if options.cluster or options.se != "classical":
            fit.covariance = sandwich(Scanner(fit.evaluator, source, fit.counts.rows))
        return fit

    @property
    def schema(self) -> Schema:
        return self.basis.schema

    @property
    def names(self) -> tuple[str, ...]:
        """The coefficients' names."""
        return self.basis.schema.names

    @property
    def terms(self) -> Terms:
        return self.basis.schema.terms

    @property
    def nobs(self) -> int:
        """The sample size."""
        return self.counts.observations

    @property
    def rank(self) -> int:
        """The number of coefficients that are not aliased."""
        return self.solution.rank

    @property
    def df_residual(self) -> int:
        """The residual degrees of freedom."""
        return self.solution.df_residual

    @property
    def rss(self) -> float:
        """The weighted residual sum of squares."""
        return self.solution.rss

    @property
    def coefficients(self) -> Floats:
        """The estimates, with NaN for an aliased column."""
        return self.solution.coefficients

    @property
    def kept(self) -> Integers:
        """The columns that are not aliased."""
        return self.solution.kept

    @property
    def effects(self) -> Floats:
        """Q'y, with an entry for each of `kept`. Their squares are the sequential sums of squares."""
        return self.solution.effects

    @property
    def digits(self) -> int:
        """About how many digits the conditioning leaves correct."""
        error = self.solution.error_estimate.variance_error()
        # Near 1 the estimate is itself made of rounding errors, and stops growing.
        return min(int(-math.log10(error)) - 1, 15) if error < 1e-3 else 0

    @property
    def _is_doubtful(self) -> bool:
        # Nine digits are all that is asked of float64. Out of 32, they mean a condition number past 1e10.
        return self.digits < _GUARANTEED_DIGITS + isinstance(self.solution.problem.gram, DoubleDouble)

    @property
    def notes(self) -> tuple[str, ...]:
        """What a printout of estimates should add."""
        if not self._is_doubtful:
            return self.covariance.notes
        caution = f"The columns are very nearly dependent: trust about {self.digits} digits of the results."
        return (caution, *self.covariance.notes)

    @property
    def evaluator(self) -> Evaluator:
        if "evaluator" not in self.cache:
            self.cache["evaluator"] = Evaluator(self.basis, self.solution)
        evaluator: Evaluator = self.cache["evaluator"]
        return evaluator

    def data(self, purpose: str) -> tuple[Dataset, Source]:
        """The fitted data, or an error saying that `purpose` needs it."""
        if self.dataset is None or self.source is None:
            raise LinmodError(f"{purpose} needs the rows, which a saved model does not hold. Fit the model again.")
        return self.dataset, self.source

    def row_labels(self) -> Any:
        """The fitted data's pandas index, or None."""
        return None if self.dataset is None else self.dataset.row_labels()

    def scanner(self, purpose: str) -> Scanner:
        return Scanner(self.evaluator, self.data(purpose)[1], self.counts.rows)


def fit_model(formula: str, dataset: Dataset, options: Options) -> Fit:
    specification, source = specify(formula, dataset, options)
    basis = Basis.learn(specification, source)
    # Only a boundary that the user chose can leave fitted rows outside.
    variables = basis.schema.specification.variables
    warn_beyond_boundary((each.node for each in variables if "Boundary" in each.label), source)
    return Fit.of(estimate(basis, source), options, dataset, source)
