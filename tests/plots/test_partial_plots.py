import numpy as np
import pytest
from matplotlib.figure import Figure
from support.plot_reading import DATA, R, drawn, fit_case, points_in

from linmod import LinmodError, lm

CARS = DATA["cars"]


@pytest.mark.parametrize("case", R["partial"], ids=lambda case: case["formula"])
def test_partial_residuals_and_bands_are_those_of_r(case):
    panels = fit_case(case).plot_terms(level=0.9).axes
    for ax, residuals, fit, high in zip(panels, case["residuals"], case["fit"], case["high"], strict=True):
        x, y = points_in(ax).T
        np.testing.assert_allclose(y, residuals, 1e-8, 1e-9)
        ends, (band,) = [x.argmin(), x.argmax()], drawn(ax, "confidence")
        np.testing.assert_allclose(drawn(ax, "fit")[0].get_ydata()[[0, -1]], np.take(fit, ends), 1e-8)
        edge = np.vstack([path.vertices for path in band.get_paths()])
        tops = [edge[edge[:, 0] == end, 1].max() for end in (edge[:, 0].min(), edge[:, 0].max())]
        np.testing.assert_allclose(tops, np.take(high, ends), 1e-8)


def test_the_smooth_strays_only_where_the_shape_is_wrong():
    rng = np.random.default_rng(0)
    a, b = rng.uniform(-2, 2, (2, 2_000))
    model = lm("y ~ a + b", {"a": a, "b": b, "y": a + b**2 + 2 * rng.exponential(size=2_000)})
    strays = []
    for ax in model.plot_terms().axes:
        x, smooth = drawn(ax, "smooth")[0].get_data()
        strays.append(np.abs(smooth - np.interp(x, *drawn(ax, "fit")[0].get_data())).mean())
    assert strays[0] < 0.15 < 0.6 < strays[1]


@pytest.mark.parametrize("case", R["added"], ids=lambda case: case["formula"])
def test_added_variable_plots_are_those_of_car(case):
    model = fit_case(case)
    for ax, expected, slope in zip(model.plot_added().axes, case["panels"], model.tidy()["estimate"][1:], strict=True):
        np.testing.assert_allclose(points_in(ax), expected, 1e-7, 1e-9)
        x, y = drawn(ax, "fit")[0].get_data()
        np.testing.assert_allclose(y, slope * x)


def test_the_row_that_makes_a_slope_is_labelled_even_among_many():
    a, b, y = np.random.default_rng(0).normal(size=(3, 30_000))
    b = a + b / 1_000
    b[12_344] += 1  # ordinary in each predictor, but not in the two together
    (ax,) = lm("y ~ a + b", {"a": a, "b": b, "y": y}).plot_added("b").axes
    assert drawn(ax, "row")[0].get_text() == "12345"


@pytest.mark.parametrize("method", ["plot_terms", "plot_added"])
def test_an_aliased_predictor_changes_nothing(method):
    data = CARS | {"kg": [453.6 * wt for wt in CARS["wt"]]}
    with_twin, without = (getattr(lm(f"mpg ~ wt + {rest}", data), method)() for rest in ("kg + disp", "disp"))
    for ax, other in zip(with_twin.axes, without.axes, strict=True):
        np.testing.assert_allclose(points_in(ax), points_in(other))
    assert "Aliased" in with_twin.caption


@pytest.mark.parametrize("method", ["plot_terms", "plot_added"])
def test_choosing_panels(method):
    draw, ax = getattr(lm("mpg ~ wt + log(disp)", CARS), method), Figure().subplots()
    draw("log(disp)", ax=ax)
    assert "disp" in ax.get_xlabel()
    for arguments, message in [({"ax": ax}, "one panel"), ({"terms": "hp"}, "wt and"), ({"terms": []}, "a list")]:
        with pytest.raises(LinmodError, match=message):
            draw(**arguments)
    with pytest.raises(LinmodError, match="to plot"):
        getattr(lm("mpg ~ 1", CARS), method)()


def test_an_empty_cell_hides_only_its_own_levels():
    cells = [(a, b) for a in range(3) for b in range(3) if (a, b) != (2, 1)]
    a, b = np.repeat(cells, 2, axis=0).T
    data = {"a": a, "b": b, "y": 10 * a + b + a * b + np.resize([-1, 1], len(a))}
    first, second = lm("y ~ factor(a) * factor(b)", data).plot_terms().axes
    np.testing.assert_allclose(drawn(first, "fit")[0].get_ydata(), [-5.5, 5.5, np.nan])
    np.testing.assert_allclose(drawn(second, "fit")[0].get_ydata(), [-2, np.nan, 2])
    np.testing.assert_allclose(np.sort(points_in(first)[:, 1]), np.repeat([-6.5, -4.5, 4.5, 6.5], 3))
    assert [ax.get_title("right") for ax in (first, second)] == ["Not estimable at 2", "Not estimable at 1"]
