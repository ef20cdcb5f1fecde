"""Fits share a plan of their working columns only if those columns are the same."""

import numpy as np
import pytest

from linmod import lm


def rows(seed, levels="abc"):
    random = np.random.default_rng(seed)
    columns = {name: random.normal(seed, 1 + seed, 30) for name in "xzy"}
    return {**columns, "g": [levels[row % len(levels)] for row in range(30)]}


def test_fits_that_learn_different_scales_share_their_cell_sums():
    first, second = (lm("y ~ scale(x) * g", rows(seed))._fit.basis for seed in (1, 2))
    assert first.schema is not second.schema
    assert first.cell_sums is second.cell_sums


@pytest.mark.parametrize("levels", ["ab", "abc"])
def test_models_of_nearly_one_shape_each_get_their_own_least_squares(levels):
    formulas = ["scale(x) + z", "0 + scale(x) + z", "scale(x):z", "x + I(x^2)", "x + I(x^3)", "poly(x, 2)"]
    for seed, formula in enumerate([*formulas, "poly(x, 3)", "scale(x) + g", "g + scale(x)", "scale(x):g", "x / g"]):
        data = rows(seed, levels)
        model = lm(f"y ~ {formula}", data)
        expected = np.linalg.lstsq(np.asarray(model.model_matrix()), data["y"])[0]
        assert np.asarray(model.tidy()["estimate"]) == pytest.approx(expected, rel=1e-8)
