import re

import numpy as np
import pytest
from support.explained import assert_rounds_to, bullets
from support.plot_reading import DATA, R

from linmod import lm
from linmod.report import tables


def column(grid, header):
    return [float(row[grid.headers.index(header)]) for row in grid.rows]


def test_the_estimates_are_those_of_r_to_four_digits():
    grid = tables.coefficients(lm("abundance ~ SubsDens * Topo", DATA["mites"])._fit)
    np.testing.assert_allclose(column(grid, "Estimate"), R["coefficients"]["estimate"], 5e-4)
    middles = np.mean([column(grid, "95% from"), column(grid, "95% to")], axis=0)
    np.testing.assert_allclose(middles, R["coefficients"]["estimate"], 1e-3)


def test_an_aliased_row_says_so():
    grid = tables.coefficients(lm("mpg ~ wt + I(2 * wt)", DATA["cars"])._fit)
    assert grid.rows[-1] == ["I(2 * wt)", "aliased", "", "", "", "", ""]


def test_robust_tests_come_without_sums_of_squares():
    assert tables.anova(lm("mpg ~ wt", DATA["cars"], se="HC1")._fit).headers == ["Term", "DF", "F", "p"]


def test_few_rows_or_clusters_are_left_out_one_at_a_time():
    model = lm("y ~ x", DATA["fertilizer"])
    press = np.mean((model.residuals() / (1 - model.hatvalues())) ** 2)
    assert column(tables.validation(model._fit), "Value")[0] == pytest.approx(np.sqrt(press), 5e-4)
    assert tables.validation(lm("mpg ~ wt", DATA["cars"], cluster="gear")._fit).notes[0].startswith("Each cluster")


def test_the_headline_names_an_uncentred_r_squared():
    assert "Uncentred R²" in tables.headline(lm("mpg ~ 0 + wt", DATA["cars"])._fit)


@pytest.mark.parametrize("options", [{}, {"se": "HC3"}])
@pytest.mark.parametrize("formula", ["mpg ~ disp + wt + hp", "mpg ~ wt * factor(gear) + hp"])
def test_the_words_and_the_table_give_each_term_the_same_p_value(formula, options):
    model = lm(formula, DATA["cars"], **options)
    read = list(bullets(model.explain(1e-9)).values())  # a level at which every main effect is read
    rows = tables.anova(model._fit).rows[:-1]
    for bullet, row in zip(read[: len(rows)], rows, strict=True):
        assert_rounds_to(re.search(r"p = ([^)]+)\)", bullet.text)[1], float(row[-1]))
