"""The fitted rows with a change, for the analyses that must fit again."""

from __future__ import annotations

from collections.abc import Callable, Iterator, Mapping
from functools import partial
from typing import TypeVar

from linmod.data import Batch, Kind, Source

T = TypeVar("T")


class Derived(Source):
    """`source` with `change` applied to each batch, where the batch lives. `added` are the columns that it gains."""

    def __init__(self, source: Source, change: Callable[[Batch], Batch], added: Mapping[str, Kind]) -> None:
        self._source, self._change = source, change
        self.kinds, self.in_memory = {**source.kinds, **added}, source.in_memory

    def map(self, function: Callable[[Batch], T]) -> Iterator[T]:
        return self._source.map(partial(_after, self._change, function))

    def reduce(self, function: Callable[[Batch], T], merge: Callable[[T, T], T]) -> T:
        return self._source.reduce(partial(_after, self._change, function), merge)

    def sample(self) -> Batch:
        return self._change(self._source.sample())


def _after(change: Callable[[Batch], Batch], function: Callable[[Batch], T], batch: Batch) -> T:
    return function(change(batch))
