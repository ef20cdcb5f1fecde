import datetime
import gc
import io
import sys
import tempfile

import polars as pl
import pytest

from linmod import lm
from linmod.errors import DataError, LinmodWarning
from linmod.sources import open_data
from linmod.sources.files import describe_columns, open_files, read

pytestmark = pytest.mark.usefixtures("_both_ways")

FRAME = pl.DataFrame({"y": [0.1, None, 3.0], "g": ["None", "b", None], "ok": [True, False, None]})
SEEN = {"y": [0.1, None, 3], "g": ["None", "b", None], "ok": ["TRUE", "FALSE", None]}
MESSY = 'id,y,g,day,dose,none,y2\n007,"1,5", a,13/01/2024,1,,1\n008,?,NA,01/02/2024,2,,2\n009,3,b,,3+,,3\n'


@pytest.mark.parametrize(
    ("name", "writer"),
    [
        ("DATA.CSV", "csv"),
        ("a[1].csv", "csv"),
        ("text.xls", "csv"),
        ("a[1].PARQUET", "parquet"),
        ("no suffix", "parquet"),
        ("a.feather", "ipc"),
        ("a.arrows", "ipc_stream"),
        ("a.json", "json"),
        ("a.jsonl", "ndjson"),
    ],
)
def test_formats(name, writer, tmp_path, seen):
    getattr(FRAME, f"write_{writer}")(tmp_path / name)
    assert seen(tmp_path / name) == SEEN
    assert open_files(tmp_path / name).name == str(tmp_path / name)


@pytest.mark.parametrize("writer", ["parquet", "ipc", "json", "ndjson"])
def test_truncated_files(writer, write, seen):
    file = io.BytesIO()
    getattr(FRAME, f"write_{writer}")(file)
    with pytest.raises(DataError, match="cut short"):
        seen(write(file.getvalue()[:-9], "data"))


@pytest.mark.parametrize("writer", ["csv", "parquet", "ndjson"])
def test_standard_input(writer, seen, monkeypatch, tmp_path):
    file = io.BytesIO()
    getattr(FRAME, f"write_{writer}")(file)
    monkeypatch.setattr(sys, "stdin", io.TextIOWrapper(io.BytesIO(file.getvalue())))
    monkeypatch.setattr(tempfile, "tempdir", str(tmp_path))
    assert seen("-") == SEEN
    if any(tmp_path.iterdir()):
        gc.collect()
    assert not any(tmp_path.iterdir())


@pytest.mark.parametrize(
    "text",
    [
        '{"y": [1, "2.5"], "g": ["a", null]}',
        '{"count": 2, "data": [{"y": 1, "g": "a"}, {"y": 2.5}]}',
        '{"columns": ["y", "g"], "index": [0, 1], "data": [[1, "a"], [2.5, null]]}',
        '{"y": {"0": 1, "1": 2.5}, "g": {"0": "a", "1": null}}',
        '{"y": 1, "g": "a"}\n\n{"y": 2.5}\n',
    ],
)
def test_shapes_of_json(text, write, seen):
    assert seen(write(text, "a.json")) == {"y": [1, 2.5], "g": ["a", None]}


@pytest.mark.parametrize(
    ("text", "message"),
    [("[1, 2]", "one table"), ('{"y": [1], "x": [1, 2]}', "one table"), ('[{"y": 1, "y": 2}]', '"y" occurs twice')],
)
def test_json_that_is_no_table(text, message, write, seen):
    with pytest.raises(DataError, match=message):
        seen(write(text, "a.json"))


def test_text_in_a_file_with_types(tmp_path, seen):
    path = tmp_path / "a.parquet"
    columns = {"zip": ["01", "02", "03"], "land": ["NA", "ZA", ""], "y": ["1.5", "?", "2"], "bad": ["1", "2", "x"]}
    pl.DataFrame({**columns, "nested": [[1], [2], [3]]}).write_parquet(path)
    assert seen(path, "zip", "land", "y") == {"zip": columns["zip"], "land": ["NA", "ZA", None], "y": [1.5, None, 2]}
    with pytest.raises(DataError, match='"x" in row 3'):
        seen(path, "bad")
    with pytest.raises(DataError, match="nested"):
        seen(path, "nested")


def test_a_name_in_another_letter_case(write):
    assert list(lm("y ~ X", write("Y,x\n1,0\n3,1\n5,2\n8,3\n")).coef().values()) == pytest.approx([0.8, 2.3])


def test_markers_count_among_the_deleted_rows(write):
    summary = lm("y ~ x", write("y,x\n1,0\n?,7\n3,1\n4,#DIV/0!\n,\n5,2\n8,3\n")).summary()
    assert "(2 observations deleted due to missingness)" in str(summary)


def test_a_missing_file_suggests_its_neighbour(write):
    with pytest.raises(DataError, match=r"Did you mean .*mites\.csv"):
        open_files(write("y\n1\n", "mites.csv").with_name("mite.csv"))


def test_read(write):
    with pytest.warns(LinmodWarning, match=r'"3\+" in row 3'):
        frame = read(write(MESSY))
    assert frame.drop("none", "y2").to_dict(as_series=False) == {
        "id": [7, 8, 9],
        "y": [1.5, None, 3],
        "g": ["a", None, "b"],
        "day": [datetime.date(2024, 1, 13), datetime.date(2024, 2, 1), None],
        "dose": ["1", "2", "3+"],
    }
    with pytest.raises(DataError, match=r'"3\+" in row 3'):
        list(open_data(frame).select({"dose": "dose"}).map(id))


def test_frames_keep_text_and_codes_and_refuse_no_column(write):
    frame = pl.concat(open_files(write(MESSY.replace("y2", "y"))).frames())
    assert frame["id"].to_list() == ["007", "008", "009"]
    assert frame["g"].to_list()[1:] == ["NA", "b"]
    assert frame["dose"].to_list() == ["1", "2", "3+"]
    assert frame["y.1"].to_list() == ["1", "2", "3"]
    assert frame["day"].dtype == pl.Date


def test_describe_columns(write):
    found = describe_columns(open_files(write(MESSY)))
    assert found["name"] == ["id", "y", "g", "day", "dose", "none", "y2"]
    assert found["type"] == ["integer", "number", "text", "date", "unusable", "empty", "integer"]
    assert found["missing"] == [0, 1, 1, 1, 0, 3, 0]
    assert found["values"][:4] == ["7 to 9", "1.5 to 3", "a, b", "2024-01-13 to 2024-02-01"]
    assert '"3+" in row 3' in found["values"][4]
    assert describe_columns(open_data(FRAME))["values"] == ["0.1 to 3", "b, None", "FALSE, TRUE"]
