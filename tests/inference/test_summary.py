import re

import numpy as np
import polars as pl
import pytest
from scipy import stats
from support.field_trial import assert_close, only, textbook, trial, with_cells

from linmod import LinmodWarning, lm

pytestmark = pytest.mark.filterwarnings("error")
DATA = trial()


@pytest.mark.parametrize("intercept", [1, 0])
@pytest.mark.parametrize("options", [{}, {"weights": "w"}, {"weights": "w", "offset": "k"}], ids=str)
def test_glance_and_the_fields_of_the_summary(intercept, options):
    y, weights = DATA["y"] - DATA.get(options.get("offset"), 0), DATA.get(options.get("weights"), np.ones(24))
    fit = textbook(y, *[1] * intercept, DATA["x"], DATA["z"], weights=weights)
    total, df = weights @ (y - intercept * np.average(y, weights=weights)) ** 2, 22 - intercept
    f, parameters = (total - fit.rss) / 2 / fit.variance, 3 + intercept
    log_lik = stats.norm.logpdf(fit.residuals, scale=np.sqrt(fit.rss / 24 / weights)).sum()
    expected = {
        "r_squared": 1 - fit.rss / total,
        "adj_r_squared": 1 - fit.variance / (total / (24 - intercept)),
        "sigma": np.sqrt(fit.variance),
        "statistic": f,
        "p_value": stats.f.sf(f, 2, df),
        "df": 2,
        "log_lik": log_lik,
        "aic": 2 * parameters - 2 * log_lik,
        "aicc": 2 * parameters * 24 / (23 - parameters) - 2 * log_lik,
        "bic": np.log(24) * parameters - 2 * log_lik,
        "deviance": fit.rss,
        "df_residual": df,
        "nobs": 24,
    }
    model = lm(f"y ~ {intercept} + x + z", DATA, **options)
    summary, values = model.summary(), list(expected.values())
    assert model.glance().columns == list(expected)
    assert_close(np.asarray(model.glance()), [values])
    assert_close([summary.r_squared, summary.adj_r_squared, summary.sigma, summary.f_statistic.value], values[:4])
    assert summary.coefficients == model.tidy()


@pytest.mark.parametrize(
    ("rows", "expected"),
    [
        (9, "Min 1Q Median 3Q Max"),
        (8, "1 3 4 5 6 7 8"),
        (4, "1 3 4"),
        (3, "ALL 2 residuals are 0: no residual degrees of freedom!"),
    ],
)
def test_few_residuals_are_listed_under_their_rows(rows, expected):
    data = only(trial(x=np.array(with_cells(DATA["x"], np.nan, 1))), slice(rows))
    assert str(lm("y ~ x", data).summary()).partition("Residuals:\n")[2].split("\n")[0].split() == expected.split()


def test_the_residual_of_a_row_with_a_level_of_its_own_prints_as_zero():
    summary = lm("y ~ g", only(DATA, slice(5))).summary()
    assert summary.residuals[2] == 0
    assert "e-1" not in str(summary)


def test_an_intercept_alone_has_no_r_squared_or_f():
    summary = lm("y ~ 1", DATA).summary()
    assert summary.f_statistic is None
    assert not re.search("R-squared|F-statistic", str(summary))


def test_stars_need_a_p_value_below_a_tenth():
    assert "Signif. codes" in str(lm("y ~ x", DATA).summary())
    assert "Signif. codes" not in str(lm("y ~ x", {"y": [1, -1, -1, 1.5], "x": [1, 2, 3, 4]}).summary())


def test_a_model_without_coefficients_still_counts_its_rows():
    model = lm("y ~ 0", trial(y=with_cells(DATA["y"], None, 0)), weights=with_cells(DATA["w"], 0, 1))
    assert "on 22 degrees of freedom\n  (1 observation deleted" in str(model.summary())


@pytest.mark.parametrize("y", [0.1 * np.arange(9), np.full(9, 2.0), np.zeros(9)])
def test_a_perfect_fit_warns_at_the_callers_line(y):
    model = lm("y ~ x", {"y": y, "x": np.arange(9)})
    with pytest.warns(LinmodWarning, match="essentially perfect fit") as caught:
        model.summary()
    assert [warning.filename for warning in caught] == [__file__]


def test_a_huge_response_is_not_taken_for_a_perfect_fit():
    summary = lm("y ~ x", trial(y=DATA["y"] * 1e150 + 1e155)).summary()
    assert_close(summary.sigma, np.sqrt(textbook(DATA["y"], 1, DATA["x"]).variance) * 1e150)


def test_one_row_has_an_estimate_and_nothing_else():
    model = lm("y ~ x", {"y": [3], "x": [2]})
    assert_close(np.asarray(model.tidy())[:, :2], [[3, np.nan], [np.nan, np.nan]])
    assert "Residual standard error: NaN on 0 degrees of freedom" in str(model.summary())
    assert np.isnan(model.glance()["sigma"][0])


def test_the_call_names_the_file_and_the_row_options(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    pl.DataFrame(DATA).write_csv("trial.csv")
    model = lm("y~x+g", "trial.csv", weights=DATA["w"], subset="z>1.2")
    call = '\nCall:\nlm(formula = y ~ x + g, data = "trial.csv", subset = z > 1.2, weights = <array>)\n'
    assert str(model.summary()).startswith(call)
    assert repr(model).startswith(call)
