"""The fitted rows in groups, by the values of any of the data's columns."""

from __future__ import annotations

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from functools import partial
from typing import Any

import numpy as np

from linmod.arrays import Integers, Mask, Numbers
from linmod.data import Batch, Factor, Kind, attach, match_column
from linmod.data.codes import recode
from linmod.data.names import unknown_column
from linmod.design.specification import refers_to
from linmod.errors import LinmodError
from linmod.fit import Fit
from linmod.fitting.rows import FittedRows, Rows
from linmod.formula import names_in
from linmod.functions.factors import as_factor
from linmod.functions.levels_in_use import LevelsInUse
from linmod.inference.predictors.summaries import FactorSummary, summarise_predictors

_MOST_GROUPS = 100_000


def observed(rows: Rows) -> Mask | slice:
    """The rows of a block that count towards `nobs`."""
    frame = rows.frame
    return slice(None) if frame.used is None and frame.weights is None else frame.used_weights() > 0


@dataclass(frozen=True)
class RowGroups:
    """A group for each combination of the columns' levels, with the first column varying slowest."""

    levels: Mapping[str, tuple[str | None, ...]]  # None stands for a missing value
    kinds: Mapping[str, Kind]

    @property
    def size(self) -> int:
        return math.prod(map(len, self.levels.values()))

    def codes(self, batch: Batch) -> Integers:
        """The group of each of these fitted rows."""
        groups = np.zeros(batch.rows, np.intp)
        for name, levels in self.levels.items():
            factor = as_factor(batch.columns[name], self.kinds[name])
            positions = {level: position for position, level in enumerate(levels)}
            # A missing value has the code -1, which wraps round to the last level.
            codes = recode(factor.codes, (positions.get(level, 0) for level in factor.levels)) % len(levels)
            groups = groups * len(levels) + codes
        return groups

    def labels(self, groups: Integers) -> dict[str, Numbers]:
        """The columns' values in these groups."""
        positions = np.unravel_index(groups, [len(levels) for levels in self.levels.values()]) if self.levels else ()
        return {
            name: np.array(levels, object)[chosen]
            for (name, levels), chosen in zip(self.levels.items(), positions, strict=True)
        }


def grouped_rows(fit: Fit, by: Any, purpose: str) -> tuple[FittedRows, RowGroups]:
    """Passes whose batches also hold the columns `by`, and the groups that those make."""
    rows, dataset = fit.rows(purpose), fit.data(purpose)[0]
    given = [] if by is None else by if isinstance(by, list | tuple) else [by]
    columns = dict(_column(fit, name, dataset.columns) for name in given)
    if not columns.keys() <= rows.source.kinds.keys():
        source = dataset.select(fit.specification.columns | columns, fit.specification.factors)
        for name, values in fit.options.arrays.items():
            source = attach(source, name, values)
        rows = replace(fit, source=source, cache={}).rows(purpose)
    kinds, described = rows.source.kinds, summarise_predictors(fit).columns
    levels: dict[str, tuple[str | None, ...]] = {
        name: summary.levels
        for name in columns
        if isinstance(summary := described.get(name), FactorSummary) and sum(summary.counts) >= fit.nobs
    }
    if others := {name: kinds[name] for name in columns if name not in levels}:
        found = rows.reduce(partial(_levels_in_use, others), _merge)
        levels |= {name: (*seen.in_order(), None) for name, seen in found.items()}
    groups = RowGroups({name: levels[name] for name in columns}, kinds)
    _check_count(groups.size, list(columns))
    return rows, groups


def _column(fit: Fit, given: object, available: Sequence[str]) -> tuple[str, str]:
    """The name of a column in the batches, and in the data."""
    if not isinstance(given, str):
        raise LinmodError(f"by takes the name of a column, or a list of names, not {given!r}.")
    written = {column: name for name, column in fit.specification.columns.items()}
    if column := match_column(given, available) or match_column(given.strip("`"), available):
        return written.get(column, column), column
    for variable in fit.specification.variables:
        if refers_to(given, variable) and refers_to(name := names_in(variable.node)[0].name, variable):
            return name, fit.specification.columns[name]
    raise LinmodError(f"by: {unknown_column(given, available)}")


def _levels_in_use(kinds: Mapping[str, Kind], rows: Rows) -> dict[str, LevelsInUse]:
    factors: dict[str, Factor] = {name: as_factor(rows.frame.batch.columns[name], kinds[name]) for name in kinds}
    return {name: LevelsInUse.of(factor, rows.frame.used) for name, factor in factors.items()}


def _merge(left: dict[str, LevelsInUse], right: dict[str, LevelsInUse]) -> dict[str, LevelsInUse]:
    merged = {name: seen | right[name] for name, seen in left.items()}
    for name, seen in merged.items():
        _check_count(len(seen.labels), [name])
    return merged


def _check_count(groups: int, names: list[str]) -> None:
    if groups > _MOST_GROUPS:
        raise LinmodError(f"by={', '.join(names)} makes more than {_MOST_GROUPS:,} groups. Use fewer values.")
