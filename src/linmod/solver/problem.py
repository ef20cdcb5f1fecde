"""A least-squares problem, held as the cross-products of a well-conditioned basis for its columns."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any, NamedTuple, TypeAlias

import numpy as np

from linmod.arrays import Floats, Integers
from linmod.solver.double_double import DoubleDouble, Real, combine, like, rounded, transform

# A number for one problem, or an array of them with an entry for each problem of a stack.
PerProblem: TypeAlias = Any


class Observations(NamedTuple):
    """What the solver must know of the rows behind the cross-products. Each count has one use."""

    summed: PerProblem  # rows with a weight above zero; the rounding of the sums grows with them
    sample_size: PerProblem  # the n of inference, which exceeds `summed` if a row stands for several
    absorbed: int = 0  # parameters that were fitted outside the columns, such as fixed effects
    typical_weight: float = 1.0

    @property
    def max_rank(self) -> PerProblem:
        """The most columns that can be independent. So many fit the rows exactly, whatever the sample size."""
        return self.summed - self.absorbed

    def df_residual(self, rank: int) -> PerProblem:
        """The residual degrees of freedom of a fit that keeps `rank` columns."""
        return self.sample_size - self.absorbed - rank


class Nested(NamedTuple):
    """A basis whose first k columns span the first k chosen columns of X, for every k; the response comes last."""

    gram: Real
    from_model: Real  # the basis is [X y] @ from_model, which is upper triangular
    from_working: Real | None  # and Z @ from_working; None for the identity
    response: Real  # y is the basis times this


class Evidence(NamedTuple):
    """What is known of the rounding in each working column, as norms."""

    least: Floats  # the smallest remainder that counts as real variation
    noise: Floats  # the most rounding error that the column can pass on to a later one's remainder
    is_format_1: bool = False


@dataclass
class Problem:
    """The working basis Z = [X y] @ `from_model` takes from each column multiples of columns of lower degree."""

    gram: Real  # Z'Z, weighted
    from_model: Real
    degrees: Integers
    triangular: bool  # whether those lower columns always come earlier
    units: Floats | None  # X holds the user's columns times these powers of two, lest their squares overflow
    observations: Observations
    tolerance: float
    typical_weight: float = 1.0
    evidence: Evidence | None = None  # without it, R's rule alone decides the rank
    norms: Floats = field(init=False)  # of the working columns
    norm_bounds: Floats = field(init=False)  # cheap upper bounds on `model_norms`

    @property
    def rows(self) -> int:
        return int(self.observations.summed)

    def __post_init__(self) -> None:
        if not isinstance(self.observations, Observations):
            self.observations = Observations(self.observations, self.observations, 0, self.typical_weight)
        self.typical_weight = self.observations.typical_weight
        self.norms = np.sqrt(np.abs(rounded(self.gram).diagonal()))
        self.norm_bounds = self.norms.dot(np.abs(rounded(self.from_model)))

    @cached_property
    def to_model(self) -> Real:
        """The inverse of `from_model`."""
        inverse = like(self.gram, np.eye(len(self.gram)))
        pattern = (rounded(self.from_model) != 0) & ~np.eye(len(self.gram), dtype=bool)
        for column in np.argsort(self.degrees, kind="stable"):
            if (lower := np.flatnonzero(pattern[:, column])).size:
                inverse[:, column] -= combine(inverse[:, lower], self.from_model[lower, column])
        return inverse

    @cached_property
    def model_norms(self) -> Floats:
        """Of the columns of X, roughly."""
        to_model, norms = rounded(self.to_model), self.norms.copy()
        centred = np.count_nonzero(to_model, axis=0) > 1
        coefficient_vectors = to_model.T[centred]
        norms[centred] = np.sqrt(np.abs(np.vecdot(coefficient_vectors, coefficient_vectors @ rounded(self.gram))))
        return norms

    def nested(self, columns: Sequence[int] | Integers | None) -> Nested:
        """The best basis for these columns in this order, or for all of them."""
        if columns is None:
            if self.triangular:
                response = -self.from_model[:, -1]
                response[-1] = 1.0
                return Nested(self.gram, self.from_model, None, response)
            columns = range(len(self.gram) - 1)
        basis = self.to_model[:, [*columns, -1]]
        size = len(columns)
        from_model, response = like(self.gram, np.eye(size + 1)), like(self.gram, np.eye(1, size + 1, size)[0])
        norms = self.norms + 1e-200
        # Gaussian elimination removes from each column the large parts that earlier ones supply. On this small
        # matrix they cancel exactly; in the cross-products they would take the column's digits with them.
        for j in range(size):
            pivot = (np.abs(rounded(basis)[:, j]) * norms).argmax()
            if (later := j + 1 + rounded(basis)[pivot, j + 1 :].nonzero()[0]).size:
                if not isinstance(basis, DoubleDouble) and np.count_nonzero(basis[:, j]) > 1:  # else the step is exact
                    basis, from_model, response = map(DoubleDouble, (basis, from_model, response))
                multiples = basis[pivot, later] / basis[pivot, j]
                basis[:, later] -= basis[:, j, None] * multiples
                basis[pivot, later] = 0.0
                from_model[:, later] -= from_model[:, j, None] * multiples
                if later[-1] == size:
                    response[j] = multiples[-1]
        if not isinstance(self.gram, DoubleDouble):
            basis, from_model, response = map(rounded, (basis, from_model, response))
        return Nested(transform(self.gram, basis), from_model, basis, response)
