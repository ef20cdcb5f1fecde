import datetime
import sys
from pathlib import Path

import polars as pl
import pytest

from linmod import lm
from linmod.data.batch import labels_of, zone_of
from linmod.data.files import open_files, read
from linmod.data.files.describe import describe_columns
from linmod.errors import DataError
from linmod.inference.row_names import row_names

DATA = Path(__file__).parent / "data"  # written by tests/references/files.R


def factor(path, name):
    return open_files(path).select({name: name}).sample().columns[name]


def test_rds(seen):
    pytest.importorskip("rdata")
    path = DATA / "frame.rds"
    noon = datetime.datetime(2024, 1, 31, 11, tzinfo=datetime.UTC).timestamp()
    expected = {
        "y": [1.5, None, 3.25, 4],
        "n": [1, 2, None, 4],
        "dose": ["low", "high", None, "mid"],
        "note": ["forêt", None, "NA", "x"],
        "ok": ["TRUE", None, "FALSE", "TRUE"],
        "day": [19753, 19754, None, 19756],
        "at": [noon, noon + 0.5, noon + 60, None],
        "wait": [3600, 7200, None, 1800],
        "z": [-1.5, -0.5, 0.5, 1.5],
        "answer": ["no", "yes", "no", None],
    }
    assert seen(path, *expected) == expected
    dose, site = factor(path, "dose"), factor(path, "site")
    assert (dose.levels, dose.order, dose.ordered) == (("low", "mid", "high"), "declared", True)
    assert (site.levels, site.order, site.ordered) == (("b", "a"), "declared", False)
    assert zone_of(open_files(path).select({"at": "at"}).kinds["at"]) == "Etc/GMT-1"
    assert labels_of(open_files(path).select({"answer": "answer"}).kinds["answer"]) == {"yes": 1, "no": 2}
    for name in ("pair", "items"):
        with pytest.raises(DataError, match=name):
            seen(path, name)
    with pytest.raises(DataError, match="does not hold a data frame"):
        seen(DATA / "vector.rds")


def test_compact_and_unusual_r_vectors(seen):
    pytest.importorskip("rdata")
    expected = {  # as dput() shows them
        "falling": [4, 3, 2, 1],
        "counted": ["1", None, "100000", "-3"],
        "kept": ["a", "NA", "b", "a"],
    }
    assert seen(DATA / "odd.rds", *expected) == expected
    (cells,) = open_files(DATA / "odd.rds").copies(typed=False)
    assert cells["spelt"].to_list() == ["0.3", "1e+05", None, "0.333333333333333"]
    with pytest.raises(DataError, match='2 columns named "twice"'):
        seen(DATA / "odd.rds", "twice")


def test_row_names_of_an_r_frame_name_the_rows_and_are_no_predictor():
    pytest.importorskip("rdata")
    frame = read(DATA / "named.rds")
    assert frame.columns == ["rownames", "x", "y"]
    for data in (frame, DATA / "named.rds"):
        model = lm("y ~ .", data)
        assert list(model.coef().keys()) == ["(Intercept)", "x"]
        assert row_names(model._fit, [3, 0]) == ["oak", "ash"]


def test_rdata_with_one_data_frame(seen):
    pytest.importorskip("rdata")
    assert seen(DATA / "one.RData") == {"x": [1, 2], "g": ["b", "a"]}
    with pytest.raises(DataError, match="data frames one, other"):
        seen(DATA / "two.RData")


@pytest.mark.parametrize(
    ("suffix", "display", "stored", "expected"),
    [
        ("dta", "%td", 21915, datetime.date(2020, 1, 1)),
        ("dta", "%tdDD/NN/CCYY", -1, datetime.date(1959, 12, 31)),
        ("dta", "%-tdMon_dd,_CCYY", 21915, datetime.date(2020, 1, 1)),
        ("dta", "%dD_m_Y", 21915, datetime.date(2020, 1, 1)),
        ("dta", "%tcCCYY-NN-DD_HH:MM", 21915 * 864e5 + 1, datetime.datetime(2020, 1, 1, microsecond=1000)),
        ("dta", "%tC", 21915 * 864e5 + 27_000, datetime.datetime(2020, 1, 1)),
        ("dta", "%tcHH:MM:SS", 9e7, datetime.timedelta(hours=25)),
        ("dta", "%tm", 720, 720),
        ("dta", "%10.0g", 720, 720),
        ("sav", "DTIME11", 9e4, datetime.timedelta(hours=25)),
        ("sav", "TIME8", -9e4, datetime.timedelta(hours=-25)),
        ("sav", "ADATE10", 86400, datetime.date(1582, 10, 15)),
        ("sav", "MOYR8", 13797216000, datetime.date(2020, 1, 1)),
        ("sav", "DATETIME22.2", 13797216000.25, datetime.datetime(2020, 1, 1, microsecond=250_000)),
        ("xport", "TIME8.", 9e4, datetime.timedelta(hours=25)),
        ("xport", "YYMMDD10.", 21915, datetime.date(2020, 1, 1)),
        ("xport", "DATETIME20.", 21915 * 86400, datetime.datetime(2020, 1, 1)),
    ],
)
def test_display_formats_of_times(suffix, display, stored, expected, tmp_path):
    pyreadstat = pytest.importorskip("pyreadstat")
    path = tmp_path / f"times.{suffix.replace('xport', 'xpt')}"
    frame = pl.DataFrame({"t": [float(stored), None], "y": [1.0, 2.0]})
    getattr(pyreadstat, f"write_{suffix}")(frame, str(path), variable_format={"t": display})
    assert read(path)["t"].to_list() == [expected, None]


def test_columns_shows_labels_and_far_dates(tmp_path):
    pyreadstat = pytest.importorskip("pyreadstat")
    frame = pl.DataFrame({"smoker": [0.0, 1.0], "income": [-9.0, 30.0], "t": [13797216000.0, 3e12]})
    labels = {"smoker": {0: "no", 1: "yes"}, "income": {-9: "refused"}}
    pyreadstat.write_sav(frame, str(tmp_path / "a.sav"), variable_value_labels=labels, variable_format={"t": "DATE11"})
    smoker, income, t = describe_columns(open_files(tmp_path / "a.sav"))["values"]
    assert (smoker, income) == ("«0» no, «1» yes", '-9 to 30, with -9 "refused"')
    assert t.startswith("2020-01-01 to ")
    assert "96648-" in t  # 3e12 seconds are 95,066 years


@pytest.mark.parametrize("suffix", ["dta", "sav"])
def test_value_labels_become_levels_in_code_order(suffix, tmp_path, seen, write):
    pyreadstat = pytest.importorskip("pyreadstat")
    path = tmp_path / f"survey.{suffix}"
    frame = pl.DataFrame({"rank": [10.0, 2.0, None], "age": [31.0, 45.0, 0.0], "day": [datetime.date(1970, 1, 3)] * 3})
    labels = {"rank": {10: "high", 2: "low", 5: "mid"}, "age": {0: "newborn"}}
    getattr(pyreadstat, f"write_{suffix}")(frame, str(path), variable_value_labels=labels)
    assert seen(path) == {"rank": ["high", "low", None], "age": [31, 45, 0], "day": [2, 2, 2]}
    assert factor(path, "rank").levels == ("low", "mid", "high")
    with pytest.raises(DataError, match="cut short"):
        seen(write(path.read_bytes()[:200], f"cut.{suffix}"))


def test_sas_transport(tmp_path, seen):
    pyreadstat = pytest.importorskip("pyreadstat")
    pyreadstat.write_xport(pl.DataFrame({"y": [1.5, None], "g": ["a", "b"]}), str(tmp_path / "a.xpt"))
    assert seen(tmp_path / "a.xpt") == {"y": [1.5, None], "g": ["a", "b"]}


def test_without_the_extra(monkeypatch):
    monkeypatch.setitem(sys.modules, "rdata", None)
    with pytest.raises(DataError, match=r'pip install "\.\[formats\]"'):
        open_files(DATA / "frame.rds")


@pytest.mark.parametrize("na", [-9, "refused"])
def test_na_names_a_labelled_value_by_its_code_or_its_label(na, tmp_path, seen):
    pyreadstat = pytest.importorskip("pyreadstat")
    labels = {"smoker": {1: "yes", 2: "no", -9: "refused"}, "age": {-9: "refused"}, "sex": {"-9": "refused"}}
    frame = pl.DataFrame({"smoker": [1.0, -9.0, 2.0], "age": [30.0, 41.0, -9.0], "sex": ["-9", "f", "m"]})
    pyreadstat.write_sav(frame, str(tmp_path / "a.sav"), variable_value_labels=labels)
    expected = {"smoker": ["yes", None, "no"], "age": [30, 41, None], "sex": [None, "f", "m"]}
    assert seen(tmp_path / "a.sav", na=na) == expected
