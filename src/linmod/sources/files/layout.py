"""Where the table lies in a text file or a sheet, and how its cells are separated."""

from __future__ import annotations

import csv
import re
import statistics
from collections.abc import Sequence

from linmod.errors import DataError
from linmod.sources.cells import is_missing, is_number, quoted

TOP_ROWS = 100  # that are looked at

_SEPARATORS = ["\t", ";", "|", ","]  # the comma last, since it has other uses
_QUOTED = re.compile(r'"[^"]*"')
_DECIMAL_COMMA = re.compile(r"(?<![^\s])([-+]?[0-9]+),(?=[0-9]+(?![^\s]))")


def find_separator(text: str) -> str:
    """A space stands for any run of white space."""
    lines = [line for line in _QUOTED.sub("q", text[: 1 << 17]).splitlines() if line.strip()][:TOP_ROWS]
    lines = [line for line in lines if line[0] != "#"] or lines
    presence = {separator: sum(separator in line for line in lines) for separator in _SEPARATORS}
    if not any("," in _DECIMAL_COMMA.sub("", line) for line in lines):
        presence[","] = 0
    most = max(presence.values())
    if 2 * most <= len(lines) and not any(separator in lines[0] for separator in _SEPARATORS if presence[separator]):
        spaced = [line.split() for line in lines if len(line.split()) > 1]
        return " " if 2 * len(spaced) > len(lines) else ";"  # a single column may have decimal commas

    # The sniffer gives up on titles and ragged rows, so it is shown only lines of the usual width.
    candidates = [separator for separator in _SEPARATORS if 2 * presence[separator] > most]
    usual = statistics.mode(line.count(candidates[0]) for line in lines if candidates[0] in line)
    sniffer = csv.Sniffer()
    sniffer.preferred = sorted(candidates, key=lambda separator: -presence[separator])
    sample = [line.replace("'", "").replace('"', "") for line in lines if line.count(candidates[0]) == usual][:4]
    return sniffer.sniff("\n".join(sample), "".join(candidates)).delimiter


def filled(row: Sequence[str]) -> int:
    return sum(1 for cell in row if cell.strip())


def find_header(rows: Sequence[Sequence[str]], label: str, *, titles: bool = True) -> int | None:
    """Which row has the column names; None if all are blank. With `titles`, other text may stand above it."""
    used = [index for index, row in enumerate(rows) if "".join(row).strip()]
    if not used:
        return None
    header = used[0]
    if titles:
        width = statistics.median_high(filled(rows[index]) for index in used[-9:])
        header = next(index for index in used if 2 * (filled(rows[index]) + (not rows[index][0].strip())) > width)
        below = used[used.index(header) + 1 :]
        if any(_words(rows[index]) < filled(rows[index]) for index in below):  # else names and data look alike
            header = _below_preamble(rows, used) or header
            for index in used[used.index(header) + 1 :]:
                if not _outranks(rows[index], rows[header]):
                    break
                header = index
    if all(is_number(cell.strip()) for cell in rows[header] if cell.strip()):
        raise DataError(
            f"{label} has no column names: its first row is {quoted(', '.join(rows[header]))}. Add a row of names."
        )
    return header


def _below_preamble(rows: Sequence[Sequence[str]], used: Sequence[int]) -> int | None:
    """A row of words after the first blank line, if all above it is a title or narrower notes, such as "Site:,Geai"."""
    count = next((count for count in range(1, len(used) - 1) if used[count] > used[count - 1] + 1), None)
    if count is None or used[count + 1] > used[count] + 1:
        return None
    names = rows[used[count]]
    narrower = all(filled(rows[index]) < filled(names) + (count == 1) for index in used[:count])
    numbers_follow = _words(rows[used[count + 1]]) < sum(not is_missing(cell.strip()) for cell in rows[used[count + 1]])
    return used[count] if narrower and numbers_follow and _words(names) == filled(names) else None


def _words(row: Sequence[str]) -> int:
    return sum(1 for cell in row if not is_missing(cell.strip()) and not is_number(cell.strip()))


def _outranks(row: Sequence[str], above: Sequence[str]) -> bool:
    """Whether `row` looks more like the column names than the row above it, which may leave row names unnamed."""
    if _words(row) < filled(row):
        return False
    return above[0].startswith("#") or _words(row) > _words(above) + (not above[0].strip())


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
