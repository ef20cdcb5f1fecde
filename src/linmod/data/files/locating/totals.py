"""A last row that sums the others, which as data would outweigh them all."""

from __future__ import annotations

import itertools
import re
from collections.abc import Callable, Iterable, Sequence

import numpy as np
import polars as pl
from numpy.typing import NDArray

from linmod.data.cell_rules import NUMBERS, quoted
from linmod.data.files.cells.spellings import SPELLINGS, without_signs
from linmod.data.files.locating.bounds import Row
from linmod.errors import DataError

_SAYS_TOTAL = re.compile(r"(?i)\b(?:tota[al]\w*|sum|summe|suma|somme|(?:ins)?gesamt|all|overall|итого|合計|合计)\b")
_SAYS_STATISTIC = re.compile(r"(?i)\s*(?:mean|average|avg|median|sd|st\.? ?dev|min(?:imum)?|max(?:imum)?|count)\W*")
_SCREENED_ROWS = 12  # the last rows, which decide whether the columns are worth summing
_ROUNDING = 1e-3  # the error of a published total, relative to the sum of its rounded parts
# Without a label, this many nonzero cells must add up, in one column or in each of two, to rule out chance.
_PARTS_IN_ONE, _PARTS_IN_TWO = 8, 4


def refuse_total(label: str, last_rows: Sequence[Row], read: Callable[[Sequence[int]], Iterable[pl.DataFrame]]) -> None:
    """Refuse a table that ends in totals, perhaps with rows of means and the like below them.

    `read` makes a pass over the columns at some positions. It is called only if the last rows give cause.
    """
    statistics = list(itertools.takewhile(_is_statistic, reversed(last_rows)))
    last_rows = last_rows[: len(last_rows) - len(statistics)]
    if len(last_rows) < 3:
        return
    *before, last = last_rows[-_SCREENED_ROWS:]
    labels = (cell for cell in last if len(cell.split()) <= 3 and _SAYS_TOTAL.search(cell))
    labelled = any(all(cell not in row for row in before) for cell in labels)
    suspects = [
        column
        for column, cell in enumerate(last)
        if (_size(cell, ".") or _size(cell, ","))
        and (labelled or _outweighs(cell, [row[column] for row in before if column < len(row)]))
    ]
    if not suspects:
        return

    # Each array has an axis for the decimal marks, and then one for the suspect columns.
    footer = [[row[column] if column < len(row) else "" for row in (last, *statistics)] for column in suspects]
    footer_values = np.stack([_numbers(pl.Series(cells)) for cells in footer], axis=1)
    totals = footer_values[:, :, 0]
    rows, sums = 0, -_sums(footer_values)
    for block in read(suspects):
        sums += _sums(np.stack([_numbers(cells) for cells in block.get_columns()], axis=1))
        rows += block.height
        if not labelled and ((totals == 0) | (sums[1] / 2 > np.abs(totals))).all():
            return  # the rows so far already exceed the last, which is just a large value
    signed, sizes, parts = sums
    adds_up = (totals != 0) & (np.abs(signed - totals) <= _ROUNDING * sizes)
    if labelled:
        is_total = (adds_up & (parts >= 2)).any()
    else:
        adds_up &= np.isclose(np.abs(signed), sizes)  # among numbers of both signs, a sum comes about by chance
        columns_that_add_up = (adds_up & (parts >= _PARTS_IN_TWO)).any(axis=0).sum()
        is_total = (adds_up & (parts >= _PARTS_IN_ONE)).any() or columns_that_add_up >= 2
    if is_total:
        which = "last row before the statistics" if statistics else "last row"
        raise DataError(
            f"The {which} of {label}, {quoted(', '.join(last))}, is the sum of the rows above it. Delete it, or set "
            f"the option `rows` to {rows - 1 - len(statistics)} to leave it out. If it is data, set `rows` to {rows}."
        )


def _is_statistic(row: Row) -> bool:
    return any(map(_SAYS_STATISTIC.fullmatch, row))


def _sums(values: NDArray[np.float64]) -> NDArray[np.float64]:
    """Along the last axis: the sum, the sum of the absolute values, and the number of nonzero values."""
    return np.array([values.sum(axis=-1), np.abs(values).sum(axis=-1), np.count_nonzero(values, axis=-1)])


def _outweighs(cell: str, above: Sequence[str]) -> bool:
    """Whether a cell is large enough to be the sum of the cells above it, with one decimal mark or the other."""
    for mark in NUMBERS:
        size, sizes = _size(cell, mark), [_size(other, mark) for other in above]
        if 0 < (1 - _ROUNDING) * sum(sizes) <= size:
            # In a doubling series, such as dilutions, every value is nearly the sum of those before it.
            return not np.allclose(sizes[-2:], [size / 4, size / 2], rtol=_ROUNDING, atol=0)
    return False


def _size(cell: str, mark: str) -> float:
    """The absolute value of a cell, or 0. It is parsed roughly, to spare a call to Polars."""
    try:
        return abs(float(re.sub(rf"[^\w{mark}+-]|USD|EUR|GBP|CHF", "", cell).replace(",", ".")))
    except ValueError:
        return 0.0


def _numbers(cells: pl.Series) -> NDArray[np.float64]:
    """A row of values for each decimal mark, with zero for all that is no finite number."""
    cells = without_signs(cells.alias("").str.strip_chars())
    return np.nan_to_num([spelling(cells).to_numpy() for spelling in SPELLINGS["number"].values()], posinf=0, neginf=0)
