"""Data that is in memory, column by column."""

from __future__ import annotations

from collections.abc import Collection, Iterator, Mapping
from typing import TYPE_CHECKING, Any

from linmod.sources.memory import MemorySource
from linmod.sources.snapshot import snapshot
from linmod.sources.source import Dataset, Source
from linmod.sources.values import read_values, to_series

if TYPE_CHECKING:
    import polars as pl


class MemoryDataset(Dataset):
    def __init__(self, values: Mapping[str, Any], rows: int) -> None:
        self.columns = tuple(values)
        self._rows = rows
        self._kept = {name: snapshot(name, column) for name, column in values.items()}

    def select(self, columns: Mapping[str, str], factors: Collection[str] = ()) -> Source:
        stored, kinds, watches = {}, {}, []
        for name, column in columns.items():
            values, watch = self._kept[column]
            kinds[name], stored[name] = read_values(column, values)
            if watch:
                watches.append(watch)
        return MemorySource(stored, kinds, self._rows, watches)

    def frames(self) -> Iterator[pl.DataFrame]:
        import polars as pl

        yield pl.DataFrame([to_series(name, values) for name, (values, _) in self._kept.items()])
