"""The normal equations of the absorbed effects, (D'WD) A = D'WZ.

The largest factor's block of D'WD is diagonal, so that factor is eliminated exactly. With w its levels' weights, C its
pair tables with the other factors and E their own block, what is left is the Schur complement S = E - C' diag(1/w) C.
A small S is factored. A large one is tried by conjugate gradients without being formed, which suits factors that are
well mixed; then formed, since it is sparse where they are not; and factored only if the gradients still stall.
"""

from __future__ import annotations

import itertools
from collections.abc import Sequence
from contextlib import suppress
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np

from linmod.arrays import Floats, Mask
from linmod.errors import DataError
from linmod.solver.absorb.level_graph import PairTables, Parts, connected_parts, table_of
from linmod.solver.absorb.leverages import Leverages
from linmod.solver.absorb.links import Links, OrderedMap, Strip
from linmod.solver.absorb.methods import DenseFactors, SparseFactors, conjugate_gradients
from linmod.solver.absorb.pair_tables import PairTable, through, times

MOST_DENSE = 1000  # the most levels, beside those of the largest factor, to factor as a dense matrix
_TOLERANCE = 1e-13  # of the iterative methods, as a share of a column's norm
_STEPS_UNFORMED, _STEPS_FORMED = 30, 1500
_DEPENDENT = 1e-10  # a pivot that shows a dependence among three or more factors; counts give none so small otherwise
_WELL_CONDITIONED = 1e-3  # a least pivot above which the dense factors lose no digit that matters
_RIDGE = 1e-12
_MOST_PAIRS_KEPT = 2**25  # for leverages; a fit would otherwise hold gigabytes for a result that few ask for
_PARTNERS_TO_TRY_UNFORMED = 3  # with fewer for each level of the largest factor, forming S costs only a few steps


def not_converged() -> DataError:
    return DataError(
        "The absorbed effects did not converge, so there is no result. Their levels are linked too weakly to be told "
        "apart, as by a few rows with tiny weights. Leave out those rows, or absorb fewer factors."
    )


class Effects(NamedTuple):
    values: list[Floats]  # for each factor: a row for each column of Z, and a column for each level
    explained: Floats  # the cross-products of DA
    sizes: Floats  # for each column of Z, the sum of squares of the terms that cancel in DA
    is_reliable: bool  # whether the equations were so well conditioned that the rows need not confirm the solution


class LevelSystem:
    """D'WD, from each factor's weights by level and each pair's tables. A level without rows gets an effect of zero."""

    def __init__(
        self, weights: Sequence[Floats], pair_weights: PairTables, pair_counts: PairTables, share: OrderedMap
    ) -> None:
        self._weights, self._pairs = weights, pair_weights
        has_rows = [each > 0 for each in weights]
        self._levels = [int(np.count_nonzero(each)) for each in has_rows]
        self.parts: dict[tuple[int, int], Parts] = {}
        for (first, second), counts in pair_counts.items():
            parts = self.parts[first, second] = connected_parts(counts, has_rows[first], has_rows[second])
            self.parts[second, first] = parts.swapped()
        self._largest, *smaller = sorted(range(len(weights)), key=lambda factor: -self._levels[factor])
        self._others: list[int] = []
        for factor in smaller:  # one with a part for each level adds nothing: a finer factor is nested in it
            if self._shared(factor, [self._largest, *self._others]) < self._levels[factor]:
                self._others.append(factor)
        bounds = np.cumsum([0, *(len(weights[factor]) for factor in self._others)]).tolist()
        self._places = dict(zip(self._others, itertools.starmap(slice, itertools.pairwise(bounds)), strict=True))
        self._size = bounds[-1]
        self._inverse = _reciprocals(weights[self._largest])
        tables = {factor: table_of(pair_weights, self._largest, factor) for factor in self._others}
        self._tables = {key: each if isinstance(each, np.ndarray) else each.tocsr() for key, each in tables.items()}
        self._links = Links(self._tables, self._places, self._inverse, share)
        self._own_weights = np.concatenate([np.empty(0), *(weights[factor] for factor in self._others)])
        self._stage = 0  # how many of the iterative methods have been given up

    def _shared(self, factor: int, earlier: Sequence[int]) -> int:
        """A lower bound on the dimension that a factor's dummies share with those of the earlier ones."""
        return max(self.parts[factor, other].count for other in earlier)

    @property
    def rank_is_exact(self) -> bool:
        return len(self._others) < 2 or self._size <= MOST_DENSE

    @cached_property
    def rank(self) -> int:
        """The rank of D, or an upper bound unless `rank_is_exact`."""
        rank = self._levels[self._largest]
        if len(self._others) > 1 and self.rank_is_exact:
            return rank + int(self._dense.rank)
        for position, factor in enumerate(self._others):
            rank += self._levels[factor] - self._shared(factor, [self._largest, *self._others[:position]])
        return rank

    def solve(self, sums: Sequence[Floats], squares: Floats) -> Effects:
        """The effects for the columns with these sums by level, laid out as the effects are, and sums of squares."""
        values = [
            np.zeros_like(each) if factor != self._largest else each * self._inverse for factor, each in enumerate(sums)
        ]
        means = values[self._largest]
        explained = means @ sums[self._largest].T
        if not self._others:
            return Effects(values, explained, explained.diagonal(), True)
        through_means = self._links.total(lambda strip: strip.totals(means[:, strip.levels].T))
        right = np.vstack(
            [self._balanced(factor, sums[factor].T - through_means[place]) for factor, place in self._places.items()]
        )
        solution, is_reliable = self._solve_complement(right, _TOLERANCE**2 * squares)
        # With the residual's term, an error in the solution reaches the cross-products only as its square.
        explained += solution.T @ (2 * right - self._multiply(solution, means))
        for factor, place in self._places.items():
            values[factor] = np.ascontiguousarray(solution[place].T)
        sizes = explained.diagonal() + self._own_weights @ np.square(solution)
        return Effects(values, (explained + explained.T) / 2, sizes, is_reliable)

    def _balanced(self, factor: int, right: Floats) -> Floats:
        """A factor's right-hand sides less their rounding outside the range of S: they sum to zero in each part."""
        parts, weights = self.parts[factor, self._largest], self._weights[factor]
        shares = weights / np.bincount(parts.first, weights, parts.count)[parts.first]
        totals = np.array([np.bincount(parts.first, column, parts.count) for column in right.T]).T
        balanced: Floats = right - totals[parts.first] * shares[:, None]
        return balanced

    def _solve_complement(self, right: Floats, limits: Floats) -> tuple[Floats, bool]:
        if self._size <= MOST_DENSE:
            return self._dense.solve(right), self._dense.least_pivot > _WELL_CONDITIONED
        measure, solution = _reciprocals(self._own_weights), None
        if self._stage == 0:
            sparse = (each.nnz for each in self._tables.values() if not isinstance(each, np.ndarray))
            if max(sparse, default=np.inf) > _PARTNERS_TO_TRY_UNFORMED * len(self._inverse):
                diagonal = self._own_weights - self._links.total(Strip.diagonal)
                scales = _reciprocals(np.where(diagonal > 1e-12 * self._own_weights, diagonal, self._own_weights))
                solution = conjugate_gradients(self._multiply, right, scales, measure, limits, _STEPS_UNFORMED)
            self._stage += solution is None
        if self._stage == 1:
            scales = _reciprocals(self._sparse.diagonal())
            solution = conjugate_gradients(self._sparse.dot, right, scales, measure, limits, _STEPS_FORMED)
            self._stage += solution is None
        if self._stage == 2:
            with suppress(RuntimeError, np.linalg.LinAlgError):  # a pivot of exactly zero
                solution = self._sparse_factors.solve(right, limits)
        if solution is None:
            raise not_converged()
        return solution, self._stage < 2

    def _multiply(self, solution: Floats, largest: Floats | None = None) -> Floats:
        """S @ solution, without S. Any effects of the `largest` factor lose the solution's means in their levels."""

        def through_strip(strip: Strip) -> Floats:
            means = strip.means(solution)
            if largest is not None:
                largest[:, strip.levels] -= means.T
            return strip.totals(means)

        product = solution * self._own_weights[:, None] - self._links.total(through_strip)
        for factor, place in self._places.items():
            for other in self._others:
                if other != factor:
                    product[place] += times(table_of(self._pairs, factor, other), solution[self._places[other]])
        return product

    def _blocks(self) -> list[list[PairTable]]:
        """S, as a block for each pair of the other factors."""
        blocks = {}
        for first, second in itertools.combinations_with_replacement(self._others, 2):
            shared = through(self._tables[first], self._inverse, self._tables[second])
            if first == second:
                blocks[first, first] = _laplacian(shared)
            else:
                blocks[first, second] = table_of(self._pairs, first, second) - shared
                blocks[second, first] = blocks[first, second].T
        return [[blocks[first, second] for second in self._others] for first in self._others]

    @cached_property
    def _fixed(self) -> Mask:
        """The levels whose effects can be held at zero: the heaviest of each connected part, and any without rows."""
        fixed: Mask = self._own_weights == 0
        for factor, place in self._places.items():
            order = np.argsort(-self._weights[factor], kind="stable")
            heaviest = np.unique(self.parts[factor, self._largest].first[order], return_index=True)[1]
            fixed[place][order[heaviest]] = True
        return fixed

    @cached_property
    def _dense(self) -> DenseFactors:
        matrix = np.block(
            [[each if isinstance(each, np.ndarray) else each.toarray() for each in row] for row in self._blocks()]
        )
        is_regular = len(self._others) == 1  # once a level of each part is fixed
        factors = DenseFactors(matrix, self._fixed, 1e-14 if is_regular else _DEPENDENT)
        if is_regular and factors.rank < np.count_nonzero(~self._fixed):
            raise not_converged()
        return factors

    @cached_property
    def _sparse(self) -> Any:
        from scipy.sparse import block_array, csr_array

        return block_array([list(map(csr_array, row)) for row in self._blocks()], format="csr")

    @cached_property
    def _sparse_factors(self) -> SparseFactors:
        return SparseFactors(self._sparse, self._fixed, 0.0 if len(self._others) == 1 else _RIDGE)

    def leverages(self) -> Leverages | None:
        """None if the factors other than the largest have too many levels, or too many pairs with its levels."""
        if self._size > MOST_DENSE or sum(each.size for each in self._tables.values()) > _MOST_PAIRS_KEPT:
            return None
        factors = self._dense if self._others else None
        return Leverages(self._largest, self._inverse, self._tables, self._places, factors)

    def null_probe(self) -> list[Floats] | None:
        """Random effects that sum to zero in every fitted row, but not where levels of unconnected parts meet.

        None if every combination of levels has an estimable effect, as far as `rank` knows.
        """
        if self.rank == sum(self._levels) - len(self._levels) + 1:
            return None
        random = np.random.default_rng(0)
        probe = [np.zeros(len(each)) for each in self._weights]
        for (first, second), parts in self.parts.items():
            shifts = random.standard_normal(parts.count)
            probe[first] += shifts[parts.first]
            probe[second] -= shifts[parts.second]
        if len(self._others) > 1 and self.rank_is_exact:  # three factors can be dependent though no two are
            null = random.standard_normal((self._size, 1))
            null -= self._dense.solve(self._multiply(null))
            self._multiply(null, probe[self._largest][None])
            for factor, place in self._places.items():
                probe[factor] += null[place, 0]
        return probe


def _reciprocals(values: Floats) -> Floats:
    """With zero for zero."""
    return np.divide(1.0, values, out=np.zeros(len(values)), where=values > 0)


def _laplacian(shared: PairTable) -> PairTable:
    """A factor's own block of S, from that of C' diag(1/w) C.

    Its rows sum to zero, which gives the diagonal without the cancellation of subtracting from the levels' weights.
    """
    if isinstance(shared, np.ndarray):
        np.fill_diagonal(shared, 0.0)
        return np.diag(shared.sum(axis=1)) - shared

    from scipy.sparse import diags_array

    between = shared - diags_array(shared.diagonal())
    return diags_array(between.sum(axis=1)) - between
