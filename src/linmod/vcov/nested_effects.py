"""Absorbed factors whose every level lies within one cluster, as workers do in their home regions.

Such a factor's effects cost the clustered errors no degrees of freedom, since each cluster's residuals already sum
over them. This is the convention of fixest and reghdfe.
"""

from __future__ import annotations

from collections.abc import Callable, Sequence
from functools import partial
from typing import TypeAlias

import numpy as np

from linmod.arrays import Integers
from linmod.data.codes import encode_numbers
from linmod.fitting.rows import FittedRows, Rows
from linmod.vcov.score_sums import observed_in

ClusterKeys: TypeAlias = Callable[[Rows], list[Integers]]  # for each clustering, a key for each row of a block
_Pair: TypeAlias = tuple[int, int]  # the positions of an absorbed factor and of a clustering


def nested_parameters(fitted_rows: FittedRows, keys_in: ClusterKeys, cluster_counts: Sequence[int]) -> int:
    """The sum of (levels - 1) over the absorbed factors that are nested in any clustering."""
    specification, levels = fitted_rows.schema.specification, fitted_rows.projection.effect_levels
    clusters = {variable.node for variable in specification.clusters}
    terms = specification.terms.absorbed
    nested = {factor for factor, term in enumerate(terms) if clusters & {each.node for each in term.variables}}
    possible = [
        (factor, way)
        for factor in range(len(terms))
        for way, count in enumerate(cluster_counts)
        if factor not in nested and levels[factor] >= count
    ]
    if possible:
        nested.update(factor for factor, _ in _nested_pairs(fitted_rows, keys_in, possible))
    # Nested factors in unconnected parts have a rank below that sum, and the constant must still be counted.
    solution = fitted_rows.projection.solution
    absorbed_rank = solution.nobs - solution.rank - solution.df_residual
    return min(sum(levels[factor] - 1 for factor in nested), max(absorbed_rank - 1, 0))


def _nested_pairs(fitted_rows: FittedRows, keys_in: ClusterKeys, possible: list[_Pair]) -> list[_Pair]:
    """One pass, which stops once every pair has shown a level in two clusters."""
    sizes = fitted_rows.projection.effect_sizes
    homes = {pair: (np.zeros(sizes[pair[0]], np.int64), np.zeros(sizes[pair[0]], bool)) for pair in possible}
    for found in fitted_rows.map_once(partial(_clusters_of_levels, keys_in, possible)):
        for pair, (home, is_seen) in list(homes.items()):
            if pair in found:
                levels, clusters = found[pair]
                if not (is_seen[levels] & (home[levels] != clusters)).any():
                    home[levels], is_seen[levels] = clusters, True
                    continue
            del homes[pair]
        if not homes:
            break
    return list(homes)


def _clusters_of_levels(keys_in: ClusterKeys, pairs: list[_Pair], rows: Rows) -> dict[_Pair, tuple[Integers, Integers]]:
    """For each pair that is nested within this block: the levels that occur, and the cluster of each."""
    keys, observed = keys_in(rows), observed_in(rows)
    found: dict[_Pair, tuple[Integers, Integers]] = {}
    for factor, way in pairs:
        levels, positions = encode_numbers(rows.effect_codes[factor][observed])
        clusters = np.empty(len(levels), np.int64)
        clusters[positions] = keys[way][observed]
        if np.array_equal(clusters[positions], keys[way][observed]):
            found[factor, way] = levels.astype(np.intp, copy=False), clusters
    return found
