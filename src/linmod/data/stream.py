"""Passes over data that arrives a frame at a time, in memory that does not grow with the rows."""

from __future__ import annotations

from collections.abc import Callable, Collection, Generator, Iterator, Mapping
from contextlib import closing
from typing import TYPE_CHECKING, TypeVar

import numpy as np

from linmod.data import memory
from linmod.data.adapters.from_polars import stack, to_column
from linmod.data.batch import FACTOR_KINDS, LOGICAL_LEVELS, Batch, Column, Factor, Kind
from linmod.data.checksums import Checksums
from linmod.data.parallel import map_ordered
from linmod.data.progress import track
from linmod.data.source import Source
from linmod.errors import data_changed

if TYPE_CHECKING:
    import polars as pl

T = TypeVar("T")

_BATCH_CELLS = 1 << 21  # wide data comes in shorter batches


class StreamSource(Source):
    """Each call of `frames` starts a pass, and gives frames with the columns in `kinds`.

    Its argument is the most rows that will be looked at, or None. A reader that works far ahead should stop there.

    The source pickles if `frames` does. An Enum whose kind is "ordered" is an ordered factor. Data that fits in one
    batch is read only once. Each batch is checked against the `checksums` of earlier passes. The `parsed` columns
    were read from text, in which "-0" is 0.0 or -0.0 by whether the column is known to have decimals yet.
    `is_scanned` says that Polars makes the frames ahead, on threads of its own.
    """

    def __init__(
        self,
        frames: Callable[[int | None], Iterator[pl.DataFrame]],
        kinds: Mapping[str, Kind],
        rows: int | None = None,
        checksums: Mapping[str, Checksums] | None = None,
        height: int | None = None,
        parsed: Collection[str] = (),
        is_scanned: bool = False,
    ) -> None:
        self._frames = frames
        self.kinds = kinds
        self.rows = rows
        self._checksums = {name: Checksums() for name in kinds} if checksums is None else checksums
        self._parsed, self._is_scanned = parsed, is_scanned
        self._height = height or batch_height(len(kinds))
        self._first: Batch | None = None  # the first rows
        self._whole: Batch | None = None  # all of them, if they fit in a batch

    def map(self, function: Callable[[Batch], T]) -> Iterator[T]:
        if self._whole is not None:
            yield function(self._whole)
            return

        def work(placed_frame: tuple[int, pl.DataFrame | None]) -> tuple[int, T]:
            batch = self._batch(*placed_frame)
            return batch.rows, function(batch)

        with closing(self._even_frames()) as frames, closing(map_ordered(work, frames, self._is_scanned)) as results:
            yield from track(results, self.rows)

    def sample(self) -> Batch:
        if self._first is None:
            self.head()
        assert self._first is not None
        return self._first

    def head(self) -> Batch:
        if self._whole is not None:
            return self._whole
        with closing(self._even_frames(self._height + 1)) as frames:  # a further row shows that this is not the whole
            start, frame = next(frames)
        return self._batch(start, frame)

    def _even_frames(self, most_rows: int | None = None) -> Generator[tuple[int, pl.DataFrame | None], None, None]:
        """Frames of one fixed height, each with its first row: the sums must not depend on how the reader cuts."""
        height = self._height
        held: list[pl.DataFrame] = []
        start = end = 0
        frames = iter(self._frames(most_rows))
        try:
            for frame in frames:
                end += frame.height
                if self.rows is not None and end > self.rows:
                    raise data_changed()
                if not held or not held[0].height:  # an empty frame only tells the types
                    held = [frame]
                elif frame.height:
                    held.append(frame)
                if end - start > height:
                    rest = stack(held)
                    while end - start > height:
                        yield start, rest.slice(0, height)
                        rest, start = rest.slice(height), start + height
                    held = [rest]
        finally:
            if isinstance(frames, Generator):
                frames.close()
        if self.rows is not None and end != self.rows:
            raise data_changed()
        self.rows = end
        yield start, stack(held) if held else None

    def _batch(self, start: int, frame: pl.DataFrame | None) -> Batch:
        if frame is None:
            batch = Batch({name: empty_column(kind) for name, kind in self.kinds.items()}, 0)
        else:
            batch = self._convert(frame, start)
        for name, checksums in self._checksums.items():
            column = batch.columns[name]
            if name in self._parsed and not isinstance(column, Factor):
                column = column + 0  # one zero for both
            checksums.check(start, start + self._height, column)
        if start == 0 and self._first is None:
            if batch.rows == self.rows:
                self._first = self._whole = batch
            else:
                self._first = memory.take(batch, np.arange(min(batch.rows, memory.SAMPLE_ROWS)))
        return batch

    def _convert(self, frame: pl.DataFrame, start: int) -> Batch:
        batch = Batch({name: to_column(frame.get_column(name)) for name in self.kinds}, frame.height, start)
        for name, column in batch.columns.items():
            if isinstance(column, Factor) and self.kinds[name] == "ordered":
                column.ordered = True
        return batch


def batch_height(columns: int) -> int:
    return min(memory.BATCH_ROWS, frame_height(columns))


def frame_height(columns: int) -> int:
    """The rows to ask of Polars at a time. It decodes just one frame ahead, so it would idle after a short one."""
    return max(_BATCH_CELLS // max(columns, 1), 1024)


def empty_column(kind: Kind) -> Column:
    if kind not in FACTOR_KINDS:
        return np.empty(0)
    codes = np.empty(0, np.int32)
    if kind == "logical":
        return Factor(codes, LOGICAL_LEVELS, "logical")
    return Factor(codes, (), "text" if kind == "text" else "declared", kind == "ordered")
