import numpy as np
import pytest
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

from linmod import LinmodError, anova, lm


@each_case("nested")
def test_matches_r_and_lmtest(case):
    assert_case(anova(*(fit(formula, **case["options"]) for formula in case["formula"])), case)


@pytest.mark.parametrize("copies", [1, 200])
@pytest.mark.parametrize(
    ("small", "large"),
    [
        (["t", "g"], ["t", "g", "s", "t:g"]),
        (["t", "I(t^2)"], ["t", "I(t^2)", "I(t^3)", "z"]),
        (["t", "g"], ["poly(t, 3, raw = TRUE)", "g"]),
    ],
)
def test_is_exact_far_from_zero(small, large, copies):
    data = timestamps(60)
    tiled = {name: np.tile(values, copies) for name, values in data.items()}
    models = [lm(f"y ~ {' + '.join(terms)}", tiled, weights="w") for terms in (small, large)]
    table = anova(*models)
    assert_sum_of_squares(table["sumsq"][1], copies * (exact_rss(data, small) - exact_rss(data, large)), models[1])
    assert table["statistic"][1] > 0


@pytest.mark.parametrize(
    "formulas",
    [
        ("y ~ x", "y ~ u + a"),
        ("y ~ x", "y ~ z"),
        ("y ~ log(u)", "y ~ poly(u, 6)"),
        ("y ~ x + offset(z)", "y ~ x + a"),
        ("y ~ x", "y ~ 0 + x + z + u"),
        ("y ~ x:a", "y ~ x:z + x:a + u"),
    ],
)
def test_models_that_are_not_nested_get_no_test(formulas):
    table = anova(*map(fit, formulas))
    assert np.isnan(table["p_value"]).all()
    assert "Models 1 and 2 are not nested" in str(table)


def test_the_same_name_for_other_values_is_not_nesting():
    table = anova(fit("y ~ x"), lm("y ~ x + a", DATA | {"x": DATA["u"]}))
    assert np.isnan(table["p_value"]).all()


def test_a_nested_pair_is_not_scaled_by_a_stranger():
    assert np.isnan(anova(fit("y ~ 1"), fit("y ~ x"), fit("y ~ a * b"))["p_value"]).all()


@pytest.mark.parametrize("se", ["classical", "HC2"])
def test_the_coding_of_the_smaller_model_does_not_matter(se, tmp_path):
    large = fit("y ~ x * a + b", se=se)
    expected = anova(fit("y ~ a + x", se=se), large)
    for small in (fit("y ~ 0 + a + x", se=se), fit("y ~ a + x", se=se, baseline={"a": "r"})):
        found = anova(reloaded(small, tmp_path), reloaded(large, tmp_path))
        np.testing.assert_allclose(np.asarray(found), np.asarray(expected))


def test_saved_models_whose_nesting_needs_rows_get_no_test(tmp_path):
    table = anova(reloaded(fit("y ~ u"), tmp_path), fit("y ~ poly(u, 2)"))
    assert np.isnan(table["p_value"]).all()
    assert "without their rows" in str(table)


def test_wald_tests_need_like_errors_and_like_terms():
    with pytest.raises(LinmodError, match="different kinds of standard errors"):
        anova(fit("y ~ x"), fit("y ~ x + a", se="HC3"))
    with pytest.raises(LinmodError, match="Wald test needs model 2 to have the terms"):
        anova(fit("y ~ u", se="HC3"), fit("y ~ poly(u, 2)", se="HC3"))
