"""A table for a reader: Markdown, LaTeX and HTML."""

from __future__ import annotations

import html
import re
from typing import NamedTuple, Self

import numpy as np

from linmod.printing.alignment import justify
from linmod.printing.cells import is_numeric, python_values, spell
from linmod.printing.escaping import NO_MATH, escape_latex, escape_markdown
from linmod.printing.layouts import AnovaLayout
from linmod.printing.numbers import format_numbers, format_p_values
from linmod.printing.table_data import TableData
from linmod.unique_names import unused_name

LONG_TABLE_ROWS = 60
"""A prompt or a notebook shows only the ends of a table with more rows than this."""
ROWS_AT_EACH_END = 10


class ExportsForReaders(TableData):
    """The methods of `Table` that round its values and set them for a document."""

    __slots__ = ()

    def to_markdown(self, *, digits: int = 4) -> str:
        """Write the table as Markdown.

        Args:
            digits: The least number of significant digits.

        Returns:
            The text of the heading, the table and its notes.

        Examples:
            >>> table = linmod.Table({"term": ["a", "b"], "estimate": [1.5, -2.25]}, labels="term")
            >>> print(table.to_markdown())
            | term | estimate |
            | :--- | -------: |
            | a    |     1.50 |
            | b    |    -2.25 |
        """
        return _markdown_table(self, digits)

    def to_latex(self, *, digits: int = 4) -> str:
        r"""Write the table as LaTeX.

        Args:
            digits: The least number of significant digits.

        Returns:
            The text of a `tabular` that needs no package.

        Examples:
            >>> print(model.confint().to_latex())
            \begin{tabular}{lrr}
            ...
            \end{tabular}
        """
        return _latex_table(self, digits)

    def to_html(self, *, digits: int = 4, elide: bool = False) -> str:
        """Write the table as HTML.

        Args:
            digits: The least number of significant digits.
            elide: Whether to leave out the middle of a long table.

        Returns:
            The text of a `table` element.

        Examples:
            >>> "50 rows not shown" in model.augment().to_html(elide=True)
            True
        """
        shown = self._ends() if elide and len(self) > LONG_TABLE_ROWS else self
        return _html_table(shown, digits, omitted=len(self) - len(shown))

    def _repr_html_(self) -> str:
        return self.to_html(elide=True)

    def _ends(self) -> Self:
        """The first and last rows, under the names or numbers that they have here."""
        rows = np.r_[:ROWS_AT_EACH_END, len(self) - ROWS_AT_EACH_END : len(self)]
        columns = {name: self[name][rows] for name in self}
        labels = unused_name("", columns) if self.labels is None else self.labels
        columns.setdefault(labels, rows + 1)
        return type(self)(columns, labels=labels, layout=self.layout, heading=self.heading, notes=self.notes)


class _ShownColumn(NamedTuple):
    """A column as text, not yet escaped."""

    header: str
    cells: list[str]
    numeric: bool


def _markdown_table(table: TableData, digits: int) -> str:
    blocks = []
    for header, cells, numeric in _shown_columns(table, digits):
        escaped = cells if numeric else map(escape_markdown, cells)
        top, rule, *body = justify([escape_markdown(header), "---", *escaped], left=not numeric)
        dashes = "-" * (len(rule) - 1)
        blocks.append([top, dashes + ":" if numeric else ":" + dashes, *body])
    rows = "\n".join("| " + " | ".join(row) + " |" for row in zip(*blocks, strict=True))
    return "\n\n".join([*map(escape_markdown, _heading_lines(table)), rows, *map(escape_markdown, table.notes)])


def _latex_table(table: TableData, digits: int) -> str:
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


def _html_table(table: TableData, digits: int, omitted: int = 0) -> str:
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


def _shown_columns(table: TableData, digits: int) -> list[_ShownColumn]:
    missing = "" if isinstance(table.layout, AnovaLayout) else "NA"
    shown = [] if table.labels is None else [_ShownColumn(table.labels, table.row_names(), numeric=False)]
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
        shown.append(_ShownColumn(name, cells, is_numeric(column)))
    return shown


def _heading_lines(table: TableData) -> list[str]:
    return [line for line in table.heading.splitlines() if line.strip()]


def _latex_number(cell: str) -> str:
    if cell in ("", "NA"):
        return cell
    powers = re.sub(r"e([+-]\d+)", lambda match: rf" \times 10^{{{int(match[1])}}}", cell)
    return "$" + powers.replace("Inf", r"\infty") + "$"
