import itertools
import math

import numpy as np
import polars as pl
import pytest
from scipy import special
from support.diagnostic_cases import DATA, R, any_batches, assert_close, each_case, model_of, peak_memory, remote  # noqa: F401

from linmod import LinmodError, lm
from linmod.data import memory, parallel
from linmod.inference.checks.durbin_watson import _chance_of_negative

NAMES = [
    "linearity",
    "additivity",
    "equal_variance",
    "normality",
    "independence",
    "outliers",
    "influence",
    "collinearity",
]


def assert_test(check, expected, rtol=1e-6):
    assert_close(check.statistic, expected[0], 1e-8)
    assert_close(check.p_value, expected[1], rtol, 0)


def simulated(rows, response):
    random = np.random.default_rng(1)
    x, z, noise = random.normal(size=(3, rows))
    return {"x": x, "z": z, "y": x + z + response(x, noise), "site": np.arange(rows) // 20}


def with_outlier(size):
    return lambda x, noise: noise + size * (np.arange(len(x)) == 6)


def failed(model):
    return [check.name for check in model.check().failed]


@each_case
@pytest.mark.usefixtures("any_batches")
def test_statistics_are_those_of_r(case):
    checks = model_of(case).check()
    for name, expected in case["checks"].items():
        assert_test(checks[name], expected)


@pytest.mark.parametrize("case", R["searched"])
@pytest.mark.usefixtures("any_batches")
def test_each_predictor_is_tested_as_anova_would_in_r(case):
    checks = model_of(R["cases"][case]).check()
    for name, expected in R["searched"][case].items():
        assert_test(checks[name], expected)


def test_inflation_is_that_of_car_without_what_centring_removes():
    for formula in "y ~ x + z + g", "y ~ I(x + 50) * g + z + I(z^2)", "y ~ 0 + g + x + poly(z, 2)":
        check = lm(formula, DATA).check()["collinearity"]
        assert_close(check.statistic, R["vif"])
        assert check.passed


def test_durbin_watson_in_the_far_tail():
    assert_test(lm("y ~ x", R["wave"]["data"]).check()["independence"], R["wave"]["test"], 1e-4)


def test_durbin_watson_allows_for_the_model_s_own_columns_on_long_data():
    check = lm("y ~ factor(g)", R["long"]["data"]).check()["independence"]
    statistic, p_value = R["long"]["test"]
    assert_close(check.statistic, statistic)
    assert statistic > 2.3
    # Beyond 500 rows the null distribution is approximate, so the normal deviates are compared.
    assert special.ndtri(check.p_value / 2) == pytest.approx(special.ndtri(p_value / 2), abs=0.35)


@pytest.mark.parametrize(("above", "below", "ratio"), [(1, 1, 0.3), (2, 1, 1e-6), (5, 40, 0.01), (200, 250, 0.2)])
def test_the_chance_of_a_negative_sum_is_that_of_an_f_ratio(above, below, ratio):
    weights = np.repeat([1 / above, -ratio / below], [above, below])
    assert_close(_chance_of_negative(weights), special.fdtr(above, below, ratio), 1e-7, 0)


@pytest.mark.parametrize("rows", [300, 50_000])
@pytest.mark.parametrize(
    ("name", "response"),
    [
        ("linearity", lambda x, noise: noise + x**2),
        ("equal_variance", lambda x, noise: noise * np.exp(x / 2)),
        ("normality", lambda x, noise: np.exp(noise / 2)),
        ("independence", lambda x, noise: noise + np.roll(noise, 1)),
        ("outliers", with_outlier(50)),
        ("influence", with_outlier(1e4)),
    ],
)
def test_each_fault_is_found(name, response, rows):
    data = simulated(rows, response)
    if name == "influence":
        data["x"][6] = 30
    assert name in failed(lm("y ~ x + z", data))


@pytest.mark.parametrize("rows", [300, 3000, 50_000])
def test_a_true_model_passes(rows):
    assert [check.passed for check in lm("y ~ x + z", simulated(rows, lambda x, noise: noise)).check()] == [True] * 8


def test_on_large_data_a_detectable_but_slight_fault_passes():
    def slightly_off(x, noise):
        return 0.05 * x**2 + (1 + 0.01 * x) * with_outlier(9)(x, noise + 0.03 * noise**2 + 0.04 * np.roll(noise, 1))

    checks = lm("y ~ x + z", simulated(200_000, slightly_off)).check()
    assert not checks.failed
    assert all(checks[name].p_value < 1e-4 for name in ("linearity", "independence", "outliers"))
    assert checks["normality"].method == "skewness"


@pytest.mark.usefixtures("any_batches")
def test_rows_are_named_by_their_place_in_the_data():
    data = simulated(40, with_outlier(20))
    data["x"][2] = np.nan
    assert lm("y ~ x + z", data).check()["outliers"].verdict.startswith("Row 7 lies")
    assert "Row 1 has leverage 1" in lm("y ~ x + lone", DATA).check()["influence"].verdict


def test_rows_are_named_as_the_data_names_them():
    data = simulated(40, with_outlier(20)) | {"rownames": [f"plot {row}" for row in range(100, 140)]}
    assert lm("y ~ x + z", data).check()["outliers"].verdict.startswith('Row "plot 106" lies')
    frame = pytest.importorskip("pandas").DataFrame(data).set_index("rownames")
    assert lm("y ~ x + z", frame).check()["outliers"].verdict.startswith('Row "plot 106" lies')


def test_standard_errors_clear_only_the_faults_that_they_allow_for():
    data = simulated(400, lambda x, noise: (noise + np.roll(noise, 1)) * np.exp(x / 2))
    data["scattered"] = np.arange(400) % 20

    def cautions(**options):
        return {"equal_variance", "independence"}.intersection(failed(lm("y ~ x + z", data, **options)))

    assert cautions() == {"equal_variance", "independence"}
    assert cautions(se="HC3") == cautions(cluster="scattered") == {"independence"}
    assert cautions(cluster="site") == cautions(se="HAC") == set()
    assert 'cluster=["scattered", "site"]' in lm("y ~ x + z", data, cluster="scattered").check()["independence"].advice


@pytest.mark.parametrize("within", [False, True])
def test_rows_sorted_by_the_response_have_no_order_to_test(within):
    data = pl.DataFrame(simulated(100, lambda x, noise: noise)).with_columns(g=pl.col("site") % 2 == 0)
    assert lm("y ~ x + g", data.sort(["g", "y"] if within else "y")).check()["independence"].passed is None


def test_rows_repeated_in_place_are_not_taken_for_sorted():
    data = pl.DataFrame(simulated(30, lambda x, noise: noise) | {"g": ["a", *np.resize(["a", "b"], 29)]})
    assert lm("y ~ x + g", data[np.repeat(np.arange(30), 3)]).check()["independence"].passed is False


def test_a_series_that_always_rises_is_still_tested():
    year = np.arange(60.0)
    assert lm("y ~ year", {"year": year, "y": year + np.sin(year / 2)}).check()["independence"].passed is False


def test_a_pass_on_few_rows_admits_it():
    few, many = (lm("y ~ x + z", simulated(rows, lambda x, noise: noise)).check() for rows in (12, 300))
    assert "only 12 rows" in few["linearity"].verdict
    assert "only 12 rows" in few.notes[0]
    assert not many.notes


def test_fitted_probabilities_outside_zero_to_one_are_counted():
    model = lm("I(y > 0) ~ x + z", simulated(200, lambda x, noise: noise))
    outside = np.count_nonzero((model.fitted() < 0) | (model.fitted() > 1))
    assert model.check().notes == (f"Of the 200 fitted probabilities, {outside} lie outside 0 to 1.",)
    assert model.check().notes[0] in str(model.check()["normality"].verdict)


def test_a_far_row_that_agrees_with_the_rest_is_no_caution():
    data = simulated(50, lambda x, noise: noise)
    data["x"][6], data["y"][6] = 40, 24
    check = lm("y ~ x", data).check()["influence"]
    assert check.statistic > 1
    assert check.passed


def test_influence_reports_the_estimate_without_the_row():
    data = simulated(50, lambda x, noise: noise)
    data["x"][6], data["y"][6] = 15, -15
    verdict = lm("y ~ x + z", data).check()["influence"].verdict
    assert verdict.startswith("Row 7 ")
    assert f"to {lm('y ~ x + z', data, subset='x < 15').coef()['x']:#.3g}" in verdict


def test_a_level_with_one_row_is_a_caution_only_with_robust_errors():
    assert lm("y ~ x + lone", DATA).check()["influence"].passed
    assert lm("y ~ x + lone", DATA, se="HC1").check()["influence"].passed is False
    assert "level" not in lm("y ~ x", {"x": [8] * 5 + [19], "y": [1, 3, 2, 5, 4, 9]}).check()["influence"].advice


@pytest.mark.parametrize("most", [3, 10**7])
def test_frequencies_are_checked_as_the_repeated_rows(most):
    data = pl.DataFrame(simulated(200, lambda x, noise: noise + x**2) | {"n": np.resize([0, 1, most], 200)})
    checks = lm("y ~ x + z", data, frequency="n").check()
    assert checks.failed[0].name == "linearity"
    assert checks["independence"].passed is None
    if most == 3:
        repeated = lm("y ~ x + z", data[np.repeat(np.arange(200), data["n"])]).check()
        for name in set(NAMES) - {"independence"}:
            assert_close(checks[name].statistic, repeated[name].statistic, 1e-7)


def test_the_right_weights_satisfy_the_variance_check():
    data = simulated(2000, lambda x, noise: noise * np.exp(x / 2))
    assert "equal_variance" in failed(lm("y ~ x + z", data))
    assert failed(lm("y ~ x + z", data, weights="exp(-x)")) == []


def test_collinearity_names_the_terms():
    twins = lm("y ~ x + twin + g", DATA.with_columns(twin=pl.col("x") + pl.col("w") / 100)).check()["collinearity"]
    assert twins.passed is False
    assert "twin" in twins.verdict
    clear = DATA.with_columns(twin=pl.col("x") + pl.col("z") / 100)
    assert lm("I(y + 50 * z) ~ x + twin", clear).check()["collinearity"].passed
    assert "I(2 * x) cannot be estimated" in lm("y ~ x + I(2 * x)", DATA).check()["collinearity"].verdict


@pytest.mark.parametrize(
    ("formula", "inapplicable"),
    [
        ("y ~ 1", ["linearity", "additivity", "equal_variance", "collinearity"]),
        ("y ~ 0", ["linearity", "additivity", "equal_variance", "influence", "collinearity"]),
        ("y ~ g * I(x > 2)", ["linearity", "additivity"]),
        ("I(y > 3) ~ x + z", ["normality", "outliers"]),
        ("I(0.1 * x - z) ~ x + z", NAMES),
        ("I(0 * y) ~ x + z", NAMES),
    ],
)
def test_what_does_not_apply_says_so(formula, inapplicable):
    assert [check.name for check in lm(formula, DATA).check() if check.passed is None] == inapplicable


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize("options", [{}, {"weights": "w"}, {"se": "HC1"}], ids=str)
def test_tiny_and_degenerate_fits_get_a_verdict_on_everything(options):
    formulas = ["y ~ 0", "y ~ 1", "y ~ x", "y ~ 0 + x", "y ~ x + I(2 * x)", "y ~ I(x > 1)", "y ~ I(0 * x) + w"]
    responses = [[1, 2, 3, 4, 9, 6], [1, -1, 1, -1, 1, -1], [5] * 6, [0, 0, 0, 1, 0, 0]]
    for formula, y, rows in itertools.product(formulas, responses, range(3 if options else 1, 7)):
        data = {"x": [1, 2, 3, 4, 5, 6][:rows], "y": y[:rows], "w": [1, 2, 1, 3, 1, 2][:rows]}
        checks = lm(formula, data, **options).check()
        assert "nan" not in str(checks).split()
        for check in checks:
            assert check.verdict.endswith(".")
            assert check.advice.endswith(".")
            assert math.isnan(check.statistic) == (check.passed is None)
            assert not check.p_value < 0
            assert not check.p_value > 1


@pytest.mark.parametrize("response", ["y * 1e100", "y * 1e-100", "y + 1e6"])
def test_the_response_s_units_change_nothing(response):
    expected, got = (lm(f"I({each}) ~ x + z", DATA).check().to_table() for each in ("y", response))
    assert_close(got["statistic"], expected["statistic"], 1e-7)


@pytest.mark.usefixtures("any_batches")
def test_a_cluster_gives_the_same_statistics_without_row_numbers():
    model = lm("y ~ x + lone", DATA, weights="w0", se="HC1")
    distributed = remote(model)
    distributed._fit.source.remote = True
    checks = distributed.check()
    for name in set(NAMES) - {"independence"}:
        assert_close(checks[name].statistic, model.check()[name].statistic)
    assert checks["independence"].passed is None
    assert "One row has leverage 1" in remote(model).check()["influence"].verdict


def test_memory_does_not_grow_with_the_rows(monkeypatch):
    monkeypatch.setattr(memory, "BATCH_ROWS", 4096)
    monkeypatch.setattr(parallel, "thread_count", lambda: 2)
    data = simulated(1_000_000, lambda x, noise: noise)
    lm("y ~ x + z", DATA).check()
    assert peak_memory(lm("y ~ x + z", data).check) < data["y"].nbytes


def test_checks_can_be_listed_indexed_and_tabulated():
    checks = lm("y ~ x + z", DATA).check()
    assert [check.name for check in checks] == NAMES
    assert (len(checks), checks[0], "outliers" in checks) == (8, checks["linearity"], True)
    assert checks.to_table().to_polars()["passed"].to_list() == [check.passed for check in checks]
    assert all(check.title in str(checks) for check in checks)
    with pytest.raises(LinmodError, match="The checks are: linearity"):
        checks["linear"]


def test_a_column_s_name_stays_text_in_a_notebook():
    data = DATA.with_columns((2 * pl.col("x")).alias("<script>"))
    page = lm("y ~ x + `<script>`", data).check()._repr_html_()
    assert "&lt;script&gt;" in page
    assert "<script>" not in page


@pytest.mark.parametrize("fan", [0, 0.5])
def test_robust_errors_are_not_offered_as_a_cure_for_prediction_intervals(fan):
    model = lm("y ~ x + z", simulated(2000, lambda x, noise: np.sign(noise) * np.exp(fan * x)))
    check = model.check()["normality"]
    assert check.passed is False
    assert check.remedy.apply(model).check()["normality"].passed
    assert check.remedy.formula is None
    assert "not for prediction intervals" in check.advice


def power_law(strays):
    """A straight line on log scales, but for some rows at the high end that lie far below it."""
    x = np.r_[np.linspace(-4, 8.5, 25), 9.2, 9.4, 11.4]
    y = 2 + 0.75 * x + np.random.default_rng(0).normal(0, 0.6, 28) - 5.5 * (np.arange(28) >= 28 - strays)
    return {"x": np.exp(x), "y": np.exp(y)}


@pytest.mark.parametrize("strays", [0, 3])
def test_a_power_law_is_advised_to_log_both_sides(strays):
    model = lm("y ~ x", power_law(strays))
    first = model.check().failed[0]
    mended = first.remedy.apply(model)
    assert mended.formula == "log(y) ~ log(x)"
    assert mended.cooks_distance().max() < 1
    assert ("clears" in first.advice) == mended.check()[first.name].passed


@pytest.mark.parametrize(("formula", "end"), [("log(y) ~ log(x)", "high"), ("log(y) ~ log(1 / x)", "low")])
def test_a_bend_that_rests_on_a_few_far_rows_names_them(formula, end):
    assert f"rows 26, 27 and 28, at the {end} end" in lm(formula, power_law(3)).check()["linearity"].verdict


def test_a_bend_throughout_names_no_rows():
    check = lm("y ~ x + z", simulated(100, lambda x, noise: noise + x**2)).check()["linearity"]
    assert check.passed is False
    assert "rests on" not in check.verdict
