import pytest

from linmod.formula import parse
from linmod.functions import declared_factors, monomial, raw_polynomial


@pytest.mark.parametrize(
    ("text", "powers"),
    [
        ("I(x^2)", {"x": 2}),
        ("I(x * z)", {"x": 1, "z": 1}),
        ("I(x * z * x)", {"x": 2, "z": 1}),
        ("I(log(x)^2 * z)", {"log(x)": 2, "z": 1}),
        ("I((x * z^2)^3)", {"x": 3, "z": 6}),
        ("I((x - 1)^2)", {"x - 1": 2}),
    ],
)
def test_monomials(text, powers):
    assert monomial(parse(text)) == tuple((parse(base), power) for base, power in powers.items())


@pytest.mark.parametrize("text", ["x", "log(x^2)", "I(x)", "I(x + z)", "I(x^0.5)", "I(x^-2)", "I(2 * x)", "I(x^z)"])
def test_other_expressions_are_not_monomials(text):
    assert monomial(parse(text)) is None


def test_raw_polynomials():
    assert raw_polynomial(parse("poly(log(x), 3, raw = TRUE)")) == (parse("log(x)"), 3)
    assert raw_polynomial(parse("poly(x, raw = T, degree = 2)")) == (parse("x"), 2)
    for text in ("x", "poly(x, 2)", "poly(x, z, degree = 2, raw = TRUE)"):
        assert raw_polynomial(parse(text)) is None


def test_declared_factors():
    node = parse("relevel(factor(a), 2) + ordered(levels = 1:2, b) + as.factor(c) + factor(d > 1) + e")
    assert declared_factors(node) == {"a", "b", "c"}
