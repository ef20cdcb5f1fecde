"""A last row that sums the others, which as data would outweigh them all."""

from __future__ import annotations

import re
from collections.abc import Callable, Iterable, Sequence

import numpy as np
import polars as pl

from linmod.data.files.cells.spellings import SPELLINGS, without_signs
from linmod.data.files.locating.bounds import Row
from linmod.data.text_cells import NUMBERS, quoted
from linmod.errors import DataError

_SAYS_TOTAL = re.compile(r"(?i)\b(?:tota[al]\w*|sum|summe|suma|somme|(?:ins)?gesamt|all|overall|итого|合計|合计)\b")
_SCREENED_ROWS = 12
_ROUNDING = 1e-3  # of a published total, relative to the sum of its rounded parts
_MANY_PARTS = 8  # of which one sum is no coincidence


def refuse_total(label: str, last_rows: Sequence[Row], read: Callable[[Sequence[int]], Iterable[pl.DataFrame]]) -> None:
    """`read` makes a pass over the columns at some positions. It is called only if the last rows give cause."""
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

    totals = _numbers(pl.Series([last[column] for column in suspects]))
    rows, sums = 0, np.zeros((3, len(NUMBERS), len(suspects)))  # of values, of sizes and of nonzero cells, by mark
    for block in read(suspects):
        values = np.stack([_numbers(cells) for cells in block.get_columns()], axis=1)
        sums += [values.sum(axis=2), np.abs(values).sum(axis=2), np.count_nonzero(values, axis=2)]
        rows += block.height
        if not labelled and ((totals == 0) | (sums[1] > 3 * np.abs(totals))).all():
            return  # a large value and no more, which the first block of a long file shows
    signed, sizes, parts = sums - [totals, np.abs(totals), totals != 0]
    adds_up = (totals != 0) & (np.abs(signed - totals) <= _ROUNDING * sizes)
    if labelled:
        is_total = (adds_up & (parts >= 2)).any()
    else:
        # Among numbers of both signs, or a few small ones, a sum comes about by chance.
        adds_up &= np.isclose(np.abs(signed), sizes)
        is_total = (adds_up & (parts >= _MANY_PARTS)).any() or (adds_up & (parts >= 4)).any(axis=0).sum() >= 2
    if is_total:
        raise DataError(
            f"The last row of {label}, {quoted(', '.join(last))}, is the sum of the rows above it. Delete it, or "
            f"set the option `rows` to {rows - 1} to leave it out. If it is data, set `rows` to {rows}."
        )


def _outweighs(cell: str, above: Sequence[str]) -> bool:
    """What a sum of numbers of one sign must do, with one decimal mark or the other."""
    return any(
        0 < (1 - _ROUNDING) * sum(_size(other, mark) for other in above) <= _size(cell, mark) for mark in NUMBERS
    )


def _size(cell: str, mark: str) -> float:
    """Roughly, and without the cost of a call to Polars."""
    try:
        return abs(float(re.sub(rf"[^\w{mark}+-]|USD|EUR|GBP|CHF", "", cell).replace(",", ".")))
    except ValueError:
        return 0.0


def _numbers(cells: pl.Series) -> np.ndarray[tuple[int, ...], np.dtype[np.float64]]:
    """A row of values for each decimal mark, with zero for all that is no finite number."""
    cells = without_signs(cells.alias("").str.strip_chars())
    return np.nan_to_num([spelling(cells).to_numpy() for spelling in SPELLINGS["number"].values()], posinf=0, neginf=0)
