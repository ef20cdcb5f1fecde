"""Only the engine knows the working basis. Import-linter holds that for imports, and this for attributes."""

import ast
from pathlib import Path

import linmod

PACKAGE = Path(linmod.__file__).parent
ENGINE = ("solver/", "basis/", "fitting/", "vcov/", "fit.py")
ALSO_ALLOWED = (
    "saving/",
    "inference/submodels/",
    "inference/validation/training.py",
    "groups/group_stack.py",
    "groups/shared_predictors.py",
    "groups/small_groups.py",
)
INSIDES = {"basis", "solution", "block", "cell_sums", "multipliers", "exact_from_model", "null_space_for_means"}


def insides_used(source):
    return {node.attr for node in ast.walk(ast.parse(source)) if isinstance(node, ast.Attribute)} & INSIDES


def test_a_reach_into_the_engine_is_noticed():
    assert insides_used("rows.block.times(fit.solution.root)") == {"block", "solution"}


def test_analyses_ask_the_fit_and_not_its_insides():
    sources = {path.relative_to(PACKAGE).as_posix(): path.read_text("utf-8") for path in PACKAGE.rglob("*.py")}
    outside = {name: text for name, text in sources.items() if not name.startswith(ENGINE + ALSO_ALLOWED)}
    assert "explain/reader.py" in outside
    assert {name: used for name, text in outside.items() if (used := insides_used(text))} == {}
