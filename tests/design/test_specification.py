import numpy as np
import pytest
from support.field_trial import assert_close, estimates, trial

from linmod import LinmodError, lm

DATA = trial()


@pytest.mark.parametrize(
    ("formula", "data"), [(DATA, "y ~ x"), ("trial.csv", "y ~ x"), (DATA["x"], DATA["y"]), (None, DATA), (b"y~x", DATA)]
)
def test_the_formula_comes_first_and_is_text(formula, data):
    with pytest.raises(LinmodError, match="The formula comes first, as text"):
        lm(formula, data)


@pytest.mark.parametrize(
    ("formula", "options", "message"),
    [
        ("y ~ xx", {}, r"no column 'xx'. Did you mean x\?\n  y ~ xx\n      \^\^"),
        ("y ~ rainfall", {}, "Its columns are: y, x, z, w, k, g, h, l"),
        ("y ~ x", {"weights": "ww"}, "Did you mean w"),
        ("y ~ x", {"subset": "g == a"}, 'put it in quotes: "a"'),
        ("y ~ x", {"cluster": "gg"}, "Did you mean g"),
        ("y ~ g", {"levels": {"gg": ["a"]}}, "levels: The data has no column 'gg'"),
        ("y ~ g", {"baseline": {"b": "g"}}, "no column 'b'"),
        ("y ~ factor(k)", {"contrasts": {"factor(kk)": "sum"}}, "no column 'kk'"),
        ("y ~ x + x^2", {}, r"I\(x\^2\)"),
        ("y ~ x + (1 | g)", {}, "does not fit mixed models"),
        ("y ~ C(g)", {}, "factor"),
        ("y ~ np.log(z)", {}, "log"),
        ("y ~ __import__('os')", {}, "__import__"),
    ],
)
def test_a_slip_is_named(formula, options, message):
    with pytest.raises(LinmodError, match=message):
        lm(formula, DATA, **options)


def test_data_without_columns():
    with pytest.raises(LinmodError, match="The data has no columns"):
        lm("y ~ x", {})


def test_a_dot_leaves_out_every_column_of_the_response():
    data = {name: DATA[name] for name in ("y", "x", "z", "w")}
    assert list(lm("I(y / w) ~ .", data).coef()) == ["(Intercept)", "x", "z"]


def test_a_column_never_hides_a_function_but_does_hide_a_constant():
    model = lm("y ~ log(log) + pi", trial(log=DATA["z"], pi=DATA["x"]))
    assert_close(estimates(model), estimates(lm("y ~ log(z) + x", DATA)))


def test_a_name_in_another_case_finds_the_only_such_column():
    model = lm("Y ~ X + G", DATA, baseline={"g": "b"})
    assert list(model.coef()) == ["(Intercept)", "X", "Ga", "Gc"]
    assert_close(model.predict(DATA), lm("y ~ x + g", DATA).fitted())


def test_a_sum_of_2000_predictors_fits():
    rng = np.random.default_rng(0)
    matrix, truth = rng.normal(size=(2000, 2600)), rng.normal(size=2000)
    data = {f"x{index}": column for index, column in enumerate(matrix)}
    y = truth @ matrix + 30 * rng.normal(size=2600)
    model = lm("y ~ " + " + ".join(data), {**data, "y": y})
    residuals = y - estimates(model)[0] - estimates(model)[1:] @ matrix
    assert model.df_residual == 599
    assert np.abs([residuals.sum(), *(matrix @ residuals)]).max() < 1e-6
