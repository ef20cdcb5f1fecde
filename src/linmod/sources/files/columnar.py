"""Parquet and Arrow files."""

from __future__ import annotations

from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager

import polars as pl

from linmod.sources.files.content import Content, damaged
from linmod.sources.files.table import HEAD_ROWS, SMALL_CELLS, Table


class ColumnarTable(Table):
    def __init__(self, content: Content, form: str) -> None:
        self._content = content
        self._form = form
        with self._explaining():
            source = content.for_library()
            if form == "parquet":
                self._scan = pl.scan_parquet(source, glob=False, hive_partitioning=False)
            elif content.head(6) == b"ARROW1":
                self._scan = pl.scan_ipc(source, glob=False, hive_partitioning=False)
            else:
                self._scan = pl.read_ipc_stream(source).lazy()
            schema = self._scan.collect_schema()
            self.rows: int = self._scan.select(pl.len()).collect().item() if schema else 0
        # Categories without an order are text.
        super().__init__(
            content.label, schema.names(), [pl.String() if t == pl.Categorical else t for t in schema.dtypes()]
        )
        self.small = content.small and self.rows * len(schema) <= SMALL_CELLS

    def _select(self, columns: Sequence[str]) -> pl.LazyFrame:
        indexes = {name: index for index, name in enumerate(self.schema)}
        return self._scan.select(pl.nth(indexes[name]).cast(self.schema[name]).alias(name) for name in columns)

    def _read(self, columns: Sequence[str], numbers: Mapping[str, str]) -> Iterator[pl.DataFrame]:
        with self._explaining():
            if self.rows * len(columns) <= SMALL_CELLS:
                yield self._select(columns).collect()
            else:
                yield from self._select(columns).collect_batches()

    def _read_head(self, columns: Sequence[str]) -> dict[str, pl.Series]:
        with self._explaining():
            return self._select(columns).head(HEAD_ROWS).collect().to_dict()

    @contextmanager
    def _explaining(self) -> Iterator[None]:
        self._content.check()
        try:
            yield
        except (pl.exceptions.PolarsError, pl.exceptions.PanicException, OSError) as error:
            self._content.check()
            raise damaged(self._content.label, f"{self._form.title()} file", error) from None
        self._content.check()
