import datetime
from pathlib import Path

import pytest

from linmod.errors import DataError
from linmod.sources.files import read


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
    rows = read(Path(__file__).parent / "data" / "sheet.ods").rows()
    assert rows == [(1.5, "a", datetime.date(2024, 1, 31)), (2, "None", datetime.date(2024, 2, 1))]


def test_the_decimal_option_concerns_only_cells_of_text(tmp_path, seen):
    with pytest.importorskip("xlsxwriter").Workbook(tmp_path / "a.xlsx") as book:
        book.add_worksheet().write_column(0, 0, ["y", 1.234, "2,5", "1.234", 1.5e-12])
    assert seen(tmp_path / "a.xlsx", decimal=",") == {"y": [1.234, 2.5, 1234, 1.5e-12]}
