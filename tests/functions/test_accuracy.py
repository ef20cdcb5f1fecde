import statistics

import mpmath
import numpy as np
import pytest
from support.expression_cases import Batches, computed

from linmod.errors import LinmodError

pytestmark = pytest.mark.filterwarnings("error")

NOISE = np.random.default_rng(5).normal(size=1500)
SAMPLES = {
    "far from zero": 1.7e9 + NOISE,
    "huge": NOISE * 1e100,
    "tiny": NOISE * 1e-100,
    "sorted": np.sort(NOISE),
    "skewed": np.exp(NOISE / 2),
    "eleven values": np.repeat(np.arange(2010.0, 2021), 20),
}


def exact_polynomials(x, degree):
    with mpmath.workdps(60):
        points = [mpmath.mpf(float(value)) for value in x]
        basis = [[1 / mpmath.sqrt(len(x))] * len(x)]
        for _ in range(degree):
            column = [t * p for t, p in zip(points, basis[-1], strict=True)]
            for earlier in basis[-2:]:
                overlap = mpmath.fdot(column, earlier)
                column = [c - overlap * e for c, e in zip(column, earlier, strict=True)]
            norm = mpmath.sqrt(mpmath.fdot(column, column))
            basis.append([c / norm for c in column])
    return np.array(basis[1:], dtype=float)


@pytest.mark.parametrize("sample", SAMPLES)
def test_polynomials_of_degree_ten_are_accurate(sample):
    x = SAMPLES[sample]
    expected = exact_polynomials(x, 10)
    for size in (None, 7, 400):
        source = Batches({"x": x}, size)
        np.testing.assert_allclose(computed("poly(x, 10)", source), expected, rtol=0, atol=1e-11)
        assert source.passes == 1


@pytest.mark.parametrize("sample", SAMPLES)
@pytest.mark.parametrize("size", [None, 13])
def test_the_mean_is_correctly_rounded_and_the_deviation_nearly(sample, size):
    x = SAMPLES[sample]
    source = Batches({"x": x}, size)
    assert computed("mean(x)", source)[0] == statistics.mean(x.tolist())
    assert computed("sd(x)", source)[0] == pytest.approx(statistics.stdev(x.tolist()), rel=1e-15, abs=0)


@pytest.mark.parametrize("text", ["scale(x)", "ns(x, 4)", "bs(x, 6)", "poly(x, 3)", "as.numeric(cut(x, 5))"])
@pytest.mark.parametrize("unit", [1e-200, 1e-100, 1e100, 1e200])
def test_units_do_not_matter(text, unit):
    expected = computed(text, Batches({"x": NOISE}))
    np.testing.assert_allclose(computed(text, Batches({"x": NOISE * unit}, 400)), expected, rtol=0, atol=1e-13)


@pytest.mark.parametrize("dtype", [np.int8, np.uint8, np.float32])
def test_arithmetic_is_float64(dtype):
    source = Batches({"x": np.array([100, 127], dtype)})
    assert computed("-x * x / 3", source).tolist() == [-10000 / 3, -16129 / 3]


@pytest.mark.parametrize("size", [None, 100])
def test_a_polynomial_that_rounding_would_ruin_is_refused(size):
    source = Batches({"x": np.append(NOISE, 1e6)}, size)
    basis = computed("poly(x, 3)", source)
    np.testing.assert_allclose(basis @ basis.T, np.eye(3), atol=1e-4)
    for degree in (5, 8):
        with pytest.raises(LinmodError, match="spread too unevenly"):
            computed(f"poly(x, {degree})", source)
