"""Parsed JSON to the typed parts of a saved model, with errors that name the damaged entry."""

from __future__ import annotations

import itertools
from collections.abc import Sequence
from typing import Any, TypeVar

import msgspec
import numpy as np

from linmod.arrays import Floats
from linmod.errors import LinmodError
from linmod.saving.format import Matrix, Number, SavedModel, Vector

T = TypeVar("T")


def damage(place: str, problem: str) -> LinmodError:
    """The error for an entry, such as `solution.rss`. `load` adds the file's name and the remedy."""
    return LinmodError(f"{place} {problem}")


def convert(document: Any, part: type[T]) -> T:
    """`document` as an instance of `part`, with every entry's type and range checked."""
    try:
        # JSON has one kind of number, so a count arrives as a float, which strict conversion would refuse.
        return msgspec.convert(document, part, strict=False, dec_hook=_array)
    except msgspec.ValidationError as error:
        # An error inside an array has two paths: the one within the array, and then the array's own.
        problem, *paths = str(error).split(" - at `$")
        place = "".join(path.removesuffix("`") for path in reversed(paths)).removeprefix(".")
        raise damage(place or "the document", f"is not valid ({problem})") from None


def _array(kind: Any, value: Any) -> Floats:
    """msgspec's hook for a `Vector` or a `Matrix`. It adds the array's place to the message of a ValueError."""
    try:
        numbers = msgspec.convert(value, {Vector: list[Number], Matrix: list[list[Number]]}[kind])
    except msgspec.ValidationError as error:
        raise ValueError(str(error)) from None
    if kind == Vector:
        return np.array(numbers, np.float64)
    if len(set(map(len, numbers))) > 1:
        raise ValueError("Its rows differ in length")
    return np.array(numbers, np.float64) if numbers else np.empty((0, 0))


def check_shapes(saved: SavedModel) -> None:
    """Refuse arrays of the wrong size. After this, a small file cannot make `load` take much memory."""
    for place, shape in saved.array_shapes().items():
        entry: Any = saved
        for name in place.split("."):
            entry = None if entry is None else getattr(entry, name)
        if entry is not None:
            units = ("entries",) if len(shape) == 1 else ("rows", "columns")
            for found, expected, unit in zip(entry.shape, shape, units, strict=True):
                if expected is not None:
                    check_length(place, found, expected, unit)


def check_length(place: str, found: int, expected: int, unit: str = "entries") -> None:
    if found != expected:
        raise damage(place, f"has {found} {unit} where {expected} belong")


def check_positions(place: str, positions: Sequence[int], limit: int) -> None:
    """Refuse positions that repeat, fall, or reach `limit`."""
    if any(earlier >= later for earlier, later in itertools.pairwise([*positions, limit])):
        raise damage(place, f"must be rising, and below {limit}")
