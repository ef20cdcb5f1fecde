"""Writing any number of rows in bounded memory, to a file or to standard output."""

from __future__ import annotations

import shutil
import sys
from collections.abc import Callable, Iterable, Iterator
from functools import partial
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import BinaryIO, TypeAlias

import polars as pl

from linmod.cli.destination import word_file
from linmod.cli.output import table_text
from linmod.errors import LinmodError
from linmod.far_times import far_times_as_text
from linmod.printing import Table, escape_spreadsheet_frame
from linmod.printing.typesetting import typeset
from linmod.printing.word import write_document
from linmod.writing import replacing

Frames: TypeAlias = Iterator[pl.DataFrame]

TYPED = ("parquet", "json", "jsonl")
"""The forms that tell numbers from text."""

_PAGE_ROWS = 10_000


def export(frames: Frames, form: str, output: str | None, inputs: Iterable[str | Path]) -> None:
    if form == "docx":
        _write_word(frames, word_file(output), inputs)
    elif output is not None and output != "-":
        with replacing(output, inputs) as temporary:
            if form == "parquet":
                _write_parquet(frames, temporary)
            else:
                with temporary.open("wb") as file:
                    _write_text(frames, form, file)
    elif form != "parquet":
        _write_text(frames, form, sys.stdout.buffer)
    elif sys.stdout.isatty():
        raise LinmodError("Parquet cannot be shown on a terminal. Name a file with -o.")
    else:
        with TemporaryDirectory() as folder:
            _write_parquet(frames, whole := Path(folder, "whole"))
            with whole.open("rb") as file:
                shutil.copyfileobj(file, sys.stdout.buffer)
    sys.stdout.flush()


def _write_parquet(frames: Frames, path: Path) -> None:
    # Polars cannot append to a Parquet file, but it can stream many into one. The parts go beside the output.
    with TemporaryDirectory(prefix=".", dir=path.parent) as folder:
        parts = []
        try:
            for number, frame in enumerate(frames):
                parts.append(part := Path(folder, str(number)))
                frame.write_parquet(part, compression="lz4", statistics=False)
            pl.scan_parquet(parts, glob=False, hive_partitioning=False).sink_parquet(path)
        except pl.exceptions.PolarsError as error:
            raise LinmodError(f"Cannot write Parquet: {error}") from error


def _write_word(frames: Frames, path: str, inputs: Iterable[str | Path]) -> None:
    held: list[pl.DataFrame] = []
    for frame in frames:
        held.append(_spellable("docx", frame))
        if sum(map(len, held)) > _PAGE_ROWS:
            raise LinmodError(f"More than {_PAGE_ROWS:,} rows are too many for a Word table. Write CSV or Parquet.")
    write_document([typeset(_as_table(pl.concat(held, how="vertical_relaxed")))] if held else [], path, inputs)


def _as_table(frame: pl.DataFrame, first_number: int | None = None) -> Table:
    """The columns are the user's own, so they keep their names in a document."""
    columns = {column.name: column.to_list() for column in frame.get_columns()}
    numbers = {} if first_number is None else {"": list(range(first_number, first_number + frame.height))}
    return Table(numbers | columns, labels="" if numbers else None, titles={name: name for name in columns})


def _write_text(frames: Frames, form: str, file: BinaryIO) -> None:
    for text in _TEXTS[form](map(partial(_spellable, form), frames)):
        file.write(text.encode())


def _spellable(form: str, frame: pl.DataFrame) -> pl.DataFrame:
    """The frame in types that text can hold. Durations become seconds, as in a model."""
    for name, dtype in frame.schema.items():
        if "Binary" in str(dtype) or (dtype.is_nested() and form not in TYPED):
            raise LinmodError(f"Column '{name}' holds {dtype}, which cannot be written as {form}. Write Parquet.")
    frame = frame.with_columns(pl.selectors.duration().dt.total_seconds(fractional=True))
    return pl.DataFrame(list(map(far_times_as_text, frame.get_columns())))


def _delimited(separator: str, frames: Frames) -> Iterator[str]:
    for number, frame in enumerate(frames):
        yield escape_spreadsheet_frame(frame).write_csv(separator=separator, include_header=not number)


def _json_lines(frames: Frames) -> Iterator[str]:
    return (frame.write_ndjson() for frame in frames)


def _json(frames: Frames) -> Iterator[str]:
    started = False
    for lines in _json_lines(frames):
        yield (",\n" if started else "[\n") + lines.removesuffix("\n").replace("\n", ",\n")
        started = True
    yield "\n]\n" if started else "[]\n"


def _pages(form: str, frames: Frames) -> Iterator[str]:
    """Columns can be aligned only among rows that are in memory together, so long output is a table per page."""
    start = 0
    for page in (page for frame in frames for page in frame.iter_slices(_PAGE_ROWS)):
        if start:
            yield "\n"
        yield table_text(_as_table(page, start + 1 if form == "text" else None), form)
        start += page.height


_TEXTS: dict[str, Callable[[Frames], Iterator[str]]] = {
    "csv": partial(_delimited, ","),
    "tsv": partial(_delimited, "\t"),
    "json": _json,
    "jsonl": _json_lines,
    **{form: partial(_pages, form) for form in ("text", "markdown", "latex", "html")},
}
