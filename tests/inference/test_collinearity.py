import math

import numpy as np
import pytest
from support.comparing_cases import assert_case, each_case, exact_columns, exact_remainders, fit, timestamps

from linmod import lm


@each_case("vif")
def test_matches_car(case):
    assert_case(fit(case["formula"], **case["options"]).vif(), case)


@pytest.mark.parametrize("formula", ["t + s + g", "t * g + z", "poly(t, 3, raw = TRUE) + s + h", "t + I(t^2) + I(t^3)"])
def test_is_exact_far_from_zero(formula):
    data = timestamps(40)
    table = lm(f"y ~ {formula}", data, weights="w", contrasts={"g": "sum"}).vif()

    def volume(term, given):
        own = exact_columns(data, term)
        columns = [column for other in ("", *given) for column in exact_columns(data, other)]
        return math.prod(exact_remainders(columns + own, data["w"])[-len(own) :])

    expected = [float(volume(term, ()) / volume(term, set(table["term"]) - {term})) for term in table["term"]]
    np.testing.assert_allclose(table["gvif"], expected, rtol=1e-9)


def test_aliased_columns_are_left_out_and_named():
    table = fit("y ~ x + twice + a").vif()
    assert table["gvif"][1] == math.inf
    np.testing.assert_allclose(table["gvif"][[0, 2]], fit("y ~ x + a").vif()["gvif"])
    assert "combinations of other columns: twice" in str(table)


def test_robust_errors_make_no_difference():
    assert fit("y ~ x + z + a", se="HC3").vif() == fit("y ~ x + z + a").vif()


@pytest.mark.parametrize(("formula", "expected"), [("y ~ 0", []), ("y ~ 1", []), ("y ~ x", [1]), ("y ~ a", [1])])
def test_fewer_than_two_terms(formula, expected):
    table = fit(formula).vif()
    np.testing.assert_allclose(table["gvif"], expected)
    assert str(table)


def test_a_factor_of_many_levels_takes_no_refit(monkeypatch):
    generator = np.random.default_rng(0)
    g = np.arange(1200) % 200
    x = generator.normal(size=1200) + g % 3
    model = lm("y ~ x + factor(g)", {"g": g, "x": x, "y": generator.normal(size=1200)})
    monkeypatch.delattr("linmod.inference.submodels.inflation.solve")
    within = x - (np.bincount(g, x) / 6)[g]
    np.testing.assert_allclose(model.vif()["gvif"], [x.var() / within.var()] * 2, rtol=1e-12)
