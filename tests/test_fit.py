"""What a `Fit` promises to the analyses, against plain linear algebra."""

import pickle
from fractions import Fraction

import numpy as np
import pytest
from numpy.testing import assert_allclose

from linmod import lm
from linmod.design.predictor_values import Points
from linmod.fit import OncePerFit
from linmod.fitting.rows import Rows

RANDOM = np.random.default_rng(5)
DATA = {"y": RANDOM.normal(size=12), "x": RANDOM.normal(50, 1, 12), "a": list("pq" * 6), "b": list("uuvu" * 3)}


@OncePerFit
def residuals_of(fit):
    return fit.rows("A test").collect(lambda rows: rows.residuals)


def test_q_is_an_orthonormal_basis_that_gives_the_effects_and_leverages():
    fit = lm("y ~ x * a", DATA)._fit
    rows = fit.rows("A test")
    q, x = rows.collect(fit.projection.q.at).T, rows.collect(Rows.model_matrix).T
    assert_allclose(q.T @ q, np.eye(4), atol=1e-12)
    assert_allclose(q, x @ fit.coefficient_loadings, atol=1e-11)
    assert_allclose(q.T @ DATA["y"], fit.effects, atol=1e-12)
    assert_allclose(rows.collect(Rows.leverage), np.diag(x @ np.linalg.pinv(x)))


def test_linear_functions_combine_like_their_estimates():
    fit = lm("y ~ x + a", DATA)._fit
    x = np.column_stack([np.ones(12), DATA["x"], np.arange(12) % 2])
    coefficients, (rss,), *_ = np.linalg.lstsq(x, DATA["y"])
    (column,) = fit.typical_values()
    (factor,) = fit.schema.codings
    at = fit.functions_at(Points(2, {column: np.array([49.0, 52.0])}, {factor: np.array([0, 1])}))
    combined, multipliers = np.array([[-1.0, 2.0]]) @ at + at[:1] * 3, np.array([4, 202, 2])
    assert_allclose(fit.estimates(combined), multipliers @ coefficients)
    assert_allclose(fit.errors(combined) ** 2, rss / 9 * multipliers @ np.linalg.inv(x.T @ x) @ multipliers)


@pytest.mark.parametrize(("a", "b"), [(0, 0), (1, 0), (0, 1), (1, 1)])
def test_rows_functions_and_restrictions_agree_that_only_the_empty_cell_is_inestimable(a, b):
    model, has_rows = lm("y ~ a * b", DATA), (a, b) != (1, 1)
    fit = model._fit
    cell = fit.functions_at(Points(1, codes=dict(zip(fit.schema.codings, (a, b), strict=True))))
    assert fit.can_estimate(cell).tolist() == [has_rows]
    equation = {index: Fraction(1) for index, value in enumerate((1, a, b, a * b)) if value}
    assert fit.restrictions([("a cell", equation)]).is_estimable == has_rows
    new = {"a": ["pq"[a]], "b": ["uv"[b]]}
    if has_rows:
        assert_allclose(model.predict(new), fit.estimates(cell))
    else:
        with pytest.warns(UserWarning, match="cannot predict"):
            assert np.isnan(model.predict(new)).all()


def test_a_dear_result_is_kept_and_can_be_seeded_and_pickled():
    fit, other = lm("y ~ x", DATA)._fit, lm("y ~ x", DATA)._fit
    assert residuals_of(fit) is residuals_of(fit) is not residuals_of(other)
    residuals_of.seed(fit, "known")
    assert residuals_of(fit) == "known"
    assert pickle.loads(pickle.dumps(residuals_of)) is residuals_of
