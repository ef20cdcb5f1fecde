"""A syntax tree to text, spelled as R spells the labels of terms."""

from __future__ import annotations

import math
import unicodedata

from linmod.formula.grammar import ESCAPES, INFIX, PREFIX, composed, is_syntactic
from linmod.formula.syntax import Call, Constant, Name, Node

_UNSPACED = frozenset({"^", ":", "/", "%%", "%/%"})
_ESCAPED = {character: f"\\{letter}" for letter, character in ESCAPES.items()}
_SIGNIFICANT_DIGITS = 15


def deparse(node: Node) -> str:
    """The text of `node` on one line: `I( x*z+1 )` becomes `I(x * z + 1)`."""
    if isinstance(node, Name):
        return quote_name(node.name)
    if isinstance(node, Constant):
        return _constant(node.value)
    return _call(node)


def quote_name(name: str) -> str:
    """A column's name as a formula spells it: in backticks, if it needs them."""
    name = composed(name)
    return name if is_syntactic(name) else _quoted(name, "`")


def _call(call: Call) -> str:
    function, arguments = call.function, [deparse(argument) for argument in call.arguments]
    if function == "(" and len(arguments) == 1:
        return f"({arguments[0]})"
    if function in PREFIX and len(arguments) == 1:
        return function + arguments[0]
    if function in INFIX and len(arguments) > 1:
        return (function if function in _UNSPACED else f" {function} ").join(arguments)
    for position, keyword in enumerate(call.keywords):
        if keyword:
            arguments[position] = f"{quote_name(keyword)} = {arguments[position]}"
    return f"{quote_name(function)}({', '.join(arguments)})"


def _constant(value: float | str | bool | None) -> str:
    if value is None:
        return "NA"
    if isinstance(value, bool):
        return "TRUE" if value else "FALSE"
    return _quoted(value, '"') if isinstance(value, str) else _number(value)


def _number(value: float) -> str:
    """Up to 15 significant digits, in fixed notation unless scientific is shorter."""
    if math.isnan(value):
        return "NaN"
    if math.isinf(value):
        return "Inf" if value > 0 else "-Inf"
    mantissa, _, exponent = f"{value:.{_SIGNIFICANT_DIGITS - 1}e}".partition("e")
    whole, _, fraction = mantissa.rstrip("0").partition(".")
    scientific = f"{whole}.{fraction}".rstrip(".") + f"e{exponent}"
    fixed = f"{value:.{max(len(fraction) - int(exponent), 0)}f}"
    return fixed if len(fixed) <= len(scientific) else scientific


def _quoted(text: str, quote: str) -> str:
    return quote + "".join(f"\\{quote}" if character == quote else _escaped(character) for character in text) + quote


def _escaped(character: str) -> str:
    if character in _ESCAPED:
        return _ESCAPED[character]
    if unicodedata.category(character) not in ("Cc", "Zl", "Zp"):
        return character
    return f"\\{ord(character):03o}" if character.isascii() else f"\\u{ord(character):04x}"
