"""A robust variance that is zero in exact arithmetic gives no test, and a small real one keeps its test."""

import numpy as np
import pytest

from linmod import lm, lm_by, load

NOTE = "zero but for rounding"


def panel(units=6, times=4, signal=0.0, offset=0.0):
    random = np.random.default_rng(1)
    unit, time = np.repeat(np.arange(units), times), np.tile(np.arange(times), units)
    y = offset + signal * random.normal(size=units)[unit] + random.normal(size=len(unit))
    return {"unit": [f"u{each}" for each in unit], "time": time, "x": random.normal(size=len(unit)), "y": y}


def clustered(formula="y ~ unit + factor(time)", **settings):
    """Residuals sum to zero in each unit, so in a balanced panel the units' means have no clustered variance."""
    return lm(formula, panel(**settings), cluster="unit")


def lone_rows():
    """Levels a and b have one row each, whose residual is zero."""
    return lm("y ~ g", {"g": list("abcccddd"), "y": [0.3, 1.7, 2.1, 3.3, 2.9, 5.2, 4.4, 7.1]}, se="HC0")


@pytest.mark.parametrize(("signal", "offset"), [(0, 0), (1e4, 0), (1e9, 0), (0, 1e9)])
def test_the_dummies_of_the_clusters_have_no_test(signal, offset, tmp_path):
    model = clustered(signal=signal, offset=offset)
    model.save(tmp_path / "model.json")
    for each in (model, load(tmp_path / "model.json")):
        untested = [False, *[True] * 5, *[False] * 3]
        assert np.isnan(each.tidy()["p_value"]).tolist() == untested
        assert np.isnan(each.confint()["conf_low"]).tolist() == untested
        assert np.isfinite(each.tidy()["estimate"]).all()
        assert np.isnan(each.drop1()["p_value"]).tolist() == [True, True, False]
        assert np.isnan(each.test("unitu1 = 0")["p_value"][0])
        for result in (each.tidy(), each.confint(), each.summary(), each.drop1(), each.test("unitu1 = 0")):
            assert str(result).count(NOTE) == 1


def test_the_model_has_no_f_test():
    model = clustered("y ~ unit", units=2)
    assert np.isnan(model.glance()["statistic"][0])
    assert NOTE in str(model.glance())
    assert np.isnan(model.summary().f_statistic.p_value)
    assert "evidence" not in model.explain()
    assert "variance of zero" in model.explain()


@pytest.mark.parametrize("type", [1, 2, 3])
@pytest.mark.parametrize(("formula", "units"), [("y ~ unit + time", 6), ("y ~ unit + x", 2), ("y ~ x + unit", 6)])
def test_the_three_types_test_the_same_terms(formula, units, type):
    table = clustered(formula, units=units).anova(type)
    assert np.isnan(table["p_value"]).tolist() == [term in ("unit", "Residuals") for term in table["term"]]
    assert NOTE in str(table)


def test_means_and_differences_of_lone_rows():
    model = lone_rows()
    errors = [np.std(group) / 3**0.5 for group in ([2.1, 3.3, 2.9], [5.2, 4.4, 7.1])]
    np.testing.assert_allclose(model.emmeans("g")["std_error"], [np.nan, np.nan, *errors])
    np.testing.assert_allclose(model.pairs("g")["std_error"], [np.nan, *errors, *errors, np.hypot(*errors)])
    assert np.isnan(model.pairs("g")["p_value"]).tolist() == [True, *[False] * 5]
    assert NOTE in str(model.emmeans("g"))
    assert NOTE in str(model.pairs("g"))


def test_predictions_of_lone_rows():
    table = lone_rows().predict({"g": list("abcd")}, "confidence")
    assert np.isnan(table["lwr"]).tolist() == [True, True, False, False]
    np.testing.assert_allclose(table["fit"][:2], [0.3, 1.7])
    assert NOTE in str(table)


def test_plots_say_why_an_interval_is_missing():
    pytest.importorskip("matplotlib")
    assert "variance is zero" in lone_rows().plot_coefficients().caption
    assert "variance is zero" in lone_rows().plot_fit().caption


def test_slopes_within_clusters():
    table = clustered("y ~ unit * x").slopes("x", by="unit")
    assert np.isnan(table["p_value"]).all()
    assert NOTE in str(table)


def test_groups():
    data = panel(units=8) | {"half": np.repeat([0, 1], 16)}
    table = lm_by("y ~ unit + time", data, by="half", cluster="unit").tidy()
    assert np.isnan(table["p_value"]).tolist() == [term.startswith("unit") for term in table["term"]]
    assert NOTE in str(table)


def test_a_small_real_variance_keeps_its_test():
    quiet, loud = np.random.default_rng(2).normal(size=(2, 50)) * [[1], [1e5]]
    table = lm("y ~ 0 + g", {"g": ["a"] * 50 + ["b"] * 50, "y": [*quiet, *loud]}, se="HC0").tidy()
    np.testing.assert_allclose(table["std_error"], np.std([quiet, loud], axis=1) / 50**0.5)
    assert NOTE not in str(table)
