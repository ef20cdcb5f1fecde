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


@pytest.mark.parametrize(
    "values",
    [
        np.array([5, -3, 5, 0]),
        np.array([-128, 127] * 20, np.int8),
        np.array([2**63 - 1, -(2**63), 0]),
        np.array([2**63 - 1, 2**63 - 2]),
        np.array([2**64 - 1, 2**64 - 2, 1], np.uint64),
        np.array([2.0, 0.5, np.inf, 2.0]),
        np.array([3.0, -1.0, 3.0], np.float32),
        np.array([], int),
    ],
)
def test_numbers_are_coded_exactly(values):
    expected = sorted(set(values.tolist()))
    for distinct, positions in (codes.encode_numbers(values), codes.encode_present(values)):
        assert np.array(distinct, values.dtype).tolist() == expected
        assert [expected[position] for position in positions] == values.tolist()
    groups, bound = codes.grouping_codes(values)
    assert all(0 <= group < bound for group in groups)
    assert np.array_equal(groups[:, None] == groups, values[:, None] == values)


def test_nan_has_no_code():
    distinct, positions = codes.encode_present(np.array([4.0, np.nan, 2.0]))
    assert (distinct, positions.tolist()) == ([2, 4], [1, -1, 0])


@pytest.mark.parametrize("others", [0, 50, 50_000])
def test_a_categorical_is_encoded_alike_however_its_categories_are_numbered(others):
    """The checksums rely on it, since the threads that read a file number the categories in any order."""
    values = ["b", None, "c", ""] * 1500 + ["a"]
    for first in (["a", "b", "c"], ["c", "", "a"]):
        earlier = pl.Series([*map(str, range(others)), *first], dtype=pl.Categorical(pl.Categories.random()))
        factor = codes.encode_series(pl.Series(values, dtype=earlier.dtype))
        assert factor.levels == ("a", "b", "c")
        assert factor.codes.tolist() == [1, -1, 2, -1] * 1500 + [0]


@pytest.mark.parametrize("rows", [400, 5000, 70_000])
def test_strings_and_categoricals_give_the_same_codes(rows):
    """A query's first pass may read strings, and a later one codes, which must meet the same checksums."""
    text = pl.Series([f"level {code}" for code in np.random.default_rng(0).zipf(2, rows)])
    first, second = map(codes.encode_series, (text, codes.categorical(text)))
    assert first.levels == second.levels
    np.testing.assert_array_equal(first.codes, second.codes)


def test_only_text_whose_levels_stop_coming_is_read_as_codes():
    assert codes.few_levels(pl.Series(np.random.default_rng(0).integers(200, size=9000)).cast(pl.String))
    assert not codes.few_levels(pl.Series(np.arange(9000) // 20).cast(pl.String))


@pytest.mark.parametrize("likely", [["a", "b", "c"], ["b", "c"], ["a", "aa", "b", "c"], ["a", "b", "c", "d"]])
@pytest.mark.parametrize("gap", ["a", "", None])
def test_the_levels_that_a_reader_starts_from_do_not_change_the_codes(likely, gap):
    start = codes.categorical(likely)
    factor = codes.encode_series(pl.Series(["c", "a", gap, "b"] * 200).cast(start.dtype))
    assert (factor.levels, factor.codes.tolist()) == (("a", "b", "c"), [2, 0, 0 if gap else -1, 1] * 200)


@pytest.mark.parametrize("dtype", [pl.UInt8, pl.UInt32])
@pytest.mark.parametrize("copies", [1, 5000])
def test_a_null_has_the_code_minus_one(dtype, copies):
    series = pl.Series([0, None, 255] * copies, dtype=dtype).append(pl.Series([None], dtype=dtype))
    assert codes.physical_codes(series).tolist() == [0, -1, 255] * copies + [-1]
