"""Delta, Iceberg and Hudi tables. Their folders keep deleted and replaced rows, and only a log tells which count."""

from __future__ import annotations

import os
from collections.abc import Iterable
from pathlib import Path

import polars as pl

from linmod.errors import DataError


def is_delta(folder: Path) -> bool:
    return os.path.isdir(folder / "_delta_log")  # noqa: PTH112 - Path's method raises if access is denied


def scan_delta(folder: Path) -> pl.LazyFrame:
    """The table's present version, on every pass."""
    try:
        import deltalake
    except ImportError:
        raise DataError(f'"{folder}" is a Delta table. To read it, run: pip install deltalake') from None
    try:
        return pl.scan_delta(deltalake.DeltaTable(folder.resolve()))
    except (deltalake.exceptions.DeltaError, OSError) as error:
        reason = str(error).strip().partition("\n")[0][:200]
        raise DataError(f'The Delta table "{folder}" cannot be read ({reason}). Export it as Parquet.') from None


def refuse_lake_files(given: str, files: Iterable[Path]) -> None:
    """Refuse what a folder or pattern found, if any of it lies in such a table."""
    folders = {folder.resolve() for folder in {file.parent for file in files}}
    for folder in sorted(folders.union(*(folder.parents for folder in folders))):
        if is_delta(folder):
            kind, remedy = "Delta", "Give that folder itself, and choose rows with `subset`."
        elif os.path.isdir(folder / ".hoodie"):  # noqa: PTH112
            kind, remedy = "Hudi", "Load it with Spark or hudi, and give the frame."
        elif os.path.isdir(folder / "metadata") and any((folder / "metadata").glob("*.metadata.json*")):  # noqa: PTH112
            kind, remedy = "Iceberg", "Load it with polars.scan_iceberg or Spark, and give the frame."
        else:
            continue
        raise DataError(
            f'"{given}" takes in files of the {kind} table "{folder}", which may hold deleted rows. {remedy}'
        )
