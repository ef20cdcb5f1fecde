import datetime as dt

import numpy as np
import polars as pl
import pytest
from scipy import stats
from support.field_trial import assert_close, only, textbook, trial, with_cells

from linmod import LinmodError, LinmodWarning, datasets, lm

pytestmark = pytest.mark.filterwarnings("error")
DATA = trial()


def test_the_mite_model_predicts_what_r_does():
    model = lm("abundance ~ WatrCont + SubsDens", datasets.mites())
    assert model.predict({"WatrCont": 400, "SubsDens": 30}) == pytest.approx([13.3747829], abs=5e-8)


@pytest.mark.parametrize(
    ("interval", "weights", "own_variance"),
    [
        ("confidence", None, 0),
        ("prediction", None, [1 / 4, 1 / 9]),
        ("prediction", "w", [1 / 2, 1 / 3]),
        ("prediction", 5, 1 / 5),
        ("prediction", [1, 10], [1, 1 / 10]),
    ],
)
def test_intervals_of_a_weighted_fit(interval, weights, own_variance):
    fit, new = textbook(DATA["y"], 1, DATA["x"], weights=DATA["w"] ** 2), np.array([[1, 0.5], [1, -3]])
    mean, variance = new @ fit.estimates, np.diag(new @ fit.covariance @ new.T)
    limits = stats.t.interval(0.9, 22, mean, np.sqrt(variance + fit.variance * np.array(own_variance)))
    table = lm("y ~ x", DATA, weights="w^2").predict({"x": [0.5, -3], "w": [2, 3]}, interval, 0.9, weights=weights)
    assert table.columns == ["fit", "lwr", "upr", "se_fit"]
    assert_close(np.asarray(table).T, [mean, *limits, np.sqrt(variance)])


def test_without_new_data_the_fitted_rows_are_predicted():
    model = lm("y ~ x + g", trial(y=with_cells(DATA["y"], None, 0)), weights="w", offset="z")
    expected = np.asarray(model.predict(DATA, "prediction"))
    expected[0] = np.nan
    assert_close(np.asarray(model.predict(interval="prediction")), expected)
    assert_close(model.predict(), model.fitted())
    assert_close(np.asarray(model.predict(se_fit=True)), expected[:, [0, 3]])


@pytest.mark.parametrize(
    "side",
    ["I(x - mean(x))", "I(scale(x)^2)", "poly(x, 3)", "ns(x, 3)", "bs(x, 4)", "cut(x, 3)", "I(x > median(x))"],
)
def test_transforms_keep_what_they_learned(side):
    model = lm(f"y ~ {side} + g", DATA)
    assert_close(model.predict(only(DATA, [7, 2])), model.fitted()[[7, 2]])


def test_new_data_is_anything_that_data_is(tmp_path):
    pandas = pytest.importorskip("pandas")
    model, frame = lm("y ~ x + g + l + factor(k)", DATA), pl.DataFrame(DATA)[:2]
    frame.write_csv(tmp_path / "new.csv")
    forms = [frame, frame.lazy(), frame.to_dicts(), pandas.DataFrame(frame.to_dict()), tmp_path / "new.csv"]
    for new in forms:
        assert_close(model.predict(new), model.fitted()[:2])
    for row in (frame.row(0, named=True), pandas.Series(frame.row(0, named=True))):
        assert_close(model.predict(row), model.fitted()[:1])


def test_values_are_converted_to_the_fitted_types_and_scalars_repeat():
    days = [dt.date(2024, 2, 1 + row) for row in range(24)]
    model = lm("y ~ x + t + l + factor(k)", trial(t=days))
    typed = {"x": [1.0, 2.0], "t": [dt.date(2024, 2, 26)] * 2, "l": [True] * 2, "k": [10] * 2}
    assert_close(model.predict({"x": ["1", "2"], "t": "2024-02-26", "l": 1, "k": "10"}), model.predict(typed))


def test_a_missing_input_gives_a_missing_output():
    new = {"x": [None, 1, 1, 1], "g": ["a", None, "a", "a"], "z": [1, 1, np.nan, 1]}
    table = np.asarray(lm("y ~ x + g + offset(z)", DATA).predict(new, "confidence"))
    assert np.isnan(table[:3]).all()
    assert np.isfinite(table[3]).all()


@pytest.mark.parametrize("new", [{"x": [], "g": []}, pl.DataFrame(DATA)[:0], pl.LazyFrame(DATA).head(0)])
def test_no_rows_give_no_predictions(new):
    model = lm("y ~ x + g", DATA)
    assert model.predict(new).shape == (0,)
    assert model.predict(new, "prediction").shape == (0, 4)


@pytest.mark.parametrize(("new", "rows"), [({}, 1), ({"x": [1, 2]}, 2), (pl.LazyFrame(DATA), 24)])
def test_an_intercept_alone_predicts_the_mean_for_each_row(new, rows):
    table = lm("y ~ 1", DATA).predict(new, se_fit=True)
    assert_close(np.asarray(table), [[DATA["y"].mean(), stats.sem(DATA["y"])]] * rows)


def test_a_model_without_coefficients_predicts_its_offset():
    margin = stats.t.ppf(0.975, 24) * np.sqrt(np.mean((DATA["y"] - DATA["z"]) ** 2))
    table = lm("y ~ 0 + offset(z)", DATA).predict({"z": [1, 5]}, "prediction")
    assert_close(np.asarray(table), [[z, z - margin, z + margin, 0] for z in (1, 5)])


@pytest.mark.parametrize("unit", [1e-40, 1, 1e8])
def test_a_row_that_a_rank_deficient_model_cannot_predict_is_nan_in_any_units(unit):
    model = lm("y ~ x + twice + z", trial(x=DATA["x"] * unit, twice=DATA["x"] * unit * 2))
    with pytest.warns(LinmodWarning, match="cannot predict 1 of these rows") as caught:
        fitted = model.predict({"x": [0, unit, unit], "twice": [0, 2 * unit, 2.001 * unit], "z": 0})
    intercept, slope, _ = textbook(DATA["y"], 1, DATA["x"], DATA["z"]).estimates
    assert_close(fitted, [intercept, intercept + slope, np.nan])
    assert caught[0].filename == __file__


def test_an_empty_cell_cannot_be_predicted():
    model = lm("y ~ g * h", DATA, subset='g != "a" | h != "p"')
    with pytest.warns(LinmodWarning, match="rank-deficient"):
        assert_close(model.predict({"g": "a", "h": ["p", "q"]}), [np.nan, DATA["y"][3::6].mean()])


ROW = {"z": 2, "g": "a"}


@pytest.mark.parametrize(
    ("options", "new", "arguments", "message"),
    [
        ({}, {"z": 2}, {}, "needs 'g'"),
        ({}, {"z": 2, "g": ["a", "d"]}, {}, "g is 'd' in row 2.*Its levels are: a, b, c"),
        ({"subset": 'g != "a"'}, ROW, {}, "g is 'a' in row 1"),
        ({}, {"z": "two", "g": "a"}, {}, "'two' in row 1 of the new data"),
        ({}, {"z": [1, -1], "g": "a"}, {}, r"log\(z\) is undefined.*row 2"),
        ({}, {"z": np.inf, "g": "a"}, {}, "infinite in row 1"),
        ({}, [2, "a"], {}, "must have named columns"),
        ({}, ROW, {"interval": "conf"}, "interval must be"),
        ({}, ROW, {"interval": np.array([0.1, 0.9])}, "interval must be"),
        ({}, None, {"interval": True}, "interval must be"),
        ({}, ROW, {"interval": "confidence", "level": 95}, "level must be between 0 and 1"),
        ({"offset": DATA["w"]}, ROW, {}, "offset was an array"),
        ({"weights": "w"}, ROW, {"interval": "prediction"}, "Add w to the data or pass weights="),
        ({"weights": DATA["w"]}, ROW, {"interval": "prediction"}, "Pass weights="),
        ({}, ROW, {"interval": "prediction", "weights": -1}, "weight is negative in row 1"),
        ({}, ROW, {"interval": "prediction", "weights": "g"}, "weights must be one column of numbers"),
        ({}, ROW, {"interval": "prediction", "weights": ["a"]}, "array for weights must hold numbers"),
        ({}, ROW, {"interval": "prediction", "weights": [1, 2]}, "has 2 values"),
        ({}, None, {"interval": "prediction", "weights": 1}, "is for new data"),
        ({"se": "HC1"}, ROW, {"interval": "prediction"}, "robust and clustered errors leave unknown"),
    ],
)
def test_a_slip_is_named(options, new, arguments, message):
    model = lm("y ~ log(z) + g", DATA, **options)
    with pytest.raises(LinmodError, match=message):
        model.predict(new, **arguments)
