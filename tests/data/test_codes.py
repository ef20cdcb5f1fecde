import numpy as np
import polars as pl
import pytest
from support.source_reading import plain

from linmod.data import codes


@pytest.mark.parametrize(("rows", "levels"), [(9, 3), (2000, 50), (70_000, 1), (70_000, 1500), (70_000, 60_000)])
@pytest.mark.parametrize("dtype", [pl.String, pl.Categorical(pl.Categories.random())], ids=["string", "categorical"])
def test_encoding_is_exact(rows, levels, dtype):
    values = [f"a level with a long name {code}" for code in np.random.default_rng(0).integers(levels, size=rows)]
    values[-4:] = ["rare", None, "", "rare"]
    series = pl.Series(values, dtype=dtype)
    factor = codes.encode_series(series[:5].append(series[5:]))
    assert plain(factor) == [value or None for value in values]
    assert sorted(factor.levels) == sorted(set(filter(None, values)))
    assert series.to_list() == values


def test_colliding_hashes_change_nothing(monkeypatch):
    monkeypatch.setattr(codes, "_SLOTS", 2)
    values = ["a", "b", None, "c", "d"] * 2000
    assert plain(codes.encode_series(pl.Series(values))) == values


@pytest.mark.parametrize("rows", [1000, 10_000])
def test_nothing_but_nulls(rows):
    factor = codes.encode_series(pl.Series([None] * rows, dtype=pl.String))
    assert (factor.levels, set(factor.codes)) == ((), {-1})


def test_the_global_categories_are_left_alone():
    held = pl.Series(["kept"], dtype=pl.Categorical)
    codes.encode_series(pl.Series(["never global"] * 20_000))
    assert "never global" not in held.dtype.categories.to_series()
