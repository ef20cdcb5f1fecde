"""Typeset tables as a Word document, ruled as journals rule them: above, below and between the sections."""

from __future__ import annotations

import os
import re
from collections.abc import Iterable, Sequence
from typing import TYPE_CHECKING, Any

from linmod.errors import LinmodError, escape_controls, missing_extra
from linmod.printing.typesetting import Typeset, TypesetCell
from linmod.writing import replacing

if TYPE_CHECKING:
    from docx.document import Document
    from docx.text.paragraph import Paragraph

_FONT = "Times New Roman"
_MOST_COLUMNS = 63  # Word's own limit
_MOST_CELLS = 100_000  # hundreds of pages
_MOST_ROWS_KEPT_TOGETHER = 40

# In points.
_SIZE, _SMALLEST_SIZE = 10.0, 7.0
_MARGIN, _CELL_PADDING = 72, 16
_THIN_RULE, _THICK_RULE = 0.5, 1.0
_CHARACTER_WIDTH = 0.64  # over the font's size; enough for the wider fonts that stand in where this one is missing
_LONGEST_LINE = 28  # the characters beyond which a cell may wrap

_NOT_XML = re.compile("[\ud800-\udfff\ufffe\uffff]")
_POWER = re.compile(r"e([+-]\d+)")


def write_document(
    parts: Sequence[Typeset | str], path: str | os.PathLike[str], inputs: Iterable[str | os.PathLike[str]] = ()
) -> None:
    """Write tables and paragraphs of text to `path`, which may not be one of `inputs`."""
    try:
        import docx
    except ImportError:
        raise missing_extra("Writing a Word file needs python-docx", "word") from None
    from docx.shared import Pt

    tables = [part for part in parts if isinstance(part, Typeset)]
    for table in tables:
        _require_printable_size(table)
    document = docx.Document()
    document.core_properties.author = document.core_properties.comments = ""
    normal = document.styles["Normal"]
    normal.font.name, normal.font.size = _FONT, Pt(_SIZE)
    normal.paragraph_format.line_spacing = 1
    normal.paragraph_format.space_before = normal.paragraph_format.space_after = Pt(2)
    room = _set_page(document, max((sum(_widths(table, _SIZE)) for table in tables), default=0))
    for number, part in enumerate(parts):
        if number:
            document.add_paragraph()  # Word would join two tables that touch
        if isinstance(part, Typeset):
            _add_table(document, part, room)
        else:
            for line in part.splitlines():
                document.add_paragraph(_storable(line))
    with replacing(path, inputs) as temporary:
        document.save(str(temporary))


def _require_printable_size(table: Typeset) -> None:
    rows, columns = len(table.rows()), len(table.alignments)
    if not 0 < columns <= _MOST_COLUMNS or rows * columns > _MOST_CELLS:
        raise LinmodError(
            f"A Word table can have 1 to {_MOST_COLUMNS} columns and up to {_MOST_CELLS:,} cells, and this one has "
            f"{columns:,} columns of {rows:,}. Write it as CSV."
        )


def _widths(table: Typeset, size: float) -> list[float]:
    return [min(characters, _LONGEST_LINE) * size * _CHARACTER_WIDTH + _CELL_PADDING for characters in table.widths()]


def _set_page(document: Document, needed: float) -> float:
    """Turn the page if even small type would not fit across it, and return the room between its margins."""
    from docx.enum.section import WD_ORIENT
    from docx.shared import Pt

    page: Any = document.sections[0]
    page.left_margin = page.right_margin = Pt(_MARGIN)
    if needed * 0.78 > page.page_width.pt - 2 * _MARGIN:
        page.orientation, page.page_width, page.page_height = WD_ORIENT.LANDSCAPE, page.page_height, page.page_width
    return float(page.page_width.pt - 2 * _MARGIN)


def _add_table(document: Document, table: Typeset, room: float) -> None:
    from docx.enum.text import WD_ALIGN_PARAGRAPH
    from docx.oxml import OxmlElement
    from docx.shared import Pt

    for number, line in enumerate(table.heading):
        paragraph = document.add_paragraph()
        paragraph.add_run(_storable(line)).bold = not number
        paragraph.paragraph_format.keep_with_next = True

    size = _SIZE
    while size > _SMALLEST_SIZE and sum(_widths(table, size)) > room:
        size -= 0.5
    widths, cell_style = _widths(table, size), _style(document, size).style_id
    grid = document.add_table(0, len(widths))
    for column, width in zip(grid.columns, widths, strict=True):
        column.width = Pt(width * min(1, room / sum(widths)))

    rows, sections = table.rows(), [*filter(None, (table.header, *table.sections))]
    ends = {sum(map(len, sections[: count + 1])) - 1 for count in range(len(sections))}
    for number, row in enumerate(rows):
        added, is_last = grid.add_row(), number == len(rows) - 1
        if number < len(table.header):  # repeated on each page
            added._tr.get_or_add_trPr().append(OxmlElement("w:tblHeader"))
        rules = {} if number else {"top": _THICK_RULE}
        if number in ends:
            rules["bottom"] = _THICK_RULE if is_last else _THIN_RULE
        for box, cell, alignment in zip(added.cells, row, table.alignments, strict=True):
            paragraph = box.paragraphs[0]
            paragraph.alignment = getattr(WD_ALIGN_PARAGRAPH, alignment.upper())
            paragraph.paragraph_format.keep_with_next = len(rows) <= _MOST_ROWS_KEPT_TOGETHER and not is_last
            paragraph._p.style = cell_style  # `paragraph.style` would search all the styles for each cell
            _fill(paragraph, cell)
            if rules:
                box._tc.get_or_add_tcPr().append(_borders(rules))

    for note in table.notes:
        document.add_paragraph(_storable(note), _style(document, size - 1))


def _style(document: Document, size: float) -> Any:
    from docx.enum.style import WD_STYLE_TYPE
    from docx.shared import Pt

    if (name := f"Table text {size:g} pt") not in document.styles:
        style = document.styles.add_style(name, WD_STYLE_TYPE.PARAGRAPH)
        style.base_style, style.font.size = document.styles["Normal"], Pt(size)
    return document.styles[name]


def _fill(paragraph: Paragraph, cell: TypesetCell) -> None:
    pieces = [_storable(cell.text)]  # on the line and raised, by turns
    if cell.is_number:
        marked = _POWER.sub(lambda match: f"\N{MULTIPLICATION SIGN}10^{int(match[1])}^", cell.text)
        pieces = marked.replace("-", "\N{MINUS SIGN}").replace("Inf", "\N{INFINITY}").split("^")
    for number, text in enumerate([*pieces, cell.stars]):
        if text:
            font = paragraph.add_run(text).font
            if number % 2:
                font.superscript = True


def _borders(rules: dict[str, float]) -> Any:
    """python-docx has no call for a cell's borders."""
    from docx.oxml import parse_xml
    from docx.oxml.ns import nsdecls

    edges = "".join(f'<w:{edge} w:val="single" w:sz="{round(8 * width)}"/>' for edge, width in rules.items())
    return parse_xml(f"<w:tcBorders {nsdecls('w')}>{edges}</w:tcBorders>")


def _storable(text: str) -> str:
    """Spell out the characters that XML cannot hold."""
    return _NOT_XML.sub(lambda match: f"\\u{ord(match[0]):04x}", escape_controls(text))
