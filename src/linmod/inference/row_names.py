"""What to call a row in a sentence or a picture."""

from __future__ import annotations

from collections.abc import Sequence

import numpy as np

from linmod.fit import Fit


def row_names(fit: Fit, positions: Sequence[int]) -> list[str]:
    """The data's own names for the rows at these positions from 0, or else their numbers from 1, as in R."""
    dataset, names = fit.data("Naming rows")[0], {position: str(position + 1) for position in positions}
    if (index := fit.row_labels()) is not None and not np.array_equal(index, np.arange(len(index))):
        return [str(index[position]) for position in positions]
    unlabelled = set(dataset.predictors())
    if positions and (columns := [name for name in dataset.columns if name not in unlabelled]):
        start = 0
        for frame in dataset.frames():
            for position in positions:
                if 0 <= (row := position - start) < len(frame) and (name := frame[columns[0]][row]) is not None:
                    names[position] = str(name)
            if (start := start + len(frame)) > max(positions):
                break
    return [names[position] for position in positions]


def quoted_row_names(fit: Fit, positions: Sequence[int]) -> list[str]:
    """For a sentence, in which only a number can go without quotes."""
    return [name if name.isdigit() else f'"{name}"' for name in row_names(fit, positions)]
