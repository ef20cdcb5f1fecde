"""A typeset table as Markdown, LaTeX or HTML."""

from __future__ import annotations

import html
import re
import textwrap

from linmod.printing.alignment import justify
from linmod.printing.escaping import NO_MATH, escape_latex, escape_markdown
from linmod.printing.typesetting import Alignment, Row, Typeset, TypesetCell

_MARKDOWN_RULE_ENDS = {"left": (":", "-"), "center": (":", ":"), "right": ("-", ":")}
_LATEX_RULE = r"\hline\noalign{\smallskip}"
_LATEX_LINE = (55, 75)  # the least and most characters in a line of a heading, at the size of the table's own text
_NOTES_FIT = 1.2  # the characters of a note that take the room of one in the table


def markdown_table(table: Typeset) -> str:
    """Markdown has one header row and no rules, so any other header rows begin the body."""
    blocks = []
    for column, alignment in zip(zip(*table.rows(), strict=True), table.alignments, strict=True):
        texts = [
            (cell.text if cell.is_number else escape_markdown(cell.text)) + r"\*" * len(cell.stars) for cell in column
        ]
        rule, top, *body = justify(["---", *texts], left=alignment != "right")
        left, right = _MARKDOWN_RULE_ENDS[alignment]
        blocks.append([top, left + "-" * (len(rule) - 2) + right, *body])
    rows = "\n".join("| " + " | ".join(row) + " |" for row in zip(*blocks, strict=True))
    return "\n\n".join([*map(escape_markdown, table.heading), rows, *map(escape_markdown, table.notes)])


def latex_table(table: Typeset) -> str:
    columns = zip(zip(*table.rows(), strict=True), table.alignments, strict=True)
    blocks = [justify(map(_latex_cell, column), left=alignment != "right") for column, alignment in columns]
    rows = (" & ".join(row) + r" \\" for row in zip(*blocks, strict=True))
    # A `tabular` never breaks a line, so a long note would stretch the last column off the page.
    width = min(max(sum(table.widths()) + 2 * len(blocks), _LATEX_LINE[0]), _LATEX_LINE[1])

    def across(text: str, width: float, size: str = "") -> list[str]:
        lines = textwrap.wrap(text, int(width), break_long_words=False, break_on_hyphens=False)
        return [rf"\multicolumn{{{len(blocks)}}}{{l}}{{{size}{escape_latex(line)}}} \\" for line in lines]

    lines = [line for text in table.heading for line in across(text, width)]
    for section in filter(None, (table.header, *table.sections)):
        lines += [_LATEX_RULE, *(next(rows) for _ in section)]
    lines.append(_LATEX_RULE)
    lines += (line for note in table.notes for line in across(note, width * _NOTES_FIT, r"\footnotesize "))
    specification = "".join(alignment[0] for alignment in table.alignments)
    return "\n".join([rf"\begin{{tabular}}{{{specification}}}", *lines, r"\end{tabular}"])


def _latex_cell(cell: TypesetCell) -> str:
    if not cell.is_number:
        return escape_latex(cell.text)
    number = cell.text
    if number.strip("-.0123456789"):
        number = re.sub(r"e([+-]\d+)", lambda match: rf" \times 10^{{{int(match[1])}}}", number)
        # In mathematics, a bare comma is followed by a space.
        number = re.sub(r",(?=\d)", "{,}", number).replace("Inf", r"\infty").replace("NA", r"\mathrm{NA}")
    return f"${number}{{}}^{{{cell.stars}}}$" if cell.stars else f"${number}$"


def html_table(table: Typeset, omission: str = "") -> str:
    """`omission` stands in for rows that were taken out of the middle of `table`."""

    def row_of(row: Row, scopes: list[str], style: str = "") -> str:
        return f"<tr{style}>" + "".join(map(_html_cell, row, table.alignments, scopes)) + "</tr>"

    def across(text: str, side: Alignment) -> str:
        return f'<tr><td colspan="{size}" style="text-align: {side}">{html.escape(text)}</td></tr>'

    size, rule = len(table.alignments), ' style="border-top: 1px solid"'
    lines = [f'<table class="linmod {NO_MATH}" style="border-collapse: collapse">']
    if heading := "<br/>".join(map(html.escape, table.heading)):
        lines.append(f'<caption style="caption-side: top; text-align: left">{heading}</caption>')
    lines.append("<thead>" + "".join(row_of(row, ["col"] * size) for row in table.header) + "</thead>")
    scopes = ["row" if table.has_row_names else "", *[""] * (size - 1)]
    for section in table.sections:
        rows = [row_of(row, scopes) for row in section]
        if omission:
            rows.insert(len(rows) // 2, across(omission, "center"))
        lines += [f"<tbody{rule}>", *rows, "</tbody>"]
    if table.notes:
        lines += [f"<tfoot{rule}>", *(across(note, "left") for note in table.notes), "</tfoot>"]
    return "\n".join([*lines, "</table>"])


def _html_cell(cell: TypesetCell, alignment: Alignment, scope: str) -> str:
    tag, attribute = ("th", f' scope="{scope}"') if scope else ("td", "")
    content = html.escape(cell.text) + (f"<sup>{cell.stars}</sup>" if cell.stars else "")
    return f'<{tag}{attribute} style="text-align: {alignment}; padding: 0.2em 0.6em">{content}</{tag}>'
