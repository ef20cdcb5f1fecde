"""A table for a reader: Markdown, LaTeX and HTML."""

from __future__ import annotations

import html
import re
from typing import TYPE_CHECKING, NamedTuple

from linmod.printing.alignment import justify
from linmod.printing.cells import is_numeric, python_values, spell
from linmod.printing.escaping import NO_MATH, escape_latex, escape_markdown
from linmod.printing.layouts import AnovaLayout
from linmod.printing.numbers import format_numbers, format_p_values

if TYPE_CHECKING:
    from linmod.printing.table import Table


class _Shown(NamedTuple):
    """A column as text, not yet escaped."""

    header: str
    cells: list[str]
    numeric: bool


def markdown_table(table: Table, digits: int) -> str:
    blocks = []
    for header, cells, numeric in _shown_columns(table, digits):
        escaped = cells if numeric else map(escape_markdown, cells)
        top, rule, *body = justify([escape_markdown(header), "---", *escaped], left=not numeric)
        dashes = "-" * (len(rule) - 1)
        blocks.append([top, dashes + ":" if numeric else ":" + dashes, *body])
    rows = "\n".join("| " + " | ".join(row) + " |" for row in zip(*blocks, strict=True))
    return "\n\n".join([*map(escape_markdown, _heading_lines(table)), rows, *map(escape_markdown, table.notes)])


def latex_table(table: Table, digits: int) -> str:
    columns = _shown_columns(table, digits)
    blocks = [
        justify([escape_latex(header), *map(_latex_number if numeric else escape_latex, cells)], left=not numeric)
        for header, cells, numeric in columns
    ]
    rows = [" & ".join(row) + r" \\" for row in zip(*blocks, strict=True)]

    def across(text: str) -> str:
        return rf"\multicolumn{{{len(columns)}}}{{l}}{{{escape_latex(text)}}} \\"

    alignment = "".join("r" if column.numeric else "l" for column in columns)
    ruled = [r"\hline", *rows[:1], r"\hline", *rows[1:], r"\hline"]
    lines = [*map(across, _heading_lines(table)), *ruled, *map(across, table.notes)]
    return "\n".join([rf"\begin{{tabular}}{{{alignment}}}", *lines, r"\end{tabular}"])


def html_table(table: Table, digits: int, omitted: int = 0) -> str:
    """`omitted` counts the rows that were taken out of the middle of `table`."""
    columns = _shown_columns(table, digits)

    def cell(tag: str, text: str, numeric: bool, scope: str = "") -> str:
        attributes = f' scope="{scope}"' if scope else ""
        return f'<{tag}{attributes} style="text-align: {"right" if numeric else "left"}">{html.escape(text)}</{tag}>'

    def across(text: str, side: str) -> str:
        return f'<tr><td colspan="{len(columns)}" style="text-align: {side}">{html.escape(text)}</td></tr>'

    blocks = [[cell("td", text, numeric) for text in cells] for _, cells, numeric in columns]
    if table.labels is not None:
        blocks[0] = [cell("th", text, numeric=False, scope="row") for text in columns[0].cells]
    rows = ["<tr>" + "".join(row) + "</tr>" for row in zip(*blocks, strict=True)]
    if omitted:
        rows.insert(len(rows) // 2, across(omission(omitted), "center"))
    lines = [f'<table class="linmod {NO_MATH}">']
    if heading := "<br>".join(map(html.escape, _heading_lines(table))):
        lines.append(f'<caption style="caption-side: top; text-align: left">{heading}</caption>')
    headers = "".join(cell("th", header, numeric, "col") for header, _, numeric in columns)
    lines += [f"<thead><tr>{headers}</tr></thead>", "<tbody>", *rows, "</tbody>"]
    if table.notes:
        lines += ["<tfoot>", *(across(note, "left") for note in table.notes), "</tfoot>"]
    return "\n".join([*lines, "</table>"])


def omission(rows: int) -> str:
    """What stands in place of the middle of a long table."""
    return f"... {rows:,} rows not shown ..."


def _shown_columns(table: Table, digits: int) -> list[_Shown]:
    missing = "" if isinstance(table.layout, AnovaLayout) else "NA"
    shown = [] if table.labels is None else [_Shown(table.labels, table.row_names(), numeric=False)]
    for name in table.value_columns:
        column = table[name]
        values = python_values(column)
        if column.dtype.kind != "f":
            cells = [spell(value, missing) for value in values]
        elif name == "p_value" and not ((column < 0) | (column > 1)).any():
            cells = [cell.strip() for cell in format_p_values(values, digits, missing=missing)]
        elif all(abs(x) < 1e15 and x.is_integer() for x in values if x == x):
            # Counts, such as degrees of freedom, are shown in full.
            cells = [str(int(x)) if x == x else missing for x in values]
        else:
            cells = [cell.strip() for cell in format_numbers(values, digits, missing=missing)]
        shown.append(_Shown(name, cells, is_numeric(column)))
    return shown


def _heading_lines(table: Table) -> list[str]:
    return [line for line in table.heading.splitlines() if line.strip()]


def _latex_number(cell: str) -> str:
    if cell in ("", "NA"):
        return cell
    powers = re.sub(r"e([+-]\d+)", lambda match: rf" \times 10^{{{int(match[1])}}}", cell)
    return "$" + powers.replace("Inf", r"\infty") + "$"
