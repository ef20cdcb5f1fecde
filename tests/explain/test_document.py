import html
import pickle
import re

import pytest
from support.means_cases import DATA

from linmod import lm

NAMES = ["<script>", "$x$", "a_b & c", "a|b", "*a* _b_", "50% {off} #1"]


def model_with(name):
    """The name is a predictor's, a level's and part of the response's."""
    levels = [name if level == "v" else "!" for level in DATA["b"]]
    return lm(f"`y {name}` ~ `{name}` * g", {f"y {name}": DATA["y"], name: DATA["x"], "g": levels})


@pytest.mark.parametrize("name", NAMES)
def test_names_appear_as_typed_in_markdown_and_html(name):
    markdown_it = pytest.importorskip("markdown_it")
    model = model_with(name)
    for text in (model.explain(), model.equation()):
        assert text.count(name) >= 4
        for page in (markdown_it.MarkdownIt().render(text.markdown), text.html):
            assert html.unescape(re.sub(r"<[^>]*>", "", page)).count(name) == text.count(name)
        assert not re.search(r"(?<!\\)[$|]", text.markdown)


@pytest.mark.parametrize(
    ("name", "in_a_document", "in_a_notebook"),
    [
        ("<script>", r"\text{\textless{}script\textgreater{}}", r"{<}\text{script}{>}"),
        ("$x$", r"\text{\$x\$}", r"\$\text{x}\$"),
        ("a_b & c", r"\text{a\_b \& c}", r"\text{a}\_\text{b }\&\text{ c}"),
        ("a|b", r"\text{a\textbar{}b}", r"\text{a}{\vert}\text{b}"),
    ],
)
def test_names_appear_as_typed_in_latex(name, in_a_document, in_a_notebook):
    equation = model_with(name).equation()
    assert in_a_document in equation.latex
    for shown in (equation._repr_latex_(), equation._repr_markdown_()):
        assert in_a_notebook in shown
        assert name not in shown


def test_a_name_cannot_break_a_line():
    text = lm("y ~ g", {"y": DATA["y"], "g": [f"{level}\n# \x1b" for level in DATA["b"]]}).explain()
    assert r"v\n# \033 rather" in text
    assert "\x1b" not in text + text.markdown + text.html


def test_it_is_a_string_that_shows_as_itself():
    text = lm("y ~ x", DATA).explain()
    assert isinstance(text, str)
    assert repr(text) == str(text)
    assert text._repr_markdown_() == text.markdown
    assert text._repr_latex_() is None
    assert pickle.loads(pickle.dumps(text)).markdown == text.markdown
