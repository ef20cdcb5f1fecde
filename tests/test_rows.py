"""Each row meets its own values, weight and results, whatever holds the data."""

import pickle

import numpy as np
import polars as pl
import pytest

from linmod import DataError, lm, lm_by, lm_many, read
from linmod.data import parallel

ROWS = 300_000  # too many to be copied, and more than a batch


def columns(rows=ROWS):
    random = np.random.default_rng(0)
    numbers = {name: random.uniform(1, 2, rows) for name in "yxzw"}
    return numbers | {"g": random.integers(3, size=rows), "flag": random.random(rows) < 0.5}


def swap(array):
    rows = [1001, 1001 + int(np.argmax(array[1001:] != array[1001]))]
    array[rows] = array[rows[::-1]]


def nudge(array):
    array[-7] = np.nextafter(array[-7], 9)


def assert_lines_up(table):
    np.testing.assert_allclose(table["fitted"] + table["resid"], table["y"])


def assert_refused(*uses):
    for use in uses:
        with pytest.raises(DataError, match="data has changed"):
            use()


@pytest.fixture
def frame():
    pd = pytest.importorskip("pandas")
    return pd.DataFrame(columns(40), index=np.random.default_rng(1).permutation(40) * 3)


def test_series_with_different_indexes_are_refused(frame):
    model, turned = lm("y ~ x + z", frame), frame.x[::-1]
    for use in (
        lambda: lm("y ~ x", {"y": frame.y, "x": turned}),
        lambda: lm("y ~ x", {"y": frame.y[1:], "x": frame.x[:-1]}),
        lambda: lm("y ~ x", columns(40), weights=turned, offset=frame.z),
        lambda: model.predict({"x": turned, "z": frame.z}),
    ):
        with pytest.raises(DataError, match="different indexes"):
            use()
    for use in (
        lambda: lm("y ~ x", dict(frame.items()), weights=turned),
        lambda: lm("y ~ x", frame[1:], weights=frame.w[:-1]),
        lambda: model.predict(frame, "prediction", weights=turned),
    ):
        with pytest.raises(DataError, match="row labels"):
            use()


@pytest.mark.parametrize("holder", [lambda frame: frame, lambda frame: dict(frame.items())], ids=["frame", "series"])
def test_per_row_tables_have_the_index(frame, holder):
    data = holder(frame)
    models = [(lm("y ~ x", data, subset="z > 1.2"), frame), (lm_many("~ x", data, ["y", "z"])["y"], frame)]
    models += [(each.update("~ . + z"), frame[frame.g == g]) for g, each in lm_by("y ~ x", data, "g").items()]
    for model, rows in models:
        tables = model.augment(), model.dfbetas(), model.model_matrix(), model.predict(se_fit=True)
        for table in (*tables, pickle.loads(pickle.dumps(tables[0]))):
            assert table.to_pandas().index.equals(rows.index)
        assert tables[0].to_pandas()["y"].equals(rows["y"])
        assert model.predict(holder(frame[5:9]), "confidence").to_pandas().index.equals(frame.index[5:9])
        assert model.tidy().to_pandas().index[0] == 0


def test_an_index_is_no_predictor(frame, tmp_path):
    pa, pd = pytest.importorskip("pyarrow"), pytest.importorskip("pandas")
    frame = frame[["y", "x"]]
    frame.to_csv(path := tmp_path / "rows.csv")
    unnamed, named = pa.Table.from_pandas(frame), pa.Table.from_pandas(frame.rename_axis("id"))
    for data in (unnamed, named, named.to_reader(), pl.DataFrame(unnamed), pl.scan_csv(path), pd.read_csv(path)):
        assert list(lm("y ~ .", data).tidy()["term"]) == ["(Intercept)", "x"]


def test_row_names_stay_out_of_a_frame_from_read(tmp_path):
    (path := tmp_path / "rows.csv").write_text('"","y","x"\n"3",1,2\n"1",4,3\n"4",2,7\n"15",8,5\n"9",3,1\n')
    frame = read(path)
    assert type(frame) is pl.DataFrame
    for data in (path, frame, frame.filter(pl.col("x") > 1), frame.lazy().reverse(), frame.to_dict()):
        assert list(lm("y ~ .", data).tidy()["term"]) == ["(Intercept)", "x"]


@pytest.mark.parametrize(
    ("name", "change"), [*((name, swap) for name in ("y", "x", "w", "g", "flag")), *((name, nudge) for name in "yxw")]
)
def test_the_least_change_in_place_is_noticed(name, change):
    data, formula = columns(), "y ~ x + factor(g) + flag"
    model, many = lm(formula, data, weights="w"), lm_many(formula, data, ["y", "z"], weights="w")["y"]
    group = lm_by("y ~ x + flag", data, "g", weights="w")[0]
    change(data[name])
    assert_refused(model.residuals, model.augment, lambda: model.update("z ~ 1"), many.residuals, group.augment)


def test_text_that_is_changed_in_place_stays_as_it_was_fitted():
    data = columns()
    data["g"] = np.array(list("abc"), object)[data["g"]]
    model, before = lm("y ~ g", data), data["g"].copy()
    swap(data["g"])
    assert (model.augment()["g"] == before).all()


@pytest.mark.parametrize("rows", [2000, ROWS])
@pytest.mark.parametrize("name", ["y", "g"])
def test_a_scanned_file_that_is_rewritten_is_noticed(tmp_path, rows, name):
    def write():
        pl.DataFrame(data).cast({"g": pl.String}).select("y", "x", g="level " + pl.col("g")).write_parquet(path)

    data, path = columns(rows), tmp_path / "rows.parquet"
    write()
    model = lm("y ~ x + g", pl.scan_parquet(path))
    assert_lines_up(model.augment())
    swap(data[name])
    write()
    assert_refused(model.augment, model.update)


@pytest.mark.parametrize("holder", ["matrix", "chunks", "csv", "scan"])
def test_no_false_alarm_on_other_threads(tmp_path, monkeypatch, holder):
    frame = pl.DataFrame(columns()).with_columns(x=pl.when(pl.col("z") > 1.1).then("x"))
    if holder == "matrix":
        data = dict(zip(frame.columns, frame.to_numpy(order="c").T, strict=True))
    elif holder == "chunks":
        data = pl.concat([frame[:999], frame[999:]], rechunk=False)
    else:
        frame.with_columns(g=pl.format("level {}", "g")).write_csv(path := tmp_path / "rows.csv")
        data = path if holder == "csv" else pl.scan_csv(path)
    model = lm("y ~ x + factor(g)", data, weights="w")
    residuals = model.residuals()
    monkeypatch.setattr(parallel, "thread_count", lambda: 5)
    np.testing.assert_array_equal(pickle.loads(pickle.dumps(model)).augment()["resid"], residuals)
    assert model.update("~ . + z").nobs == model.nobs


@pytest.mark.parametrize("query", ["union", "value_counts", "duckdb"])
def test_queries_without_an_order_line_up(tmp_path, query):
    pl.DataFrame(columns()).with_row_index("id").write_parquet(path := tmp_path / "rows.parquet", row_group_size=50_000)
    scan = pl.scan_parquet(path)
    if query == "union":
        lazy = scan.sql("select y, x from self union all select z as y, x from self")
    elif query == "value_counts":
        lazy = scan.select((pl.col("x") * 1e6).floor().value_counts(name="y").struct.unnest())
    else:
        pytest.importorskip("pyarrow")
        sql = f"select avg(y) y, avg(x) x from '{path}' group by id // 2"
        lazy = pytest.importorskip("duckdb").sql(sql).pl(lazy=True)
    assert_lines_up(lm("y ~ x", lazy).augment())
