import itertools
import math
import re

import numpy as np
import pytest
from support.means_cases import DATA

from linmod import datasets, lm
from linmod.explain import Equations


def test_a_factor_that_interacts_has_an_equation_per_level():
    lines = lm("abundance ~ SubsDens * Topo", datasets.mites()).equation().splitlines()
    assert lines[0].startswith("abundance = 34.79 - 0.4695 SubsDens - 29.46 [Topo = Hummock] + 0.3803 SubsDens x [")
    assert {"Blanket: 34.79 - 0.4695 SubsDens", "Hummock: 5.330 - 0.08924 SubsDens"} <= set(lines)


def worked_out(equation, row):
    values = row | {"log(e)": math.log(row["e"]), "I(year^2)": row["year"] ** 2, "I(year^3)": row["year"] ** 3}
    values |= {f"[{name} = {level}]": row[name] == level for name in "ab" for level in "ABCuv"}
    return sum(float(number or 1) * math.prod(map(values.get, names)) for number, names in equation.products)


@pytest.mark.parametrize(
    ("formula", "options"),
    [
        ("y ~ x * u + a + offset(log(e))", {}),
        ("y ~ 0 + a * x", {"offset": "log(e)"}),
        ("y ~ a * b * x", {"subset": '!(a == "A" & b == "v")'}),
        ("y ~ a/x + twice + b", {}),
        ("y ~ year + I(year^2) + I(year^3)", {}),
        ("y ~ a * x + b", {"contrasts": {"a": "poly"}}),
    ],
)
def test_working_out_an_equation_gives_the_prediction(formula, options):
    model = lm(formula, DATA | {"year": np.round(DATA["x"]) + 2010}, **options)
    equations = [line for block in model.equation().blocks if isinstance(block, Equations) for line in block.lines]
    for equation in equations["contrasts" in options :]:
        row = {"a": "C", "b": "v", "x": 3.0, "twice": 6.0, "u": -1.0, "e": 2.0, "year": 2015}
        row |= dict(zip("ab", equation.left.split(", "), strict=False)) if equation.for_level else {}
        assert worked_out(equation, row) == pytest.approx(model.predict(row)[0], abs=0.05)


def test_an_empty_cell_has_no_equation():
    text = lm("y ~ a * b * x", DATA, subset='!(a == "A" & b == "v")').equation()
    assert "cannot give an equation for (A, v)" in text
    assert len(re.findall(r"^[ABC], [uv]: ", text, re.MULTILINE)) == 5


def test_latex_has_powers_of_ten_and_short_lines():
    data = DATA | {"x": np.array(DATA["x"]) * 1e9}
    latex = lm("y ~ x + u + e + w + z", data).equation().latex
    assert re.search(r"\\widehat\{\\text\{y\}\} &= [\d.]+ \+ [\d.]+ \\cdot 10\^\{-10\}\\,\\text\{x\}", latex)
    assert latex.count("\\\\\n") == 1


@pytest.mark.parametrize(
    "formula", ["y ~ poly(x, 3) + u", "y ~ poly(year, 3)", "y ~ a * poly(x, 2)", "y ~ 0 + poly(log(e), 2)"]
)
def test_an_orthogonal_polynomial_is_also_given_in_plain_powers(formula):
    model = lm(formula, DATA | {"year": np.round(DATA["x"]) + 2010})
    _, *plain = [line for block in model.equation().blocks if isinstance(block, Equations) for line in block.lines]
    assert plain
    for equation, x in itertools.product(plain, (1.0, 4.0, 7.0)):
        row = {"a": equation.left if equation.for_level else "B", "b": "u", "x": x, "u": 1, "e": x, "year": 2010 + x}
        bases = {"x": x, "year": 2010 + x, "log(e)": math.log(x)}
        row |= {f"{name}^{power}": value**power for name, value in bases.items() for power in (2, 3)}
        assert worked_out(equation, row) == pytest.approx(model.predict(row)[0], abs=0.05)
