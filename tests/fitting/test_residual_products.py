"""A close fit keeps the guarantee in all that is derived from it, against exact arithmetic."""

import numpy as np
import pytest
from support import close_fits
from support.close_fits import MODELS, CloseFit, close_fit
from support.hard_problems import Problem, column, constant, dummy, solve_exactly

from linmod import lm, load
from linmod.fitting import estimation
from linmod.fitting.absorbed import within_fit
from linmod.fitting.residual_products import marginal_orders

CLOSENESS = [1e-4, 1e-7, 1e-9, 1e-10, 1e-12]


def assert_guarantee(case, path):
    model = case.fitted()
    model.save(path)
    assert close_fits.table_error(model, case.exact(case.terms)) < 1e-9
    for each in (model, load(path)):
        assert close_fits.sums_of_squares_error(case, each) < 1e-9
        assert close_fits.step_error(case, each) < 1e-9
    assert max(close_fits.rows_error(case, model)) < 1e-9


@pytest.mark.parametrize("seed", range(15))
def test_generated_fit(seed, tmp_path):
    assert_guarantee(close_fit(seed, CLOSENESS[seed % 5], copies=[60, 500, 1500][seed % 3]), tmp_path / "model.json")


@pytest.mark.parametrize("unexplained", [1e-14, 1e-18, 0])
def test_estimates_up_to_an_exact_fit(unexplained):
    case = close_fit(1, unexplained, "additive", copies=500)
    assert close_fits.table_error(case.fitted(), case.exact(case.terms)) < 1e-9


@pytest.fixture
def passes(monkeypatch):
    """The kinds of pass that a fit makes for its cross-products, after the first."""
    made, accumulate, refine = [], estimation.accumulate, estimation.refined_problem

    def counted(basis, source, double_double=False):
        made.extend(["32 digits"] * double_double)
        return accumulate(basis, source, double_double)

    monkeypatch.setattr(estimation, "accumulate", counted)
    monkeypatch.setattr(estimation, "refined_problem", lambda *given: made.append("residuals") or refine(*given))
    return made


def plain_case(model, unexplained, **extra):
    rng, terms = np.random.default_rng(0), MODELS[model]
    data = {"g": np.arange(close_fits.ROWS) % 3, **dict(zip("xzu", rng.normal(size=(3, close_fits.ROWS)), strict=True))}
    columns = [constant, *(each for own in terms.values() for each in own)]
    data["y"] = sum(each(**data) / 7 for each in columns[2:]) + rng.normal(size=close_fits.ROWS) * unexplained**0.5
    options = {"weights": "w"} if extra else {}
    return CloseFit(Problem(f"y ~ {' + '.join(terms)}", data | extra, columns, options), terms, 500, adjacent=True)


@pytest.mark.parametrize("model", MODELS)
def test_the_residuals_are_enough(model, passes, tmp_path):
    case = plain_case(model, 1e-13)
    case.fitted()
    assert passes == ["residuals"]
    assert_guarantee(case, tmp_path / "model.json")


@pytest.mark.parametrize("model", ["additive", "factor", "slopes"])
def test_rows_with_missing_values_count_for_nothing(model, passes):
    case = plain_case(model, 1e-13)
    data = {name: np.append(own, own[:5]) for name, own in case.problem.repeated(case.copies).items()}
    data["u"][-5:] = np.nan
    fitted, (residuals, robust) = lm(case.problem.formula, data, se="HC0"), close_fits.exact_rows(case)
    assert passes == ["residuals"]
    np.testing.assert_allclose(fitted.tidy()["std_error"], robust, rtol=1e-9)
    np.testing.assert_allclose(np.asarray(fitted.residuals())[: len(residuals)], residuals, rtol=1e-9)


def test_absorbed_effects_give_the_fit_of_their_dummies(passes):
    case = plain_case("factor", 1e-13)
    table, exact = lm("y ~ x + z + u | g", case.problem.repeated(case.copies)).tidy(), case.exact(case.terms)
    assert passes == ["residuals"]
    assert np.abs(table["estimate"] - exact.estimates[1:4]).max() < 1e-9 * np.abs(exact.estimates[1:4]).max()
    assert abs(table["estimate"][0] - exact.estimates[1]) < 1e-9 * max(exact.errors[1], abs(exact.estimates[1]))
    np.testing.assert_allclose(table["std_error"], exact.errors[1:4], rtol=1e-9)


def test_a_far_row_without_weight_takes_the_digits_of_the_halves(passes):
    case = plain_case("additive", 1e-13, w=np.linspace(0, 1, close_fits.ROWS))
    case.problem.data["z"][0] = 1e12
    assert close_fits.table_error(case.fitted(), case.exact(case.terms)) < 1e-9
    assert passes == ["residuals", "32 digits"]


def test_an_aliased_column_can_stand_in_for_another():
    case = plain_case("additive", 1e-13)
    data = case.problem.data
    data["total"] = 2 * data["z"]
    dropped = lm("y ~ x + z + u + total", case.problem.repeated(case.copies)).step()
    exact = case.exact([term.label.replace("total", "z") for term in dropped._fit.terms.terms])
    np.testing.assert_allclose(dropped.glance()["sigma"], exact.sigma, rtol=1e-9)


def test_a_term_that_adds_nothing_only_in_a_test_of_type_2(passes):
    """a goes with b, so each has a large sequential effect. But a:c is orthogonal to both."""
    rng = np.random.default_rng(0)
    a, b, c = np.repeat(rng.normal(size=48), 2), np.repeat(rng.normal(size=48), 2), np.tile([-0.3, 0.3], 48)
    data = {"a": a, "b": a + b, "c": c, "y": a + b + c + a * c + 1e-6 * rng.normal(size=96)}
    problem = Problem("y ~ a + b + c + a:c", data, [constant, *map(column, "bca"), lambda a, c, **_: a * c])
    table, exact = lm(problem.formula, problem.repeated(500, True)).anova(type=2), solve_exactly(problem, 500)
    assert passes == ["32 digits"]
    np.testing.assert_allclose(table["sumsq"][0], exact.sums_of_squares[3], rtol=1e-9)


def test_a_small_sum_of_type_2_where_every_estimate_is_large():
    case = close_fit(3069, 7e-7, copies=3000)
    assert close_fits.sums_of_squares_error(case, case.fitted()) < 1e-9


def test_a_main_effect_that_is_zero_only_in_a_test_of_type_3(passes):
    """The effects of h at the levels of g are large, but add up to nothing."""
    rng = np.random.default_rng(2)
    g, h = rng.choice(3, 96, p=[0.5, 0.3, 0.2]), rng.choice([1, -1], 96, p=[0.7, 0.3])
    a, b = (g == 0) * 1 - (g == 2), (g == 1) * 1 - (g == 2)
    y = 0.3 + 0.7 * a + 0.9 * b + 1.1 * a * h + 0.4 * b * h + 1e-4 * rng.normal(size=(2, 96))[1]
    columns = [constant, column("a"), column("b"), lambda a, h, **_: a * h, lambda b, h, **_: b * h, column("h")]
    problem = Problem("y ~ factor(g) * factor(-h)", {"g": g, "h": h, "a": a, "b": b, "y": y}, columns)
    table, exact = lm(problem.formula, problem.repeated(10_000, True)).anova(type=3), solve_exactly(problem, 10_000)
    np.testing.assert_allclose(table["sumsq"][1], exact.sums_of_squares[-1], rtol=1e-9)
    assert passes == ["residuals"]


@pytest.mark.parametrize("unexplained", [1e-8, 1e-12])
def test_the_difference_of_two_levels_with_the_same_large_effect(unexplained, passes):
    rng = np.random.default_rng(2)
    g, x = np.arange(96) % 3, rng.normal(size=96)
    data = {"g": g, "x": x, "y": 0.3 + 0.7 * (g > 0) + x + rng.normal(size=96) * unexplained**0.5}
    problem = Problem("y ~ factor(g) + x", data, [constant, dummy(0), column("x"), dummy(1)])
    model, exact = lm(problem.formula, problem.repeated(2000, True)), solve_exactly(problem, 2000)
    found = [model.pairs("g")["estimate"][2], model.contrast("g", {"1 - 2": [0, 1, -1]})["estimate"][0]]
    np.testing.assert_allclose(found, exact.estimates[-1], rtol=0, atol=1e-9 * exact.errors[-1])
    assert passes == ["residuals"]


@pytest.mark.parametrize(("terms", "further_passes"), [("x * factor(h)", 1), ("x + factor(h) + slope", 0)])
def test_absorbing_checks_the_tests_of_terms_too(terms, further_passes, monkeypatch):
    """The formulas have the same columns, but only the first tests the mean of the slopes of x, which is zero."""
    made, refined = [], within_fit._refined
    monkeypatch.setattr(within_fit, "_refined", lambda *given: made.append(1) or refined(*given))
    rng, g = np.random.default_rng(0), np.arange(96) % 2
    x, h = rng.normal(size=96), (np.arange(96) % 3 == 0) * 1
    data = {"g": g, "h": h, "x": x, "slope": x * h, "y": h + x * (2 * h - 1) + 0.03 * rng.normal(size=96)}
    problem = Problem(
        f"y ~ {terms} | g", data, [constant, dummy(1), column("h"), lambda x, h, **_: x * (2 * h - 1), column("x")]
    )
    data["y"] -= x * solve_exactly(problem).estimates[-1]
    table, exact = lm(problem.formula, problem.repeated(20_000)).anova(type=3), solve_exactly(problem, 20_000)
    assert len(made) == further_passes
    if further_passes:
        np.testing.assert_allclose(table["sumsq"][0], exact.sums_of_squares[-1], rtol=1e-9, atol=1e-9 * exact.sigma**2)


def test_each_term_is_tested_after_all_that_do_not_contain_it():
    data = dict(zip("abcy", np.random.default_rng(0).normal(size=(4, 9)), strict=True))
    orders = marginal_orders(lm("y ~ a * b + c", data)._fit.schema)
    assert [order.tolist() for order in orders] == [[0, 2, 3, 1, 4], [0, 1, 3, 2, 4]]
