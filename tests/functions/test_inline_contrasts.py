"""R's `C()`."""

import numpy as np
import pytest
from support.native_cases import PLAIN, RECORDED, assert_matches_r

from linmod import FormulaError, lm, load


@pytest.mark.parametrize("case", RECORDED["contrasts"], ids=lambda case: case["formula"])
def test_against_r_and_through_a_file(case, tmp_path):
    model = assert_matches_r(case)
    model.save(tmp_path / "model.json")
    np.testing.assert_allclose(load(tmp_path / "model.json").predict(PLAIN), model.fitted())


def test_the_factor_goes_by_its_columns_name():
    model, expected = lm("y ~ C(g, contr.sum) * x", PLAIN), lm("y ~ g * x", PLAIN, contrasts={"g": "sum"})
    np.testing.assert_allclose(model.emmeans("g")["estimate"], expected.emmeans("g")["estimate"])
    np.testing.assert_allclose(model.anova(type=3)["sumsq"], expected.anova(type=3)["sumsq"])


@pytest.mark.parametrize(
    ("term", "message"),
    [
        ("C(g)", "factor"),
        ("C(g, Sum)", "contr.sum"),
        ('C(g, Treatment("a"))', "baseline"),
        ("C(g, base = 9)", "1 to 4"),
    ],
)
def test_other_forms_get_a_remedy(term, message):
    with pytest.raises(FormulaError, match=message):
        lm(f"y ~ {term}", PLAIN)
