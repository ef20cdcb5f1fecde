"""A syntax tree as plain JSON data. Unlike deparsed text, it keeps every bit of a number."""

from __future__ import annotations

import math
import reprlib
from typing import Any

from linmod.errors import FormulaError
from linmod.formula.grammar import CHAINED, INFIX, PREFIX
from linmod.formula.limits import MAX_DEPTH
from linmod.formula.syntax import Call, Constant, Name, Node

# JSON has no spelling for numbers that are not finite.
_NOT_FINITE = {"inf": math.inf, "-inf": -math.inf, "nan": math.nan}


def to_json(node: Node) -> dict[str, Any]:
    """`node` as dicts, lists and scalars, without its place in the text."""
    if isinstance(node, Name):
        return {"name": node.name}
    if isinstance(node, Call):
        arguments = [to_json(argument) for argument in node.arguments]
        return {"call": node.function, "arguments": arguments, "keywords": list(node.keywords)}
    if isinstance(node.value, float) and not math.isfinite(node.value):
        return {"number": str(node.value)}
    return {"value": node.value}


def from_json(value: object) -> Node:
    """The inverse of `to_json`. A value that `to_json` could not have given is a `FormulaError`."""
    return _node(value, 1)


def _node(value: object, depth: int) -> Node:
    if depth > MAX_DEPTH:
        raise FormulaError(f"A saved expression is nested more than {MAX_DEPTH} levels deep. Save the model again.")
    match value:
        case {"name": str(name), **rest} if not rest:
            return Name(name)
        case {"value": None | bool() | str() | float() as constant, **rest} if not rest:
            return Constant(constant)
        # Other JSON writers turn 2.0 into 2.
        case {"value": int(whole), **rest} if not rest and abs(whole) < 1e308:
            return Constant(float(whole))
        case {"number": str(spelling), **rest} if not rest and spelling in _NOT_FINITE:
            return Constant(_NOT_FINITE[spelling])
        case {"call": str(function), "arguments": list(arguments), "keywords": list(keywords), **rest} if (
            not rest and _is_call(function, len(arguments), keywords)
        ):
            return Call(function, tuple(_node(argument, depth + 1) for argument in arguments), tuple(keywords))
    raise FormulaError(f"A saved expression is damaged at {reprlib.repr(value)}. Save the model again.")


def _is_call(function: str, count: int, keywords: list[object]) -> bool:
    """Whether the parser could have given `function` this many arguments, with these keywords."""
    unary, binary = function in PREFIX or function == "(", function in INFIX
    if unary or binary:
        fits = (count == 1 and unary) or (count == 2 and binary) or (count > 2 and function in CHAINED)
        return fits and not keywords
    return bool(function) and len(keywords) in (0, count) and all(isinstance(keyword, str) for keyword in keywords)
