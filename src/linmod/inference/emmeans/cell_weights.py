"""How much of the data lies in each combination of the factors' levels, for means with proportional weights."""

from __future__ import annotations

import math
from collections.abc import Collection, Mapping, Sequence
from functools import partial
from typing import NamedTuple

import numpy as np

from linmod.arrays import Floats, Integers
from linmod.fit import Fit, OncePerFit
from linmod.fitting.rows import Rows
from linmod.inference.emmeans.nested_factors import level_codes, level_count, nesting, term_sources
from linmod.inference.predictors.summaries import FactorSummary, NumericSummary, columns_in, summarise_predictors

_MOST_DENSE_CELLS = 1 << 20


class CellWeights(NamedTuple):
    """The combinations of some factors' levels that occur, with the sum of the rows' weights in each."""

    columns: tuple[str, ...]
    codes: Integers  # a row for each column
    totals: Floats

    def at(self, codes: Mapping[str, Integers]) -> Floats:
        """The total for each of some combinations of levels of some of the columns."""
        known = len(self.totals)
        both = [np.append(self.codes[self.columns.index(name)], each) for name, each in codes.items()]
        cells = number_combinations(both, len(both[0]))
        totals = np.bincount(cells[:known], self.totals, int(cells.max()) + 1)
        return totals[cells[known:]].astype(np.float64)


def number_combinations(columns: Sequence[Integers], rows: int) -> Integers:
    """For each row, the rank of its combination of values among those that occur."""
    numbers = np.zeros(rows, np.intp)
    for column in columns:
        numbers = np.unique(numbers * (column.max() + 1) + column, return_inverse=True)[1]
    return numbers


@OncePerFit
def cell_weights(fit: Fit) -> list[CellWeights]:
    return cell_weights_among(fit, {})


def cell_weights_among(fit: Fit, chosen: Mapping[str, Integers]) -> list[CellWeights]:
    """A table for each of `crossed_factors`, over the rows that have one of the `chosen` levels of some factors."""
    described, wanted = summarise_predictors(fit), crossed_factors(fit)
    if not wanted:
        return []
    factors = {name: described[name] for names in (*wanted, chosen) for name in names}
    rows = fit.rows("Weighing a choice of levels in proportion")
    found = rows.reduce(partial(_totals_in, factors, wanted, chosen), _merge)
    return [
        CellWeights(names, np.array(np.unravel_index(cells, [level_count(factors[name]) for name in names])), totals)
        for names, (cells, totals) in zip(wanted, found, strict=True)
    ]


def crossed_factors(fit: Fit) -> list[tuple[str, ...]]:
    """The sets of factors that some term is averaged over jointly: its own, and those tied to them by nesting."""
    described, ties = summarise_predictors(fit), nesting(fit).cells
    offsets = [columns_in(offset.node, fit.schema) for offset in fit.specification.offsets]
    sets = []
    for names in (*term_sources(fit), *offsets):
        found = {name for name in names if level_count(described[name]) > 1}
        for _ in ties:
            found = found.union(*(tied for tied in ties if not found.isdisjoint(tied)))
        sets.append(frozenset(found))
    largest = [each for each in dict.fromkeys(sets) if each and not any(each < other for other in sets)]
    return [tuple(name for name in described if name in each) for each in largest]


def weights_at(tables: Collection[CellWeights], codes: Mapping[str, Integers]) -> Floats:
    """`CellWeights.at`, from a table that has these columns."""
    return next(table for table in tables if codes.keys() <= {*table.columns}).at(codes)


def _totals_in(
    factors: Mapping[str, FactorSummary | NumericSummary],
    wanted: list[tuple[str, ...]],
    chosen: Mapping[str, Integers],
    rows: Rows,
) -> list[tuple[Integers, Floats]]:
    """For each `wanted` set of factors, the flat indexes of its combinations in these rows, and their weights."""
    frame = rows.frame
    codes = {name: level_codes(described, frame.batch.columns[name]) for name, described in factors.items()}
    weights = frame.used_weights()
    for name, levels in chosen.items():
        weights = weights * np.isin(codes[name], levels)
    found = []
    for names in wanted:
        shape = [level_count(factors[name]) for name in names]
        present = np.logical_and.reduce([codes[name] >= 0 for name in names])
        cells = np.ravel_multi_index([codes[name] for name in names], shape, mode="clip")
        found.append(_summed(cells, weights * present, math.prod(shape) <= _MOST_DENSE_CELLS))
    return found


def _summed(cells: Integers, weights: Floats, dense: bool = False) -> tuple[Integers, Floats]:
    distinct, places = (np.arange(cells.max(initial=-1) + 1), cells) if dense else np.unique(cells, return_inverse=True)
    totals = np.bincount(places, weights).astype(np.float64)
    return distinct[totals > 0], totals[totals > 0]


def _merge(left: list[tuple[Integers, Floats]], right: list[tuple[Integers, Floats]]) -> list[tuple[Integers, Floats]]:
    return [_summed(np.append(a[0], b[0]), np.append(a[1], b[1])) for a, b in zip(left, right, strict=True)]
