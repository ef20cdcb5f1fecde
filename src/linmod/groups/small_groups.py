"""The estimates of many small, well-conditioned groups at once.

Fitting a small group is nearly all overhead, so here the working columns are built for many groups together, and
their cross-products are solved as one stack. Nothing is refined and no rank is decided: a group for which either
might be needed is fitted on its own, as is every model that the user asks for by its key.
"""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from functools import partial
from itertools import pairwise
from typing import NamedTuple

import numpy as np

from linmod.arrays import Floats, Integers, Mask
from linmod.basis.block import Block
from linmod.basis.working_basis import Basis, BasisPlan, plan_of
from linmod.data.memory import MemorySource
from linmod.data.parallel import map_ordered
from linmod.design.factor_coding import learn_codings
from linmod.design.model_frame import FrameBuilder, ModelFrame
from linmod.design.schema import Schema, shared_schema
from linmod.design.specification import Specification
from linmod.errors import LinmodError
from linmod.solver import accuracy
from linmod.solver.double_double import rounded
from linmod.solver.problem import Observations
from linmod.solver.rank import nearly_aliased
from linmod.solver.solution import Solutions, solve_each
from linmod.vcov import kind_of

_FEWEST_GROUPS = 16  # fewer do not repay the pass that finds their common schema
_MOST_COLUMNS = 48  # with more, LAPACK on each group is faster than elimination on the stack
_MOST_ROWS = 16_384  # in a group: beyond that, the overhead no longer counts
_ROWS_AT_ONCE, _GROUPS_AT_ONCE = 65_536, 1024
_SAMPLE_ROWS = 15  # of each group, to find its centres
_LEAST_NORM, _MOST_NORM = 1e-100, 1e100  # beyond these a column may need rescaling, which a stack does not do


class Estimates(NamedTuple):
    """All that `tidy` needs of a model."""

    names: tuple[str, ...]
    coefficients: Floats
    errors: Floats
    df: int
    notes: tuple[str, ...] = ()


def easy_estimates(specification: Specification, source: MemorySource, bounds: Sequence[int]) -> dict[int, Estimates]:
    """The estimates of each group that needs no special care, by its number.

    Group i has the rows of `source` from `bounds[i]` to `bounds[i + 1]`.
    """
    schema = _common_schema(specification, source) if len(bounds) > _FEWEST_GROUPS else None
    if schema is None:
        return {}
    work = partial(_estimate_run, schema, source, np.array(bounds))
    return {group: found for run in map_ordered(work, _runs(bounds)) for group, found in run}


def _common_schema(specification: Specification, source: MemorySource) -> Schema | None:
    """The schema of every group that has all the levels, if there is one such and it suits a stack."""
    options = specification.options
    if specification.learns or specification.frequency or specification.absorbed or kind_of(options).robust:
        return None
    try:
        builder = FrameBuilder.learn(specification, source)
        codings = learn_codings(builder, source)
        if sum(len(coding.levels) for coding in codings) > _MOST_COLUMNS:
            return None
        schema = shared_schema(builder, codings)
    except LinmodError:
        return None  # each group's own fit will say whether the fault is in its rows
    return schema if 0 < len(schema.names) <= _MOST_COLUMNS and plan_of(schema).centring.triangular else None


def _runs(bounds: Sequence[int]) -> Iterator[range]:
    """Neighbouring small groups that make a block together."""
    first = 0
    for group, (start, stop) in enumerate(pairwise(bounds)):
        is_large = stop - start > _MOST_ROWS
        if is_large or stop - bounds[first] > _ROWS_AT_ONCE or group - first == _GROUPS_AT_ONCE:
            if group > first:
                yield range(first, group)
            first = group + 1 if is_large else group
    if rest := range(first, len(bounds) - 1):
        yield rest


@np.errstate(all="ignore")
def _estimate_run(
    schema: Schema, source: MemorySource, all_bounds: Integers, groups: range
) -> list[tuple[int, Estimates]]:
    bounds = all_bounds[groups.start : groups.stop + 1]
    try:
        frame = schema.frame(source.batch(int(bounds[0]), int(bounds[-1])))
    except LinmodError:
        return []
    bounds = bounds - bounds[0]
    plan = plan_of(schema)
    centres = _centres(plan, frame, bounds)
    block = Basis(plan, list(centres.repeat(np.diff(bounds), axis=1))).block(frame)  # each row has its group's centres
    basis = Basis(plan, list(centres))
    weights = None if frame.weights is None else frame.used_weights()
    grams = np.array([_gram(basis, block, weights, slice(*ends)) for ends in pairwise(bounds.tolist())])
    counted = frame.used if weights is None else weights > 0
    rows = np.diff(bounds) if counted is None else np.add.reduceat(counted, bounds[:-1], dtype=np.intp)

    solutions = solve_each(basis.problem(grams, Observations(summed=rows, sample_size=rows)))
    easy = np.flatnonzero(_need_no_care(solutions) & _have_all_levels(schema, block, bounds)).tolist()
    coefficients, errors, df = solutions.coefficients, solutions.standard_errors, solutions.df_residual.tolist()
    return [(groups[i], Estimates(schema.names, coefficients[i], errors[i], df[i])) for i in easy]


def _need_no_care(solutions: Solutions) -> Mask:
    """The fits that a separate fit would accept as they are, with nothing to rescale, rescue or warn of."""
    problem = solutions.problem
    sizes = np.column_stack([problem.norms, solutions.unscaled_errors])
    in_range = ((sizes > _LEAST_NORM) & (sizes < _MOST_NORM)).all(axis=1)
    has_clear_rank = ~nearly_aliased(problem, solutions.error_estimate).any(axis=1)
    easy: Mask = accuracy.are_accurate(solutions) & has_clear_rank & in_range & (solutions.rss > 0)
    return easy


def _centres(plan: BasisPlan, frame: ModelFrame, bounds: Integers) -> Floats:
    """For the response and each base column, and for each group, the median of a few of its finite values."""
    rows = bounds[:-1, None] + np.diff(bounds)[:, None] * np.arange(_SAMPLE_ROWS) // _SAMPLE_ROWS
    sample = np.array([values[rows] for values in plan.base_values(frame)], np.float64)
    finite = np.isfinite(sample)
    ordered = np.sort(np.where(finite, sample, np.nan))
    medians: Floats = np.nan_to_num(np.take_along_axis(ordered, finite.sum(-1, keepdims=True) // 2, -1)[..., 0])
    return medians


def _gram(basis: Basis, block: Block, weights: Floats | None, rows: slice) -> Floats:
    """The cross-products of one group's working columns."""
    sums = block.select_rows(rows).cross_products(None if weights is None else weights[rows])
    return rounded(basis.working_gram(*sums))


def _have_all_levels(schema: Schema, block: Block, bounds: Integers) -> Mask:
    """The groups in which every level of every factor occurs, so that they have the common schema."""
    count = len(bounds) - 1
    complete = np.ones(count, bool)
    for index, codes in block.codes.items():
        levels = len(schema.codings[index].levels)
        cells = np.arange(0, count * levels, levels).repeat(np.diff(bounds)) + codes
        complete &= np.bincount(cells, block.frame.used, count * levels).reshape(count, levels).all(axis=1)
    return complete
