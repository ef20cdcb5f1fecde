"""Levels that are guessed from the first batch, and robust errors from cells, against dummy columns in NumPy."""

import numpy as np
import polars as pl
import pytest

from linmod import DataError, lm
from linmod.basis import cell_sums, working_basis
from linmod.data import memory
from linmod.data.files import content
from linmod.data.stream import StreamSource
from linmod.fitting import first_pass

ROWS = 3000


@pytest.fixture(autouse=True)
def passes(monkeypatch):
    """Streams every file in short batches, and lists the passes over it."""
    monkeypatch.setattr(content, "SMALL_BYTES", 0)
    monkeypatch.setattr(memory, "BATCH_ROWS", 700)
    taken, original = [], StreamSource.map
    monkeypatch.setattr(StreamSource, "map", lambda self, function: taken.append(self) or original(self, function))
    return taken


@pytest.fixture(params=["parquet", "arrow", "csv", "folder", "lazy"])
def stream(request, tmp_path):
    def stream(frame):
        if request.param == "lazy":
            return frame.lazy()
        path = tmp_path / f"data.{request.param}"
        if request.param == "folder":
            path.mkdir(exist_ok=True)
            for number, part in enumerate(frame.iter_slices(1100)):
                part.write_parquet(path / f"{number}.parquet")
        elif request.param == "parquet":
            frame.write_parquet(path, row_group_size=450)
        else:
            (frame.write_csv if request.param == "csv" else frame.write_ipc)(path)
        return path

    return stream


def sales():
    rng = np.random.default_rng(0)
    g, h, x = rng.integers(4, size=ROWS), rng.integers(3, size=ROWS), rng.normal(size=ROWS)
    y = x + g * h + rng.normal(size=ROWS) * (1 + g)
    return pl.DataFrame({"y": y, "x": x, "g": np.array(list("bcde"))[g], "h": np.array(list("pqr"))[h]})


def changed(frame, row, **values):
    for name, value in values.items():
        frame = frame.with_columns(frame[name].clone().scatter(row, value))
    return frame


def assert_right(model, frame, numbers=(), se="classical"):
    frame = frame.drop_nulls()
    dummies = [frame[name].to_numpy() == level for name in "gh" for level in frame[name].unique().sort()[1:]]
    x, y = np.column_stack([np.ones(frame.height), *(frame[name] for name in numbers), *dummies]), frame["y"].to_numpy()
    inverse = np.linalg.pinv(x)
    squares, leverage = (y - x @ (inverse @ y)) ** 2, np.einsum("ij,ji->i", x, inverse)
    df = len(x) - len(inverse)
    with np.errstate(all="ignore"):
        variances = {
            "classical": squares.sum() / df,
            "HC0": squares,
            "HC1": squares * len(x) / df,
            "HC2": squares / (1 - leverage),
            "HC3": squares / (1 - leverage) ** 2,
        }[se]
    table = model.tidy()
    np.testing.assert_allclose(table["estimate"], inverse @ y, rtol=1e-9, atol=1e-9)
    np.testing.assert_allclose(table["std_error"], np.sqrt((inverse**2 * variances).sum(axis=1)), rtol=1e-9)


def test_levels_that_the_first_batch_shows_take_no_pass_of_their_own(stream, passes):
    frame = changed(changed(sales(), 5, g=None), 2500, g="a", y=None)  # a level in no used row is no level
    assert_right(lm("y ~ x + g + h", stream(frame)), frame, ["x"])
    assert len(passes) == 1


@pytest.mark.parametrize("row", [700, ROWS - 1])
def test_a_later_level_costs_no_further_pass(stream, passes, row):
    frame = changed(sales(), row, g="a")
    assert_right(lm("y ~ x + g + h", stream(frame)), frame, ["x"])
    assert len(passes) == 1


def test_the_first_batch_may_have_one_level_or_none(stream, passes):
    for frame in (sales().sort("h"), sales().sort("g", "h", descending=True), changed(sales(), range(800), y=None)):
        assert_right(lm("y ~ x + g + h", stream(frame)), frame, ["x"])
    assert len(passes) == 3


def test_a_level_may_be_spelt_like_a_filler(stream):
    frame = sales().with_columns(pl.col("h").replace({"q": "p?", "r": "p??"})).sort("h")
    assert_right(lm("y ~ x + g + h", stream(frame)), frame, ["x"])


@pytest.mark.parametrize("most_shared", [4096, 8])
@pytest.mark.parametrize(
    ("formula", "options"),
    [
        ("y ~ x * g * h", {}),
        ("y ~ 0 + x:g + h", {"weights": "w"}),
        ("y ~ x + g + h + factor(k) + (x > 0)", {"contrasts": {"g": "sum"}, "baseline": {"h": "r"}}),
        ("y ~ x * C(g, contr.poly, 1) + x:h", {}),
        ("y ~ g + h", {"se": "HC3"}),
    ],
)
def test_sorted_rows_give_the_fit_of_one_batch(monkeypatch, most_shared, formula, options):
    """With few cells to share, a batch has one table of sums where the whole model has several."""
    monkeypatch.setattr(cell_sums, "_MOST_CELLS_TO_SHARE", most_shared)
    monkeypatch.setattr(working_basis, "_centring_and_sums", working_basis._centring_and_sums.__wrapped__)
    for module in (working_basis, first_pass):  # no plan comes from a cache, or stays in one
        monkeypatch.setattr(module, "plan_of", working_basis.BasisPlan)
    frame = sales().with_columns(w=pl.col("x").abs(), k=pl.int_range(ROWS) % 11).sort("h", "g")
    found = lm(formula, frame.lazy(), **options).tidy()
    monkeypatch.setattr(memory, "BATCH_ROWS", ROWS)
    expected = lm(formula, frame, **options).tidy()
    assert list(found["term"]) == list(expected["term"])
    for column in ("estimate", "std_error"):
        np.testing.assert_allclose(found[column], expected[column], rtol=1e-9, atol=1e-11)


def test_a_model_that_grows_too_wide_takes_a_second_pass(stream, passes, monkeypatch):
    monkeypatch.setattr(first_pass, "_MOST_PROVISIONAL_COLUMNS", 7)
    frame = changed(sales(), 1500, g="a")
    assert_right(lm("y ~ x + g + h", stream(frame)), frame, ["x"])
    assert len(passes) == 2


def test_the_baseline_may_come_late(stream):
    frame = changed(sales(), ROWS - 1, g="a")
    assert_right(lm("y ~ x + g + h", stream(frame), baseline={"g": "a"}), frame, ["x"])


def test_a_bad_value_is_not_taken_for_a_new_level(stream):
    with pytest.raises(DataError, match="x is infinite in row 2001"):
        lm("y ~ x + g + h", stream(changed(sales(), 2000, x=np.inf)))


@pytest.mark.parametrize("se", ["HC0", "HC1", "HC2", "HC3"])
def test_factors_alone_give_robust_errors_in_one_pass(stream, passes, se):
    frame = changed(sales().filter((pl.col("g") != "c") | (pl.col("h") != "q")), 9, y=None)
    assert_right(lm("y ~ g + h", stream(frame), se=se), frame, se=se)
    assert len(passes) == 1


def test_cells_whose_squares_would_cancel_are_read_again(stream, passes):
    frame = sales().with_columns(pl.col("y") + 1e5 * (pl.col("g") == "e"))
    assert_right(lm("y ~ g + h", stream(frame), se="HC1"), frame, se="HC1")
    assert len(passes) > 1


def test_a_cell_with_full_leverage_is_named_by_its_row(stream):
    with pytest.raises(DataError, match="leverage is 1 in row 4"):
        lm("y ~ g + h", stream(changed(sales(), 3, g="a")), se="HC3")
