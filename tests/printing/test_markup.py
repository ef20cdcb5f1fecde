from xml.etree import ElementTree

import numpy as np
import pytest
from support.table_reading import html_cells

from linmod.printing import Table, anova_layout

NAMES = ("<script>", "$x$", "a_b & c", "a|b", "`a b`", "*a*", "a\\|b", "&amp;", "[a](b)", "_a_", "I(x^2)")


@pytest.fixture
def anova():
    columns = {"term": ("x", "Residuals"), "df": [1.0, 1e6], "sumsq": [-1.23456e-9, 2], "p_value": [1e-20, np.nan]}
    layout = anova_layout({"df": "Df", "sumsq": "Sum Sq", "p_value": "Pr(>F)"})
    return Table(columns, labels="term", layout=layout, heading="Title\n\nResponse: y", notes=["5% note"])


def test_markdown(anova):
    assert anova.to_markdown().split("\n") == [
        "Title",
        "",
        "Response: y",
        "",
        "| Term      |      DF | Sum of squares |      p |",
        "| :-------- | ------: | -------------: | -----: |",
        "| x         |       1 |     -1.235e-09 | <0.001 |",
        "| Residuals | 1000000 |          2.000 |        |",
        "",
        "5% note",
    ]


def test_latex(anova):
    assert [" ".join(line.split()) for line in anova.to_latex().split("\n")] == [
        r"\begin{tabular}{lrrr}",
        r"\multicolumn{4}{l}{Title} \\",
        r"\multicolumn{4}{l}{Response: y} \\",
        r"\hline\noalign{\smallskip}",
        r"Term & DF & Sum of squares & p \\",
        r"\hline\noalign{\smallskip}",
        r"x & $1$ & $-1.235 \times 10^{-9}$ & $<0.001$ \\",
        r"Residuals & $1000000$ & $2.000$ & \\",
        r"\hline\noalign{\smallskip}",
        r"\multicolumn{4}{l}{\footnotesize 5\% note} \\",
        r"\end{tabular}",
    ]


def test_names_appear_as_typed_in_html():
    html = Table({"<b>": NAMES}, heading="<i>", notes=["<u>"]).to_html()
    assert html_cells(html) == [[name] for name in ("<b>", *NAMES, "<u>")]
    assert ElementTree.fromstring(html).findtext("caption") == "<i>"
    assert {"tex2jax_ignore", "mathjax_ignore"} <= set(ElementTree.fromstring(html).get("class").split())


def test_names_appear_as_typed_in_markdown():
    renderer = pytest.importorskip("markdown_it").MarkdownIt().enable("table")
    html = renderer.render(Table({"a|b": NAMES}).to_markdown())
    assert html_cells(html) == [[name] for name in ("a|b", *NAMES)]


def test_infinity_and_missing_values():
    table = Table({"t": [-np.inf, np.nan, 1.0]})
    assert html_cells(table.to_html()) == [["t"], ["-Inf"], ["NA"], ["1"]]
    assert r"$-\infty$" in table.to_latex()
