import numpy as np
import pytest
from support.plot_reading import R

from linmod.plots.smoothing import lowess


@pytest.mark.parametrize("case", R["smooths"])
def test_matches_r_with_ties_outliers_and_few_points(case):
    x, smooth = lowess(np.array(case["x"], float), np.array(case["y"], float))
    assert x.tolist() == sorted(case["x"])
    np.testing.assert_allclose(smooth, case["smooth"], rtol=1e-9, atol=1e-12)
