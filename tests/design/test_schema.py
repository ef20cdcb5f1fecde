"""The model's columns, and which of them are aliased."""

import numpy as np
import pytest
from support.field_trial import assert_close, estimates, textbook, trial

from linmod import lm

pytestmark = pytest.mark.filterwarnings("error")
DATA = trial()


@pytest.mark.parametrize(
    ("side", "expected"),
    [
        ("x:z + x + x + z:x", "1; x; x:z"),
        ("z + x:z + x", "1; z; x; z:x"),
        ("h + g + g:h", "1; hq; gb; gc; hq:gb; hq:gc"),
        ("0 + g:h", "ga:hp; gb:hp; gc:hp; ga:hq; gb:hq; gc:hq"),
        ("h / x", "1; hq; hp:x; hq:x"),
        ("(z + h) / x", "1; z; hq; z:hp:x; z:hq:x"),
        ("x %in% h", "1; x:hp; x:hq"),
        ("0 + x + 1", "1; x"),
        ("1 + x + 0", "x"),
        ("0 + x - 1", "x"),
        ("x:z + x:h", "1; x:z; x:hq"),
        ("0 + x + h + g", "x; hp; hq; gb; gc"),
        ("0 + x:g + l", "lFALSE; lTRUE; x:ga; x:gb; x:gc"),
        ("I( x*z+1 ) + I(x/1e5) + I(z**2) + I(k %% 3)", "1; I(x * z + 1); I(x/1e+05); I(z^2); I(k%%3)"),
        ("`dry mass` + poly(x, 1) + poly(z, 2)", "1; `dry mass`; poly(x, 1); poly(z, 2)1; poly(z, 2)2"),
    ],
)
def test_columns_have_the_order_and_names_of_r(side, expected):
    model = lm(f"y ~ {side}", trial(**{"dry mass": DATA["w"]}))
    assert list(model.coef()) == ["(Intercept)" if name == "1" else name for name in expected.split("; ")]


def aliased(model):
    return [name for name, estimate in model.coef().items() if np.isnan(estimate)]


@pytest.mark.parametrize(
    ("side", "expected"),
    [
        ("g:h", ["gc:hq"]),
        ("x + z + I(x + z) + w", ["I(x + z)"]),
        ("I(x + z) + x + z + w", ["z"]),
        ("I(0 * x + 3) + x", ["I(0 * x + 3)"]),
        ("I(z > 0) + x", ["I(z > 0)TRUE"]),
    ],
)
def test_the_later_of_dependent_columns_is_aliased(side, expected):
    assert aliased(lm(f"y ~ {side}", DATA)) == expected


def test_tol_is_the_share_of_a_column_that_must_remain():
    data = trial(near=DATA["x"] + 1e-5 * DATA["z"], nearer=DATA["x"] + 1e-9 * DATA["z"])
    assert aliased(lm("y ~ x + near", data)) == []
    assert aliased(lm("y ~ x + near", data, tol=1e-4)) == ["near"]
    assert aliased(lm("y ~ x + nearer", data)) == ["nearer"]
    assert aliased(lm("y ~ x + nearer", data, tol=1e-11)) == []


def test_a_remainder_that_is_only_the_rounding_of_float32_is_nothing():
    x, z = ((DATA[name] + 1000).astype(np.float32) for name in "xz")
    assert aliased(lm("y ~ x + z + total", trial(x=x, z=z, total=x + z))) == ["total"]


@pytest.mark.parametrize("side", ["t", "t * g", "t + I(t^2) + I(t^3)", "poly(t, 6, raw = TRUE)"])
def test_a_predictor_far_from_zero_is_estimated(side):
    near, far = (lm(f"y ~ {side}", trial(t=np.arange(24.0) + origin)) for origin in (-12, 1.7e9))
    assert aliased(far) == []
    assert_close(far.fitted(), near.fitted())
    assert_close(estimates(far)[-1], estimates(near)[-1])


def test_a_variable_is_not_shifted_where_that_would_change_the_model():
    x = DATA["x"] + 5
    assert_close(estimates(lm("y ~ I(x^2)", trial(x=x))), textbook(DATA["y"], 1, x**2).estimates)
    assert_close(estimates(lm("y ~ x + x:z", trial(x=x))), textbook(DATA["y"], 1, x, x * DATA["z"]).estimates)
