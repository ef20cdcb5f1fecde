import math

import numpy as np
import pytest
from support.table_reading import html_cells

import linmod
from linmod import LinmodError, Table, lm
from linmod.printing.typesetting import rounded_p_value

MITES = linmod.datasets.mites()


@pytest.fixture(scope="module")
def models():
    return lm("abundance ~ WatrCont", MITES), lm("abundance ~ WatrCont + Topo", MITES)


def header(table):
    return html_cells(table.to_html())[0]


def test_each_statistic_is_called_what_it_is(models):
    small, large = models
    assert header(large.tidy(0.9)) == ["Term", "Estimate", "Std. error", "t", "p", "Lower 90%", "Upper 90%"]
    assert header(large.anova(2)) == ["Term", "Sum of squares", "DF", "F", "p"]
    assert header(large.glance())[:5] == ["R²", "Adjusted R²", "Residual SE", "F", "p"]
    assert "BIC" in header(large.drop1(criterion="BIC"))
    assert [row[0] for row in html_cells(linmod.anova(small, large).to_html())] == ["", "1", "2"]


def test_stacked_intervals_of_two_coverages_claim_neither(models):
    assert header(Table.stack([models[0].tidy(0.9), models[0].tidy(0.9)]))[-1] == "Upper 90%"
    assert header(Table.stack([models[0].tidy(0.9), models[0].tidy()]))[-1] == "Upper CI"


def test_the_users_own_columns_keep_their_names_and_values():
    data = {"sigma": [1.0, 3, 2, 5, 4], "p_value": [1e-5, 2e-5, 4e-5, 3e-5, 9e-5]}
    model = lm("sigma ~ p_value", data)
    assert header(model.vcov()) == ["Term", "(Intercept)", "p_value"]
    top, first, *_ = html_cells(model.augment().to_html())
    assert (top[:2], float(first[1])) == (["sigma", "p_value"], 1e-5)


def test_compare_goes_into_documents_with_the_models_across(models):
    table = linmod.compare(*models, names=["small", "large"])
    rows = {first: cells for first, *cells in html_cells(table.to_html())}
    assert (rows[""], rows["AIC"], rows["TopoHummock"]) == (["small", "large"], ["553.80", "539.97"], ["", "-12.43"])
    assert "-12.429 " in table.to_markdown(digits=5)
    assert table.to_csv().startswith("model,df_residual,adj_r_squared")


@pytest.mark.parametrize(
    ("p_value", "text"),
    [(0.0, "<0.001"), (0.00099, "<0.001"), (0.001, "0.001"), (0.0496, "0.0496"), (0.05, "0.050"), (1.0, "1.000")],
)
def test_p_values(p_value, text):
    assert rounded_p_value(p_value) == text


def test_a_rounded_p_value_stays_on_its_side_of_a_usual_level():
    for alpha in (0.01, 0.05, 0.1):
        assert float(rounded_p_value(math.nextafter(alpha, 0))) < alpha


@pytest.mark.parametrize("digits", [1, 4, 9])
def test_every_number_has_the_digits_asked_for(digits):
    rng = np.random.default_rng(0)
    for spread in (0.1, 2, 30):
        values = rng.choice([-1, 1], 20) * 10 ** rng.normal(0, spread, 20)
        cells = html_cells(Table({"x": values}).to_html(digits=digits))[1:]
        assert [float(cell) for (cell,) in cells] == pytest.approx(values, rel=5 * 10.0**-digits, abs=0)


@pytest.mark.parametrize("digits", [0, 18, 2.5, "3", True])
def test_bad_digits(digits):
    with pytest.raises(LinmodError, match="digits must"):
        Table({"x": [1.5]}).to_latex(digits=digits)
