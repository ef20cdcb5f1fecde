"""How far the fitted rows reach, so that nothing is read beyond them."""

from __future__ import annotations

import math
from collections.abc import Sequence
from functools import partial
from typing import NamedTuple, TypeAlias

import numpy as np

from linmod.arrays import Floats
from linmod.design.variables import BaseColumn
from linmod.fit import Fit
from linmod.fitting.rows import Rows
from linmod.functions import as_numbers
from linmod.inference.predictors.summaries import NumericSummary

# What splits the rows into groups: a factor, by the index of its variable, or a column with just two values.
Grouping: TypeAlias = int | NumericSummary

_FEW_VALUES = 10
_FIRST_ROWS = 200  # which show at once that most columns have many values


class Extent(NamedTuple):
    """The least and greatest values of several columns, or of one column in several groups."""

    lows: Floats
    highs: Floats
    binary: bool = False  # whether the response is always 0 or 1


def extent_of_columns(fit: Fit, base_columns: Sequence[BaseColumn]) -> Extent:
    """With an entry for the response, and then for each of `base_columns`."""
    return fit.rows("explain()").reduce(partial(_of_columns, base_columns), _widen)


def extent_by_group(fit: Fit, column: str, groupings: Sequence[Grouping]) -> Extent:
    """With an axis for each grouping. A group without rows runs from infinity down to minus infinity."""
    return fit.rows("explain()").reduce(partial(_by_group, column, groupings), _widen)


def few_values(fit: Fit, column: str) -> Floats | None:
    """A column's distinct values in order, or None if it has more than a few."""
    values = fit.rows("explain()").reduce(partial(_some_values, column), _united)
    return values if len(values) <= _FEW_VALUES else None


def _some_values(column: str, rows: Rows) -> Floats:
    """All the distinct values, or else one more than a few."""
    values = as_numbers(rows.frame.batch.columns[column])[rows.frame.used_weights() > 0]
    first = np.unique(values[:_FIRST_ROWS]).astype(np.float64)
    return _united(first, values.astype(np.float64) if len(first) <= _FEW_VALUES else first)


def _united(left: Floats, right: Floats) -> Floats:
    return np.union1d(left, right)[: _FEW_VALUES + 1]


def _of_columns(base_columns: Sequence[BaseColumn], rows: Rows) -> Extent:
    frame = rows.frame
    assert frame.response is not None
    counted = frame.used_weights() > 0
    chosen = slice(None) if counted.all() else counted
    columns = [values[chosen] for values in (frame.response, *map(frame.base_column, base_columns))]
    lows = np.array([values.min() if values.size else np.inf for values in columns], np.float64)
    highs = np.array([values.max() if values.size else -np.inf for values in columns], np.float64)
    return Extent(lows, highs, bool(((columns[0] == 0) | (columns[0] == 1)).all()))


def _by_group(column: str, groupings: Sequence[Grouping], rows: Rows) -> Extent:
    frame, schema = rows.frame, rows.schema
    groups, shape = np.zeros(frame.batch.rows, np.intp), []
    for grouping in groupings:
        if isinstance(grouping, int):
            coding = schema.codings[grouping]
            codes, size = coding.codes(frame.factor(schema.builder.factors[grouping])), len(coding.levels)
        else:
            codes, size = (as_numbers(frame.batch.columns[grouping.name]) > grouping.min).astype(np.intp), 2
        groups = groups * size + codes
        shape.append(size)
    counted = frame.used_weights() > 0
    groups, values = groups[counted], as_numbers(frame.batch.columns[column])[counted]
    lows, highs = np.full(math.prod(shape), np.inf), np.full(math.prod(shape), -np.inf)
    np.minimum.at(lows, groups, values)
    np.maximum.at(highs, groups, values)
    return Extent(lows.reshape(shape), highs.reshape(shape))


def _widen(left: Extent, right: Extent) -> Extent:
    return Extent(np.minimum(left.lows, right.lows), np.maximum(left.highs, right.highs), left.binary and right.binary)
