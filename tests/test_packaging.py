"""The package as users get it: installed outside the checkout, from a wheel and from a git URL, with no extras."""

import os
import re
import shlex
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

pytestmark = pytest.mark.packaging

ROOT = Path(__file__).parents[1]
README = (ROOT / "README.md").read_text(encoding="utf-8")
UV = (sys.executable, "-m", "uv", "--quiet")


def run(*command, cwd=None, status=0):
    environment = {name: value for name, value in os.environ.items() if name != "PYTHONPATH"}
    result = subprocess.run(command, cwd=cwd, env=environment, capture_output=True, encoding="utf-8")
    assert result.returncode == status, result.stdout + result.stderr
    return result.stderr if status else result.stdout


def built_wheel(folder):
    run(*UV, "build", "--out-dir", folder, ROOT)  # By way of the source archive, which tests that too.
    return next(folder.glob("*.whl"))


def git_url(folder):
    return f"git+{ROOT.as_uri()}"


@pytest.fixture(scope="module", params=[built_wheel, git_url])
def installed(request, tmp_path_factory):
    """A function that runs one of a new environment's programs, away from the checkout."""
    pytest.importorskip("uv")
    if request.param is git_url and not (ROOT / ".git").exists():
        pytest.skip("needs a clone")
    folder = tmp_path_factory.mktemp("installed")
    run(*UV, "venv", "--python", sys.executable, folder / "env")
    run(*UV, "pip", "install", "--python", folder / "env", request.param(folder))
    programs = folder / "env" / ("Scripts" if os.name == "nt" else "bin")
    return lambda name, *arguments, **options: run(shutil.which(name, path=programs), *arguments, cwd=folder, **options)


def test_the_readme_example(installed):
    example = re.search(r"```pycon\n(.*?)```", README, re.DOTALL)[1]
    lines = re.findall(r"^>>> (.*)", example, re.MULTILINE)
    printed = installed("python", "-c", f"for line in {lines!r}: exec(compile(line, 'README.md', 'single'))")
    assert printed.split() == re.sub(r"^>>> .*", "", example, flags=re.MULTILINE).split()


def test_the_readme_command(installed):
    data, formula = shlex.split(re.search(r"bin/linmod fit (.*)", README)[1])
    coefficients = README[README.index("Coefficients:") : README.index("Signif. codes")]
    assert " ".join(coefficients.split()) in " ".join(installed("linmod", "fit", ROOT / data, formula).split())


def test_every_file_that_is_not_code_ships(installed):
    package = Path(installed("python", "-c", "import linmod; print(linmod.__path__[0])").strip())
    assert not package.is_relative_to(ROOT)
    data = [f"datasets/{name}.csv" for name in ("fertilizer", "mites", "penguins")]
    for name in ("py.typed", "report/page.html", "report/page.css", *data):
        assert (package / name).is_file(), name


def test_a_report_needs_no_extra(installed, tmp_path):
    installed("linmod", "report", ROOT / "src/linmod/datasets/fertilizer.csv", "y ~ x", "-o", tmp_path / "report.html")
    assert "0.06786" in (tmp_path / "report.html").read_text(encoding="utf-8")


def test_a_missing_extra_names_its_command(installed):
    message = installed("linmod", "columns", ROOT / "tests/data/files/data/frame.rds", status=1)
    assert re.search(r'pip install "\S+\[formats\]"', " ".join(message.split()))
    assert "Traceback" not in message
