"""Users' text stays text: in LaTeX, in Markdown, in a notebook and in a spreadsheet."""

from __future__ import annotations

import html
import re
import unicodedata
from typing import TYPE_CHECKING

from linmod.errors import CONTROL_ESCAPES
from linmod.unique_names import unused_name

if TYPE_CHECKING:
    import polars as pl

NO_MATH = "tex2jax_ignore mathjax_ignore"
"""The HTML classes that keep MathJax 2 and 3 from reading `$x$` as mathematics."""

# pdfLaTeX stops at these characters, unless they are written as mathematics.
_SYMBOLS = {
    **{letter: "\\" + unicodedata.name(letter).split()[-1].lower() for letter in "αβγδζηθικμνξπρστυχψω"},
    **{letter: "\\" + unicodedata.name(letter).split()[-1].title() for letter in "ΓΔΘΞΠΣΥΦΨΩ"},
    "ε": r"\varepsilon",
    "λ": r"\lambda",
    "Λ": r"\Lambda",
    "φ": r"\varphi",
    "≤": r"\leq",
    "≥": r"\geq",
    "≠": r"\neq",
    "≈": r"\approx",
    "∞": r"\infty",
    **{chr(ord("₀") + digit): f"_{digit}" for digit in range(10)},
    **{raised: f"^{digit}" for digit, raised in enumerate("⁰¹²³⁴⁵⁶⁷⁸⁹")},
    "⁻": "^-",
    "−": "-",
}

_LATEX = str.maketrans(
    {character: "\\" + character for character in "#$%&_{}"}
    # After a line break, a bare bracket or star would be read as the break's argument.
    | {character: "{" + character + "}" for character in "[]*"}
    | {symbol: rf"\ensuremath{{{{}}{command}}}" for symbol, command in _SYMBOLS.items()}
    | {chr(code): spelt.replace("\\", r"\textbackslash{}") for code, spelt in CONTROL_ESCAPES.items()}
    | dict.fromkeys("\t\n\r", " ")
    | {
        "\\": r"\textbackslash{}",
        "^": r"\textasciicircum{}",
        "~": r"\ensuremath{\sim}",
        "<": r"\textless{}",
        ">": r"\textgreater{}",
        "|": r"\textbar{}",
        "`": r"\textasciigrave{}",
        "'": r"\textquotesingle{}",
        '"': r"\texttt{\char34}",
    }
)

_MARKDOWN = re.compile(
    r"""
    [\\`*\[\]<>&|$~^#]
    | (?<![^\W_])_ | _(?![^\W_])    # an underscore inside a word is never emphasis
    | ^[-+](?=[-\s]|$)              # a bullet or a rule
    """,
    re.VERBOSE,
)
_LIST_NUMBER = re.compile(r"^(\d+)([.)])(?=\s|$)")

# Both patterns are in the syntax that Python and Polars share.
_FORMULA = r"(?s)^(\s*[=+@-].|[\t\r])"
_NUMBER = r"^ *[+-]?([0-9]+[.,]?[0-9]*|[.,][0-9]+)([eE][+-]?[0-9]+)? *$"
_is_formula, _is_number = re.compile(_FORMULA).match, re.compile(_NUMBER).fullmatch


def escape_latex(text: str) -> str:
    """`text` for LaTeX's text mode, with no package needed."""
    text = text.translate(_LATEX)
    return re.sub(r"-(?=-)", "-{}", text) if "--" in text else text


def escape_markdown(text: str) -> str:
    """`text` for a Markdown paragraph or table cell."""
    if text.isalnum():
        return text
    return "<br>".join(_LIST_NUMBER.sub(r"\1\\\2", _MARKDOWN.sub(r"\\\g<0>", line)) for line in text.splitlines())


def preformatted_html(text: str) -> str:
    """A printout for a notebook, exactly as the console shows it."""
    body = html.escape(text.strip("\n"))
    return f'<pre class="{NO_MATH}" style="white-space: pre; overflow-x: auto">{body}</pre>'


def escape_spreadsheet(text: str) -> str:
    """Put an apostrophe before text that a spreadsheet would run as a formula. A signed number is left alone."""
    return "'" + text if _is_formula(text) and not _is_number(text) else text


def escape_spreadsheet_frame(frame: pl.DataFrame) -> pl.DataFrame:
    """`escape_spreadsheet` on the header and every text cell of a frame that is about to be written as CSV."""
    import polars as pl

    columns = frame.get_columns()
    texts = [place for place, column in enumerate(columns) if column.dtype in (pl.String, pl.Categorical, pl.Enum)]
    if texts and frame.height:
        # As one series, since a query for each column of a wide frame takes far longer than its cells do.
        cells = pl.concat([columns[place].cast(pl.String) for place in texts]).alias("")
        runs = cells.str.contains(_FORMULA) & ~cells.str.contains(_NUMBER)
        if runs.any():
            cells = ("'" + cells).zip_with(runs, cells)
            for number, place in enumerate(texts):
                columns[place] = cells.slice(number * frame.height, frame.height)
    escaped: dict[str, pl.Series] = {}
    for name, column in zip(frame.columns, columns, strict=True):
        escaped[unused_name(escape_spreadsheet(name), escaped)] = column
    return pl.DataFrame(escaped)
