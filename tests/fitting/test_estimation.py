"""The accuracy guarantee, against exact arithmetic on the stored data."""

import warnings

import hard_problems
import mpmath
import numpy as np
import pytest
from hard_problems import ROWS, additive, make, solve_exactly

from linmod import DataError, LinmodWarning, lm
from linmod.sources import memory


def assert_guarantee(problem, copies=1, adjacent=False, bound=1e-9):
    with warnings.catch_warnings():
        warnings.filterwarnings("ignore", "The columns are very nearly dependent")
        model = lm(problem.formula, problem.repeated(copies, adjacent), **problem.options)
    table, exact = model.tidy(), solve_exactly(problem, copies)
    kept = ~np.isnan(table["estimate"])
    assert tuple(np.flatnonzero(~kept)) == problem.aliased
    yardsticks = np.fmax(np.abs(exact.estimates), exact.errors)
    assert (np.abs(table["estimate"][kept] - exact.estimates) / yardsticks).max() < bound
    np.testing.assert_allclose(table["std_error"][kept], exact.errors, rtol=bound)
    np.testing.assert_allclose(model.glance()["sigma"], exact.sigma, rtol=bound)
    if model.df_residual:
        terms = model._fit.structure.column_terms[kept]
        wanted = np.array([exact.sums_of_squares[terms == term].sum() for term in np.unique(terms) if term])
        assert (np.abs(model.anova()["sumsq"][:-1] - wanted) / np.maximum(wanted, exact.sigma**2)).max() < bound


@pytest.mark.parametrize("name", hard_problems.RECIPES)
def test_hard_problem(name):
    assert_guarantee(make(name))


@pytest.mark.parametrize("name", hard_problems.RECIPES)
def test_hard_problem_in_batches_that_each_see_few_of_its_rows(name, monkeypatch):
    monkeypatch.setattr(memory, "BATCH_ROWS", 4000)
    monkeypatch.setattr(memory.MemorySource, "sample", lambda source: source.batch(0, 100))
    assert_guarantee(make(name, seed=1), copies=300, adjacent=True)


@pytest.mark.large
@pytest.mark.parametrize("adjacent", [False, True])
@pytest.mark.parametrize("name", hard_problems.RECIPES)
def test_hard_problem_at_two_million_rows(name, adjacent):
    assert_guarantee(make(name, seed=2), copies=2_000_000 // ROWS, adjacent=adjacent)


def test_no_residual_degrees_of_freedom():
    rng = np.random.default_rng(0)
    assert_guarantee(additive(rng.normal(size=(3, 4)) + 1e6, rng.normal(size=4)))


def test_more_columns_than_rows():
    rng = np.random.default_rng(0)
    problem = additive(rng.normal(size=(9, 5)), rng.normal(size=5))
    problem.aliased = (5, 6, 7, 8, 9)
    assert_guarantee(problem)


@pytest.mark.parametrize("copies", [1, 2000])
def test_exact_fit(copies):
    x = np.tile(np.arange(50.0), copies)
    model = lm("y ~ x + I(x^2)", {"x": x, "y": 3 - 2 * x + x * x})
    np.testing.assert_allclose(np.asarray(model.coef()), [3, -2, 1], rtol=1e-15)
    assert model.glance()["sigma"][0] < 1e-20


def test_constant_response():
    model = lm("y ~ x", {"x": np.linspace(0, 1, 30), "y": np.full(30, 0.1)})
    assert list(model.coef().values()) == [0.1, 0]
    assert model.glance()["sigma"][0] == 0


def test_a_column_that_varies_only_by_rounding_is_constant():
    x = np.where(np.arange(20) % 2, 0.3, 0.1 + 0.2)
    assert np.isnan(lm("y ~ x", {"x": x, "y": np.arange(20.0)}).coef()["x"])


@pytest.mark.parametrize("noise", [1e-1, 1e-2, 1e-3, 1.1e-3])
def test_tiny_p_values(noise):
    rng = np.random.default_rng(0)
    x = rng.normal(size=(1, ROWS))
    problem = additive(x, x[0] + noise * rng.normal(size=ROWS))
    exact, df = solve_exactly(problem), ROWS - 2
    t = mpmath.mpf(exact.estimates[1] / exact.errors[1])
    wanted = float(mpmath.betainc(df / 2, 0.5, 0, df / (df + t * t), regularized=True))
    model = lm(problem.formula, problem.data)
    assert 1e-303 < wanted < 1e-90
    np.testing.assert_allclose([model.tidy()["p_value"][1], model.glance()["p_value"][0]], wanted, rtol=1e-9)


def test_beyond_the_guarantee_the_digits_claimed_are_right():
    problem = hard_problems.triangular(np.random.default_rng(0), 5, 1e-3)
    with pytest.warns(LinmodWarning, match=r"trust about \d+ digits") as caught:
        model = lm(problem.formula, problem.data)
    digits = int(str(caught[0].message).split("about ")[1].split()[0])
    assert f"trust about {digits} digits" in str(model.summary())
    assert_guarantee(problem, bound=10.0**-digits)


def test_a_fit_with_no_trustworthy_digit_is_refused():
    basis = np.random.default_rng(0).integers(-9, 10, (5, ROWS))
    matrix = basis + np.vstack([basis[:1], basis[:-1]]) * 100_000
    with pytest.raises(DataError, match="no digit"):
        lm("y ~ .", {**{f"x{j}": values for j, values in enumerate(matrix)}, "y": np.arange(ROWS)})


@pytest.fixture
def passes(monkeypatch):
    made = []
    walk = memory.MemorySource._map_batches
    monkeypatch.setattr(memory.MemorySource, "_map_batches", lambda *given: made.append(given[1]) or walk(*given))
    return made


def ordinary(rows=200_000):
    rng = np.random.default_rng(0)
    data = {f"x{j}": rng.normal(1000 * j, 1, rows) for j in range(10)}
    return {**data, "y": sum(data.values()) - data["x3"] + rng.normal(size=rows)}


def test_an_ordinary_fit_reads_the_rows_once(passes):
    lm("y ~ .", ordinary()).tidy()
    assert len(passes) == 1


def test_a_duplicated_column_costs_one_more_pass(passes):
    assert np.isnan(lm("y ~ . + I(x1 - x2)", ordinary()).coef()["I(x1 - x2)"])
    assert len(passes) == 2
