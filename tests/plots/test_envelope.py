import numpy as np
import pytest
from support.plot_reading import drawn

from linmod import lm
from linmod.plots.envelope import envelope, plotting_positions
from linmod.plots.plotted_rows import points


def share_inside(x, weights, errors):
    """Of the data sets with these errors, the share whose standardised residuals lie wholly in the envelope."""
    columns = {f"x{number}": column for number, column in enumerate(x.T)}
    fit = lm("y ~ .", columns | {"y": errors[0]}, weights=weights)._fit
    quantiles, low, high = envelope(fit, points(fit, influence=True))
    q = np.linalg.qr(np.c_[np.ones(len(x)), x] * np.sqrt(weights)[:, None])[0]
    residuals = errors - errors @ q @ q.T
    sigma = np.sqrt((residuals**2).sum(axis=1, keepdims=True) / fit.df_residual)
    ordered = np.sort(residuals / sigma / np.sqrt(1 - (q**2).sum(axis=1)))
    places = plotting_positions(np.arange(1.0, len(x) + 1), len(x))
    inside = (np.interp(places, quantiles, low) <= ordered) & (ordered <= np.interp(places, quantiles, high))
    return inside.all(axis=1).mean()


@pytest.mark.parametrize("design", ["small", "paired", "weighted", "large"])
def test_about_95_percent_of_sound_data_sets_lie_wholly_inside(design):
    rng, rows = np.random.default_rng(1), {"small": 12, "large": 1_500}.get(design, 40)
    x = np.eye(20)[:, 1:].repeat(2, axis=0) if design == "paired" else rng.lognormal(size=(rows, 3))
    weights = rng.lognormal(size=rows) if design == "weighted" else np.ones(rows)
    assert 0.91 < share_inside(x, weights, rng.normal(size=(2_000, rows))) < 0.975


def test_skewed_errors_leave_it():
    rng = np.random.default_rng(1)
    assert share_inside(rng.normal(size=(100, 2)), np.ones(100), rng.exponential(size=(200, 100))) < 0.02


def test_it_is_the_same_each_time():
    data = {"x": range(9), "y": [3, 1, 4, 1, 5, 9, 2, 6, 5]}
    first, second = (drawn(lm("y ~ x", data).plot("qq").axes[0], "envelope")[0] for _ in range(2))
    np.testing.assert_array_equal(first.get_paths()[0].vertices, second.get_paths()[0].vertices)
