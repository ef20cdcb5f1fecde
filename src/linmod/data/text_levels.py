"""A long dictionary of text, such as a million IDs, that stays in Polars' memory until a label is asked for."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from functools import cached_property
from typing import TYPE_CHECKING, Any, cast

import numpy as np
from numpy.typing import NDArray

if TYPE_CHECKING:
    import polars as pl

MOST_PLAIN_LEVELS = 10_000  # a factor with more cannot be a term, so its labels are seldom wanted


class TextLevels(Sequence[str]):
    """Stands in for a tuple of distinct labels. Its length and `keys` make no Python object for each."""

    def __init__(self, series: pl.Series) -> None:
        self.series = series

    @classmethod
    def of(cls, series: pl.Series) -> tuple[str, ...]:
        """As the levels of a `Factor`."""
        return cast("tuple[str, ...]", cls(series))

    @cached_property
    def keys(self) -> NDArray[np.uint64]:
        return _hashes(self.series)

    @cached_property
    def _labels(self) -> tuple[str, ...]:
        return tuple(self.series.to_list())

    def __len__(self) -> int:
        return len(self.series)

    def __getitem__(self, position: Any) -> Any:
        return self._labels[position]

    def __iter__(self) -> Iterator[str]:
        return iter(self._labels)

    def __add__(self, other: Sequence[str]) -> tuple[str, ...]:
        return (*self, *other)

    def __radd__(self, other: Sequence[str]) -> tuple[str, ...]:
        return (*other, *self)

    def __eq__(self, other: object) -> bool:
        return other is self or self._labels == (other._labels if isinstance(other, TextLevels) else other)

    def __hash__(self) -> int:
        return hash(self._labels)


def level_keys(levels: Sequence[str]) -> NDArray[np.uint64]:
    """A 64-bit hash of each label. It is the same in every process, but not in every version of Polars."""
    if isinstance(levels, TextLevels):
        return levels.keys

    import polars as pl

    return _hashes(pl.Series([level.encode(errors="replace") for level in levels], dtype=pl.Binary))


def _hashes(series: pl.Series) -> NDArray[np.uint64]:
    import polars as pl

    return series.cast(pl.Binary).hash().to_numpy()
