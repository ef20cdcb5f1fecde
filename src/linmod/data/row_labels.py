"""What names the rows: a pandas index, or a column that holds one or R's row names."""

from __future__ import annotations

import re
from collections.abc import Collection, Mapping, Sequence
from typing import Any

from linmod.data.adapters.libraries import origin
from linmod.errors import DataError
from linmod.unique_names import unused_name

_LABEL_COLUMN = re.compile(r"rownames(\.\d+)?|__index_level_\d+__")
_UNNAMED = ("", "Unnamed: 0")  # as Polars and pandas read the first column of a CSV file with row names


def without_row_labels(columns: Sequence[str]) -> tuple[str, ...]:
    """Row labels are known by their column's name, which survives whatever is done to a frame."""
    named = columns[1:] if columns and columns[0] in _UNNAMED else columns
    return tuple(name for name in named if not _LABEL_COLUMN.fullmatch(name))


def mark_row_labels(columns: Sequence[str], labels: Collection[str]) -> list[str]:
    """`columns`, with those in `labels` renamed so that `without_row_labels` knows them."""
    marked = list(columns)
    for position, name in enumerate(columns):
        if name in labels and not _LABEL_COLUMN.fullmatch(name):
            marked[position] = unused_name("rownames", marked)
    return marked


def index_columns(schema: Any) -> list[str]:
    """The columns of an Arrow schema that were the index of a pandas frame."""
    return [name for name in (schema.pandas_metadata or {}).get("index_columns", ()) if isinstance(name, str)]


def _index_of(values: Any) -> Any:
    return values.index if origin(type(values)) in (("pandas", "Series"), ("pandas", "DataFrame")) else None


def shared_index(columns: Mapping[Any, Any]) -> Any:
    """The index of the pandas Series among `columns`, if there are any. Rows go by position, so all must have it."""
    first, shared = None, None
    for name, values in columns.items():
        if (index := _index_of(values)) is None:
            continue
        if shared is None:
            first, shared = name, index
        elif not index.equals(shared):
            raise DataError(
                f"The Series for {first!r} and {name!r} have different indexes. Put them in one pandas.DataFrame to "
                "match their rows by label, or use .to_numpy() to match by position."
            )
    return shared


def check_row_labels(own: Any, arrays: Mapping[str, Any]) -> None:
    """Refuse a pandas Series, given beside data with the index `own`, whose labels and positions disagree."""
    series = {name.strip("()"): values for name, values in arrays.items()}
    if own is None:
        shared_index(series)
        return
    for name, values in series.items():
        if (index := _index_of(values)) is None or len(index) != len(own) or index.equals(own):
            continue
        is_reordered = index.isin(own).all()
        # A Series made from an array is numbered from zero, which says nothing about its rows.
        if is_reordered or not index.equals(values.reset_index(drop=True).index):
            fault = "the data's row labels in another order" if is_reordered else "other row labels than the data"
            raise DataError(
                f"The Series for {name} has {fault}. "
                "Use .reindex(data.index) to match the labels, or .to_numpy() to match by position."
            )
