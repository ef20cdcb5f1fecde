"""One model of a search, solved afresh or updated from the one before. With only sums of squares, it is cheap."""

from __future__ import annotations

from abc import ABC, abstractmethod
from collections.abc import Iterable, Sequence
from typing import NamedTuple

import numpy as np

from linmod.arrays import Integers
from linmod.formula import Terms
from linmod.inference.submodels.extra_sum_of_squares import extra_sum_of_squares
from linmod.inference.submodels.pool import Pool
from linmod.inference.submodels.term_keys import TermKey, keyed
from linmod.solver import accuracy
from linmod.solver.updating import Anchor, UpdatedFactors, UpdateInDoubtError


class Addition(NamedTuple):
    """What one more term adds to a model, and the residual sum of squares and rank of the model with it."""

    df: float
    sumsq: float
    rss: float
    rank: int


class Submodel(ABC):
    """A model whose columns are among those of a pool."""

    rss: float
    rank: int

    def __init__(self, pool: Pool, terms: Terms, keys: Iterable[TermKey]) -> None:
        self.pool, self.terms, self.keyed = pool, terms, dict(zip(keys, terms.terms, strict=True))

    @property
    @abstractmethod
    def is_perfect(self) -> bool: ...

    @abstractmethod
    def losses(self, keys: Sequence[TermKey]) -> list[tuple[int, float]]:
        """The degrees of freedom and sum of squares that each of these terms adds to all the others."""


class SolvedSubmodel(Submodel):
    def __init__(self, pool: Pool, terms: Terms) -> None:
        super().__init__(pool, terms, keyed(terms))
        self.solution = pool.solve(pool.columns_of(terms))
        self.rss, self.rank = self.solution.rss, self.solution.rank

    @property
    def is_perfect(self) -> bool:
        return accuracy.is_perfect(self.solution)

    def losses(self, keys: Sequence[TermKey]) -> list[tuple[int, float]]:
        positions = np.empty(len(self.pool.solution.columns), np.intp)
        positions[self.solution.columns] = np.arange(len(self.solution.columns))
        extras = (extra_sum_of_squares(self.solution, positions[self.pool.columns[key]]) for key in keys)
        return [(extra.df, extra.sumsq) for extra in extras]


class UpdatedSubmodel(Submodel):
    """Where only a solve would be sure, its methods raise `UpdateInDoubtError`."""

    def __init__(
        self, pool: Pool, terms: Terms, keys: Iterable[TermKey], factors: UpdatedFactors, aliased: Integers
    ) -> None:
        super().__init__(pool, terms, keys)
        self._factors, self._aliased = factors, aliased
        self.rss, self.rank = factors.rss, len(factors.kept) + terms.intercept

    @classmethod
    def of(cls, model: SolvedSubmodel, anchor: Anchor) -> UpdatedSubmodel:
        columns, kept = model.solution.columns, model.solution.kept
        factors = anchor.factors(columns[kept[int(model.terms.intercept) :]]).checked(accuracy.RANKING_LIMIT)
        return cls(model.pool, model.terms, model.keyed, factors, np.delete(columns, kept))

    @property
    def is_perfect(self) -> bool:
        return accuracy.is_perfect(self._factors.anchor.solution.with_rss(self.rss))

    def losses(self, keys: Sequence[TermKey]) -> list[tuple[int, float]]:
        df, sumsq = self._factors.losses([self.pool.columns[key] for key in keys], self._aliased)
        return list(zip(df.tolist(), sumsq.tolist(), strict=True))

    def gains(self, groups: Sequence[Integers]) -> list[Addition]:
        """The model with each in turn of these groups of the pool's columns."""
        df, sumsq, rss = self._factors.gains(groups)
        return list(map(Addition, df.tolist(), sumsq.tolist(), rss.tolist(), (self.rank + df).tolist()))

    def moved(self, terms: Terms, key: TermKey, df: float) -> UpdatedSubmodel:
        """The model of `terms`, which differ from these by one term on `df` degrees of freedom."""
        if self.pool.factors and not self.pool.holds(terms):
            raise UpdateInDoubtError
        columns, factors = self.pool.columns[key], self._factors
        is_dropped = key in self.keyed
        moving = factors.kept_among(columns) if is_dropped else columns
        if len(moving) != df:  # which columns are then aliased is for the solver to say
            raise UpdateInDoubtError
        factors = factors.without_columns(moving) if is_dropped else factors.with_columns(moving)
        aliased = np.setdiff1d(self._aliased, columns) if len(self._aliased) else self._aliased
        keys = [each for each in self.keyed if each != key] if is_dropped else sorted([*self.keyed, key], key=len)
        return UpdatedSubmodel(self.pool, terms, keys, factors.checked(accuracy.UPDATE_LIMIT), aliased)
