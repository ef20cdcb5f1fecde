"""`read` and `open_files`: from paths and options to a dataset, by the reader that suits each file."""

from __future__ import annotations

import os
import sys
from collections.abc import Sequence
from pathlib import Path
from typing import Any, TypeAlias

import polars as pl

from linmod.data.files.combined import CombinedTable
from linmod.data.files.content import Content, is_small
from linmod.data.files.file_dataset import FileDataset
from linmod.data.files.formats.columnar import ColumnarTable, DeltaTable
from linmod.data.files.formats.delimited import DelimitedTable
from linmod.data.files.lakes import is_delta
from linmod.data.files.paths import DataFile, find_files, form_of
from linmod.data.files.raw_table import HeldTable, RawTable
from linmod.data.files.read_options import Markers, ReadOptions, checked_options
from linmod.errors import DataError, shortened

Paths: TypeAlias = str | os.PathLike[str] | Sequence[str | os.PathLike[str]]


def open_files(
    path: Paths,
    *,
    separator: str | None = None,
    decimal: str | None = None,
    encoding: str | None = None,
    skip: int | None = None,
    sheet: str | int | None = None,
    na: Markers | None = None,
    names: Sequence[str] | None = None,
    rows: int | None = None,
) -> FileDataset:
    """Open a file, a list of files, a pattern, a folder, or "-" for standard input. The options are those of `read`."""
    options = checked_options(separator, decimal, encoding, skip, sheet, na, names, rows)
    paths: Sequence[Any] = path if isinstance(path, list | tuple) else [path]
    if not paths or not all(isinstance(one, str | os.PathLike) for one in paths):
        raise DataError("Expected the path of a file or folder, or a list of such paths.")
    given = [os.fspath(one) for one in paths]
    name = ", ".join(given)
    if given == ["-"]:
        table = _open_table(Content("standard input", sys.stdin.buffer), options)
        return FileDataset(name, table, options, [Path("/dev/stdin")])  # the file, if any, that the shell redirected

    passed_over: list[Path] = []
    files = [found for one in given for found in find_files(one, passed_over)]
    hold = len(files) == 1 or is_small(sum(_size(found.path) for found in files))
    parts = [(_open_path(file, hold, options), keys) for file, keys in files]
    notes = _passed_over(passed_over, files)
    first, folder_keys = parts[0]
    table = CombinedTable(name, parts, notes) if len(parts) > 1 or folder_keys or notes else first
    index = first.index_columns if isinstance(first, ColumnarTable) else tuple
    return FileDataset(name, table, options, [found.path for found in files], index)


def read(
    path: Paths,
    *,
    separator: str | None = None,
    decimal: str | None = None,
    encoding: str | None = None,
    skip: int | None = None,
    sheet: str | int | None = None,
    na: Markers | None = None,
    names: Sequence[str] | None = None,
    rows: int | None = None,
) -> pl.DataFrame:
    """Read a file, a list of files, a pattern or a folder into memory, as `lm` would see it.

    A column that `lm` would refuse stays text, with a warning that says why.

    Args:
        path: A file, a folder, a pattern such as "sales/*.csv", a list of these, or "-" for standard input.
        separator: The character between cells; "tab", or " " for any white space.
        decimal: "." or ",". The other one may then separate thousands.
        encoding: For text that is not in UTF-8, UTF-16 or Windows-1252.
        skip: The number of lines above the column names.
        sheet: The name of a sheet of a workbook, or its number from 1.
        na: More values that mean missing, such as -999. With `na=""`, the text "NA" is not missing.
        names: The names of the columns, for a text file or sheet that has none.
        rows: Read only this many rows of data.

    Returns:
        A Polars frame, with null for each missing value. Row names, if any, are in the column `rownames`.

    Examples:
        >>> mites = linmod.read("mites.csv")
        >>> mites.height
        70
        >>> linmod.read("mites.csv", rows=3)["Topo"].to_list()
        ['Hummock', 'Hummock', 'Hummock']
    """
    return open_files(
        path,
        separator=separator,
        decimal=decimal,
        encoding=encoding,
        skip=skip,
        sheet=sheet,
        na=na,
        names=names,
        rows=rows,
    ).read()


def _passed_over(paths: Sequence[Path], taken: Sequence[DataFile]) -> list[str]:
    if not paths or not (left := set(paths) - {found.path for found in taken}):
        return []
    shown = shortened([str(path) for path in sorted(left)], 3, " and {:,} more")
    return [f"Left out {shown}, as hidden or not named like data. To read such a file, give its path."]


def _size(path: os.PathLike[str]) -> int:
    try:
        return os.stat(path).st_size  # noqa: PTH116
    except OSError:
        return 0  # to be explained when the file is opened


def _open_path(path: Path, hold: bool, options: ReadOptions) -> RawTable:
    if is_delta(path):
        _refuse_idle_options(str(path), "parquet", options)
        return DeltaTable(path)
    return _open_table(Content(str(path), path, hold=hold), options)


def _open_table(content: Content, options: ReadOptions) -> RawTable:
    first_bytes = content.head(256)
    if not first_bytes:
        return HeldTable(content.label, [], [], typed=False)
    form = form_of(content.label, first_bytes)
    _refuse_idle_options(content.label, form, options)
    if form == "text":
        return DelimitedTable(content, options)
    if form in ("parquet", "arrow"):
        return ColumnarTable(content, form)
    if form == "sheet":
        if content.label.lower().endswith(".zip"):
            raise DataError(f"{content.label} is a ZIP archive. Unpack it, and give the file or folder inside.")
        from linmod.data.files.formats.sheets import open_sheet

        return open_sheet(content, options)
    if form == "json":
        from linmod.data.files.formats.json_records import open_json

        return open_json(content, options)
    from linmod.data.files.formats.stat_packages import open_stat_package

    return open_stat_package(content, form, options)


def _refuse_idle_options(label: str, form: str, options: ReadOptions) -> None:
    if options.sheet is not None and form != "sheet":
        raise DataError(f"{label} is not a workbook, so it has no sheets. Leave out the option `sheet`.")
    if options.names is not None and form not in ("text", "sheet"):
        raise DataError(f"{label} has column names of its own. Leave out the option `names`.")
