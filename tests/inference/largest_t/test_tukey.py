import numpy as np
import pytest
from scipy import stats
from support.means_cases import RECORDED

from linmod.inference.largest_t.tukey import tukey_multiplier, tukey_p_value


def test_agrees_with_r():
    ranges = RECORDED["ranges"]
    for q, means, df, tail in zip(*ranges.values(), strict=True):
        # These are R's own errors, as SciPy confirms. It takes more than 25,000 degrees of freedom as infinite.
        tolerance = 3e-6 if df < 25_000 else 1e-4
        assert tukey_p_value(np.array([q / 2**0.5]), means, df)[0] == pytest.approx(tail, abs=tolerance)


@pytest.mark.parametrize(("means", "df"), [(3, 1), (3, 20), (12, 4), (200, 2), (200, 400), (3000, 10_000)])
def test_agrees_with_scipy(means, df):
    statistics = np.array([0, -1.5, 3, 4.5, tukey_multiplier(0.99, means, df)])
    expected = stats.studentized_range.sf(np.abs(statistics) * 2**0.5, means, df)
    np.testing.assert_allclose(tukey_p_value(statistics, means, df), expected, rtol=0, atol=1e-9)
    assert expected[-1] == pytest.approx(0.01, abs=1e-9)


@pytest.mark.parametrize("df", [5, 500, 10**9])
def test_many_values_at_once_give_the_same_answers(df):
    statistics = np.linspace(0, 30, 3001)
    np.testing.assert_allclose(tukey_p_value(statistics, 40, df)[::100], tukey_p_value(statistics[::100], 40, df), 1e-9)


def test_a_far_tail_is_that_of_one_pair_times_the_pairs():
    assert tukey_p_value(np.array([25.0]), 10, 10**6)[0] == pytest.approx(
        45 * 2 * stats.t.sf(25, 10**6), rel=1e-9, abs=0
    )


def test_missing_and_infinite_statistics():
    np.testing.assert_equal(tukey_p_value(np.array([np.nan, np.inf, 1e300]), 4, 10), [np.nan, 0, 0])
