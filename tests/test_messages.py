"""Warnings, errors and notes: when they come, where they point, and what they may hold."""

import warnings

import numpy as np
import pytest

from linmod import LinmodError, LinmodWarning, lm, lm_by

DATA = {"x": np.arange(1.0, 9), "y": [2.0, 7, 1, 8, 2, 8, 1, 9], "g": list("aabbaabb")}
CLEAR_SCREEN = "\x1b[2J"


def warnings_of(action):
    with warnings.catch_warnings(record=True, action="always") as caught:
        action()
    assert all(each.category is LinmodWarning and each.filename == __file__ for each in caught)
    return [str(each.message) for each in caught]


def test_a_warning_comes_every_time_and_points_at_the_caller():
    for _ in range(2):
        assert len(warnings_of(lambda: lm("y ~ y + x", DATA))) == 1
        assert len(warnings_of(lambda: lm_by("y ~ y + x", DATA, by="g"))) == 1


def test_b_splines_warn_beyond_their_boundary():
    model = lm("y ~ bs(x) + g", DATA)
    for action in (
        lambda: model.predict({"x": [4, 8.5], "g": ["a", "b"]}),
        lambda: model.emmeans("g", at={"x": 0}),
        lambda: lm("y ~ bs(x, Boundary.knots = c(2, 7))", DATA).summary(),
    ):
        (message,) = warnings_of(action)
        assert "beyond the boundary knots" in message


def test_splines_are_otherwise_quiet():
    model = lm("y ~ bs(x)", DATA)
    assert not warnings_of(lambda: (model.predict({"x": [1, 8, None]}), model.slopes("x", at={"x": 8})))
    assert not warnings_of(lambda: lm("y ~ ns(x, 2)", DATA).predict({"x": [20]}))


@pytest.mark.parametrize("noise", [0, *np.logspace(-16, -12, 17)])
def test_summary_and_anova_agree_on_a_perfect_fit(noise):
    model = lm("y ~ x", {"x": DATA["x"], "y": DATA["x"] / 3 + noise * np.array(DATA["y"])})
    found = warnings_of(model.summary)
    assert found == warnings_of(model.anova)
    if noise == 0 or noise > 1e-13:
        assert bool(found) == (noise == 0)


def test_a_constant_as_the_only_predictor_is_explained():
    assert "pi" in lm("y ~ 0 + pi", DATA).explain()


def test_no_control_character_is_printed():
    name, levels = f"g{CLEAR_SCREEN}", [level + CLEAR_SCREEN for level in "aabbaabb"]
    data = DATA | {name: levels, "h": levels, "z": [1, 2, None, None, 4, 3, None, None]}
    texts = [
        str(lm("y ~ x", data, cluster=name).summary()),
        str(lm("y ~ x", data, cluster=name).tidy()),
        str(lm("y ~ g + I(x > 4) + h", data).emmeans("g", at={"h": levels[0]})),
        str(lm(f"y ~ `{name}`", data).anova()),
        repr(lm_by("y ~ x", data, by=name)),
        *warnings_of(lambda: lm_by("y ~ z", data, by="h")),
    ]
    for action in (lambda: lm("y ~ nothing", data), lambda: lm_by("y ~ x", data, by="g")[CLEAR_SCREEN].coef()):
        with pytest.raises(LinmodError) as error:
            action()
        texts.append(str(error.value))
    assert len(texts) == 8
    for text in texts:
        assert "[2J" in text
        assert "\x1b" not in text
