import numpy as np
import pytest

from linmod import LinmodError, lm

DATA = {"g": list("aabb"), "y": [2, 2 + 2e-7, 5, 5 + 2e-7], "area": [1, 1, 2, 2]}


@pytest.mark.parametrize(
    "response",
    [
        *("y", "log(y, 3)", "log(base = 3, y)", "log(2 * y + 1)", "sqrt(y + 3/8)", "1/y", "I(-100/y)", "I(1/sqrt(y))"),
        *("y^(1/3)", "I((y^0.5 - 1)/0.5)", "I(-log10(y))", "log(10 - y)", "exp(y)", "I(2^y)", "I((-y)^3)", "I(1/(-y))"),
    ],
)
def test_means_of_nearly_constant_groups_come_back_as_the_data(response):
    table = lm(f"{response} ~ g", DATA).emmeans("g", scale="response")
    np.testing.assert_allclose(table["estimate"], [2 + 1e-7, 5 + 1e-7], 1e-12)
    assert (table["conf_low"] < table["estimate"]).all()
    assert (table["estimate"] < table["conf_high"]).all()
    # An interval this narrow is as wide as the delta method says. With two degrees of freedom, t is 4.3027.
    np.testing.assert_allclose(table["conf_high"] - table["conf_low"], 2 * 4.302653 * table["std_error"], 1e-5)


def test_an_expression_of_several_columns_is_kept_whole():
    table = lm("log(y / area) ~ g", DATA).emmeans("g", scale="response")
    np.testing.assert_allclose(table["estimate"], [2, 2.5], 1e-6)


def test_intervals_stop_at_the_end_of_the_scale():
    data = {"g": list("aabb"), "y": [0.01, 9, 4, 30]}
    assert lm("sqrt(y) ~ g", data).emmeans("g", scale="response")["conf_low"].tolist() == [0, 0]
    assert lm("1/y ~ g", data).emmeans("g", scale="response")["conf_high"].tolist() == [np.inf, np.inf]


def test_ratios_of_a_shifted_logarithm_say_what_they_divide():
    for response in ("log1p(y)", "log(y + 1)"):
        table = lm(f"{response} ~ g", DATA).pairs("g", scale="response")
        np.testing.assert_allclose(table["estimate"], [3 / 6], 1e-6)
        assert "of y + 1" in str(table)


def test_what_cannot_be_undone_is_refused():
    with pytest.raises(LinmodError, match="cannot undo"):
        lm("log(abs(y)) ~ g", DATA).emmeans("g", scale="response")
    with pytest.raises(LinmodError, match="only a logged response"):
        lm("sqrt(y) ~ g", DATA).pairs("g", scale="response")
