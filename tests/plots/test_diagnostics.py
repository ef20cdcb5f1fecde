import numpy as np
import pytest
from matplotlib.figure import Figure
from support.plot_reading import DATA, R, drawn, fit_case, points_in, rendered_texts

from linmod import LinmodError, lm


def in_order(xy):
    xy = xy[np.isfinite(xy).all(axis=1)]
    return xy[np.argsort(xy[:, 0].round(7) + np.pi * xy[:, 1].round(7))]


def series(recorded):
    return np.array([recorded["x"], recorded["y"]], float).T


@pytest.mark.parametrize("case", R["diagnostics"], ids=lambda case: case["formula"])
def test_every_panel_has_the_coordinates_that_r_draws(case):
    axes = fit_case(case).plot(which=range(1, 7)).axes
    for number, (ax, expected) in enumerate(zip(axes, case["panels"], strict=True), 1):
        if number == 4:  # R counts the rows that are left, and linmod those of the data
            tops = [segment[1, 1] for segment in drawn(ax, "spikes")[0].get_segments() if len(segment) == 2]
            np.testing.assert_allclose(tops, [y for y in expected["points"]["y"] if y is not None], rtol=1e-8)
        else:
            np.testing.assert_allclose(in_order(points_in(ax)), in_order(series(expected["points"])), 1e-8, 1e-10)
        if "smooth" in expected:
            np.testing.assert_allclose(drawn(ax, "smooth")[0].get_xydata(), series(expected["smooth"]), 1e-7, 1e-9)
        if "line" in expected:
            (line,), (intercept, slope) = drawn(ax, "quartiles"), expected["line"]
            for x, y in (line.get_xy1(), line.get_xy2()):
                assert y == pytest.approx(intercept + slope * x)
        assert {label.get_text() for label in drawn(ax, "row")} == set(expected["labels"])


def test_contours_are_where_cooks_distance_is_a_half_and_one():
    (ax,) = lm("mpg ~ wt + hp", DATA["cars"]).plot("leverage").axes
    for distance in (0.5, 1):
        upper, lower = drawn(ax, f"cook {distance}")
        for leverage, residual in (upper.get_data(), lower.get_data()):
            np.testing.assert_allclose(residual**2 * leverage / (3 * (1 - leverage)), distance)


def test_the_default_is_the_four_panels_of_r():
    titles = [ax.get_title("left") for ax in lm("y ~ x", DATA["fertilizer"]).plot().axes]
    assert titles == ["Residuals vs fitted", "Normal Q-Q", "Scale-location", "Residuals vs leverage"]


def test_a_balanced_design_shows_its_cells_in_place_of_leverage():
    (ax,) = lm("breaks ~ wool + tension", DATA["looms"]).plot(5).axes
    assert [label.get_text() for label in ax.get_xticklabels()] == ["A:H", "A:L", "A:M", "B:H", "B:L", "B:M"]
    assert np.bincount(points_in(ax)[:, 0].astype(int)).tolist() == [9] * 6


def test_rows_of_leverage_one_are_accounted_for():
    assert "2 rows of leverage 1" in lm("mpg ~ wt + factor(cyl) * factor(gear)", DATA["cars"]).plot(2).caption


def test_one_panel_goes_on_the_users_axes():
    figure, model = Figure(), lm("y ~ x", DATA["fertilizer"])
    left, right = figure.subplots(1, 2)
    assert model.plot("qq", ax=right) is figure
    assert len(points_in(right)) == 7
    assert not left.has_data()
    with pytest.raises(LinmodError, match="one panel"):
        model.plot(ax=left)
    with pytest.raises(LinmodError, match="one matplotlib Axes"):
        model.plot(1, ax=[left, right])


@pytest.mark.parametrize("which", [0, 7, "histogram", [], [1, None], 1.5, True])
def test_an_unknown_panel_lists_the_known(which):
    with pytest.raises(LinmodError, match="4 or 'cooks'"):
        lm("y ~ x", DATA["fertilizer"]).plot(which)


def test_a_saturated_model_has_nothing_to_diagnose():
    with pytest.raises(LinmodError, match="no residuals"):
        lm("y ~ x", {"x": [1, 2], "y": [3, 7]}).plot()


def test_rows_are_labelled_by_the_names_in_the_data():
    pandas = pytest.importorskip("pandas")
    frame = pandas.DataFrame({"x": range(8), "y": [0, None, 2, 3, 4, 5, 60, 7]}, index=[*"abcdef", r"$\odd$", "h"])
    for figure in (lm("y ~ x", frame).plot(1), lm("y ~ x", frame).plot("qq"), lm("y ~ x", frame).plot_added()):
        assert r"$\odd$" in {text.get_text() for text in rendered_texts(figure)}
