import numpy as np
import pytest
from support.diagnostic_cases import any_batches, assert_close, peak_memory, remote  # noqa: F401
from support.effects_cases import DATA, R, each_case, model_of, pairs_of

from linmod import LinmodError, lm, load

MODEL = lm("y ~ x + treat + log(z)", DATA)


@each_case
def test_matches_the_delta_method_of_car(case):
    assert_close(pairs_of(model_of(case).estimate(R["expressions"])), case["estimate"])


def test_a_coefficient_alone_is_its_row_of_tidy_also_after_loading(tmp_path):
    MODEL.save(tmp_path / "model.json")
    table = load(tmp_path / "model.json").estimate({name: name for name in MODEL.coef()}, level=0.9)
    assert table["term"].tolist() == list(MODEL.coef())
    assert_close(table, MODEL.tidy(0.9))


def test_a_coefficient_is_preferred_to_a_function_of_the_same_spelling():
    b = MODEL.coef()
    table = MODEL.estimate(["log(z)", "log(x)", "exp(log(z))", "log((Intercept))", "2 sqrt(4) * x", "(-x)^2"])
    expected = [b["log(z)"], np.log(b["x"]), np.exp(b["log(z)"]), np.log(b["(Intercept)"]), 4 * b["x"], b["x"] ** 2]
    assert_close(table["estimate"], expected)
    assert np.isfinite(table["std_error"]).all()


def test_a_far_origin_costs_no_digits():
    near = lm("y ~ t", {"y": DATA["y"], "t": np.arange(60.0)}).estimate("t / (Intercept)")
    far = lm("y ~ t", {"y": DATA["y"], "t": np.arange(60.0) + 1e12}).estimate("t / ((Intercept) + 1e12 * t)")
    assert_close(far, near, 1e-11)


def test_only_estimable_uses_of_an_aliased_coefficient_have_a_value():
    table = lm("y ~ z + twice", DATA).estimate(["exp(z + 2 * twice)", "twice^2", "z * twice", "log(-z^2)"])
    assert_close(pairs_of(table)[0], pairs_of(lm("y ~ z", DATA).estimate("exp(z)"))[0])
    assert np.isnan(np.asarray(table)[1:]).all()


def test_a_divisor_is_doubted_just_if_its_interval_holds_zero():
    p = MODEL.tidy()["p_value"][2]
    for level, doubted in ((1 - p * 0.9, True), (1 - p * 1.1, False)):
        assert any("divisor" in note for note in MODEL.estimate("x / treat", level).notes) == doubted


def test_a_single_restriction_shows_the_left_side_less_the_right():
    tested, estimated = MODEL.test("x = 2 * treat + 1", level=0.9), MODEL.estimate("x - 2 * treat - 1", level=0.9)
    for name in ("estimate", "std_error", "conf_low", "conf_high", "p_value"):
        assert_close(tested[name], estimated[name])
    assert MODEL.test(["x", "treat"]).columns == ["df", "statistic", "p_value"]


@pytest.mark.parametrize(
    ("expression", "cause"),
    [("x = 1", "test"), ("", "expression"), ("1 + 2", "no coefficient"), ("x / trat", "treat"), (3, "text"),
     ([], "text"), ("x / 0", "finite"), ("x + exp()", "nothing"), ("open(x)", "no coefficient"),
     ("x (treat)", "operator")],
)  # fmt: skip
def test_bad_expressions_are_refused(expression, cause):
    with pytest.raises(LinmodError, match=cause):
        MODEL.estimate(expression)
