"""Text to tokens."""

from __future__ import annotations

import re
import sys
import unicodedata
from typing import Literal, NamedTuple

from linmod.errors import FormulaError
from linmod.formula import hints
from linmod.formula.grammar import ESCAPES, INFIX, composed, in_name
from linmod.formula.syntax import Span

# `\w` misses combining accents, so a word matches every character beyond ASCII, and `_word` checks them.
_TOKEN = re.compile(
    r"""
      (?P<space>    \s+ )
    | (?P<number>   (?: 0[xX][0-9a-fA-F]{1,200} | (?:[0-9]+\.?[0-9]* | \.[0-9]+) (?:[eE][+-]?[0-9]+)? ) L? )
    | (?P<word>     (?: [A-Za-z0-9._] | [^\x00-\x7f\s] )++ )
    | (?P<string>   "(?:[^"\\]|\\.)*+" | '(?:[^'\\]|\\.)*+' )
    | (?P<quoted>   `(?:[^`\\]|\\.)*+` )
    | (?P<foreign>  && | \|\| | :: | <> | // )
    | (?P<operator> \*\* | [<>=!]= | %[^%\s]*% | [-+*/^:~<>=!&|(),] )
    | (?P<stray>    . )
    """,
    re.VERBOSE | re.DOTALL,
)
_ESCAPE = re.compile(
    r"""\\(?:
        (?P<octal> [0-7]{1,3} )
      | (?P<hex>   x[0-9a-fA-F]{1,2} | u[0-9a-fA-F]{1,4} | U[0-9a-fA-F]{1,8} | [uU]\{[0-9a-fA-F]{1,8}\} )
      | (?P<other> . )
    )""",
    re.VERBOSE | re.DOTALL,
)


class Token(NamedTuple):
    """`text` is what the token stands for: quotes are gone, escapes are resolved and `**` is `^`."""

    kind: Literal["number", "word", "string", "quoted", "operator", "end"]
    text: str
    span: Span


def tokenize(text: str) -> list[Token]:
    """The tokens of `text`, and a last one that marks its end."""
    tokens = []
    for match in _TOKEN.finditer(text):
        if match.lastgroup == "space":
            continue
        written, span = match.group(), Span(text, *match.span())
        match match.lastgroup:
            case "word":
                tokens.append(Token("word", _word(written, span), span))
            case "operator":
                if written.startswith("%") and written not in INFIX:
                    raise span.error(hints.unknown_operator(written))
                tokens.append(Token("operator", "^" if written == "**" else written, span))
            case "number":
                tokens.append(Token("number", written, span))
            case "string":
                tokens.append(Token("string", _unquote(written, span), span))
            case "quoted":
                if written == "``":
                    raise span.error("There is no name between these backticks.")
                tokens.append(Token("quoted", composed(_unquote(written, span)), span))
            case _:
                raise _stray(span)
    tokens.append(Token("end", "", Span(text, len(text.rstrip()), len(text.rstrip()) + 1)))
    return tokens


def number_value(written: str) -> float:
    """The value of a number token. R's integers (`2L`) are floats here, like every number."""
    digits = written.removesuffix("L")
    return float.fromhex(digits) if digits[:2] in ("0x", "0X") else float(digits)


def _word(written: str, span: Span) -> str:
    if written.isascii():
        return written
    for position, character in enumerate(written, span.start):
        if not in_name(character):
            raise _stray(Span(span.text, position, position + 1))
    return composed(written)


def _stray(span: Span) -> FormulaError:
    return span.error(hints.stray(span.text[span.start : span.stop]))


def _unquote(written: str, span: Span) -> str:
    def resolve(escape: re.Match[str]) -> str:
        if (other := escape["other"]) is not None:
            if other in ESCAPES or other in "\"'` \n":
                return ESCAPES.get(other, other)
        else:
            code = int(escape["octal"], 8) if escape["octal"] else int(escape["hex"].strip("xuU{}"), 16)
            if code <= sys.maxunicode and unicodedata.category(chr(code)) != "Cs":
                return chr(code)
        place = Span(span.text, span.start + 1 + escape.start(), span.start + 1 + escape.end())
        raise place.error("This escape stands for no character. For a backslash itself, write two: \\\\")

    return _ESCAPE.sub(resolve, written[1:-1])
