import numpy as np
import pytest
from scipy import stats
from support.field_trial import assert_close, textbook, trial

from linmod import LinmodError, lm

pytestmark = pytest.mark.filterwarnings("error")
DATA = trial()
EXPECTED = textbook(DATA["y"], 1, DATA["x"], DATA["z"])


def test_tidy():
    table, errors = lm("y ~ x + z", DATA).tidy(level=0.8), np.sqrt(EXPECTED.covariance.diagonal())
    t, limits = EXPECTED.estimates / errors, stats.t.interval(0.8, 21, EXPECTED.estimates, errors)
    assert table.columns == ["term", "estimate", "std_error", "statistic", "p_value", "conf_low", "conf_high"]
    assert table["term"].tolist() == ["(Intercept)", "x", "z"]
    assert_close(np.asarray(table).T, [EXPECTED.estimates, errors, t, 2 * stats.t.sf(abs(t), 21), *limits])


def test_an_aliased_term_is_nan_throughout():
    model = lm("y ~ x + I(2 * x) + z", DATA)
    assert np.isnan(np.asarray(model.tidy())[2]).all()
    assert np.isnan(np.asarray(model.confint())[2]).all()
    assert_close(np.asarray(model.vcov()), np.insert(np.insert(EXPECTED.covariance, 2, np.nan, 0), 2, np.nan, 1))


@pytest.mark.parametrize(
    ("level", "headers"),
    [
        (0.5, "25 % 75 %"),
        (0.6827, "15.9 % 84.1 %"),
        (0.9, "5 % 95 %"),
        (0.95, "2.5 % 97.5 %"),
        (0.975, "1.25 % 98.75 %"),
        (0.999, "0.05 % 99.95 %"),
        (0.99999, "0.0005 % 99.9995 %"),
    ],
)
def test_confint_has_the_headers_of_r(level, headers):
    table = lm("y ~ x", DATA).confint(level)
    assert table.columns == ["term", "conf_low", "conf_high"]
    assert str(table).split("\n")[0].split() == headers.split()


@pytest.mark.parametrize("level", [95, 0, 1, np.nan, "x", None])
def test_a_level_is_a_probability(level):
    with pytest.raises(LinmodError, match="level must be between 0 and 1"):
        lm("y ~ x", DATA).confint(level)


def test_a_variance_beyond_float64_is_infinite_but_its_root_is_not():
    model = lm("y ~ x + z", trial(x=DATA["x"] * 1e-200))
    assert np.asarray(model.vcov())[1, 1] == np.inf
    assert_close(model.tidy()["std_error"][1], np.sqrt(EXPECTED.covariance[1, 1]) * 1e200)


@pytest.mark.parametrize(
    ("options", "note"), [({"se": "HC0"}, "robust to unequal variances (HC0)"), ({"cluster": "g"}, "clustered by g")]
)
def test_every_table_uses_the_chosen_errors_and_says_so(options, note):
    matrix = np.column_stack([np.ones(24), DATA["x"], DATA["z"]])
    scores, df = np.linalg.pinv(matrix) * EXPECTED.residuals, 21
    if "cluster" in options:
        scores, df = scores.reshape(3, 8, 3).sum(axis=1) * np.sqrt(3 / 2 * 23 / 21), 2
    model, errors = lm("y ~ x + z", DATA, **options), np.linalg.norm(scores, axis=1)
    assert_close(np.asarray(model.vcov()), scores @ scores.T)
    assert_close(model.summary().coefficients["std_error"], errors)
    assert_close(model.confint()["conf_high"], EXPECTED.estimates + stats.t.ppf(0.975, df) * errors)
    prediction = model.predict(DATA, "confidence")
    assert_close(prediction["se_fit"], np.linalg.norm(matrix @ scores, axis=1))
    for result in (model.summary(), model.tidy(), model.glance(), model.confint(), model.vcov(), prediction):
        assert note in str(result)
