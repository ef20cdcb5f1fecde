"""The facts of R's grammar that the parser and the deparser share."""

import math
import re
import unicodedata

from linmod.formula.syntax import Call, Node

# Each operator's precedence: a higher number binds more tightly.
INFIX = {
    "~": 1,
    "|": 2,
    "&": 3,
    **dict.fromkeys(("==", "!=", "<", "<=", ">", ">="), 5),
    **dict.fromkeys(("+", "-"), 6),
    **dict.fromkeys(("*", "/"), 7),
    **dict.fromkeys(("%%", "%/%", "%in%"), 8),
    ":": 9,
    "^": 11,
}
PREFIX = {"~": 1, "!": 4, "+": 10, "-": 10}
COMPARISON = INFIX["=="]

# `a + b + c` is one call with three arguments, read from the left, so that a long sum is a shallow tree.
CHAINED = ("+", "-")

CONSTANTS: dict[str, float | bool | None] = {
    "TRUE": True,
    "FALSE": False,
    "Inf": math.inf,
    "NaN": math.nan,
    **dict.fromkeys(("NA", "NA_real_", "NA_integer_", "NA_character_")),
}
_KEYWORDS = ("NULL", "NA_complex_", "if", "else", "repeat", "while", "function", "for", "in", "next", "break")
# Python's True and False are refused with a hint, so columns of those names need backticks too.
_RESERVED = frozenset({*CONSTANTS, *_KEYWORDS, "True", "False"})
ESCAPES = {"a": "\a", "b": "\b", "f": "\f", "n": "\n", "r": "\r", "t": "\t", "v": "\v", "\\": "\\"}

_NOT_A_START = re.compile(r"[\d_]|\.\d")


def precedence(node: Node) -> float:
    """The precedence of the outermost operator of `node`, or infinity if it has none."""
    if not isinstance(node, Call):
        return math.inf
    return (PREFIX if len(node.arguments) == 1 else INFIX).get(node.function, math.inf)


def in_name(character: str) -> bool:
    """Whether a name may hold this character without backticks."""
    return character in "._" or unicodedata.category(character).startswith(("L", "M", "Nd", "Nl"))


def is_syntactic(name: str) -> bool:
    """Whether this name can be written without backticks."""
    if name in _RESERVED or not name or _NOT_A_START.match(name):
        return False
    return (name.isascii() and name.isidentifier()) or all(map(in_name, name))


def composed(name: str) -> str:
    """The spelling in which names are compared: `é` is one name, typed as one character or as two."""
    return unicodedata.normalize("NFC", name)
