"""A first or last row that sums or averages the others, and so is not data."""

from __future__ import annotations

import itertools
import math
import re
from collections.abc import Callable, Iterable, Sequence
from functools import partial
from typing import NamedTuple, TypeAlias

import numpy as np
import polars as pl
from numpy.typing import NDArray

from linmod.data.cell_rules import NUMBERS, quoted
from linmod.data.files.cells.spellings import SPELLINGS, without_signs
from linmod.data.files.locating.bounds import Row
from linmod.errors import DataError

_SAYS_TOTAL = re.compile(r"(?i)\b(?:tota[al]\w*|sum|summe|suma|somme|(?:ins)?gesamt|all|overall|итого|合計|合计)\b")
_SAYS_MEAN = re.compile(r"(?i)\s*(?:mean|average|avg)\W*")
_SAYS_STATISTIC = re.compile(rf"{_SAYS_MEAN.pattern}|\s*(?:median|sd|st\.? ?dev|min(?:imum)?|max(?:imum)?|count)\W*")
_DECORATIONS = {mark: re.compile(rf"[^\w{mark}+-]|USD|EUR|GBP|CHF") for mark in NUMBERS}  # for each decimal mark
_SCREENED_ROWS = 11  # a row's neighbours, which decide whether the columns are worth summing
_ROUNDING = 1e-3  # the error of a published total, relative to the sum of its rounded parts
_ROUNDING_OF_MEAN = 1e-2  # a mean is often given to as few digits as the values
# Without a label, this many nonzero cells must add up, in one column or in each of two, to rule out chance.
_PARTS_IN_ONE, _PARTS_IN_TWO = 8, 4

ReadColumns: TypeAlias = Callable[[Sequence[int]], Iterable[pl.DataFrame]]


def refuse_totals(label: str, first_rows: Sequence[Row], last_rows: Sequence[Row], read: ReadColumns) -> None:
    """Refuse a table that begins or ends with totals or means, perhaps with rows of other statistics at its foot.

    `read` makes a pass over the columns at some positions. It is called only if the rows at either end give cause.
    """
    statistics = list(itertools.takewhile(partial(_says, _SAYS_STATISTIC), reversed(last_rows)))
    if min(len(first_rows), len(last_rows) - len(statistics)) < 3:
        return
    last, *above = last_rows[::-1][len(statistics) :]
    # Each candidate comes with its neighbours, nearest first, and all the rows that would go with it.
    candidates = [(last, above, [last, *statistics])]
    candidates += [(row, [last, *above], statistics) for row in statistics if _says(_SAYS_MEAN, row)]
    for row, neighbours, foot in candidates:
        if found := _summarised(row, neighbours, foot, read):
            which = "The last row" if len(foot) == 1 else "One of the last rows"
            raise DataError(
                f"{which} of {label}, {quoted(', '.join(row))}, is the {found.statistic} of the rows above it. Delete "
                f"it, or set the option `rows` to {found.rows - len(foot)} to leave it out. If it is data, set `rows` "
                f"to {found.rows}."
            )
    first, *below = first_rows
    # Tables are often sorted with the largest first, and one column then adds up by chance in one small table in 200.
    if found := _summarised(first, below, [first], read, parts_in_one=math.inf):
        raise DataError(
            f"The first row of {label}, {quoted(', '.join(first))}, is the {found.statistic} of the rows below it. "
            f"Delete it. If it is data, or if `subset` will leave it out, set the option `rows` to {found.rows}."
        )


class _Summarised(NamedTuple):
    statistic: str  # "sum" or "mean"
    rows: int  # in the whole table


def _summarised(
    row: Row, neighbours: Sequence[Row], apart: Sequence[Row], read: ReadColumns, parts_in_one: float = _PARTS_IN_ONE
) -> _Summarised | None:
    """What the row is of the table without the rows `apart`, of which it is one."""
    neighbours = neighbours[:_SCREENED_ROWS]
    labels = (
        cell for cell in row if len(cell.split()) <= 3 and (_SAYS_TOTAL.search(cell) or _SAYS_MEAN.fullmatch(cell))
    )
    labelled = any(all(cell not in other for other in neighbours) for cell in labels)
    suspects = [
        column
        for column, cell in enumerate(row)
        if (_size(cell, ".") or _size(cell, ","))
        and (labelled or _outweighs(cell, [other[column] for other in neighbours if column < len(other)]))
    ]
    if not suspects:
        return None

    # Each array has an axis for the decimal marks, and then one for the suspect columns.
    cells = ([other[column] if column < len(other) else "" for other in (row, *apart)] for column in suspects)
    values = np.stack([_numbers(pl.Series(each)) for each in cells], axis=1)
    stated, rows, sums = np.nan_to_num(values[:, :, 0], posinf=0, neginf=0), 0, -_sums(values[:, :, 1:])
    for block in read(suspects):
        sums += _sums(np.stack([_numbers(each) for each in block.get_columns()], axis=1))
        rows += block.height
        if not labelled and ((stated == 0) | (sums[1] / 2 > np.abs(stated))).all():
            return None  # the rows so far already exceed this one, which is just a large value
    signed, sizes, parts, counts = sums
    adds_up = (stated != 0) & (np.abs(signed - stated) <= _ROUNDING * sizes)
    if labelled:
        is_sum = (adds_up & (parts >= 2)).any()
    else:
        adds_up &= np.isclose(np.abs(signed), sizes)  # among numbers of both signs, a sum comes about by chance
        columns_that_add_up = (adds_up & (parts >= _PARTS_IN_TWO)).any(axis=0).sum()
        is_sum = (adds_up & (parts >= parts_in_one)).any() or columns_that_add_up >= 2
    # Any row may lie near the mean of some column, so a mean needs its label and every column.
    averages = (parts >= 2) & (np.abs(signed - stated * counts) <= _ROUNDING_OF_MEAN * sizes)
    is_mean = labelled and averages.any(axis=0).all()
    return _Summarised("sum" if is_sum else "mean", rows) if is_sum or is_mean else None


def _says(label: re.Pattern[str], row: Row) -> bool:
    return any(map(label.fullmatch, row))


def _sums(values: NDArray[np.float64]) -> NDArray[np.float64]:
    """Along the last axis: the sum, the sum of the absolute values, and the counts of nonzero and of finite values."""
    finite = np.isfinite(values)
    values = np.where(finite, values, 0)
    return np.array([each.sum(axis=-1) for each in (values, np.abs(values), values != 0, finite)])


def _outweighs(cell: str, neighbours: Sequence[str]) -> bool:
    """Whether a cell is large enough to be the sum of its neighbours, nearest first, with either decimal mark."""
    for mark in NUMBERS:
        size, total = _size(cell, mark), 0.0
        for other in neighbours:
            if (total := total + (1 - _ROUNDING) * _size(other, mark)) > size:
                break
        if 0 < total <= size:
            # In a doubling series, such as dilutions, every value is nearly the sum of those before it.
            nearest = [_size(other, mark) for other in neighbours[:2]]
            return not np.allclose(nearest, [size / 2, size / 4], rtol=_ROUNDING, atol=0)
    return False


def _size(cell: str, mark: str) -> float:
    """The absolute value of a cell, or 0. It is parsed roughly, to spare a call to Polars."""
    try:
        return abs(float(_DECORATIONS[mark].sub("", cell).replace(",", ".")))
    except ValueError:
        return 0.0


def _numbers(cells: pl.Series) -> NDArray[np.float64]:
    """A row of values for each decimal mark, with NaN for all that is no number."""
    cells = without_signs(cells.alias("").str.strip_chars())
    return np.array([spelling(cells).to_numpy() for spelling in SPELLINGS["number"].values()], np.float64)
