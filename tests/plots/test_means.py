import io

import numpy as np
import pytest
from matplotlib.figure import Figure
from support.contrast_cases import DATA

from linmod import LinmodError, lm

MODEL = lm("log(y) ~ a * b + a * x", DATA)


def drawn(ax, gid):
    return [artist for artist in ax.get_children() if artist.get_gid() == gid]


def test_each_panel_has_its_groups_means_intervals_and_letters():
    table = MODEL.emmeans("a", by="b", scale="response", letters=True)
    for ax, level in zip(table.plot().axes, "uv", strict=True):
        rows = table["b"] == level
        assert ax.get_title("left") == f"b = {level}"
        assert [label.get_text() for label in ax.get_xticklabels()] == list("ABCDE")
        np.testing.assert_array_equal(drawn(ax, "estimates")[0].get_ydata(), table["estimate"][rows])
        ends = np.array(drawn(ax, "intervals")[0].get_segments())[:, :, 1]
        np.testing.assert_array_equal(ends.T, [table["conf_low"][rows], table["conf_high"][rows]])
        assert [text.get_text() for text in drawn(ax, "letters")] == table["letters"][rows].tolist()
        assert ax.get_ylim()[0] < table["conf_low"].min() < table["conf_high"].max() < ax.get_ylim()[1]


def test_in_one_panel_the_groups_are_series():
    table, ax = MODEL.emmeans("a", by="b"), Figure().subplots()
    table.plot(ax)
    np.testing.assert_array_equal(np.ravel([line.get_ydata() for line in drawn(ax, "estimates")]), table["estimate"])
    assert [text.get_text() for text in ax.get_legend().get_texts()] == ["u", "v"]


@pytest.mark.parametrize(
    ("table", "scale"),
    [
        (MODEL.pairs("a", control="A", scale="response"), "log"),
        (MODEL.contrast("a", "poly"), "linear"),
        (MODEL.slopes("x", by="a"), "linear"),
    ],
)
def test_comparisons_are_a_forest_about_their_null_value(table, scale):
    [ax] = table.plot().axes
    np.testing.assert_array_equal(drawn(ax, "estimates")[0].get_xdata(), table["estimate"])
    assert (ax.get_xscale(), ax.lines[0].get_xdata()[0]) == (scale, scale == "log")
    for label, name in zip(ax.get_yticklabels(), table[table.columns[0]], strict=True):
        assert label.get_text().endswith(name)


def test_names_are_text_and_endless_intervals_are_drawn():
    data = {"g": ["$\\x$", "$\\x$", "_b", "_b"], "y": [0.01, 9, 4, 30]}
    figure = lm("1/y ~ g", data).emmeans("g", scale="response").plot()
    figure.savefig(io.BytesIO(), format="png")
    assert np.isfinite(drawn(figure.axes[0], "intervals")[0].get_segments()).all()


def test_nothing_estimable_is_refused():
    with pytest.raises(LinmodError, match="nothing to plot"):
        lm("y ~ a + x + twice", DATA).emmeans("a", at={"x": 1}).plot()
