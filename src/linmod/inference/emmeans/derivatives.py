"""How fast an expression changes with one of its columns."""

from __future__ import annotations

import numpy as np

from linmod.arrays import Floats
from linmod.data import Batch
from linmod.data.memory import gather
from linmod.formula import Name, Node
from linmod.functions import Matrix, Value, as_numbers, evaluate

# Shares of the column's range. Their ratio is not round, lest several steps be multiples of a period.
_STEPS = 3.7 ** -np.arange(18.0)
_ROUNDING = 4 * np.finfo(np.float64).eps


def as_rows(value: Value) -> Floats:
    """A row of numbers for each of a value's columns."""
    return value.values if isinstance(value, Matrix) else as_numbers(value)[None]


@np.errstate(all="ignore")
def derivative(node: Node, batch: Batch, name: str, scale: float) -> Floats:
    """With a row for each of the expression's columns. `scale` is the range of the column `name`.

    It is a central difference over whichever step errs least. For a line that is the widest, so only rounding errs.
    The next step's difference is taken out of each, so a jump at the point itself counts for nothing.
    """
    if isinstance(node, Name):
        return np.ones((1, batch.rows))
    centre, repeats = as_numbers(batch.columns[name]), np.tile(np.arange(batch.rows), 2 * len(_STEPS))
    ends = centre + np.multiply.outer([scale, -scale], _STEPS)[..., None]
    columns = {other: gather(column, repeats) for other, column in batch.columns.items()} | {name: ends.ravel()}
    values = as_rows(evaluate(node, Batch(columns, len(repeats)))).reshape(-1, *ends.shape)
    widths, sizes = np.diff(ends[1] - ends[0], axis=0), np.abs(values).sum(axis=1)
    slopes = np.diff(values[:, 1] - values[:, 0], axis=1) / widths
    truncation, rounding = np.abs(np.diff(slopes, axis=1)), _ROUNDING * (sizes[:, :-1] + sizes[:, 1:]) / widths
    errors = (truncation + rounding[:, :-1]).swapaxes(0, 1)
    slopes, errors = slopes.swapaxes(0, 1)[:-1], np.where(np.isnan(errors), np.inf, errors)
    # Wide steps can agree with each other by jumping over a bump, so they must agree with the finer ones too.
    for step in range(len(slopes) - 1):
        discord = np.abs(slopes[step + 1 :] - slopes[step]) - 100 * errors[step + 1 :]
        errors[step] = np.fmax(errors[step], np.fmax.reduce(discord))
    return np.take_along_axis(slopes, errors.argmin(axis=0)[None], axis=0).reshape(-1, batch.rows)
