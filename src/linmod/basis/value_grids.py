"""Whether a variable's variation is real or only rounding, judged from the values themselves.

Whole numbers, times and short decimals are exact. Other values must vary by very many roundings of themselves and of
their operands, and by several steps of the grid that they lie on: cancellation, as in `gross - net`, leaves few steps
of a coarse grid. The grid is read from a sample of the distinct values, those with the lowest hashes, which is the
same however the rows are ordered or divided.
"""

from __future__ import annotations

import math
from collections.abc import Sequence
from functools import partial
from typing import NamedTuple

import numpy as np

from linmod.arrays import Floats, Mask
from linmod.data import Batch, Source
from linmod.design.model_frame import FrameBuilder, ModelFrame, split
from linmod.design.variables import BaseColumn
from linmod.formula import Name, names_in
from linmod.functions import evaluate

_SAMPLE_SIZE = 256
_FEW_STEPS = 4  # rounding alone can move a value by this many steps of its grid
_MANY_STEPS = 1e5  # but not by this many roundings, even over a long calculation
_MOST_TYPED_PLACES = 6  # decimals this short were recorded, not computed
# A nearly constant variable is suspected of being a cancellation if it is smaller than a timestamp or an ID would be,
# or if it repeats a few values. It must then vary by a share of its size.
_LEAST_LARGE_VALUE, _FEW_VALUES, _LEAST_SHARE_IF_SUSPECT = 2.0**19, 32, 1e-6


class ValueGrid(NamedTuple):
    """What the values of one base column show of their rounding."""

    least: float  # the smallest variation that counts as real
    noise: float  # a generous size for one value's rounding error
    low: float  # the range of the sampled values
    high: float

    def scaled(self, scale: float) -> ValueGrid:
        return ValueGrid(*(scale * value for value in self))


class _DistinctValues(NamedTuple):
    values: Floats  # distinct
    operand_error: float  # summed over the rows: how far the rounding of an expression's operands moves it
    rows: int


def read_grids(
    builder: FrameBuilder, base_columns: Sequence[BaseColumn], source: Source, rows_at_once: int
) -> list[ValueGrid]:
    """A grid for each of these base columns, from one pass over the rows."""
    samples = source.reduce(partial(_sample_batch, builder, base_columns, rows_at_once), _merge)
    return [_grid(sample, stored_kind(builder, each)) for sample, each in zip(samples, base_columns, strict=True)]


def _grid(sample: _DistinctValues, kind: str | None) -> ValueGrid:
    """The cases, in order, are whole numbers, integers and times, short decimals, and all other values."""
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
    # In `1.1 * (gross - net)` the multiplication hides the coarse grid of the difference, so other signs must serve.
    is_suspect = size < _LEAST_LARGE_VALUE or len(values) < min(sample.rows, _FEW_VALUES)
    doubt = _LEAST_SHARE_IF_SUSPECT * size if is_suspect else 0.0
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


@np.errstate(over="ignore")
def _fit_float32(values: Floats) -> Mask:
    return np.equal(values.astype(np.float32), values)


def stored_kind(builder: FrameBuilder, base_column: BaseColumn) -> str | None:
    """The type of the data's column, if the base column is one; None if it is computed."""
    node = builder.inputs[base_column[0]].node
    return builder.kinds.get(node.name) if isinstance(node, Name) else None


@np.errstate(all="ignore")
def _sample_batch(
    builder: FrameBuilder, base_columns: Sequence[BaseColumn], rows_at_once: int, batch: Batch
) -> list[_DistinctValues]:
    total = [_DistinctValues(np.empty(0), 0.0, 0)] * len(base_columns)
    for part in split(batch, rows_at_once):
        frame = builder.frame(part)
        used = slice(None) if frame.used is None and frame.weights is None else frame.used_weights() > 0
        samples = []
        for base_column in base_columns:
            values = np.asarray(frame.base_column(base_column), np.float64)[used]
            error = 0.0
            if stored_kind(builder, base_column) is None:
                error = float(np.nansum(_operand_errors(builder, frame, base_column)[used]))
            samples.append(_DistinctValues(_lowest_hashes(values), error, len(values)))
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


def _merge(left: list[_DistinctValues], right: list[_DistinctValues]) -> list[_DistinctValues]:
    return [
        _DistinctValues(
            _lowest_hashes(np.append(a.values, b.values)), a.operand_error + b.operand_error, a.rows + b.rows
        )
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
