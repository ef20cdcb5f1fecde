import numpy as np
import pytest
from support.comparing_cases import DATA, assert_table, each_case, fit

from linmod import LinmodError, compare, lm


@each_case("compare")
def test_matches_r(case):
    assert_table(compare(*(fit(formula, **case["options"]) for formula in case["formula"])), case["table"])


def test_prints_the_models_across():
    data = {"y": [1, 3, 2, 6, 5, 7], "x": [0, 0, 0, 1, 1, 1]}
    lines = str(compare(lm("y ~ 1", data), lm("y ~ x", data), names=["mean", "line"])).split("\n")
    assert lines[:2] == ["mean: y ~ 1", "line: y ~ x"]
    assert [line.split() for line in lines[3:6]] == [["mean", "line"], ["(Intercept)", "4", "2"], ["x", "4"]]
    assert lines[-1].startswith("Akaike weight")


def test_a_coefficient_named_like_a_measure_hides_nothing():
    model = lm("y ~ aic", DATA | {"aic": DATA["x"]})
    table = compare(model, model)
    np.testing.assert_allclose(np.asarray(table)[0, -2:], np.asarray(model.coef()))
    assert table["aic"][0] == model.glance()["aic"][0]
    assert table["akaike_weight"].tolist() == [0.5, 0.5]


def test_warns_where_a_measure_misleads():
    assert "measured from zero" in str(compare(fit("y ~ x"), fit("y ~ 0 + x")))
    assert "assume independent errors" in str(compare(fit("y ~ x"), fit("y ~ u", cluster="site")))


@pytest.mark.parametrize("names", ["ab", ["a"], ["a", "a"], [1, 2]])
def test_bad_names_are_refused(names):
    with pytest.raises(LinmodError, match="2 different names"):
        compare(fit("y ~ x"), fit("y ~ u"), names=names)
