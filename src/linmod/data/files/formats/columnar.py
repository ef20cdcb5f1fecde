"""Parquet and Arrow files, and Delta tables."""

from __future__ import annotations

import io
import json
import re
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager, nullcontext, suppress
from pathlib import Path

import polars as pl

from linmod.data.adapters import unusual_types
from linmod.data.files import lakes
from linmod.data.files.content import Content, damaged
from linmod.data.files.raw_table import HEAD_ROWS, SMALL_CELLS, RawTable
from linmod.data.stream import frame_height
from linmod.errors import DataError

_INTERVAL = pl.Struct({"months": pl.Int32, "days": pl.Int32, "nanoseconds": pl.Duration("ns")})
FAULTS = (pl.exceptions.PolarsError, pl.exceptions.PanicException, OSError)


def _holds_interval(dtype: pl.DataType) -> bool:
    """Polars cannot load an interval from a file, and some releases crash on one inside a list."""
    if isinstance(dtype, pl.List | pl.Array):
        return _holds_interval(dtype.inner)  # type: ignore[arg-type]
    if isinstance(dtype, pl.Struct):
        return dtype == _INTERVAL or any(_holds_interval(field.dtype) for field in dtype.fields)  # type: ignore[arg-type]
    return False


def blocks_of(query: pl.LazyFrame, height: int, width: int) -> Iterator[pl.DataFrame]:
    """The result of a query of known size. It may raise any of the `FAULTS`."""
    if height * width <= SMALL_CELLS:
        yield query.collect()
        return
    rows = 0
    for block in query.collect_batches(chunk_size=frame_height(width)):
        rows += block.height
        yield block
    if rows != height:  # after a panic, Polars ends the batches without an error
        raise pl.exceptions.ComputeError(f"reading stopped after {rows} of {height} rows")


class _ScannedTable(RawTable):
    """A column that cannot be read has the type Null, and a problem."""

    is_scanned = True

    def _open(self, label: str, scan: pl.LazyFrame, small: bool, unsupported: Mapping[str, str]) -> None:
        """`unsupported` gives the true types of columns that Polars would wrongly claim to read."""
        self._scan = scan
        schema = scan.collect_schema()
        usable = [
            None if _holds_interval(dtype) or name in unsupported else unusual_types.usable_type(dtype)
            for name, dtype in schema.items()
        ]
        # Categories without an order are text.
        dtypes = [pl.String() if dtype == pl.Categorical else dtype or pl.Null() for dtype in usable]
        super().__init__(label, schema.names(), dtypes)
        for name, stored, dtype in zip(self.schema, schema.dtypes(), usable, strict=True):
            if name in unsupported:
                self.problems[name] = unusual_types.unreadable(name, unsupported[name], label)  # type: ignore[arg-type]
            elif dtype is None:
                self.problems[name] = unusual_types.unreadable(name, stored, label)
            elif isinstance(stored, pl.Datetime) and stored.time_zone and stored != dtype:
                self.zones = {**self.zones, name: stored.time_zone}
        stored_types = zip(self.schema, schema.dtypes(), strict=True)
        self.categoricals = {name: dtype for name, dtype in stored_types if dtype == pl.Categorical}
        self.is_plain = usable == schema.dtypes() and not any(dtype.is_nested() for dtype in dtypes)
        self._height: int = scan.select(pl.len()).collect().item() if schema else 0
        self.rows = self._height
        self.small = small and self._height * len(schema) <= SMALL_CELLS

    def select(self, columns: Sequence[str], coded: Mapping[str, pl.Series]) -> pl.LazyFrame:
        indexes = {name: index for index, name in enumerate(self.schema)}

        def column(name: str) -> pl.Expr:
            if name in coded and coded[name].dtype == self.categoricals.get(name):
                return pl.nth(indexes[name])
            dtype = self.schema[name]
            values = pl.repeat(None, pl.len()) if dtype == pl.Null else pl.nth(indexes[name]).cast(dtype)
            return values.cast(pl.String).cast(coded[name].dtype) if name in coded else values

        return self._scan.select(column(name).alias(name) for name in columns)

    def _read(self, columns: Sequence[str], numbers: Mapping[str, str]) -> Iterator[pl.DataFrame]:
        return self.scan(columns, {}, None)

    def scan(
        self, columns: Sequence[str], coded: Mapping[str, pl.Series], most_rows: int | None
    ) -> Iterator[pl.DataFrame]:
        with self._explaining(), nullcontext() if self.is_plain else unusual_types.lenient():
            query, height = self.select(columns, coded), self._height
            if most_rows is not None and most_rows < height:
                query, height = query.head(most_rows), most_rows
            yield from blocks_of(query, height, len(columns))

    def _read_head(self, columns: Sequence[str]) -> dict[str, pl.Series]:
        with self._explaining(), nullcontext() if self.is_plain else unusual_types.lenient():
            return self.select(columns, {}).head(HEAD_ROWS).collect().to_dict()

    @contextmanager
    def _explaining(self) -> Iterator[None]:
        try:
            yield
        except FAULTS as error:
            raise self._failure(error) from None

    def _failure(self, error: BaseException) -> DataError:
        return damaged(self.label, "Delta table", error)


class DeltaTable(_ScannedTable):
    def __init__(self, folder: Path) -> None:
        self.label = str(folder)
        with self._explaining():
            self._open(self.label, lakes.scan_delta(folder), small=True, unsupported={})


class ColumnarTable(_ScannedTable):
    def __init__(self, content: Content, form: str) -> None:
        self._content = content
        self._form = form
        with self._explaining(), unusual_types.lenient():
            source = content.for_library()
            if form == "parquet":
                scan = pl.scan_parquet(source, glob=False, hive_partitioning=False)
            elif content.head(6) == b"ARROW1":
                scan = pl.scan_ipc(source, glob=False, hive_partitioning=False)
            else:
                scan = pl.read_ipc_stream(source).lazy()
            # Polars reports a narrow decimal256 in an Arrow file as its own Decimal, and panics when it reads one.
            in_doubt = form == "arrow" and pl.Decimal in scan.collect_schema().dtypes()
            self._open(content.label, scan, content.small, self._unsupported() if in_doubt else {})

    def check(self) -> None:
        self._content.check()

    def index_columns(self) -> list[str]:
        """Those that were the index of a pandas frame."""
        if self._form != "parquet":
            return []
        with self._explaining():
            notes = pl.read_parquet_metadata(self._content.for_library()).get("pandas", "{}")
        return [name for name in json.loads(notes).get("index_columns", ()) if isinstance(name, str)]

    @contextmanager
    def _explaining(self) -> Iterator[None]:
        self.check()
        with super()._explaining():
            yield
        self.check()

    def _failure(self, error: BaseException) -> DataError:
        self.check()
        label = self._content.label
        if unsupported := self._unsupported():
            name, dtype = next(iter(unsupported.items()))
            return DataError(
                f'{label} cannot be read, because column "{name}" has the type {dtype}. '
                "Save it without that column, or convert it."
            )
        if re.search("not yet implemented|not support|precision must", str(error)):
            reason = str(error).partition("\n")[0][:200]
            return DataError(
                f"{label} has a column of a type that Polars cannot read ({reason}), such as a list view, a union or "
                "a decimal256. Save it without that column."
            )
        return damaged(label, f"{self._form.title()} file", error)

    def _unsupported(self) -> dict[str, str]:
        """The Arrow type of each column that Polars cannot read. Only pyarrow can tell, where it is installed."""
        with suppress(ImportError, OSError, ValueError, NotImplementedError):
            from pyarrow import ipc, parquet

            from linmod.data.adapters.from_arrow import suits_polars

            source = self._content.for_library()
            file = io.BytesIO(source) if isinstance(source, bytes) else str(source)
            if self._form == "parquet":
                schema = parquet.read_schema(file)
            else:
                schema = (ipc.open_file if self._content.head(6) == b"ARROW1" else ipc.open_stream)(file).schema
            return {
                field.name: str(field.type)
                for field in schema
                if not suits_polars(field.type) and not hasattr(field.type, "tz")  # any zone can be read
            }
        return {}
