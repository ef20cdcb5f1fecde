"""R's formula language: text to a syntax tree, and the tree to the terms of a model. Knows nothing of data."""

from linmod.formula.deparser import deparse, quote_name
from linmod.formula.parser import parse
from linmod.formula.serial import from_json, to_json
from linmod.formula.syntax import Call, Constant, Name, Node, Span, names_in

__all__ = [
    "Call",
    "Constant",
    "Name",
    "Node",
    "Span",
    "deparse",
    "from_json",
    "names_in",
    "parse",
    "quote_name",
    "to_json",
]
