import html
import string

import polars as pl
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from linmod.printing import (
    escape_latex,
    escape_markdown,
    escape_spreadsheet,
    escape_spreadsheet_frame,
    preformatted_html,
)

FORMULAS = ["=1+1", "+A1", "-2+3", "@SUM(A1)", " =1", "\t1", "\rx", "\n=1", "-1\n+A1", "=\n1"]
PLAIN = ["a=b", "-1.5", "+3", "-1e-5", "-1,5", "-", "", "None"]


@pytest.mark.parametrize(
    ("text", "latex"),
    [
        ("<script>", r"\textless{}script\textgreater{}"),
        ("$x$", r"\$x\$"),
        ("a_b & c", r"a\_b \& c"),
        ("a|b", r"a\textbar{}b"),
        (r"\input{x}", r"\textbackslash{}input\{x\}"),
        ("[1,2]", "{[}1,2{]}"),
        ("a---b", "a-{}-{}-b"),
    ],
)
def test_latex(text, latex):
    assert escape_latex(text) == latex


@settings(derandomize=True, max_examples=400, deadline=None)
@given(st.text(string.punctuation + "ab1é   ___---", min_size=1).map(str.strip).filter(bool))
def test_markdown_renders_as_the_text(text):
    renderer = pytest.importorskip("markdown_it").MarkdownIt().enable("strikethrough")
    as_html = html.escape(text).replace("&#x27;", "'")
    assert renderer.render(escape_markdown(text)) == f"<p>{as_html}</p>\n"


def test_markdown_hides_dollars_from_mathjax():
    assert escape_markdown("$x$") == r"\$x\$"


def test_preformatted_text_is_escaped():
    assert ">&lt;b&gt; &amp;\n $x$</pre>" in preformatted_html("\n<b> &\n $x$\n")


def test_spreadsheet_formulas_gain_an_apostrophe():
    assert [escape_spreadsheet(text) for text in FORMULAS + PLAIN] == ["'" + text for text in FORMULAS] + PLAIN


@pytest.mark.parametrize("dtype", [pl.String, pl.Categorical, pl.Enum(FORMULAS + PLAIN)])
def test_frames_follow_the_same_rule(dtype):
    text = pl.Series([*FORMULAS, *PLAIN, None], dtype=dtype)
    frame = escape_spreadsheet_frame(pl.DataFrame({"=a": text, "^.*$": text, "*": [-1] * len(text)}))
    expected = ["'" + text for text in FORMULAS] + PLAIN + [None]
    assert frame.to_dict(as_series=False) == {"'=a": expected, "^.*$": expected, "*": [-1] * len(text)}


def test_names_that_escaping_makes_alike_keep_their_columns():
    frame = escape_spreadsheet_frame(pl.DataFrame({"=a": [1], "'=a": [2], "": [3]}))
    assert frame.to_dict(as_series=False) == {"'=a": [1], "'=a.1": [2], "": [3]}
