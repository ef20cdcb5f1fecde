import numpy as np
import pytest
from scipy import integrate, special

from linmod import LinmodError
from linmod.inference.adjustment import Family, adjusted_columns, adjusted_p_values, adjustment_named
from linmod.inference.largest_t.dunnett import largest_t_of
from linmod.inference.largest_t.tukey import tukey_multiplier, tukey_p_value

STATISTICS = np.array([0.0, 0.3, 1.0, 2.0, 2.8, 4.0, 7.0, 12.0])


@pytest.mark.parametrize(
    ("method", "expected"),
    [
        ("bonferroni", [0.16, 0.04, np.nan, 0.12, 1]),
        ("holm", [0.09, 0.04, np.nan, 0.09, 0.5]),
        ("hochberg", [0.08, 0.04, np.nan, 0.08, 0.5]),
        ("BH", [0.16 / 3, 0.04, np.nan, 0.16 / 3, 0.5]),
        ("BY", [1 / 9, 1 / 12, np.nan, 1 / 9, 1]),
        ("sidak", [1 - 0.96**4, 1 - 0.99**4, np.nan, 1 - 0.97**4, 1 - 0.5**4]),
        ("none", [0.04, 0.01, np.nan, 0.03, 0.5]),
    ],
)
def test_p_values_follow_the_definitions(method, expected):
    np.testing.assert_allclose(adjusted_p_values(np.array([0.04, 0.01, np.nan, 0.03, 0.5]), method), expected)


def test_names():
    assert [adjustment_named(name) for name in ("fdr", "bh", "Holm")] == ["BH", "BH", "holm"]
    with pytest.raises(LinmodError, match="'holm'"):
        adjustment_named("tukey")


@pytest.mark.parametrize(("means", "df"), [(3, 4), (5, 30), (10, 1000)])
def test_general_correlations_give_the_studentised_range_for_all_pairs(means, df):
    first, second = np.triu_indices(means, 1)
    largest = largest_t_of(np.eye(means)[first] - np.eye(means)[second])
    np.testing.assert_allclose(largest.p_values(STATISTICS, df), tukey_p_value(STATISTICS, means, df), 3e-3)
    assert largest.multiplier(0.95, df) == pytest.approx(tukey_multiplier(0.95, means, df), 5e-4)


def test_independent_normal_estimates_give_sidak():
    expected = -np.expm1(special.xlog1py(6, -2 * special.ndtr(-STATISTICS)))
    np.testing.assert_allclose(largest_t_of(np.eye(6)).p_values(STATISTICS, 1e13), expected, 1e-8)


@pytest.mark.parametrize("limit", [0.5, 2.4, 4.0])
def test_differences_of_unbalanced_means_from_a_control_are_exact(limit):
    control, *others = errors = 1 / np.sqrt([2, 300, 5, 12])
    reach = limit * np.hypot(control, others)

    def all_within(z):
        chances = special.ndtr((control * z + reach) / others) - special.ndtr((control * z - reach) / others)
        return chances.prod() * np.exp(-z * z / 2) / np.sqrt(2 * np.pi)

    expected = 1 - integrate.quad(all_within, -9, 9, epsabs=1e-14, epsrel=1e-13, limit=200, points=[-limit, limit])[0]
    largest = largest_t_of(np.diag(errors)[1:] - np.diag(errors)[0])
    assert largest.p_values(np.array([limit]), 1e13)[0] == pytest.approx(expected, 1e-7)


def test_repeated_estimates_count_once():
    columns = adjusted_columns(
        np.array([2.0, -4]), np.array([1.0, 2]), 9, 0.95, "mvt", Family(root=np.array([[1.0], [-2]]))
    )
    np.testing.assert_allclose(columns["p_value"], 2 * special.stdtr(9, -2), 1e-8)
