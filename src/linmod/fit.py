"""A finished fit: what every analysis takes, and the boundary around the working basis.

Analyses ask a `Fit` for what they mean: its counts, its coefficients, linear functions of them, or its rows. Nothing
that it hands out needs a knowledge of how the columns were centred or solved.

Every estimate is a linear function of the *effects* Q'y. Its *loadings* are its multipliers of those, and `covariance`
turns loadings into standard errors and tests. `inference.submodels` makes related fits.
"""

from __future__ import annotations

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, field
from functools import cached_property, update_wrapper
from typing import Any, Generic, TypeVar, cast

import numpy as np

from linmod.arrays import Floats, Integers, Mask
from linmod.basis.within import Absorbed, WithinBasis
from linmod.basis.working_basis import Basis
from linmod.data import Dataset, Source
from linmod.design.predictor_values import Points
from linmod.design.schema import Schema
from linmod.design.specification import Specification, specify
from linmod.design.variables import BaseColumn
from linmod.errors import DataError, LinmodError, warn
from linmod.fitting import estimability
from linmod.fitting.absorbed import refusals
from linmod.fitting.absorbed.level_estimates import LevelEstimates, level_estimates
from linmod.fitting.cell_totals import CellTotals
from linmod.fitting.cross_products import Counts, accumulate
from linmod.fitting.estimation import Estimation, estimate
from linmod.fitting.first_pass import first_pass
from linmod.fitting.linear_functions import LinearFunctions
from linmod.fitting.restrictions import Linear, Restrictions, restrictions
from linmod.fitting.rows import FittedRows, Projection
from linmod.formula import Terms
from linmod.functions.splines import warn_beyond_boundary
from linmod.options import Options
from linmod.printing.phrases import counted, listed
from linmod.solver import accuracy
from linmod.solver.double_double import Reals, combine, rounded
from linmod.solver.solution import Solution
from linmod.vcov import Covariance, estimate_covariance, kind_of

T = TypeVar("T")

_CANCELLED = 1e-12  # a function's loadings over the sum of the sizes of their terms


@dataclass(eq=False)
class Fit:
    basis: Basis  # this and `solution` are for the engine, `saving` and `submodels` alone
    solution: Solution
    counts: Counts
    covariance: Covariance
    options: Options  # as the user gave them, arrays and all
    data_name: str | None
    dataset: Dataset | None  # None, like `source`, in a model that was loaded from a file
    source: Source | None
    cache: dict[OncePerFit[Any], object] = field(default_factory=dict)  # a changed copy of a fit needs an empty one

    @classmethod
    def of(
        cls, result: Estimation, options: Options, dataset: Dataset, source: Source, cells: CellTotals | None = None
    ) -> Fit:
        """Finish an estimate that was made from `source`, a selection from `dataset`."""
        fit = cls(*result, Covariance.classical(result.solution), options, dataset.name, dataset, source)
        if accuracy.is_doubtful(fit.solution):
            if fit.digits < 1:
                raise DataError(
                    "The model's columns are so nearly dependent that no digit of the fit could be trusted. "
                    "Drop or combine some predictors, or raise tol."
                )
            warn(fit.notes[0])
        if kind_of(options).robust:
            fit.covariance = estimate_covariance(fit.rows("Robust errors"), cells)
        return fit

    # The model and its counts

    @property
    def schema(self) -> Schema:
        return self.basis.schema

    @property
    def specification(self) -> Specification:
        return self.basis.schema.specification

    @property
    def names(self) -> tuple[str, ...]:
        """The coefficients' names."""
        return self.basis.schema.names

    @property
    def terms(self) -> Terms:
        return self.basis.schema.terms

    @property
    def absorbed(self) -> Absorbed | None:
        """The absorbed effects, if any. The coefficients, effects and sums of squares are then those within them."""
        return self.basis.absorbed if isinstance(self.basis, WithinBasis) else None

    def can(self, need: refusals.Need) -> bool:
        """Whether this is to be had, which it always is without absorbed effects."""
        return refusals.can(self.basis, need)

    def require(self, need: refusals.Need, purpose: str) -> None:
        """Unless it `can`, raise an error that gives the reason why `purpose` is refused."""
        refusals.require(self.basis, need, purpose)

    @property
    def nobs(self) -> int:
        """The sample size."""
        return self.solution.nobs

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
    def is_perfect(self) -> bool:
        """Whether the residuals are no more than rounding, so that any test would divide by noise."""
        return accuracy.is_perfect(self.solution)

    def warn_if_perfect(self) -> None:
        if self.is_perfect:
            warn("This is an essentially perfect fit, so the standard errors and tests are unreliable.")

    @property
    def digits(self) -> int:
        """About how many digits the conditioning leaves correct."""
        return accuracy.trusted_digits(self.solution)

    @property
    def notes(self) -> tuple[str, ...]:
        """What a printout of estimates should add."""
        notes = self.covariance.notes
        if self.absorbed:
            notes = (*self._absorbed_notes(self.absorbed), *notes)
        if not accuracy.is_doubtful(self.solution):
            return notes
        caution = f"The columns are very nearly dependent: trust about {self.digits} digits of the results."
        return (caution, *notes)

    def _absorbed_notes(self, absorbed: Absorbed) -> Iterator[str]:
        factors = zip(absorbed.labels, absorbed.level_counts, strict=True)
        yield "Absorbed effects: " + ", ".join(f"{label} ({counted(count, 'level')})" for label, count in factors)
        if absorbed.singletons:
            yield f"Dropped for being alone in a level: {counted(absorbed.singletons, 'row')}"
        if explained := [self.names[column] for column in np.flatnonzero(self.is_explained_by_effects)]:
            yield f"No variation within the absorbed effects, so no estimate: {listed(explained)}"
        if not absorbed.rank_is_exact:
            yield "The effects' degrees of freedom are an upper bound, so the errors may be slightly too large."

    # The coefficients

    @property
    def coefficients(self) -> Floats:
        """The estimates, with NaN for an aliased column."""
        return self.solution.coefficients

    @property
    def kept(self) -> Integers:
        """The columns that are not aliased."""
        return self.solution.kept

    @property
    def is_aliased(self) -> Mask:
        """For each column, whether the earlier ones already span it."""
        return np.isnan(self.solution.coefficients)

    def where_kept(self, values: Floats) -> Floats:
        """`values`, which has an entry per column, with NaN for the aliased ones."""
        return self.solution.where_kept(values)

    @property
    def is_explained_by_effects(self) -> Mask:
        """For each column, whether it is aliased by the absorbed effects alone."""
        problem = self.solution.problem
        if problem.full_norms is None:
            return np.zeros(len(self.names), bool)
        return self.is_aliased & (problem.norms <= problem.tolerance * problem.full_norms)[:-1]

    @property
    def effects(self) -> Floats:
        """Q'y, with an entry for each of `kept`. Their squares are the sequential sums of squares."""
        return self.solution.effects

    @property
    def coefficient_loadings(self) -> Floats:
        """A row for each coefficient, of zeros if it is aliased. This times its transpose is the inverse of X'X."""
        return self.solution.root

    @property
    def unscaled_errors(self) -> Floats:
        """The coefficients' classical standard errors over sigma, with NaN for an aliased column."""
        return self.solution.unscaled_errors

    def level_estimates(self, purpose: str) -> list[LevelEstimates]:
        """The effects of each absorbed term, or an error saying that `purpose` needs them."""
        self.require("effects", purpose)
        return level_estimates(self.basis, self.solution) if isinstance(self.basis, WithinBasis) else []

    def contributions(self) -> Floats:
        """Roughly the norm of each column times its coefficient, or 0 if it is aliased."""
        problem = self.solution.problem
        norms = problem.norms @ np.abs(rounded(problem.to_model)[:, :-1])
        sizes = np.abs(self.coefficients) / (1.0 if problem.units is None else problem.units) * norms
        return np.where(self.is_aliased, 0.0, sizes)

    # Linear functions of the coefficients

    def functions_at(self, points: Points) -> LinearFunctions:
        """For each point, the prediction less any offset, or its rate of change.

        Absorbed effects are at their average, and a standard error is that of the difference from the average row.
        """
        return LinearFunctions(self.basis.linear_functions(points))

    def functions_over(self, points: Points, weights: Floats, groups: Integers, size: int) -> LinearFunctions:
        """The weighted sum of `functions_at` over each of `size` groups of the points."""
        return LinearFunctions(self.basis.weighted_totals(points, weights, groups, size))

    def typical_values(self) -> dict[BaseColumn, tuple[float, float]]:
        """For each numeric column of the model frame, a value amid the data and a step of its order of size."""
        basis, typical = self.basis, {}
        for position, column in enumerate(basis.predictor_base_columns, basis.responses):
            centre, scale = basis.centres[position], basis.scale(position)
            typical[column] = (centre / scale, (abs(centre) or 1.0) / scale)
        return typical

    def estimates(self, functions: LinearFunctions) -> Floats:
        """With any aliased coefficient taken to be zero; see `can_estimate`."""
        return rounded(self._unrounded_estimates(functions))

    def estimate_differences(self, functions: LinearFunctions, first: Integers, second: Integers) -> Floats:
        """`estimates(functions[first] - functions[second])`, without forming what may be millions of functions."""
        estimates = self._unrounded_estimates(functions)
        return rounded(estimates[first] - estimates[second])

    def _unrounded_estimates(self, functions: LinearFunctions) -> Reals:
        vector = self.solution.prediction_vector
        if accuracy.contrasts_need_double_double(self.solution):
            estimates = combine(functions.multipliers, vector)
        else:
            estimates = functions.multipliers @ rounded(vector)
        if isinstance(self.basis, WithinBasis):
            return estimates + functions.multipliers[:, -1] * self.basis.response_mean
        return estimates

    def loadings(self, functions: LinearFunctions) -> Floats:
        """A row for each function."""
        return functions.times(self.solution.working_root)

    def errors(self, functions: LinearFunctions) -> Floats:
        """The standard errors of the `estimates`, of the model's own kind."""
        return self.covariance.errors(self.loadings(functions))

    def is_fixed_at_zero(self, functions: LinearFunctions) -> Mask:
        """Whether the formula makes each function zero whatever the data, as it does a slope that it leaves out."""
        bounds = np.abs(functions.multipliers) @ np.abs(self.solution.working_root).sum(axis=1)
        is_zero: Mask = np.abs(self.loadings(functions)).sum(axis=1) <= _CANCELLED * bounds
        return is_zero

    def can_estimate(self, functions: LinearFunctions) -> Mask:
        """Whether each is the same whichever of the dependent columns are dropped.

        Each should be on the scale of a prediction, so multiply a slope by a change of the size that the data shows.
        """
        return estimability.is_estimable(functions.multipliers @ self.projection.null_space_for_means)

    def can_estimate_differences(self, functions: LinearFunctions, first: Integers, second: Integers) -> Mask:
        """`can_estimate(functions[first] - functions[second])`, without forming what may be millions of functions."""
        estimable = np.ones(len(first), bool)
        for products in (functions.multipliers @ self.projection.null_space_for_means).T:
            if np.ptp(products) > 1:  # else no two differ by enough
                estimable &= estimability.is_estimable((products[first] - products[second])[:, None])
        return estimable

    def restrictions(self, equations: Sequence[tuple[str, Linear]]) -> Restrictions:
        """Equations in the named coefficients, each with its text, less those that follow from the others."""
        return restrictions(self.projection, equations)

    # The rows

    @cached_property
    def projection(self) -> Projection:
        """What gives fitted values, residuals and leverage for any rows."""
        return Projection(self.basis, self.solution)

    def rows(self, purpose: str) -> FittedRows:
        """Passes over the fitted rows, or an error saying that `purpose` needs them."""
        return FittedRows(self.projection, self.data(purpose)[1], self.counts.rows)

    def data(self, purpose: str) -> tuple[Dataset, Source]:
        """The fitted data, or an error saying that `purpose` needs it."""
        if self.dataset is None or self.source is None:
            raise LinmodError(f"{purpose} needs the rows, which a saved model does not hold. Fit the model again.")
        return self.dataset, self.source

    def row_labels(self) -> Any:
        """The fitted data's pandas index, or None."""
        return None if self.dataset is None else self.dataset.row_labels()


class OncePerFit(Generic[T]):
    """Decorates a function of a fit whose result is dear, and keeps the result with the fit, which never changes."""

    __qualname__: str

    def __init__(self, function: Callable[[Fit], T]) -> None:
        self._function = function
        update_wrapper(self, function)

    def __call__(self, fit: Fit) -> T:
        if self not in fit.cache:
            fit.cache[self] = self._function(fit)
        return cast(T, fit.cache[self])

    def seed(self, fit: Fit, result: T) -> None:
        """Supply a result that is known already, as a loaded model must for those that need its rows."""
        fit.cache[self] = result

    def __reduce__(self) -> str:
        return self.__qualname__  # pickled by name, like the function, so that a copy of the fit finds its results


def estimate_model(basis: Basis, source: Source) -> Estimation:
    """The passes that make a fit, with or without absorbed effects."""
    if not basis.schema.terms.absorbed:
        return estimate(basis, source)
    from linmod.fitting.absorbed.within_fit import estimate_within

    return estimate_within(basis, source)


def fit_model(formula: str, dataset: Dataset, options: Options) -> Fit:
    specification, source = specify(formula, dataset, options)
    basis, sums = first_pass(specification, source)
    # Only a boundary that the user chose can leave fitted rows outside.
    if bounded := [each.node for each in basis.schema.specification.variables if "Boundary" in each.label]:
        warn_beyond_boundary(bounded, source)
    if specification.absorbed:
        return Fit.of(estimate_model(basis, source), options, dataset, source)
    sums = sums or accumulate(basis, source)
    return Fit.of(estimate(basis, source, sums), options, dataset, source, CellTotals.of(basis, sums))
