import numpy as np
import polars as pl
import pytest
from support.scale_cases import MODELS, Counted, assert_same_model, sample_data

from linmod import LinmodError, LinmodWarning, lm, lm_many

# One response is missing wherever h is "p", so its model has other levels.
DATA = sample_data().with_columns(
    pl.when(pl.col("h") != "p").then(pl.col("y") ** 2 + 1).alias("y 2"), v=(pl.col("y") + pl.col("z")).exp()
)


@pytest.mark.parametrize(("formula", "options"), MODELS)
def test_each_model_is_the_separate_fit(hold, formula, options):
    models = lm_many(formula, hold(DATA), responses=["y 2", "y", "g"], **options)
    assert list(models) == ["y 2", "y", "g"]
    for response, model in models.items():
        assert_same_model(model, lm(f"`{response}`{formula[1:]}", DATA, **options))


@pytest.mark.parametrize(
    ("formula", "meaning"),
    [
        ("~ x", "v ~ x"),
        (". ~ x", "v ~ x"),
        ("anything ~ x", "v ~ x"),
        ("log(.) ~ x", "log(v) ~ x"),
        ("log(y) ~ x", "log(v) ~ x"),
        ("I(./t) ~ x", "I(v/t) ~ x"),
    ],
)
def test_each_response_takes_the_place_on_the_left(formula, meaning):
    assert lm_many(formula, DATA, responses="v")["v"].formula == meaning


def test_the_dot_leaves_out_every_response():
    models = lm_many("y ~ .", DATA.select("x", "y", "v", "z", "w"), responses=["v", "w"])
    assert list(models.tidy()["term"]) == ["(Intercept)", "x", "z"] * 2
    assert list(models.glance()["response"]) == ["v", "w"]


def test_the_methods_work_with_an_array_of_weights(hold):
    model = lm_many("~ x", hold(DATA), responses=["v", "y"], weights=DATA["w"].to_numpy())["y"]
    alone = lm("y ~ x", DATA, weights="w")
    np.testing.assert_allclose(model.rstudent(), alone.rstudent(), atol=1e-12)
    assert_same_model(model.update(". ~ . + h"), alone.update(". ~ . + h"))


def test_a_response_that_fails_spares_the_others(hold):
    with pytest.warns(LinmodWarning, match="2 of 3 responses"):
        models = lm_many("log(.) ~ x", hold(DATA), responses=["y", "v", "site"])
    assert list(models) == ["v"]
    assert "negative" in models.failures["y"]
    assert "text" in models.failures["site"]


def test_a_stray_cell_fails_its_own_response_alone():
    data = {"x": [1, 2, 3, 4], "good": [1, 3, 2, 5], "bad": ["1", "2", "<0.1", "4"]}
    with pytest.warns(LinmodWarning, match="1 of 2 responses"):
        assert list(lm_many("~ x", data, responses=["bad", "good"])) == ["good"]


@pytest.mark.parametrize(
    ("formula", "responses", "message"),
    [
        ("~ x", ["y", "flags"], "responses: .*Did you mean flag"),
        ("~ x", [], "responses takes"),
        ("x", ["y"], "needs a ~"),
        ("I(y/t) ~ x", ["v"], "with a dot"),
        ("~ missing", ["y", "v"], "no column 'missing'"),
    ],
)
def test_bad_input_is_an_error(formula, responses, message):
    with pytest.raises(LinmodError, match=message):
        lm_many(formula, DATA, responses=responses)


@pytest.mark.usefixtures("streaming")
def test_all_the_responses_take_the_scans_of_one():
    alone, together = Counted(DATA), Counted(DATA)
    lm_many("~ poly(z, 2) + h", alone, responses=["y"], se="HC1")
    lm_many("~ poly(z, 2) + h", together, responses=["y", "v", "y 2", "w"], se="HC1")
    assert together.scans == alone.scans == 4  # for poly, the levels, the cross-products and the sandwich
