"""Stacks and several responses must give what separate solves give, and the counts must each have their own use."""

from dataclasses import FrozenInstanceError, replace
from fractions import Fraction

import numpy as np
import pytest

from linmod.solver import accuracy
from linmod.solver.double_double import DoubleDouble, rounded
from linmod.solver.problem import Observations, Problem
from linmod.solver.products import gram
from linmod.solver.responses import share_last_row
from linmod.solver.solution import solve, solve_each

ROWS = 200


def problem_of(x, y, constant=(0,), double_double=False, observations=None):
    """Every column outside `constant`, whose columns add up to 1, is centred at its first value."""
    model = np.column_stack([x, y])
    from_model = np.eye(model.shape[1])
    centred = np.delete(np.arange(model.shape[1]), constant)
    from_model[np.ix_(constant, centred)] = -model[0, centred]
    centres = np.isin(np.arange(model.shape[1]), centred) * model[0]
    working = DoubleDouble(model.T.copy()) - centres[:, None] if double_double else (model - centres).T
    responses = model.shape[1] - x.shape[1]
    return Problem(
        share_last_row(gram(working), responses),
        share_last_row(DoubleDouble(from_model) if double_double else from_model, responses),
        np.isin(np.arange(x.shape[1] + 1), centred).astype(int),
        max(constant) < centred[0],
        None,
        observations or Observations(len(x), len(x)),
        1e-7,
    )


def design(name, rng):
    """X, its columns that add up to a constant, and the columns to fit."""
    one, half, (a, b, c) = np.ones(ROWS), np.arange(ROWS) % 2, rng.normal(5, 1, (3, ROWS))
    columns, constant, chosen = {
        "plain": ([one, a, b, c], (0,), None),
        "reordered": ([one, a, b, c], (0,), [3, 0, 1]),
        "without the intercept": ([one, a, b, c], (0,), [2, 1]),
        "no columns": ([one, a], (0,), []),
        "aliased": ([one, a, b, a - 2 * b, c], (0,), None),
        "centred by later columns": ([a, half, 1 - half], (1, 2), None),
        "centred by an aliased column": ([0 * a + 3, half, 1 - half, b], (1, 2), None),
        "wide": ([one, *rng.normal(size=(110, ROWS))], (0,), None),
    }[name]
    return np.column_stack(columns), constant, chosen


def assert_same(got, expected, tolerance):
    assert (got.kept.tolist(), got.df_residual) == (expected.kept.tolist(), expected.df_residual)
    sigma = np.sqrt(expected.rss / expected.df_residual)
    reference = np.fmax(np.abs(expected.coefficients), sigma * expected.unscaled_errors)
    np.testing.assert_allclose(got.coefficients / reference, expected.coefficients / reference, 0, tolerance)
    np.testing.assert_allclose(got.effects, expected.effects, tolerance, tolerance * sigma)
    np.testing.assert_allclose(got.unscaled_errors, expected.unscaled_errors, tolerance)
    np.testing.assert_allclose(got.rss, expected.rss, tolerance)
    np.testing.assert_allclose(got.null_limits, expected.null_limits, 1e-9)
    np.testing.assert_allclose(got.problem.norm_bounds, expected.problem.norm_bounds, 1e-12)
    norms = expected.problem.norms / sigma
    np.testing.assert_allclose(
        rounded(got.prediction_vector) * norms, rounded(expected.prediction_vector) * norms, 1e-9, 1e-9
    )
    for name in ("estimate_error", "rss_error"):
        errors = [getattr(each.error_estimate, name)(sigma) for each in (got, expected)]
        np.testing.assert_allclose(*errors, 1e-6)


@pytest.mark.parametrize("double_double", [False, True])
@pytest.mark.parametrize("scales", [[1.0], [1.0, 1e-60, 1e60, 3.0]])
@pytest.mark.parametrize(
    "name",
    [
        "plain",
        "reordered",
        "without the intercept",
        "no columns",
        "aliased",
        "centred by later columns",
        "centred by an aliased column",
        "wide",
    ],
)
def test_several_responses_give_the_separate_fits(name, scales, double_double):
    rng = np.random.default_rng(1)
    x, constant, chosen = design(name, rng)
    y = (x @ rng.normal(size=(x.shape[1], len(scales))) + rng.normal(9, 1, (ROWS, len(scales)))) * scales
    together = solve_each(problem_of(x, y, constant, double_double), chosen)
    assert len(together) == len(scales)
    for k, got in enumerate(together):
        alone = solve(problem_of(x, y[:, k], constant, double_double), chosen)
        assert_same(got, alone, 1e-15 if double_double else 1e-10)
        assert accuracy.are_accurate(together)[k] == accuracy.is_accurate(alone)
        kept = x[:, got.columns[got.kept]]
        np.testing.assert_allclose(got.coefficients[got.kept], np.linalg.lstsq(kept, y[:, k])[0], 1e-8)


def test_the_error_estimate_covers_a_later_responses_residual_sum():
    """The columns are nearly dependent but the coefficients are small, so that little cancels in the residuals."""
    rng = np.random.default_rng(2)
    a, b = rng.normal(size=(2, ROWS))
    x = np.column_stack([np.ones(ROWS), a, a + 1e-4 * b])
    y = a[:, None] + 1e-5 * rng.normal(size=(ROWS, 30))
    got, exact = solve_each(problem_of(x, y)), solve_each(problem_of(x, y, double_double=True))
    assert (np.abs(got.rss / exact.rss - 1) < 10 * got.error_estimate.rss_error(got.rss)).all()


def test_double_double_responses_have_more_than_sixteen_digits():
    x = np.column_stack([np.ones(4), [0.0, 1, 2, 7]])
    y = np.array([[1.0, 2, 2, 5], [3, 1, 4, 1]]).T
    vector = solve_each(problem_of(x, y, double_double=True))[1].residual_vector
    slope = Fraction(4 * 16 - 10 * 9, 4 * 54 - 10 * 10)
    assert abs(Fraction(vector.high[1]) + Fraction(vector.low[1]) + slope) < 1e-29


def stack_of(problems):
    counts = np.array([each.observations.summed for each in problems])
    return replace(
        problems[0],
        gram=np.array([each.gram for each in problems]),
        from_model=np.array([each.from_model for each in problems]),
        observations=Observations(counts, counts),
    )


@pytest.mark.parametrize("width", [1, 4, 60])
def test_a_stack_gives_the_separate_fits_and_verdicts(width):
    rng, problems = np.random.default_rng(3), []
    for rows, noise in [(90, 1), (300, 1), (6000, 1), (300, 1e-3), (150, 2)]:
        x = np.column_stack([np.ones(rows), rng.normal(size=(rows, width - 1))])
        problems.append(problem_of(x, x.sum(axis=1) + noise * rng.normal(size=rows)))
    stack = solve_each(stack_of(problems))
    verdicts = accuracy.are_accurate(stack).tolist()
    assert verdicts == [accuracy.is_accurate(solve(each)) for each in problems]
    assert verdicts[2]
    assert width == 1 or not verdicts[3]
    for k, problem in enumerate(problems):
        alone = solve(problem)
        assert_same(stack[k], alone, 1e-10 if k != 3 else 1e-6)
        sigma = np.sqrt(alone.rss / alone.df_residual)
        np.testing.assert_allclose(stack.standard_errors[k], alone.unscaled_errors * sigma, 1e-6)


def test_a_problem_with_an_aliased_column_spoils_only_itself():
    rng = np.random.default_rng(4)
    one, (a, b, y) = np.ones(ROWS), rng.normal(size=(3, ROWS))
    designs = [np.column_stack([one, a, last]) for last in (b, 2 * a, one, b + 1e9)]
    stack = solve_each(stack_of([problem_of(x, y) for x in designs] + [problem_of(designs[0][:2], y[:2])]))
    assert accuracy.are_accurate(stack).tolist() == [True, False, False, False, False]
    assert np.isnan(stack.coefficients[1:]).all()
    np.testing.assert_allclose(stack.coefficients[0], np.linalg.lstsq(designs[0], y)[0], 1e-10)


def test_a_larger_sample_size_adds_degrees_of_freedom_but_no_rank():
    rng = np.random.default_rng(5)
    x, y = np.column_stack([np.ones(3), rng.normal(size=(3, 4))]), rng.normal(size=3)
    plain = solve(problem_of(x, y))
    repeated = solve(problem_of(x, y, observations=Observations(summed=3, sample_size=10**12)))
    assert (repeated.rank, repeated.rss, repeated.nobs, repeated.df_residual) == (3, 0.0, 10**12, 10**12 - 3)
    assert repeated.is_saturated
    assert repeated.error_estimate.roundoff == plain.error_estimate.roundoff


def test_absorbed_parameters_take_degrees_of_freedom_and_rank():
    rng = np.random.default_rng(6)
    x, y = np.column_stack([np.ones(10), rng.normal(size=(10, 3))]), rng.normal(size=10)
    some, most = (solve(problem_of(x, y, observations=Observations(10, 10, absorbed))) for absorbed in (4, 8))
    assert (some.rank, some.df_residual, most.rank, most.df_residual) == (4, 2, 2, 0)


def test_a_solution_is_never_changed():
    solution = solve(problem_of(np.ones((3, 1)), np.array([1.0, 2, 3])))
    with pytest.raises(FrozenInstanceError):
        solution.rss = 0.0
    assert (solution.with_rss(5.0).rss, solution.rss) == (5.0, pytest.approx(2.0))
