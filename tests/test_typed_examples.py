"""mypy and pyright accept the manual's examples, and reject misspellings."""

import doctest
import json
import os
import re
import subprocess
import sys
from pathlib import Path

import pytest

import linmod

pytestmark = pytest.mark.typing

ROOT, SOURCE = Path(__file__).parents[1], Path(linmod.__file__).parents[1]
PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]
BLOCK = re.compile(r"^```(pycon|python)\n(.*?)^```", re.MULTILINE | re.DOTALL)
PREAMBLE = """from linmod import lm, lm_by
from linmod.sklearn import LinearModel
model = lm("y ~ x", "a.csv")
"""
MISTAKES = [
    'lm("y ~ x", "a.csv", weight="w")',
    'lm("y ~ x", "a.csv", se="HC9")',
    'lm_by("y ~ x", "a.csv", "g", clusters="site")',
    'model.update(subsets="x > 0")',
    'model.predict(intervals="confidence")',
    'LinearModel("~ x", weight="w")',
    "model.sumary()",
    "model.params",
]


def examples(page):
    for language, code in BLOCK.findall(page.read_text(encoding="utf-8")):
        if language == "python":
            yield code
        else:
            yield from (example.source for example in doctest.DocTestParser().get_examples(code))


@pytest.fixture
def folder(tmp_path):
    """A program for each page, and one of mistakes."""
    for page in PAGES:
        (tmp_path / f"page_{page.stem.replace('-', '_')}.py").write_text("".join(examples(page)), encoding="utf-8")
    (tmp_path / "mistakes.py").write_text(PREAMBLE + "\n".join(MISTAKES))
    return tmp_path


def run(folder, module, *arguments):
    pytest.importorskip(module)
    command, environment = [sys.executable, "-m", module, *arguments], {**os.environ, "MYPYPATH": str(SOURCE)}
    return subprocess.run(command, cwd=folder, env=environment, capture_output=True, text=True).stdout


def mypy(folder):
    # A page reuses a name for another type, as a notebook does; and some other libraries have no types.
    lenient = ["--allow-redefinition", "--disable-error-code=import-untyped", "--follow-imports=silent"]
    report = map(json.loads, run(folder, "mypy", *lenient, "--output=json", ".").splitlines())
    return [(each["file"], each["line"], each["message"]) for each in report if each["severity"] == "error"]


def pyright(folder):
    settings = {"typeCheckingMode": "standard", "extraPaths": [str(SOURCE)], "enableTypeIgnoreComments": True}
    (folder / "pyrightconfig.json").write_text(json.dumps(settings))
    report = json.loads(run(folder, "basedpyright", "--outputjson", "--pythonpath", sys.executable))
    errors = (each for each in report["generalDiagnostics"] if each["severity"] == "error")
    return [(each["file"], each["range"]["start"]["line"] + 1, each["message"]) for each in errors]


@pytest.mark.parametrize("checker", [mypy, pyright])
def test_only_the_mistakes_are_rejected(checker, folder):
    rejected = {
        (Path(file).name, (folder / file).read_text(encoding="utf-8").splitlines()[line - 1]): message
        for file, line, message in checker(folder)
    }
    mistakes = {("mistakes.py", line) for line in MISTAKES}
    wrongly = [f"{place}: {message}" for place, message in rejected.items() if place not in mistakes]
    assert not wrongly, "\n".join(wrongly)
    assert rejected.keys() == mistakes
