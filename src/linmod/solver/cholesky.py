"""Cholesky factors that take columns from left to right, and skip each one that the earlier ones explain."""

from __future__ import annotations

import operator
from dataclasses import dataclass

import numpy as np
from scipy.linalg.lapack import dpotrf, dtrtri

from linmod.arrays import Floats, Integers
from linmod.solver.double_double import Reals, combine, like, rounded, sqrt
from linmod.solver.responses import Workspace, column_norms
from linmod.solver.stacks import PerProblem, at_least

_PANEL = 48  # columns that are eliminated one by one, before a matrix product brings the later ones up to date


@dataclass(slots=True)
class Factorisation:
    """The QR decomposition of [X y], found without Q, which has an orthonormal column for each of `kept`."""

    kept: Integers
    upper: Reals  # Q'[X y]
    inverse: Reals  # [Q residuals] = [X y] @ inverse
    rss: PerProblem


def factorise(gram: Reals, floor: Floats) -> Factorisation:
    """Factor the cross-products of [X y], keeping the columns of X that have a remainder above their `floor`.

    A column's remainder is the norm of what the earlier columns leave of it. The problems of a stack must all have
    one shape, so there no column is skipped, and a problem that would skip one has NaN for its results.
    """
    if isinstance(gram, np.ndarray) and gram.ndim == 2:
        size = len(floor)
        upper, failure = dpotrf(gram)
        if not failure and all(map(operator.gt, upper.diagonal().tolist(), floor.tolist())):
            rss, upper[size, size] = upper.item(-1) ** 2, 1.0
            return Factorisation(np.arange(size), upper[:size], dtrtri(upper)[0], rss)
    return _eliminate(gram, floor)


def _eliminate(gram: Reals, floor: Floats) -> Factorisation:
    """What LAPACK cannot do: skip columns, work in double-double, or take a stack."""
    *stack, size = floor.shape
    # The row operations that turn the cross-products into R turn an identity beside them into R's inverse.
    work: Workspace = like(gram, np.tile(np.eye(size + 1, 2 * size + 2, size + 1), (*stack, 1, 1)))
    work[..., : size + 1] = gram
    kept = []
    for start in range(0, size, _PANEL):
        stop = min(start + _PANEL, size)
        end = size + 1 + stop
        for j in range(start, stop):
            is_above_floor = rounded(work[..., j, j]) > floor[..., j] ** 2
            if stack:
                work[~is_above_floor] = np.nan
            elif not is_above_floor:
                work[j] = 0.0
                continue
            kept.append(j)
            work[..., j, :j] = 0.0
            work[..., j, j:end] = row = work[..., j, j:end] / sqrt(work[..., j, j, None])
            work[..., j + 1 : stop, j + 1 : end] -= row[..., 1 : stop - j, None] * row[..., None, 1:]
        panel = work[..., start:stop, stop:end]
        work[..., stop:, stop:end] -= panel[..., : size + 1 - stop].mT @ panel
    rows, rss = np.array(kept, np.intp), rounded(work[..., size, size])
    inverse = work[..., [*kept, size], size + 1 :].mT
    return Factorisation(rows, work[..., rows, : size + 1], inverse, at_least(rss if stack else float(rss), 0.0))


def extend_to_responses(first: Factorisation, gram: Reals) -> Factorisation:
    """The factors for all the responses in `gram`, from those for the first. X is not factored again."""
    size, rank = len(gram) - 1, len(first.kept)
    triangle, root = first.upper[:, :size], first.inverse[:size, :rank]
    products, norms = gram[:size, size:], column_norms(gram)[:size]
    effects = combine(root.T, products, norms)
    # A product with an inverse is less accurate than substitution. One step of refinement makes up the difference.
    effects = effects + combine(root.T, products - triangle.T @ effects, norms)

    responses = gram.shape[1] - size
    upper: Workspace = like(gram, np.empty((rank, size + responses)))
    upper[:, :size], upper[:, size:] = triangle, effects
    inverse: Workspace = like(gram, np.zeros((size + 1, rank + responses)))
    inverse[:size, :rank], inverse[:size, rank:], inverse[size, rank:] = root, -(root @ effects), 1.0
    rss = rounded(gram[size, size:] - np.ones(rank) @ (effects * effects))
    return Factorisation(first.kept, upper, inverse, np.maximum(rss, 0.0))
