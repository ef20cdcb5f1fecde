"""Contrasts: the matrices that turn the levels of a factor into columns of the model."""

from __future__ import annotations

import itertools
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from linmod.arrays import Floats, Integers
from linmod.data import Factor
from linmod.errors import shortened
from linmod.options import Contrast


@dataclass(frozen=True)
class Coding:
    """A factor's levels in the model's order, and its contrasts."""

    label: str
    levels: tuple[str, ...]
    contrast: Contrast  # the name of a scheme, or a matrix
    names: tuple[str, ...] = ()  # of a matrix's columns, if it has them

    @cached_property
    def matrix(self) -> Floats:
        """The contrasts, with a row per level."""
        size = len(self.levels)
        if self.contrast == "treatment":
            return np.eye(size, size - 1, -1)
        if self.contrast == "sum":
            return np.vstack([np.eye(size - 1), -np.ones(size - 1)])
        if self.contrast == "helmert":
            return np.eye(size, size - 1, -1) * np.arange(1, size) - np.triu(np.ones((size, size - 1)))
        return _orthonormal_polynomials(size) if self.contrast == "poly" else np.array(self.contrast)

    @cached_property
    def suffixes(self) -> tuple[str, ...]:
        """What each column of the contrasts adds to the factor's label."""
        if self.contrast == "treatment":
            return self.levels[1:]
        if self.contrast == "poly":
            return (".L", ".Q", ".C", *(f"^{degree}" for degree in range(4, len(self.levels))))[: len(self.levels) - 1]
        return self.names or tuple(str(number + 1) for number in range(self.matrix.shape[1]))

    @cached_property
    def dummies_from_contrasts(self) -> Floats | None:
        """The matrix that turns [constant, contrasts] into a dummy per level, if these contrasts are complete."""
        basis = np.column_stack([np.ones(len(self.levels)), self.matrix])
        if not isinstance(self.contrast, str) and np.linalg.matrix_rank(basis) < len(self.levels):
            return None
        return np.linalg.inv(basis).astype(np.float64)

    @cached_property
    def _positions(self) -> dict[str, int]:
        return {level: position for position, level in enumerate(self.levels)}

    @cached_property
    def _last_lookup(self) -> list[tuple[tuple[str, ...] | None, Integers]]:
        return [(None, np.empty(0, np.intp))]

    def codes(self, factor: Factor) -> Integers:
        """Positions in `levels`, with -1 for a missing value or an unknown level. This may be `factor.codes` itself."""
        if factor.levels == self.levels:
            return factor.codes.astype(np.int32, copy=False)
        # Consecutive batches mostly share one tuple of labels, so the positions of the last such tuple are kept.
        levels, positions = self._last_lookup[0]
        if levels is not factor.levels:
            positions = np.array([*map(self._positions.get, factor.levels, itertools.repeat(-1)), -1], np.int32)
            self._last_lookup[0] = factor.levels, positions
        return positions.take(factor.codes, mode="wrap")

    def listing(self) -> str:
        """The levels, for a message."""
        return shortened(self.levels)


def kronecker(matrices: list[Floats]) -> Floats:
    """The coding of crossed factors from that of each, with the last varying fastest."""
    product = np.ones((1, 1))
    for matrix in matrices:
        product = np.kron(product, matrix).astype(np.float64, copy=False)
    return product


def _orthonormal_polynomials(size: int) -> Floats:
    """R's `contr.poly`, by Gram-Schmidt on equally spaced points."""
    points = np.arange(size) - (size - 1) / 2
    basis = np.full((size, size), size**-0.5)
    for degree in range(1, size):
        column = points * basis[:, degree - 1]
        for _ in range(2):  # twice is enough for orthogonality to rounding
            column -= basis[:, :degree] @ (column @ basis[:, :degree])
        column = (column + (-1) ** degree * column[::-1]) / 2  # exactly odd or even
        basis[:, degree] = column / np.linalg.norm(column)
    return basis[:, 1:]
