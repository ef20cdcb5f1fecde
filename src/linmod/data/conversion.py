"""New data converted to the kinds of the columns that a model was fitted to."""

from __future__ import annotations

import datetime as dt
from collections.abc import Mapping
from functools import partial

import numpy as np

from linmod.arrays import Floats
from linmod.data.adapters.from_python import seconds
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
from linmod.data.codes import encode_list, encode_numbers, fill_codes, recode
from linmod.data.derived import Derived
from linmod.data.labels import SECONDS_PER_DAY, as_level, stored_level
from linmod.data.source import Source
from linmod.data.value_labels import with_code
from linmod.data.zones import to_clock, to_instants, zone_named
from linmod.errors import DataError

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
    if not changes:
        return source
    return Derived(source, partial(_convert_batch, changes), {name: kinds[name] for name in changes}, keeps_rows=True)


def conform(batch: Batch, given: Mapping[str, Kind], kinds: Mapping[str, Kind]) -> Batch:
    """`batch`, whose columns have the `given` kinds, with them converted to `kinds`."""
    return _convert_batch(_changes(given, kinds), batch)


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


def _convert_batch(changes: dict[str, tuple[Kind, Kind]], batch: Batch) -> Batch:
    converted = {name: _convert_column(batch, name, given, wanted) for name, (given, wanted) in changes.items()}
    return Batch(batch.columns | converted, batch.rows, batch.start)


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
        return _labelled(_as_text(column, given), labels)
    numbers: Floats
    if isinstance(column, Factor):
        codes = {**labels_of(wanted), **labels_of(given)} if want == _NUMBER else {}
        parsed = [codes.get(level, _parse(level, have, want, zone_of(wanted))) for level in column.levels]
        is_bad = np.array([*(number is None for number in parsed), False])[column.codes]
        numbers = np.array([*parsed, None], np.float64)[column.codes]
    elif have in (_DATE, _TIMESTAMP) and want == _TIMESTAMP:
        clock = column * np.float64(SECONDS_PER_DAY if have == _DATE else 1)
        return to_instants(clock, zone_of(wanted)) if zone_of(wanted) else clock
    elif (have, want) == (_TIMESTAMP, _DATE):
        return column / np.float64(SECONDS_PER_DAY)  # with its fraction
    else:
        numbers = column.astype(np.float64)
        is_bad = ~np.isnan(numbers)
        if (have, want) == (_NUMBER, _LOGICAL):
            is_bad &= (numbers != 0) & (numbers != 1)
    if is_bad.any():
        row = int(is_bad.argmax())
        value = (
            repr(column.levels[column.codes[row]]) if isinstance(column, Factor) else stored_level(column[row], given)
        )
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
                return seconds(time.replace(tzinfo=None)) / SECONDS_PER_DAY
            return seconds(time.replace(tzinfo=time.tzinfo or zone_named(zone)))
    except ValueError:
        pass
    return None


def _as_text(column: Column, kind: Kind) -> Factor:
    if isinstance(column, Factor):
        return Factor(column.codes, column.levels)
    distinct, codes = encode_numbers(column)
    names = encode_list([None if np.isnan(value) else stored_level(value, kind) for value in distinct])
    return Factor(recode(codes, names.codes), names.levels)


def _labelled(factor: Factor, labels: ValueLabels) -> Factor:
    """Labels in place of the levels that give their codes."""
    if not labels:
        return factor
    meanings = {text: label for label, code in labels.items() for text in (as_level(code), with_code(code, label))}
    names = encode_list([level if level in labels else meanings.get(level, level) for level in factor.levels])
    return Factor(recode(factor.codes, names.codes), names.levels)
