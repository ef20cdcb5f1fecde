"""R's `update` for formulas."""

from __future__ import annotations

import math
from collections.abc import Iterable
from dataclasses import replace

from linmod.formula.absorbed_terms import absorbed_terms, refuse_instruments, split_at_bar
from linmod.formula.algebra import TermAlgebra, VariableSet
from linmod.formula.expansion import check_response
from linmod.formula.grammar import precedence
from linmod.formula.parser import parse
from linmod.formula.syntax import Call, Name, Node, Span, names_in
from linmod.formula.terms import Terms, Variable


def update(old: Terms, new: str) -> str:
    """The simplified text of `new`, in which `.` is the same side of `old`: `log(.) ~ . + x`, `~ . - a:b`.

    The absorbed effects stay unless `new` has a `|`: `. ~ . | . + year` adds one, and `. ~ . | 0` leaves none.
    """
    formula = parse(new)
    if not (isinstance(formula, Call) and formula.function == "~"):
        raise formula.span.error("This is not a formula: it needs a ~. To add x to the model, write . ~ . + x.")
    refuse_instruments(formula)
    *left, right = formula.arguments
    response = _substitute(left[0], old.response.node) if left else old.response.node
    check_response(response)
    right, after_bar = split_at_bar(right)
    absorbed = old.absorbed if after_bar is None else absorbed_terms(after_bar, old.absorbed)
    regressors = replace(old, intercept=old.has_constant, absorbed=())
    return _Update(response, regressors).terms(right).absorbing(absorbed).text


class _Update(TermAlgebra):
    """A formula in which `.` is the right-hand side of an earlier one."""

    def __init__(self, response: Node, old: Terms) -> None:
        self._old = old
        super().__init__(response, dot_has_intercept=old.intercept)

    def dot(self, span: Span) -> Iterable[VariableSet]:
        # Numbering the variables before the terms keeps their order, and so the labels of interactions.
        numbers = [self.number(variable.node) for variable in self._old.variables]
        for offset in self._old.offsets:
            self.number(parse(offset.label))
        return (frozenset(numbers[index] for index in term.variables) for term in self._old.terms)

    def variable(self, node: Node) -> Variable:
        if any(name.name == "." for name in names_in(node)):
            formula = parse(self._old.text)
            assert isinstance(formula, Call)
            node = _substitute(node, formula.arguments[1])
        return super().variable(node)


def _substitute(node: Node, side: Node) -> Node:
    """`node` with `side` for each dot, in parentheses where an operator would otherwise split it."""
    if not isinstance(node, Call):
        return side if node == Name(".") else node
    arguments: list[Node] = []
    for position, argument in enumerate(node.arguments):
        if argument == Name(".") and _splits(node, position, side):
            arguments.append(Call("(", (side,), (), argument.span))
        else:
            arguments.append(_substitute(argument, side))
    return replace(node, arguments=tuple(arguments))


def _splits(call: Call, position: int, side: Node) -> bool:
    """Whether `side` needs parentheses to stay one operand, as this argument of `call`."""
    outer, inner = precedence(call), precedence(side)
    if outer == math.inf:
        return False
    return inner < outer or (inner == outer and (position > 0 or call.function not in ("+", "*", "/")))
