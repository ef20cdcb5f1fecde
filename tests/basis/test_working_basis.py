import doctest
from dataclasses import replace

import numpy as np
import pytest

import linmod.basis
from linmod.basis.working_basis import Basis
from linmod.data import open_data
from linmod.design.predictor_values import Points
from linmod.design.specification import specify
from linmod.fitting.cross_products import accumulate
from linmod.formula import Name, Variable
from linmod.options import Options
from linmod.solver.double_double import rounded
from linmod.solver.problem import Observations
from linmod.solver.solution import solve_each

RESPONSES = ("y", "u", "v")


def make_data(rows=60):
    rng = np.random.default_rng(3)
    data = {name: rng.normal(centre, 1, rows) for name, centre in zip("xoyuv", (5, 1, 10, -70, 300), strict=True)}
    return data | {"w": rng.uniform(1, 2, rows), "g": np.resize(["a", "b", "c"], rows)}


def learn(formula, data, responses=("y",), **options):
    specification, _ = specify(formula, open_data(data), Options(**options))
    further = tuple(Variable(name, Name(name)) for name in responses[1:])
    source = open_data(data).select({name: name for name in data}, frozenset())
    return Basis.learn(replace(specification, further_responses=further), source), source


def columns_of_x_times_g(data):
    x, b, c = data["x"], data["g"] == "b", data["g"] == "c"
    return np.column_stack([np.ones(len(x)), x, b, c, x * b, x * c])


def test_the_overview_is_true():
    failed, attempted = doctest.testmod(linmod.basis)
    assert attempted
    assert not failed


def test_blocks_cover_the_rows_in_order_and_can_be_kept(monkeypatch):
    data = make_data(100_000)
    basis, source = learn("y ~ x * o + w", data)
    monkeypatch.setattr(basis.plan, "block_rows", 30_000)
    (blocks,) = source.map(lambda batch: list(basis.blocks(batch)))
    assert len(blocks) > 2
    assert np.array_equal(np.concatenate([block.dense[1] for block in blocks]), data["x"] - basis.centres[1])


def test_the_model_matrix_and_the_totals_are_those_of_dummy_columns():
    data = make_data()
    basis, source = learn("y ~ x * g", data)
    (block,) = basis.blocks(source.sample())
    matrix = columns_of_x_times_g(data)
    assert np.array_equal(basis.model_matrix(block.frame).T, matrix)
    working = np.column_stack([matrix, data["y"]]) @ basis.from_model()
    multipliers = np.array([data["w"], data["o"]])
    np.testing.assert_allclose(block.column_totals(multipliers), multipliers @ working, atol=1e-11)
    gram = basis.working_gram(*block.select_rows(slice(7, 30)).cross_products())
    np.testing.assert_allclose(gram, working[7:30].T @ working[7:30], atol=1e-11)


def test_linear_functions_are_the_working_columns_or_their_slopes():
    basis, _ = learn("y ~ x * g", make_data())
    x, to_working = (0, None), basis.from_model()[:-1, :-1]
    values = basis.linear_functions(Points(1, {x: 2.5}, {1: 2}))
    slopes = basis.linear_functions(Points(1, {x: 2.5}, {1: 2}, rates={x: 1.0}))
    np.testing.assert_allclose(values[0], [*np.array([1, 2.5, 0, 1, 0, 2.5]) @ to_working, 0])
    np.testing.assert_allclose(slopes[0], [*np.array([0, 1, 0, 0, 0, 1]) @ to_working, 0])


@pytest.mark.parametrize("double_double", [False, True])
@pytest.mark.parametrize("has_offset", [False, True])
@pytest.mark.parametrize("has_intercept", [False, True])
@pytest.mark.parametrize("unit", [1.0, 1e200])
def test_several_responses_share_one_block(double_double, has_offset, has_intercept, unit):
    data = make_data()
    data["u"][4] = np.nan  # the row is then left out for every response
    formula = ("y ~ x * g" if has_intercept else "y ~ 0 + x") + (" + offset(o)" if has_offset else "")
    basis, source = learn(formula, data | {"x": data["x"] * unit}, RESPONSES, weights="w")
    basis = basis.with_grids(source)
    sums = accumulate(basis, source, double_double)
    gram = basis.working_gram(sums.dense, sums.by_cell)

    used = np.arange(60) != 4
    roots = np.sqrt(data["w"][used, None])
    matrix = (columns_of_x_times_g(data) if has_intercept else data["x"][:, None])[used] * roots
    offset = data["o"] if has_offset else 0
    responses = np.column_stack([data[name] - offset for name in RESPONSES])[used] * roots
    if unit == 1:
        working = np.hstack([matrix, responses]) @ basis.from_model()
        np.testing.assert_allclose(rounded(gram), working.T @ working, rtol=1e-12, atol=1e-9)

    solutions = solve_each(basis.problem(gram, Observations(59, 59)))
    coefficients, rss, _, _ = np.linalg.lstsq(matrix, responses)
    units = [unit if name.startswith("x") else 1 for name in basis.schema.names]
    for index in range(len(RESPONSES)):
        np.testing.assert_allclose(solutions[index].coefficients * units, coefficients[:, index], rtol=1e-9)
        assert solutions[index].rss == pytest.approx(rss[index], rel=1e-9)
