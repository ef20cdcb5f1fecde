"""JSON and JSON Lines. Values become cells, so the rules are those of any other file."""

from __future__ import annotations

import io
import itertools
import json
from collections.abc import Iterator, Mapping, Sequence
from typing import Any

import polars as pl

from linmod.data.files.content import Content, undecodable
from linmod.data.files.formats.stored_numbers import has_typed_comma, spell_number
from linmod.data.files.raw_table import HeldTable, RawTable
from linmod.data.files.read_options import ReadOptions
from linmod.errors import DataError

BLOCK_RECORDS = 1 << 14


class _RepeatedKey(ValueError):
    """An object has the same key twice."""


def _object(pairs: list[tuple[str, Any]]) -> dict[str, Any]:
    record = dict(pairs)
    if len(record) < len(pairs):
        keys = [key for key, _ in pairs]
        raise _RepeatedKey(f'the name "{max(keys, key=keys.count)}" occurs twice in one object')
    return record


# Numbers stay as the file writes them, in bytes to tell them from text. A subclass of str would be far slower.
_DECODER = json.JSONDecoder(parse_float=str.encode, parse_int=str.encode, parse_constant=str, object_pairs_hook=_object)


def open_json(content: Content, options: ReadOptions) -> RawTable:
    encoding = options.encoding or content.encoding()
    try:
        lines = list(itertools.islice(_lines(content, encoding), 2))
        if len(lines) < 2 or not _is_record(lines[0][1]):
            text = content.head().decode(encoding).removeprefix("\ufeff")
            data = _parse(text, content.label, 1) if text.strip() else []
        elif content.small:
            data = list(_records(content, encoding))
        else:
            return LinesTable(content, encoding, options.decimal)
    except UnicodeError:
        raise undecodable(content.label, encoding) from None
    columns = _columns(data, content.label)
    cells = [_cells(values, options.decimal, has_typed_comma(values)) for values in columns.values()]
    return HeldTable(content.label, list(columns), cells, typed=False)


class LinesTable(RawTable):
    """JSON Lines that are too many to hold."""

    def __init__(self, content: Content, encoding: str, mark: str | None) -> None:
        self._given_mark = mark
        self._content = content
        self._encoding = encoding
        keys: dict[str, Any] = {}
        self._with_commas: set[str] = set()
        for record in _records(content, encoding):  # any line may bring a new key
            keys.update(record)
            if has_typed_comma(record.values()):
                self._with_commas.update(key for key, value in record.items() if has_typed_comma([value]))
        super().__init__(content.label, list(keys))
        self._keys = dict(zip(self.schema, keys, strict=True))

    def _read(self, columns: Sequence[str], numbers: Mapping[str, str]) -> Iterator[pl.DataFrame]:
        records = _records(self._content, self._encoding)
        while block := list(itertools.islice(records, BLOCK_RECORDS)):
            yield pl.DataFrame({name: self._column(block, self._keys[name]) for name in columns})

    def _column(self, records: list[dict[str, Any]], key: str) -> pl.Series:
        return _cells([record.get(key) for record in records], self._given_mark, key in self._with_commas)


def _records(content: Content, encoding: str) -> Iterator[dict[str, Any]]:
    for number, line in _lines(content, encoding):
        record = _parse(line, content.label, number)
        if not isinstance(record, dict):
            raise DataError(f'Line {number} of {content.label} must be an object such as {{"x": 1, "y": 2}}.')
        yield record


def _lines(content: Content, encoding: str) -> Iterator[tuple[int, str]]:
    with content.open() as file:
        for number, line in enumerate(io.TextIOWrapper(file, encoding), 1):
            if line.strip():
                yield number, line.removeprefix("\ufeff").rstrip()


def _is_record(line: str) -> bool:
    try:
        return isinstance(json.loads(line), dict)
    except (ValueError, RecursionError):
        return False


def _parse(text: str, label: str, first_line: int) -> Any:
    try:
        return _DECODER.decode(text)
    except json.JSONDecodeError as error:
        reason = f"{error.msg.removesuffix(' at')} at line {first_line + error.lineno - 1}, character {error.colno}"
    except (_RepeatedKey, RecursionError) as error:
        reason = str(error)
    raise DataError(f"{label} is cut short or is not valid JSON ({reason}). Correct it, or export it again.")


def _columns(data: Any, label: str) -> dict[str, list[Any]]:
    """A list of records or an object of columns, in the shapes that R, pandas and web services write."""
    match data:
        case list() if all(isinstance(record, dict) for record in data):
            keys = dict.fromkeys(itertools.chain.from_iterable(data))
            return {key: [record.get(key) for record in data] for key in keys}
        case {"columns": list(names), "data": list(rows)} if _have_length(rows, len(names)):
            names = [name.decode() if isinstance(name, bytes) else str(name) for name in names]
            if len(set(names)) == len(names):
                return {name: [row[index] for row in rows] for index, name in enumerate(names)}
        case dict():
            values = list(data.values())
            tables = [value for value in values if isinstance(value, list) and value and isinstance(value[0], dict)]
            if len(tables) == 1:
                return _columns(tables[0], label)
            if values and isinstance(values[0], list) and _have_length(values, len(values[0])):
                return data
            if all(isinstance(value, dict) for value in values):
                if all(key.isdigit() for key in data):
                    return _columns(values, label)
                rows = list(dict.fromkeys(itertools.chain.from_iterable(values)))
                return {name: [column.get(row) for row in rows] for name, column in data.items()}
            if not any(isinstance(value, list) for value in values):
                return _columns([data], label)
    raise DataError(
        f'{label} does not hold one table. Save a list of records, as in [{{"x": 1, "y": 2}}], or columns of equal '
        'length, as in {"x": [1, 3], "y": [2, 4]}.'
    )


def _have_length(values: list[Any], length: int) -> bool:
    return all(isinstance(value, list) and len(value) == length for value in values)


def _cells(values: list[Any], mark: str | None, beside_comma: bool) -> pl.Series:
    def spell(value: Any) -> str | None:
        if isinstance(value, bytes):
            return spell_number(value.decode(), mark, beside_comma)
        return value if value is None or isinstance(value, str) else json.dumps(value, default=bytes.decode)

    kinds = set(map(type, values)) - {type(None)}
    if kinds == {bytes} and mark != "," and not beside_comma:
        return pl.Series(values, dtype=pl.Binary).cast(pl.String)
    cells = values if kinds == {str} else list(map(spell, values))
    try:
        return pl.Series(cells, dtype=pl.String)
    except UnicodeEncodeError:  # text that was cut in the middle of an emoji keeps that half as the file spells it
        return pl.Series([cell and cell.encode(errors="backslashreplace").decode() for cell in cells], dtype=pl.String)
