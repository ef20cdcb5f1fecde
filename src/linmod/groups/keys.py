"""Which group each row is in, and what the groups are called."""

from __future__ import annotations

import datetime as dt
from collections.abc import Iterator, Mapping, Sequence
from typing import Any, NamedTuple, TypeAlias

import numpy as np

from linmod.arrays import Integers, Mask, Numbers
from linmod.data import Batch, Column, Factor, Kind
from linmod.data.batch import zone_of
from linmod.data.codes import grouping_codes
from linmod.data.memory import cut
from linmod.data.zones import zone_named
from linmod.errors import DataError
from linmod.functions import sort_levels

# A level or a number from each grouping column, as a batch holds it. None is a missing one.
Key: TypeAlias = tuple[Any, ...]

_EPOCH = dt.datetime(1970, 1, 1)


class Grouping(NamedTuple):
    """The rows `order[bounds[i] : bounds[i + 1]]` of a batch, which ascend, are those with `keys[i]`."""

    keys: list[Key]
    order: Integers
    bounds: list[int]

    @classmethod
    def of(cls, columns: Sequence[Column]) -> Grouping:
        codes, count = grouping_codes(columns[0])
        for column in columns[1:]:
            more, size = grouping_codes(column)
            codes, count = grouping_codes(codes.astype(np.int64) * size + more)
        ordered, order = _sorted(codes, count)
        starts = np.flatnonzero(np.r_[len(codes) > 0, ordered[1:] != ordered[:-1]])
        keys = zip(*(_values(cut(column, order[starts])) for column in columns), strict=True)
        return cls(list(keys), order, [*starts.tolist(), len(codes)])

    def spans(self) -> Iterator[tuple[Key, slice]]:
        return zip(self.keys, map(slice, self.bounds, self.bounds[1:]), strict=True)


def _sorted(codes: Numbers, count: int) -> tuple[Numbers, Integers]:
    """The codes in order, and their rows. Each code carries its row in its low bits: `sort` far outruns `argsort`."""
    bits = len(codes).bit_length()
    packed: Numbers = codes.astype(np.uint32 if count.bit_length() + bits <= 32 else np.uint64)
    packed <<= bits
    packed |= np.arange(len(codes), dtype=packed.dtype)
    packed.sort()
    return packed >> bits, (packed & (2**bits - 1)).astype(np.intp)


def _values(column: Column) -> list[Any]:
    if isinstance(column, Factor):
        return [None if code < 0 else column.levels[code] for code in column.codes.tolist()]
    return [None if value != value else value for value in column.tolist()]


def has_key(names: Sequence[str], key: Key, batch: Batch) -> Mask:
    """The rows of one group."""
    found = np.ones(batch.rows, bool)
    for name, value in zip(names, key, strict=True):
        column = batch.columns[name]
        if not isinstance(column, Factor):
            found &= np.isnan(column) if value is None else column == value
        elif value is None:
            found &= column.codes < 0
        else:
            found &= value in column.levels and column.codes == column.levels.index(value)
    return found


def key_order(keys: Sequence[Key], columns: Sequence[Column]) -> Integers:
    """What sorts the keys in the order of each column's levels or numbers, with the missing ones last."""
    ranks = [
        list(map(_ranks(set(values) - {None}, column).__getitem__, values))
        for values, column in zip(zip(*keys, strict=True), columns, strict=True)
    ]
    return np.lexsort(ranks[::-1])


def _ranks(values: set[Any], column: Column) -> dict[Any, int]:
    if not isinstance(column, Factor):
        ordered = sorted(values)
    elif column.order in ("declared", "logical"):
        ordered = [*column.levels, *sort_levels(values.difference(column.levels), "text")]
    else:
        ordered = list(sort_levels(values, column.order))
    return {value: rank for rank, value in enumerate([*ordered, None])}


def as_given(name: str, values: Sequence[Any], kind: Kind) -> list[Any]:
    """One column's part of each key, as the user knows it."""
    if kind == "text" or (kind == "integer" and set(map(type, values)) == {int}):
        return list(values)
    present = set(values) - {None}
    # Whole numbers arrive as floats beside a missing value, and from a text file that is streamed.
    rounded = any(isinstance(value, float) and abs(value) >= 2**53 for value in present)
    if kind == "float" and not rounded and all(float(value).is_integer() for value in present):
        kind = "integer"
    given = {value: _as_given(value, kind) for value in present}
    if (kind == "integer" and rounded) or len(set(given.values())) < len(given):
        raise DataError(f"The values of {name!r} have too many digits to be told apart as numbers. Make them text.")
    return list(map(given.get, values))


def _on_local_clock(utc: dt.datetime, zone: str) -> dt.datetime:
    local = utc.replace(tzinfo=dt.UTC).astimezone(zone_named(zone))
    # Python takes the two passes of a repeated hour for equal, unless each has its own offset.
    repeated = local.replace(fold=1 - local.fold).utcoffset() != (offset := local.utcoffset())
    return local.replace(tzinfo=dt.timezone(offset or dt.timedelta()), fold=0) if repeated else local


def _as_given(value: Any, kind: Kind) -> Any:
    match kind:
        case "logical":
            return value == "TRUE"
        case "integer":
            return int(value)
        case "float32":
            return float(str(np.float32(value)))
        case "date":
            return (_EPOCH + dt.timedelta(days=value)).date()
        case "timestamp":
            time = _EPOCH + dt.timedelta(seconds=value)
            return _on_local_clock(time, zone) if (zone := zone_of(kind)) else time
        case "duration":
            return dt.timedelta(seconds=value)
    return value


def with_labels(labels: Mapping[str, Sequence[Any]], numbers: Integers, columns: Mapping[str, Any]) -> dict[str, Any]:
    """`columns`, after the entries of `labels` at `numbers`. A label whose name is taken gains an underscore."""
    named: dict[str, Any] = {}
    for name, values in labels.items():
        while name in columns or name in named:
            name += "_"
        named[name] = np.fromiter(values, object, len(values))[numbers].tolist()
    return {**named, **columns}
