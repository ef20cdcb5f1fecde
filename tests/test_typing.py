"""What a type checker makes of users' calls."""

import inspect
import os
import subprocess
import sys
from dataclasses import fields
from pathlib import Path

import pytest

import linmod
from linmod.cli.flags import MODEL
from linmod.options import FitOptions, Options

# Under --strict an `ignore` that is not needed is an error, so each of those lines must be rejected.
PROGRAM = """
from typing import Any, assert_type

import polars as pl

from linmod import Model, Table, lm, lm_by, lm_many
from linmod.arrays import Floats


class DaskFrame:
    def __dask_graph__(self) -> Any: ...


model = lm("y ~ x", "a.csv", weights="w", se="HC3", levels={"g": ["a", "b"]})
assert_type(model.update(data="b.csv", se=None), Model)
assert_type(model.step(), Model)
lm_by("y ~ x", "a.csv", "g", tol=1e-9)
lm_many("~ x", "a.csv", ["y", "z"], weights=[1, 2])

lm("y ~ x", "a.csv", weight="w")  # type: ignore[call-arg]
model.update(weight="w")  # type: ignore[call-arg]
lm_by("y ~ x", "a.csv", "g", weight="w")  # type: ignore[call-arg]
lm_many("~ x", "a.csv", ["y", "z"], weight="w")  # type: ignore[call-arg]
model.update(se="HC9")  # type: ignore[arg-type]

assert_type(model.predict(), Floats)
assert_type(model.predict(pl.DataFrame()), Floats)
assert_type(model.predict({"x": 1}, "prediction"), Table)
assert_type(model.predict(interval="confidence"), Table)
assert_type(model.predict("new.csv", se_fit=True), Table)
assert_type(model.predict("new.csv", se_fit=bool(input())), Floats | Table)
assert_type(model.predict(DaskFrame(), interval="confidence"), DaskFrame)
"""


def test_mypy_knows_the_options_and_what_predict_returns(tmp_path):
    pytest.importorskip("mypy")
    (tmp_path / "program.py").write_text(PROGRAM)
    command = [sys.executable, "-m", "mypy", "--strict", "--follow-imports=silent", "program.py"]
    environment = {**os.environ, "MYPYPATH": str(Path(linmod.__file__).parents[1])}
    result = subprocess.run(command, cwd=tmp_path, env=environment, capture_output=True, text=True)
    assert result.returncode == 0, result.stdout


def test_every_option_is_typed_checked_and_a_flag():
    checked = {field.name for field in fields(Options)} - {"arrays"}
    assert set(FitOptions.__annotations__) == checked == {flag.name for flag in MODEL} | {"env"}


@pytest.mark.parametrize("function", [linmod.lm, linmod.lm_by, linmod.lm_many, linmod.Model.update])
def test_help_spells_out_the_options(function):
    assert inspect.signature(function).parameters.keys() >= FitOptions.__annotations__.keys()
