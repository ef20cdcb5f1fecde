"""The cells of a table, read back from each format as another program would read them."""

from xml.etree import ElementTree

import pytest


def html_cells(html):
    return [["".join(cell.itertext()) for cell in row] for row in ElementTree.fromstring(html).iter("tr")]


def word_cells(path):
    """The rows of every table in the document."""
    tables = pytest.importorskip("docx").Document(str(path)).tables
    return [[cell.text for cell in row.cells] for table in tables for row in table.rows]


def word_paragraphs(path):
    return [each.text for each in pytest.importorskip("docx").Document(str(path)).paragraphs if each.text]
