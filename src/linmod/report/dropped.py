"""Which rows a fit left out, and why."""

from __future__ import annotations

from collections import Counter
from typing import NamedTuple

import numpy as np

from linmod.arrays import Mask
from linmod.data import Factor
from linmod.fit import Fit
from linmod.fitting.rows import Rows
from linmod.functions import Matrix, Value, as_numbers, evaluate
from linmod.inference.predictors.summaries import columns_in


class Dropped(NamedTuple):
    """Each row is counted once, under the first reason that applies, but it may lack several columns."""

    rows: int
    outside_subset: int
    missing: int
    missing_by_column: dict[str, int]  # the commonest first
    weightless: int
    singletons: int  # alone in a level of an absorbed factor
    used: int


def dropped_rows(fit: Fit) -> Dropped:
    counts = fit.counts
    by_column = dict(fit.rows("report()").reduce(_count_missing).most_common())
    alone = fit.absorbed.singletons if fit.absorbed else 0
    outside = counts.rows - counts.observations - counts.missing - counts.weightless - alone
    return Dropped(counts.rows, outside, counts.missing, by_column, counts.weightless, alone, counts.observations)


def _count_missing(rows: Rows) -> Counter[str]:
    """A gap counts only where it cost the row: `is.na(x)` loses nothing to a missing x."""
    frame, schema = rows.frame, rows.schema
    if not frame.missing or frame.used is None:
        return Counter()
    specification, batch, lost = schema.specification, frame.batch, ~frame.used
    if specification.subset:
        lost &= as_numbers(evaluate(specification.subset.node, batch)) != 0
    gaps = {variable: lost & _absent(evaluate(variable.node, batch)) for variable in specification.expressions()}
    blamed: dict[str, Mask] = {}
    for variable, gap in gaps.items():
        for name in columns_in(variable.node, schema):
            blamed[name] = blamed.get(name, False) | (gap & _absent(batch.columns[name]))
    # An expression can be missing where its columns are not, as cut() is beyond its breaks.
    unexplained = ~np.any(list(blamed.values()), axis=0)
    counts = Counter({name: int(np.count_nonzero(mask)) for name, mask in blamed.items()})
    counts.update({variable.label: int(np.count_nonzero(gap & unexplained)) for variable, gap in gaps.items()})
    return +counts


def _absent(value: Value) -> Mask:
    if isinstance(value, Factor):
        return value.codes < 0
    return np.asarray(np.isnan(value.values).any(axis=0) if isinstance(value, Matrix) else np.isnan(value))
