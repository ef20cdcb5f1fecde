"""Ways to solve S x = b, where S is positive semidefinite and each column of b lies in its range."""

from __future__ import annotations

import math
from collections.abc import Callable
from typing import Any

import numpy as np
from scipy.linalg.lapack import dpotrs, dpstrf, dtrtri

from linmod.arrays import ROUNDOFF, Floats, Mask

_TRIAL_STEPS = 6  # conjugate gradients take so many before their rate is judged
_MOST_CORRECTIONS = 60
_HUB, _MOST_HUBS = 10, 200  # a hub has more entries than this multiple of the root of the unknowns


class DenseFactors:
    """Cholesky's factors, with pivoting. They leave at zero the unknowns that are `fixed`, and any that the others
    explain to within a share `tolerance` of their diagonal entry."""

    def __init__(self, matrix: Floats, fixed: Mask, tolerance: float) -> None:
        free, self._size = np.flatnonzero(~fixed), len(fixed)
        scales = matrix.diagonal()[free] ** -0.5
        self.rank, upper, order = 0, matrix[:0, :0], free
        if free.size:
            upper, order, self.rank, _ = dpstrf(matrix[np.ix_(free, free)] * scales * scales[:, None], tol=tolerance)
        kept = order[: self.rank] - 1
        self._upper, self._kept, self._scales = upper[: self.rank, : self.rank], free[kept], scales[kept, None]
        self.least_pivot = float(self._upper.diagonal().min(initial=1.0)) ** 2

    def inverse_root(self) -> Floats:
        """A matrix whose product with its transpose is a generalised inverse."""
        root = np.zeros((self._size, self.rank))
        if self.rank:
            root[self._kept] = np.triu(dtrtri(self._upper)[0]) * self._scales
        return root

    def solve(self, right: Floats) -> Floats:
        solution = np.zeros_like(right)
        if self.rank:
            solution[self._kept] = dpotrs(self._upper, right[self._kept] * self._scales)[0] * self._scales
        return solution


def conjugate_gradients(
    multiply: Callable[[Floats], Floats],
    right: Floats,
    preconditioner: Floats,
    measure: Floats,
    limits: Floats,
    most_steps: int,
) -> Floats | None:
    """The solution, once each column's squared residuals, weighted by `measure`, sum to no more than its limit.

    None as soon as the rate so far shows that this would take over `most_steps`. The preconditioner is diagonal.
    """
    solution, residual = np.zeros_like(right), right.copy()
    direction, previous = np.zeros_like(right), np.ones(right.shape[1])
    history: list[float] = []
    for step in range(most_steps):
        sizes = measure @ np.square(residual)
        if not (active := ~(sizes <= limits)).any():
            return solution
        history.append(math.log((sizes[active] / limits[active]).max()))
        if step >= max(_TRIAL_STEPS, most_steps // 30):
            rate = (history[step // 2] - min(history[step // 2 :])) / (step - step // 2)
            if not history[-1] <= rate * (most_steps - step):
                return None
        preconditioned = residual * preconditioner[:, None]
        current = np.einsum("ij,ij->j", residual, preconditioned)
        direction = (preconditioned + direction * (current / previous)) * active
        image = multiply(direction)
        lengths = current * active / np.where(active, np.einsum("ij,ij->j", direction, image), 1.0)
        solution += direction * lengths
        residual -= image * lengths
        previous = np.where(active, current, 1.0)
    return None


class SparseFactors:
    """The LU factors of a sparse matrix. A graph on which conjugate gradients stall is one that gives little fill.

    The unknowns that are `fixed` stay at zero. If the rest may still be singular, a `ridge` times the diagonal is
    added to it, and corrections then take its bias out of the solution.
    """

    def __init__(self, matrix: Any, fixed: Mask, ridge: float) -> None:
        from scipy.sparse import diags_array
        from scipy.sparse.linalg import splu

        self._free = np.flatnonzero(~fixed)
        self._matrix = matrix.tocsr()[self._free][:, self._free]
        self._diagonal = self._matrix.diagonal()
        regular = (self._matrix + diags_array(ridge * self._diagonal)).tocsc()
        # A few levels that meet most others, as years do, would make the search for an ordering quadratic.
        is_hub = np.diff(regular.indptr) > _HUB * math.sqrt(len(self._free))
        self._hubs, self._rest = np.flatnonzero(is_hub), np.flatnonzero(~is_hub)
        if len(self._hubs) > _MOST_HUBS or not self._rest.size:
            self._hubs, self._rest = self._hubs[:0], np.arange(len(self._free))
        sparse, self._border = regular[:, self._rest][self._rest], regular[:, self._hubs].toarray()
        self._factors = splu(sparse, "MMD_AT_PLUS_A", diag_pivot_thresh=0.0, options={"SymmetricMode": True})
        self._through_rest = self._factors.solve(self._border[self._rest])
        self._hub_complement = self._border[self._hubs] - self._border[self._rest].T @ self._through_rest

    def _step(self, right: Floats) -> Floats:
        step, first = np.empty_like(right), self._factors.solve(right[self._rest])
        step[self._hubs] = np.linalg.solve(self._hub_complement, right[self._hubs] - self._border[self._rest].T @ first)
        step[self._rest] = first - self._through_rest @ step[self._hubs]
        return step

    def solve(self, right: Floats, limits: Floats) -> Floats | None:
        """The solution, once a correction changes each column's fit by a sum of squares under its limit; or None.

        The caller must confirm it from the rows.
        """
        solution, own = np.zeros_like(right), right[self._free]
        found, previous, is_settled = np.zeros_like(own), np.full(len(limits), np.inf), np.zeros(len(limits), bool)
        for count in range(_MOST_CORRECTIONS):
            correction = self._step(own - self._matrix @ found)
            found += correction
            change = np.einsum("ij,ij->j", correction, self._matrix @ correction)
            rounding = 16 * ROUNDOFF * self._diagonal @ (np.square(correction) + 1e4 * ROUNDOFF * np.square(found))
            if not count:  # a weak link magnifies rounding beyond any fixed limit, and only the rows can correct that
                limits = limits + ROUNDOFF * change
            is_settled |= change >= previous  # each correction is smaller than the last, until they are only rounding
            previous = change
            if (is_settled | (change <= limits + rounding)).all():
                solution[self._free] = found
                return solution
        return None
