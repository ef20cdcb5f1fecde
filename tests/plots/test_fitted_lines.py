from collections import Counter
from datetime import date, timedelta

import numpy as np
import pytest
from matplotlib.dates import num2date
from matplotlib.figure import Figure
from support.plot_reading import DATA, R, band_at, drawn, fit_case, layout_faults, points_in

from linmod import LinmodError, lm

MITES, CARS = DATA["mites"], DATA["cars"]


def legend_of(ax):
    return [text.get_text() for text in ax.get_legend().get_texts()]


@pytest.mark.parametrize("case", R["fits"], ids=lambda case: case["formula"])
def test_lines_and_bands_are_those_of_r(case):
    (ax,) = fit_case(case).plot_fit(level=0.9).axes
    edges, back = iter(drawn(ax, "prediction")), np.exp if ax.get_yscale() == "log" else np.array
    for expected, line, band in zip(case["lines"], drawn(ax, "fit"), drawn(ax, "confidence"), strict=True):
        x = expected["x"]
        np.testing.assert_allclose(line.get_xdata()[[0, -1]], [x[0], x[-1]])
        np.testing.assert_allclose(np.interp(x, *line.get_data()), back(expected["fit"]), 1e-8)
        np.testing.assert_allclose(band_at(band, x), back(expected["confidence"]), 1e-8)
        for limits in expected["prediction"]:
            np.testing.assert_allclose(np.interp(x, *next(edges).get_data()), back(limits), 1e-8)


@pytest.mark.parametrize("case", R["means"], ids=lambda case: case["formula"])
def test_means_and_intervals_are_those_of_r(case):
    (ax,) = fit_case(case).plot_fit(level=0.9).axes
    for expected, means, bars in zip(case["lines"], drawn(ax, "fit"), drawn(ax, "confidence"), strict=True):
        assert means.get_xdata().round().tolist() == expected["x"]
        np.testing.assert_allclose(means.get_ydata(), expected["fit"], 1e-8)
        np.testing.assert_allclose(np.array(bars.get_segments())[:, :, 1].T, expected["confidence"], 1e-8)


@pytest.mark.parametrize("case", R["marginal"], ids=lambda case: case["formula"])
def test_the_fit_is_the_marginal_mean_and_each_point_adds_its_residual(case):
    figure = fit_case(case).plot_fit(**dict(zip(("x", "by", "facet"), case["shown"], strict=False)), level=0.9)
    x, *others = (np.array(case["rows"][name]) for name in case["shown"])
    by, facet = [*others, np.zeros(len(x)), np.zeros(len(x))][:2]
    expected = np.array([case["mean"], case["low"], case["high"]])
    for ax, panel in zip(figure.axes, np.unique(facet), strict=True):
        artists = zip(np.unique(by), *(drawn(ax, gid) for gid in ("points", "fit", "confidence")), strict=True)
        for level, points, line, band in artists:
            own = (by == level) & (facet == panel)
            np.testing.assert_allclose(points.get_offsets()[:, 1], (expected[0] + case["residual"])[own], 1e-8)
            if x.dtype.kind == "U":
                found = np.vstack([line.get_ydata(), np.array(band.get_segments())[:, :, 1].T])
                np.testing.assert_allclose(found[:, np.unique(x).searchsorted(x[own])], expected[:, own], 1e-8)
            else:
                ends = np.flatnonzero(own)[[x[own].argmin(), x[own].argmax()]]
                np.testing.assert_allclose(line.get_xydata()[[0, -1]], np.c_[x[ends], expected[0, ends]], 1e-8)
                np.testing.assert_allclose(band_at(band, x[ends]), expected[1:, ends], 1e-8)


@pytest.mark.parametrize("raw", [False, True])
def test_segments_are_the_residuals(raw):
    model = lm("mpg ~ wt + disp", CARS)
    (ax,) = model.plot_fit(residuals=True, raw=raw).axes
    segments = np.array(drawn(ax, "residuals")[0].get_segments())
    np.testing.assert_allclose(segments[:, 1], points_in(ax))
    np.testing.assert_allclose(segments[:, 1, 1] - segments[:, 0, 1], model.residuals(), atol=1e-12)
    assert np.allclose(points_in(ax), np.c_[CARS["wt"], CARS["mpg"]]) == raw
    assert bool(drawn(ax, "prediction")) != raw  # observed points scatter more widely than that band


@pytest.mark.parametrize("log", ["log", "log2", "log10"])
def test_a_power_law_is_straight_on_log_axes_in_the_units_of_the_data(log):
    (ax,) = lm(f"{log}(mpg) ~ {log}(wt)", CARS).plot_fit(f"{log}(wt)").axes
    assert (ax.get_xscale(), ax.get_yscale(), ax.get_xlabel(), ax.get_ylabel()) == ("log", "log", "wt", "mpg")
    np.testing.assert_allclose(points_in(ax), np.c_[CARS["wt"], CARS["mpg"]])
    x, y = np.log(drawn(ax, "fit")[0].get_data())
    np.testing.assert_allclose(y, np.polyval(np.polyfit(np.log(CARS["wt"]), np.log(CARS["mpg"]), 1), x))


def test_a_predictor_that_also_enters_plainly_keeps_its_plain_axis():
    assert lm("mpg ~ wt + log(wt)", CARS).plot_fit().axes[0].get_xscale() == "linear"


def test_a_third_interacting_predictor_gets_panels_on_one_scale():
    model = lm("Y ~ (V + N + B)^2", DATA["oats"])
    panels = model.plot_fit().axes
    assert len(panels) == 4
    assert len({ax.get_ylim() for ax in panels}) == 1
    assert sum(len(points_in(ax)) for ax in panels) == 72
    assert layout_faults(panels[0].figure) == []
    one = Figure().subplots()
    model.plot_fit(ax=one)
    assert "also varies with N" in drawn(one, "caption")[0].get_text().replace("\n", " ")


def test_a_yes_or_no_response_has_no_prediction_band_and_its_points_count_their_rows():
    data = {"x": [*range(20)] * 3, "y": [0] * 20 + [0] * 10 + [1] * 30}
    (ax,) = lm("y ~ x", data).plot_fit().axes
    assert not drawn(ax, "prediction")
    areas = drawn(ax, "points")[0].get_sizes()
    counted = dict(zip(map(tuple, points_in(ax)), areas / areas.min(), strict=True))
    assert counted == Counter(zip(data["x"], data["y"], strict=True))


def test_piled_points_are_jittered_too_little_to_be_mistaken():
    x = np.arange(200) % 5
    (ax,) = lm("y ~ x", {"x": x, "y": x + np.arange(200) % 3}).plot_fit().axes
    assert len(np.unique(points_in(ax)[:, 0])) == 200
    assert np.abs(points_in(ax)[:, 0] - x).max() < 0.25


def test_an_interaction_that_blocks_confound_is_taken_to_be_zero():
    a, b = np.tile([0, 1, 0, 1], 3), np.tile([0, 1, 1, 0], 3)
    data = {"block": [f"{n // 2}" for n in range(12)], "a": a, "b": b, "y": np.random.default_rng(0).normal(size=12)}
    figure, additive = lm("y ~ factor(block) + a * b", data).plot_fit(), lm("y ~ factor(block) + a + b", data)
    means = np.concatenate([line.get_ydata() for line in drawn(figure.axes[0], "fit")])
    np.testing.assert_allclose(means, additive.emmeans(["a", "b"])["estimate"])
    assert "a:b" in figure.caption


def test_where_empty_cells_leave_no_average_the_commonest_cell_is_shown():
    model = lm("mpg ~ wt + factor(cyl) * factor(gear)", CARS)
    figure = model.plot_fit("wt")
    x, y = drawn(figure.axes[0], "fit")[0].get_data()
    np.testing.assert_allclose(y, model.predict({"wt": x, "cyl": [8] * len(x), "gear": [3] * len(x)}))
    assert "cyl = 8 and gear = 3" in figure.caption


def test_each_point_goes_with_its_own_level():
    (ax,) = lm("abundance ~ SubsDens + Topo", MITES, baseline={"Topo": "Hummock"}).plot_fit(by="Topo").axes
    assert legend_of(ax) == ["Hummock", "Blanket"]
    for level, points, line in zip(legend_of(ax), drawn(ax, "points"), drawn(ax, "fit"), strict=True):
        own = MITES.filter(Topo=level).select("SubsDens", "abundance").to_numpy()
        np.testing.assert_array_equal(points.get_offsets(), own)
        assert (line.get_xdata()[0], line.get_xdata()[-1]) == (own[:, 0].min(), own[:, 0].max())


def test_the_caption_says_what_is_held():
    caption = lm("abundance ~ WatrCont + SubsDens + Topo", MITES).plot_fit().caption
    assert f"SubsDens = {MITES['SubsDens'].mean():.4g}" in caption
    assert "levels of Topo" in caption


def test_robust_errors_give_no_prediction_band():
    model = lm("mpg ~ wt", CARS, se="HC3")
    figure = model.plot_fit()
    ends = model.predict({"wt": [min(CARS["wt"]), max(CARS["wt"])]}, interval="confidence")
    band = band_at(drawn(figure.axes[0], "confidence")[0], [min(CARS["wt"]), max(CARS["wt"])])
    np.testing.assert_allclose(band, [ends["lwr"], ends["upr"]])
    assert not drawn(figure.axes[0], "prediction")
    assert "prediction" not in figure.caption


@pytest.mark.parametrize("se", ["classical", "HC1"])
def test_a_duplicated_predictor_moves_with_its_twin(se):
    data = CARS | {"kg": [453.6 * wt for wt in CARS["wt"]]}
    (with_twin,), (without,) = (lm(f"mpg ~ wt + {rest}", data, se=se).plot_fit().axes for rest in ("kg + am", "am"))
    np.testing.assert_allclose(drawn(with_twin, "fit")[0].get_xydata(), drawn(without, "fit")[0].get_xydata())
    np.testing.assert_allclose(*(drawn(ax, "confidence")[0].get_paths()[0].vertices for ax in (with_twin, without)))


def test_an_empty_cell_gets_no_mean():
    figure = lm("mpg ~ factor(cyl) * factor(gear)", CARS).plot_fit()
    missing = [np.isnan(means.get_ydata()).tolist() for means in drawn(figure.axes[0], "fit")]
    assert missing == [[False] * 3, [False, False, True], [False] * 3]
    assert "cannot predict" in figure.caption


def test_a_curve_stops_where_its_term_is_undefined():
    data = {"a": [2.0, 4, 7, 8, 12, 15], "b": [1.0, 2, 4, 7, 8, 10], "y": [1.0, 3, 2, 5, 4, 7]}
    (ax,) = lm("y ~ log(a - b)", data).plot_fit().axes
    for held, line in zip(map(float, legend_of(ax)), drawn(ax, "fit"), strict=True):
        x, y = line.get_data()
        np.testing.assert_array_equal(np.isnan(y), x <= held)


def test_dates_lie_on_a_calendar():
    days = [date(2024, 2, 26) + timedelta(7 * week) for week in range(7)]
    (ax,) = lm("y ~ day", {"day": days, "y": DATA["fertilizer"]["y"]}).plot_fit().axes
    assert [moment.date() for moment in num2date(points_in(ax)[:, 0])] == days


def test_an_intercept_alone_is_the_mean():
    (ax,) = lm("mpg ~ 1", CARS).plot_fit().axes
    np.testing.assert_allclose(drawn(ax, "fit")[0].get_ydata(), [np.mean(CARS["mpg"])])


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ({"x": "Shrub"}, "Its predictors are WatrCont and Topo"),
        ({"by": 3}, "by must name a predictor"),
        ({"x": "Topo", "by": "Topo"}, "two different"),
        ({"x": "Topo", "by": "WatrCont", "facet": "Topo"}, "already in the plot"),
        ({"level": 95}, "between 0 and 1"),
    ],
)
def test_bad_arguments(arguments, message):
    with pytest.raises(LinmodError, match=message):
        lm("abundance ~ WatrCont + Topo", MITES).plot_fit(**arguments)


def test_jitter_draws_no_trend_in_simulated_data():
    (ax,) = lm("y ~ 1", {"y": np.random.default_rng(0).uniform(size=200)}).plot_fit().axes
    assert abs(np.corrcoef(points_in(ax).T)[0, 1]) < 0.25
