"""A matrix among the data is held as its columns, under the names `X[,1]`, `X[,2]` and so on."""

from __future__ import annotations

import re
from collections.abc import Iterable, Mapping
from typing import Any

import numpy as np

from linmod.data.adapters.libraries import origin
from linmod.errors import DataError

_PART = re.compile(r"(.+?)\[,(.+)\]", re.DOTALL)


def split_matrices(data: Mapping[Any, Any]) -> Mapping[Any, Any]:
    """The data with each two-dimensional array, list of rows or frame replaced by its columns."""
    for values in data.values():
        if (values.ndim == 2) if type(values) is np.ndarray else _is_matrix(values):
            break
    else:
        return data
    split: dict[Any, Any] = {}
    for name, values in data.items():
        parts = _parts(name, values) if _is_matrix(values) else {}
        if len(parts) > 1:
            split |= {f"{name}[,{suffix}]": part for suffix, part in parts.items()}
        else:
            split[name] = next(iter(parts.values()), values)
    return split


def _is_matrix(values: Any) -> bool:
    if type(values) is list:
        return (
            bool(values)
            and type(values[0]) is list
            and all(type(row) is list and len(row) == len(values[0]) for row in values)
        )
    return len(getattr(values, "shape", ())) == 2 and origin(type(values))[0] in ("numpy", "pandas", "polars")


def _parts(name: str, matrix: Any) -> dict[str, Any]:
    library = origin(type(matrix))[0]
    if library == "polars":
        return dict(matrix.to_dict())
    if library != "pandas":
        columns = map(list, zip(*matrix, strict=True)) if type(matrix) is list else _as_array(matrix).T
        return {str(number): column for number, column in enumerate(columns, 1)}
    labels = matrix.columns.tolist()
    if labels == list(range(len(labels))):  # pandas numbers unnamed columns from 0, and R from 1
        labels = [label + 1 for label in labels]
    if len(parts := {str(label): matrix.iloc[:, at] for at, label in enumerate(labels)}) < len(labels):
        raise DataError(f"Two columns of {name!r} have the same name. Give each its own.")
    return parts


def _as_array(matrix: Any) -> Any:
    return matrix if np.ma.isMaskedArray(matrix) else np.asarray(matrix)


def matrices_in(columns: Iterable[str]) -> dict[str, dict[str, str]]:
    """For each matrix, the names of its columns by what they add to the names of its coefficients."""
    found: dict[str, dict[str, str]] = {}
    for column in columns:
        if column.endswith("]") and (match := _PART.fullmatch(column)):
            found.setdefault(match[1], {})[match[2]] = column
    return {name: parts for name, parts in found.items() if len(parts) > 1}


def with_whole_matrices(columns: tuple[str, ...]) -> tuple[str, ...]:
    """The names with each matrix in place of its columns."""
    whole = {part: name for name, parts in matrices_in(columns).items() for part in parts.values()}
    return tuple(dict.fromkeys(whole.get(column, column) for column in columns)) if whole else columns


def check_matrices(fitted: Iterable[str], columns: Iterable[str]) -> None:
    """Refuse new data in which a matrix has other columns than it had in the fit."""
    for name, parts in matrices_in(fitted).items():
        if (given := matrices_in(columns).get(name, {})).keys() != parts.keys():
            found = f"it has the columns {', '.join(given)}" if given else "it is not a matrix there"
            raise DataError(
                f"The model needs '{name}' as a matrix with the columns {', '.join(parts)} and a row for each row "
                f"of the new data, but {found}."
            )
