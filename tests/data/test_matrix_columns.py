"""A matrix as a column."""

import numpy as np
import pytest
from support.native_cases import DATA, PLAIN, RECORDED, X, assert_matches_r, assert_same_fit

from linmod import LinmodError, lm, lm_by, load


@pytest.mark.parametrize("case", RECORDED["matrices"], ids=lambda case: case["formula"])
def test_against_r_and_through_a_file(case, tmp_path):
    model = assert_matches_r(case)
    model.save(tmp_path / "model.json")
    np.testing.assert_allclose(load(tmp_path / "model.json").predict(DATA), model.fitted())


def test_the_dot_lists_of_rows_and_single_columns():
    assert list(lm("y ~ .", {"y": PLAIN["y"], "X": X.tolist()}).coef()) == ["(Intercept)", "X1", "X2", "X3"]
    assert list(lm("y ~ X", {"y": PLAIN["y"], "X": X[:, :1]}).coef()) == ["(Intercept)", "X"]


def test_analyses_equal_those_of_separate_columns():
    apart = PLAIN | dict(zip("abc", X.T, strict=True))
    model, expected = lm("y ~ X + g", DATA), lm("y ~ a + b + c + g", apart)
    np.testing.assert_allclose(model.emmeans("g")["estimate"], expected.emmeans("g")["estimate"])
    np.testing.assert_allclose(
        model.predict({"X": [[1, 2, 3]], "g": "b"}), expected.predict({"a": 1, "b": 2, "c": 3, "g": "b"})
    )
    assert_same_fit(lm_by("y ~ X", DATA, "g")["b"], lm("y ~ a + b + c", apart, subset='g == "b"'))


def test_step_keeps_out_the_rows_that_a_dropped_matrix_lacks():
    chosen = lm("y ~ g + X", PLAIN | {"X": X[:, 1:]}).step(criterion="BIC")
    assert "X1" not in chosen.coef()
    assert chosen.glance()[0, "nobs"] == chosen.update(se="HC1").glance()[0, "nobs"] == 39


@pytest.mark.parametrize("new", [np.ones((2, 4)), np.ones((2, 2)), [1, 2, 3]])
def test_new_data_needs_the_same_columns(new):
    with pytest.raises(LinmodError, match="as a matrix with the columns 1, 2, 3"):
        lm("y ~ X", DATA).predict({"X": new})


@pytest.mark.parametrize(
    "options", [{"cluster": "X"}, {"weights": "X"}, {"se": "HAC", "time": "X"}, {"subset": "X > 0"}]
)
def test_an_option_takes_one_column(options):
    with pytest.raises(LinmodError, match=r"(one|single) column"):
        lm("y ~ x", DATA, **options)


def test_a_matrix_holds_numbers():
    with pytest.raises(LinmodError, match="only numbers"):
        lm("y ~ X", {"y": PLAIN["y"], "X": np.column_stack([PLAIN["g"]] * 2)})
