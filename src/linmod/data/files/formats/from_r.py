"""The data frame in an .rds or .RData file, from the tree of R objects that `rdata` parses."""

from __future__ import annotations

import dataclasses
import math
import warnings
from collections.abc import Iterator
from contextlib import suppress
from typing import Any

import numpy as np
import polars as pl

from linmod.data.files.formats.labelled_variables import DAY, StoredVariable, labelled, timed
from linmod.errors import DataError
from linmod.formula import Constant, deparse
from linmod.unique_names import unused_name

_SECONDS = {"secs": 1, "mins": 60, "hours": 3600, "days": DAY, "weeks": 7 * DAY}
_NA_PAYLOAD = 1954  # tells R's NA from other NaNs


def read_r(library: Any, data: bytes, label: str, encoding: str | None) -> list[tuple[str, StoredVariable]]:
    compact = {b"compact_intseq": _integer_sequence, b"deferred_string": _numbers_as_text}
    with warnings.catch_warnings(action="ignore"):  # about the name of the file, which the parser is not given
        parsed = library.parser.parse_data(data, altrep_constructor_dict=library.parser.DEFAULT_ALTREP_MAP | compact)
    decoder = _RDecoder(library, encoding or "utf-8")
    objects = dict(_pairs(parsed.object)) or {"": parsed.object}  # an .RData file is a list of named objects
    frames = {name: each for name, each in objects.items() if "data.frame" in decoder.attribute(each, "class")}
    if len(frames) != 1:
        found = f"holds the data frames {', '.join(frames)}" if frames else "does not hold a data frame"
        raise DataError(f"{label} {found}. In R, save one with saveRDS().")
    (frame,) = frames.values()
    variables = list(map(decoder.variable, frame.value))
    rows = max((len(variable.values) for variable in variables if variable), default=0)
    unusable = StoredVariable(pl.Series(dtype=pl.List(pl.Null)).clear(rows))  # a type that no model takes
    names = decoder.attribute(frame, "names")
    columns = [(name or "", variable or unusable) for name, variable in zip(names, variables, strict=True)]
    row_names = decoder.attribute(frame, "row.names")
    if row_names and isinstance(row_names[0], str):  # R numbers the rows that have no names
        columns.insert(0, (unused_name("rownames", names), StoredVariable(pl.Series(row_names, dtype=pl.String))))
    return columns


@dataclasses.dataclass
class _RDecoder:
    library: Any
    encoding: str

    def attribute(self, node: Any, name: str) -> list[Any]:
        value = dict(_pairs(node.attributes)).get(name)
        values = None if value is None else self.vector(value)
        return [] if values is None else values.to_list()

    def vector(self, node: Any) -> pl.Series | None:
        """The bare values, unless the object is a list or holds something other than text, numbers or logicals."""
        if node.info.type.name == "STR":
            return pl.Series(list(map(self._text, node.value)), dtype=pl.String)
        if node.info.type.name not in ("LGL", "INT", "REAL"):
            return None
        array = np.ma.asarray(node.value)
        series = pl.Series(array.data.astype(array.dtype.newbyteorder("=")))
        return series.scatter(np.flatnonzero(np.ma.getmaskarray(array) | np.isnan(array.data)), None)

    def _text(self, node: Any) -> Any:
        if node is None or isinstance(node, str):
            return node
        return self.library.conversion.convert_char(node, default_encoding=self.encoding)

    def variable(self, node: Any) -> StoredVariable | None:
        """None for a list or a matrix, except the matrix of one column that scale() gives."""
        values, classes = self.vector(node), self.attribute(node, "class")
        if values is None or math.prod(self.attribute(node, "dim")[1:]) != 1:
            return None
        if "factor" in classes:
            names = self.attribute(node, "levels")
            levels = pl.Series(names, dtype=pl.String).fill_null("<NA>" if "NA" in names else "NA")  # from addNA()
            return StoredVariable(levels.gather(values.cast(pl.Int64) - 1).cast(pl.Enum(levels)), "ordered" in classes)
        if "haven_labelled" in classes and (codes := dict(_pairs(node.attributes)).get("labels")):
            pairs = zip(self.attribute(node, "labels"), self.attribute(codes, "names"), strict=True)
            return labelled(values, dict(pairs))
        if "Date" in classes:
            return timed(values, pl.Date(), DAY)
        if "POSIXct" in classes:
            times = timed(values, pl.Datetime("us", "UTC")).values
            with suppress(pl.exceptions.PolarsError):  # the instants are right in any zone
                times = times.dt.convert_time_zone(next(iter(self.attribute(node, "tzone")), "") or "UTC")
            return StoredVariable(times)
        if "difftime" in classes:
            return timed(values, pl.Duration("us"), _SECONDS[self.attribute(node, "units")[0]])
        if "integer64" in classes:
            return StoredVariable(pl.Series(np.asarray(node.value, np.float64).view(np.int64)).replace(-(2**63), None))
        return StoredVariable(values)


def _pairs(node: Any) -> Iterator[tuple[str, Any]]:
    """The names and values of a linked list."""
    while node is not None and node.info.type.name == "LIST" and node.tag is not None:
        symbol, (value, node) = node.tag.referenced_object or node.tag, node.value
        yield symbol.value.value.decode(errors="replace"), value


def _typed(like: Any, name: str) -> Any:
    return dataclasses.replace(like.info, type=type(like.info.type)[name], object=False, attributes=False, tag=False)


def _integer_sequence(state: Any) -> tuple[Any, Any]:
    """R stores `n:1` as its length, start and step. `rdata` cuts a falling one short."""
    count, start, step = map(int, state.value)
    return _typed(state, "INT"), (start + step * np.arange(count)).astype(np.int32)


def _numbers_as_text(state: Any) -> tuple[Any, Any]:
    """R stores `as.character(x)` as `x` until it is needed. `rdata` loses its missing values."""
    numbers = np.ma.asarray(state.value[0].value)
    doubles = numbers.data.astype(np.float64)
    missing = np.ma.getmaskarray(numbers) | (np.isnan(doubles) & (doubles.view(np.uint64) & 0xFFFFFFFF == _NA_PAYLOAD))
    spell = str if numbers.dtype.kind == "i" else lambda number: deparse(Constant(number + 0.0))
    pairs = zip(numbers.data.tolist(), missing, strict=True)
    return _typed(state, "STR"), [None if absent else spell(number) for number, absent in pairs]
