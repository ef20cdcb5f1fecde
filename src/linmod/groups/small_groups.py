"""The estimates of many small groups at once.

Fitting a small group is nearly all overhead, so here the working columns are built for many groups together, and
their cross-products are solved as one stack.
"""

from __future__ import annotations

from collections.abc import Iterator
from functools import partial

import numpy as np

from linmod.arrays import Integers, Mask
from linmod.basis.working_basis import plan_of
from linmod.data.memory import MemorySource, gather
from linmod.data.parallel import map_ordered
from linmod.design.factor_coding import learn_codings
from linmod.design.model_frame import FrameBuilder
from linmod.design.schema import Schema, shared_schema
from linmod.design.specification import Specification
from linmod.errors import LinmodError
from linmod.groups.estimates import Estimates
from linmod.groups.group_stack import GroupStack
from linmod.groups.relearning import can_relearn
from linmod.groups.stacked import MOST_COLUMNS, suits_a_stack

FEWEST_GROUPS = 16  # fewer do not repay the pass that finds their common schema
_FEWEST_ALIKE = 4  # among the groups that the first stack does not serve
_MOST_ROWS = 16_384  # in a group: beyond that, the overhead no longer counts
_ROWS_AT_ONCE, _GROUPS_AT_ONCE = 65_536, 1024


def group_estimates(specification: Specification, source: MemorySource, bounds: Integers) -> list[Estimates]:
    """The estimates of the groups that need no special care. Group i has the rows `bounds[i]` to `bounds[i + 1]`."""
    if len(bounds) <= FEWEST_GROUPS or not suits_a_stack(specification):
        return []
    stacks, has_level = _with_all_levels(specification, source, bounds)
    # A group that lacks a level has other columns, which it shares with the groups that lack the same levels.
    lacking = np.flatnonzero(~has_level.all(axis=1))
    for groups in _alike(lacking, has_level[lacking]):
        found, _ = _with_all_levels(specification, *_only(groups, source, bounds))
        stacks += [each.renumbered(groups) for each in found]
    return stacks


def _alike(groups: Integers, patterns: Mask) -> list[Integers]:
    """The sets of groups that have the same row of `patterns`, and are enough to make a stack."""
    if len(groups) < _FEWEST_ALIKE:
        return []
    _, kinds, counts = np.unique(patterns, axis=0, return_inverse=True, return_counts=True)
    return [groups[kinds.ravel() == kind] for kind in np.flatnonzero(counts >= _FEWEST_ALIKE)]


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
                stacks += found[0]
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
) -> tuple[list[Estimates], Mask] | None:
    """Groups that the plain solution does not serve are stacked again, refined and without their aliased columns."""
    numbers, bounds = np.arange(groups.start, groups.stop), all_bounds[groups.start : groups.stop + 1]
    try:
        stack = GroupStack(specification, schema, source.batch(int(bounds[0]), int(bounds[-1])), bounds - bounds[0])
    except LinmodError:
        return None
    if stack.repeats_a_column:
        return None
    found = [stack.estimates(numbers)]
    left = np.setdiff1d(np.flatnonzero(np.isfinite(stack.grams).all(axis=(1, 2))), found[0].numbers - groups.start)
    # A variable that is constant in a group is a column of zeros there, so such groups are likely to alias alike.
    for alike in _alike(left, stack.grams[left].diagonal(0, 1, 2) == 0):
        if len(kept := stack.likely_kept(alike)):
            own, own_bounds = _only(numbers[alike], source, all_bounds)
            again = GroupStack(specification, schema, own.batch(0, own.rows), own_bounds)
            found.append(again.refined_estimates(numbers[alike], kept))
    return found, stack.has_level
