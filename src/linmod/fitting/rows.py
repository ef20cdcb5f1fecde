"""Rows under a finished fit: their residuals, fitted values and leverage, and the passes that visit them.

Here X is the model matrix, and Q is the basis of its kept columns that is orthonormal under the fit's weights.
"""

from __future__ import annotations

import math
import operator
from collections.abc import Callable, Iterator, Sequence
from functools import cached_property, partial, reduce
from typing import NamedTuple, TypeVar

import numpy as np

from linmod.arrays import ROUNDOFF, Floats, Integers, Mask
from linmod.basis.block import Block
from linmod.basis.within import WithinBasis
from linmod.basis.working_basis import Basis
from linmod.data import Batch, Source
from linmod.design.frequencies import every_copy, one_copy
from linmod.design.model_frame import ModelFrame
from linmod.design.predictor_values import Points
from linmod.errors import data_changed
from linmod.fitting.absorbed.refusals import require
from linmod.fitting.estimability import is_estimable, tolerances_for_means, tolerances_for_rows
from linmod.fitting.linear_functions import LinearFunctions
from linmod.solver import accuracy
from linmod.solver.double_double import DoubleDouble, Reals, rounded
from linmod.solver.solution import Solution

T = TypeVar("T")

_MOST_NUMBERS_AT_ONCE = 2**21
_FEW_NUMBERS = 2**12  # up to this many in a block, the cost is in the calls and not in the arithmetic


class Projection:
    """The least-squares projection, ready to apply to any rows. It holds none, so it can be sent to a cluster."""

    def __init__(self, basis: Basis, solution: Solution) -> None:
        self.basis, self.solution, self.cell_sums, self.schema = basis, solution, basis.cell_sums, basis.schema
        cancels = accuracy.residuals_need_double_double(solution)
        self.double_double = cancels and solution.problem.has_32_digits
        self.refines_residuals = cancels and not self.double_double  # if so, all else about the rows is in float64
        # For each absorbed factor: its levels in the fitted rows, and a bound on `Rows.effect_codes`.
        self.effect_levels: Sequence[int] = ()
        self.effect_sizes: Sequence[int] = ()
        if isinstance(basis, WithinBasis) and basis.effects is not None:
            self.effect_levels, self.effect_sizes = basis.absorbed.level_counts, basis.effects.levels.sizes

    @property
    def rank(self) -> int:
        return self.solution.rank

    @property
    def parameters(self) -> int:
        """The rank with that of any absorbed effects."""
        return self.solution.nobs - self.solution.df_residual

    @property
    def df_residual(self) -> int:
        return self.solution.df_residual

    @property
    def rss(self) -> float:
        return self.solution.rss

    def rows(self, batch: Batch, screened: bool = True) -> Iterator[Rows]:
        """The blocks of a batch that has the response. See `Schema.frame` for `screened`."""
        return map(partial(Rows, self), self.basis.blocks(batch, double_double=self.double_double, screened=screened))

    def new_rows(self, batch: Batch) -> Iterator[Rows]:
        """The blocks of a batch to predict, which have no residuals."""
        require(self.basis, "effects", "A prediction")
        blocks = self.basis.blocks(batch, double_double=self.double_double, frame_of=self.schema.new_frame)
        return (Rows(self, block) for block in blocks)

    @cached_property
    def q(self) -> ImplicitColumns:
        """The columns of Q."""
        return ImplicitColumns(self, self.solution.working_root)

    @cached_property
    def leverage_error(self) -> float:
        """A bound on a leverage's rounding: that of the cross-products, of their root, or of the root's square."""
        estimate = self.solution.error_estimate
        in_square = accuracy.float64_variance_error(self.solution)
        return 16 * max(estimate.variance_error(), ROUNDOFF * math.sqrt(estimate.conditioning), in_square)

    def functions_over(self, points: Points, weights: Floats, groups: Integers, size: int) -> LinearFunctions:
        """`Fit.functions_over`, for use during a pass."""
        return LinearFunctions(self.basis.weighted_totals(points, weights, groups, size))

    def prediction_errors(self) -> PredictionErrors:
        require(self.basis, "effects", "A prediction")
        return PredictionErrors(self.basis, self.residual, self.null_space_for_rows)

    # What follows is for the engine alone.

    @cached_property
    def residual(self) -> Reals:
        """What `Block.times` turns into the residuals."""
        vector = self.solution.residual_vector
        return self.cell_sums.expand(vector) if self.refines_residuals else self._expanded(vector)

    @cached_property
    def prediction(self) -> Reals:
        """What `Block.times` turns into the fitted values less any offset."""
        return self._expanded(self.solution.prediction_vector)

    def _expanded(self, coefficient_vector: Reals) -> Reals:
        return self.cell_sums.expand(coefficient_vector if self.double_double else rounded(coefficient_vector))

    @cached_property
    def null_space_for_means(self) -> Floats:
        """The null vectors over their tolerances, as multipliers of the working columns."""
        return self.solution.null_space / tolerances_for_means(self.solution)

    @cached_property
    def null_space_for_rows(self) -> Floats | None:
        """The null vectors over their tolerances, as `Block.times` takes them; None if no column is aliased."""
        if not self.solution.null_limits.size:
            return None
        return self.cell_sums.expand(self.solution.null_space / tolerances_for_rows(self.solution))

    @cached_property
    def exact_from_model(self) -> DoubleDouble:
        """The working columns as multiples of the model's, without the rounding that a fit in float64 allows."""
        return self.basis.from_model(double_double=True)


class ImplicitColumns:
    """Columns such as `projection.q @ matrix / number`, whose values are formed only for one block at a time."""

    def __init__(self, projection: Projection, multipliers: Floats) -> None:
        self._projection, self._multipliers = projection, multipliers

    def __matmul__(self, matrix: Floats) -> ImplicitColumns:
        return ImplicitColumns(self._projection, self._multipliers.dot(matrix))

    def __truediv__(self, divisor: float) -> ImplicitColumns:
        return ImplicitColumns(self._projection, self._multipliers / divisor)

    def at(self, rows: Rows) -> Floats:
        """The values, with the rows along the last axis."""
        return rows.block.times(self._expanded)

    def squared_norms(self, rows: Rows) -> Floats:
        """Each row's sum of squares."""
        if rows.frame.batch.rows * self._multipliers.shape[1] <= _FEW_NUMBERS:
            squares: Floats = np.add.reduce(np.square(self.at(rows)))
            return squares
        if self._square is not None:
            return np.maximum(rows.block.quadratic_form(self._square), 0.0)
        total = np.zeros(rows.frame.batch.rows)
        for product in _in_slices(rows.block, self._expanded):
            total += np.einsum("ij,ij->j", product, product)
        return total

    @cached_property
    def _expanded(self) -> Floats:
        return self._projection.cell_sums.expand(self._multipliers)

    @cached_property
    def _square(self) -> Floats | None:
        """Squaring the multipliers squares their conditioning, but a factor then costs the same with any levels."""
        cell_sums, solution = self._projection.cell_sums, self._projection.solution
        if cell_sums.indicators and accuracy.may_square_root(solution):
            return self._expanded @ self._expanded.T
        return None


def _in_slices(block: Block, expanded: Floats) -> Iterator[Floats]:
    """`block.times(expanded)`, a few columns at a time so that memory stays bounded."""
    step = max(_MOST_NUMBERS_AT_ONCE // max(block.frame.batch.rows, 1), 1)
    return (block.times(expanded[:, start : start + step]) for start in range(0, expanded.shape[1], step))


def _inestimable(block: Block, null_space: Floats | None) -> Mask | None:
    if null_space is None:
        return None
    estimable = np.ones(block.frame.batch.rows, bool)
    for products in _in_slices(block, null_space):
        estimable &= is_estimable(products.T)
    return ~estimable


class Rows:
    """A block of rows under a fit. Every per-row value is zero where the row is not used; see `aligned`.

    The block's memory may be reused for the next one, so take what is needed before moving on.
    """

    def __init__(self, projection: Projection, block: Block) -> None:
        self.projection, self.block, self.frame, self.schema = projection, block, block.frame, projection.schema
        self._residuals: Floats | None = None

    @property
    def residuals(self) -> Floats:
        if self._residuals is None:
            projection = self.projection
            if projection.refines_residuals:
                self._residuals, _ = projection.basis.precise_times(self.block, projection.residual)
            else:
                self._residuals = self.block.times(projection.residual)
        return self._residuals

    def keep_residuals(self) -> None:
        """Work out the residuals now, so that they outlast the block's memory."""
        self._residuals = self.residuals

    def weighted(self, values: Floats) -> Floats:
        return values if self.frame.weights is None else values * self.frame.used_weights()

    def weighted_residuals(self) -> Floats:
        """The residuals times the square roots of the weights."""
        return self.residuals if self.frame.weights is None else self.residuals * np.sqrt(self.frame.used_weights())

    def fitted_without_offset(self) -> Floats:
        fitted = self.block.times(self.projection.prediction)
        return fitted if self.block.absorbed_response is None else fitted + self.block.absorbed_response

    def fitted(self) -> Floats:
        fitted = self.fitted_without_offset()
        if self.frame.offset is not None:
            np.add(fitted, self.frame.offset, out=fitted, where=True if self.frame.used is None else self.frame.used)
        return fitted

    def leverage(self) -> Floats:
        squares, basis = self.projection.q.squared_norms(self), self.projection.basis
        if isinstance(basis, WithinBasis):
            require(basis, "leverage", "This result")
            assert basis.effects is not None
            assert basis.effects.leverages is not None
            squares += basis.effects.leverages.at(self.effect_codes) * (self.frame.used_weights() > 0)
        return self.weighted(squares)

    @property
    def effect_codes(self) -> Sequence[Integers]:
        """For each absorbed factor, the code of each row's level: the same in every block, and any if it is unused."""
        return self.block.effect_codes

    def inestimable(self) -> Mask | None:
        """The rows whose prediction depends on which of the dependent columns were dropped; None at full rank."""
        return _inestimable(self.block, self.projection.null_space_for_rows)

    def model_matrix(self) -> Floats:
        """The columns of X as R would build them, with the rows along the last axis."""
        return self.projection.basis.model_matrix(self.frame)

    def model_matrix_times(self, coefficients: Floats) -> Floats:
        """`X @ coefficients`, for a matrix with a row for each coefficient, with the rows along the last axis."""
        basis = self.projection.basis
        expanded = basis.plan.cell_sums.expand(
            np.concatenate([coefficients, np.zeros((basis.responses, coefficients.shape[1]))])
        )
        return basis.uncentred().block(self.frame).times(expanded)

    def totals(self, multipliers: Floats) -> LinearFunctions:
        """`multipliers @ X`, for a few rows of multipliers: weighted sums of these rows' predictions."""
        return LinearFunctions(self.block.column_totals(multipliers))

    def level_codes(self, variable: int) -> Integers:
        """The position of each row's level, for the factor with this index among the model's variables."""
        return self.block.codes[variable]

    def aligned(self, values: Floats) -> Floats:
        """`values`, whose last axis is the rows, with NaN for those not used."""
        return values if self.frame.used is None else np.where(self.frame.used, values, np.nan)


class PredictionErrors(NamedTuple):
    """The part of a projection that predicts held-out rows. It has no matrix as large as X'X, so many can be kept."""

    basis: Basis
    residual: Reals
    null_space: Floats | None

    def of(
        self, batch: Batch, frame_of: Callable[[Batch], ModelFrame]
    ) -> Iterator[tuple[ModelFrame, Floats, Mask | None]]:
        """For each block: its model frame, each response less its prediction, and the rows that are inestimable."""
        double_double = isinstance(self.residual, DoubleDouble)
        for block in self.basis.blocks(batch, double_double=double_double, frame_of=frame_of):
            frame, inestimable = block.frame, _inestimable(block, self.null_space)
            if isinstance(self.basis, WithinBasis) and self.basis.effects is not None:
                if frame.used is not None and frame.unknown_effects is not None:
                    frame.used = frame.used | frame.unknown_effects
                masks = (inestimable, frame.unknown_effects, self.basis.effects.unconnected(block.effect_codes))
                inestimable = reduce(
                    np.logical_or, [each for each in masks if each is not None], np.zeros(frame.batch.rows, bool)
                )
            yield frame, block.times(self.residual), inestimable


class FittedRows:
    """Applies functions to the fitted rows, block by block. The source raises if they are no longer the same rows.

    For a source on a cluster the functions are pickled, so they should not hold the fit or its source.

    With frequency weights, `map` and `reduce` visit every copy of a row, and `map_once` and `collect` visit one.
    """

    def __init__(self, projection: Projection, source: Source, rows: int) -> None:
        frequency = projection.schema.specification.frequency
        self.source, self._once = every_copy(frequency, source), one_copy(frequency, source)
        self.projection, self.rows = projection, rows
        self.schema, self.in_memory = projection.schema, self.source.in_memory
        self._screened = rows > projection.solution.rows_summed  # else the fit found every row usable
        self._held: list[Rows] = []

    def held_if_few(self) -> FittedRows:
        """These rows, with their blocks built once for every `reduce` if building them would be most of a pass."""
        if self.in_memory and max(self.rows, self.projection.solution.nobs) * self.projection.rank <= _FEW_NUMBERS:
            self._held = list(self.map(lambda rows: rows))
        return self

    def map(self, function: Callable[[Rows], T]) -> Iterator[T]:
        """The result for each block, in row order."""
        return self._map(self.source, function)

    def map_once(self, function: Callable[[Rows], T]) -> Iterator[T]:
        """`map`, with blocks that line up with the data's rows."""
        return self._map(self._once, function)

    def _map(self, source: Source, function: Callable[[Rows], T]) -> Iterator[T]:
        for results in source.map(partial(_map_batch, self.projection, self._screened, function)):
            yield from results

    def reduce(self, function: Callable[[Rows], T], merge: Callable[[T, T], T] = operator.add) -> T:
        """The results for all blocks, merged in row order."""
        if self._held:
            with np.errstate(all="ignore"):
                return reduce(merge, map(function, self._held))
        return self.source.reduce(partial(_reduce_batch, self.projection, self._screened, function, merge), merge)

    def collect(self, function: Callable[[Rows], Floats]) -> Floats:
        """Per-row values for all the input's rows, along the last axis, with NaN where a row is not used."""
        result, start = np.empty(0), 0
        for values in self.map_once(lambda rows: rows.aligned(function(rows))):
            if not start:
                result = np.empty((*values.shape[:-1], self.rows))
            if start + values.shape[-1] > self.rows:  # a cluster checks its rows only at the end of a pass
                raise data_changed()
            result[..., start : start + values.shape[-1]] = values
            start += values.shape[-1]
        if start < self.rows:
            raise data_changed()
        return result


@np.errstate(all="ignore")
def _map_batch(projection: Projection, screened: bool, function: Callable[[Rows], T], batch: Batch) -> list[T]:
    return list(map(function, projection.rows(batch, screened)))


@np.errstate(all="ignore")
def _reduce_batch(
    projection: Projection, screened: bool, function: Callable[[Rows], T], merge: Callable[[T, T], T], batch: Batch
) -> T:
    return reduce(merge, map(function, projection.rows(batch, screened)))
