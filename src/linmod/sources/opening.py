"""Recognising the user's data."""

from __future__ import annotations

import os
from typing import Any

from linmod.sources.dataset import MemoryDataset
from linmod.sources.snapshot import is_instance
from linmod.sources.source import Dataset
from linmod.sources.values import as_values


def open_data(data: Any) -> Dataset:
    if isinstance(data, Dataset):
        return data
    if isinstance(data, str | os.PathLike | list):
        from linmod.sources.files import open_files

        return open_files(data)
    if is_instance(data, "polars", "DataFrame"):
        return MemoryDataset(dict(zip(data.columns, data.get_columns(), strict=True)), data.height)
    values = {name: as_values(name, column) for name, column in data.items()}
    return MemoryDataset(values, len(next(iter(values.values()))))
