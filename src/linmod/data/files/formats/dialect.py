"""How a text file separates and quotes its cells, and which decimal mark it uses."""

from __future__ import annotations

import csv
import io
import re
import statistics
import threading
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from typing import TYPE_CHECKING

from linmod.data.cell_rules import is_number
from linmod.data.files.locating.bounds import TOP_ROWS

if TYPE_CHECKING:
    from _csv import Reader

_field_limit_lock = threading.Lock()
_SEPARATORS = ["\t", ";", "|", ","]  # the comma last, since it has other uses
_QUOTED = re.compile(r'"[^"]*"')
_DECIMAL_COMMA = re.compile(r"(?<![^\s])([-+]?[0-9]+),(?=[0-9]+(?![^\s]))")


def find_separator(text: str, several_columns: bool) -> str:
    """A space stands for any run of white space. Unless there must be `several_columns`, "1,2" is one number."""
    lines = [line for line in _QUOTED.sub("q", text).splitlines() if line.strip()]
    lines = ([line for line in lines if line[0] != "#"] or lines)[:TOP_ROWS]
    presence = {separator: sum(separator in line for line in lines) for separator in _SEPARATORS}
    if not any("," in _DECIMAL_COMMA.sub("", line) for line in lines):
        presence[","] = 0
    most = max(presence.values())
    if 2 * most <= len(lines) and not any(separator in lines[0] for separator in _SEPARATORS if presence[separator]):
        spaced = [line.split() for line in lines if len(line.split()) > 1]
        # Words under a single name, such as "New York" under "city", are one column.
        one_column = len(lines[0].split()) == 1 and not any(is_number(word) for words in spaced for word in words)
        if one_column or 2 * len(spaced) <= len(lines):
            return "," if several_columns else ";"  # a single column may have decimal commas
        return " "

    candidates = [separator for separator in _SEPARATORS if 2 * presence[separator] > most]
    if len(candidates) == 1:
        return candidates[0]
    # The sniffer gives up on titles and ragged rows, so it is shown only lines of the usual width.
    usual = statistics.mode(line.count(candidates[0]) for line in lines if candidates[0] in line)
    sniffer = csv.Sniffer()
    sniffer.preferred = sorted(candidates, key=lambda separator: -presence[separator])
    sample = [line.replace("'", "").replace('"', "") for line in lines if line.count(candidates[0]) == usual][:4]
    return sniffer.sniff("\n".join(sample), "".join(candidates)).delimiter


@contextmanager
def row_reader(text: str, separator: str, *, strict: bool) -> Iterator[Reader]:
    """A csv reader that ignores the padding around cells, and takes cells of any length."""
    if separator == " ":
        text = re.sub(r"(?m) +(?=\r?$)", "", text.replace("\t", " "))
    elif '" ' in text:
        text = re.sub(rf'(?m)("[^"]*")(?: +(?={re.escape(separator)}|\r?$))?', r"\1", text)
    # The csv module has one limit on a cell's length for the whole process, so the caller's limit is put back.
    with _field_limit_lock:
        limit = csv.field_size_limit()
        csv.field_size_limit(max(limit, min(len(text), 2**31 - 1)))
        try:
            yield csv.reader(io.StringIO(text, newline=""), delimiter=separator, skipinitialspace=True, strict=strict)
        finally:
            csv.field_size_limit(limit)


def with_doubled_quotes(block: bytes, separator: str) -> bytes:
    """R's write.table puts a backslash before a quotation mark within a cell, where CSV doubles the mark."""
    if b"\\" not in block or rb"\"" not in block:  # the search for one byte is the faster, so it goes first
        return block
    edge = rf"[^\r\n{re.escape(separator)}]"
    escaping_cell = rf'(?<!{edge})"[^"]*\\"(?:\\"|[^"])*+"(?!{edge})'
    return block.replace(rb"\"", b'""') if re.search(escaping_cell.encode(), block) else block


def decimal_mark(rows: Sequence[Sequence[str]], separator: str) -> str | None:
    """The mark that the file's clear numbers use. Where none is clear, semicolons hint that it may be a comma."""
    if separator == ",":
        return "."
    cells = "\n".join("\n".join(row) for row in rows)
    clear = (
        r"(?m)^\s*[-+−]?(?:0{mark}[0-9]+|[0-9]{{4,}}{mark}[0-9]+|[0-9{other}]+{mark}(?:[0-9]{{1,2}}|[0-9]{{4,}}))\s*$"
    )
    marks = [mark for mark, other in (".,", ",.") if re.search(clear.format(mark=f"[{mark}]", other=other), cells)]
    if marks == [","]:
        return ","
    return "." if marks or separator != ";" else None
