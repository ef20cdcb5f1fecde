from datetime import datetime

import numpy as np
import polars as pl
import pytest
from support.field_trial import assert_close, estimates, only, textbook, trial

from linmod import LinmodError, lm, lm_by, lm_many

DATA = trial()


@pytest.mark.parametrize("form", [list, tuple, np.array, pl.Series, iter], ids=lambda form: form.__name__)
def test_an_array_is_the_same_as_the_expression(form):
    arrays = {"weights": 1 / DATA["w"], "offset": np.log(DATA["z"]), "subset": DATA["x"] > -1}
    by_array = lm("y ~ x + g", DATA, **{name: form(values.tolist()) for name, values in arrays.items()})
    by_expression = lm("y ~ x + g", DATA, weights="1 / w", offset="log(z)", subset="x > -1")
    assert_close(np.asarray(by_array.tidy()), np.asarray(by_expression.tidy()))
    assert_close(by_array.residuals(), by_expression.residuals())


def test_weights_are_precisions_and_an_offset_has_the_coefficient_one():
    model = lm("y ~ x + offset(z)", DATA, weights="w", offset="k")
    expected = textbook(DATA["y"] - DATA["z"] - DATA["k"], 1, DATA["x"], weights=DATA["w"])
    assert_close(estimates(model), expected.estimates)
    assert_close(np.asarray(model.vcov()), expected.covariance)
    assert model.df_residual == 22


def test_arrays_line_up_with_a_lazy_frame():
    model = lm("y ~ x", pl.LazyFrame(DATA), weights=DATA["w"], subset=DATA["l"])
    kept = only(DATA, DATA["l"])
    assert_close(estimates(model), textbook(kept["y"], 1, kept["x"], weights=kept["w"]).estimates)


def test_a_pandas_series_in_another_order_is_refused():
    frame = pytest.importorskip("pandas").DataFrame(DATA)
    weights, plain = frame["w"].sort_values(), lm("y ~ x", frame)
    with pytest.raises(LinmodError, match="row labels in another order"):
        lm("y ~ x", frame, weights=weights)
    with pytest.raises(LinmodError, match="row labels in another order"):
        plain.update(data=frame, weights=weights)
    with pytest.raises(LinmodError, match="row labels in another order"):
        plain.update(weights=weights)
    with pytest.raises(LinmodError, match="row labels in another order"):
        lm_by("y ~ x", frame, by="g", weights=weights)
    with pytest.raises(LinmodError, match="row labels in another order"):
        lm_many("~ x", frame, responses=["y", "z"], weights=weights)
    assert lm("y ~ x", frame, weights=weights.reindex(frame.index)).coef() == plain.update(weights="w").coef()


def test_a_pandas_series_with_other_labels_goes_by_position():
    frame = pytest.importorskip("pandas").DataFrame(DATA)[::2]
    assert (
        lm("y ~ x", frame, weights=frame["w"].reset_index(drop=True)).coef() == lm("y ~ x", frame, weights="w").coef()
    )


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"weights": 2}, "weights takes an expression as text.*not int"),
        ({"weights": {"a": 1}}, "not dict"),
        ({"subset": pl.col("x") > 0}, "such as subset='x > 0'.*not Expr"),
        ({"offset": np.array(1.0)}, "offset takes an expression"),
        ({"weights": [1, 2]}, "has 2 values, but the data has 24 rows"),
        ({"weights": DATA["g"]}, "array for weights must hold numbers"),
        ({"subset": range(24)}, "True or False for each row"),
        ({"levels": ["a", "b", "c"]}, "levels takes a dict by column name"),
        ({"ordered": True}, "ordered takes a dict"),
        ({"levels": {"g": "abc"}}, "needs a list of the levels of 'g'"),
        ({"levels": {"g": {"a", "b", "c"}}}, "in order"),
        ({"levels": {"g": ["a", "b", "a"]}}, "twice"),
        ({"levels": {"g": list("abc")}, "ordered": {"g": list("abc")}}, "both levels and ordered"),
        ({"baseline": "b"}, "baseline takes a dict"),
        ({"contrasts": {"g": "deviation"}}, "one of treatment, sum, helmert, poly"),
        ({"contrasts": {"g": [1, np.nan, 0]}}, "a matrix with a row per level"),
        ({"se": "robust"}, "one of classical, HC0, HC1, HC2, HC3"),
        ({"se": "HC3", "cluster": "h"}, "always CR1"),
        ({"cluster": DATA["h"]}, "the name of one column"),
        ({"cluster": ""}, "the name of one column"),
        ({"tol": "small"}, "tol must be a number"),
        ({"tol": 1}, "tol must be a number"),
    ],
)
def test_a_bad_option_is_refused_with_the_remedy(options, message):
    with pytest.raises(LinmodError, match=message):
        lm("y ~ x + g", DATA, **options)


def test_a_misspelt_option_is_named():
    with pytest.raises(TypeError, match="no option 'weight'"):
        lm("y ~ x + g", DATA, weight="w")
    with pytest.raises(LinmodError, match=r"no option 'weight'\. The options are weights, offset"):
        lm("y ~ x + g", DATA).update(weight="w")


@pytest.mark.parametrize("values", [[1e5, 2e5, 3e5], [1e-4, 2e-4, 3e-4], [datetime(2020, 1, day) for day in (1, 2, 3)]])
def test_a_category_is_named_by_its_value(values):
    pd = pytest.importorskip("pandas")
    frame = pd.DataFrame({"g": pd.Categorical(values * 2), "y": [1.0, 10, 100, 3, 30, 300]})
    assert_close(estimates(lm("y ~ g", frame, baseline={"g": values[1]})), [20, -18, 180])
    reversed_levels = lm("y ~ g", frame, levels={"g": values[::-1]})
    assert_close(estimates(reversed_levels), [200, -180, -198])
    assert_close(reversed_levels.predict(frame[:3]), [2, 20, 200])
    assert_close(reversed_levels.predict({"g": values}), [2, 20, 200])
