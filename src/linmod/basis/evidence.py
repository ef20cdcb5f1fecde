"""Evidence on whether a variable's variation is real or only rounding, for the rule in `solver.rank`.

Whole numbers, times and short decimals are exact. Other values must vary by very many roundings of themselves and of
their operands, and by several steps of the grid that they lie on: cancellation, as in `gross - net`, leaves few steps
of a coarse grid. The grid is read from a sample of the distinct values, those with the lowest hashes, which is the
same however the rows are ordered or divided.
"""

from __future__ import annotations

import math
from dataclasses import replace
from functools import partial
from typing import TYPE_CHECKING, NamedTuple

import numpy as np

from linmod.arrays import Floats, Mask
from linmod.data import Batch, Source
from linmod.design.model_frame import BaseColumn, FrameBuilder, ModelFrame
from linmod.formula import Name, names_in
from linmod.functions import evaluate
from linmod.solver.problem import Evidence, Problem

if TYPE_CHECKING:
    from linmod.basis.subterms import Subterm
    from linmod.basis.working_basis import Basis

_SAMPLE_SIZE = 256
_FEW_STEPS, _MANY_STEPS = 4, 1e5
_MOST_TYPED_PLACES = 6
_NEARLY_CONSTANT = 1e-4  # the range of the values, over their size
_LEAST_IF_SUSPECT = 1e-6  # of their size
_LEAST_OFFSET, _FEW_VALUES = 2.0**19, 32


class ValueGrid(NamedTuple):
    """What the values of one variable show of their rounding."""

    least: float  # the smallest variation that counts as real
    noise: float  # a generous size for one value's rounding error
    low: float
    high: float


class _Sample(NamedTuple):
    values: Floats  # distinct
    operand_error: float  # summed over the rows: how far the rounding of an expression's operands moves it
    rows: int


def find_grids(basis: Basis, source: Source) -> list[ValueGrid]:
    """A grid for each atom after the response, from one pass over the rows."""
    builder, base_columns = basis.schema.builder, basis.centring.base_columns[1:]
    samples = source.reduce(partial(_sample_batch, basis), _merge)
    return [
        _grid(sample, _kind(builder, base_column)) for sample, base_column in zip(samples, base_columns, strict=True)
    ]


def with_evidence(problem: Problem, basis: Basis) -> Problem:
    """The problem, with what the design's grids imply for each working column."""
    if basis.is_format_1:
        noise = _stored_precision(basis) * problem.norm_bounds
        return replace(problem, evidence=Evidence(noise, noise, is_format_1=True))
    if basis.grids is None:
        return problem
    centring = basis.centring
    scales = basis.scales or [1.0] * len(basis.centres)
    grids = {
        base_column: ValueGrid(*(scale * value for value in grid))
        for base_column, grid, scale in zip(centring.base_columns[1:], basis.grids, scales[1:], strict=True)
    }
    centres = dict(zip(centring.base_columns, basis.centres, strict=True))
    least, noise = np.zeros((2, len(problem.norms)))
    for subterm, centred in zip(centring.subterms[:-1], centring.centred, strict=False):
        base_columns = [base_column for base_column, power in subterm.monomial for _ in range(power)]
        sizes = _crossing_norms(problem, basis, subterm)
        if len(base_columns) == 1:
            least[subterm.columns], noise[subterm.columns] = (
                sizes * grids[base_columns[0]].least,
                sizes * grids[base_columns[0]].noise,
            )
        elif base_columns:
            factors = [
                (grids[base_column], centres[base_column] if base_column in centred else 0.0)
                for base_column in base_columns
            ]
            least[subterm.columns] = sizes * _least_in_product(factors)
    return replace(problem, evidence=Evidence(least, noise))


def _least_in_product(factors: list[tuple[ValueGrid, float]]) -> float:
    """How far the least real variation in one factor moves the product. Each factor is a grid and a shift."""
    reaches = [max(abs(grid.low - centre), abs(grid.high - centre)) for grid, centre in factors]
    moves = [_least_as_factor(grid) for grid, _ in factors]
    return max(move * math.prod(reaches[:i] + reaches[i + 1 :]) for i, move in enumerate(moves))


def _least_as_factor(grid: ValueGrid) -> float:
    """Only a nearly constant variable is in doubt. Any other passes no more than its noise to a product."""
    is_nearly_constant = grid.high - grid.low < _NEARLY_CONSTANT * max(-grid.low, grid.high)
    return grid.least if is_nearly_constant else min(grid.least, grid.noise)


def _crossing_norms(problem: Problem, basis: Basis, subterm: Subterm) -> Floats:
    """Roughly the norms that the piece's columns would have if its numeric part were 1."""
    if (entries := basis.centring.express(subterm.crossing, ())) is None:
        return np.full(len(subterm.columns), math.sqrt(problem.rows * problem.typical_weight))
    squares = np.zeros(len(subterm.columns))
    for rows, columns, values in entries:
        np.add.at(squares, columns, np.square(problem.norms[rows] * np.asarray(values)))
    return np.sqrt(squares)


def _grid(sample: _Sample, kind: str | None) -> ValueGrid:
    values = sample.values
    low, high = float(values.min()), float(values.max())
    size = max(-low, high)
    spacing, places = math.ulp(size), _decimal_places(values, size)
    # Large float32 values are whole, or have few places, only because they were rounded.
    if size > 2**17 and kind in (None, "float", "float32") and _fit_float32(values).all():
        places = 0 if places == 0 and size <= 2**24 else None
    if places == 0:
        return ValueGrid(0.0, 0.0, low, high)
    if kind in ("integer", "date", "timestamp", "duration"):
        # Only their conversion to float64 rounds these.
        noise = 0.0 if kind == "integer" and size <= 2**53 else spacing
        return ValueGrid(noise * (_MANY_STEPS if kind == "integer" else _FEW_STEPS), noise, low, high)
    decimal_step = 10.0**-places if places else 0.0
    if places and places <= _MOST_TYPED_PLACES and decimal_step > 1000 * spacing:
        return ValueGrid(_FEW_STEPS * spacing, decimal_step, low, high)
    error = max(spacing, sample.operand_error / sample.rows)
    noise = _FEW_STEPS * max(_binary_step(values), decimal_step, error)
    # Multiplying a difference hides its coarse grid. Its few, repeated values betray it, and it is seldom large.
    is_suspect = size < _LEAST_OFFSET or len(values) < min(sample.rows, _FEW_VALUES)
    doubt = _LEAST_IF_SUSPECT * size if is_suspect else 0.0
    return ValueGrid(max(_MANY_STEPS * error, noise, doubt), noise, low, high)


def _decimal_places(values: Floats, size: float) -> int | None:
    """The fewest places that write all the values, if that is fewer than float64 would give by chance."""
    possible = (places for places in range(23) if 10.0**-places >= _FEW_STEPS * math.ulp(size))
    return next((places for places in possible if (values.round(places) == values).all()), None)


def _binary_step(values: Floats) -> float:
    """The median value of the last binary digit that is set. One coarser than float32's is no sign of rounding."""
    fractions, exponents = np.frexp(values)
    digits = (fractions * 2**53).astype(np.int64) | 2**29
    return float(np.quantile(np.ldexp(digits & -digits, exponents - 53) * (values != 0), 0.5, method="lower"))


def _fit_float32(values: Floats) -> Mask:
    return np.equal(values.astype(np.float32), values)


def _kind(builder: FrameBuilder, base_column: BaseColumn) -> str | None:
    node = builder.inputs[base_column[0]].node
    return builder.kinds.get(node.name) if isinstance(node, Name) else None


@np.errstate(all="ignore")
def _sample_batch(basis: Basis, batch: Batch) -> list[_Sample]:
    builder, base_columns = basis.schema.builder, basis.centring.base_columns[1:]
    total = [_Sample(np.empty(0), 0.0, 0)] * len(base_columns)
    for part in basis.parts(batch):
        frame = builder.frame(part)
        used = slice(None) if frame.used is None and frame.weights is None else frame.used_weights() > 0
        samples = []
        for base_column in base_columns:
            values = np.asarray(frame.base_column(base_column), np.float64)[used]
            error = (
                0.0
                if _kind(builder, base_column)
                else float(np.nansum(_operand_errors(builder, frame, base_column)[used]))
            )
            samples.append(_Sample(_lowest_hashes(values), error, len(values)))
        total = _merge(total, samples)
    return total


def _operand_errors(builder: FrameBuilder, frame: ModelFrame, base_column: BaseColumn) -> Floats:
    """For each row, how far an expression moves when each of its columns in turn moves by its last stored digit."""
    node, batch, errors = builder.inputs[base_column[0]].node, frame.batch, np.zeros(frame.batch.rows)
    for name in sorted({name.name for name in names_in(node) if builder.kinds.get(name.name) in ("float", "float32")}):
        values = np.asarray(batch.columns[name], np.float64)
        steps = np.where(_fit_float32(values), np.spacing(values.astype(np.float32)), np.spacing(values))
        nudged = values + np.where((values == values.round()) & (np.abs(steps) < 1), 0.0, steps)
        moved = evaluate(node, Batch(batch.columns | {name: nudged}, batch.rows, batch.start))
        errors += np.abs(ModelFrame(batch, [moved]).base_column((0, base_column[1])) - frame.base_column(base_column))
    return errors


def _merge(left: list[_Sample], right: list[_Sample]) -> list[_Sample]:
    return [
        _Sample(_lowest_hashes(np.append(a.values, b.values)), a.operand_error + b.operand_error, a.rows + b.rows)
        for a, b in zip(left, right, strict=True)
    ]


def _lowest_hashes(values: Floats) -> Floats:
    # Among many distinct values the lowest hashes are all small, which spares sorting the others.
    if len(values) > 32 * _SAMPLE_SIZE:
        distinct = np.unique(values[_hashes(values) < 2**60])
        values = distinct if len(distinct) >= _SAMPLE_SIZE else values
    distinct = np.unique(values)
    return distinct[_hashes(distinct).argsort()[:_SAMPLE_SIZE]]


def _hashes(values: Floats) -> np.typing.NDArray[np.uint64]:
    bits = (values + 0.0).view(np.uint64)  # adding zero turns -0.0 into 0.0
    return (bits ^ (bits >> np.uint64(29))) * np.uint64(0x9E3779B97F4A7C15)


def _stored_precision(basis: Basis) -> Floats:
    """The relative precision that format 1 assumed for each column of degree one."""
    builder, centring = basis.schema.builder, basis.centring
    precision = np.zeros(len(centring.degrees))
    for subterm in centring.subterms[:-1]:
        if centring.degrees[subterm.columns[0]] == 1 and _kind(builder, subterm.monomial[0][0]) not in (
            "integer",
            "date",
        ):
            names = names_in(builder.inputs[subterm.monomial[0][0][0]].node)
            single = any(builder.kinds.get(name.name) == "float32" for name in names)
            precision[subterm.columns] = np.finfo(np.float32 if single else np.float64).eps
    return precision
