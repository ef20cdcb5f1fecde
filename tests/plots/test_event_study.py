import numpy as np
import pytest
from scipy import stats
from support.plot_reading import drawn

from linmod import LinmodError, lm

YEARS = np.arange(2001, 2007)
EFFECTS = np.array([0.5, -0.5, 0, 2, 3, 5])


def panel():
    rng, unit, period = np.random.default_rng(0), np.arange(120) // 6, np.arange(120) % 6
    noise = rng.normal(size=(2, 5, 6))
    noise = np.concatenate([noise, -noise], axis=1).ravel()  # it cancels in each cell, so the estimates are exact
    y = unit + period**2 + (unit >= 10) * EFFECTS[period] + noise
    return {"unit": unit, "year": YEARS[period], "treated": 1 * (unit >= 10), "y": y}


@pytest.mark.parametrize(
    "formula",
    [
        "y ~ treated * factor(year)",
        "y ~ treated:factor(year) | unit + year",
        "y ~ treated * factor(year) | unit",
        "y ~ factor(unit) + factor(year) + treated:factor(year)",
    ],
)
def test_the_effects_lie_along_the_years_with_the_baseline_at_zero(formula):
    model = lm(formula, panel(), baseline={"year": 2003})
    (ax,) = model.plot_coefficients(terms="treated:year").axes
    assert [label.get_text() for label in ax.get_xticklabels()] == list(map(str, YEARS))
    assert drawn(ax, "baseline")[0].get_xydata().tolist() == [[2, 0]]
    x, y = drawn(ax, "estimates")[0].get_data()
    assert x.tolist() == [0, 1, 3, 4, 5]
    np.testing.assert_allclose(y, EFFECTS[x.astype(int)])
    # Each is a difference in differences of four means of ten rows.
    reach = stats.t.ppf(0.975, model.df_residual) * model.glance()["sigma"][0] * np.sqrt(4 / 10)
    np.testing.assert_allclose(
        np.array(drawn(ax, "intervals")[0].get_segments())[:, :, 1], y[:, None] + [-reach, reach]
    )


def test_uneven_periods_are_drawn_to_scale():
    (ax,) = lm("y ~ factor(year)", panel(), subset="year != 2004").plot_coefficients(terms="year").axes
    assert drawn(ax, "estimates")[0].get_xdata().tolist() == [2002, 2003, 2005, 2006]


@pytest.mark.parametrize(
    ("terms", "options", "expected"),
    [
        (["treated", "factor(year)2002"], {}, ["treated", "factor(year)2002"]),
        ("year", {"contrasts": {"year": "sum"}}, [f"factor(year){number}" for number in range(1, 6)]),
    ],
)
def test_other_choices_are_listed_by_name(terms, options, expected):
    (ax,) = lm("y ~ factor(year) + treated", panel(), **options).plot_coefficients(terms=terms).axes
    assert [label.get_text() for label in ax.get_yticklabels()] == expected


def test_an_unknown_term_lists_the_known():
    with pytest.raises(LinmodError, match="Its terms are treated and year"):
        lm("y ~ treated + year", panel()).plot_coefficients(terms="time")
