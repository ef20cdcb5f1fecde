"""The part of a formula after `|`, which lists the factors whose effects are absorbed."""

from __future__ import annotations

from collections.abc import Sequence

from linmod.formula import hints
from linmod.formula.deparser import deparse
from linmod.formula.syntax import Call, Constant, Name, Node, names_in
from linmod.formula.terms import AbsorbedTerm, Variable

_INSTRUMENTS = (
    "This asks for instrumental variables, which linmod does not fit. After the |, list only the factors "
    "whose effects are absorbed: y ~ x | firm + year."
)
_ONLY_FACTORS = "After the |, join factors with + and cross them with ^, as in y ~ x | firm + region^year."


def refuse_instruments(formula: Call) -> None:
    """fixest's `y ~ x | firm | w ~ z` is parsed as a formula whose response is a formula."""
    left = formula.arguments[0]
    if isinstance(left, Call) and left.function == "~" and _is_bar(left.arguments[-1]):
        raise formula.span.error(_INSTRUMENTS)


def split_at_bar(right: Node) -> tuple[Node, Node | None]:
    """A right-hand side as the regressors, and what follows the `|` if there is one."""
    if not (isinstance(right, Call) and _is_bar(right)):
        return right, None
    regressors, absorbed, *further = right.arguments
    if further or _is_bar(regressors):
        raise right.span.error(f"A formula has at most one |. {_ONLY_FACTORS} For clustered errors, use cluster=.")
    return regressors, absorbed


def absorbed_terms(node: Node, dot: Sequence[AbsorbedTerm] | None = None) -> list[AbsorbedTerm]:
    """The distinct factors that `node` lists. In an update, `dot` holds those that `.` stands for."""
    if node == Name(".") and dot is not None:
        return list(dot)
    if isinstance(node, Constant) and node.value == 0:
        return []
    if not (isinstance(node, Call) and node.function in ("+", "-", "(")):
        return [AbsorbedTerm(tuple({each.label: each for each in _crossed(node)}.values()))]
    if node.function == "-" and len(node.arguments) == 1:
        raise node.span.error(_ONLY_FACTORS)
    terms: dict[frozenset[str], AbsorbedTerm] = {}
    for position, operand in enumerate(node.arguments):
        for term in absorbed_terms(operand, dot):
            labels = frozenset(variable.label for variable in term.variables)
            if position and node.function == "-":
                terms.pop(labels, None)
            else:
                terms.setdefault(labels, term)
    return list(terms.values())


def _crossed(node: Node) -> list[Variable]:
    if isinstance(node, Call):
        if node.function in ("^", ":", "("):
            return [variable for operand in node.arguments for variable in _crossed(operand)]
        if node.function == "|":
            raise node.span.error(hints.MIXED_MODEL)
        if node.function == "~":
            raise node.span.error(_INSTRUMENTS)
        if node.function in ("+", "-", "*", "/", "%in%", "offset"):
            raise node.span.error(_ONLY_FACTORS)
        if node.function in ("factor", "as.factor") and [type(each) for each in node.arguments] == [Name]:
            # Every value is a level already, and numbers are far quicker to match than their labels.
            return [Variable(deparse(node), node.arguments[0])]
    if not (names := names_in(node)) or Name(".") in names:
        raise node.span.error(f"This names no column. {_ONLY_FACTORS}")
    return [Variable(deparse(node), node)]


def _is_bar(node: Node) -> bool:
    return isinstance(node, Call) and node.function == "|"
