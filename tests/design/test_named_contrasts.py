import numpy as np
import polars as pl
import pytest

from linmod import LinmodError, lm, load

DATA = {"g": list("aabbbccaaaabbcc"), "y": [2, 7, 1, 8, 2, 8, 1, 18, 12, 18, 14, 15, 19, 10, 14]}
WEIGHTS = {"first": [2, -1, -1], "rest": [0, 1, -1]}
BY_LEVEL = {"first": {"c": -1, "a": 2, "b": -1}, "rest": {"b": 1, "c": -1, "a": 0}}
FROM_R = {"(Intercept)": 9.694444444444445, "gfirst": 1.069444444444444, "grest": 0.375}


def fit(contrasts):
    return lm("y ~ g", DATA, contrasts={"g": contrasts})


@pytest.mark.parametrize("given", [WEIGHTS, BY_LEVEL, pl.DataFrame(WEIGHTS)])
def test_the_columns_name_the_coefficients(given):
    assert dict(fit(given).coef()) == pytest.approx(FROM_R)


def test_pandas_frames():
    pd = pytest.importorskip("pandas")
    for given in (WEIGHTS, BY_LEVEL):
        assert dict(fit(pd.DataFrame(given)).coef()) == pytest.approx(FROM_R)
    assert list(fit(pd.DataFrame(np.transpose([*WEIGHTS.values()]))).coef()) == ["(Intercept)", "g1", "g2"]


def test_fewer_or_more_columns_than_the_levels_need():
    assert list(fit({"first": WEIGHTS["first"]}).coef()) == ["(Intercept)", "gfirst"]
    assert list(fit(WEIGHTS | {"spare": [1, 0, -1]}).coef()) == list(FROM_R)


@pytest.mark.parametrize("given", [WEIGHTS, BY_LEVEL])
def test_the_names_survive_saving(given, tmp_path):
    fit(given).save(tmp_path / "model.json")
    loaded = load(tmp_path / "model.json")
    assert dict(loaded.coef()) == pytest.approx(FROM_R)
    assert dict(loaded.update(data=DATA).coef()) == pytest.approx(FROM_R)


@pytest.mark.parametrize("given", [{}, {"a": [1, -1]}, {"a": [1, 0, -1], "b": [1]}, {"a": {"a": 1, "b": 0, "z": -1}}])
def test_weights_that_do_not_fit_the_levels(given):
    with pytest.raises(LinmodError, match="The contrasts of"):
        fit(given)
