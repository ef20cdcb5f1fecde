"""The manual's recipes end in files that other programs can read, compile and draw."""

import json
import re
import subprocess
from pathlib import Path

import pytest
from support.table_reading import html_cells, word_cells
from test_docs import DOCS, folder, run_page  # noqa: F401

from linmod import Table

R = json.loads((Path(__file__).parents[1] / "references" / "tables.json").read_text())
pytest.importorskip("docx")


@pytest.fixture
def recipes(folder):  # noqa: F811
    return run_page(DOCS / "tables.md")


def text_of(pdf):
    """Without spaces, which a PDF does not record."""
    text = subprocess.run(["pdftotext", "-layout", pdf, "-"], capture_output=True, check=True).stdout.decode()
    return re.sub(r"\s", "", text).replace("−", "-").replace("∗", "*")


def compiled(tabular):
    Path("paper.tex").write_text(
        rf"\documentclass{{article}}\begin{{document}}\noindent{tabular}\end{{document}}", "utf-8"
    )
    result = subprocess.run(["pdflatex", "-halt-on-error", "paper.tex"], stdin=subprocess.DEVNULL, capture_output=True)
    assert not result.returncode, result.stdout.decode(errors="replace")
    return text_of("paper.pdf")


def drawn(document):
    profile = f"-env:UserInstallation={Path('profile').resolve().as_uri()}"
    subprocess.run(["soffice", profile, "--headless", "--convert-to", "pdf", document], capture_output=True, check=True)
    return text_of(Path(document).with_suffix(".pdf"))


def test_the_trial_ends_in_rs_numbers(recipes):
    header, *rows = word_cells("biomass.docx")
    column = {title: [row[position] for row in rows] for position, title in enumerate(header)}
    assert column["Geometric mean (g)"] == [f"{mean:.1f}" for mean in R["trial"]["mean"]]
    assert column["Lower 95%"] == [f"{low:.1f}" for low in R["trial"]["low"]]
    assert column["Letters"] == list("aababb")
    assert [row[4] for row in word_cells("anova.docx")[1:5]] == [f"{f:.3f}" for f in R["trial"]["f"]]
    assert Path("biomass.png").read_bytes().startswith(b"\x89PNG")
    assert sorted(text.get_text() for ax in recipes["means"].plot().axes for text in ax.texts) == list("aaabbb")


@pytest.mark.typesetting
def test_five_regressions_compile_and_render_with_every_row_on_one_line(recipes):
    rows = [re.sub(r"\s", "", "".join(row)) for row in html_cells(recipes["table"].to_html()) if len(row) > 1]
    numeric = [row for row in rows if re.search(r"\d", row) and "²" not in row]
    assert len(numeric) >= 7
    for text in (compiled(r"\input{mass}"), drawn("mass.docx")):
        assert [row for row in numeric if row not in text] == []


@pytest.mark.typesetting
@pytest.mark.usefixtures("folder")
def test_any_name_compiles_as_text():
    greek = "αβγδεζηθικλμνξπρστυφχψω ΓΔΘΛΞΠΣΥΦΨΩ"
    names = [
        r"\input{x}",
        "[3pt]",
        "*a",
        "50% & #1",
        "a^b~c_d$",
        "<|>",
        "`'\"",
        "é±×°µ",
        greek,
        "≤≥≠≈∞ CO₂ m⁻¹",
        "\a\0",
    ]
    text = compiled(Table({"#": names, "x": [-1e-30] * len(names)}, heading="%", notes=["}" + " long" * 60]).to_latex())
    assert all(name in text for name in (r"\input{x}", "[3pt]", "50%&#1", "αβγ"))
    assert text.count("long") == 60  # none has run off the page
