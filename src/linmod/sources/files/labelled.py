"""The files of Stata, SPSS, SAS and R, whose columns may carry labels."""

from __future__ import annotations

import importlib
import io
import warnings
from collections import Counter
from collections.abc import Mapping
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import polars as pl

from linmod.errors import DataError, missing_extra
from linmod.sources.files.content import Content, damaged
from linmod.sources.files.options import Options
from linmod.sources.files.table import HeldTable, Table

_READERS = {"Stata": "dta", "SPSS": "sav", "SPSS portable": "por", "SAS": "sas7bdat", "SAS transport": "xport"}
_SECONDS = {"secs": 1, "mins": 60, "hours": 3600, "days": 86400, "weeks": 604800}


class _Column(NamedTuple):
    values: pl.Series
    ordered: bool = False


def open_labelled(content: Content, form: str, options: Options) -> Table:
    try:
        library = importlib.import_module("rdata" if form == "R" else "pyreadstat")
    except ImportError:
        raise missing_extra(f"{content.label} is in {form} format, which needs more packages", "formats") from None
    data = content.head()
    try:
        if form == "R":
            columns = _read_rds(library, data, options)
        else:
            columns = _read_stat(library, data, form, Path(content.label), options)
    except Exception as error:  # these parsers raise whatever they happen to trip on
        raise damaged(content.label, f"{form} file", error) from None
    if columns is None:
        raise DataError(f"{content.label} does not hold a data frame. In R, save one with saveRDS().")
    table = HeldTable(content.label, [name for name, _ in columns], [c.values for _, c in columns], typed=True)
    table.ordered = frozenset(name for name, (_, c) in zip(table.schema, columns, strict=True) if c.ordered)
    return table


def _read_stat(library: Any, data: bytes, form: str, path: Path, options: Options) -> list[tuple[str, _Column]]:
    encoding = {"encoding": options.encoding} if options.encoding else {}
    frame, about = getattr(library, f"read_{_READERS[form]}")(io.BytesIO(data), output_format="polars", **encoding)
    labels = about.value_labels
    if form == "SAS":  # which keeps its labels in a catalog beside the data
        catalogs = filter(Path.is_file, [path.with_suffix(".sas7bcat"), path.with_name("formats.sas7bcat")])
        if catalog := next(catalogs, None):
            labels = library.read_sas7bcat(str(catalog), output_format="dict")[1].value_labels
    columns = []
    for values in frame.get_columns():
        if values.dtype == pl.Float64 and about.readstat_variable_types.get(values.name) == "float":
            values = values.cast(pl.Float32)
        columns.append((values.name, _Column(_label(values, labels.get(about.variable_to_label.get(values.name), {})))))
    return columns


def _label(codes: pl.Series, labels: Mapping[Any, str]) -> pl.Series:
    """Labels become levels in the order of their codes. A quantity with a note on one or two values stays a number."""
    is_text = codes.dtype == pl.String
    labels = {code: text.strip() for code, text in labels.items() if isinstance(code, str) == is_text and code == code}
    seen = set(codes.drop_nulls().unique()) - {""} if labels else set()
    if not labels or not seen <= labels.keys():
        return codes
    counts = Counter(labels.values())
    levels = {code: text if text and counts[text] == 1 else f"{text} [{code}]" for code, text in sorted(labels.items())}
    return codes.replace_strict({c: levels[c] for c in seen}, default=None, return_dtype=pl.String).cast(
        pl.Enum(levels.values())
    )


def _read_rds(library: Any, data: bytes, options: Options) -> list[tuple[str, _Column]] | None:
    parsed = library.parser.parse_data(data, extension=".rds")
    with warnings.catch_warnings(action="ignore"):  # about classes such as tbl_df, which add nothing
        frame = library.conversion.convert(parsed, _R_CLASSES, default_encoding=options.encoding or "utf-8")
    return frame.columns if isinstance(frame, _Frame) else None


class _Frame(NamedTuple):
    columns: list[tuple[str, _Column]]


def _frame(columns: Any, _: Mapping[str, Any]) -> _Frame:
    rows = max((len(c.values if isinstance(c, _Column) else c) for c in columns.values()), default=0)
    return _Frame(
        [(str(name), c if isinstance(c, _Column) else _Column(_vector(c, rows))) for name, c in columns.items()]
    )


def _vector(values: Any, rows: int | None = None) -> pl.Series:
    """A column that is a list or a matrix gets a type that no model takes."""
    if not isinstance(values, list | dict | _Frame):
        array = np.ma.asarray(values)
        if array.ndim == 1 or array.shape[1:] == (1,):  # scale() gives a matrix of one column
            array = array.ravel()
            if array.dtype.kind in "OU":
                return pl.Series(array.tolist(), dtype=pl.String)
            if array.dtype.kind in "bif":
                series = pl.Series(array.data.astype(array.dtype.newbyteorder("=")))
                missing = np.ma.getmaskarray(array) | np.isnan(array.data)
                return series.scatter(np.flatnonzero(missing), None)
    return pl.Series(dtype=pl.List(pl.Null)).clear(rows or 0)


def _factor(codes: Any, attributes: Mapping[str, Any]) -> _Column:
    levels = _vector(attributes["levels"])
    values = levels.gather(_vector(codes).cast(pl.Int64) - 1).cast(pl.Enum(levels.drop_nulls()))
    return _Column(values, "ordered" in attributes["class"])


def _microseconds(values: Any, seconds: int = 1) -> pl.Series:
    return (_vector(values) * (seconds * 1e6)).round().cast(pl.Int64, strict=False)


def _haven(values: Any, attributes: Mapping[str, Any]) -> _Column:
    if (codes := attributes.get("labels")) is None:
        return _Column(_vector(values))
    names = next(iter(codes.coords.values())).values.tolist()
    return _Column(_label(_vector(values), dict(zip(np.ravel(codes).tolist(), names, strict=False))))


_R_CLASSES = {
    "data.frame": _frame,
    "factor": _factor,
    "haven_labelled": _haven,
    "Date": lambda days, _: _Column(_microseconds(days, 86400).cast(pl.Datetime("us")).cast(pl.Date)),
    "POSIXct": lambda seconds, _: _Column(_microseconds(seconds).cast(pl.Datetime("us"))),
    "difftime": lambda values, about: _Column(
        _microseconds(values, _SECONDS[about["units"][0]]).cast(pl.Duration("us"))
    ),
    "integer64": lambda values, _: _Column(
        pl.Series(np.asarray(values, np.float64).view(np.int64)).replace(-(2**63), None)
    ),
}
