"""Arithmetic that serves one problem and a stack of problems alike.

A stack has one more axis, the first, on every array, and an array where one problem has a number. Such a number stays
a Python float here, since NumPy's overhead would be a good part of a small fit.
"""

from __future__ import annotations

from typing import Any, TypeAlias

import numpy as np
from numpy import ndarray

from linmod.arrays import Floats

# A number for one problem, or an array with an entry for each problem of a stack.
PerProblem: TypeAlias = Any


def at_least(values: PerProblem, least: float) -> PerProblem:
    if type(values) is ndarray:
        return np.maximum(values, least)
    return least if values < least else values


def at_most(values: PerProblem, most: float) -> PerProblem:
    if type(values) is ndarray:
        return np.minimum(values, most)
    return most if values > most else values


def choose(condition: PerProblem, if_true: PerProblem, if_false: float) -> PerProblem:
    if type(condition) is ndarray or type(if_true) is ndarray:
        return np.where(condition, if_true, if_false)
    return if_true if condition else if_false


def largest(vectors: Floats, least: float) -> PerProblem:
    """The largest entry of each problem's vector, or `least` if that is larger."""
    return max([least, *vectors.tolist()]) if vectors.ndim == 1 else vectors.max(axis=-1, initial=least)


def times(left: Floats, right: Floats) -> Floats:
    """`left @ right`. For one problem `dot` does the same, and takes half as long to start."""
    product: Floats = left.dot(right) if left.ndim == right.ndim == 2 else left @ right
    return product


def for_each_entry(values: PerProblem) -> PerProblem:
    """`values`, shaped to combine with every entry of each problem's vector."""
    return values[..., None] if type(values) is ndarray else values


def own_part(values: Any, index: int, axes: int) -> Any:
    """What belongs to problem `index`, which has so many `axes`. Values without a further axis are shared by all."""
    if np.ndim(values) == axes:
        return values
    return values[index] if axes else values[index].item()
