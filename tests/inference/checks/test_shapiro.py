import subprocess
import sys

import numpy as np
import pytest
from scipy.stats import shapiro

from linmod.inference.checks.shapiro import shapiro_wilk


@pytest.mark.parametrize("size", [3, 4, 5, 6, 11, 12, 13, 200, 5000])
@pytest.mark.parametrize("shape", ["normal", "exponential"])
def test_agrees_with_scipy(size, shape):
    values = getattr(np.random.default_rng(size), shape)(size=size)
    (statistic, p_value), expected = shapiro_wilk(values), shapiro(values)
    assert statistic == pytest.approx(expected.statistic, rel=1e-8)
    assert p_value == pytest.approx(expected.pvalue, rel=1e-4)  # SciPy's normal scores have seven digits


def test_three_evenly_spaced_values_are_as_normal_as_can_be():
    assert shapiro_wilk(np.array([-1.0, 0.0, 1.0])) == pytest.approx((1, 1))


def test_explain_does_not_import_scipy_stats():
    script = (
        "import sys, linmod; linmod.lm('y ~ x', {'x': [1, 2, 3, 4, 5, 6], 'y': [2, 1, 5, 3, 9, 7]}).explain();"
        "print('scipy.stats' in sys.modules)"
    )
    assert subprocess.check_output([sys.executable, "-c", script], text=True).strip() == "False"
