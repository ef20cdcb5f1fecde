"""Datasets that are computed or delivered a frame at a time: lazy frames, Arrow streams and DuckDB relations."""

from __future__ import annotations

import functools
import io
from abc import abstractmethod
from collections.abc import Callable, Collection, Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from typing import Any

import polars as pl

from linmod.data import memory
from linmod.data.adapters import from_polars, unusual_types
from linmod.data.adapters.column_values import stray_cell_check
from linmod.data.adapters.from_numpy import unusable
from linmod.data.adapters.query_plans import repeats_its_rows
from linmod.data.batch import Batch, Factor, Kind
from linmod.data.checksums import Checksums
from linmod.data.codes import categorical, few_levels
from linmod.data.names import distinct_names, unknown_column
from linmod.data.row_labels import index_columns
from linmod.data.source import Dataset, Source
from linmod.data.spool import Spool
from linmod.data.stream import StreamSource, batch_height, frame_height
from linmod.errors import DataError, data_changed


class _StreamDataset(Dataset):
    _schema: Mapping[str, pl.DataType]
    _rows: int | None = None
    _refusals: Mapping[str, str] = {}
    _ordered: Collection[str] = ()
    _is_scanned = False

    def select(self, columns: Mapping[str, str], factors: Collection[str] = ()) -> Source:
        kinds = {name: self._kind(column) for name, column in columns.items()}
        questioned = {name: column for name, column in columns.items() if kinds[name] == "text" and name not in factors}
        frames = functools.partial(self._read_coded, dict(columns))
        return _QuestioningSource(frames, kinds, self._rows, self._checksums(columns), questioned, self._is_scanned)

    def _checksums(self, columns: Mapping[str, str]) -> Mapping[str, Checksums]:
        """The checksums to check each batch of this selection against. A private copy needs none."""
        return {}

    def frames(self) -> Iterator[pl.DataFrame]:
        is_empty = True
        for frame in self._read({column: column for column in self.columns}):
            for chunk in frame.iter_slices(memory.BATCH_ROWS):
                is_empty = False
                yield chunk
        if is_empty:
            yield pl.DataFrame(schema=self._schema)

    def _kind(self, column: str) -> Kind:
        if column in self._refusals:
            raise DataError(self._refusals[column])
        if column not in self._schema:
            raise DataError(unknown_column(column, self.columns))
        return "ordered" if column in self._ordered else from_polars.kind_of(column, self._schema[column])

    @abstractmethod
    def _read(self, columns: Mapping[str, str]) -> Iterator[pl.DataFrame]:
        """One pass over the values of `columns`, named by its keys. Without any, the frames still have their rows."""

    def _read_coded(self, columns: Mapping[str, str], most_rows: int | None) -> Iterator[pl.DataFrame]:
        """`_read`, in which text may arrive as Categorical, and rows after `most_rows` need not arrive."""
        return self._read(columns)


class _QuestioningSource(StreamSource):
    """Refuses text among numbers. `questioned` maps names in the batches to the names that the user knows."""

    def __init__(
        self,
        frames: Callable[[int | None], Iterator[pl.DataFrame]],
        kinds: Mapping[str, Kind],
        rows: int | None,
        checksums: Mapping[str, Checksums],
        questioned: Mapping[str, str],
        is_scanned: bool,
    ) -> None:
        super().__init__(frames, kinds, rows, checksums, is_scanned=is_scanned)
        self._questioned = questioned

    def _convert(self, frame: pl.DataFrame, start: int) -> Batch:
        batch = super()._convert(frame, start)
        for name, column in self._questioned.items():
            factor = batch.columns[name]
            assert isinstance(factor, Factor)
            stray_cell_check()(column, factor, start)
        return batch


class LazyDataset(_StreamDataset):
    """Runs the query again for each pass, for the chosen columns only."""

    _is_scanned = True

    def __init__(self, query: pl.LazyFrame) -> None:
        self._query = query.clone()
        self._schema = dict(query.collect_schema())
        self.columns = tuple(self._schema)
        self._used: dict[int, dict[str, Checksums]] = {}  # by the height of the batches, which depends on the selection
        self._counted: int | None = None
        self._levels: dict[str, list[str]] = {}  # for each column of text that has been seen, its `few_levels`

    def frames(self) -> Iterator[pl.DataFrame]:
        self._check_used(self._used)
        return super().frames()

    def _checksums(self, columns: Mapping[str, str]) -> Mapping[str, Checksums]:
        height = batch_height(len(columns))
        used = self._used.setdefault(height, {})
        self._check_used(self._used.keys() - {height})
        return {name: used.setdefault(column, Checksums()) for name, column in columns.items()}

    def _check_used(self, heights: Iterable[int]) -> None:
        for height in heights:
            if read := {column: checksums for column, checksums in self._used[height].items() if checksums.is_started}:
                frames = functools.partial(self._read_coded, {column: column for column in read})
                source = StreamSource(frames, {column: self._kind(column) for column in read}, None, read, height)
                source.reduce(lambda batch: 0, max)

    def _read(self, columns: Mapping[str, str]) -> Iterator[pl.DataFrame]:
        return self._run(columns, {}, None)

    def _read_coded(self, columns: Mapping[str, str], most_rows: int | None) -> Iterator[pl.DataFrame]:
        """The first reading of a text column shows whether later ones should take it as codes, as Parquet stores it."""
        coded = {column: categorical(levels) for column, levels in self._levels.items() if levels}
        for frame in self._run(columns, coded, most_rows):
            for name, column in columns.items():
                if self._schema[column] == pl.String and column not in self._levels and frame.height:
                    self._levels[column] = few_levels(frame.get_column(name))
            yield frame

    def _run(
        self, columns: Mapping[str, str], coded: Mapping[str, pl.Series], most_rows: int | None
    ) -> Iterator[pl.DataFrame]:
        def values(column: str) -> pl.Expr:
            stored = pl.nth(self.columns.index(column))  # Polars would read a name such as "^x$" as a pattern
            return stored.cast(coded[column].dtype) if column in coded else stored

        chosen = [values(column).alias(name) for name, column in columns.items()]
        with _reported(pl.exceptions.PanicException):
            rows = 0
            query = self._query.select(chosen or pl.nth(0, strict=False)).slice(0, most_rows)
            for frame in query.collect_batches(chunk_size=frame_height(len(chosen))):
                rows += frame.height
                yield frame
            if rows == most_rows:
                return
            # After a panic, Polars ends the batches without an error, so the rows are also counted apart.
            if self._counted is None:
                self._counted = self._query.select(pl.len()).collect(engine="streaming").item()
                if rows < self._counted:
                    self._counted = None
                    raise DataError(f"Polars failed after {rows:,} rows. Call collect() on the query to see the cause.")
            if rows != self._counted:
                raise data_changed()


class SpooledDataset(_StreamDataset):
    """Reads `frames` once, and stores each column apart, so that a pass reads only the columns it needs.

    Columns in `levels` arrive as text and leave as factors. `levels` may grow while the frames are read.
    """

    def __init__(
        self,
        frames: Iterable[pl.DataFrame],
        schema: Mapping[str, pl.DataType],
        levels: Mapping[str, Collection[str]] | None = None,
        ordered: Collection[str] = (),
        refusals: Mapping[str, str] | None = None,
        index: Collection[str] = (),
    ) -> None:
        self.columns = tuple(schema)
        self._ordered, self._index_columns = ordered, index
        self._refusals = refusals or {}
        self._spool = Spool()
        self._heights: list[int] = []
        try:
            for frame in _gathered(frames):
                self._heights.append(frame.height)
                for series in frame.get_columns():
                    self._spool.add(_to_bytes(series))
        except BaseException:
            self._spool.close()
            raise
        self._rows = sum(self._heights)
        self._schema = {**schema, **{name: pl.Enum(list(names)) for name, names in (levels or {}).items()}}

    def _read(self, columns: Mapping[str, str]) -> Iterator[pl.DataFrame]:
        places = [(name, self.columns.index(column), self._schema[column]) for name, column in columns.items()]
        for number, height in enumerate(self._heights):
            first = number * len(self.columns)
            chosen = [_from_bytes(self._spool[first + place]).cast(dtype).alias(name) for name, place, dtype in places]
            yield pl.DataFrame(chosen or pl.Series(range(height)))


def open_lazy(query: pl.LazyFrame) -> Dataset:
    """Passes must line up row by row, so a query that does not promise that is run once and kept."""
    with _reported():
        schema = query.collect_schema()
        return LazyDataset(query) if repeats_its_rows(query) else SpooledDataset(_batches_to_the_end(query), schema)


def open_arrow_stream(stream: Any) -> Dataset:
    """Anything with the Arrow stream protocol."""
    with _reported(ValueError, pl.exceptions.PanicException), unusual_types.lenient():
        query = unusual_types.usable_columns(pl.scan_arrow_c_stream(stream))
        return SpooledDataset(_batches_to_the_end(query), query.collect_schema())


def _batches_to_the_end(query: pl.LazyFrame) -> Iterator[pl.DataFrame]:
    """After a panic, Polars ends the batches without an error. A marked last row shows that they all came."""
    mark = ".linmod.last"
    marked = [query.with_columns(pl.lit(False).alias(mark)), pl.LazyFrame({mark: [True]})]
    for batch in pl.concat(marked, how="diagonal").collect_batches():
        if batch[mark].any():
            yield batch.head(-1).drop(mark)
            return
        yield batch.drop(mark)
    raise DataError("Polars stopped before the last row. Leave out any column of a type such as decimal256.")


def open_arrow_reader(reader: Any) -> Dataset:
    """pyarrow's reader, whose dictionaries would lose their order on the way through the stream protocol."""
    import pyarrow as pa

    from linmod.data.adapters import from_arrow

    names, refusals = distinct_names(reader.schema.names)
    levels: dict[str, dict[str, None]] = {}

    def to_frame(batch: Any) -> pl.DataFrame:
        columns = [from_arrow.to_series(name, from_arrow.column_of(batch, place)) for place, name in enumerate(names)]
        for place, series in enumerate(columns):
            if isinstance(series.dtype, pl.Enum):
                levels.setdefault(series.name, {}).update(dict.fromkeys(series.dtype.categories.to_list()))
                columns[place] = series.cast(pl.String)
        return pl.DataFrame(columns)

    empty = reader.schema.empty_table()
    types = {name: from_arrow.column_of(empty, place).type for place, name in enumerate(names)}
    refusals |= {name: reason for name, dtype in types.items() if (reason := from_arrow.refusal(name, dtype))}
    ordered = [name for name, dtype in types.items() if getattr(dtype, "ordered", False)]
    with _reported(pa.ArrowException):
        schema, index = to_frame(empty).schema, index_columns(reader.schema)
        return SpooledDataset(map(to_frame, reader), schema, levels, ordered, refusals, index)


def open_relation(relation: Any) -> Dataset:
    """SQL promises no order of rows, so the query is run once and kept."""
    import duckdb

    names, refusals = distinct_names(relation.columns)
    types: Sequence[Any] = relation.types
    # Polars takes neither the order of an ENUM nor an INTERVAL from the stream.
    spellings = {"enum": "CAST(#{} AS VARCHAR)", "interval": "epoch_us(#{})"}
    for name, dtype in zip(names, types, strict=True):
        if dtype.id != "interval" and any(word in str(dtype) for word in ("INTERVAL", "UNION(")) and dtype.id != "enum":
            refusals[name] = str(unusable(name, f"values of type {dtype}"))
            spellings[str(dtype)] = spellings["enum"]  # Polars cannot take these types from the stream
    forms = [spellings.get(str(dtype)) or spellings.get(dtype.id, "#{}") for dtype in types]
    chosen = [f"{form.format(place)} AS c{place}" for place, form in enumerate(forms, 1)]
    levels = {name: dtype.children[0][1] for name, dtype in zip(names, types, strict=True) if dtype.id == "enum"}
    with _reported(duckdb.Error):
        query = pl.scan_arrow_c_stream(relation.project(", ".join(chosen)))
        schema = {
            name: pl.Duration("us") if dtype.id == "interval" else delivered
            for name, dtype, delivered in zip(names, types, query.collect_schema().dtypes(), strict=True)
        }
        return SpooledDataset(_batches_to_the_end(query), schema, levels, refusals=refusals)


def _gathered(frames: Iterable[pl.DataFrame]) -> Iterator[pl.DataFrame]:
    """The same rows, with short frames joined and long ones cut."""
    held: list[pl.DataFrame] = []
    rows = 0
    for frame in frames:
        held.append(frame)
        rows += frame.height
        if rows >= memory.BATCH_ROWS // 8:
            yield from from_polars.stack(held).iter_slices(memory.BATCH_ROWS)
            held, rows = [], 0
    if rows:
        yield from_polars.stack(held)


def _to_bytes(series: pl.Series) -> bytes:
    if isinstance(series.dtype, pl.Object):
        series = pl.Series([None if value is None else str(value) for value in series], dtype=pl.String)
    return series.rechunk().to_frame("values").serialize()


def _from_bytes(chunk: bytes) -> pl.Series:
    return pl.DataFrame.deserialize(io.BytesIO(chunk)).to_series()


@contextmanager
def _reported(*errors: type[Exception]) -> Iterator[None]:
    caught: tuple[type[Exception], ...] = (pl.exceptions.PolarsError, OSError, *errors)
    try:
        yield
    except caught as error:
        raise DataError(f"The data could not be read: {error}") from error
