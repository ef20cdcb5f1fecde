import numpy as np
from support.plot_reading import DATA, R, drawn

from linmod import lm


def names_in(ax):
    return [label.get_text() for label in ax.get_yticklabels()]


def test_estimates_and_intervals_are_those_of_r():
    (ax,) = lm("abundance ~ SubsDens * Topo", DATA["mites"]).plot_coefficients(0.9, intercept=True).axes
    expected = R["coefficients"]
    np.testing.assert_allclose(drawn(ax, "estimates")[0].get_xdata(), expected["estimate"])
    np.testing.assert_allclose(np.array(drawn(ax, "intervals")[0].get_segments())[:, :, 0], expected["interval"])
    written = [text.get_text().translate(str.maketrans("−[],", "-   ")).split() for text in ax.texts]
    errors = np.array(written, float) - np.c_[expected["estimate"], expected["interval"]]
    assert (np.abs(errors) <= 0.005 * np.diff(expected["interval"])).all()  # three digits of each interval's width


def test_the_intercept_is_left_out_unless_it_is_all_there_is():
    assert names_in(lm("mpg ~ wt", DATA["cars"]).plot_coefficients().axes[0]) == ["wt"]
    assert names_in(lm("mpg ~ 1", DATA["cars"]).plot_coefficients().axes[0]) == ["(Intercept)"]


def test_an_aliased_column_says_so():
    (ax,) = lm("mpg ~ wt + I(2 * wt)", DATA["cars"]).plot_coefficients().axes
    assert "aliased" in ax.texts[1].get_text()


def test_a_large_factor_crowds_out_no_other_term():
    rng, site = np.random.default_rng(0), np.arange(600) % 200
    data = {"site": site, "x": rng.normal(size=600), "y": site + rng.normal(size=600)}
    figure = lm("y ~ factor(site) + x", data).plot_coefficients()
    assert names_in(figure.axes[0])[-1] == "x"
    assert "40 of 200" in figure.caption


def test_only_estimates_whose_intervals_include_zero_are_hollow():
    (ax,) = lm("mpg ~ wt + I(1000 * hp) + gear", DATA["cars"]).plot_coefficients().axes
    intervals = np.array(drawn(ax, "intervals")[0].get_segments())[:, :, 0]
    assert drawn(ax, "hollow")[0].get_ydata().tolist() == np.flatnonzero(intervals.prod(axis=1) < 0).tolist() == [2]
