"""A least-squares problem, held as the cross-products of a well-conditioned basis for its columns."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import NamedTuple, cast

import numpy as np

from linmod.arrays import Floats, Integers
from linmod.solver.double_double import DoubleDouble, Reals, combine, like, rounded
from linmod.solver.responses import (
    Workspace,
    column_norms,
    compose,
    for_response,
    gram_for_response,
    identity,
    transform_all,
)
from linmod.solver.stacks import PerProblem, own_part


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

    def single(self, index: int) -> Observations:
        """Those of one problem of a stack."""
        return Observations._make(own_part(count, index, axes=0) for count in self)


@dataclass(slots=True)
class NestedBasis:
    """A basis whose first k columns span the first k chosen columns of X, for every k; the responses come last."""

    gram: Reals  # its cross-products
    from_model: Reals  # the basis is [X y] @ from_model, which is upper triangular
    from_working: Reals | None  # and Z @ from_working; None for the identity
    response: Reals  # y is the basis times this, which has a column for each response

    def first_response(self) -> NestedBasis:
        """The same without the other responses."""
        width = len(self.gram)
        from_working = None if self.from_working is None else self.from_working[:, :width]
        return NestedBasis(self.gram[:, :width], self.from_model[:, :width], from_working, self.response[:, :1])


class RoundingEvidence(NamedTuple):
    """What is known of the rounding in each working column, as norms."""

    least: Floats  # the smallest remainder that counts as real variation
    noise: Floats  # the most rounding error that the column can pass on to a later one's remainder
    is_format_1: bool = False  # a model saved in that format has a rank rule of its own


@dataclass
class Problem:
    """The regression of y on X, in the working basis Z = [X y] @ `from_model`.

    Z is the model's columns with their variables centred, which takes from each column multiples of those of lower
    degree. A problem may end in several responses, laid out as in `responses`. Or it may be a stack of problems
    of one shape, which are `triangular` and in float64: `gram`, `from_model` and the counts then have a first axis.
    """

    gram: Reals  # Z'Z, weighted
    from_model: Reals
    degrees: Integers  # of each column, as a polynomial in the numeric variables
    triangular: bool  # whether the columns that centre a column always come before it
    units: Floats | None  # X holds the user's columns times these powers of two, lest their squares overflow
    observations: Observations
    tolerance: float  # R's `tol`
    evidence: RoundingEvidence | None = None  # without it, R's rule alone decides the rank
    full_norms: Floats | None = None  # with absorbed effects: the norms before absorbing, which `tol` multiplies
    # In a close fit, [X r] was summed in place of Z = [X y], where r holds a first solution's residuals. This matrix
    # turns multipliers of Z into those of [X r] with its columns scaled to unit norm.
    refinement: Floats | None = None
    responses: int = field(init=False)
    norms: Floats = field(init=False)  # of the working columns
    norm_bounds: Floats = field(init=False)  # cheap upper bounds on `model_norms`

    def __post_init__(self) -> None:
        height, width = self.gram.shape[-2:]
        self.responses, self.norms = width - height + 1, column_norms(self.gram)
        multipliers = np.abs(rounded(self.from_model))
        if self.full_norms is not None:
            self.norm_bounds = self.full_norms
        elif self.norms.ndim > 1 or self.responses > 1:
            self.norm_bounds = rounded(compose(self.norms[..., None, :], multipliers, self.responses))[..., 0, :]
        else:
            self.norm_bounds = self.norms.dot(multipliers)

    @property
    def has_32_digits(self) -> bool:
        """Whether the rows were summed in double-double. Refined sums are stored as such, but made in float64."""
        return isinstance(self.gram, DoubleDouble) and self.refinement is None

    @property
    def is_stack(self) -> bool:
        return self.norms.ndim > 1

    def single(self, index: int) -> Problem:
        """One problem of a stack, or the problem of one of the responses."""
        if self.is_stack:
            observations = self.observations.single(index)
            return replace(self, gram=self.gram[index], from_model=self.from_model[index], observations=observations)
        width, evidence = len(self.gram), self.evidence
        return replace(
            self,
            gram=gram_for_response(self.gram, index),
            from_model=for_response(self.from_model, index, self.responses),
            degrees=self.degrees[:width],
            evidence=evidence and evidence._replace(least=evidence.least[:width], noise=evidence.noise[:width]),
        )

    @cached_property
    def to_model(self) -> Reals:
        """The inverse of `from_model`, for a problem that is not a stack."""
        size = len(self.gram) - 1
        if self.responses > 1:
            inverse: Workspace = like(self.gram, identity(size, self.responses))
            inverse[:size, :size] = of_columns = self.single(0).to_model[:size, :size]
            inverse[:size, size:] = -combine(of_columns, self.from_model[:size, size:])
            return cast(Reals, inverse)
        # A column of the first degree was centred by way of uncentred ones, so a change of sign undoes that.
        inverse = like(self.gram, 2 * np.eye(size + 1)) - self.from_model
        degrees = self.degrees.tolist()
        for column in sorted([each for each in range(size) if degrees[each] > 1], key=degrees.__getitem__):
            lower = rounded(inverse)[:, column].nonzero()[0]
            if (lower := lower[lower != column]).size:
                inverse[:, column] = -combine(inverse[:, lower], self.from_model[lower, column])
                inverse[column, column] = 1.0
        return cast(Reals, inverse)

    @cached_property
    def model_norms(self) -> Floats:
        """The norms of the columns of [X y], roughly, for a single problem."""
        if self.full_norms is not None:
            return self.full_norms
        to_model, norms = rounded(self.to_model), self.norms.copy()
        centred = np.count_nonzero(to_model, axis=0) > 1
        coefficient_vectors = to_model.T[centred]
        norms[centred] = np.sqrt(np.abs(np.vecdot(coefficient_vectors, coefficient_vectors @ rounded(self.gram))))
        return norms

    def nested(self, columns: Sequence[int] | Integers | None) -> NestedBasis:
        """The best basis for these columns in this order, or for all of them."""
        available, responses = self.gram.shape[-2] - 1, self.responses
        if columns is None:
            if self.triangular:
                uncentring = -self.from_model[..., available:]
                uncentring[..., -1, :] = 1.0
                return NestedBasis(self.gram, self.from_model, None, uncentring)
            columns = range(available)
        basis: Workspace = self.to_model[:, [*columns, *range(-responses, 0)]]
        size = len(columns)
        from_model: Workspace = like(self.gram, identity(size, responses))
        response: Workspace = from_model[:, size:].copy()
        norms = self.norms[: available + 1] + 1e-200  # so that a column of zeros can still be a pivot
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
                if later[-1] >= size:
                    first = later.searchsorted(size)
                    response[j, later[first:] - size] = multiples[first:]
        if not isinstance(self.gram, DoubleDouble):
            basis, from_model, response = map(rounded, (basis, from_model, response))
        return NestedBasis(transform_all(self.gram, basis, responses), from_model, basis, response)
