"""Passes over the rows of a finished fit, for residuals, leverage and all that is made from them."""

from __future__ import annotations

import math
import operator
from collections.abc import Callable, Iterator
from functools import cached_property, partial, reduce
from typing import TypeVar

import numpy as np

from linmod.arrays import Floats, Mask
from linmod.basis.block import Block
from linmod.basis.working_basis import Basis
from linmod.data import Batch, Source
from linmod.design.model_frame import ModelFrame
from linmod.errors import data_changed
from linmod.solver.double_double import DoubleDouble, Real, rounded
from linmod.solver.error_estimate import ROUNDOFF
from linmod.solver.solution import Solution

T = TypeVar("T")

_MOST_NUMBERS_AT_ONCE = 2**21


class Evaluator:
    """A solution in the form that multiplies blocks. It holds no rows, so it can be sent to a cluster."""

    def __init__(self, basis: Basis, solution: Solution) -> None:
        self.basis, self.solution, self.cell_sums = basis, solution, basis.cell_sums
        cancels = ROUNDOFF * solution.error_estimate.scale > 1e-12 * math.sqrt(solution.rss)
        self.double_double = cancels and isinstance(solution.residual_vector, DoubleDouble)

    def _expanded(self, coefficient_vector: Real) -> Real:
        return self.cell_sums.expand(coefficient_vector if self.double_double else rounded(coefficient_vector))

    @cached_property
    def residual(self) -> Real:
        return self._expanded(self.solution.residual_vector)

    @cached_property
    def prediction(self) -> Real:
        return self._expanded(self.solution.prediction_vector)

    @cached_property
    def leverage(self) -> Variance:
        return Variance(self, self.solution.working_root)

    def _scaled_null_space(self, slack_if_empty: float) -> Floats:
        problem, null_space = self.solution.problem, self.solution.null_space
        slack = np.maximum(1e-7 * problem.norms @ np.abs(null_space), self.solution.null_limits)
        # The norms are weighted, and the rows that they are compared with are not.
        scaled: Floats = null_space / np.where(slack > 0, slack / math.sqrt(problem.typical_weight), slack_if_empty)
        return scaled

    @cached_property
    def working_null_space(self) -> Floats:
        """Scaled so that a combination of rows is estimable if its product with each column is below 1 in size."""
        return self._scaled_null_space(1e-8)

    @cached_property
    def null_space(self) -> Floats:
        """The same for single rows, in which nothing cancels: any value in an empty column counts, in any units."""
        expanded: Floats = self.cell_sums.expand(self._scaled_null_space(1e-150))
        return expanded

    def rows(self, frame: ModelFrame) -> Rows:
        return Rows(self, self.basis.block(frame, self.double_double))


class Variance:
    """The squared norm of each row of Z @ `root`."""

    def __init__(self, evaluator: Evaluator, root: Floats) -> None:
        self._root: Floats = evaluator.cell_sums.expand(root)
        # Squaring the root squares its conditioning, but a factor then costs the same with any number of levels.
        by_square = evaluator.cell_sums.indicators and evaluator.solution.error_estimate.conditioning * ROUNDOFF < 1e-10
        self._square = self._root @ self._root.T if by_square else None

    def __call__(self, block: Block) -> Floats:
        if self._square is not None:
            return np.maximum(block.quadratic_form(self._square), 0.0)
        total = np.zeros(block.frame.batch.rows)
        for product in _in_slices(block, self._root):
            total += np.einsum("ij,ij->j", product, product)
        return total


def _in_slices(block: Block, expanded: Floats) -> Iterator[Floats]:
    step = max(_MOST_NUMBERS_AT_ONCE // max(block.frame.batch.rows, 1), 1)
    return (block.times(expanded[:, start : start + step]) for start in range(0, expanded.shape[1], step))


class Rows:
    """A block of rows under a fit. Every per-row value is zero where the row is not used; see `aligned`."""

    def __init__(self, evaluator: Evaluator, block: Block) -> None:
        self.evaluator, self.block, self.frame = evaluator, block, block.frame
        self.schema = evaluator.basis.schema
        self._residuals: Floats | None = None

    @property
    def residuals(self) -> Floats:
        if self._residuals is None:
            self._residuals = self.block.times(self.evaluator.residual)
        return self._residuals

    def weighted(self, values: Floats) -> Floats:
        return values if self.frame.weights is None else values * self.frame.used_weights()

    def weighted_residuals(self) -> Floats:
        """The residuals times the square roots of the weights."""
        return self.residuals if self.frame.weights is None else self.residuals * np.sqrt(self.frame.used_weights())

    def fitted(self) -> Floats:
        fitted = self.block.times(self.evaluator.prediction)
        if self.frame.offset is not None:
            np.add(fitted, self.frame.offset, out=fitted, where=True if self.frame.used is None else self.frame.used)
        return fitted

    def leverage(self) -> Floats:
        return self.weighted(self.evaluator.leverage(self.block))

    def inestimable(self) -> Mask:
        """The rows whose prediction would depend on which of the aliased columns were dropped."""
        outside = np.zeros(self.frame.batch.rows, bool)
        for product in _in_slices(self.block, self.evaluator.null_space):
            outside |= (np.abs(product) > 1).any(axis=0)
        return outside

    def aligned(self, values: Floats) -> Floats:
        """`values`, whose last axis is the rows, with NaN for those not used."""
        return values if self.frame.used is None else np.where(self.frame.used, values, np.nan)


class Scanner:
    """Applies functions to the fitted rows, block by block. The source raises if they are no longer the same rows.

    For a source on a cluster the functions are pickled, so they should not hold the fit or its source.
    """

    def __init__(self, evaluator: Evaluator, source: Source, rows: int) -> None:
        self.evaluator, self.source, self.rows = evaluator, source, rows
        self.schema, self.in_memory = evaluator.basis.schema, source.in_memory
        self._screened = rows > evaluator.solution.problem.rows  # else the fit found every row usable

    def map(self, function: Callable[[Rows], T]) -> Iterator[T]:
        """The result for each block, in row order."""
        for results in self.source.map(partial(_visit, self.evaluator, self._screened, function, None)):
            yield from results

    def reduce(self, function: Callable[[Rows], T], merge: Callable[[T, T], T] = operator.add) -> T:
        visit = partial(_visit, self.evaluator, self._screened, function, merge)
        merged: T = self.source.reduce(visit, partial(_merge_visits, merge))[0]
        return merged

    def collect(self, function: Callable[[Rows], Floats]) -> Floats:
        """Per-row values for all the input's rows, along the last axis, with NaN where a row is not used."""
        result, start = np.empty(0), 0
        for values in self.map(lambda rows: rows.aligned(function(rows))):
            if not start:
                result = np.empty((*values.shape[:-1], self.rows))
            if start + values.shape[-1] > self.rows:  # a cluster checks its rows only at the end of a pass
                raise data_changed()
            result[..., start : start + values.shape[-1]] = values
            start += values.shape[-1]
        if start < self.rows:
            raise data_changed()
        return result


def _visit(
    evaluator: Evaluator, screened: bool, function: Callable[[Rows], T], merge: Callable[[T, T], T] | None, batch: Batch
) -> list[T]:
    basis, results = evaluator.basis, []
    with np.errstate(all="ignore"):
        for part in basis.parts(batch):
            rows = evaluator.rows(basis.schema.frame(part, screened))
            results.append(function(rows))
            if merge:
                results = [reduce(merge, results)]
    return results


def _merge_visits(merge: Callable[[T, T], T], left: list[T], right: list[T]) -> list[T]:
    return [merge(left[0], right[0])]
