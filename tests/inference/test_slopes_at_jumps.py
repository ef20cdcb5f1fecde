"""A jump adds nothing to a slope, however it is written, and also in rows that lie exactly on it."""

import numpy as np
import pytest

from linmod import lm

AGE = np.tile(np.arange(50.0, 81), 4)
DATA = {"age": AGE, "y": 0.1 * AGE + 2 * (AGE >= 65) + np.random.default_rng(1).normal(size=len(AGE))}
ENV = {"retired": lambda age: (age >= 65) * 1.0, "band": lambda age: np.floor(age / 5)}
STEPS = ["I(age >= 65)", "ifelse(age >= 65, 1, 0)", "as.numeric(age > 65)", "sign(age - 65)", "floor(age/5)"]


@pytest.mark.parametrize("step", [*STEPS, "retired(age)", "band(age)"])
def test_a_step_leaves_the_slope_of_the_line(step):
    model = lm(f"y ~ age + {step}", DATA, env=ENV)
    slope = pytest.approx(model.coef()["age"], rel=1e-9)
    assert model.average_effects()[0, "estimate"] == slope
    assert model.slopes("age", at={"age": 65})[0, "estimate"] == slope


def test_a_remainder_rises_as_its_column_does():
    model = lm("y ~ age + I(age %% 5)", DATA)
    assert model.average_effects()[0, "estimate"] == pytest.approx(np.asarray(model.coef())[1:].sum(), rel=1e-9)


@pytest.mark.parametrize("step", STEPS)
def test_a_note_names_the_step_and_not_the_curve(step):
    (note,) = (each for each in lm(f"y ~ log(age) + {step}", DATA).average_effects().notes if "jumps" in each)
    assert step in note
    assert "log" not in note
