"""Polars and pandas frames, and Arrow tables."""

from __future__ import annotations

from abc import abstractmethod
from collections.abc import Sequence
from typing import TYPE_CHECKING, Any

from linmod.data.adapters import dicts, from_pandas
from linmod.data.adapters.dicts import MemoryDataset
from linmod.data.names import distinct_names
from linmod.data.row_labels import index_columns
from linmod.data.snapshot import snapshot

if TYPE_CHECKING:
    import polars as pl

_WIDE = 64  # columns


class _FrameDataset(MemoryDataset):
    """A wide frame is opened to use a few columns, so each gets its snapshot only when it is first used."""

    def __init__(self, frame: Any, names: Sequence[str], rows: int) -> None:
        super().__init__()
        names, self._refusals = distinct_names(names)
        self.columns = tuple(names)
        self._rows = rows
        is_small = rows * len(names) <= dicts.COPIED_CELLS
        if not is_small or len(names) > _WIDE:
            self._frame = frame = self._detach(frame)
        if len(names) > _WIDE:
            self._positions = dict(zip(names, range(len(names)), strict=True))
            return
        for position, name in enumerate(names):
            self._kept[name] = snapshot(self._values(frame, position), is_small)

    def _keep(self, column: str) -> tuple[Any, bool]:
        if column not in self.columns:
            return super()._keep(column)
        values = self._values(self._frame, self._positions[column])
        return self._kept.setdefault(column, snapshot(values, copy=False))

    @abstractmethod
    def _detach(self, frame: Any) -> Any:
        """A frame with the same memory, which the methods of the user's frame do not change."""

    @abstractmethod
    def _values(self, frame: Any, position: int) -> Any: ...


class PolarsDataset(_FrameDataset):
    def __init__(self, frame: pl.DataFrame) -> None:
        super().__init__(frame, frame.columns, frame.height)

    def _detach(self, frame: pl.DataFrame) -> pl.DataFrame:
        return frame.clone()

    def _values(self, frame: pl.DataFrame, position: int) -> pl.Series:
        return frame.to_series(position)

    def _to_series(self, column: str, values: Any) -> pl.Series:
        import polars as pl

        return pl.Series(column, values)  # here NaN is not another spelling of null


class PandasDataset(_FrameDataset):
    def __init__(self, frame: Any) -> None:
        super().__init__(frame, list(map(str, frame.columns.tolist())), len(frame))
        self._index = frame.index

    def _detach(self, frame: Any) -> Any:
        return frame.copy(deep=False)

    def _values(self, frame: Any, position: int) -> Any:
        # Going through a Series takes thirty times as long.
        return from_pandas.unwrap(frame._get_column_array(position))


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
