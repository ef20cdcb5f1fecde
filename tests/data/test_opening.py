import subprocess
import sys

import numpy as np
import polars as pl
import pytest
from support.source_reading import contents, select

from linmod.data import open_data, open_newdata
from linmod.errors import DataError


def test_a_dataset_is_returned_as_it_is():
    dataset = open_data({"x": [1]})
    assert open_data(dataset) is dataset


def test_records():
    expected = {"x": [1, 2], "g": ["a", "b"]}
    assert contents(select(np.array([(1, "a"), (2, "b")], [("x", "i2"), ("g", "U1")]))) == expected
    assert contents(select([{"x": 1, "g": "a"}, {"g": "b", "x": 2}])) == expected


def test_paths(tmp_path):
    path = tmp_path / "data.csv"
    path.write_text("x,y\n1,2\n3,4\n")
    for data in (path, str(path), [path]):
        assert contents(select(data, "y")) == {"y": [2, 4]}


@pytest.mark.parametrize("data", [None, 3, [], [1, 2], np.ones((2, 2)), pl.Series([1])])
def test_unsupported_data(data):
    with pytest.raises(DataError, match="must have named columns"):
        open_data(data)


def test_columns_are_renamed_and_misspellings_named():
    for data in ({"Mass": [1, 2]}, pl.DataFrame({"Mass": [1, 2]}), pl.LazyFrame({"Mass": [1, 2]})):
        dataset = open_data(data)
        assert contents(dataset.select({"mass": "Mass", "w": "Mass"})) == {"mass": [1, 2], "w": [1, 2]}
        assert sum(dataset.select({}).map(lambda batch: batch.rows)) == 2
        with pytest.raises(DataError, match="Did you mean Mass"):
            dataset.select({"x": "Mas"})


def test_lengths_matter_only_for_the_columns_used():
    data = {"note": "hello", "z": [1], "x": [1, 2], "y": [3, 4]}
    assert select(data, "x", "y").rows == 2
    with pytest.raises(DataError, match="'z' has 1 values, but column 'x' has 2"):
        select(data, "x", "z")
    with pytest.raises(DataError, match="'note' must be a list"):
        select(data, "note")


def test_pandas_labels_and_duplicates():
    pd = pytest.importorskip("pandas")
    frame = pd.DataFrame([[1, 2, 3, 4]], columns=["x", 0, "x", "x_1"])
    assert contents(select(frame, "0", "x_1")) == {"0": [2], "x_1": [4]}
    with pytest.raises(DataError, match="2 columns named 'x'"):
        select(frame, "x")
    assert next(open_data(frame).frames()).to_dicts() == [{"x": 1, "0": 2, "x_2": 3, "x_1": 4}]


@pytest.mark.parametrize("holder", [dict, pl.DataFrame, pl.LazyFrame])
def test_stray_text_among_numbers(holder):
    data = holder({"x": [*map(str, range(30)), "<0.5"]})
    with pytest.raises(DataError, match=r"<0\.5"):
        contents(select(data))
    assert contents(select(data, factors=["x"]))["x"][-1] == "<0.5"


@pytest.mark.usefixtures("any_size")
def test_frames_give_back_the_input():
    frame = pl.DataFrame({"id": [2**60 + 1, None, 3], "x": [0.5, 1, 2], "nested": [[1], [], [2]], "g": ["a", "", None]})
    for data in (frame, frame.lazy(), frame.to_dict(as_series=False), frame.clear(), frame.clear().lazy()):
        whole = pl.concat(open_data(data).frames())
        assert whole.schema == frame.schema
        assert whole.equals(pl.DataFrame(data) if isinstance(data, dict) else data.lazy().collect())


def test_newdata_broadcasts_scalars():
    assert contents(select(open_newdata({"x": 1.5, "n": 2, "g": "ab"}))) == {"x": [1.5], "n": [2], "g": ["ab"]}
    data = open_newdata({"x": np.array(1.5), "g": "ab", "z": range(2)})
    assert contents(select(data)) == {"x": [1.5, 1.5], "g": ["ab", "ab"], "z": [0, 1]}
    assert next(open_newdata({"x": 1, "g": "a"}).frames()).rows() == [(1, "a")]
    assert open_newdata({}).select({}).rows == 1
    with pytest.raises(DataError, match="has 3 values"):
        select(open_newdata({"x": [1, 2], "z": [1, 2, 3], "g": "a"}))


def test_a_pandas_row_is_newdata():
    pd = pytest.importorskip("pandas")
    row = pd.DataFrame({"x": [1.5, 2], "g": ["a", "b"]}).iloc[1]
    assert contents(select(open_newdata(row))) == {"x": [2], "g": ["b"]}


def test_pandas_needs_no_pyarrow():
    pytest.importorskip("pandas")
    script = """if True:
        import sys
        sys.modules["pyarrow"] = None
        import pandas as pd
        from linmod.data import open_data
        frame = pd.DataFrame({"a": ["u", None], "b": pd.array([1, None]), "c": pd.Categorical(["u", "v"])})
        frame["d"] = pd.date_range("2024", periods=2, tz="Asia/Tokyo")
        data = open_data(frame)
        print(*data.select({name: name for name in frame}).kinds.values(), "polars" in sys.modules)
        print(*next(data.frames()).null_count().row(0))
    """
    printed = subprocess.run([sys.executable, "-c", script], capture_output=True, text=True, check=True).stdout
    assert printed.split() == ["text", "integer", "categorical", "timestamp", "False", "1", "1", "0", "0"]
