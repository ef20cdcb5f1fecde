import datetime
import io
import json
import zipfile
from contextlib import contextmanager
from pathlib import Path

import pytest

from linmod.data.files import read
from linmod.errors import DataError, LinmodWarning

DATA = Path(__file__).parent / "data"


@pytest.fixture
def workbook(tmp_path):
    xlsxwriter = pytest.importorskip("xlsxwriter")

    def workbook(corner=(0, 0), **sheets):
        with xlsxwriter.Workbook(tmp_path / "book.XLSX", {"default_date_format": "dd/mm/yyyy hh:mm"}) as book:
            for name, rows in sheets.items():
                sheet = book.add_worksheet(name)
                for row, cells in enumerate(rows, corner[0]):
                    for column, cell in enumerate(cells, corner[1]):
                        if cell == "#DIV/0!":
                            sheet.write_formula(row, column, "=1/0", None, cell)
                        else:
                            sheet.write(row, column, cell)
        return tmp_path / "book.XLSX"

    return workbook


def test_cells_keep_their_values(workbook):
    day, noon = datetime.date(2024, 2, 1), datetime.datetime(2024, 2, 1, 12)
    rows = [
        ["Survey"],
        [],
        ["y", "g", "day", "at", "ok", 2024],
        [1.234567890123456e-12, "None", day, noon, True, 1],
        [],
        ["#DIV/0!", " b ", "NA", day, False, "2"],
        [1 / 3, "NA", day, None, None, 3],
    ]
    assert read(workbook((2, 3), data=rows)).to_dict(as_series=False) == {
        "y": [1.234567890123456e-12, None, 1 / 3],
        "g": ["None", "b", None],
        "day": [day, None, day],
        "at": [noon, datetime.datetime(2024, 2, 1), None],
        "ok": [True, False, None],
        "2024": [1, 2, 3],
    }


def test_a_late_stray_cell(workbook, seen):
    with pytest.raises(DataError, match=r'"<0.5" in row 1501'):
        seen(workbook(data=[["y"], *[[1.5]] * 1500, ["<0.5"]]))


def test_choosing_a_sheet(workbook, seen):
    path = workbook(blank=[], notes=[["About"], ["these data"]], first=[["y", "x"], [1, 2]], second=[["z"], [3]])
    assert seen(path) == {"y": [1], "x": [2]}
    assert seen(path, sheet="Second") == seen(path, sheet=4) == seen(path, sheet="4") == {"z": [3]}
    with pytest.raises(DataError, match=r'no sheet "third".*"first", "second"'):
        seen(path, sheet="third")
    with pytest.raises(DataError, match="is empty"):
        seen(path, sheet="blank")


def test_skip_counts_from_the_top_of_the_sheet(workbook, seen):
    assert seen(workbook((2, 0), data=[["a", "b"], ["y", "x"], [1, 2]]), skip=3) == {"y": [1], "x": [2]}


def test_truncated_workbook(workbook, write, seen):
    with pytest.raises(DataError, match="cut short"):
        seen(write(workbook(data=[["y"], [1]]).read_bytes()[:-200], "cut.xlsx"))


def test_open_document():
    rows = read(DATA / "sheet.ods").rows()
    assert rows == [(1.5, "a", datetime.date(2024, 1, 31)), (2, "None", datetime.date(2024, 2, 1))]


def test_the_decimal_option_concerns_only_cells_of_text(tmp_path, seen):
    with pytest.importorskip("xlsxwriter").Workbook(tmp_path / "a.xlsx") as book:
        book.add_worksheet().write_column(0, 0, ["y", 1.234, "2,5", "1.234", 1.5e-12])
    assert seen(tmp_path / "a.xlsx", decimal=",") == {"y": [1.234, 2.5, 1234, 1.5e-12]}


@pytest.fixture
def edited(tmp_path):
    """A workbook whose one sheet a test fills in by itself."""

    @contextmanager
    def edited():
        with pytest.importorskip("xlsxwriter").Workbook(tmp_path / "a.xlsx") as book:
            yield book, book.add_worksheet()

    return edited


def test_a_table_s_totals_row_is_not_data(edited, tmp_path, seen):
    columns = [{"header": "x", "total_function": "max", "total_value": 4}, {"header": "y", "total_function": "average"}]
    with edited() as (book, sheet):
        sheet.add_table("B3:C6", {"data": [[1, 2], [4, 8]], "columns": columns, "total_row": True})
        other = book.add_worksheet("other")
        other.add_table("B3:C5", {"data": [[1, 2], [4, 8]], "columns": [{"header": "x"}, {"header": "y"}]})
        other.write_row("B6", [7, 1])
    with pytest.warns(LinmodWarning, match="totals in row 6"):
        assert seen(tmp_path / "a.xlsx") == {"x": [1, 4], "y": [2, 8]}
    assert seen(tmp_path / "a.xlsx", sheet="other") == {"x": [1, 4, 7], "y": [2, 8, 1]}


def test_merged_cells_hold_their_value_in_every_row(edited, tmp_path, seen):
    with edited() as (_, sheet):
        for cells, value in {"B1:C1": "Title", "B2:B3": "g", "C2:C3": "y", "B4:B5": "a", "B7:B9": "b"}.items():
            sheet.merge_range(cells, value)
        sheet.write_column("C4", [1, 2, 9, 4, 5, 6])
    assert seen(tmp_path / "a.xlsx") == {"g": ["a", "a", None, "b", "b", "b"], "y": [1, 2, 9, 4, 5, 6]}


def test_merged_cells_in_open_document(seen):
    assert seen(DATA / "merged.ods") == {"y": [1, 2, 9, 4], "g": ["a", "a", None, "b"]}


@pytest.mark.parametrize(
    ("style", "seconds"),
    [("[h]:mm", [1, 5400, 200000]), ("mm:ss.0", [0, 61.5, 90000, 172800])],
)
def test_durations_are_seconds(style, seconds, edited, tmp_path, seen):
    with edited() as (book, sheet):
        sheet.write_column(0, 0, ["t", *(value / 86400 for value in seconds)], book.add_format({"num_format": style}))
    assert seen(tmp_path / "a.xlsx") == {"t": seconds}


@pytest.mark.usefixtures("_both_ways")
@pytest.mark.parametrize("form", ["xlsx", "json", "jsonl"])
def test_stored_numbers_beside_a_typed_one(form, workbook, write, seen):
    def save(*values):
        if form == "xlsx":
            return workbook(data=[["x"], *([value] for value in values)])
        records = [json.dumps({"x": value}) for value in values]
        return write("\n".join(records) if form == "jsonl" else f"[{','.join(records)}]", f"a.{form}")

    for stored in (1.125, 1.5, 3):
        path = save(stored, -3.125, "2,125")
        with pytest.raises(DataError, match=r'"2,125" in row 3.*`decimal`'):
            seen(path)
        assert seen(path, decimal=",") == {"x": [stored, -3.125, 2.125]}
        assert seen(path, decimal=".") == {"x": [stored, -3.125, 2125]}
    assert seen(save(1.125, 1.5e-12, "2,5")) == {"x": [1.125, 1.5e-12, 2.5]}
    assert seen(save(1.125, 0.1, "1,234.5")) == {"x": [1.125, 0.1, 1234.5]}


def test_a_workbook_that_fails_its_checksum(workbook, write, seen):
    copy = io.BytesIO()
    with zipfile.ZipFile(workbook(data=[["y"], [17]])) as packed, zipfile.ZipFile(copy, "w") as stored:
        for name in packed.namelist():
            stored.writestr(name, packed.read(name))
    assert seen(write(copy.getvalue(), "a.xlsx")) == {"y": [17]}
    with pytest.raises(DataError, match=r"damaged.*checksum"):
        seen(write(copy.getvalue().replace(b">17<", b">57<"), "b.xlsx"))


def test_old_workbook_with_16_bit_strings(seen):
    assert seen(DATA / "wide_strings.xls") == {"wt": [1, 2, 3, 4, 5, 6, 7, 8], "mpg": [2, 3, 7, 6, 11, 10, 15, 17]}


def test_names_and_rows(workbook, seen):
    path = workbook((1, 1), data=[[1, "a"], [2, "b"], [5, "c"]])
    assert seen(path, names=["y", "g"], rows=2) == {"y": [1, 2], "g": ["a", "b"]}
