"""New data converted to the kinds of the columns that a model was fitted to."""

from __future__ import annotations

import datetime as dt
import functools
from collections.abc import Callable, Iterator, Mapping, Sequence
from typing import Any, TypeVar

import numpy as np

from linmod.arrays import Floats
from linmod.data.adapters.from_python import seconds
from linmod.data.adapters.from_text import as_level, encode_list, fill_codes, recode
from linmod.data.batch import (
    LOGICAL_LEVELS,
    Batch,
    Column,
    Factor,
    Kind,
    ValueLabels,
    labels_of,
    text_labels_of,
    zone_of,
)
from linmod.data.source import Source
from linmod.data.value_labels import with_code
from linmod.data.zones import to_clock, to_instants, zone_named
from linmod.errors import DataError

T = TypeVar("T")

_DAY = 86400
# Kinds in one family are interchangeable. Each family is named by what a message calls one of its values.
_NUMBER, _LEVEL, _LOGICAL = "a number", "a level", "TRUE or FALSE"
_DATE, _TIMESTAMP, _DURATION = "a date, such as 2024-02-26", "a time, such as 2024-02-26 14:30", "a duration"
_FAMILIES: dict[Kind, str] = {
    "float": _NUMBER,
    "float32": _NUMBER,
    "integer": _NUMBER,
    "text": _LEVEL,
    "categorical": _LEVEL,
    "ordered": _LEVEL,
    "logical": _LOGICAL,
    "date": _DATE,
    "timestamp": _TIMESTAMP,
    "duration": _DURATION,
}
_TRUTH = {"true": 1.0, "t": 1.0, "1": 1.0, "false": 0.0, "f": 0.0, "0": 0.0}


def convert(source: Source, kinds: Mapping[str, Kind]) -> Source:
    """`source` with its columns converted to `kinds`, or itself if there is nothing to convert."""
    changes = _changes(source.kinds, kinds)
    return _Converted(source, changes) if changes else source


def conform(batch: Batch, given: Mapping[str, Kind], kinds: Mapping[str, Kind]) -> Batch:
    """The same for one batch, whose columns have the `given` kinds."""
    return _apply(_changes(given, kinds), lambda converted: converted, batch)


def _changes(given: Mapping[str, Kind], kinds: Mapping[str, Kind]) -> dict[str, tuple[Kind, Kind]]:
    return {name: (kind, kinds[name]) for name, kind in given.items() if name in kinds and _differ(kind, kinds[name])}


def _differ(given: Kind, wanted: Kind) -> bool:
    if given is wanted:
        return False
    if _FAMILIES[given] != _FAMILIES[wanted]:
        return True
    if _FAMILIES[wanted] == _LEVEL:
        if text_labels_of(wanted) or text_labels_of(given):
            return True
        return bool(labels_of(wanted)) and labels_of(given) != labels_of(wanted)
    return bool(zone_of(wanted)) and not zone_of(given)


class _Converted(Source):
    def __init__(self, source: Source, changes: dict[str, tuple[Kind, Kind]]) -> None:
        self._source = source
        self._changes = changes
        self.kinds = {**source.kinds, **{name: wanted for name, (_, wanted) in changes.items()}}
        self.rows = source.rows
        self.in_memory, self.remote = source.in_memory, source.remote

    def map(self, function: Callable[[Batch], T]) -> Iterator[T]:
        return self._source.map(functools.partial(_apply, self._changes, function))

    def reduce(self, function: Callable[[Batch], T], merge: Callable[[T, T], T]) -> T:
        return self._source.reduce(functools.partial(_apply, self._changes, function), merge)

    def sample(self) -> Batch:
        return _apply(self._changes, lambda batch: batch, self._source.sample())

    def annotate(self, function: Callable[[Batch], Floats], names: Sequence[str]) -> Any:
        return self._source.annotate(functools.partial(_apply, self._changes, function), names)


def _apply(changes: dict[str, tuple[Kind, Kind]], function: Callable[[Batch], T], batch: Batch) -> T:
    converted = {name: _convert_column(batch, name, given, wanted) for name, (given, wanted) in changes.items()}
    return function(Batch(batch.columns | converted, batch.rows, batch.start))


def _convert_column(batch: Batch, name: str, given: Kind, wanted: Kind) -> Column:
    column, have, want = batch.columns[name], _FAMILIES[given], _FAMILIES[wanted]
    if zone_of(given) and not isinstance(column, Factor):  # a date or a level goes by the time's own clock
        column = to_clock(column, zone_of(given))
    if want == _LEVEL:
        labels = labels_of(wanted) or text_labels_of(wanted)
        if wanted == "text" and text_labels_of(wanted):  # the model knows the codes, as some had no label
            labels = {code: label for label, code in text_labels_of(wanted).items()}
        elif wanted == "categorical" and not labels:  # the model knows only labels, and the data may hold their codes
            labels = labels_of(given) or text_labels_of(given)
        return _labelled(_as_text(column, have), labels)
    numbers: Floats
    if isinstance(column, Factor):
        codes = {**labels_of(wanted), **labels_of(given)} if want == _NUMBER else {}
        parsed = [codes.get(level, _parse(level, have, want, zone_of(wanted))) for level in column.levels]
        is_bad = np.array([*(number is None for number in parsed), False])[column.codes]
        numbers = np.array([*parsed, None], np.float64)[column.codes]
    elif have in (_DATE, _TIMESTAMP) and want == _TIMESTAMP:
        clock = column * np.float64(_DAY if have == _DATE else 1)
        return to_instants(clock, zone_of(wanted)) if zone_of(wanted) else clock
    elif (have, want) == (_TIMESTAMP, _DATE):
        return column / np.float64(_DAY)  # with its fraction
    else:
        numbers = column.astype(np.float64)
        is_bad = ~np.isnan(numbers)
        if (have, want) == (_NUMBER, _LOGICAL):
            is_bad &= (numbers != 0) & (numbers != 1)
    if is_bad.any():
        row = int(is_bad.argmax())
        value = repr(column.levels[column.codes[row]]) if isinstance(column, Factor) else _spell(column[row], have)
        raise DataError(f"Column {name!r} has {value} {batch.place(row)} of the new data, but the model needs {want}.")
    return Factor(fill_codes(numbers), LOGICAL_LEVELS, "logical") if want == _LOGICAL else numbers


def _parse(level: str, have: str, want: str, zone: str | None) -> float | None:
    """The number that a level stands for, or None if it stands for none."""
    text = level.strip()
    if text in ("", "NA"):
        return np.nan
    if want == _LOGICAL or (have, want) == (_LOGICAL, _NUMBER):
        return _TRUTH.get(text.lower())
    try:
        if want == _NUMBER and "_" not in text:  # Python would read 1_2 as twelve
            return float(text)
        if want in (_DATE, _TIMESTAMP):
            time = dt.datetime.fromisoformat(text.replace("/", "-"))
            if want == _DATE:
                return seconds(time.replace(tzinfo=None)) / _DAY
            return seconds(time.replace(tzinfo=time.tzinfo or zone_named(zone)))
    except ValueError:
        pass
    return None


def _as_text(column: Column, have: str) -> Factor:
    if isinstance(column, Factor):
        return Factor(column.codes, column.levels)
    distinct, codes = np.unique(column, return_inverse=True)
    names = encode_list([None if np.isnan(value) else _spell(value, have) for value in distinct])
    return Factor(recode(codes, names.codes), names.levels)


def _labelled(factor: Factor, labels: ValueLabels) -> Factor:
    """Labels in place of the levels that give their codes."""
    if not labels:
        return factor
    meanings = {text: label for label, code in labels.items() for text in (as_level(code), with_code(code, label))}
    names = encode_list([level if level in labels else meanings.get(level, level) for level in factor.levels])
    return Factor(recode(factor.codes, names.codes), names.levels)


def _spell(value: Any, family: str) -> str:
    if family == _DATE:
        return str(np.datetime64(int(value), "D"))
    if family == _TIMESTAMP:
        return str(np.datetime64(round(value * 1e6), "us")).replace("T", " ").removesuffix(".000000")
    return as_level(value) + (" seconds" if family == _DURATION else "")
