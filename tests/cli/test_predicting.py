"""`linmod predict`: what it copies, adds and writes."""

import csv
import datetime
import io
import json
from pathlib import Path

import numpy as np
import polars as pl
import pytest

from linmod import lm

NEW = 'id,x,version,note,when\n007,1.50,1.10,=1+1,26/02/2024\n008,-3,1.1,"a, b",27/02/2024\n+9,NA,2,-x,\n'


@pytest.fixture(autouse=True)
def model(folder):
    fitted = lm("y ~ x", {"x": [0, 1, 2, 3, 4], "y": [1, 4, 5, 6, 9]})  # y = 1.4 + 1.8 x
    fitted.save("model.json")
    Path("new.csv").write_text(NEW)
    return fitted


@pytest.fixture
def streamed(monkeypatch):
    """A file that is read and written in many pieces, of sizes that do not line up."""
    monkeypatch.setattr("linmod.data.files.content.SMALL_BYTES", 0)
    monkeypatch.setattr("linmod.cli.predicting._BATCH_ROWS", 701)
    Path("parts").mkdir()
    frame = pl.DataFrame({"x": np.arange(9000) / 8, "id": [f"{row:05}" for row in range(9000)]})
    for number, part in enumerate(frame.iter_slices(2500)):
        part.write_csv(f"parts/{number}.csv")
    return frame


def test_the_cells_of_a_text_file_stay_as_written(run):
    header, *rows = csv.reader(io.StringIO(run("predict", "model.json", "new.csv").out))
    assert header == ["id", "x", "version", "note", "when", "fit"]
    assert [row[:-1] for row in rows] == [
        ["007", "1.50", "1.10", "'=1+1", "26/02/2024"],
        ["008", "-3", "1.1", "a, b", "27/02/2024"],
        ["+9", "NA", "2", "'-x", ""],
    ]
    assert [float(row[-1]) for row in rows[:2]] == pytest.approx([4.1, -4.0])
    assert rows[2][-1] == ""


def test_parquet_and_json_have_types_and_unchanged_text(run):
    run("predict", "model.json", "new.csv", "-o", "out.PARQUET")
    written = pl.read_parquet("out.PARQUET")
    assert written.row(0) == ("007", 1.5, 1.1, "=1+1", datetime.date(2024, 2, 26), pytest.approx(4.1))
    rows = json.loads(run("predict", "model.json", "new.csv", "--format", "json").out, parse_constant=pytest.fail)
    assert (rows[0]["id"], rows[0]["note"], rows[1]["x"], rows[2]["fit"]) == ("007", "=1+1", -3, None)
    piped = run("predict", "model.json", "new.csv", "--format", "parquet").out.encode(errors="surrogateescape")
    assert pl.read_parquet(piped).equals(written)


@pytest.mark.parametrize(
    ("flags", "options"),
    [
        ("--se-fit", {"se_fit": True}),
        ("--interval confidence --level 0.5", {"interval": "confidence", "level": 0.5}),
        ("--interval prediction --weights version", {"interval": "prediction", "weights": "version"}),
    ],
)
def test_intervals(flags, options, model, run):
    run("predict", "model.json", "new.csv", "-o", "out.csv", *flags.split())
    expected = model.predict("new.csv", **options).to_polars().fill_nan(None)
    assert pl.read_csv("out.csv")[:, 5:].equals(expected)


def test_a_column_called_fit_is_kept(run):
    Path("new.csv").write_text("x,fit,upr.1\n0,slim,1\n")
    result = run("predict", "model.json", "new.csv", "--interval", "confidence")
    assert result.out.startswith("x,fit,upr.1,fit.2,lwr.2,upr.2,se_fit.2\n0,slim,1,1.")
    assert result.err.startswith("Warning: The data has a column 'fit' already")


@pytest.mark.parametrize("name", ["out.csv", "out.tsv", "out.parquet", "out.json", "out.jsonl"])
def test_batches_line_up(name, streamed, run, folder):
    run("predict", "model.json", "parts", "-o", name)
    if name.endswith("sv"):
        written = pl.read_csv(name, separator="," if "csv" in name else "\t", schema_overrides={"id": pl.String})
    else:
        written = {"out.parquet": pl.read_parquet, "out.json": pl.read_json, "out.jsonl": pl.read_ndjson}[name](name)
    assert written.drop("fit").equals(streamed)
    np.testing.assert_allclose(written["fit"], 1.4 + 1.8 * streamed["x"].to_numpy(), rtol=1e-13)
    assert not list(folder.glob(".*"))


@pytest.mark.parametrize("form", ["text", "markdown", "latex"])
def test_tables_for_people(form, run, monkeypatch):
    monkeypatch.setattr("linmod.cli.exporting._PAGE_ROWS", 2)
    first, second = run("predict", "model.json", "new.csv", "--format", form).out.split("\n\n")
    assert all(text in first for text in ("version", "007", "1.10", "4.1"))
    assert all(text in second for text in ("version", "+9"))


def test_typed_columns_pass_through_parquet(run):
    frame = pl.DataFrame({"x": pl.Series([1, 2], dtype=pl.Int8), "tags": [["a"], []], "raw": [b"\xff", b""]})
    frame = frame.with_columns(size=pl.Series(["s", "l"], dtype=pl.Enum(["s", "l"])), lag=datetime.timedelta(hours=1))
    frame.write_parquet("new.parquet")
    run("predict", "model.json", "new.parquet", "-o", "out.parquet")
    assert pl.read_parquet("out.parquet").drop("fit").schema == frame.schema
    assert pl.read_parquet("out.parquet").drop("fit").equals(frame)
    assert "Column 'tags'" in run("predict", "model.json", "new.parquet", status=1).err
    frame.drop("tags", "raw").write_parquet("new.parquet")
    assert "\n1,s,3600.0,3." in run("predict", "model.json", "new.parquet").out


@pytest.mark.parametrize("name", ["out.csv", "out.parquet"])
def test_a_late_error_leaves_the_old_file(name, streamed, run, folder):
    Path("parts/9.csv").write_text("x,id\n1,a\nabout 2,b\n")
    Path(name).write_text("old")
    assert "about 2" in run("predict", "model.json", "parts", "-o", name, status=1).err
    assert Path(name).read_text() == "old"
    assert not list(folder.glob(".*"))


@pytest.mark.parametrize(
    ("data", "output"), [("new.csv", "new.csv"), ("new.csv", "model.json"), ("parts", "parts/1.csv")]
)
def test_the_output_is_never_an_input(data, output, streamed, run):
    before = Path(output).read_bytes()
    assert "is an input" in run("predict", "model.json", data, "-o", output, status=1).err
    assert Path(output).read_bytes() == before


def test_rows_that_cannot_be_predicted_are_counted_once(streamed, run):
    lm("y ~ x + I(x^2)", {"x": [0, 1, 0, 1], "y": [1, 2, 3, 5]}).save("model.json")
    assert run("predict", "model.json", "parts").err.splitlines() == [
        "Warning: The model is rank-deficient and cannot predict 8,998 of these rows, so they are NaN."
    ]


def test_a_model_without_predictors(streamed, run):
    lm("y ~ 1", {"y": [1, 2, 6]}).save("model.json")
    assert pl.read_csv(run("predict", "model.json", "parts").out.encode())["fit"].to_list() == [3.0] * 9000


def test_bad_input(run):
    assert "The model needs 'x'" in run("predict", "model.json", "mites.csv", status=1).err
    assert "give --format" in run("predict", "model.json", "new.csv", "-o", "out.xlsx", status=1).err
    assert "--interval prediction" in run("predict", "model.json", "new.csv", "--weights", "x", status=2).err
