"""R's formula language: text to a syntax tree, and the tree to the terms of a model. Knows nothing of data."""

from linmod.formula.deparser import deparse, quote_name
from linmod.formula.expansion import expand
from linmod.formula.json_trees import from_json, to_json
from linmod.formula.parser import parse
from linmod.formula.syntax import Call, Constant, Name, Node, Span, names_in
from linmod.formula.terms import AbsorbedTerm, Term, Terms, Variable
from linmod.formula.updating import update

__all__ = [
    "AbsorbedTerm",
    "Call",
    "Constant",
    "Name",
    "Node",
    "Span",
    "Term",
    "Terms",
    "Variable",
    "deparse",
    "expand",
    "from_json",
    "names_in",
    "parse",
    "quote_name",
    "to_json",
    "update",
]
