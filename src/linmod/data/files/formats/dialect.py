"""How a text file separates and quotes its cells, and which decimal mark it uses."""

from __future__ import annotations

import csv
import re
import statistics
from collections.abc import Sequence

from linmod.data.files.locating.bounds import TOP_ROWS

_SEPARATORS = ["\t", ";", "|", ","]  # the comma last, since it has other uses
_QUOTED = re.compile(r'"[^"]*"')
_DECIMAL_COMMA = re.compile(r"(?<![^\s])([-+]?[0-9]+),(?=[0-9]+(?![^\s]))")


def find_separator(text: str) -> str:
    """A space stands for any run of white space."""
    lines = [line for line in _QUOTED.sub("q", text).splitlines() if line.strip()]
    lines = ([line for line in lines if line[0] != "#"] or lines)[:TOP_ROWS]
    presence = {separator: sum(separator in line for line in lines) for separator in _SEPARATORS}
    if not any("," in _DECIMAL_COMMA.sub("", line) for line in lines):
        presence[","] = 0
    most = max(presence.values())
    if 2 * most <= len(lines) and not any(separator in lines[0] for separator in _SEPARATORS if presence[separator]):
        spaced = [line.split() for line in lines if len(line.split()) > 1]
        return " " if 2 * len(spaced) > len(lines) else ";"  # a single column may have decimal commas

    candidates = [separator for separator in _SEPARATORS if 2 * presence[separator] > most]
    if len(candidates) == 1:
        return candidates[0]
    # The sniffer gives up on titles and ragged rows, so it is shown only lines of the usual width.
    usual = statistics.mode(line.count(candidates[0]) for line in lines if candidates[0] in line)
    sniffer = csv.Sniffer()
    sniffer.preferred = sorted(candidates, key=lambda separator: -presence[separator])
    sample = [line.replace("'", "").replace('"', "") for line in lines if line.count(candidates[0]) == usual][:4]
    return sniffer.sniff("\n".join(sample), "".join(candidates)).delimiter


def with_doubled_quotes(block: bytes, separator: str) -> bytes:
    """R's write.table puts a backslash before a quotation mark within a cell, where CSV doubles the mark."""
    if b"\\" not in block or rb"\"" not in block:  # one byte is the faster to look for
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
