"""Runs the examples of the README and the manual, each page from top to bottom in a folder of its own.

A `pycon` block is a doctest and a `console` block a shell session: both must show their real output. A `python` block,
each `linmod` line of an `sh` block, and the code in a side-by-side table's last column must run without error.
"""

import contextlib
import doctest
import importlib.util
import io
import re
import shlex
import shutil
from pathlib import Path

import matplotlib
import polars as pl
import pytest

from linmod import datasets
from linmod.cli import main
from linmod.saving.format import SavedPart

ROOT = Path(__file__).parents[1]
DOCS = ROOT / "docs"
PAGES = [ROOT / "README.md", *sorted(DOCS.glob("*.md"))]
BLOCK = re.compile(r"^```(pycon|python|console|sh)\n(.*?)^```", re.MULTILINE | re.DOTALL)
IMPORT = re.compile(r"^(?:>>> )?(?:from|import) (\w+)", re.MULTILINE)
CLUSTER = re.compile(r"\b(?:dask|spark)\.")
OPTIONAL = {"duckdb", "pandas", "pyarrow", "sklearn"}


@pytest.fixture
def folder(tmp_path, monkeypatch):
    """The working folder, with the files that the examples name."""
    monkeypatch.chdir(tmp_path)
    matplotlib.use("agg")  # So that show() opens no window.
    shutil.copy(Path(datasets.__file__).with_name("mites.csv"), tmp_path)
    shutil.copy(DOCS / "data" / "penguins.xlsx", tmp_path)
    mites = datasets.mites()
    mites.head(3).drop("abundance").write_csv("new.csv")
    mites.select(y="abundance", dose="WatrCont").write_excel("trial.xlsx", worksheet="2024")
    sales = mites.select(price="abundance", area="WatrCont", region="Topo", year=2020 + pl.int_range(70) % 3)
    sales.write_parquet("sales", partition_by="year")


def can_run(code):
    if ".docx" in code and not importlib.util.find_spec("docx"):
        return False
    return not CLUSTER.search(code) and all(map(importlib.util.find_spec, OPTIONAL.intersection(IMPORT.findall(code))))


def run_doctest(code, names, page, line):
    # Without its blank lines, output needs none of doctest's <BLANKLINE> markers, which readers would see.
    test = doctest.DocTestParser().get_doctest(re.sub(r"\n\s*\n", "\n", code), names, page.name, str(page), line)
    report = []
    result = doctest.DocTestRunner(verbose=False, optionflags=doctest.NORMALIZE_WHITESPACE).run(
        test, out=report.append, clear_globs=False
    )
    assert result.attempted
    assert not result.failed, "".join(report)
    names.update(test.globs)


def run_command(arguments):
    output = io.TextIOWrapper(io.BytesIO(), encoding="utf-8", write_through=True)
    with contextlib.redirect_stdout(output), pytest.raises(SystemExit) as end:
        main(shlex.split(arguments, comments=True))
    assert end.value.code == 0, f"linmod {arguments}"
    return output.buffer.getvalue().decode()


def run_page(page):
    text, names = page.read_text(encoding="utf-8"), {}
    for block in BLOCK.finditer(text):
        language, code = block.groups()
        if not can_run(code):
            continue
        if language == "pycon":
            run_doctest(code, names, page, text.count("\n", 0, block.start(2)))
        elif language == "python":
            exec(compile(code, page.name, "exec"), names)
        elif language == "console":
            for arguments, shown in re.findall(r"^\$ linmod (.*)\n((?:(?!\$ ).*\n)*)", code, re.MULTILINE):
                assert run_command(arguments).split() == shown.split()
        else:
            for arguments in re.findall(r"^linmod (.*)", code, re.MULTILINE):
                run_command(arguments)
    return names


@pytest.mark.usefixtures("folder")
@pytest.mark.parametrize(
    "page", [page for page in PAGES if BLOCK.search(page.read_text(encoding="utf-8"))], ids=lambda page: page.name
)
def test_examples(page):
    run_page(page)


@pytest.mark.usefixtures("folder")
@pytest.mark.parametrize("name", ["from-r.md", "from-statsmodels.md"])
def test_side_by_side_tables(name):
    names = run_page(DOCS / name)
    tables = re.findall(r"\| linmod \|\n\|---\|---\|\n((?:\|.*\n)+)", (DOCS / name).read_text(encoding="utf-8"))
    calls = [call for row in "".join(tables).splitlines() for call in re.findall("`(.+?)`", row.split("|")[-2])]
    assert len(calls) > 20
    for call in calls:
        exec(call, names)


def test_the_readme_links_to_every_page():
    linked = re.findall(r"\(docs/([\w-]+\.md)", PAGES[0].read_text(encoding="utf-8"))
    assert set(linked) == {page.name for page in PAGES[1:]}


def test_the_command_line_page_has_every_command_and_flag():
    text = (DOCS / "command-line.md").read_text(encoding="utf-8")
    commands = re.findall(r"^  (\w+)  ", run_command("--help"), re.MULTILINE)
    assert re.findall(r"^\| \[`(\w+)`\]", text, re.MULTILINE) == commands
    flag = re.compile(r"--[a-z][a-z-]*")
    helps = "".join(run_command(f"{name} --help") for name in commands)
    assert set(flag.findall(helps)) == set(flag.findall(text))


def test_the_saved_models_page_has_every_entry():
    words = set(re.findall(r"(?<=[`.])\w+(?=[`.])", (DOCS / "saved-models.md").read_text(encoding="utf-8")))
    entries = {entry for part in SavedPart.__subclasses__() for entry in part.__struct_fields__}
    assert entries - words == set()
