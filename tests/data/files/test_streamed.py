"""At the real sizes of blocks and batches."""

import os

import numpy as np
import polars as pl
import pytest

from linmod.data.files import content, open_files
from linmod.errors import DataError

EARLY = 899_999


@pytest.fixture(scope="module")
def large(tmp_path_factory):
    path = tmp_path_factory.mktemp("large") / "large.csv"
    rows = "decimal,gap,stray,level,accent,zone\n" + "1,2,3000,Hummock,pre,7\n" * EARLY + "1.5,?,<0.5,hummock,pré,7a\n"
    path.write_bytes(rows.encode("cp1252"))
    return path


def total(path, name):
    source = open_files(path).select({"x": name})
    assert not source.in_memory
    return sum(source.map(lambda batch: np.nansum(batch.columns["x"])))


def test_a_decimal_and_a_missing_value_on_row_900_000(large):
    assert total(large, "decimal") == EARLY + 1.5
    assert total(large, "gap") == 2 * EARLY


def test_a_stray_cell_on_row_900_000(large):
    with pytest.raises(DataError, match=r'"<0.5" in row 900000 of'):
        total(large, "stray")


def test_levels_on_row_900_000(large):
    def levels(name, factors=()):
        source = open_files(large).select({"x": name}, factors)
        return source.reduce(lambda batch: set(batch.columns["x"].levels), set.union)

    assert levels("accent") == {"pre", "pré"}
    assert levels("zone", ["x"]) == {"7", "7a"}
    with pytest.raises(DataError, match='"hummock" in row 900000 of'):
        levels("level")


@pytest.mark.parametrize("name", ["data.csv", "data.parquet"])
@pytest.mark.parametrize("change", ["rewrite", "remove"])
def test_a_file_that_changes_between_passes(name, change, tmp_path, monkeypatch):
    monkeypatch.setattr(content, "SMALL_BYTES", 0)
    path = tmp_path / name

    def save(value):
        getattr(pl.DataFrame({"x": np.full(200_000, value)}), f"write_{path.suffix[1:]}")(path)

    save(1)
    os.utime(path, (0, 0))
    source = open_files(path).select({"x": "x"})
    assert sum(source.map(lambda batch: batch.rows)) == 200_000
    save(2) if change == "rewrite" else path.unlink()
    with pytest.raises(DataError, match=f"{name} changed"):
        list(source.map(lambda batch: batch.rows))


def test_a_small_file_is_read_once(write):
    path = write("x\n1\n2\n")
    dataset = open_files(path)
    path.unlink()
    source = dataset.select({"x": "x"})
    assert source.in_memory
    assert source.sample().columns["x"].tolist() == [1, 2]
