"""A table of means, contrasts or slopes, with what a plot of it must know."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from typing import Any, NamedTuple

import numpy as np

from linmod.arrays import Floats
from linmod.fit import Fit
from linmod.inference.estimate_tables import estimate_table
from linmod.printing import Table
from linmod.printing.titles import interval_titles

ESTIMATE = ("estimate", "std_error", "df", "conf_low", "conf_high")
TEST = (*ESTIMATE, "statistic", "p_value")


class Display(NamedTuple):
    quantity: str  # what is estimated, such as "Mean of y"
    level: float
    compared: int  # how many of the table's first columns name what is compared. Those up to `estimate` are `by`.
    null: float | None = None  # the value that is tested: 0, or 1 for ratios. Means have none.


class Result(NamedTuple):
    table: Table
    display: Display


def result(
    fit: Fit,
    display: Display,
    names: Mapping[str, Any],
    groups: Mapping[str, Any],
    columns: Mapping[str, Any],
    notes: Sequence[str],
) -> Result:
    estimates: Floats = columns["estimate"]
    columns = {**columns, "df": np.where(np.isnan(estimates), np.nan, fit.covariance.df)}
    wanted = (*ESTIMATE, "letters") if display.null is None else TEST
    shown = {name: columns[name] for name in wanted if name in columns}
    table = estimate_table(fit, Table, names, groups, shown, notes)
    table.titles |= interval_titles(display.level) | ({"estimate": "Ratio"} if display.null == 1 else {})
    return Result(table, display)
