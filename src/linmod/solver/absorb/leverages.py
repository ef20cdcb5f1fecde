"""The part of each row's leverage that is due to the absorbed effects."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from functools import cached_property

import numpy as np

from linmod.arrays import Floats, Integers
from linmod.solver.absorb.methods import DenseFactors
from linmod.solver.absorb.pair_tables import PairTable

_MOST_NUMBERS_AT_ONCE = 2**19


class Leverages:
    """d' (D'WD)⁻ d for the dummies d of any fitted row, given the factors of a dense Schur complement S.

    That is 1/w for the row's level of the largest factor, plus u' S⁻ u, where u holds the row's dummies for the other
    factors less their means in that level.
    """

    def __init__(
        self,
        largest: int,
        inverse_weights: Floats,
        links: Mapping[int, PairTable],
        places: Mapping[int, slice],
        factors: DenseFactors | None,
    ) -> None:
        self._largest, self._inverse_weights = largest, inverse_weights
        self._links, self._places, self._factors = links, places, factors

    @cached_property
    def _others(self) -> list[tuple[int, PairTable, Floats]]:
        """For each other factor: its pair table with the largest, by rows, and its rows of a root of S⁻."""
        assert self._factors is not None
        root = self._factors.inverse_root()
        return [
            (factor, link if isinstance(link, np.ndarray) else link.tocsr(), root[self._places[factor]])
            for factor, link in self._links.items()
        ]

    def at(self, codes: Sequence[Integers]) -> Floats:
        """The leverages over the weights, for rows with these codes of each factor."""
        levels = codes[self._largest]
        squares: Floats = self._inverse_weights.take(levels)
        if self._factors is None:
            return squares
        step = _MOST_NUMBERS_AT_ONCE // max(self._factors.rank, 1)
        for rows in (slice(start, start + step) for start in range(0, len(levels), step)):
            means = sum(link[levels[rows]] @ root for _, link, root in self._others) * squares[rows, None]
            departures = sum(root[codes[factor][rows]] for factor, _, root in self._others) - means
            squares[rows] += np.vecdot(departures, departures)
        return squares
