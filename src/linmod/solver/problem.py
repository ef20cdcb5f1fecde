"""A least-squares problem, held as the cross-products of a well-conditioned basis for its columns."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import numpy as np

from linmod.arrays import Floats, Integers
from linmod.solver.doubled import Doubled, Real, combine, like, rounded


class Nested(NamedTuple):
    """A basis whose first k columns span the first k chosen columns of X, for every k; the response comes last."""

    gram: Real
    from_model: Real  # the basis is [X y] @ from_model, which is upper triangular
    from_working: Real | None  # and Z @ from_working; None for the identity
    response_shift: Real  # y is the last column plus the others times this


@dataclass
class Problem:
    """The working basis Z = [X y] @ `from_model` takes from each column multiples of columns of lower degree."""

    gram: Real  # Z'Z, weighted
    from_model: Real
    degrees: Integers
    triangular: bool  # whether those lower columns always come earlier
    rounding: Floats  # the relative precision to which each column of X was stored
    units: Floats | None  # X holds the user's columns times these powers of two, lest their squares overflow
    rows: int
    tolerance: float

    @cached_property
    def to_model(self) -> Real:
        """The inverse of `from_model`."""
        inverse = like(self.gram, np.eye(len(self.gram)))
        pattern = (rounded(self.from_model) != 0) & ~np.eye(len(self.gram), dtype=bool)
        for column in np.argsort(self.degrees, kind="stable"):
            if (lower := np.flatnonzero(pattern[:, column])).size:
                inverse[:, column] -= combine(inverse[:, lower], self.from_model[lower, column])
        return inverse

    def nested(self, columns: Sequence[int] | Integers | None) -> Nested:
        """The best basis for these columns in this order, or for all of them."""
        response = len(self.gram) - 1
        if columns is None:
            if self.triangular:
                return Nested(self.gram, self.from_model, None, -self.from_model[:-1, -1])
            columns = range(response)
        basis = self.to_model[:, [*columns, response]]
        size = len(columns)
        from_model, response_shift = like(self.gram, np.eye(size + 1)), like(self.gram, np.zeros(size))
        norms = np.sqrt(np.abs(rounded(self.gram).diagonal())) + 1e-200
        # Gaussian elimination removes from each column the large parts that earlier ones supply. On this small
        # matrix they cancel exactly; in the cross-products they would take the column's digits with them.
        for j in range(size):
            pivot = (np.abs(rounded(basis)[:, j]) * norms).argmax()
            if (later := j + 1 + rounded(basis)[pivot, j + 1 :].nonzero()[0]).size:
                if not isinstance(basis, Doubled) and np.count_nonzero(basis[:, j]) > 1:  # else the step is exact
                    basis, from_model, response_shift = map(Doubled, (basis, from_model, response_shift))
                multiples = basis[pivot, later] / basis[pivot, j]
                basis[:, later] -= basis[:, j, None] * multiples
                basis[pivot, later] = 0.0
                from_model[:, later] -= from_model[:, j, None] * multiples
                if later[-1] == size:
                    response_shift[j] = multiples[-1]
        if not isinstance(self.gram, Doubled):
            basis, from_model, response_shift = map(rounded, (basis, from_model, response_shift))
        return Nested(combine(basis.T, combine(basis.T, self.gram).T), from_model, basis, response_shift)
