import numpy as np
import pytest
from support import effects_cases
from support.comparing_cases import (
    DATA,
    assert_case,
    assert_sum_of_squares,
    each_case,
    exact_rss,
    fit,
    reloaded,
    timestamps,
)

from linmod import LinmodError, LinmodWarning, lm


@each_case("anova")
def test_matches_r_and_car(case):
    assert_case(fit(case["formula"], **case["options"]).anova(case["type"]), case)


@each_case("aliased_type_3")
def test_type_3_with_aliased_columns_compares_models(case):
    table = fit(case["formula"], **case["options"]).anova(3)
    for name in ("df", "statistic", "p_value"):
        np.testing.assert_allclose(table[name][:-1], np.array(case["table"][name], float), rtol=1e-8)
    assert "aliased" in str(table)


@pytest.mark.parametrize("formula", ["y ~ x * a * b", "y ~ a * e", "y ~ 0 + b + a + z"])
@pytest.mark.parametrize("se", ["classical", "HC1"])
@pytest.mark.parametrize(
    "coding",
    [
        {"contrasts": {"a": "helmert", "b": "sum"}},
        {"contrasts": {"a": [[1, 0.3], [2, -1], [7, 0.1]]}},
        {"baseline": {"a": "r", "b": "lo"}},
        {"ordered": {"a": ["q", "r", "p"]}},
    ],
)
def test_type_3_does_not_depend_on_the_contrasts(formula, se, coding):
    found, expected = fit(formula, se=se, **coding).anova(3), fit(formula, se=se).anova(3)
    np.testing.assert_allclose(np.asarray(found), np.asarray(expected), rtol=1e-9)


def test_type_3_centres_contrasts_that_are_incomplete():
    scores = np.array([{"p": 0, "q": 1, "r": 5}[level] for level in DATA["a"]])
    expected = lm("y ~ x * a", DATA | {"a": scores - 2}).anova(3)
    found = fit("y ~ x * a", contrasts={"a": [0, 1, 5]}).anova(3)
    np.testing.assert_allclose(np.asarray(found), np.asarray(expected), rtol=1e-9)


def test_type_3_refuses_a_model_that_changes_with_the_coding():
    with pytest.raises(LinmodError, match="lower-order terms"):
        fit("y ~ x:z + x:a").anova(3)


@pytest.mark.parametrize("type", [1, 2, 3])
@pytest.mark.parametrize(
    ("formula", "unexplained", "copies"),
    [
        ("t * g", 1, 1),
        ("t * g + h + I(t^2)", 1e-5, 1),
        ("t * g * h", 1, 200),
        ("t * s * h", 1, 200),
        ("poly(t, 3, raw = TRUE) + g + s", 1, 200),
        ("t * g + h + I(t^2)", 1e-3, 200),
    ],
)
def test_sums_of_squares_are_exact_far_from_zero(type, formula, unexplained, copies):
    data = timestamps(60, unexplained)
    model = lm(f"y ~ {formula}", {name: np.tile(values, copies) for name, values in data.items()}, weights="w")
    table = model.anova(type)
    terms = list(table["term"][:-1])
    for index, term in enumerate(terms):
        given = {
            1: terms[:index],
            2: [other for other in terms if not set(term.split(":")) <= set(other.split(":"))],
            3: [other for other in terms if other != term],
        }[type]
        expected = exact_rss(data, given) - exact_rss(data, [*given, term])
        assert_sum_of_squares(table["sumsq"][index], copies * expected, model)


@pytest.mark.parametrize("formula", ["g * h + t * g", "g * h * t"])
def test_an_empty_cell_far_from_zero(formula):
    data = timestamps(60)
    data["h"][data["g"] == "c"] = "u"
    model = lm(f"y ~ {formula}", data, weights="w")
    table = model.anova(3)
    terms = list(table["term"][:-1])
    for term, found in zip(terms, np.nan_to_num(table["sumsq"]), strict=False):
        assert_sum_of_squares(found, exact_rss(data, set(terms) - {term}) - exact_rss(data, terms), model)


@pytest.mark.parametrize("type", [1, 2, 3])
def test_a_saved_model_needs_no_rows(type, tmp_path):
    model = fit("y ~ x * a + poly(u, 2)", se="HC3")
    np.testing.assert_allclose(np.asarray(reloaded(model, tmp_path).anova(type)), np.asarray(model.anova(type)), 1e-12)


@pytest.mark.parametrize("type", [1, 2, 3])
@pytest.mark.parametrize("formula", ["y ~ 1", "y ~ 0"])
def test_a_model_without_terms_has_only_residuals(type, formula):
    assert list(fit(formula).anova(type)["term"]) == ["Residuals"]


def test_too_few_clusters_leave_a_test_out_and_say_why():
    table = fit("y ~ x * a", cluster="b").anova(2)
    assert np.isnan(table["statistic"]).tolist() == [False, True, True, True]  # two clusters test one coefficient
    assert "Wald" in str(table)
    assert "too few clusters" in str(table)


@pytest.mark.parametrize("type", [1, 2, 3])
def test_a_saturated_model_warns(type):
    with pytest.warns(LinmodWarning, match="perfect fit"):
        table = lm("y ~ a * b", {"y": [1, 2, 4, 8], "a": list("ppqq"), "b": list("uvuv")}).anova(type)
    np.testing.assert_allclose(table["sumsq"], [20.25, 6.25, 2.25, 0])
    assert np.isnan(table["p_value"]).all()


@pytest.mark.parametrize("type", [0, 4, "II", None, True])
def test_an_unknown_type_is_refused(type):
    with pytest.raises(LinmodError, match="1, 2 or 3"):
        fit("y ~ x").anova(type)


@effects_cases.each_case
def test_partial_eta_squared_matches_the_sums_of_squares_of_car(case):
    shares = effects_cases.model_of(case).anova(2, effect_size=True)["partial_eta_squared"]
    np.testing.assert_allclose(shares, np.array([*case["eta"], None], float), 1e-8)
