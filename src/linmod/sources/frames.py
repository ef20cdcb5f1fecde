"""Polars and pandas frames, and Arrow tables."""

from __future__ import annotations

from abc import abstractmethod
from collections.abc import Sequence
from typing import TYPE_CHECKING, Any

from linmod.sources import dataset, from_pandas
from linmod.sources.dataset import MemoryDataset
from linmod.sources.from_polars import NUMPY_TYPES
from linmod.sources.names import distinct_names
from linmod.sources.snapshot import Watch, overwritten, snapshot

if TYPE_CHECKING:
    import polars as pl

_WIDE = 64  # columns


class _FrameDataset(MemoryDataset):
    """A wide frame is opened to use a few columns, so each gets its snapshot only when it is first used.

    Until then, three rows of its numbers are all that is kept to notice a change.
    """

    def __init__(self, frame: Any, names: Sequence[str], rows: int) -> None:
        names, self._refusals = distinct_names(names)
        self.columns = tuple(names)
        self._rows = rows
        self._kept = {}
        is_small = rows * len(names) <= dataset.COPIED_CELLS
        if not is_small or len(names) > _WIDE:
            self._frame = frame = self._detach(frame)
        if len(names) > _WIDE:
            self._positions = dict(zip(names, range(len(names)), strict=True))
            self._seen = self._glimpse(range(len(names)))
            return
        for position, name in enumerate(names):
            self._kept[name] = snapshot(name, self._values(frame, position), is_small)

    def _keep(self, column: str) -> tuple[Any, Watch | None]:
        if column not in self.columns:
            return super()._keep(column)
        position = self._positions[column]
        if position in self._seen and repr(self._glimpse([position])[position]) != repr(self._seen[position]):
            raise overwritten(column)
        return self._kept.setdefault(column, snapshot(column, self._values(self._frame, position), copy=False))

    def _glimpse(self, positions: Sequence[int]) -> dict[int, Sequence[object]]:
        return self._numbers_at([0, self._rows // 2, self._rows - 1], positions) if self._rows else {}

    @abstractmethod
    def _detach(self, frame: Any) -> Any:
        """A frame with the same memory, which the methods of the user's frame do not change."""

    @abstractmethod
    def _values(self, frame: Any, position: int) -> Any: ...

    @abstractmethod
    def _numbers_at(self, rows: list[int], positions: Sequence[int]) -> dict[int, Sequence[object]]:
        """The values in `rows` of those columns at `positions` that hold numbers."""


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

    def _numbers_at(self, rows: list[int], positions: Sequence[int]) -> dict[int, Sequence[object]]:
        frame = self._frame
        if len(positions) == 1:
            series = frame.to_series(positions[0])
            return {positions[0]: tuple(map(series.item, rows))} if type(series.dtype).__name__ in NUMPY_TYPES else {}
        types = zip(positions, map(type, frame.dtypes), strict=True)
        kept = [position for position, cls in types if cls.__name__ in NUMPY_TYPES]
        if not kept:
            return {}
        if len(kept) < len(positions):
            frame = frame[[self.columns[position] for position in kept]]
        return dict(zip(kept, zip(*map(frame.row, rows), strict=True), strict=True))


class PandasDataset(_FrameDataset):
    def __init__(self, frame: Any) -> None:
        super().__init__(frame, list(map(str, frame.columns.tolist())), len(frame))
        self.row_labels = frame.index

    def _detach(self, frame: Any) -> Any:
        return frame.copy(deep=False)

    def _values(self, frame: Any, position: int) -> Any:
        # Going through a Series takes thirty times as long.
        return from_pandas.unwrap(frame._get_column_array(position))

    def _numbers_at(self, rows: list[int], positions: Sequence[int]) -> dict[int, Sequence[object]]:
        arrays = ((position, self._frame._get_column_array(position)) for position in positions)
        first, middle, last = rows
        return {
            position: (array[first], array[middle], array[last])
            for position, array in arrays
            if array.dtype.kind in "fiub"
        }


class ArrowDataset(_FrameDataset):
    """A table or a record batch."""

    def __init__(self, table: Any) -> None:
        super().__init__(table, table.schema.names, table.num_rows)

    def _detach(self, frame: Any) -> Any:
        return frame

    def _values(self, frame: Any, position: int) -> Any:
        from linmod.sources import from_arrow

        return from_arrow.column_of(frame, position)

    def _numbers_at(self, rows: list[int], positions: Sequence[int]) -> dict[int, Sequence[object]]:
        import pyarrow as pa

        columns = ((position, self._frame.column(position)) for position in positions)
        return {
            position: [column[row].as_py() for row in rows]
            for position, column in columns
            if pa.types.is_floating(column.type) or pa.types.is_integer(column.type)
        }
