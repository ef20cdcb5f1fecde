import datetime
import sys
from pathlib import Path

import polars as pl
import pytest

from linmod.errors import DataError
from linmod.sources import open_data
from linmod.sources.files import open_files, read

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
    assert open_data(read(path)).select({"dose": "dose"}).kinds == {"dose": "ordered"}
    for name in ("pair", "items"):
        with pytest.raises(DataError, match=name):
            seen(path, name)
    with pytest.raises(DataError, match="does not hold a data frame"):
        seen(DATA / "vector.rds")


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
