"""The estimates of many small, well-conditioned groups at once.

Fitting a small group is nearly all overhead, so here the engine's blocks are built for many groups together, and
their cross-products are factored as one stack. Nothing is refined and no rank is decided: a group for which either
might be needed is left to the engine, as is every model that the user asks for by its key.
"""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from functools import partial
from itertools import pairwise
from typing import NamedTuple

import numpy as np

from linmod.arrays import Floats, Integers, Mask
from linmod.basis.block import Block
from linmod.basis.working_basis import Basis, plan_of
from linmod.data.memory import MemorySource
from linmod.data.parallel import map_ordered
from linmod.design.contrasts import learn_codings
from linmod.design.model_frame import FrameBuilder, ModelFrame
from linmod.design.schema import Schema, shared_schema
from linmod.design.specification import Specification
from linmod.errors import LinmodError
from linmod.fitting.cross_products import CrossProducts
from linmod.fitting.estimation import tolerances
from linmod.solver.error_estimate import ROUNDOFF
from linmod.solver.rank import RESOLUTION

_FEWEST_GROUPS = 16
_MOST_COLUMNS = 48
_MOST_ROWS = 16_384  # in a group: beyond that, the overhead no longer counts
_ROWS_AT_ONCE, _GROUPS_AT_ONCE = 65_536, 1024
_SAMPLE_ROWS = 15
_SAFE_NORMS = 1e-100, 1e100


class Estimates(NamedTuple):
    """All that `tidy` needs of a model."""

    names: tuple[str, ...]
    coefficients: Floats
    errors: Floats
    df: int
    notes: tuple[str, ...] = ()


def easy_estimates(specification: Specification, source: MemorySource, bounds: Sequence[int]) -> dict[int, Estimates]:
    """Those of the easy groups, by number. Group i has the rows of `source` from `bounds[i]` to `bounds[i + 1]`."""
    schema = _common_schema(specification, source) if len(bounds) > _FEWEST_GROUPS else None
    if schema is None:
        return {}
    work = partial(_estimate_run, schema, source, np.array(bounds))
    return {group: found for run in map_ordered(work, _runs(bounds)) for group, found in run}


def _common_schema(specification: Specification, source: MemorySource) -> Schema | None:
    """That of each group with all the levels, if the groups have one in common that suits a stack."""
    options = specification.options
    if specification.learns or options.cluster or options.se != "classical":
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
            yield from [range(first, group)] * (group > first)
            first = group + is_large
    yield from [range(first, len(bounds) - 1)] * (len(bounds) - 1 > first)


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
    centres = _centres(schema, frame, bounds)
    block = Basis(plan_of(schema), list(centres.repeat(np.diff(bounds), axis=1))).block(frame)  # a shift for each row
    weights = None if frame.weights is None else frame.used_weights()
    grams = np.array([_gram(block, weights, slice(*ends)) for ends in pairwise(bounds.tolist())])
    from_model = np.array([plan_of(schema).centring.from_model(own, False) for own in centres.T.tolist()])
    counted = frame.used if weights is None else weights > 0
    rows = np.diff(bounds) if counted is None else np.add.reduceat(counted, bounds[:-1], dtype=np.intp)

    coefficients, errors, easy = _solve_stack(schema, grams, from_model, rows)
    easy &= _have_all_levels(schema, block, bounds)
    df = (rows - len(schema.names)).tolist()
    found = np.flatnonzero(easy).tolist()
    return [(groups[i], Estimates(schema.names, coefficients[i], errors[i], df[i])) for i in found]


def _centres(schema: Schema, frame: ModelFrame, bounds: Integers) -> Floats:
    """For each atom and group, the median of the finite ones among a few of its values."""
    rows = bounds[:-1, None] + np.diff(bounds)[:, None] * np.arange(_SAMPLE_ROWS) // _SAMPLE_ROWS
    assert frame.response is not None
    response = frame.response[rows] if frame.offset is None else frame.response[rows] - frame.offset[rows]
    sample = np.array(
        [
            response,
            *(frame.base_column(base_column)[rows] for base_column in plan_of(schema).centring.base_columns[1:]),
        ],
        np.float64,
    )
    finite = np.isfinite(sample)
    ordered = np.sort(np.where(finite, sample, np.nan))
    medians: Floats = np.nan_to_num(np.take_along_axis(ordered, finite.sum(-1, keepdims=True) // 2, -1)[..., 0])
    return medians


def _gram(block: Block, weights: Floats | None, rows: slice) -> Floats:
    part = Block(
        block.cell_sums, block.frame, block.dense[:, rows], {i: codes[rows] for i, codes in block.codes.items()}
    )
    gram: Floats = CrossProducts(*part.cross_products(None if weights is None else weights[rows])).gram(block.cell_sums)
    return gram


def _have_all_levels(schema: Schema, block: Block, bounds: Integers) -> Mask:
    count = len(bounds) - 1
    complete = np.ones(count, bool)
    for index, codes in block.codes.items():
        levels = len(schema.codings[index].levels)
        cells = np.arange(0, count * levels, levels).repeat(np.diff(bounds)) + codes
        complete &= np.bincount(cells, block.frame.used, count * levels).reshape(count, levels).all(axis=1)
    return complete


def _solve_stack(schema: Schema, grams: Floats, from_model: Floats, rows: Integers) -> tuple[Floats, Floats, Mask]:
    """Each group's coefficients and standard errors, and whether `solver.error_estimate` would have nothing against them."""
    size = len(schema.names)
    # As in `solver.cholesky`, the row operations that give R turn an identity beside it into R's inverse.
    work = np.concatenate([grams, np.broadcast_to(np.eye(size + 1, size), (len(grams), size + 1, size))], axis=2)
    for j in range(size):
        work[:, j] /= np.sqrt(work[:, j, j, None])
        work[:, j + 1 :] -= work[:, j, j + 1 : size + 1, None] * work[:, j, None]
    inverse, effects, rss = work[:, :size, size + 1 :].mT, work[:, :size, size], work[:, size, size]
    coefficient_vector = np.column_stack([-np.vecdot(inverse, effects[:, None]), np.ones(len(grams))])
    coefficients = -np.vecdot(from_model[:, :size], coefficient_vector[:, None])
    root = from_model[:, :size, :size] @ inverse
    unscaled = np.linalg.norm(root, axis=2)
    errors = unscaled * np.sqrt(rss / (rows - size))[:, None]

    norms = np.sqrt(grams.diagonal(axis1=1, axis2=2))
    scale = np.linalg.norm(norms * coefficient_vector, axis=1)
    sensitivities = np.linalg.norm(root @ (inverse.mT * norms[:, None, :size]), axis=2)
    in_estimates = ROUNDOFF * scale * (sensitivities / np.maximum(np.abs(coefficients), errors)).max(axis=1)
    in_variances = ROUNDOFF * np.maximum(scale**2 / rss, (sensitivities / unscaled).max(axis=1) ** 2)
    # No column may come near to being aliased by R's rule, or to being lost in the rounding of the cross-products.
    norm_bounds = (norms[:, None] @ np.abs(from_model))[:, 0]
    floors = np.maximum(schema.options.tol * norm_bounds, RESOLUTION * norms)[:, :size]
    is_clear = np.linalg.norm(floors[:, :, None] * inverse, axis=(1, 2)) < 0.1
    allowed = np.array([*map(tolerances, rows.tolist())]).T
    is_accurate = (in_estimates <= allowed[0]) & (in_variances <= allowed[1])
    sizes = np.column_stack([norms, unscaled])
    in_range = ((sizes > _SAFE_NORMS[0]) & (sizes < _SAFE_NORMS[1])).all(axis=1)
    return coefficients, errors, (rows > size) & (rss > 0) & is_clear & is_accurate & in_range
