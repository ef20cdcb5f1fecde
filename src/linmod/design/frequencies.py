"""Frequency weights: each row of the data stands for some number of copies of itself.

The fit multiplies a row's weight by its frequency. Everything else reads one of two views of the data, in both of which
a row counts once, so that no analysis needs to know of frequencies: `every_copy` for sums, counts and quantiles, and
`one_copy` for a value per row of the data.
"""

from __future__ import annotations

from functools import partial

import numpy as np

from linmod.arrays import Floats, Integers, Mask
from linmod.data import Batch, Source
from linmod.data.derived import Derived
from linmod.data.repeated import Repeated
from linmod.formula import Variable
from linmod.functions import as_numbers, evaluate

_IN_VIEW = "(frequency in this view)"  # a column that overrides the model's own frequencies
_LARGEST = 2.0**53  # beyond it, float64 cannot count


def frequencies(frequency: Variable, batch: Batch) -> Floats:
    """Each row's frequency, which is yet to be checked."""
    return as_numbers(batch.columns[_IN_VIEW] if _IN_VIEW in batch.columns else evaluate(frequency.node, batch))


def is_count(values: Floats) -> Mask:
    counts: Mask = (values >= 0) & (values < _LARGEST) & (values == np.floor(values))
    return counts


def every_copy(frequency: Variable | None, source: Source) -> Source:
    """The repeated rows."""
    if frequency is None:
        return source
    return Derived(Repeated(source, partial(_copies, frequency)), _counted_once)


def one_copy(frequency: Variable | None, source: Source) -> Source:
    """The data's own rows, each as one of its copies."""
    return source if frequency is None else Derived(source, partial(_at_most_once, frequency), keeps_rows=True)


def _copies(frequency: Variable, batch: Batch) -> Integers:
    values = np.ceil(frequencies(frequency, batch))  # the fit refuses what is not a count, and says where it is
    return np.where(is_count(values), values, 0).astype(np.int64)


def _counted_once(batch: Batch) -> Batch:
    return Batch(batch.columns | {_IN_VIEW: np.ones(batch.rows)}, batch.rows, batch.start)


def _at_most_once(frequency: Variable, batch: Batch) -> Batch:
    return Batch(batch.columns | {_IN_VIEW: np.minimum(frequencies(frequency, batch), 1.0)}, batch.rows, batch.start)
