import numpy as np
import polars as pl
import pytest
from support.source_reading import contents, select

from linmod.data import open_data
from linmod.errors import DataError


@pytest.fixture(params=["dict", "polars", "polars in chunks", "pandas", "nullable", "arrow"])
def share(request):
    """Makes data that lies in the memory of the arrays given."""
    if request.param in ("pandas", "nullable"):
        pd = pytest.importorskip("pandas")
        wrap = (lambda x: x) if request.param == "pandas" else lambda x: pd.arrays.FloatingArray(x, x < 0)
        return lambda arrays: pd.DataFrame({name: wrap(x) for name, x in arrays.items()}, copy=False)
    if request.param == "arrow":
        return pytest.importorskip("pyarrow").table
    if request.param == "polars in chunks":
        return lambda arrays: pl.DataFrame(arrays)[:2].vstack(pl.DataFrame(arrays)[2:])
    return dict if request.param == "dict" else pl.DataFrame


def test_small_data_stays_as_it_was(share):
    x = np.arange(5.0)
    dataset = open_data(share({"x": x}))
    x += 1
    assert contents(select(dataset)) == {"x": [0, 1, 2, 3, 4]}


def test_a_change_to_large_data_is_noticed(share):
    x = np.arange(200_000.0)
    dataset = open_data(share({"x": x, "y": x.copy()}))
    source = select(dataset, "x")
    contents(source)
    x[[1001, 1002]] = x[[1002, 1001]]
    for use in (lambda: contents(source), lambda: select(dataset, "y"), lambda: next(dataset.frames())):
        with pytest.raises(DataError, match="changed"):
            use()


def test_a_copied_column_of_wide_data_never_meets_reordered_ones(share):
    arrays = {f"x{j}": np.arange(2000.0) for j in range(100)}
    dataset = open_data(share(arrays))
    select(dataset, "x1")
    for array in arrays.values():
        array[[7, 8]] = array[[8, 7]]
    assert contents(select(dataset, "x1"))["x1"] == list(range(2000))
    with pytest.raises(DataError, match="changed"):
        select(dataset, "x2")


@pytest.mark.usefixtures("any_size")
def test_the_owner_may_edit_lists_and_polars_frames():
    data = {"x": [1.0, 2.0, 3.0], "g": ["a", "b", "c"]}
    frame = pl.DataFrame(data)
    datasets = [open_data(data), open_data(frame), open_data(frame.to_dict())]
    data["x"][0] = frame[0, "x"] = 9.0
    data["g"].clear()
    frame.drop_in_place("g")
    for dataset in datasets:
        assert contents(select(dataset)) == {"x": [1, 2, 3], "g": ["a", "b", "c"]}


@pytest.mark.usefixtures("any_size")
def test_the_owner_may_edit_a_pandas_frame():
    pd = pytest.importorskip("pandas", minversion="3")
    frame = pd.DataFrame({"x": [1.0, 2.0], "g": ["a", "b"]})
    datasets = [open_data(frame), open_data(dict(frame.items()))]
    frame.loc[0] = [9.0, "z"]
    for dataset in datasets:
        assert contents(select(dataset)) == {"x": [1, 2], "g": ["a", "b"]}


def test_frames_do_not_lie_in_the_owners_memory(share):
    x = np.arange(200_000.0)
    pieces = list(open_data(share({"x": x})).frames())
    x += 1
    assert (pl.concat(pieces)["x"].to_numpy() == x - 1).all()


def test_a_small_pandas_frame_of_arrow_numbers_stays_as_it_was():
    pd, pa = pytest.importorskip("pandas"), pytest.importorskip("pyarrow")
    x = np.arange(5.0)
    dataset = open_data(pd.DataFrame({"x": pd.arrays.ArrowExtensionArray(pa.array(x))}))
    x += 1
    assert contents(select(dataset)) == {"x": [0, 1, 2, 3, 4]}


@pytest.mark.parametrize("whole", [7, 2**53 + 1])
def test_a_small_pandas_frame_of_mixed_numbers_keeps_each_type_and_value(whole):
    pd = pytest.importorskip("pandas")
    given = {"i": np.array([whole, -1]), "s": np.array([0.1, np.nan], np.float32), "x": np.array([0.1, 2.0])}
    source = open_data(pd.DataFrame(given)).select({name: name for name in given})
    assert source.kinds == {"i": "integer", "s": "float32", "x": "float"}
    for name, values in given.items():
        np.testing.assert_array_equal(source.sample().columns[name], values, strict=True)


def test_a_refused_column_of_one_dict_does_not_spoil_another_with_its_name():
    with pytest.raises(DataError, match="must be a list or an array"):
        open_data({"x": 1.0}).select({"x": "x"})
    assert open_data({"x": [1.0]}).select({"x": "x"}).rows == 1


def test_many_short_columns_keep_their_values_and_never_meet_reordered_ones(share):
    arrays = {f"x{j}": np.arange(10.0) * j for j in range(100)}
    arrays["x3"][4] = np.nan
    data, names = share(arrays), list(arrays)[:-1]
    expected = {name: arrays[name].copy() for name in names}
    dataset = open_data(data)
    source = select(dataset, *names)
    for array in arrays.values():
        array[[7, 8]] = array[[8, 7]]
    for name, values in source.sample().columns.items():
        np.testing.assert_array_equal(values, expected[name])
    if not isinstance(data, dict):  # which is copied whole when it is opened
        with pytest.raises(DataError, match="changed"):
            select(dataset, "x99")


def test_a_wide_frame_made_from_one_matrix_is_copied():
    matrix = np.ones((10, 100), order="F")
    source = select(open_data(pl.from_numpy(matrix)))
    matrix += 1
    assert all((values == 1).all() for values in source.sample().columns.values())
