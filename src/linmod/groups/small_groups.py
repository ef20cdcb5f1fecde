"""The estimates of many small, well-conditioned groups at once.

Fitting a small group is nearly all overhead, so here the working columns are built for many groups together, and
their cross-products are solved as one stack.
"""

from __future__ import annotations

from collections.abc import Iterator
from functools import partial
from itertools import combinations_with_replacement, pairwise
from typing import Any

import numpy as np

from linmod.arrays import Floats, Integers, Mask
from linmod.basis.working_basis import Basis, BasisPlan, plan_of
from linmod.data.memory import MemorySource, gather
from linmod.data.parallel import map_ordered
from linmod.design.factor_coding import learn_codings
from linmod.design.model_frame import FrameBuilder, ModelFrame
from linmod.design.schema import Schema, shared_schema
from linmod.design.specification import Specification
from linmod.errors import LinmodError
from linmod.groups.estimates import Estimates
from linmod.groups.relearning import can_relearn, relearn
from linmod.groups.stacked import MOST_COLUMNS, over_leverage, robust_kind, suits_a_stack, vouched_estimates
from linmod.solver.double_double import rounded
from linmod.solver.problem import Observations
from linmod.solver.solution import Solutions, solve_each
from linmod.vcov.hc import HeteroscedasticityConsistent

FEWEST_GROUPS = 16  # fewer do not repay the pass that finds their common schema
_FEWEST_WITH_SAME_LEVELS = 4  # among the groups that lack some level
_MOST_ROWS = 16_384  # in a group: beyond that, the overhead no longer counts
_ROWS_AT_ONCE, _GROUPS_AT_ONCE = 65_536, 1024
_SAMPLE_ROWS = 15  # of each group, to find its centres
_PRODUCTS_FOR_BLAS = 4000  # a group with so many products to sum repays a matrix product of its own


def group_estimates(specification: Specification, source: MemorySource, bounds: Integers) -> list[Estimates]:
    """The estimates of the groups that need no special care. Group i has the rows `bounds[i]` to `bounds[i + 1]`."""
    if len(bounds) <= FEWEST_GROUPS or not suits_a_stack(specification):
        return []
    stacks, has_level = _with_all_levels(specification, source, bounds)
    # A group that lacks a level has other columns, which it shares with the groups that lack the same levels.
    lacking = np.flatnonzero(~has_level.all(axis=1))
    if len(lacking) >= _FEWEST_WITH_SAME_LEVELS:
        _, patterns, counts = np.unique(has_level[lacking], axis=0, return_inverse=True, return_counts=True)
        for pattern in np.flatnonzero(counts >= _FEWEST_WITH_SAME_LEVELS):
            groups = lacking[patterns.ravel() == pattern]
            found, _ = _with_all_levels(specification, *_only(groups, source, bounds))
            stacks += [each.renumbered(groups) for each in found]
    return stacks


def _only(groups: Integers, source: MemorySource, bounds: Integers) -> tuple[MemorySource, Integers]:
    """The rows of some groups, and their bounds."""
    sizes = np.diff(bounds)[groups]
    ends = sizes.cumsum()
    rows = np.arange(ends[-1]) + (bounds[groups + 1] - ends).repeat(sizes)
    columns = {name: gather(column, rows) for name, column in source.stored.items()}
    return MemorySource(columns, source.kinds, len(rows)), np.r_[0, ends]


def _with_all_levels(
    specification: Specification, source: MemorySource, bounds: Integers
) -> tuple[list[Estimates], Mask]:
    """The estimates of the groups that have every level in `source`, and which of the levels each group has."""
    schema = _common_schema(specification, source)
    levels = sum(len(coding.levels) for coding in schema.codings.values()) if schema else 0
    stacks, has_level = [], np.ones((len(bounds) - 1, levels), bool)
    if schema:
        runs = list(_runs(bounds))
        work = partial(_estimate_run, specification, schema, source, bounds)
        for run, found in zip(runs, map_ordered(work, runs), strict=True):
            if found:
                stacks.append(found[0])
                has_level[run.start : run.stop] = found[1]
    return stacks, has_level


def _common_schema(specification: Specification, source: MemorySource) -> Schema | None:
    """The schema of every group that has all the levels, if there is one such and it suits a stack."""
    try:
        builder = FrameBuilder.learn(specification, source)
        codings = learn_codings(builder, source)
        if sum(len(coding.levels) for coding in codings) > MOST_COLUMNS or not can_relearn(specification, builder):
            return None
        schema = shared_schema(builder, codings)
    except LinmodError:
        return None  # each group's own fit will say whether the fault is in its rows
    return schema if 0 < len(schema.names) <= MOST_COLUMNS and plan_of(schema).centring.triangular else None


def _runs(bounds: Integers) -> Iterator[range]:
    """Neighbouring small groups that make a block together."""
    count = len(bounds) - 1
    first = 0
    for large in [*np.flatnonzero(np.diff(bounds) > _MOST_ROWS).tolist(), count]:
        while first < large:
            fitting = int(bounds.searchsorted(bounds[first] + _ROWS_AT_ONCE, "right")) - 1
            stop = min(max(fitting, first + 1), first + _GROUPS_AT_ONCE, large)
            yield range(first, stop)
            first = stop
        first = large + 1


@np.errstate(all="ignore")
def _estimate_run(
    specification: Specification, schema: Schema, source: MemorySource, all_bounds: Integers, groups: range
) -> tuple[Estimates, Mask] | None:
    bounds = all_bounds[groups.start : groups.stop + 1]
    try:
        frame = schema.frame(source.batch(int(bounds[0]), int(bounds[-1])))
    except LinmodError:
        return None
    bounds = bounds - bounds[0]
    starts, sizes, plan = bounds[:-1], np.diff(bounds), plan_of(schema)
    is_fit = relearn(specification, schema.builder, frame, bounds)
    centres = _centres(plan, frame, bounds)
    by_row: Any = centres.repeat(sizes, axis=1)  # each row has its group's centres
    block = Basis(plan, by_row).block(frame)
    has_level = _levels_present(schema, block.codes, frame.used, sizes)
    columns = rounded(block.all_dense().dense if schema.codings or not schema.terms.intercept else block.dense)
    if len(columns) != plan.cell_sums.size:  # a column is repeated, so every group has an aliased one
        return None
    counted, log_weights = frame.used, np.zeros(len(sizes))
    if frame.weights is not None:
        weights = frame.used_weights()
        columns *= np.sqrt(weights)
        counted = weights > 0
        log_weights = np.add.reduceat(np.log(np.where(counted, weights, 1.0)), starts)
    rows = sizes if counted is None else np.add.reduceat(counted, starts, dtype=np.intp)

    grams = _grams(columns, bounds)
    grams[~(is_fit & has_level.all(axis=1))] = np.nan
    solutions = solve_each(Basis(plan, list(centres)).problem(grams, Observations(summed=rows, sample_size=rows)))
    kind = robust_kind(specification)
    meats = None if kind is None else _meats(kind, solutions, columns, bounds)
    return vouched_estimates(schema, np.arange(groups.start, groups.stop), solutions, log_weights, meats), has_level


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

    def combined(multipliers: Floats) -> Floats:
        """The sum of the first columns, each times its own group's multiplier."""
        total: Floats = np.einsum("jn,jn->n", multipliers.T.repeat(sizes, axis=1), columns[: multipliers.shape[1]])
        return total

    residuals = combined(rounded(solutions.residual_vector))
    if kind.leverage_power:
        root = solutions.working_root  # upper triangular
        leverage = np.sum([combined(root[:, : j + 1, j]) ** 2 for j in range(solutions.rank)], axis=0)
        residuals = np.sqrt(over_leverage(residuals**2, leverage, kind))
    scores = columns[:-1]
    scores *= residuals
    return _grams(scores, bounds)


def _levels_present(schema: Schema, codes: dict[int, Integers], used: Mask | None, sizes: Integers) -> Mask:
    """For each group, whether each level of each factor occurs in the rows that it uses."""
    count = len(sizes)
    present = [np.ones((count, 0), bool)]
    for index, coding in schema.codings.items():
        levels = len(coding.levels)
        cells = np.arange(0, count * levels, levels).repeat(sizes) + codes[index]
        present.append(np.bincount(cells, used, count * levels).reshape(count, levels) > 0)
    return np.hstack(present)
