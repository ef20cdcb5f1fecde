"""Matrices that serve several responses at once, at a cost that grows only in proportion to their number.

With one response, the solver's matrices have a row and a column for each column of [X y]. With several, each response
has its own column, but all share the last row, since no response is ever combined with another. The cross-products
of two columns and three responses are thus

    a'a   a'b   a'y₁    a'y₂    a'y₃
    b'a   b'b   b'y₁    b'y₂    b'y₃
    y₁'a  y₁'b  y₁'y₁   y₂'y₂   y₃'y₃

and in a matrix that makes new columns from old ones, the last row holds a 1 for each response and zeros otherwise.
"""

from __future__ import annotations

from typing import Any, TypeAlias, cast

import numpy as np

from linmod.arrays import Floats
from linmod.solver.double_double import DoubleDouble, Reals, combine, like, rounded, transform
from linmod.solver.stacks import times

# An array that is being filled in. It has the precision of what goes into it, which an annotation cannot say.
Workspace: TypeAlias = Any


def share_last_row(square: Reals, responses: int) -> Reals:
    """From a matrix with a row for each response, to one in which they share a row."""
    size = len(square) - responses
    own = np.arange(size, len(square))
    shared: Workspace = square[: size + 1].copy()
    shared[size, size:] = square[own, own]
    return cast(Reals, shared)


def identity(size: int, responses: int) -> Floats:
    """The matrix that leaves `size` columns and the responses as they are."""
    matrix = np.eye(size + 1, size + responses)
    matrix[size, size:] = 1.0
    return matrix


def column_norms(gram: Reals) -> Floats:
    """The norms of the columns and then of the responses, from their cross-products."""
    products = rounded(gram)
    squares, size = products.diagonal(0, -2, -1), products.shape[-2] - 1
    if products.shape[-1] > size + 1:
        squares = np.concatenate([squares[:size], products[size, size:]])
    norms: Floats = np.sqrt(np.abs(squares))
    return norms


def for_response(matrix: Reals, index: int, responses: int) -> Reals:
    """The matrix that one response would have alone. For cross-products, use `gram_for_response`."""
    size = matrix.shape[1] - responses
    own: Workspace = matrix[:, : size + 1].copy()
    own[:, size] = matrix[:, size + index]
    return cast(Reals, own)


def gram_for_response(gram: Reals, index: int) -> Reals:
    """The cross-products of the columns and one of the responses."""
    own: Workspace = for_response(gram, index, gram.shape[1] - len(gram) + 1)
    own[-1] = own[:, -1]
    return cast(Reals, own)


def compose(left: Reals, right: Reals, responses: int) -> Reals:
    """`left @ right` for every response, where the last columns of both are those of the responses."""
    if responses == 1 and not isinstance(right, DoubleDouble):
        return left @ right if isinstance(left, DoubleDouble) else times(left, right)
    # The responses' columns are in other units than the rest, so a double-double product must take them apart.
    size, width = len(right) - 1, right.shape[1] - responses
    product: Workspace = like(right, np.empty((len(left), right.shape[1])))
    if width:
        product[:, :width] = combine(left[:, : size + 1], right[:, :width])
    if responses == 1:
        product[:, width:] = combine(left, right[:, width:])
    else:
        product[:, width:] = combine(left[:, :size], right[:size, width:]) + left[:, size:]
    return cast(Reals, product)


def transform_all(gram: Reals, basis: Reals, responses: int) -> Reals:
    """The cross-products of Z @ `basis`, from those of Z, for every response."""
    if responses == 1:
        return transform(gram, basis)
    old, new = len(gram) - 1, basis.shape[1] - responses
    columns, added, norms = basis[:old, :new], basis[:old, new:], column_norms(gram)[:old]
    # Each new response is the old one plus Z @ added.
    with_old = gram[:old, old:]
    with_new = with_old + combine(added.T, gram[:old, :old], norms).T
    result: Workspace = like(gram, np.empty((new + 1, new + responses)))
    result[:new, :new] = transform(gram[:old, :old], columns)
    result[:new, new:] = combine(columns.T, with_new, norms)
    result[new, :new] = result[:new, new]
    result[new, new:] = gram[old, old:] + np.ones(old) @ (added * (with_old + with_new))
    return cast(Reals, result)
