import numpy as np
import polars as pl
import pytest

from linmod import Coefficients, LinmodError, Table

NAMED = Table({"term": ["a", "b"], "estimate": [1.5, -2.25], "df": [1, 2]}, labels="term")
GROUPED = Table({"year": [2020, 2020, 2021], "term": ["a", "b", "a"], "estimate": [1.0, 2.0, 3.0]})
COEFFICIENTS = Coefficients(["a", "b"], [1.5, -2.0])


def test_one_value_by_name_or_position():
    assert [NAMED[row, "estimate"] for row in ("b", 1, -1, np.int64(1), ("b",))] == [-2.25] * 5
    assert [type(NAMED["a", column]) for column in NAMED] == [str, float, int]


def test_rows_with_several_names():
    assert [GROUPED[row, "estimate"] for row in ((2021, "a"), ("2021", "a"), (2021.0,), "2021", "b")] == [3, 3, 3, 3, 2]
    assert Table({"dose": [0.5, 1.0], "estimate": [7.0, 8.0]})[(1,), "estimate"] == 8


def test_a_value_is_as_its_row_gives_it():
    table = Table({"count": pl.Series([2**60 + 1, None])})
    assert [table[0, "count"], table[-1, "count"]] == [2**60 + 1, None]


def test_rows_of_pandas_data_go_by_its_index():
    table = Table({"fit": [1.0, 2.0]}, index=pytest.importorskip("pandas").Index(["Ohio", "Utah"]))
    assert table["Utah", "fit"] == 2


@pytest.mark.parametrize(
    ("table", "key", "message"),
    [
        (NAMED, ("c", "df"), "Its rows are: 'a', 'b'"),
        (NAMED, (2, "df"), "counted from 0"),
        (NAMED, (True, "df"), "no row True"),
        (NAMED, ("a", "p"), "no column 'p'"),
        (GROUPED, (2020, "a", "estimate"), "tuple"),
        (GROUPED, ("a", "estimate"), r"2 rows .* \('2020', 'a'\)"),
        (Table.stack([NAMED, NAMED]), ("b", "df"), "a position, such as 1"),
        (Table({"aic": [1.5]}), ("x", "aic"), "Give a position"),
    ],
)
def test_no_row_is_guessed(table, key, message):
    with pytest.raises(KeyError, match=message):
        table[key]


def test_arithmetic_keeps_the_names():
    c = COEFFICIENTS
    results = [c + 1, 1 - c, 2 * c, c / [3, 4], 3 / c, c**2, 4**c, -c, abs(c), round(c / 7, 1), c - {"b": 1, "a": 0}]
    expected = [(2.5, -1), (-0.5, 3), (3, -4), (0.5, -0.5), (2, -1.5), (2.25, 4), (8, 1 / 16), (-1.5, 2), (1.5, 2)]
    assert results == [Coefficients("ab", each) for each in [*expected, (0.2, -0.3), (1.5, -3)]]
    assert (np.float64(2) * c)["b"] == -4
    assert (c * np.eye(2)).tolist() == (np.eye(2) * c).tolist() == [[1.5, 0], [0, -2]]
    assert np.eye(2) @ c == pytest.approx([1.5, -2])


@pytest.mark.parametrize("other", [{"a": 1}, {"a": 1, "b": 1, "c": 1}, [1, 2, 3], "2", None])
def test_arithmetic_refuses_what_does_not_pair_up(other):
    with pytest.raises(LinmodError, match="rithmetic"):
        COEFFICIENTS + other


def test_a_series_is_labelled_and_paired_by_name():
    pytest.importorskip("pandas")
    series = COEFFICIENTS.to_pandas()
    assert list(series.items()) == [("a", 1.5), ("b", -2.0)]
    assert dict(series[::-1] - COEFFICIENTS) == dict(COEFFICIENTS - series[::-1]) == {"a": 0, "b": 0}
