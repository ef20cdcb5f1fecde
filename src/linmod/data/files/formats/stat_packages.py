"""The files of Stata, SPSS, SAS and R, whose columns may carry labels."""

from __future__ import annotations

import importlib
from pathlib import Path

from linmod.data.files.content import Content, damaged
from linmod.data.files.formats.from_r import read_r
from linmod.data.files.formats.from_readstat import read_stat
from linmod.data.files.raw_table import HeldTable, RawTable
from linmod.data.files.read_options import ReadOptions
from linmod.errors import DataError, missing_extra


def open_stat_package(content: Content, form: str, options: ReadOptions) -> RawTable:
    try:
        library = importlib.import_module("rdata" if form == "R" else "pyreadstat")
    except ImportError:
        raise missing_extra(f"{content.label} is in {form} format, which needs more packages", "formats") from None
    data = content.head()
    try:
        if form == "R":
            columns = read_r(library, data, content.label, options.encoding)
        else:
            columns = read_stat(library, data, form, Path(content.label), options.encoding)
    except DataError:
        raise
    except Exception as error:  # these parsers raise whatever they happen to trip on
        raise damaged(content.label, f"{form} file", error) from None
    table = HeldTable(content.label, [name for name, _ in columns], [c.values for _, c in columns], typed=True)
    named = {name: column for name, (_, column) in zip(table.schema, columns, strict=True)}
    table.ordered = frozenset(name for name, column in named.items() if column.ordered)
    table.labels = {name: column.labels for name, column in named.items() if column.labels}
    return table
