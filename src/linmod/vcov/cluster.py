"""Clustered standard errors (CR1), in one way or several (Cameron, Gelbach and Miller, 2011).

The meat M(a) of one clustering is the sum of squares of its clusters' scores. Two rows may be correlated if they share
any cluster, and inclusion and exclusion counts each such pair once: M(a) + M(b) - M(a and b).
"""

from __future__ import annotations

import operator
from dataclasses import dataclass
from functools import cache, partial, reduce
from itertools import combinations

import numpy as np

from linmod.arrays import Integers
from linmod.data import Column
from linmod.data.hashing import keys_of, mixed
from linmod.data.memory import MemorySource
from linmod.errors import DataError
from linmod.fitting.rows import FittedRows, Rows
from linmod.printing.phrases import counted, listed
from linmod.vcov.kind import CovarianceKind
from linmod.vcov.nested_effects import ClusterKeys, nested_parameters
from linmod.vcov.sandwich import Sandwich, require_residuals
from linmod.vcov.score_sums import ScoreSums, observed_in


@dataclass(frozen=True)
class Clustered(CovarianceKind):
    columns: tuple[str, ...]

    @property
    def name(self) -> str:
        return "clustered"

    @property
    def cluster(self) -> str:
        return listed(self.columns)

    def cluster_count(self, df: int) -> int:
        return df + 1

    def assurance(self, df: int) -> str:
        count = counted(self.cluster_count(df), "cluster")
        fewest = count if len(self.columns) == 1 else f"the fewest are {count}"
        return f"allow for correlation within {listed([f'each {column}' for column in self.columns])} ({fewest})"

    def sandwich(self, fitted_rows: FittedRows) -> Sandwich:
        solution = fitted_rows.projection.solution
        require_residuals(solution)
        meat, counts = np.zeros((solution.rank, solution.rank)), []
        crossings = _crossings(len(self.columns))
        keys_in = partial(_keys_in, isinstance(fitted_rows.source, MemorySource))
        of_block = partial(_sums_by_crossing, keys_in)
        for crossing, sums in zip(crossings, fitted_rows.reduce(of_block, _add_each), strict=True):
            totals = sums.totals()
            meat += (-1) ** (len(crossing) + 1) * totals.meat(solution)
            if len(crossing) == 1:
                counts.append(len(totals.keys))
        if (fewest := min(counts)) < 2:
            column = self.columns[counts.index(fewest)]
            raise DataError(f"Clustered errors need at least two clusters, and '{column}' has one.")
        df = solution.df_residual
        if fitted_rows.schema.terms.absorbed:
            df += nested_parameters(fitted_rows, keys_in, counts)
        correction = fewest / (fewest - 1) * (solution.nobs - 1) / df
        sizes = listed(list(map(str, counts)))
        note = f"Standard errors: clustered by {self.cluster} (CR1), {sizes} clusters; t on {fewest - 1} DF"
        return Sandwich.from_meat(solution, meat * correction, fewest - 1, note)


@cache
def _crossings(ways: int) -> list[tuple[int, ...]]:
    """Each choice of one or more of the clusterings, beginning with the single ones."""
    return [crossing for size in range(1, ways + 1) for crossing in combinations(range(ways), size)]


def _sums_by_crossing(keys_in: ClusterKeys, rows: Rows) -> list[ScoreSums]:
    keys, observed = keys_in(rows), observed_in(rows)
    crossed = (reduce(_crossed, (keys[way] for way in crossing)) for crossing in _crossings(len(keys)))
    return [ScoreSums.of(rows, each, observed) for each in crossed]


def _keys_in(one_dictionary: bool, rows: Rows) -> list[Integers]:
    """Each clustering's keys. An absorbed column has codes already, which are dense and so quicker to sum by."""
    specification = rows.schema.specification
    terms = zip(specification.terms.absorbed, rows.effect_codes, strict=True)
    coded = {term.variables[0].node: codes for term, codes in terms if len(term.variables) == 1}
    return [
        coded[variable.node] if variable.node in coded else _cluster_keys(column, one_dictionary)
        for variable, column in zip(specification.clusters, rows.frame.clusters, strict=True)
    ]


def _cluster_keys(column: Column, one_dictionary: bool) -> Integers:
    """A key that is the same in every batch. Whole numbers are their own keys, so a narrow range needs no sort."""
    if not isinstance(column, np.ndarray):
        return column.codes if one_dictionary else keys_of(column).view(np.int64)
    if column.dtype.kind == "i":
        return column
    whole = column.astype(np.int64, copy=False)
    return whole if column.dtype.kind != "f" else np.where(whole == column, whole, keys_of(column).view(np.int64))


def _crossed(first: Integers, second: Integers) -> Integers:
    """A 64-bit hash of each pair. Among a million pairs, the chance that any two share one is 3e-8."""
    offset = np.uint64(0x9E3779B97F4A7C15)  # since `mixed` leaves zero as it is
    return (mixed(first.astype(np.uint64) + offset) + second.astype(np.uint64)).view(np.int64)


def _add_each(left: list[ScoreSums], right: list[ScoreSums]) -> list[ScoreSums]:
    return list(map(operator.add, left, right))
