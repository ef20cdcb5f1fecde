"""New rows with their predictions beside them, a batch at a time."""

from __future__ import annotations

from collections.abc import Collection, Iterator, Sequence

import numpy as np
import polars as pl

from linmod.data import Source
from linmod.data.files.file_dataset import FileDataset
from linmod.errors import DataError, warn
from linmod.inference.prediction import BatchPrediction, warn_of_inestimable
from linmod.unique_names import unused_suffix

_BATCH_ROWS = 65_536


def with_predictions(
    dataset: FileDataset, predictor: BatchPrediction, source: Source, typed: bool
) -> Iterator[pl.DataFrame]:
    """Every column of `dataset`, then the predictor's. Unless `typed`, the cells of a text file stay as written."""
    names = _free_names(predictor.columns, dataset.columns)
    # One pass copies every column, and another predicts from the model's columns alone. Their batches differ in size,
    # so predictions wait here until their rows have been copied.
    results, waiting, inestimable = source.map(predictor), np.empty((len(names), 0)), 0
    for frame in (rows for copy in dataset.copies(typed) for rows in copy.iter_slices(_BATCH_ROWS)):
        while waiting.shape[1] < frame.height:
            if (result := next(results, None)) is None:
                raise _changed(dataset)
            waiting, inestimable = np.hstack([waiting, result[0]]), inestimable + result[1]
        values, waiting = np.hsplit(waiting, [frame.height])
        yield frame.hstack([pl.Series(name, row, nan_to_null=True) for name, row in zip(names, values, strict=True)])
    if waiting.size or any(values.size for values, _ in results):
        raise _changed(dataset)
    warn_of_inestimable(inestimable, predictor)


def _free_names(wanted: Sequence[str], taken: Collection[str]) -> list[str]:
    """`wanted`, all with the same suffix if the data has any of them already."""
    suffix = unused_suffix(wanted, taken)
    names = [name + suffix for name in wanted]
    if suffix:
        clash = next(name for name in wanted if name in taken)
        message = f"The data has a column '{clash}' already, so the predictions are in {', '.join(names)}."
        warn(message)
    return names


def _changed(dataset: FileDataset) -> DataError:
    return DataError(f"{dataset.name} changed while it was being read. Try again once it is settled.")
