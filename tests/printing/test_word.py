import sys

import numpy as np
import pytest
from support.table_reading import word_cells, word_paragraphs

from linmod import LinmodError, Table

docx = pytest.importorskip("docx")


@pytest.fixture
def path(tmp_path):
    return tmp_path / "table.docx"


def test_text_stays_text(path):
    names = ["<w:br/>", "a & b", "x^2", "1e-05", "水", "two\nlines"]
    Table({"<b>": [*names, "bell\a", "\ud800"]}, heading="<i>", notes=["&amp;"]).to_docx(path)
    assert word_cells(path) == [[name] for name in ("<b>", *names, r"bell\a", r"\ud800")]
    assert word_paragraphs(path) == ["<i>", "&amp;"]


def test_numbers_have_minus_signs_and_raised_powers(path):
    Table({"x": [-1.5e-9, 2.0, -np.inf, np.nan]}).to_docx(path, digits=2)
    assert word_cells(path) == [["x"], ["−1.5×10−9"], ["2.0"], ["−∞"], ["NA"]]
    runs = docx.Document(str(path)).tables[0].cell(1, 0).paragraphs[0].runs
    assert [run.text for run in runs if run.font.superscript] == ["−9"]


@pytest.mark.parametrize(("columns", "turned"), [(3, False), (14, True), (40, True)])
def test_a_table_fits_between_the_margins(path, columns, turned):
    Table({f"column {number}": [1.5] for number in range(columns)}).to_docx(path)
    document = docx.Document(str(path))
    page = document.sections[0]
    assert (page.page_width > page.page_height) == turned
    room = page.page_width - page.left_margin - page.right_margin
    assert sum(column.width for column in document.tables[0].columns) <= room * 1.001


def test_a_failed_write_leaves_the_old_file(path, monkeypatch):
    def fail(_document, name):
        type(path)(name).write_text("half")
        raise OSError(28, "No space left on device")

    path.write_text("old")
    monkeypatch.setattr("docx.document.Document.save", fail)
    with pytest.raises(LinmodError, match="No space"):
        Table({"x": [1]}).to_docx(path)
    assert [(each.name, each.read_text()) for each in path.parent.iterdir()] == [(path.name, "old")]


@pytest.mark.parametrize("columns", [{}, {str(number): [1] for number in range(64)}, {"x": np.arange(100_000)}])
def test_sizes_that_word_cannot_hold(path, columns):
    with pytest.raises(LinmodError, match="CSV"):
        Table(columns).to_docx(path)


def test_the_missing_extra_is_named(path, monkeypatch):
    monkeypatch.setitem(sys.modules, "docx", None)
    with pytest.raises(LinmodError, match=r"\[word\]"):
        Table({"x": [1]}).to_docx(path)
