"""The table that estimates of any kind are given in: means, contrasts, effects or functions of the coefficients."""

from __future__ import annotations

from collections.abc import Iterable, Mapping
from typing import Any, TypeVar

import numpy as np

from linmod.fit import Fit
from linmod.printing import Table
from linmod.unique_names import unique_names

NOT_ESTIMABLE = "NA: the data cannot give this estimate, for a cell is empty or columns are aliased."

AnyTable = TypeVar("AnyTable", bound=Table)


def estimate_table(
    fit: Fit,
    kind: type[AnyTable],
    names: Mapping[str, Any],
    groups: Mapping[str, Any],
    columns: Mapping[str, Any],
    notes: Iterable[str],
    labels: str | None = None,
    gaps: str = NOT_ESTIMABLE,
) -> AnyTable:
    """A table of the class `kind`, whose notes go on to explain its gaps and its standard errors.

    It has `names`, such as `term` or `contrast`, then `groups`, which are named after the data's columns, and then
    `columns`, which include `estimate` and `std_error`. `gaps` is the note on missing estimates.
    """
    notes = [*notes, gaps] if np.isnan(columns["estimate"]).any() else list(notes)
    notes += fit.covariance.untested_notes(columns["estimate"], columns["std_error"])
    # A predictor may be called `df` or `estimate` too.
    taken = [*names, *columns]
    renamed = dict(zip(unique_names([*taken, *groups])[len(taken) :], groups.values(), strict=True))
    titles = {name: name for name in renamed}
    return kind({**names, **renamed, **columns}, labels=labels, notes=(*notes, *fit.notes), titles=titles)
