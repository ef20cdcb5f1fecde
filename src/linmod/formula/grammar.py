"""The facts of R's grammar that reading and writing share."""

import math
import re
import unicodedata

from linmod.formula.syntax import Call, Node

# How tightly each operator binds.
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

# A run of one of these is a single call, read from the left, so that a long sum is a shallow tree.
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


def binding(node: Node) -> float:
    """How tightly `node` holds together. Beside an operator that binds more tightly, it needs parentheses."""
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
