import re

import numpy as np
import pytest
from support.means_cases import DATA

import linmod
from linmod import LinmodError, datasets, lm

MITES = datasets.mites()
SHRUB = {"Shrub": ["None", "Few", "Many"]}


@pytest.mark.parametrize(
    ("formula", "options", "said", "unsaid"),
    [
        ("abundance ~ WatrCont", {}, "the data never has WatrCont at 0", "holding"),
        ("abundance ~ WatrCont + SubsDens", {}, "holding the others fixed", "offset"),
        ("abundance ~ poly(WatrCont, 2)", {}, "a curve in WatrCont", "holding"),
        ("abundance ~ WatrCont + I(WatrCont^2)", {}, "read together", "for each increase"),
        ("abundance ~ I(WatrCont - 400)", {}, "where WatrCont - 400 is 0", "never"),
        ("abundance ~ Topo", {"baseline": {"Topo": "Hummock"}}, "Topo is Blanket rather than Hummock", "never"),
        ("abundance ~ Shrub", {"ordered": SHRUB}, "where Shrub is Few: ", "trend"),
        ("abundance ~ Shrub", {"contrasts": {"Shrub": [1, 2, 4]}}, "on 1 and 68 DF", "baseline"),
        ("abundance ~ 0 + WatrCont", {}, "uncentred", "of an association"),
        ("abundance ~ 0 + Topo:Shrub", {}, "uncentred", "origin"),
        ("abundance > 0 ~ Topo", {}, "percentage points lower", "mean abundance"),
        ("as.numeric(abundance > 0) ~ Topo", {}, "percentage points lower", "geometric"),
        ("log1p(abundance) ~ Topo", {}, "geometric mean (1 + abundance)", "percentage points"),
        ("abundance ~ WatrCont + I(2 * WatrCont)", {}, "it duplicates WatrCont", "holding"),
        ("abundance ~ 1", {}, "is the estimated mean abundance.", "R²"),
        ("abundance ~ Topo + offset(SubsDens)", {}, "variation in abundance less the offset", "holding"),
        ("abundance ~ SubsDens + offset(log(SubsDens))", {}, "leave out the offset", "same offset"),
        ("abundance ~ Topo", {"weights": "SubsDens"}, "a row of weight 1", "robust to"),
        ("abundance ~ Topo", {"se": "HC3"}, "Wald F test", "cluster"),
        ("abundance ~ WatrCont * SubsDens", {"cluster": "Shrub"}, "too few clusters", "nan"),
        ("I(2 * WatrCont) ~ WatrCont", {}, "Intercept: 0.", "evidence"),
    ],
)
def test_the_hard_cases(formula, options, said, unsaid):
    text = lm(formula, MITES, **options).explain().partition("\nChecks\n")[0]
    assert said in text
    assert not re.search(rf"(?<!\w){re.escape(unsaid)}(?!\w)", text)
    assert "no effect" not in text.lower()


def test_the_parts_come_in_order_and_end_with_the_checks():
    model = lm("abundance ~ WatrCont", MITES)
    text = model.explain()
    places = [text.index(part) for part in ("- WatrCont", "do not show cause", "standard error", "R²", "F test")]
    assert model.check().failed
    places += [text.index(f"{check.verdict} {check.advice}") for check in model.check().failed]
    assert places == sorted(places)


def test_alpha_sets_the_decisions_and_the_intervals():
    model = lm("abundance ~ WatrCont", MITES)  # p = 0.02477 in R
    assert "Significant evidence of an association (p = 0.025)" in model.explain()
    assert "No clear evidence of an association" in model.explain(0.01)
    assert "99% CI" in model.explain(0.01)
    assert "Significant evidence of an association (p = 0.0248)" in model.explain(0.025)


@pytest.mark.parametrize("alpha", [0, 1, 5, "0.05", None, np.nan])
def test_alpha_must_be_a_probability(alpha):
    with pytest.raises(LinmodError, match="alpha must be between 0 and 1"):
        lm("abundance ~ Topo", MITES).explain(alpha)


@pytest.mark.parametrize("formula", ["y ~ g + x", "y ~ g * x", "y ~ 0 + g"])
def test_two_hundred_levels_stay_readable(formula):
    random = np.random.default_rng(0)
    model = lm(formula, {"g": [f"g{i}" for i in range(200)] * 4, "x": random.random(800), "y": random.random(800)})
    assert len(model.explain().partition("\nChecks\n")[0]) < 2000
    assert len(model.equation()) < 500


def test_an_aliased_column_names_what_it_duplicates_even_far_from_zero():
    t = np.round(np.array(DATA["x"]) * 64) + 1.7e9
    data = DATA | {"t": t, "later": t + 3600, "both": t + DATA["z"], "same": [7] * 120, "none": [0] * 120}
    text = lm("y ~ t + u + z + later + both + same + none", data).explain()
    assert "later: not estimated (aliased), because it duplicates t." in text
    assert "both: not estimated (aliased), because it can be worked out from t and z." in text
    assert "same: not estimated (aliased), because it is the same in every row" in text
    assert "none: not estimated (aliased), because its column is zero in every row" in text


def test_a_factor_that_another_lies_within_is_not_read():
    assert "- a: the data cannot separate it" in lm("y ~ a + plot", DATA).explain()


def test_dates_are_read_in_days():
    text = lm("y ~ day", DATA).explain()
    assert "never has day at 1970-01-01" in text
    assert "for each increase of one day" in text


def test_a_model_with_no_residuals_has_no_tests():
    text = lm("y ~ x", {"x": [1, 2], "y": [3, 5]}).explain()
    assert "The mean y is 2.00 higher for each increase of 1 in x." in text
    assert not re.search(r"\bCI\b|\bnan\b|p =", text)


@pytest.mark.parametrize("formula", ["log(y) ~ a + x", "y ~ poly(x, 2) * b + z * u", "l ~ o + day"])
def test_a_saved_model_says_no_more(formula, tmp_path):
    model = lm(formula, DATA)
    model.save(tmp_path / "model.json")
    loaded = linmod.load(tmp_path / "model.json")
    intervals = [set(re.findall(r"\S+ (?:higher|lower) \(95% CI [^)]*\)", each.explain())) for each in (loaded, model)]
    assert intervals[0] <= intervals[1]
    assert "evidence" in loaded.explain()
    assert "were not checked" in loaded.explain()
    assert loaded.equation() == model.equation()


def test_says_why_nothing_could_be_checked():
    assert "too few rows" in lm("y ~ x", {"x": [1, 2, 4], "y": [1, 3, 4]}).explain()


def test_a_robust_error_that_rests_on_one_row_gives_no_interval():
    data = {"g": [*"abbbbcccc"], "y": [7.5, 1, 4, 2, 3, 5, 9, 6, 8]}
    text = lm("y ~ g", data, se="HC1").explain()
    assert "- Intercept: 7.50 is the estimated mean y where g is a.\n" in text
    assert "overstate the evidence" in text
