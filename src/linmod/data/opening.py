"""Recognising the user's data."""

from __future__ import annotations

import os
from collections.abc import Mapping
from typing import Any

import numpy as np

from linmod.data.adapters.column_values import as_values, is_scalar
from linmod.data.adapters.libraries import origin
from linmod.data.adapters.memory_datasets import (
    DATASET_TYPES,
    DictDataset,
    RowDataset,
)
from linmod.data.matrix_columns import split_matrices
from linmod.data.row_labels import shared_index
from linmod.data.source import Dataset
from linmod.errors import DataError, missing_extra

_SCALARS = frozenset({float, int, str, bool, type(None), np.float64, np.int64})


def open_data(data: Any) -> Dataset:
    """Anything that `lm` takes as its data."""
    library, class_name = source = origin(type(data))
    if source in DATASET_TYPES:
        return DATASET_TYPES[source](data)
    if isinstance(data, Dataset):
        return data
    if isinstance(data, str | os.PathLike) or _is_list_of(data, str | os.PathLike):
        from linmod.data.files import open_files

        return open_files(data)
    if isinstance(data, Mapping):
        return DictDataset(data)
    if _is_list_of(data, Mapping):
        names = dict.fromkeys(name for row in data for name in row)
        return DictDataset({name: [row.get(name) for row in data] for name in names})
    if isinstance(data, np.ndarray) and data.dtype.names and data.ndim == 1:
        return DictDataset({name: data[name] for name in data.dtype.names})

    # Ahead of the stream protocol, which would bring all their rows to this machine.
    if library in ("dask", "pyspark") and class_name == "DataFrame":
        return _open_on_cluster(library, data)
    if class_name != "Series" and (hasattr(data, "__arrow_c_stream__") or source == ("polars", "LazyFrame")):
        from linmod.data.adapters import queries

        if class_name == "LazyFrame":
            return queries.open_lazy(data)
        if library == "duckdb":
            return queries.open_relation(data)
        if library != "pyarrow":
            return queries.open_arrow_stream(data)
        if hasattr(data, "read_next_batch"):
            return queries.open_arrow_reader(data)
    what = "an array without column names" if library == "numpy" else type(data).__name__
    raise DataError(
        f"The data must have named columns, and cannot be {what}. Give a file's path, a Polars or pandas frame, "
        "an Arrow table or stream, a DuckDB relation, a Dask or Spark frame, or a dict such as "
        "{'x': [1, 2, 3], 'y': [2, 4, 7]}."
    )


def _open_on_cluster(library: str, frame: Any) -> Dataset:
    try:
        if library == "dask":
            from linmod.data.distributed.on_dask import DaskDataset

            return DaskDataset(frame)
        from linmod.data.distributed.on_spark import SparkDataset

        return SparkDataset(frame.to_spark() if hasattr(type(frame), "to_spark") else frame)  # pandas on Spark
    except ImportError as error:
        extra = library.removeprefix("py")
        raise missing_extra(f"A {extra.title()} frame needs {error.name or 'more packages'}", extra) from error


def open_newdata(data: Any) -> Dataset:
    """Data to predict for. A scalar in a dict stands for every row, and a row of a pandas frame is such a dict."""
    if type(data) is dict and set(map(type, data.values())) <= _SCALARS and set(map(type, data)) <= {str}:
        return RowDataset(data.copy())
    if origin(type(data)) == ("pandas", "Series"):
        data = data.to_dict()
    if not isinstance(data, Mapping):
        return open_data(data)
    data = split_matrices(data)
    columns = {name: as_values(column) for name, column in data.items()}
    rows = next((len(values) for values in columns.values() if values is not None), 1)
    for name, column in data.items():
        if columns[name] is None:
            scalar = column[()] if isinstance(column, np.ndarray) else column
            columns[name] = [scalar] * rows if is_scalar(column) else column
    return DictDataset(columns, shared_index(data))


def _is_list_of(data: object, item_type: Any) -> bool:
    return isinstance(data, list | tuple) and bool(data) and all(isinstance(item, item_type) for item in data)
