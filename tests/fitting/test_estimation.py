"""The accuracy guarantee, against exact arithmetic on the stored data."""

import warnings
from fractions import Fraction

import mpmath
import numpy as np
import pytest
from support import hard_problems
from support.hard_problems import ROWS, Problem, additive, column, constant, dummy, make, solve_exactly

from linmod import DataError, LinmodWarning, lm
from linmod.data import memory


def assert_guarantee(problem, copies=1, adjacent=False, bound=1e-9):
    with warnings.catch_warnings():
        warnings.filterwarnings("ignore", "The columns are very nearly dependent")
        model = lm(problem.formula, problem.repeated(copies, adjacent), **problem.options)
    table, exact = model.tidy(), solve_exactly(problem, copies)
    kept = ~np.isnan(table["estimate"])
    assert tuple(np.flatnonzero(~kept)) == problem.aliased
    reference_norms = np.fmax(np.abs(exact.estimates), exact.errors)
    assert (np.abs(table["estimate"][kept] - exact.estimates) / reference_norms).max() < bound
    np.testing.assert_allclose(table["std_error"][kept], exact.errors, rtol=bound)
    np.testing.assert_allclose(model.glance()["sigma"], exact.sigma, rtol=bound)
    if model.df_residual:
        terms = model._fit.schema.column_terms[kept]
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


@pytest.mark.parametrize("seed", range(12))
def test_rounding_errors_that_all_lean_one_way(seed):
    rng = np.random.default_rng(seed)
    x, z, noise = rng.normal(size=(3, 4))
    weights = np.full(4, rng.uniform())
    for gap in np.geomspace(1e-3, 1e-1, 12):
        assert_guarantee(additive([x, x + gap * z], x + noise, w=weights), copies=8192, adjacent=True)


def test_a_fit_that_float64_settles_has_no_warning():
    x, z, noise = np.random.default_rng(0).normal(size=(3, 50_000))
    with warnings.catch_warnings(action="error"):
        model = lm("y ~ x + z", {"x": x, "z": x + z / 300, "y": x + 300 * noise})
    assert isinstance(model._fit.solution.problem.gram, np.ndarray)
    assert "trust" not in str(model.summary())


@pytest.mark.parametrize("unit", [1e-30, 1, 1e30])
def test_contrasts_beside_an_empty_cell_in_any_units(unit):
    rng = np.random.default_rng(0)
    g, (x, z, noise) = np.arange(ROWS) % 3, rng.normal(size=(3, ROWS))
    data = {"g": g, "x": x * (g < 2) * unit, "z": z / unit, "y": x * (g < 2) + z + g + 1e-5 * noise}
    coded = [lambda g, level=level, **_: (g == level).astype(int) - (g == 2) for level in range(2)]
    columns = [constant, column("z"), *coded, *(dummy(level, column("x")) for level in range(3))]
    options = {"levels": {"g": [0, 1, 2]}, "contrasts": {"g": "sum"}}
    assert_guarantee(Problem("y ~ z + g / x", data, columns, options, aliased=(6,)))


def test_a_small_intercept_beside_a_tiny_response():
    rng = np.random.default_rng(0)
    x = rng.uniform(1, 2, (1, ROWS))
    assert_guarantee(additive(x, (x[0] + 1e-5 * rng.normal(size=ROWS)) * 1e-100), bound=1e-13)


def test_fractions_from_contrasts_have_32_digits():
    data = {"g": list("abc") * 4, "x": np.arange(12.0) + 1e9, "y": np.arange(12.0) ** 2}
    basis = lm("y ~ g / x", data, contrasts={"g": "sum"})._fit.basis
    entry = basis.centring.from_model(basis.centres, double_double=True)[0, 3]
    third = -Fraction(basis.centres[1]) / 3
    assert abs((Fraction(float(entry.high)) + Fraction(float(entry.low))) / third - 1) < 1e-30


def test_a_group_near_zero_keeps_its_slope_when_the_others_are_far_away():
    rng = np.random.default_rng(0)
    g, x = np.arange(ROWS) % 3, rng.normal(size=ROWS)
    data = {"g": g, "x": np.where(g == 0, x * 1e-3, x * 1e4 + 1e5), "y": x + rng.normal(size=ROWS)}
    slopes = [dummy(level, column("x")) for level in range(3)]
    assert_guarantee(Problem("y ~ factor(g) / x", data, [constant, dummy(1), dummy(2), *slopes]))


@pytest.mark.parametrize("weight", [1e-30, 1, 1e30])
def test_what_can_be_predicted_does_not_depend_on_the_units_of_the_weights(weight):
    x, z, y = np.random.default_rng(0).normal(size=(3, ROWS))
    data = {"x": x, "z": z, "total": x + z, "y": y}
    model = lm("y ~ x + z + total", data, weights=np.full(ROWS, weight))
    assert np.isfinite(model.predict(data)).all()
    with pytest.warns(LinmodWarning, match="cannot predict"):
        assert np.isnan(model.predict({**data, "total": x + z + 0.01})).all()


@pytest.mark.parametrize("unit", [1e-30, 1, 1e30])
def test_a_column_of_zeros_predicts_nothing_else_in_any_units(unit):
    model = lm("y ~ x + z", {"x": [1, 2, 3, 4], "z": [0.0] * 4, "y": [1, 3, 2, 5]})
    with pytest.warns(LinmodWarning, match="cannot predict 1 "):
        assert np.isnan(model.predict({"x": [1, 1], "z": [0, unit]})).tolist() == [False, True]
