import numpy as np
import pytest
from support.diagnostic_cases import any_batches, assert_close, peak_memory, remote  # noqa: F401
from support.effects_cases import DATA, each_case, model_of

from linmod import LinmodError, lm


@each_case
@pytest.mark.usefixtures("any_batches")
def test_matches_the_profile_likelihood_in_r(case):
    if case["boxcox"] is None:
        with pytest.raises(LinmodError, match="offset"):
            model_of(case).boxcox()
    else:
        assert_close(np.asarray(remote(model_of(case)).boxcox())[0], case["boxcox"], 0, 2e-7)


@pytest.mark.parametrize("power", [-3, -1, 0, 0.5, 4])
@pytest.mark.parametrize("noise", [1e-2, 1e-6])
def test_finds_a_known_power_over_a_wide_range(power, noise):
    rng = np.random.default_rng(1)
    x = np.exp(rng.uniform(0, 3, 3000))
    line = x + noise * rng.normal(size=len(x))
    table = lm("y ~ x", {"x": x, "y": line ** (1 / power) if power else np.exp(line)}).boxcox(0.999)
    assert_close(table["estimate"], power, 0, max(noise, 1e-5))


def test_cells_far_tighter_than_the_gaps_between_them():
    # With equal coefficients of variation in mirrored cells, the likelihood is symmetric about the logarithm.
    logs = np.repeat([-1.0, 1.0], 20) + 1e-8 * np.tile([-1, 1], 20)
    table = lm("y ~ g", {"y": np.exp(logs), "g": np.repeat(["a", "b"], 20)}).boxcox()
    reach = np.arccosh(np.exp(3.841458820694124 / 40)) / 2
    assert_close(np.asarray(table)[0], [0, -reach, reach], 0, 1e-4)


def test_the_plot_crosses_the_cutoff_at_the_ends_of_the_interval():
    table = lm("y ~ x + g", DATA).boxcox()
    lines = {line.get_gid(): line for line in table.plot().axes[0].lines}
    heights = np.interp(np.asarray(table)[0], *lines["profile"].get_data())
    assert_close(heights, [0, -1.9207, -1.9207], 0, 2e-3)
    assert_close(lines["cutoff"].get_ydata(), -1.9207, 1e-4)


def test_needs_a_positive_response_that_varies():
    with pytest.raises(LinmodError, match="positive"):
        lm("treat ~ x", DATA).boxcox()
    with pytest.raises(LinmodError, match="every power"):
        lm("I(0 * y + 2) ~ x", DATA).boxcox()
