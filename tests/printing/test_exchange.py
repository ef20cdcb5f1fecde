import csv
import datetime as dt
import io
import json

import numpy as np
import polars as pl
import pytest

from linmod.printing import Table

NOON = dt.datetime(2024, 2, 26, 12)


@pytest.fixture
def table():
    return Table(
        {
            "name": ("forêt", None),
            "x": np.array([0.1 + 0.2, np.nan]),
            "n": np.array([1, -2]),
            "flag": np.array([True, False]),
            "day": np.array([NOON.date(), None], "datetime64[D]"),
            "at": np.array([NOON, None], "datetime64[ns]"),
            "took": np.array([90, None], "timedelta64[s]"),
        }
    )


def test_json_keeps_every_digit_and_has_null_for_what_it_cannot_hold(table):
    first, second = (list(row.values()) for row in json.loads(table.to_json()))
    assert first == ["forêt", 0.1 + 0.2, 1, True, "2024-02-26", "2024-02-26T12:00:00", 90]
    assert second == [None, None, -2, False, None, None, None]
    assert json.loads(Table({"t": [np.inf], "f": ("=1+1",)}).to_json()) == [{"t": None, "f": "=1+1"}]


def test_csv_keeps_every_digit(table):
    assert table.to_csv().split("\n") == [
        "name,x,n,flag,day,at,took",
        "forêt,0.30000000000000004,1,TRUE,2024-02-26,2024-02-26 12:00:00,0:01:30",
        ",,-2,FALSE,,,",
        "",
    ]


def test_csv_text_stays_text():
    text = Table({"=head": ("=1+1", 'a,"b"', "a\r=b", "a\nb", None)}).to_csv()
    cells = [cell for (cell,) in csv.reader(io.StringIO(text, newline=""))]
    assert cells == ["'=head", "'=1+1", 'a,"b"', "a\r=b", "a\nb", ""]


def test_polars_keeps_types(table):
    frame = table.to_polars()
    assert frame.row(0) == ("forêt", 0.1 + 0.2, 1, True, NOON.date(), NOON, dt.timedelta(seconds=90))
    assert frame.drop("x").row(1) == (None, -2, False, None, None, None)


def test_a_polars_column_comes_back_as_it_was():
    frame = pl.DataFrame(
        {
            "shrub": pl.Series(["None", None], dtype=pl.Enum(["None", "Few"])),
            "count": [2**60 + 1, None],
            "at": pl.Series([NOON, None]).dt.replace_time_zone("Europe/Paris"),
        }
    )
    table = Table(frame.to_dict())
    assert table.to_polars().schema == frame.schema
    assert table.to_polars().equals(frame)
    assert table.rows() == frame.to_dicts()
    assert "2024-02-26 12:00:00+01:00" in str(table)
    assert table.to_csv().split("\n")[1] == f"None,{2**60 + 1},2024-02-26 12:00:00+01:00"


def test_pandas_gets_a_copy(table):
    pytest.importorskip("pandas")
    frame = table.to_pandas()
    assert list(frame.columns) == table.columns
    assert frame.loc[0, "at"] == NOON
    frame.loc[0, "x"] = 9
    assert table["x"][0] == 0.1 + 0.2


def test_arrow_stream(table):
    pa = pytest.importorskip("pyarrow")
    assert pa.table(table).to_pylist()[0] == table.rows()[0]


def test_numbers_of_every_size_are_written_as_python_writes_them():
    values = (np.random.default_rng(0).normal(size=(20, 1)) * 10.0 ** np.arange(-20, 21)).ravel().tolist()
    values += [0.0, -0.0, 1e-4, 1e16, 5e-324, 2.0**53]
    assert Table({"x": values}).to_csv().split() == ["x", *map(repr, values)]


@pytest.mark.parametrize("indent", [None, 0, 2])
def test_json_is_laid_out_as_by_the_standard_library(indent):
    columns = {"5%": [1e-7, 2.5], 'a "b"': ["%s", "é\n"], "n": [1, None], "flag": [True, False], "list": [[1, 2], []]}
    table = Table({name: pl.Series(values) for name, values in columns.items()})
    rows = [dict(zip(columns, row, strict=True)) for row in zip(*columns.values(), strict=True)]
    assert table.to_json(indent=indent) == json.dumps(rows, indent=indent, ensure_ascii=False)
