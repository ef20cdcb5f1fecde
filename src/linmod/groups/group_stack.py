"""Some small groups as one block of working columns, and one stack of least-squares problems."""

from __future__ import annotations

from dataclasses import replace
from itertools import combinations_with_replacement, pairwise
from typing import Any

import numpy as np

from linmod.arrays import Floats, Integers, Mask
from linmod.basis.block import Block
from linmod.basis.working_basis import Basis, BasisPlan, plan_of
from linmod.data import Batch
from linmod.design.model_frame import ModelFrame
from linmod.design.schema import Schema
from linmod.design.specification import Specification
from linmod.groups.estimates import Estimates
from linmod.groups.relearning import relearn
from linmod.groups.stacked import corrected, in_range, over_leverage, robust_kind, vouched_estimates
from linmod.solver.cholesky import factorise
from linmod.solver.double_double import Reals, rounded
from linmod.solver.problem import Observations, Problem
from linmod.solver.rank import RESOLUTION
from linmod.solver.responses import column_norms
from linmod.solver.solution import Solutions, solve_each
from linmod.vcov.hc import HeteroscedasticityConsistent

_SAMPLE_ROWS = 15  # of each group, to find its centres
_NOTHING = 1e-11  # a remainder over its centred column, far under any that the rank rule would keep
_PRODUCTS_FOR_BLAS = 4000  # a group with so many products to sum repays a matrix product of its own


class GroupStack:
    """Group i has the rows `bounds[i]` to `bounds[i + 1]` of the batch. A stack gives its estimates only once."""

    def __init__(self, specification: Specification, schema: Schema, batch: Batch, bounds: Integers) -> None:
        self._schema, self._plan, self._kind = schema, plan_of(schema), robust_kind(specification)
        self._bounds, self._sizes, starts = bounds, np.diff(bounds), bounds[:-1]
        self._frame = frame = schema.frame(batch)
        is_fit = relearn(specification, schema.builder, frame, bounds)
        self._centres = _centres(self._plan, frame, bounds)
        by_row: Any = self._centres.repeat(self._sizes, axis=1)  # each row has its group's centres
        block = Basis(self._plan, by_row).block(frame)
        self.has_level = _levels_present(schema, block.codes, frame.used, self._sizes)
        self._columns = self._weighted(rounded(self._every_column(block)))
        self.repeats_a_column = len(self._columns) != self._plan.cell_sums.size

        counted, self._log_weights = frame.used, np.zeros(len(starts))
        if frame.weights is not None:
            counted = frame.used_weights() > 0
            self._log_weights = np.add.reduceat(np.log(np.where(counted, frame.used_weights(), 1.0)), starts)
        rows = self._sizes if counted is None else np.add.reduceat(counted, starts, dtype=np.intp)
        self._observations = Observations(summed=rows, sample_size=rows)
        self.grams = _grams(self._columns, bounds)
        self.grams[~(is_fit & self.has_level.all(axis=1))] = np.nan

    def estimates(self, numbers: Integers) -> Estimates:
        """Those of the groups that one solution from the cross-products serves."""
        return self._vouched(numbers, solve_each(self._problem()), self._columns)

    def likely_kept(self, groups: Integers) -> Integers:
        """The columns that are not aliased in the largest of these groups, to judge by its cross-products."""
        gram = self.grams[groups[self._observations.summed[groups].argmax()]]
        return factorise(gram, RESOLUTION * column_norms(gram)[:-1]).kept

    def refined_estimates(self, numbers: Integers, kept: Integers) -> Estimates:
        """Those of the groups in which just the columns that are not `kept` are aliased, however close the fit.

        A first solution's residuals are formed with 32 digits, and fitted in turn. Rounding then reaches the
        estimates in proportion to the residuals, and not to the response.
        """
        whole, chosen = self._problem(), np.append(kept, -1)
        gram, from_model = (rounded(matrix)[:, chosen[:, None], chosen] for matrix in (whole.gram, whole.from_model))
        problem = replace(whole, gram=gram, from_model=from_model, degrees=whole.degrees[chosen])
        first = solve_each(problem)
        is_served = self._are_aliased(whole, kept, first)

        columns = self._columns[chosen]
        columns[-1] = self._residuals(kept, first.coefficients)
        gram = _grams(columns, self._bounds)
        gram[~is_served] = np.nan
        from_model[:, :-1, -1] = 0.0  # the residuals are not centred
        second = solve_each(replace(problem, gram=gram, from_model=from_model))
        return self._vouched(numbers, corrected(second, first.coefficients, first.effects), columns, kept)

    def _problem(self) -> Problem:
        return Basis(self._plan, list(self._centres)).problem(self.grams, self._observations)

    def _vouched(
        self, numbers: Integers, solutions: Solutions, columns: Floats, kept: Integers | None = None
    ) -> Estimates:
        meats = None if self._kind is None else _meats(self._kind, solutions, columns, self._bounds)
        return vouched_estimates(self._schema, numbers, solutions, self._log_weights, meats, kept)

    def _every_column(self, block: Block) -> Reals:
        return block.all_dense().dense if self._schema.codings or not self._schema.terms.intercept else block.dense

    def _weighted(self, columns: Floats) -> Floats:
        if self._frame.weights is not None:
            columns *= np.sqrt(self._frame.used_weights())
        return columns

    def _residuals(self, kept: Integers, coefficients: Floats) -> Floats:
        """They come from the model's own columns, so that the coefficients need no mapping, which would round them."""
        uncentred = Basis(self._plan, [0.0] * len(self._centres))
        columns = self._every_column(uncentred.block(self._frame, double_double=True))
        residuals = columns[-1]
        for column, coefficient in zip(kept.tolist(), coefficients.T, strict=True):
            residuals = residuals - columns[column] * coefficient.repeat(self._sizes)
        return self._weighted(rounded(residuals))

    def _are_aliased(self, whole: Problem, kept: Integers, solutions: Solutions) -> Mask:
        """For each group, whether its rows show that the earlier `kept` columns leave nothing of each other one."""
        confirmed, starts = np.ones(len(self._sizes), bool), self._bounds[:-1]
        for column in np.delete(np.arange(len(self._columns) - 1), kept):
            earlier = kept[kept < column]
            root = solutions.working_root[:, : len(earlier), : len(earlier)]
            multiples = (root @ (root.mT @ self.grams[:, earlier, column, None]))[..., 0]
            remainder = self._columns[column] - _combined(self._columns[earlier], multiples, self._sizes)
            norms = whole.norms[:, column]
            is_zero = ~np.logical_or.reduceat(self._columns[column] != 0, starts) & (whole.degrees[column] < 2)
            is_explained = np.add.reduceat(remainder**2, starts) <= (min(_NOTHING, whole.tolerance / 100) * norms) ** 2
            # A column that was centred by way of this one would be another column without it.
            centres_another = rounded(whole.from_model)[:, column, np.append(kept, -1)].any(axis=1)
            confirmed &= (is_zero | (is_explained & in_range(norms))) & ~centres_another
        return confirmed


def _centres(plan: BasisPlan, frame: ModelFrame, bounds: Integers) -> Floats:
    """For the response and each base column, and for each group, the median of a few of its finite values."""
    rows = bounds[:-1, None] + np.diff(bounds)[:, None] * np.arange(_SAMPLE_ROWS) // _SAMPLE_ROWS
    sample = np.array([values.take(rows) for values in plan.base_values(frame)], np.float64)
    finite = np.isfinite(sample)
    if finite.all():
        return np.sort(sample)[..., _SAMPLE_ROWS // 2]
    ordered = np.sort(np.where(finite, sample, np.nan))
    medians: Floats = np.nan_to_num(np.take_along_axis(ordered, finite.sum(-1, keepdims=True) // 2, -1)[..., 0])
    return medians


def _grams(columns: Floats, bounds: Integers) -> Floats:
    """The cross-products of each group's rows of `columns`, which has a variable in each array row."""
    (width, rows), count = columns.shape, len(bounds) - 1
    if width * (width + 1) // 2 * rows > _PRODUCTS_FOR_BLAS * count:
        parts = (columns[:, start:stop] for start, stop in pairwise(bounds.tolist()))
        return np.array([part @ part.T for part in parts])
    grams, products = np.empty((count, width, width)), np.empty(rows)
    for i, j in combinations_with_replacement(range(width), 2):
        grams[:, i, j] = grams[:, j, i] = np.add.reduceat(np.multiply(columns[i], columns[j], products), bounds[:-1])
    return grams


def _meats(kind: HeteroscedasticityConsistent, solutions: Solutions, columns: Floats, bounds: Integers) -> Floats:
    """Each group's cross-products, weighted by its squared residuals. `columns` is of no further use."""
    sizes = np.diff(bounds)
    residuals = _combined(columns, rounded(solutions.residual_vector), sizes)
    if kind.leverage_power:
        root = solutions.working_root  # upper triangular
        leverage = np.sum([_combined(columns, root[:, : j + 1, j], sizes) ** 2 for j in range(solutions.rank)], axis=0)
        residuals = np.sqrt(over_leverage(residuals**2, leverage, kind))
    scores = columns[:-1]
    scores *= residuals
    return _grams(scores, bounds)


def _combined(columns: Floats, multipliers: Floats, sizes: Integers) -> Floats:
    """The sum of the first columns, each times its own group's multiplier."""
    total: Floats = np.einsum("jn,jn->n", multipliers.T.repeat(sizes, axis=1), columns[: multipliers.shape[1]])
    return total


def _levels_present(schema: Schema, codes: dict[int, Integers], used: Mask | None, sizes: Integers) -> Mask:
    """For each group, whether each level of each factor occurs in the rows that it uses."""
    count = len(sizes)
    present = [np.ones((count, 0), bool)]
    for index, coding in schema.codings.items():
        levels = len(coding.levels)
        cells = np.arange(0, count * levels, levels).repeat(sizes) + codes[index]
        present.append(np.bincount(cells, used, count * levels).reshape(count, levels) > 0)
    return np.hstack(present)
