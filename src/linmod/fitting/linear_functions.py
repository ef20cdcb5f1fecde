"""Linear functions of the coefficients, such as a prediction, a slope or a difference of either."""

from __future__ import annotations

from collections.abc import Iterable
from dataclasses import dataclass

import numpy as np

from linmod.arrays import Floats, Integers, Mask
from linmod.design.schema import Schema

# A sparse product is the faster from this many functions and columns, if at most this share of multipliers is in use.
_SPARSE_SIDE, _SPARSE_SHARE = 1_000, 0.02


@dataclass(frozen=True, slots=True, eq=False)
class LinearFunctions:
    """A list of functions, which can be picked from and combined like the rows of a matrix. A `Fit` estimates them.

    Each is held as multipliers of the working columns, where no digit is lost to a predictor far from zero, so only
    the engine can read `multipliers`.
    """

    multipliers: Floats

    __array_ufunc__ = None  # so that NumPy leaves `weights @ functions` to `__rmatmul__`

    def __len__(self) -> int:
        return len(self.multipliers)

    def __getitem__(self, chosen: slice | Integers | Mask) -> LinearFunctions:
        return LinearFunctions(self.multipliers[chosen])

    def __add__(self, other: LinearFunctions) -> LinearFunctions:
        return LinearFunctions(self.multipliers + other.multipliers)

    def __sub__(self, other: LinearFunctions) -> LinearFunctions:
        return LinearFunctions(self.multipliers - other.multipliers)

    def __mul__(self, factor: float) -> LinearFunctions:
        return LinearFunctions(self.multipliers * factor)

    def __rmatmul__(self, weights: Floats) -> LinearFunctions:
        return LinearFunctions(weights @ self.multipliers)

    def each_times(self, factors: Floats) -> LinearFunctions:
        """Each function times its own number."""
        return LinearFunctions(self.multipliers * factors[:, None])

    def times(self, matrix: Floats) -> Floats:
        """The multipliers times a matrix. For the means of a factor's many levels, nearly all of them are zero."""
        multipliers = self.multipliers
        if min(multipliers.shape) < _SPARSE_SIDE or np.count_nonzero(multipliers) > _SPARSE_SHARE * multipliers.size:
            return multipliers @ matrix

        from scipy.sparse import csr_array

        product: Floats = csr_array(multipliers) @ matrix
        return product

    def centred(self) -> LinearFunctions:
        """Each less the same typical function. What they share then cancels exactly, and spares their differences."""
        return LinearFunctions(self.multipliers - np.median(self.multipliers, axis=0))

    @classmethod
    def stacked(cls, lists: Iterable[LinearFunctions]) -> LinearFunctions:
        return cls(np.vstack([functions.multipliers for functions in lists]))

    @classmethod
    def sum_of_terms(
        cls, schema: Schema, size: int, intercept: bool, parts: Iterable[tuple[list[int], LinearFunctions, Integers]]
    ) -> LinearFunctions:
        """`size` functions that take each term of the model from other functions, and the intercept if asked.

        A part is the indices of some terms, the functions to take them from, and which of those each result takes.
        """
        multipliers = np.zeros((size, len(schema.names) + 1))
        if intercept and schema.terms.intercept:
            multipliers[:, 0] = 1.0
        elif intercept and schema.terms.absorbed:  # the response's place holds the multiplier of its mean
            multipliers[:, -1] = 1.0
        for terms, functions, chosen in parts:
            columns = np.concatenate([schema.columns_of(term) for term in terms])
            multipliers[:, columns] = functions.multipliers[:, columns][chosen]
        return cls(multipliers)
