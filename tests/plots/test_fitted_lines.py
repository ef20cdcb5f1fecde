from datetime import date, timedelta

import numpy as np
import pytest
from matplotlib.dates import num2date
from support.plot_reading import DATA, R, drawn, fit_case, points_in

from linmod import LinmodError, lm

MITES, CARS = DATA["mites"], DATA["cars"]


def band_at(band, x):
    vertices = band.get_paths()[0].vertices
    heights = [vertices[np.isclose(vertices[:, 0], each, 1e-9), 1] for each in x]
    return [list(map(min, heights)), list(map(max, heights))]


def legend_of(ax):
    return [text.get_text() for text in ax.get_legend().get_texts()]


@pytest.mark.parametrize("case", R["fits"], ids=lambda case: case["formula"])
def test_lines_and_bands_are_those_of_r(case):
    (ax,) = fit_case(case).plot_fit(level=0.9).axes
    edges = iter(drawn(ax, "prediction"))
    for expected, line, band in zip(case["lines"], drawn(ax, "fit"), drawn(ax, "confidence"), strict=True):
        x = expected["x"]
        np.testing.assert_allclose(line.get_xdata()[[0, -1]], [x[0], x[-1]])
        np.testing.assert_allclose(np.interp(x, *line.get_data()), expected["fit"], 1e-8)
        np.testing.assert_allclose(band_at(band, x), expected["confidence"], 1e-8)
        for limits in expected["prediction"]:
            np.testing.assert_allclose(np.interp(x, *next(edges).get_data()), limits, 1e-8)


@pytest.mark.parametrize("case", R["means"], ids=lambda case: case["formula"])
def test_means_and_intervals_are_those_of_r(case):
    (ax,) = fit_case(case).plot_fit(level=0.9).axes
    for expected, means, bars in zip(case["lines"], drawn(ax, "fit"), drawn(ax, "confidence"), strict=True):
        assert means.get_xdata().round().tolist() == expected["x"]
        np.testing.assert_allclose(means.get_ydata(), expected["fit"], 1e-8)
        np.testing.assert_allclose(np.array(bars.get_segments())[:, :, 1].T, expected["confidence"], 1e-8)


def test_points_are_the_observations_and_segments_their_residuals():
    model = lm("log(mpg) ~ log(wt) + disp", CARS)
    (ax,) = model.plot_fit("log(wt)", residuals=True).axes
    np.testing.assert_allclose(points_in(ax), np.column_stack([CARS["wt"], np.log(CARS["mpg"])]))
    segments = np.array(drawn(ax, "residuals")[0].get_segments())
    np.testing.assert_allclose(segments[:, 1, 1] - segments[:, 0, 1], model.residuals(), atol=1e-12)
    assert (ax.get_xlabel(), ax.get_ylabel()) == ("wt", "log(mpg)")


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
    assert "Topo = Blanket" in caption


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
        ({"level": 95}, "between 0 and 1"),
    ],
)
def test_bad_arguments(arguments, message):
    with pytest.raises(LinmodError, match=message):
        lm("abundance ~ WatrCont + Topo", MITES).plot_fit(**arguments)
