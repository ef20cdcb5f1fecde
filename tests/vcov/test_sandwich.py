import numpy as np
import pytest
from support.means_cases import DATA

from linmod import lm
from linmod.vcov import Covariance, Sandwich, kind_of
from linmod.vcov.sandwich import CLIPPED

FIT = lm("y ~ x + u + e", DATA, se="HC0")._fit
ROTATION = np.linalg.qr(np.random.default_rng(1).normal(size=(4, 4)))[0]


def with_eigenvalues(eigenvalues):
    return ROTATION * eigenvalues @ ROTATION.T


def sandwich_of(meat):
    return Sandwich.from_meat(FIT.solution, meat, 10, "Errors")


@pytest.mark.parametrize("scale", [1e-200, 1.0, 1e200])
@pytest.mark.parametrize("eigenvalues", [[4, 3, 2, -1], [4, 3, 0, -1e-9], [1, -2, -3, -4], [-1, -2, -3, -4]])
def test_negative_eigenvalues_are_set_to_zero_with_a_note(eigenvalues, scale):
    sandwich = sandwich_of(with_eigenvalues(eigenvalues) * scale)
    nearest = with_eigenvalues(np.maximum(eigenvalues, 0))
    np.testing.assert_allclose(sandwich.root @ sandwich.root.T / scale, nearest, atol=1e-13)
    assert Covariance.of(FIT.solution, kind_of(FIT.options), sandwich).notes == (f"Errors. {CLIPPED}",)


def test_an_indefinite_meat_is_noticed_though_no_pivot_is_negative():
    sandwich = sandwich_of(np.array([[1.0, 0, 0], [0, 0, 2], [0, 2, 0]]))
    np.testing.assert_allclose(sandwich.root @ sandwich.root.T, [[1, 0, 0], [0, 1, 1], [0, 1, 1]], atol=1e-14)
    assert CLIPPED in sandwich.note


@pytest.mark.parametrize("eigenvalues", [[4, 3, 2, 1], [4, 3, 0, 0], [4, 3, 2, -1e-15], [0, 0, 0, 0]])
def test_a_meat_that_is_semidefinite_but_for_rounding_is_kept(eigenvalues):
    sandwich = sandwich_of(meat := with_eigenvalues(eigenvalues))
    np.testing.assert_allclose(sandwich.root @ sandwich.root.T, meat, atol=1e-13)
    assert sandwich.note == "Errors"


def test_a_clipped_direction_has_no_test():
    sandwich = sandwich_of(with_eigenvalues([4, 3, 2, -1]))
    covariance = Covariance.of(FIT.solution, kind_of(FIT.options), sandwich)
    np.testing.assert_allclose(covariance.errors(ROTATION.T), np.sqrt([4, 3, 2, np.nan]))
    assert covariance.wald_statistic(ROTATION.T[:2], np.array([2.0, 3.0])) == pytest.approx((4 / 4 + 9 / 3) / 2)
    assert np.isnan(covariance.wald_statistic(ROTATION.T[2:], np.ones(2)))
