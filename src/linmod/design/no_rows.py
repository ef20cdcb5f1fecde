"""Why no rows are left to fit. It takes a pass over the data, so it is asked only after a fit has found none."""

from __future__ import annotations

import operator
from functools import partial

import numpy as np

from linmod.arrays import Integers
from linmod.data import Batch, Factor, Source
from linmod.design.model_frame import FrameBuilder
from linmod.errors import DataError
from linmod.formula import Variable
from linmod.functions import Matrix, Value, as_numbers, evaluate


def no_rows_error(builder: FrameBuilder, source: Source) -> DataError:
    """Say why nothing is left to fit."""
    specification = builder.specification
    variables = [variable for variable in specification.expressions() if variable is not specification.subset]
    rows, chosen, *counts = source.reduce(partial(_count_present, variables, specification.subset), operator.add)
    if not rows:
        return DataError("The data has no rows.")
    if specification.subset and not chosen:
        return DataError(f"No rows are left to fit: {specification.subset.label} is true in none. Widen the subset.")
    for variable, count in zip(variables, counts, strict=True):
        if not count:
            remedy = "Check the data" if variable in specification.responses else "Take it out of the model"
            return DataError(f"No rows are left to fit: {variable.label} is missing in every row. {remedy}.")
    causes = ["has a missing value"]
    if specification.subset:
        causes.append("is outside the subset")
    if specification.weights:
        causes.append("has a weight of zero")
    if specification.frequency:
        causes.append("has a frequency of zero")
    return DataError(f"No rows are left to fit: each one {' or '.join(causes)}.")


def _count_present(variables: list[Variable], subset: Variable | None, batch: Batch) -> Integers:
    """The numbers of rows: in all, in the subset, and with a value of each variable."""

    def present(value: Value) -> int:
        if isinstance(value, Factor):
            return int(np.count_nonzero(value.codes >= 0))
        return int(np.count_nonzero(~np.isnan(value.values if isinstance(value, Matrix) else value)))

    chosen = np.count_nonzero(as_numbers(evaluate(subset.node, batch)) == 1) if subset else batch.rows
    return np.array([batch.rows, chosen, *(present(evaluate(variable.node, batch)) for variable in variables)])
