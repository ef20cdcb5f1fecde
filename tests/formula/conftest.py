import json
from functools import cache
from pathlib import Path

import pytest


@cache
def _recorded():
    return json.loads((Path(__file__).parents[1] / "references" / "formula.json").read_text(encoding="utf-8"))


@pytest.fixture
def columns():
    """The columns of the data that R expanded `.` with."""
    return _recorded()["columns"]


def pytest_generate_tests(metafunc):
    """A test that asks for `r_formula`, say, runs once for each formula recorded from R."""
    for kind in ("expression", "formula", "scope", "update"):
        if f"r_{kind}" in metafunc.fixturenames:
            cases = _recorded()[f"{kind}s"]
            metafunc.parametrize(f"r_{kind}", cases, ids=range(len(cases)))
