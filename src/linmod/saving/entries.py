"""Typed reading of JSON that nobody has vouched for."""

from __future__ import annotations

import math
from collections.abc import Collection
from dataclasses import dataclass
from typing import Any, TypeVar

import numpy as np

from linmod.arrays import Floats
from linmod.errors import LinmodError

T = TypeVar("T")

_LARGEST_COUNT = 2**53


@dataclass(frozen=True, slots=True)
class Entry:
    """A value and where it lies. Each accessor returns what it promises, or raises an error that names the place."""

    value: Any
    place: str = ""

    def fault(self, problem: str) -> LinmodError:
        return LinmodError(f"{self.place or 'the document'} {problem}")

    def __getitem__(self, key: str) -> Entry:
        if key not in self._of(dict, "an object"):
            raise self.fault(f"has no entry '{key}'")
        return Entry(self.value[key], f"{self.place}.{key}".removeprefix("."))

    def optional(self) -> Entry | None:
        return None if self.value is None else self

    def members(self) -> dict[str, Entry]:
        return {key: self[key] for key in self._of(dict, "an object")}

    def items(self, length: int | None = None) -> list[Entry]:
        return [Entry(item, f"{self.place}[{index}]") for index, item in enumerate(self._list(length))]

    def flag(self) -> bool:
        return self._of(bool, "true or false")

    def text(self) -> str:
        return self._of(str, "text")

    def texts(self) -> tuple[str, ...]:
        return tuple(item.text() for item in self.items())

    def choice(self, choices: Collection[str]) -> str:
        if self.text() not in choices:
            raise self.fault(f"must be one of {', '.join(choices)}")
        return self.text()

    def number(self, least: float = -math.inf) -> float:
        if not least <= self._of(float, "a number") < math.inf or self.value == -math.inf:
            raise self.fault("is out of range")
        return float(self.value)

    def whole(self, least: int = 0, most: int = _LARGEST_COUNT) -> int:
        if not least <= self.number() <= most or not self.value.is_integer():
            raise self.fault(f"must be a whole number from {least} to {most}")
        return int(self.value)

    def indexes(self, size: int) -> tuple[int, ...]:
        """Rising positions in something of this size."""
        indexes = tuple(item.whole(0, size - 1) for item in self.items())
        if sorted(set(indexes)) != list(indexes):
            raise self.fault("must be in rising order")
        return indexes

    def vector(self, length: int | None = None) -> Floats:
        if not set(map(type, self._list(length))) <= {float} or not np.isfinite(vector := np.array(self.value)).all():
            raise self.fault("must hold only finite numbers")
        return vector

    def matrix(self, rows: int, columns: int | None = None) -> Floats:
        """Without `columns`, as many as the first row has."""
        entries = self.items(rows)
        if columns is None:
            columns = len(entries[0].vector()) if entries else 0
        return np.array([entry.vector(columns) for entry in entries]).reshape(rows, columns)

    def _list(self, length: int | None) -> list[Any]:
        if length not in (None, found := len(self._of(list, "a list"))):
            raise self.fault(f"has {found} entries where {length} belong")
        return self._of(list, "a list")

    def _of(self, kind: type[T], description: str) -> T:
        if not isinstance(self.value, kind):
            raise self.fault(f"must be {description}")
        return self.value
