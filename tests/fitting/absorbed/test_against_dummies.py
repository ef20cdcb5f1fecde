"""An absorbed fit is the dummy-variable fit, here by singular values, on generated designs and by every method."""

import numpy as np
import pytest
from numpy.testing import assert_allclose
from support.panels import dummies, exact_within, without_singletons

from linmod import DataError, lm
from linmod.blas import serial_blas
from linmod.data import memory
from linmod.solver.absorb import pair_tables, system

pytestmark = pytest.mark.filterwarnings("ignore:The model cannot predict")


@pytest.fixture(autouse=True)
def _one_thread():
    with serial_blas:  # threads only wait for each other on such small matrices
        yield


def design(seed):
    """One to four factors: random, in unconnected parts, nested in the first, or the sum of two others."""
    rng = np.random.default_rng(seed)
    rows = int(rng.integers(120, 300))
    factors = [rng.integers(rng.integers(3, 70), size=rows)]
    for _ in range(rng.integers(4)):
        first, size = factors[0], int(rng.integers(2, 20))
        choices = [
            rng.integers(size, size=rows),
            rng.integers(40, size=rows),
            first % 3 * size + rng.integers(size, size=rows),
            first % size,
            first % 4 + factors[-1] % 5,
        ]
        factors.append(choices[rng.integers(len(choices))])
    factors = [factors[each] for each in rng.permutation(len(factors))]
    effects = sum(rng.normal(size=each.max() + 1)[each] for each in factors)
    x = rng.normal(size=(rows, 2)) + effects[:, None]
    y = x @ [1.0, -2.0] + effects + rng.normal(size=rows)
    y[rng.random(rows) < 0.03 * (seed % 2)] = np.nan
    weights = rng.uniform(0.2, 5, rows) * (rng.random(rows) > 0.1) if seed % 3 == 0 else None
    return factors, x, y, weights


def as_data(factors, x, y):
    """Keys of several types."""
    spellings = [lambda codes: codes * 2**55 - 5, lambda codes: [f"k{each}" for each in codes], lambda codes: codes / 4]
    keys = {f"f{number}": spellings[number % 3](codes) for number, codes in enumerate(factors)}
    return {"x0": x[:, 0], "x1": x[:, 1], "y": y, **keys}, f"y ~ x0 + x1 | {' + '.join(keys)}"


@pytest.fixture(params=["dense", "sparse tables in small batches", "unformed", "formed", "factored"])
def method(request, monkeypatch):
    if request.param != "dense":
        monkeypatch.setattr(pair_tables, "_FEW_LEVELS", 3)
        monkeypatch.setattr(pair_tables, "_CELLS_PER_PAIR", 1)
    if request.param == "sparse tables in small batches":
        monkeypatch.setattr(pair_tables, "_LEAST_PENDING", 20)
        monkeypatch.setattr(memory, "BATCH_ROWS", 37)
        monkeypatch.setattr("linmod.fitting.absorbed.level_rows._LEAST_RUN", 1)
        monkeypatch.setattr("linmod.fitting.absorbed.level_rows._FEW_LEVELS", 5)
    elif request.param != "dense":
        monkeypatch.setattr(system, "MOST_DENSE", 0)
        monkeypatch.setattr(pair_tables, "_SPARSE_RUN", 30)
        monkeypatch.setattr("linmod.solver.absorb.links._LEAST_ENTRIES", 60)
        monkeypatch.setattr("linmod.solver.absorb.links._ENTRIES_PER_COLUMN", 1)
        monkeypatch.setattr("linmod.solver.absorb.level_graph._TRIAL_PAIRS_PER_LEVEL", 2)
        monkeypatch.setattr("linmod.solver.absorb.methods._HUB", 4)
        monkeypatch.setattr(system, "_PARTNERS_TO_TRY_UNFORMED", 0)
        monkeypatch.setattr(system, "_STEPS_UNFORMED", 500 * (request.param == "unformed"))
        monkeypatch.setattr(system, "_STEPS_FORMED", 1500 * (request.param != "factored"))
    return request.param


def test_an_absorbed_fit_is_the_dummy_variable_fit(method):
    for seed in range(36):
        factors, x, y, weights = design(seed)
        data, formula = as_data(factors, x, y)
        model = lm(formula, data, weights=weights)

        w = np.ones(len(y)) if weights is None else weights
        kept = without_singletons(factors, ~np.isnan(y) & (w > 0))
        root = np.sqrt(w[kept])
        matrix = np.hstack([x[kept], dummies([each[kept] for each in factors])]) * root[:, None]
        inverse, rank = np.linalg.pinv(matrix, 1e-10), np.linalg.matrix_rank(matrix)
        estimates = inverse @ (y[kept] * root)
        residuals = y[kept] - matrix @ estimates / root
        rss, total = w[kept] @ residuals**2, w[kept] @ (y[kept] - np.average(y[kept], weights=w[kept])) ** 2

        table, overall = model.tidy(), model.glance()
        is_bound = any("upper bound" in note for note in table.notes)
        df = overall["df_residual"][0]
        assert df == kept.sum() - rank or (is_bound and df < kept.sum() - rank), seed
        assert not is_bound or (len(factors) > 2 and system.MOST_DENSE == 0), seed
        assert model.nobs == kept.sum(), seed
        assert_allclose(table["estimate"], estimates[:2], rtol=1e-10, err_msg=seed)
        assert_allclose(table["std_error"], np.linalg.norm(inverse[:2], axis=1) * np.sqrt(rss / df), rtol=1e-10)
        assert_allclose(overall["r_squared"], 1 - rss / total, rtol=1e-11, err_msg=seed)
        assert_allclose(model.residuals()[kept], residuals, atol=1e-9, err_msg=seed)
        assert_allclose(model.predict(data)[kept], y[kept] - residuals, atol=1e-9, err_msg=seed)
        assert np.isnan(model.residuals()[~kept & (w > 0)]).all(), seed
        if system.MOST_DENSE:
            assert_allclose(model.hatvalues()[kept], np.vecdot(matrix, inverse.T), atol=1e-10, err_msg=seed)


def test_a_combination_of_levels_is_predicted_only_if_the_dummies_determine_it():
    refused = 0
    for seed in range(1, 60, 3):
        factors, x, y, _ = design(seed)
        kept = without_singletons(factors, ~np.isnan(y))
        factors, x, y = [each[kept] for each in factors], x[kept], y[kept]
        data, formula = as_data(factors, x, y)
        rng = np.random.default_rng(seed)
        shuffled = [rng.permutation(each) for each in factors]
        matrix, new = np.hstack([x, dummies(factors)]), np.hstack([x, dummies(shuffled)])
        inverse = np.linalg.pinv(matrix, 1e-10)
        estimable = np.abs(new @ inverse @ matrix - new).max(axis=1) < 1e-8
        expected = np.where(estimable, new @ inverse @ y, np.nan)
        assert_allclose(lm(formula, data).predict(as_data(shuffled, x, y)[0]), expected, atol=1e-8, err_msg=seed)
        refused += (~estimable).sum()
    assert refused > 100


@pytest.mark.parametrize(("in_x", "in_y"), [(1e2, 1e2), (1e6, 1e6), (1, 1e12)])
def test_ten_digits_are_left_where_the_effects_explain_nearly_everything(method, in_x, in_y):
    rng = np.random.default_rng(1)
    factors = [np.arange(60) % 12, rng.permutation(60) % 5, rng.permutation(60) % 3]
    effects = sum(rng.normal(size=12)[each] for each in factors)
    x = effects * in_x + rng.normal(size=60)
    y = x - effects * in_x + effects * in_y + rng.normal(size=60)
    slope, variance, residuals = exact_within(x, y, factors)
    model = lm("y ~ x | a + b + c", dict(zip("abcxy", [*factors, x, y], strict=True)))
    assert_allclose(model.tidy()["estimate"], slope, rtol=1e-11)
    assert_allclose(model.tidy()["std_error"], np.sqrt(variance / model.df_residual), rtol=1e-11)
    assert_allclose(model.residuals(), residuals, atol=1e-10)


def test_a_chain_of_firms_that_single_workers_link():
    """Each worker has two rows at each of two firms. The graph is a path, so every pair of rows has its own mean."""
    rng = np.random.default_rng(2)
    pair = np.arange(120_000) // 2
    worker, firm = pair // 2, (pair + 1) // 2
    drift = np.cumsum(rng.normal(size=firm.max() + 1))[firm]
    x = rng.normal(size=len(pair)) + drift / 10
    y = 2 * x + drift / 10 + rng.normal(size=len(pair))
    dx, dy = x[::2] - x[1::2], y[::2] - y[1::2]
    slope = dx @ dy / (dx @ dx)
    model = lm("y ~ x | worker + firm", {"x": x, "y": y, "worker": worker, "firm": firm})
    assert model.df_residual == len(dx) - 1
    assert_allclose(model.tidy()["estimate"], slope, rtol=1e-12)
    assert_allclose(model.residuals()[::2], (dy - slope * dx) / 2, atol=1e-9)


@pytest.mark.parametrize(("weight", "seed"), [(1e-4, 3), (1e-10, 3), (1e-10, 5), (1e-10, 12)])
def test_a_bridge_of_one_light_row_is_fitted_exactly_and_changes_nothing(method, weight, seed):
    rng = np.random.default_rng(seed)
    worker = np.arange(400) // 5
    firm = rng.integers(6, size=400) + 6 * (worker >= 40)
    x, y = rng.normal(size=(2, 400)) + 100 * (firm >= 6)
    apart = lm("y ~ x | worker + firm", {"x": x[1:], "y": y[1:], "worker": worker[1:], "firm": firm[1:]})
    firm[0], weights = 11, np.append(weight, np.ones(399))
    linked = lm("y ~ x | worker + firm", {"x": x, "y": y, "worker": worker, "firm": firm}, weights=weights)
    assert linked.df_residual == apart.df_residual
    assert_allclose(np.asarray(linked.tidy()), np.asarray(apart.tidy()), rtol=1e-10)
    assert_allclose(linked.residuals()[1:], apart.residuals(), atol=1e-10)
    assert abs(linked.residuals()[0]) * weight**0.5 < 1e-9


def test_a_solve_that_does_not_converge_is_an_error(monkeypatch):
    factors, x, y, _ = design(4)
    data, formula = as_data([factors[0], np.arange(len(y)) % 11], x, y)
    monkeypatch.setattr(system, "MOST_DENSE", 0)
    monkeypatch.setattr(system, "_STEPS_UNFORMED", 2)
    monkeypatch.setattr(system, "_STEPS_FORMED", 2)
    monkeypatch.setattr("linmod.solver.absorb.methods._MOST_CORRECTIONS", 1)
    with pytest.raises(DataError, match="did not converge"):
        lm(formula, data)


def test_more_levels_than_rows_leave_no_degrees_of_freedom(monkeypatch):
    monkeypatch.setattr(system, "MOST_DENSE", 0)
    rng = np.random.default_rng(0)
    factors = [rng.permutation(60) // 2 for _ in range(3)]
    assert np.linalg.matrix_rank(dummies(factors)) == 60 < 3 * 30 - 2
    data, formula = as_data(factors, rng.normal(size=(60, 2)), rng.normal(size=60))
    model = lm(formula, data)
    assert model.df_residual == 0
    assert np.isnan(model.tidy()["estimate"]).all()
