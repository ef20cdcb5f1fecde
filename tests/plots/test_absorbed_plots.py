"""A fit with absorbed effects is drawn as the same model with a column for each level is."""

import numpy as np
import pytest
from support.plot_reading import drawn, points_in

from linmod import LinmodError, lm


def both(absorbed):
    rng, unit, year = np.random.default_rng(0), np.arange(90) // 6, np.arange(90) % 6
    x, z = rng.normal(size=(2, 90)) + unit / 5
    data = {"unit": unit, "year": year, "x": x, "z": z, "y": unit + year + x - z + rng.standard_t(3, 90)}
    dummies = " + ".join(f"factor({name})" for name in absorbed)
    return lm(f"y ~ x + z | {' + '.join(absorbed)}", data), lm(f"y ~ x + z + {dummies}", data)


@pytest.mark.parametrize("absorbed", [["unit"], ["unit", "year"]], ids=len)
@pytest.mark.parametrize("method", ["plot_fit", "plot_terms", "plot_added"])
def test_points_and_lines(method, absorbed):
    (ax,), (expected,) = (getattr(model, method)("x").axes for model in both(absorbed))
    np.testing.assert_allclose(points_in(ax), points_in(expected), atol=1e-7)
    np.testing.assert_allclose(*(drawn(each, "fit")[0].get_xydata() for each in (ax, expected)), atol=1e-7)
    assert not drawn(ax, "prediction")


def test_the_band_of_the_fit_is_that_of_the_slope():
    absorbed, dummies = both(["unit", "year"])
    band, expected = (
        drawn(figure.axes[0], "confidence")[0] for figure in (absorbed.plot_fit(), dummies.plot_terms("x"))
    )
    shifts = band.get_paths()[0].vertices - expected.get_paths()[0].vertices
    assert np.ptp(shifts, axis=0).max() < 1e-7


def test_the_absorbed_factors_are_not_said_to_be_held():
    assert "unit =" not in both(["unit"])[0].plot_fit().caption


def test_one_absorbed_factor_has_every_diagnostic():
    for ax, expected in zip(*(model.plot().axes for model in both(["unit"])), strict=True):
        np.testing.assert_allclose(points_in(ax), points_in(expected), atol=1e-7)
        for contour, other in zip(drawn(ax, "cook 1"), drawn(expected, "cook 1"), strict=True):
            np.testing.assert_allclose(contour.get_xydata(), other.get_xydata())


def test_a_panel_too_large_for_leverage_has_the_plots_that_need_none(monkeypatch):
    monkeypatch.setattr("linmod.solver.absorb.system._MOST_PAIRS_KEPT", 0)
    absorbed, dummies = both(["unit", "year"])
    _, quantiles, _ = absorbed.plot().axes
    residuals = np.sort(dummies.residuals())
    np.testing.assert_allclose(points_in(quantiles)[:, 1], residuals / residuals.std(), atol=1e-7)
    with pytest.raises(LinmodError, match="leverage"):
        absorbed.plot("cooks")


@pytest.mark.parametrize("method", ["plot_fit", "plot_terms"])
def test_an_absorbed_factor_is_no_axis(method):
    with pytest.raises(LinmodError, match=r"A plot by year needs a column for each level.* before the \|"):
        getattr(both(["unit", "year"])[0], method)("year")
