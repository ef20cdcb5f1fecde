"""What the user may say about a file that does not speak for itself."""

from __future__ import annotations

import codecs
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from typing import TypeAlias

from linmod.errors import DataError

Markers: TypeAlias = str | float | Iterable[str | float]

_SEPARATOR_NAMES = {"tab": "\t", "\\t": "\t", "space": " ", "whitespace": " "}


@dataclass(frozen=True, slots=True)
class ReadOptions:
    separator: str | None = None
    decimal: str | None = None
    encoding: str | None = None
    skip: int | None = None
    sheet: str | int | None = None
    na: tuple[str, ...] | None = None
    names: tuple[str, ...] | None = None
    rows: int | None = None


def checked_options(
    separator: str | None,
    decimal: str | None,
    encoding: str | None,
    skip: int | None,
    sheet: str | int | None,
    na: Markers | None,
    names: Sequence[str] | None = None,
    rows: int | None = None,
) -> ReadOptions:
    if separator is not None:
        separator = _SEPARATOR_NAMES.get(str(separator), str(separator))
        if len(separator) != 1 or not separator.isascii() or separator in '"\r\n':
            raise DataError(f'`separator` must be one character, such as "," or ";", or "tab"; not {separator!r}.')
    if decimal not in (None, ".", ","):
        raise DataError(f'`decimal` must be "." or ","; not {decimal!r}.')
    if encoding is not None:
        try:
            "a".encode(encoding)
        except (LookupError, TypeError, ValueError):
            raise DataError(f'`encoding` must be a name such as "utf-8" or "cp1250"; not {encoding!r}.') from None
        encoding = codecs.lookup(encoding).name
    if skip is not None and (not isinstance(skip, int) or skip < 0):
        raise DataError(f"`skip` must be the number of lines above the column names; not {skip!r}.")
    if rows is not None and (not isinstance(rows, int) or rows < 1):
        raise DataError(f"`rows` must be the number of rows of data to read, at least 1; not {rows!r}.")
    listed = tuple(names) if isinstance(names, Iterable) and not isinstance(names, str) else ()
    if names is not None and not (listed and all(isinstance(name, str) and name.strip() for name in listed)):
        raise DataError(f'`names` must be a list with a name for each column, such as ["x", "y"]; not {names!r}.')
    if isinstance(na, str | float | int):
        na = [na]
    markers = None if na is None else tuple(filter(None, (str(marker).strip() for marker in na)))
    return ReadOptions(separator, decimal, encoding, skip, sheet, markers, listed or None, rows)
