"""Regressions as a paper sets them: a column for each, with errors or intervals under the estimates."""

from __future__ import annotations

import math
import re
from collections import Counter
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from itertools import groupby
from operator import itemgetter
from typing import Any, TypeAlias

from linmod.printing.alignment import display_width, justify, printable
from linmod.printing.layouts import framed
from linmod.printing.table_data import TableData
from linmod.printing.typesetting import (
    Alignment,
    ModelsAcross,
    Row,
    Typeset,
    TypesetCell,
    heading_lines,
    number_cell,
    rounded_p_value,
    with_decimals,
)

Record: TypeAlias = dict[str, Any]
"""A row of the table: one coefficient of one model, beside that model's own statistics."""

_COUNTS = ("nobs", "df_residual")
_LARGE_STATISTICS = ("log_lik", "aic", "aicc", "bic")  # only their differences matter, and those to a decimal or so
_DECIMALS = 3
_MOST_LEADING_ZEROS = 6
_WHOLE_PART = re.compile(r"[(<]?-?[\d,]*")


@dataclass(frozen=True)
class RegressionLayout(ModelsAcross):
    headers: Mapping[str, str]  # what stands for a model's name, if not the name itself
    order: Sequence[str]  # the coefficients' names
    rename: Mapping[str, str]
    statistics: Mapping[str, str]  # the columns below the first rule, with their titles
    facts: Mapping[str, str]  # the columns below the second rule, likewise
    stars: Sequence[float]
    intervals: bool
    digits: int | None

    def __call__(self, table: TableData) -> str:
        parts = self.typeset(table, None)
        names, *columns = zip(*parts.rows(), strict=True)
        blocks = [justify((printable(cell.text) for cell in names), left=True), *map(_console_column, columns)]
        rows = ["  ".join(row) for row in zip(*blocks, strict=True)]
        rule, lines = "-" * display_width(rows[0]), []
        for section in filter(None, (parts.header, *parts.sections)):
            lines += [*(row.rstrip() for row in rows[: len(section)]), rule]
            del rows[: len(section)]
        return framed(table, lines)

    def typeset(self, table: TableData, digits: int | None) -> Typeset:
        digits = self.digits if digits is None else digits
        models = [list(records) for _, records in groupby(table.rows(), itemgetter("model"))]
        firsts = [records[0] for records in models]
        header = [
            [TypesetCell(""), *(TypesetCell(self.headers.get(each["model"], each["model"])) for each in firsts)],
            [TypesetCell("Response"), *(TypesetCell(renamed(each["response"], self.rename)) for each in firsts)],
        ]
        statistics = [
            [TypesetCell(title), *(number_cell(_statistic_text(name, each[name], digits)) for each in firsts)]
            for name, title in self.statistics.items()
        ]
        facts = [
            [TypesetCell(title), *(TypesetCell(_fact_text(each[name])) for each in firsts)]
            for name, title in self.facts.items()
        ]
        sections: list[Sequence[Row]] = [self._coefficient_rows(models, digits), statistics, facts]
        alignments: list[Alignment] = ["center"] * len(models)
        return Typeset(heading_lines(table), header, sections, ["left", *alignments], table.notes, has_row_names=True)

    def _coefficient_rows(self, models: Sequence[Sequence[Record]], digits: int | None) -> list[Row]:
        columns = []
        for records in models:
            records = [record for record in records if record["term"] is not None]
            columns.append(dict(zip(self._keys(record["term"] for record in records), records, strict=True)))
        ranks: dict[str, int] = {}
        for name in self.order:
            ranks.setdefault(renamed(name, self.rename), len(ranks))
        keys = dict.fromkeys(key for column in columns for key in column)
        rows: list[Row] = []
        for key in sorted(keys, key=lambda key: ranks.get(key[0], len(ranks))):
            above, below = zip(*(self._cells(column.get(key), digits) for column in columns), strict=True)
            rows += [[TypesetCell(key[0]), *above], [TypesetCell(""), *below]]
        return rows

    def _keys(self, names: Iterable[str]) -> Iterable[tuple[str, int]]:
        """Coefficients with one title share a row, unless they are in the same model."""
        seen: Counter[str] = Counter()
        for name in names:
            seen[title := renamed(name, self.rename)] += 1
            yield title, seen[title]

    def _cells(self, record: Record | None, digits: int | None) -> tuple[TypesetCell, TypesetCell]:
        if record is None:
            return TypesetCell(""), TypesetCell("")
        if math.isnan(record["estimate"]):
            return TypesetCell("NA"), TypesetCell("")
        size = record["std_error"] if record["std_error"] > 0 else record["estimate"]
        estimate, error, low, high = (
            _rounded(record[name], digits, size) for name in ("estimate", "std_error", "conf_low", "conf_high")
        )
        stars = "*" * sum(record["p_value"] < limit for limit in self.stars)
        return TypesetCell(estimate, True, stars), number_cell(f"[{low}, {high}]" if self.intervals else f"({error})")


def renamed(name: str, rename: Mapping[str, str]) -> str:
    """An interaction takes the new names of its parts, unless it has one of its own."""
    parts = name.split(":")
    if name in rename or not any(part in rename for part in parts):
        return rename.get(name, name)
    return " \N{MULTIPLICATION SIGN} ".join(rename.get(part, part) for part in parts)


def _rounded(x: float, digits: int | None, size: float) -> str:
    """To the second digit of `size`, if the user's decimals would not reach its first, or the default its second."""
    decimals = _DECIMALS if digits is None else digits
    if 0 < abs(size) < 10.0 ** ((digits is None) - decimals):
        first_place = -math.floor(math.log10(abs(size)))
        if first_place > max(decimals, _MOST_LEADING_ZEROS) and math.isfinite(x):
            return f"{x:z.{max(decimals, 1)}e}"
        decimals = first_place + 1
    return with_decimals(x, decimals)


def _statistic_text(name: str, value: float, digits: int | None) -> str:
    decimals = _DECIMALS if digits is None else digits
    if math.isnan(value):
        return ""
    if name in _COUNTS:
        return f"{value:,.0f}"
    if name == "f_p_value":
        return rounded_p_value(value, max(decimals, 3))
    if name in _LARGE_STATISTICS:
        return with_decimals(value, max(decimals - 2, 1))
    return with_decimals(value, max(decimals, 2)) if name.endswith("r_squared") else _rounded(value, digits, value)


def _fact_text(value: str | bool | None) -> str:
    return ("Yes" if value else "No") if isinstance(value, bool) else value or ""


def _console_column(cells: Sequence[TypesetCell]) -> list[str]:
    """Numbers line up at their decimal points. Words, counts and intervals are centred."""
    texts = [printable(cell.text) + cell.stars for cell in cells]
    points = {
        row: whole.end()
        for row, cell in enumerate(cells)
        if cell.is_number and (whole := _WHOLE_PART.match(cell.text)) and whole.end() and "." in cell.text
    }
    indent = max(points.values(), default=0)
    aligned = justify((" " * (indent - point) + texts[row] for row, point in points.items()), left=True)
    for row, text in zip(points, aligned, strict=True):
        texts[row] = text
    width = max(map(display_width, texts))
    return justify((" " * ((width - display_width(text)) // 2) + text for text in texts), left=True)
