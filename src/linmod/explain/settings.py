"""The values at which other predictors are held while one that interacts with them is read: all within the data."""

from __future__ import annotations

import itertools
import math
from collections.abc import Iterator, Sequence
from typing import Any, NamedTuple

import numpy as np

from linmod.arrays import Floats
from linmod.explain.anatomy import Predictor
from linmod.explain.extents import Extent, extent_by_group, few_values
from linmod.explain.reader import Reader
from linmod.inference.predictors.summaries import NumericSummary
from linmod.printing.phrases import listed


class Setting(NamedTuple):
    conditions: tuple[str, ...]
    at: dict[str, Any]  # as the reference grid takes them
    span: tuple[float, float] | None = None  # of a numeric subject, in the rows with these levels

    @property
    def where(self) -> str:
        return f"where {listed(self.conditions)}" if self.conditions else ""


def settings_of(reader: Reader, subject: Predictor, modifiers: Sequence[Predictor], most: int) -> list[Setting] | None:
    """Each combination of the factors' levels that has rows, with each number at a low, a middling and a high value.

    The result is None if there would be over `most` combinations, or if some modifier cannot be set.
    """
    factors = {each: levels for each in modifiers if (levels := reader.levels(each))}
    numbers = [column for each in modifiers if each not in factors and (column := reader.column(each))]
    shape = [len(levels.labels) for levels in factors.values()]
    if len(factors) + len(numbers) < len(modifiers) or math.prod(shape) > most:
        return None
    # Levels are compared only at values that each of them reaches.
    compared = [subject] if reader.levels(subject) else []
    if numbers and not reader.has_rows and (factors or compared):
        return None  # even the mean may lie outside some group's rows
    own = None if compared else reader.column(subject)
    extents = [_extent(reader, column, [*factors, *compared]) for column in numbers]
    occurring = [few_values(reader.fit, column.name) if reader.has_rows else None for column in numbers]
    own_extent = own and _extent(reader, own, [*factors])

    settings = []
    for cell in itertools.product(*map(range, shape)):
        chosen = list(zip(factors.values(), cell, strict=True))
        conditions = tuple(f"{levels.name} is {levels.labels[code]}" for levels, code in chosen)
        at = {levels.column: levels.values[code] for levels, code in chosen}
        span = _shared_span(own_extent, cell) if own_extent else None
        if span and not span[0] < span[1]:
            continue
        choices = [_values(*each, cell) for each in zip(numbers, extents, occurring, strict=True)]
        for values in _one_at_a_time(choices):
            held = list(zip(numbers, values, strict=True))
            words = tuple(f"{column.name} is {column.spell(value, 6)}" for column, value in held)
            settings.append(Setting(conditions + words, at | {column.name: value for column, value in held}, span))
    return settings


def round_within(column: NumericSummary, value: float, low: float, high: float, digits: int = 2) -> float:
    """So that a sentence can name the value that was used."""
    spread = min(column.sd, high - low) or column.sd
    value = round(value, digits - 1 - math.floor(math.log10(spread)))  # near zero, significant digits are too fine
    rounded = float(round(value) if column.kind in ("date", "timestamp") else column.spell(value, digits))
    return min(max(rounded, low), high)


def _extent(reader: Reader, column: NumericSummary, groups: Sequence[Predictor]) -> Extent | None:
    """None for a saved model, which does not hold its columns' extremes."""
    if not reader.has_rows:
        return None
    if not groups:
        return Extent(np.array(column.min), np.array(column.max))
    return extent_by_group(reader.fit, column.name, [reader.column(each) or each.index for each in groups])


def _shared_span(extent: Extent, cell: tuple[int, ...]) -> tuple[float, float]:
    """What all the groups within a cell have in common. The low end is the greater if they have nothing."""
    lows, highs = np.atleast_1d(extent.lows[cell]), np.atleast_1d(extent.highs[cell])
    seen = lows <= highs
    return (float(lows[seen].max()), float(highs[seen].min())) if seen.any() else (math.inf, -math.inf)


def _values(
    column: NumericSummary, extent: Extent | None, occurring: Floats | None, cell: tuple[int, ...]
) -> list[float]:
    """The mean and a standard deviation on each side, moved inside the rows' span."""
    if extent is None:
        return [round_within(column, column.mean, -math.inf, math.inf)]
    low, high = _shared_span(extent, cell)
    if low > high:
        return []
    targets = [column.mean + side * column.sd for side in (-1, 0, 1)]
    if occurring is None:
        values = sorted({round_within(column, target, low, high) for target in targets})
    else:
        values = [value for value in occurring.tolist() if low <= value <= high]
        if len(values) > len(targets):
            values = sorted({values[np.abs(np.subtract(values, target)).argmin()] for target in targets})
    return values if len(values) > 1 else sorted({low, high})


def _one_at_a_time(choices: Sequence[list[float]]) -> Iterator[tuple[float, ...]]:
    """Each number moves while the others stay in the middle, for a corner of their ranges may hold no rows."""
    if not all(choices):
        return
    middle = [values[len(values) // 2] for values in choices]
    moved = ((*middle[:i], value, *middle[i + 1 :]) for i, values in enumerate(choices) for value in values)
    yield from dict.fromkeys(moved) if choices else [()]
