import operator
from fractions import Fraction

import numpy as np
import pytest

from linmod.solver.double_double import DoubleDouble, combine
from linmod.solver.products import gram, totals_by_cell

RNG = np.random.default_rng(0)


def random(*shape):
    return DoubleDouble(RNG.normal(size=shape)) * RNG.normal(size=shape)


def exact(values):
    fractions = np.vectorize(Fraction, otypes=[object])
    return fractions(values.high) + fractions(values.low)


def error(got, wanted, scale):
    return float(np.max(np.abs(exact(got) - wanted) / scale))


@pytest.mark.parametrize("operation", [operator.add, operator.sub, operator.mul, operator.truediv])
def test_arithmetic_keeps_31_digits(operation):
    a, b = random(200), random(200)
    wanted = operation(exact(a), exact(b))
    scale = abs(exact(a)) + abs(exact(b)) if operation in (operator.add, operator.sub) else abs(wanted)
    assert error(operation(a, b), wanted, scale) < 1e-31


def test_square_root():
    a = random(200)
    assert error((a * a).sqrt(), abs(exact(a)), abs(exact(a))) < 1e-31
    assert DoubleDouble([0.0]).sqrt().high.tolist() == [0]


def test_product_of_rows_in_very_different_units():
    units = np.array([1e-80, 1, 1e80])
    matrix, rows = random(4, 3) * (1 / units), random(3, 5) * units[:, None]
    assert error(combine(matrix, rows), exact(matrix) @ exact(rows), 1) < 1e-30


def test_cross_products():
    columns = random(3, 1100)
    assert error(gram(columns), exact(columns) @ exact(columns).T, 1100) < 1e-31


def test_totals_by_cell():
    values, cells = random(1100), RNG.integers(0, 3, 1100)
    wanted = [exact(values)[cells == cell].sum() for cell in range(4)]
    assert error(totals_by_cell(cells, 4, [values])[0], np.array(wanted), 30) < 1e-31


def test_plain_totals_do_not_drift_over_many_equal_values():
    totals = totals_by_cell(np.zeros(32_768, np.intp), 1, [np.full(32_768, 0.1)])
    assert totals.item() == pytest.approx(3276.8, rel=1e-14)
