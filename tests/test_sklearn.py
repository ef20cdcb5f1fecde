"""`LinearModel`, as scikit-learn uses it."""

import numpy as np
import polars as pl
import pytest
from support.native_cases import PLAIN, assert_same_fit

from linmod import LinmodError, lm
from linmod.options import FitOptions

pytest.importorskip("sklearn")
from sklearn.linear_model import LinearRegression
from sklearn.model_selection import GridSearchCV
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.utils.estimator_checks import parametrize_with_checks

from linmod.sklearn import LinearModel


@parametrize_with_checks([LinearModel()])
@pytest.mark.filterwarnings("ignore::linmod.LinmodWarning")
def test_estimator_checks(estimator, check):
    check(estimator)


def test_it_takes_every_option_of_lm():
    assert LinearModel().get_params().keys() == {"formula", *FitOptions.__annotations__}


def test_in_a_pipeline_it_equals_linear_regression():
    X, y, w = np.column_stack([PLAIN["x"], PLAIN["w"]]), PLAIN["y"], PLAIN["w"]
    ours = make_pipeline(StandardScaler(), LinearModel()).fit(X, y, linearmodel__sample_weight=w)
    theirs = make_pipeline(StandardScaler(), LinearRegression()).fit(X, y, linearregression__sample_weight=w)
    np.testing.assert_allclose(ours.predict(X), theirs.predict(X))
    np.testing.assert_allclose([ours[-1].intercept_, *ours[-1].coef_], [theirs[-1].intercept_, *theirs[-1].coef_])


@pytest.mark.parametrize("library", ["pandas", "polars"])
def test_a_search_finds_the_true_degree(library):
    frame = pytest.importorskip(library).DataFrame({"x": np.linspace(-2, 2, 40), "g": PLAIN["g"].tolist()})
    y = frame["x"].to_numpy() ** 3 + (PLAIN["g"] == "a") + np.random.default_rng(0).normal(0, 0.01, 40)
    grid = {"formula": ["~ poly(x, k)", "~ poly(x, k) + g"], "env": [{"k": k} for k in (1, 2, 3)]}
    search = GridSearchCV(LinearModel(), grid).fit(frame, y)
    assert search.best_params_ == {"formula": "~ poly(x, k) + g", "env": {"k": 3}}


def test_the_response_is_always_y():
    frame = pl.DataFrame(PLAIN)
    model = LinearModel("y ~ .", se="HC3").fit(frame, 2 * frame["y"]).model_
    assert_same_fit(model, lm("I(2 * y) ~ x + w + g", PLAIN))
    assert "y" in LinearModel().fit(frame.drop("w"), frame["w"]).model_.coef()
    with pytest.raises(LinmodError, match="TransformedTargetRegressor"):
        LinearModel("log(y) ~ x").fit(frame, frame["y"])
