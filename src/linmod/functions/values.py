"""What an expression evaluates to, and the conversions between those types."""

from __future__ import annotations

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from typing import TypeAlias, TypeGuard

import numpy as np

from linmod.arrays import Floats, Integers, Mask, Numbers
from linmod.data.batch import LOGICAL_LEVELS, Factor
from linmod.data.codes import codes_in_use, recode
from linmod.data.text_levels import TextLevels
from linmod.errors import DataError

Scalar: TypeAlias = float | str | bool | None


@dataclass(slots=True)
class Matrix:
    """Several columns from one call: `values` has the shape (columns, rows), and `suffixes` end their names."""

    values: Floats
    suffixes: tuple[str, ...]


Value: TypeAlias = Numbers | Factor | Matrix


def columns(values: Floats, suffixes: Sequence[str] = ()) -> Floats | Matrix:
    """A matrix, numbered from 1 by default. A single column is plain numbers, as it has no suffix in R."""
    if len(values) == 1:
        return values.reshape(values.shape[1])
    return Matrix(values, tuple(suffixes) or tuple(str(column + 1) for column in range(len(values))))


def logical(true: Mask, missing: Mask | None = None) -> Factor:
    codes = true.view(np.int8)
    if missing is not None and missing.any():
        codes = np.where(missing, np.int8(-1), codes)
    return Factor(codes, LOGICAL_LEVELS, "logical")


def is_logical(value: Value) -> bool:
    return isinstance(value, Factor) and value.order == "logical"


def is_labelled(value: Value) -> TypeGuard[Factor]:
    """Whether this is text or a factor, which unlike a logical has no value as a number."""
    return isinstance(value, Factor) and value.order != "logical"


def as_numbers(value: Value) -> Floats:
    """One column as float64, with FALSE and TRUE as 0 and 1. The result may be the caller's memory."""
    if isinstance(value, Matrix):
        raise DataError(f"Expected one column of numbers, but found {len(value.suffixes)} columns.")
    if not isinstance(value, Factor):
        return np.asarray(value, dtype=np.float64)
    if value.order != "logical":
        raise DataError("Expected numbers, but found text or a factor.")
    return per_level(value, (0.0, 1.0))


def per_level(factor: Factor, numbers: Iterable[float]) -> Floats:
    """Each row's entry in `numbers`, which has one per level."""
    return np.append(numbers if isinstance(numbers, np.ndarray) else [*numbers], np.nan)[factor.codes]


def trimmed(factor: Factor) -> Factor:
    """Without its unused levels, if those outnumber the rows. Each batch of a column of IDs has them all as levels."""
    levels: Sequence[str] = factor.levels
    if len(levels) <= 2 * len(factor.codes):
        return factor
    used = codes_in_use(factor.codes, len(levels))
    places = np.empty(len(levels) + 1, np.int32)
    places[used], places[-1] = np.arange(len(used)), -1
    if isinstance(levels, TextLevels):
        kept = TextLevels.of(levels.series.gather(used))
    else:
        kept = tuple(map(levels.__getitem__, used.tolist()))
    return Factor(places[factor.codes], kept, factor.order, factor.ordered)


def relabel(codes: Integers, labels: Sequence[str]) -> tuple[Integers, tuple[str, ...]]:
    """Codes and levels in which equal labels have become one level."""
    levels = tuple(dict.fromkeys(labels))
    if len(levels) == len(labels):
        return codes, levels
    position = {label: code for code, label in enumerate(levels)}
    return recode(codes, (position[label] for label in labels)), levels


def is_missing(value: Value) -> Mask:
    if isinstance(value, Factor):
        return value.codes < 0
    return np.asarray(np.isnan(value.values).any(axis=0) if isinstance(value, Matrix) else np.isnan(value))


def length(value: Value) -> int:
    if isinstance(value, Factor):
        return len(value.codes)
    return value.values.shape[1] if isinstance(value, Matrix) else len(value)


def spread(value: Value, rows: int) -> Value:
    """Repeat a single value for every row."""
    if length(value) == rows:
        return value
    if isinstance(value, Factor):
        return Factor(value.codes.repeat(rows), value.levels, value.order, value.ordered)
    if isinstance(value, Matrix):
        return Matrix(value.values.repeat(rows, axis=1), value.suffixes)
    return value.repeat(rows)
