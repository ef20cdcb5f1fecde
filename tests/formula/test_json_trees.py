import json
from functools import reduce

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from linmod.errors import LinmodError
from linmod.formula import Constant, deparse, from_json, parse, to_json

X = {"name": "x"}


def through_json(node):
    return from_json(json.loads(json.dumps(to_json(node), allow_nan=False)))


def call(function, *arguments, keywords=()):
    return {"call": function, "arguments": list(arguments), "keywords": list(keywords)}


def test_a_tree_survives():
    text = 'y ~ cut(`a b`, c(-Inf, 1, NaN), right = TRUE) + I(g == "1" | !NA) + (x) - a - b'
    assert deparse(through_json(parse(text))) == text


@settings(derandomize=True, deadline=None)
@given(st.floats())
def test_numbers_keep_every_bit(number):
    assert through_json(Constant(number)).value.hex() == number.hex()


def test_whole_numbers_become_floats():
    assert type(from_json({"value": 2}).value) is float


@pytest.mark.parametrize(
    "value",
    [
        None,
        "x",
        {},
        {"name": 1},
        {"name": "x", "value": 1.0},
        {"value": [1.0]},
        {"value": 10**400},
        {"number": "many"},
        {"call": "f", "arguments": "x", "keywords": []},
        call("f", 1),
        call("f", X, keywords=[1]),
        call("f", X, keywords=["a", "b"]),
        call("+"),
        call("*", X),
        call("^", X, X, X),
        call("(", X, X),
        reduce(lambda inner, _: call("f", inner), range(2_000), X),
    ],
)
def test_damage_is_refused(value):
    with pytest.raises(LinmodError, match="saved expression"):
        from_json(value)
