"""What is solved from a fit's cross-products must agree with fitting the other model to the rows."""

from dataclasses import replace

import numpy as np
import pytest
from support.means_cases import DATA

from linmod import lm
from linmod.inference.submodels import Submodels, added_beyond, added_by, added_in_turn, with_contrasts, with_terms

ERRORS = [{}, {"se": "HC3"}, {"cluster": "firm"}]


def fit(formula, **options):
    return lm(formula, DATA, **options)._fit


def columns_of(model, label):
    number = [term.label for term in model.terms.terms].index(label) + 1
    return np.flatnonzero(model.schema.column_terms == number)


def test_extra_sums_of_squares_are_differences_of_residual_sums():
    full, without_a, only_u = fit("y ~ a + x + u"), fit("y ~ x + u"), fit("y ~ u")
    assert added_by(full, columns_of(full, "a")).sumsq == pytest.approx(without_a.rss - full.rss, rel=1e-10)
    first, last = added_in_turn(full, columns_of(full, "x"), columns_of(full, "a"))
    assert [first.sumsq, last.sumsq] == pytest.approx([only_u.rss - without_a.rss, without_a.rss - full.rss], rel=1e-10)
    assert added_beyond(full, only_u.terms).df == full.rank - only_u.rank
    assert added_beyond(only_u, full.terms) is None


@pytest.mark.parametrize("errors", ERRORS)
@pytest.mark.parametrize("formula", ["y ~ a + x", "y ~ a:x", "y ~ 0 + a"])
def test_a_fit_with_some_terms(formula, errors):
    direct = fit(formula, **errors)
    derived = with_terms(fit("y ~ a * x", **errors), direct.terms)
    assert derived.names == direct.names
    assert derived.covariance.kind == direct.covariance.kind
    np.testing.assert_allclose(derived.coefficients, direct.coefficients, 1e-10)
    identity = np.eye(direct.rank)
    np.testing.assert_allclose(derived.covariance.errors(identity), direct.covariance.errors(identity), 1e-10)


@pytest.mark.parametrize("errors", ERRORS)
def test_a_fit_under_other_contrasts(errors):
    original, direct = fit("y ~ a * x", **errors), fit("y ~ a * x", contrasts={"a": "sum"}, **errors)
    codings = {index: replace(coding, contrast="sum", names=()) for index, coding in original.schema.codings.items()}
    derived = with_contrasts(original, codings)
    np.testing.assert_allclose(derived.coefficients, direct.coefficients, 1e-10)
    found, expected = (added_by(each, columns_of(each, "x")).statistic(each.covariance) for each in (derived, direct))
    assert found == pytest.approx(expected, rel=1e-10)


def test_additions_are_those_of_separate_fits():
    largest, present = fit("y ~ x + a + u + e"), fit("y ~ x")
    added, submodels = present.terms.addable(largest.terms), Submodels(largest)
    additions = submodels.additions(submodels.solve(present.terms), added, largest.terms)
    assert len(additions) == 3
    for term, addition in zip(added, additions, strict=True):
        direct = fit(f"y ~ x + {term.label}")
        assert addition == pytest.approx((direct.rank - 2, present.rss - direct.rss, direct.rss, direct.rank), rel=1e-9)
