import sys

import polars as pl
import pytest

from linmod.data.files import combined, open_files
from linmod.errors import DataError, LinmodWarning

pytestmark = pytest.mark.usefixtures("_both_ways")


def test_folder_list_and_pattern(write, seen, tmp_path):
    files = [
        write("", "part-1.csv"),
        write("y,g\n1,a\n", "part-2.csv"),
        write("y,g\n", "part-3.csv"),
        write("g;y\nlast;2,5\n", "part-10.csv"),
    ]
    for other in ("_SUCCESS", "README.txt", ".part-2.csv.crc"):
        write("ignored", other)
    for path in (tmp_path, files, tmp_path / "part-*.csv"):
        assert seen(path) == {"y": [1, 2.5], "g": ["a", "last"]}


def test_types_that_differ_in_width(tmp_path, seen):
    pl.DataFrame({"y": pl.Series([1], dtype=pl.Int8), "g": [None]}).write_parquet(tmp_path / "1.parquet")
    pl.DataFrame().write_parquet(tmp_path / "2.parquet")
    pl.DataFrame({"g": pl.Series(["a"], dtype=pl.Categorical), "y": [2**40]}).write_parquet(tmp_path / "3.parquet")
    assert seen(tmp_path) == {"y": [1, 2**40], "g": [None, "a"]}


@pytest.mark.parametrize("pattern", ["", "**/*.parquet", "year=*"])
def test_hive_partitions(pattern, tmp_path, seen):
    columns = {"y": [1, 2, 3], "year": [2023, 2024, 2024], "site": ["a b", None, "c/d"]}
    for y, folder in enumerate(
        ["year=2023/site=a%20b", "year=2024/site=__HIVE_DEFAULT_PARTITION__", "year=2024/site=c%2Fd"], 1
    ):
        (tmp_path / folder).mkdir(parents=True)
        pl.DataFrame({"y": [y]}).write_parquet(tmp_path / folder / "0.parquet")
    assert seen(tmp_path / pattern) == columns
    assert seen(tmp_path / pattern, "year") == {"year": columns["year"]}


def test_an_error_names_the_file_and_its_own_row(write, seen, tmp_path):
    write("y,x\n" + "1,2\n" * 50, "a.csv")
    write("y,x\n1,2\noops,3\n", "b.csv")
    with pytest.raises(DataError, match=r'"oops" in row 2 of .*b\.csv'):
        seen(tmp_path)


def test_columns_that_disagree(write, seen, tmp_path):
    write("y,x\n1,2\n", "a.csv")
    write("y,z\n1,2\n", "b.csv")
    with pytest.raises(DataError, match=r'a\.csv has "x", and .*b\.csv does not'):
        seen(tmp_path)


def test_types_that_disagree_matter_only_if_used(tmp_path, seen):
    pl.DataFrame({"y": [1], "x": [1], "z": [[1]]}).write_parquet(tmp_path / "a.parquet")
    pl.DataFrame({"y": [2], "x": ["b"], "z": [1]}).write_parquet(tmp_path / "b.parquet")
    assert seen(tmp_path, "y") == {"y": [1, 2]}
    with pytest.raises(DataError, match=r'"x" has the type Int64 in .*a\.parquet, but String in .*b\.parquet'):
        seen(tmp_path, "x")


def test_nothing_or_too_much_to_read(write, seen, tmp_path):
    with pytest.raises(DataError, match="no data files"):
        seen(tmp_path)
    with pytest.raises(DataError, match="No file matches"):
        seen(tmp_path / "*.csv")
    write("y\n1\n", "a.csv")
    write("{}", "b.json")
    with pytest.raises(DataError, match="different formats"):
        seen(tmp_path)


def save(path, *ys):
    path.parent.mkdir(parents=True, exist_ok=True)
    with path.open("wb") as file:
        pl.DataFrame({"y": ys}).write_parquet(file)


@pytest.mark.parametrize("pattern", ["", "*", "**/*"])
def test_every_data_file_once(pattern, tmp_path, seen):
    folder = tmp_path / "runs [2024]"
    for y, name in enumerate(["000000_0", "000000_0_copy_1", "export", "license/a.parquet", "license.parquet"]):
        save(folder / name, y)
    save(folder / "_temporary/0/000000_0", 9)
    assert seen(folder / pattern) == {"y": [0, 1, 2, 3, 4]}


def test_a_hidden_name_can_be_asked_for(tmp_path, seen):
    save(tmp_path / "a/_old/_1.parquet", 1)
    assert seen(tmp_path / "*/_old/_*.parquet") == {"y": [1]}


@pytest.mark.parametrize(
    ("keys", "values"), [(["EU", "NA"],) * 2, (["NA", "ZA"],) * 2, (["NA"],) * 2, (["7", "NA"], [7, None])]
)
def test_the_partition_na(keys, values, tmp_path, seen):
    for key in keys:
        save(tmp_path / f"region={key}/0.parquet", 1)
    assert seen(tmp_path, "region") == {"region": values}


@pytest.mark.parametrize(
    ("kind", "marker"),
    [("Delta", "_delta_log/0.json"), ("Iceberg", "metadata/v1.metadata.json"), ("Hudi", ".hoodie/hoodie.properties")],
)
@pytest.mark.parametrize("inside", ["", "t", "t/data", "t/data/*.parquet", "**/*.parquet"])
def test_files_of_a_lake_table_are_not_just_stacked(kind, marker, inside, tmp_path, write, seen):
    write("{}", f"t/{marker}")
    save(tmp_path / "t/data/a.parquet", 1)
    with pytest.raises(DataError, match=f"{kind} table"):
        seen(tmp_path / inside)
    assert seen(tmp_path / "t/data/a.parquet") == {"y": [1]}


def test_delta_table_without_its_removed_rows(tmp_path, seen, monkeypatch):
    deltalake = pytest.importorskip("deltalake")
    for start, mode in ((100, "error"), (0, "overwrite"), (20, "append")):
        frame = pl.DataFrame({"y": range(start, start + 20), "g": [f"g{y % 10}" for y in range(20)]})
        frame.write_delta(tmp_path, mode=mode, delta_write_options={"partition_by": ["g"]})
    deltalake.DeltaTable(tmp_path).delete("y = 5")
    columns = seen(tmp_path)
    assert sorted(zip(columns["y"], columns["g"], strict=True)) == [(y, f"g{y % 10}") for y in range(40) if y != 5]

    source = open_files(tmp_path).select({"y": "y"})
    passes = []
    for _ in range(4):
        passes.append([y for ys in source.map(lambda batch: batch.columns["y"].tolist()) for y in ys])
        frame.write_delta(tmp_path, mode="append")
    assert passes == passes[:1] * 4

    monkeypatch.setitem(sys.modules, "deltalake", None)
    with pytest.raises(DataError, match="pip install deltalake"):
        seen(tmp_path)


@pytest.mark.parametrize("pattern", ["", "*/"])
def test_files_that_are_passed_over_are_named(pattern, write, seen, tmp_path):
    for name in ("a.csv", "b.data", "_c.csv", "_SUCCESS", "README.md", ".a.csv.crc"):
        write("y\n1\n", f"t/{name}")
    with pytest.warns(LinmodWarning, match=r"^Left out \S*_c\.csv, \S*b\.data, as"):
        assert seen(tmp_path / pattern) == {"y": [1]}


@pytest.mark.parametrize("form", ["parquet", "ipc", "json", "ndjson"])
def test_the_first_rows(form, tmp_path, seen):
    for part, ys in enumerate(([1, 2, 3], [4, 5, 6])):
        getattr(pl.DataFrame({"y": ys}), f"write_{form}")(tmp_path / f"{part}.{form}")
    assert seen(tmp_path / f"0.{form}", rows=2) == {"y": [1, 2]}
    assert seen(tmp_path, rows=4) == {"y": [1, 2, 3, 4]}
    with pytest.raises(DataError, match="names of its own"):
        seen(tmp_path, names=["x"])


def test_a_named_pandas_index_is_no_predictor(tmp_path, seen):
    pytest.importorskip("pyarrow")
    frame = pytest.importorskip("pandas").DataFrame({"id": ["p", "q"], "y": [1, 2]}).set_index("id")
    frame.to_parquet(tmp_path / "a[1].parquet")
    assert seen(tmp_path / "a[1].parquet") == seen(tmp_path) == {"y": [1, 2]}
    assert seen(tmp_path, "id") == {"id": ["p", "q"]}


def three_files(folder):
    for number in range(3):
        rows = range(100 * number, 100 * number + 100)
        pl.DataFrame({"^y$": rows, "g": ["a", "b"] * 50}).write_parquet(folder / f"{number}.parquet")


def test_more_files_than_share_a_query(tmp_path, seen, monkeypatch):
    monkeypatch.setattr(combined, "_FILES_PER_QUERY", 2)
    three_files(tmp_path)
    assert seen(tmp_path) == {"^y$": list(range(300)), "g": ["a", "b"] * 150}


def test_a_damaged_file_among_several_is_named(tmp_path, seen):
    three_files(tmp_path)
    whole = (tmp_path / "1.parquet").read_bytes()
    (tmp_path / "1.parquet").write_bytes(whole[:4] + b"\xff" * 60 + whole[64:])
    with pytest.raises(DataError, match=r"1\.parquet is cut short, damaged"):
        seen(tmp_path, "^y$")


def test_files_are_read_on_one_by_one_if_their_shared_query_fails(tmp_path, seen, monkeypatch):
    def failing(query, height, width):
        yield query.head(130).collect()
        raise OSError("Too many open files")

    monkeypatch.setattr(combined, "blocks_of", failing)
    three_files(tmp_path)
    assert seen(tmp_path) == {"^y$": list(range(300)), "g": ["a", "b"] * 150}


@pytest.mark.parametrize("second", [pl.Categorical, pl.String])
def test_text_that_is_stored_as_codes(tmp_path, seen, second):
    texts = ["b", None, "a", ""] * 200, ["c", "a"] * 400
    for number, dtype in enumerate([pl.Categorical, second]):
        pl.DataFrame({"g": pl.Series(texts[number], dtype=dtype)}).write_parquet(tmp_path / f"{number}.parquet")
    assert seen(tmp_path) == {"g": [text or None for part in texts for text in part]}
