"""The datasets for data in memory: dicts, Polars and pandas frames, and Arrow tables."""

from __future__ import annotations

from abc import abstractmethod
from collections.abc import Callable, Collection, Iterable, Iterator, Mapping, Sequence
from functools import lru_cache, partial
from itertools import compress, repeat, starmap
from typing import TYPE_CHECKING, Any

import numpy as np

from linmod.arrays import Floats
from linmod.data import memory
from linmod.data.adapters import from_pandas
from linmod.data.adapters.column_values import (
    as_values,
    copy_series,
    read_values,
    snapshot,
    stray_cell_check,
    to_series,
)
from linmod.data.batch import Kind
from linmod.data.checksums import Checksums
from linmod.data.matrix_columns import split_matrices
from linmod.data.memory import MemorySource, Stored
from linmod.data.names import distinct_names, unknown_column
from linmod.data.parallel import map_ordered
from linmod.data.row_labels import index_columns, shared_index
from linmod.data.source import Dataset
from linmod.errors import DataError

if TYPE_CHECKING:
    import polars as pl

COPIED_CELLS = 1 << 17  # data of this size is copied when opened; a selection of four times it, when first used
_PLAIN_CONTAINERS = frozenset({list, np.ndarray})  # which have no labels for their rows
_MOST_COLUMNS_COPIED = 64  # of a frame when it is opened
_MOST_ROWS_IN_TABLE = 1024  # up to this many, copying a column costs less than borrowing it


class MemoryDataset(Dataset):
    """Keeps a snapshot of each column. A column's fault is reported only if the column is used."""

    _refusals: Mapping[str, str]  # the error message for each column that cannot be used
    _rows: int  # of a selection without columns
    _index: Any = None
    _outside_frames: Collection[str] = ()  # levels of the index, which results carry as their own index

    def __init__(self) -> None:
        self._kept: dict[str, tuple[Any, bool]] = {}  # each column's values, and whether they are borrowed
        # For each borrowed column or table of columns that has been selected, how to read the original again.
        self._used: dict[str | tuple[str, ...], tuple[Callable[[], Stored], Checksums]] = {}

    def row_labels(self) -> Any:
        return self._index

    def select(self, columns: Mapping[str, str], factors: Collection[str] = ()) -> MemorySource:
        if self._used and any(map(self._is_borrowed, columns.values())):
            self._check_used()
        if len(columns) > _MOST_COLUMNS_COPIED:
            self._copy_as_table(columns.values())
        chosen: list[tuple[str, Any]] = []
        checksums: dict[str, Checksums] = {}
        for name, column in columns.items():
            if column in self._refusals:
                raise DataError(self._refusals[column])
            values, is_borrowed = self._kept.get(column) or self._keep(column)
            if is_borrowed:
                values, own = self._borrow(column, values, len(values) * max(len(columns) / 4, 1) <= COPIED_CELLS)
                if own:
                    checksums[name] = own
            chosen.append((column, values))
        rows = self._height(chosen)
        # Only text takes time to read, and a pool is not worth starting for arrays of numbers.
        is_slow = rows > memory.BATCH_ROWS and not all(isinstance(values, np.ndarray) for _, values in chosen)
        read = iter(list(map_ordered(_read, chosen))) if is_slow else starmap(read_values, chosen)
        stored: dict[str, Any] = {}
        kinds: dict[str, Kind] = {}
        for name in columns:
            kinds[name], stored[name] = next(read)
            if kinds[name] == "text" and name not in factors:
                stray_cell_check()(columns[name], stored[name])
        return MemorySource(stored, kinds, rows, checksums)

    def _copy_as_table(self, columns: Collection[str]) -> None:
        """Keep some of these many columns at once, if the library is quicker at that than at handing out each."""
        return

    def _is_borrowed(self, column: str) -> bool:
        return (self._kept.get(column) or self._keep(column))[1]

    def _borrow(self, column: str, values: Any, is_short: bool) -> tuple[Any, Checksums | None]:
        """A long column of numbers uncopied, with checksums to check on each pass. Any other column is copied."""
        if getattr(getattr(values, "dtype", None), "kind", "f") not in "OSUT":
            _, checksums = self._used.setdefault(column, (partial(_stored, column, values), Checksums()))
            if not is_short:
                return values, checksums
            # Checking the original later shows whether its rows have moved, and so no longer match this copy's.
            checksums.check(0, len(values), memory.cut(_stored(column, values), slice(None)))
        self._kept[column] = snapshot(values, copy=True)
        return self._kept[column][0], None

    def _check_used(self) -> None:
        for read, checksums in list(self._used.values()):
            checksums.check_all(partial(memory.cut, read()))

    def frames(self) -> Iterator[pl.DataFrame]:
        import polars as pl

        names = [column for column in self.columns if column not in self._outside_frames]
        chosen = [(column, (self._kept.get(column) or self._keep(column))[0]) for column in names]
        if borrowed := set(filter(self._is_borrowed, names)):
            self._check_used()
        rows = self._height(chosen)
        whole = [self._to_series(column, values) for column, values in chosen]
        for start in range(0, max(rows, 1), memory.BATCH_ROWS):
            stop = min(start + memory.BATCH_ROWS, rows)
            # Indexing by an array copies, so that a result never lies in the caller's memory.
            yield pl.DataFrame(
                [series[np.arange(start, stop) if series.name in borrowed else slice(start, stop)] for series in whole]
            )

    def _to_series(self, column: str, values: Any) -> pl.Series:
        return to_series(column, values)

    def _keep(self, column: str) -> tuple[Any, bool]:
        """The snapshot of a column that has none yet."""
        if column in self._refusals:
            raise DataError(self._refusals[column])
        raise DataError(unknown_column(column, self.columns))

    def _height(self, chosen: Sequence[tuple[str, Any]]) -> int:
        return self._rows


class DictDataset(MemoryDataset):
    def __init__(self, data: Mapping[Any, Any], index: Any = None) -> None:
        super().__init__()
        data = split_matrices(data)
        self.columns, self._refusals, _ = _layout(tuple(map(str, data)))
        are_plain = _PLAIN_CONTAINERS.issuperset(map(type, data.values()))
        self._index = shared_index(data) if index is None and not are_plain else index
        self._rows = 0
        longest_copied = COPIED_CELLS // (len(data) or 1)
        for position, column in enumerate(data.values()):
            is_vector = type(column) is np.ndarray and column.ndim == 1
            name, values = self.columns[position], column if is_vector else as_values(column)
            if values is None:
                fault = f"must be a list or an array with a value for each row, not {type(column).__name__}"
                self._refusals = {**self._refusals, name: f"Column {name!r} {fault}."}
                continue
            rows = len(values)
            self._rows = self._rows or rows
            self._kept[name] = snapshot(values, rows <= longest_copied)

    def _height(self, chosen: Sequence[tuple[str, Any]]) -> int:
        if not chosen:
            return self._rows
        rows = len(chosen[0][1])
        for name, values in chosen:
            if len(values) != rows:
                raise DataError(
                    f"Column {name!r} has {len(values):,} values, but column {chosen[0][0]!r} has {rows:,}. "
                    "Give every column one value for each row."
                )
        return rows


class RowDataset(Dataset):
    """One row of scalars, which is what a service predicts for, many times a second."""

    def __init__(self, row: dict[str, Any]) -> None:
        self.columns = tuple(row)
        self._row = row

    def select(self, columns: Mapping[str, str], factors: Collection[str] = ()) -> MemorySource:
        stored: dict[str, Any] = {}
        kinds: dict[str, Kind] = {}
        for name, column in columns.items():
            if column not in self._row:
                raise DataError(unknown_column(column, self.columns))
            value = self._row[column]
            if type(value) is float:
                kinds[name], stored[name] = "float", np.array((value,))
            else:
                kinds[name], stored[name] = read_values(column, [value])
        return MemorySource(stored, kinds, 1)

    def frames(self) -> Iterator[pl.DataFrame]:
        return DictDataset({name: [value] for name, value in self._row.items()}).frames()


class _FrameDataset(MemoryDataset):
    """A frame is often opened to use a few of its columns, so a column is taken out only when it is first used.

    The exception is a small frame, which `_copy` copies at once, so that its owner's later writes cannot reach it.
    """

    def __init__(self, frame: Any, names: Sequence[str], rows: int) -> None:
        super().__init__()
        self.columns, self._refusals, self._positions = _layout(tuple(names))
        self._rows = rows
        self._is_copy = rows * len(names) <= COPIED_CELLS and len(names) <= _MOST_COLUMNS_COPIED
        self._frame = self._copy(frame) if self._is_copy else self._detach(frame)

    def _keep(self, column: str) -> tuple[Any, bool]:
        if column not in self._positions:
            return super()._keep(column)
        values = self._values(self._frame, self._positions[column])
        return self._kept.setdefault(column, (values, False) if self._is_copy else snapshot(values, copy=False))

    def _copy(self, frame: Any) -> Any:
        """Copy every column into `_kept`, or else return a frame that holds the copies."""
        for name, position in self._positions.items():
            self._kept[name] = snapshot(self._values(frame, position), copy=True)
        return None

    def _copy_as_table(self, columns: Collection[str]) -> None:
        if self._is_copy or self._rows > min(_MOST_ROWS_IN_TABLE, memory.HELD_CELLS // len(columns)):
            return
        if len(wanted := set(columns) - self._kept.keys()) <= _MOST_COLUMNS_COPIED:
            return
        if names := [name for name in self._float_columns() if name in wanted]:
            read, checksums = partial(self._table, names), Checksums()
            checksums.check(0, len(names), table := read())
            self._used[tuple(names)] = read, checksums
            # A NaN may stand for a null, which only the column itself can tell.
            is_complete = ~np.isnan(table.min(axis=1, initial=0.0))
            self._kept.update(compress(zip(names, zip(table, repeat(False)), strict=True), is_complete.tolist()))

    def _float_columns(self) -> Iterable[str]:
        """Those of type float64, if `_table` can give them."""
        return ()

    def _table(self, columns: list[str]) -> Floats:
        """A copy of these columns, each in a row."""
        raise NotImplementedError

    @abstractmethod
    def _detach(self, frame: Any) -> Any:
        """A frame with the same memory, which the methods of the user's frame do not change."""

    @abstractmethod
    def _values(self, frame: Any, position: int) -> Any: ...


class PolarsDataset(_FrameDataset):
    def __init__(self, frame: pl.DataFrame) -> None:
        super().__init__(frame, frame.columns, frame.height)

    def _copy(self, frame: pl.DataFrame) -> None:
        for position, series in enumerate(frame.get_columns()):
            self._kept[self.columns[position]] = copy_series(series), False

    def _float_columns(self) -> Iterable[str]:
        import polars as pl

        return compress(self.columns, map(isinstance, self._frame.dtypes, repeat(pl.Float64)))

    def _table(self, columns: list[str]) -> Floats:
        import polars as pl

        # Not the frame's own `to_numpy`, whose thread pool hangs in a forked process.
        series, positions = self._frame.get_columns(), self._positions
        joined = pl.concat([series[positions[name]] for name in columns], rechunk=False)
        table: Floats = joined.to_numpy(writable=True).reshape(len(columns), self._rows)
        return table

    def _detach(self, frame: pl.DataFrame) -> pl.DataFrame:
        return frame.clone()

    def _values(self, frame: pl.DataFrame, position: int) -> pl.Series:
        return frame.to_series(position)

    def _to_series(self, column: str, values: Any) -> pl.Series:
        import polars as pl

        return pl.Series(column, values)  # here NaN is not another spelling of null


class PandasDataset(_FrameDataset):
    """pandas takes as long to hand out one column as to copy a small frame, so the frame is copied whole."""

    def __init__(self, frame: Any) -> None:
        self._labels = from_pandas.index_as_list(frame.columns)
        self._index = index = frame.index
        super().__init__(frame, list(map(str, self._labels)), len(index))
        if levels := [name for name in index.names if isinstance(name, str) and name not in self._positions]:
            self._index_columns = self._outside_frames = [name for name in levels if levels.count(name) == 1]
            self.columns += tuple(self._index_columns)

    def _keep(self, column: str) -> tuple[Any, bool]:
        """A named level of the index is a column too, unless a real column has its name."""
        if column not in self._index_columns:
            return super()._keep(column)
        return self._kept.setdefault(column, snapshot(as_values(self._index.get_level_values(column)), copy=True))

    def _copy(self, frame: Any) -> Any:
        dtypes = frame.dtypes.tolist()
        if (table := from_pandas.as_table(frame, dtypes)) is not None:
            for name, position in self._positions.items():
                self._kept[name] = table[position].astype(dtypes[position]), False
            return None
        for name, position in self._positions.items():
            if type(dtypes[position]).__name__ == "ArrowDtype":
                # pandas never copies Arrow's memory, though it may lie in an array that its owner writes to.
                self._kept[name] = snapshot(self._values(frame, position), copy=True)
        return None if len(self._kept) == len(dtypes) else frame.copy()

    def _float_columns(self) -> Iterable[str]:
        dtypes = zip(self._positions, self._frame.dtypes.tolist(), strict=True)
        return [name for name, dtype in dtypes if type(dtype) is np.dtypes.Float64DType]

    def _table(self, columns: list[str]) -> Floats:
        return np.array(self._frame.take([self._positions[name] for name in columns], axis=1).to_numpy().T, order="C")

    def _detach(self, frame: Any) -> Any:
        return frame.copy(deep=False)

    def _values(self, frame: Any, position: int) -> Any:
        label = self._labels[position]
        is_unambiguous = isinstance(label, str) and not self._refusals
        series = frame[label] if is_unambiguous else frame.iloc[:, position]  # by label is twice as fast
        return from_pandas.unwrap(series.array)


class ArrowDataset(_FrameDataset):
    """A table or a record batch."""

    def __init__(self, table: Any) -> None:
        super().__init__(table, table.schema.names, table.num_rows)
        self._index_columns = index_columns(table.schema)

    def _detach(self, frame: Any) -> Any:
        return frame

    def _values(self, frame: Any, position: int) -> Any:
        from linmod.data.adapters import from_arrow

        return from_arrow.column_of(frame, position)


# By the library and class of the data, as `origin` names them.
DATASET_TYPES: dict[tuple[str, str], Callable[[Any], Dataset]] = {
    ("", "dict"): DictDataset,
    ("polars", "DataFrame"): PolarsDataset,
    ("pandas", "DataFrame"): PandasDataset,
    ("pyarrow", "Table"): ArrowDataset,
    ("pyarrow", "RecordBatch"): ArrowDataset,
}


@lru_cache(maxsize=16)
def _layout(names: tuple[str, ...]) -> tuple[tuple[str, ...], Mapping[str, str], Mapping[str, int]]:
    """The distinct names, the refusals of those that were repeated, and the position of each."""
    distinct, refusals = distinct_names(names)
    return tuple(distinct), refusals, {name: position for position, name in enumerate(distinct)}


def _stored(column: str, values: Any) -> Stored:
    return read_values(column, values)[1]


def _read(column: tuple[str, Any]) -> tuple[Kind, Stored]:
    return read_values(*column)
