"""Clustered standard errors (CR1), from each cluster's sum of the residuals times the working columns."""

from __future__ import annotations

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from linmod.arrays import Floats, Numbers
from linmod.data import Factor
from linmod.data.codes import encode_numbers
from linmod.errors import DataError
from linmod.fitting.rows import FittedRows, Rows
from linmod.printing.phrases import counted
from linmod.vcov.kind import CovarianceKind
from linmod.vcov.sandwich import Sandwich, require_residuals


@dataclass(frozen=True)
class Clustered(CovarianceKind):
    column: str

    @property
    def name(self) -> str:
        return "clustered"

    @property
    def cluster(self) -> str:
        return self.column

    def cluster_count(self, df: int) -> int:
        return df + 1

    def assurance(self, df: int) -> str:
        return f"allow for correlation within each {self.column} ({counted(self.cluster_count(df), 'cluster')})"

    def sandwich(self, fitted_rows: FittedRows) -> Sandwich:
        solution = fitted_rows.projection.solution
        require_residuals(solution)
        sums = fitted_rows.reduce(ClusterSums.of).totals()
        if (count := sums.shape[1]) < 2:
            raise DataError(f"Clustered errors need at least two clusters, and '{self.column}' has one.")
        scores = solution.working_root.T @ sums
        correction = count / (count - 1) * (solution.nobs - 1) / solution.df_residual
        note = f"Standard errors: clustered by {self.column} (CR1), {count} clusters; t on {count - 1} DF"
        return Sandwich.from_meat(solution, scores @ scores.T * correction, count - 1, note)


class _Part(NamedTuple):
    keys: Numbers  # the cluster column's numbers, or for a factor the positions in `labels`
    labels: tuple[str, ...] | None
    sums: Floats  # a column for each key


@dataclass
class ClusterSums:
    """The sums by cluster over some blocks of rows, in which clusters may lie scattered.

    Later parts are pooled with the first only once they hold twice its keys, so the cost of merging stays in proportion
    to the rows however many clusters there are.
    """

    parts: list[_Part]

    @classmethod
    def of(cls, rows: Rows) -> ClusterSums:
        cluster, used = rows.frame.cluster, rows.frame.used_weights() > 0
        values, labels = (cluster.codes, cluster.levels) if isinstance(cluster, Factor) else (cluster, None)
        assert isinstance(values, np.ndarray)
        # Unused rows have no residual to add, so they can join any cluster.
        groups = np.zeros(len(values), np.intp)
        keys, groups[used] = encode_numbers(values[used])
        sums = rows.block.totals_by_group(rows.weighted(rows.residuals), groups, max(len(keys), 1))
        return cls([_Part(keys, labels, sums[:, : len(keys)])])

    def __add__(self, other: ClusterSums) -> ClusterSums:
        first, *rest = parts = self.parts + other.parts
        return ClusterSums([_pool(parts)] if sum(len(part.keys) for part in rest) > 2 * len(first.keys) else parts)

    def totals(self) -> Floats:
        """A column for each cluster."""
        return _pool(self.parts).sums


def _pool(parts: list[_Part]) -> _Part:
    """One part, in which each cluster appears once."""
    if len(parts) == 1:
        return parts[0]
    labels, keys = parts[0].labels, [part.keys for part in parts]
    if any(part.labels is not labels for part in parts):
        # Batches number their levels differently, so the clusters are matched by label.
        positions: dict[str, int] = {}
        for index, part in enumerate(parts):
            own_labels = part.labels or ()
            names = [own_labels[key] for key in part.keys.tolist()]
            keys[index] = np.array([positions.setdefault(name, len(positions)) for name in names], np.intp)
        labels = tuple(positions)
    distinct, groups = encode_numbers(np.concatenate(keys))
    sums = np.concatenate([part.sums for part in parts], axis=1)
    return _Part(distinct, labels, np.array([np.bincount(groups, row, len(distinct)) for row in sums], np.float64))
