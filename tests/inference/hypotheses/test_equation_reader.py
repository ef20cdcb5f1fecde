from fractions import Fraction

import pytest

from linmod import LinmodError
from linmod.inference.hypotheses.equation_reader import CONSTANT, EquationReader

NAMES = [
    "(Intercept)",
    "x",
    "x2",
    "gB",
    "x:gB",
    "poly(x, 2, raw = TRUE)1",
    "`body mass`",
    "`body mass`:gB",
    "age30-50",
    "dose<=3",
    "o^4",
    "I(x - 1)",
    "cut(x, 2)(0.5,1]",
    "siteforêt d'été",
    "twin",
    "twin",
]
READER = EquationReader(NAMES)


@pytest.mark.parametrize("position", range(len(NAMES) - 2))
@pytest.mark.parametrize("spelling", ["{name}", "{bare}", "`{bare}`"])
def test_any_name_is_read_with_or_without_backticks(position, spelling):
    written = spelling.format(name=NAMES[position], bare=NAMES[position].replace("`", ""))
    assert READER.read(f"3*{written}-1={written}") == [{position: 2, CONSTANT: -1}]


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("x", [{1: 1}]),
        ("x == x2", [{1: 1, 2: -1}]),
        ("x = x2 = gB", [{1: 1, 2: -1}, {2: 1, 3: -1}]),
        ("x - x2 - gB - 1 + 3 = 0", [{1: 1, 2: -1, 3: -1, CONSTANT: 2}]),
        ("-(x + x2) / 2 * 3 = +gB * 2^2", [{1: -1.5, 2: -1.5, 3: -4}]),
        ("2 x + 1e1x2 = .1 + .2", [{1: 2, 2: 10, CONSTANT: Fraction(-3, 10)}]),
        ("poly(x,2,raw=TRUE)1 = ((Intercept))", [{5: 1, 0: -1}]),
    ],
)
def test_linear_expressions(text, expected):
    assert READER.read(text) == expected


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("", "something on each side"),
        ("x =", "something on each side"),
        ("x = x", "nothing about any coefficient"),
        ("1 = 2", "nothing about any coefficient"),
        ("x * x2 = 0", "must be linear"),
        ("1 / x = 2", "must be linear"),
        ("x^2 = 2", "must be linear"),
        ("x / 0 = 2", "not a finite number"),
        ("x = 9^9^9", "not a finite number"),
        ("x = 1e999", "not a finite number"),
        ("x > 0", "Only equalities"),
        ("x = 0, x2 = 0", "as a list"),
        ("x x2 = 0", "operator"),
        ("g = 0", "no coefficient 'g'. Did you mean gB"),
        ("Intercept = 0", r"Did you mean \(Intercept\)"),
        ("qqq = 0", "Its coefficients are"),
        ("twin = 0", "No single coefficient"),
        ("(x = 0", "never closed"),
    ],
)
def test_faults_are_named(text, message):
    with pytest.raises(LinmodError, match=message):
        READER.read(text)
