import datetime
import gzip
import io
import sys

import polars as pl
import pytest

from linmod import lm, lm_by
from linmod.data import open_data, spool
from linmod.data.files import describe_columns, open_files, read
from linmod.errors import DataError, LinmodError, LinmodWarning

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
@pytest.mark.parametrize("pack", [bytes, gzip.compress])
def test_standard_input(writer, pack, seen, monkeypatch):
    file = io.BytesIO()
    getattr(FRAME, f"write_{writer}")(file)
    monkeypatch.setattr(sys, "stdin", io.TextIOWrapper(io.BytesIO(pack(file.getvalue()))))
    monkeypatch.setattr(spool, "MEMORY_BYTES", 8)
    assert seen("-") == SEEN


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


@pytest.mark.parametrize("form", ["[{},{},{}]", "{}\n{}\n{}"])
def test_json_with_half_an_emoji(form, write, seen):
    text = form.format(r'{"g": "a\ud83d"}', '{"g": null}', r'{"g": "a\ud83d\ude00"}')
    assert seen(write(text, "a.json")) == {"g": [r"a\ud83d", None, "a\U0001f600"]}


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


def test_typed_copies_keep_text_and_codes_and_refuse_no_column(write):
    frame = pl.concat(open_files(write(MESSY.replace("y2", "y"))).copies(typed=True))
    assert frame["id"].to_list() == ["007", "008", "009"]
    assert frame["g"].to_list()[1:] == ["NA", "b"]
    assert frame["dose"].to_list() == ["1", "2", "3+"]
    assert frame["y.1"].to_list() == ["1", "2", "3"]
    assert frame["day"].dtype == pl.Date


def test_augment_shows_the_columns_as_the_model_read_them(write):
    model = lm("y ~ x + g", write("y,x,g\n1,01,a\n2,02, b\n4,03,NA\n3,04,a \n7,05,b\nNaN,06,a\n"))
    frame = model.augment().to_polars()
    assert frame["g"].to_list() == ["a", "b", None, "a", "b", "a"]
    assert frame["x"].to_list() == [1, 2, 3, 4, 5, 6]
    assert dict(lm("y ~ x + g", frame).coef()) == pytest.approx(dict(model.coef()))


def test_long_ids_keep_their_digits(write):
    ids = [str(10**22 * 3 + number) for number in (1, 2, 2)]
    path = write("y,id\n" + "".join(f"{y},{cell}\n" for y, cell in enumerate(ids)))
    for data in (path, read(path)):
        assert lm("y ~ factor(id)", data).augment()["id"].tolist() == ids
    assert list(lm("y ~ 0 + id", path).coef()) == ["id"]


def test_a_frame_from_read_has_the_same_dot_as_its_file(write):
    path = write('"",y,x,notes\n"1",1,0,\n"2",3,1,\n"5",5,2,\n"7",8,3,\n')
    frame = read(path)
    assert frame.columns == ["rownames", "y", "x", "notes"]
    assert type(frame) is pl.DataFrame
    for data in (path, frame.drop("notes")):
        assert dict(lm("y ~ .", data).coef()) == pytest.approx({"(Intercept)": 0.8, "x": 2.3})


@pytest.mark.parametrize(
    ("cells", "message"),
    [(["Aa", "aa"], "letter case"), (["1,234", "2,345"], "decimals or thousands")],
)
def test_read_warns_of_what_lm_refuses(cells, message, write):
    path = write("y;g\n" + "".join(f"{y};{cell}\n" for y, cell in enumerate(cells * 2)))
    with pytest.warns(LinmodWarning, match=message):
        frame = read(path)
    with pytest.raises(DataError, match=message):
        lm("y ~ g", path)
    for data in (path, frame):
        assert lm("y ~ factor(g)", data).df_residual == 2


@pytest.mark.parametrize("output", ["save", "report"])
def test_the_data_is_not_replaced_from_another_working_folder(output, write, monkeypatch, tmp_path):
    path = write(text := "y,x,g\n1,0,a\n3,1,a\n4,2,a\n", "inner/data.html")
    monkeypatch.chdir(path.parent)
    models = [lm("y ~ x", path.name), lm("y ~ x", [path.name] * 2), lm_by("y ~ x", "*.html", by="g")["a"]]
    monkeypatch.chdir(tmp_path)
    for model in models:
        with pytest.raises(LinmodError, match="is an input"):
            getattr(model, output)(path)
    assert path.read_text() == text


@pytest.mark.parametrize("text", ['[{"y": 1.234}, {"y": "2,5"}]', '{"y": 1.234}\n{"y": "2,5"}'])
def test_the_decimal_option_leaves_the_numbers_of_json_alone(text, write, seen):
    assert seen(write(text, "a.json"), decimal=",") == {"y": [1.234, 2.5]}


@pytest.mark.parametrize("top", ["Mite survey, Lac Geai\n", "Site:,Geai\nYear:,2024\nBy:,DB\n"])
def test_notes_above_a_blank_line(top, write, seen):
    names = ["y", "x"] if top.count("\n") == 1 else ["y", "x", "z"]
    rows = [names, *([str(row)] * len(names) for row in range(5))]
    assert seen(write(top + "\n" + "\n".join(map(",".join, rows)))) == {name: [0, 1, 2, 3, 4] for name in names}


@pytest.mark.parametrize("cell", ["31JAN2024:13:00:00", "January 31, 2024 at 1:00 PM", "Jan  31 2024 13:00"])
def test_more_spellings_of_a_time(cell, write):
    assert read(write(f"y;t\n1;{cell}\n"))["t"].to_list() == [datetime.datetime(2024, 1, 31, 13)]


@pytest.mark.parametrize(
    "cell", ["1 février 2024", "2024-01-31 10:00:00 EST", "Mon Jan  1 10:00:00 2024", "20240131T100000Z", "3-Jan"]
)
def test_a_date_that_cannot_be_read_is_no_factor_unasked(cell, write, seen):
    path = write(f"y;t\n1;{cell}\n")
    with pytest.raises(DataError, match=f'holds dates such as "{cell}" in row 1'):
        seen(path)
    assert seen(path, "t", factors=["t"]) == {"t": [cell]}


def test_utf_16_with_few_latin_letters(write, seen):
    assert seen(write(f"数\t名\n1\t{'森' * 200}\n".encode("utf-16"))) == {"数": [1], "名": ["森" * 200]}


def test_a_zip_archive(write):
    with pytest.raises(DataError, match="Unpack it"):
        open_files(write(b"PK\x03\x04", "data.zip"))


def test_describe_columns(write):
    found = describe_columns(open_files(write(MESSY)))
    assert found["name"] == ["id", "y", "g", "day", "dose", "none", "y2"]
    assert found["type"] == ["integer", "number", "text", "date", "unusable", "empty", "integer"]
    assert found["missing"] == [0, 1, 1, 1, 0, 3, 0]
    assert found["values"][:4] == ["7 to 9", "1.5 to 3", "a, b", "2024-01-13 to 2024-02-01"]
    assert '"3+" in row 3' in found["values"][4]
    assert describe_columns(open_data(FRAME))["values"] == ["0.1 to 3", "b, None", "FALSE, TRUE"]


def test_na_applies_to_stored_factors(tmp_path, seen):
    levels = ["low", "unknown", "high"]
    pl.DataFrame({"g": pl.Series(levels, dtype=pl.Enum(levels))}).write_parquet(tmp_path / "a.parquet")
    assert seen(tmp_path / "a.parquet", na="unknown") == {"g": ["low", None, "high"]}


def test_a_narrow_decimal256_in_an_arrow_file_matters_only_if_used(tmp_path, seen, capfd):
    pa, feather = pytest.importorskip("pyarrow"), pytest.importorskip("pyarrow.feather")
    table = pa.table({"d": pa.array([1, 2], pa.decimal256(10, 2)), "y": [1.5, 2.5]})
    feather.write_feather(table, tmp_path / "a.arrow")
    assert seen(tmp_path / "a.arrow", "y") == {"y": [1.5, 2.5]}
    with pytest.raises(DataError, match=r'"d".*decimal256'):
        seen(tmp_path / "a.arrow", "d")
    assert "panic" not in capfd.readouterr().err


def test_numbers_in_json_keep_their_spelling(write):
    text = '{"columns": [1, 2.50, "c"], "data": [[1.10, 7, [1.0]], [1E3, "x", true]]}'
    frame = pl.concat(open_files(write(text, "a.json")).copies(typed=False))
    assert frame.to_dict(as_series=False) == {"1": ["1.10", "1E3"], "2.50": ["7", "x"], "c": ['["1.0"]', "true"]}
