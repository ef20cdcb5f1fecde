import numpy as np
from support.plot_reading import DATA, drawn, points_in

from linmod import lm


def test_weighted_residuals_are_shown_against_everything():
    cars = DATA["cars"]
    model = lm("mpg ~ poly(wt, 2) + factor(cyl)", cars, weights="disp")
    residuals = model.residuals() * np.sqrt(cars["disp"])
    histogram, fitted, wt, cyl = model.plot_residuals().axes
    counts, edges, _ = drawn(histogram, "histogram")[0].get_data()
    assert counts.sum() == 32
    np.testing.assert_array_equal(counts, np.histogram(residuals, edges)[0])
    np.testing.assert_allclose(points_in(fitted), np.c_[model.fitted(), residuals])
    np.testing.assert_allclose(points_in(wt), np.c_[cars["wt"], residuals])
    assert [float(cyl.get_xticklabels()[round(x)].get_text()) for x in points_in(cyl)[:, 0]] == cars["cyl"]
    medians = [np.median(residuals[np.equal(cars["cyl"], level)]) for level in (4, 6, 8)]
    np.testing.assert_allclose([bar[0, 1] for bar in drawn(cyl, "medians")[0].get_segments()], medians)


def test_it_says_when_predictors_are_left_out():
    columns = np.random.default_rng(0).normal(size=(26, 40))
    figure = lm("z ~ .", dict(zip("abcdefghijklmnopqrstuvwxyz", columns, strict=True))).plot_residuals()
    assert f"first {len(figure.axes) - 2} of 25" in figure.caption
