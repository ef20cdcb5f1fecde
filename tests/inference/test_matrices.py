import numpy as np
import pytest
from support import effects_cases
from support.field_trial import assert_close, estimates, trial, with_cells

from linmod import LinmodError, lm

DATA = trial()


def test_the_model_matrix_is_aligned_with_the_data():
    model = lm("y ~ x * h", trial(y=with_cells(DATA["y"], None, 2)))
    q = np.array(DATA["h"]) == "q"
    expected = np.column_stack([np.ones(24), DATA["x"], q, DATA["x"] * q])
    expected[2] = np.nan
    assert model.model_matrix().columns == ["(Intercept)", "x", "hq", "x:hq"]
    np.testing.assert_array_equal(model.model_matrix(), expected)


def test_the_model_matrix_times_the_estimates_is_the_fit():
    model = lm("y ~ g * poly(x, 2) + log(z):h", DATA, contrasts={"g": "helmert"}, weights="w")
    assert_close(np.asarray(model.model_matrix()) @ estimates(model), model.fitted())


def test_contrasts_print_as_in_r():
    assert str(lm("y ~ g", DATA, baseline={"g": "b"}).contrasts("g")) == "  a c\nb 0 0\na 1 0\nc 0 1"


def test_a_wide_table_never_wraps():
    assert len(str(lm("y ~ g * h * x", DATA).vcov()).split("\n")) == 13


@pytest.mark.parametrize("name", ["k", "factor(k)"])
def test_a_factor_is_found_by_its_column_or_its_label(name):
    assert lm("y ~ k + factor(k)", DATA).contrasts(name)["level"].tolist() == ["1", "2", "10"]


@pytest.mark.parametrize(
    ("formula", "name", "message"),
    [("y ~ x + g", "x", "Its factors are: g"), ("y ~ g", ["g"], "not a factor"), ("y ~ x", "g", "It has none")],
)
def test_only_a_factor_has_contrasts(formula, name, message):
    with pytest.raises(LinmodError, match=message):
        lm(formula, DATA).contrasts(name)


def test_alias_matches_r_whatever_the_units():
    model = lm("y ~ x + z + twice + I(x - z / 4) + g", effects_cases.DATA)
    assert model.alias()["term"].tolist() == ["twice", "I(x - z/4)"]
    np.testing.assert_allclose(model.alias(), effects_cases.R["alias"], 1e-12, 1e-12)
    np.testing.assert_allclose(model.update("y ~ x + I(1e150 * x + 0)").alias(), [[0, 1e150]])
    assert not len(model.update("y ~ x").alias())
