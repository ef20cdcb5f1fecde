import numpy as np
import pytest

from linmod.data import Batch
from linmod.data.memory import MemorySource
from linmod.formula import parse
from linmod.functions import evaluate, freeze
from linmod.functions.derivatives import SMOOTH_FUNCTIONS, exact_derivative
from linmod.inference.emmeans.derivatives import as_rows

X, Z = np.linspace(0.11, 0.9, 12), np.cos(np.arange(12.0))
EXPRESSIONS = [
    *(f"{name}(x / 2 + 0.1)" for name in SMOOTH_FUNCTIONS),
    *("x^x", "2^x", "(z * x)^3", "-x / (x + z) * x", "pmax(x - 0.5, 0)", "pmin(x, z, x^2)", "x * (x > 0.5) + round(x)"),
    *("ifelse(z > 0, x^2, 3)", "scale(log(x))", "scale(x, scale = FALSE)", "poly(sqrt(x), 4)", "poly(x, 1)"),
    *("ns(x, 3)", "ns(x, 1)", "ns(x, 2, Boundary.knots = c(0.2, 0.7))", "bs(x^2, 5)", "bs(x, knots = 0.5, degree = 1)"),
]


@pytest.mark.parametrize("text", EXPRESSIONS)
def test_agrees_with_a_central_difference(text):
    (node,) = freeze([parse(text)], MemorySource({"x": X, "z": Z}, {"x": "float", "z": "float"}, 12))
    above, below = (as_rows(evaluate(node, Batch({"x": X + step, "z": Z}, 12))) for step in (1e-6, -1e-6))
    slopes = exact_derivative(node, Batch({"x": X, "z": Z}, 12), "x")
    np.testing.assert_allclose(slopes, (above - below) / 2e-6, 1e-7, 1e-8)
