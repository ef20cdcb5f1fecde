"""Which rows are used, and what their values mean."""

import datetime as dt

import numpy as np
import polars as pl
import pytest
from support.field_trial import assert_close, estimates, only, textbook, trial, with_cells

from linmod import LinmodError, lm
from linmod.data import memory

pytestmark = pytest.mark.filterwarnings("error")
DATA = trial()


def unused_rows(model):
    return np.flatnonzero(np.isnan(model.residuals())).tolist()


@pytest.mark.parametrize("missing", [None, np.nan])
def test_one_mask_covers_the_formula_weights_offset_and_clusters(missing):
    data = DATA | {name: with_cells(DATA[name], missing, row) for row, name in enumerate("yxgwzh")}
    options = {"weights": "w", "offset": "z", "cluster": "h"}
    model = lm("y ~ x + g", data, **options)
    assert unused_rows(model) == [0, 1, 2, 3, 4, 5]
    assert model.summary().deleted == 6
    assert_close(np.asarray(model.tidy()), np.asarray(lm("y ~ x + g", only(DATA, slice(6, None)), **options).tidy()))


def test_a_subtracted_variable_still_removes_rows_but_is_not_needed_to_predict():
    model = lm("y ~ x + z - z", trial(z=with_cells(DATA["z"], None, 4)))
    assert unused_rows(model) == [4]
    assert_close(model.predict({"x": 1.0}), [estimates(model).sum()])
    assert_close(model.predict({"x": 1.0, "z": None}), [estimates(model).sum()])


def test_transforms_learn_from_rows_that_are_dropped_later():
    model, x = lm("y ~ scale(x)", trial(y=with_cells(DATA["y"], None, 0)), subset="l"), DATA["x"]
    used = np.flatnonzero(DATA["l"])[1:]
    assert_close(model.model_matrix()["scale(x)"][used], ((x - x.mean()) / x.std(ddof=1))[used])


@pytest.mark.parametrize("term", ["poly(x, 2)", "I(x - mean(x))"])
def test_transforms_learn_from_the_values_that_are_present(term):
    model = lm(f"y ~ {term}", trial(x=with_cells(DATA["x"], None, 0)))
    assert_close(estimates(model), estimates(lm(f"y ~ {term}", only(DATA, slice(1, None)))))


@pytest.mark.parametrize(
    ("subset", "unused", "deleted"),
    [("z > 0", [0, 2], 2), ("z > 0 | l", [2], 1), ("z > 0 & l", [0, 2, 3, 4], 1), ("!(z > 0 & !l)", [2, 3, 4], 1)],
)
def test_an_unknown_subset_counts_as_missing_and_logic_has_three_values(subset, unused, deleted):
    model = lm("y ~ 1", only(trial(z=np.array(with_cells(DATA["z"], np.nan, 0, 2))), slice(7)), subset=subset)
    assert (unused_rows(model), model.summary().deleted) == (unused, deleted)


def test_a_missing_value_outside_the_subset_is_not_counted():
    assert lm("y ~ x", trial(x=with_cells(DATA["x"], None, 0, 2)), subset="l").summary().deleted == 1


def test_faults_matter_only_in_final_values_of_used_rows():
    y, x = DATA["y"], DATA["x"]
    assert_close(estimates(lm("log(y) ~ x", DATA, subset="y > 0")), textbook(np.log(y[y > 0]), 1, x[y > 0]).estimates)
    assert_close(
        estimates(lm("y ~ ifelse(x > 0, log(x), 0)", DATA)), textbook(y, 1, np.log(np.where(x > 0, x, 1))).estimates
    )
    assert unused_rows(lm("y ~ x", trial(x=with_cells(x, np.inf, 3), y=with_cells(y, None, 3)))) == [3]


@pytest.mark.parametrize("batch_rows", [5, 1000])
@pytest.mark.parametrize(
    ("formula", "options", "value", "message"),
    [
        ("y ~ z", {}, np.inf, "z is infinite in row 18"),
        ("z ~ x", {}, -np.inf, "z is infinite in row 18"),
        ("y ~ log(z)", {}, 0, r"log\(z\) is infinite in row 18"),
        ("y ~ log(z)", {}, -1, r"log\(z\) is undefined.* in row 18"),
        ("sqrt(z) ~ g", {}, -1, r"sqrt\(z\) is undefined.* in row 18"),
        ("y ~ x", {"offset": "z"}, np.inf, "z is infinite in row 18"),
        ("y ~ x", {"weights": "z"}, np.inf, "z is infinite in row 18"),
        ("y ~ x", {"weights": "z"}, -1, "weight is negative in row 18"),
    ],
)
def test_an_unusable_value_is_named_with_its_row(formula, options, value, message, batch_rows, monkeypatch):
    monkeypatch.setattr(memory, "BATCH_ROWS", batch_rows)
    with pytest.raises(LinmodError, match=message):
        lm(formula, trial(z=with_cells(DATA["z"], value, 17)), **options)


@pytest.mark.parametrize(
    ("formula", "options", "message"),
    [
        ("g ~ x", {}, "response must be one column of numbers, but g is text"),
        ("poly(y, 2) ~ x", {}, "has several columns"),
        ("y ~ x", {"weights": "g"}, "weights must be one column of numbers"),
        ("y ~ x + offset(g)", {}, "offset must be one column of numbers"),
        ("y ~ x", {"subset": "k"}, "subset must be TRUE or FALSE"),
    ],
)
def test_each_role_needs_its_kind_of_value(formula, options, message):
    with pytest.raises(LinmodError, match=message):
        lm(formula, DATA, **options)


def test_a_logical_response_is_zero_or_one():
    assert_close(estimates(lm("l ~ x", DATA)), textbook(DATA["l"] * 1.0, 1, DATA["x"]).estimates)


def test_rows_of_weight_zero_keep_their_residuals_but_do_not_count():
    weights = np.where(DATA["l"], 0, DATA["w"])
    model, expected = lm("y ~ x", DATA, weights=weights), textbook(DATA["y"], 1, DATA["x"], weights=weights)
    assert (model.nobs, model.df_residual) == (14, 12)
    assert_close(model.residuals(), expected.residuals)
    assert_close(model.summary().residuals, np.quantile(expected.residuals * np.sqrt(weights), np.linspace(0, 1, 5)))


@pytest.mark.parametrize("dtype", [np.int32, np.int64, np.uint32, np.float32])
def test_arithmetic_is_float64_whatever_the_type(dtype):
    k = (50_000 + 7_919 * np.arange(24)).astype(dtype)
    np.testing.assert_array_equal(lm("y ~ I(k * k)", trial(k=k)).model_matrix()["I(k * k)"], k.astype(float) ** 2)


@pytest.mark.parametrize("library", [dict, pl.DataFrame])
@pytest.mark.parametrize(
    ("origin", "step", "first", "per_step"),
    [
        (dt.date(2024, 1, 1), dt.timedelta(days=3), 19_723, 3),
        (dt.datetime(2024, 1, 1), dt.timedelta(minutes=1), 1_704_067_200, 60),
        (dt.timedelta(hours=1), dt.timedelta(milliseconds=500), 3600, 0.5),
    ],
    ids=["date", "timestamp", "duration"],
)
def test_dates_count_in_days_and_times_in_seconds(library, origin, step, first, per_step):
    model = lm("y ~ t", library({"y": DATA["y"], "t": [origin + step * row for row in range(24)]}))
    assert_close(model.model_matrix()["t"], first + per_step * np.arange(24), 1e-15)
    assert_close(model.coef()["t"] * per_step, textbook(DATA["y"], 1, np.arange(24)).estimates[1])


def test_an_ordered_categorical_compares_by_its_levels_even_when_new_data_is_text():
    g = pytest.importorskip("pandas").Categorical(DATA["g"], ["c", "b", "a"], ordered=True)
    is_a = np.array(DATA["g"]) == "a"
    model = lm('y ~ I(g > "b")', trial(g=g))
    assert_close(model.predict({"g": ["a", "c"]}), [DATA["y"][is_a].mean(), DATA["y"][~is_a].mean()])
    assert unused_rows(lm("y ~ x", trial(g=g), subset='g <= "b"')) == np.flatnonzero(is_a).tolist()


@pytest.mark.parametrize(
    ("data", "options", "message"),
    [
        ({"y": [], "x": []}, {}, "The data has no rows"),
        ({"y": [1, 2], "x": [None, None]}, {}, "x is missing in every row. Take it out"),
        ({"y": [None, None], "x": ["a", "b"]}, {}, "y is missing in every row. Check the data"),
        ({"y": [1, None], "x": [None, 2]}, {}, "each one has a missing value"),
        ({"y": [1, 2], "x": ["a", "b"]}, {"subset": "y > 5"}, "y > 5 is true in none"),
        ({"y": [1, 2], "x": [1, 2]}, {"weights": [0, 0]}, "a weight of zero"),
    ],
)
def test_with_nothing_to_fit_the_cause_is_given(data, options, message):
    with pytest.raises(LinmodError, match=message):
        lm("y ~ x", data, **options)


def test_a_stray_mark_or_blank_cell_in_a_file_is_missing(tmp_path):
    path = tmp_path / "trial.csv"
    path.write_text("y,x,g\n1,1,a\n3,?,b\n2,3,\n5,4,b\n4,5,a\n7,6,b\n6,8,a\n")
    model = lm("y ~ x + g", path)
    assert (list(model.coef()), unused_rows(model)) == (["(Intercept)", "x", "gb"], [1, 2])
