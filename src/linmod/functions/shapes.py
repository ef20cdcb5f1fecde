"""Recognising and rewriting the forms of expression that the schema treats specially."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import replace

from linmod.data.labels import label_of
from linmod.errors import DataError
from linmod.formula.syntax import Call, Constant, Name, Node, names_in
from linmod.functions.evaluation import Arguments, Scope, literals
from linmod.functions.poly import variables_and_degree

_HIGHEST_POWER = 100


def declare(node: Node, column: str, levels: Sequence[object], ordered: bool) -> Node:
    """The tree with `column` read as a factor of these levels, in this order. Any other value is then an error."""
    if isinstance(levels, str) or not len(levels) or any(level is None for level in levels):
        raise DataError(f'The levels of `{column}` must be a list of its values, such as ["low", "high"].')
    options = (literals(map(label_of, levels)), Constant(ordered))

    def rewrite(part: Node) -> Node:
        if isinstance(part, Call):
            return replace(part, arguments=tuple(map(rewrite, part.arguments)))
        return Call(".declared", (part, *options), (), part.span) if part == Name(column) else part

    return rewrite(node)


def declared_factors(node: Node) -> set[str]:
    """The columns that the tree directly makes into factors."""
    if not isinstance(node, Call):
        return set()
    names = {name for argument in node.arguments for name in declared_factors(argument)}
    if node.function in ("factor", "as.factor", "ordered", "as.ordered", ".declared"):
        variable = Arguments(node, Scope(None)).named.get("x")
        if isinstance(variable, Name):
            names.add(variable.name)
    return names


def monomial(node: Node) -> tuple[tuple[Node, int], ...] | None:
    """The distinct bases and their powers, if the node is `I()` of a product of powers, such as `I(log(x)^2 * z)`.

    A base may evaluate to a logical or a matrix. `I(x)`, `I(x + z)` and `I(2 * x)` give None.
    """
    if not (isinstance(node, Call) and node.function == "I" and len(node.arguments) == 1):
        return None
    powers: dict[Node, int] = {}
    for base, power in _factors(node.arguments[0], 1):
        powers[base] = powers.get(base, 0) + power
    if not all(map(names_in, powers)) or not 2 <= sum(powers.values()) <= _HIGHEST_POWER:
        return None
    return tuple(powers.items())


def _factors(node: Node, power: int) -> list[tuple[Node, int]]:
    match node:
        case Call("(" | "I" | "*", arguments):
            return [factor for argument in arguments for factor in _factors(argument, power)]
        case Call("^", (base, Constant(int() | float() as exponent))) if exponent in range(1, _HIGHEST_POWER + 1):
            return _factors(base, power * int(exponent))
    return [(node, power)]


def raw_polynomial(node: Node) -> tuple[Node, int] | None:
    """The variable and the degree, if the frozen node is `poly(x, degree, raw = TRUE)`."""
    if not (isinstance(node, Call) and node.function in ("poly", "polym")):
        return None
    call = Arguments(node, Scope(None))
    variables, degree = variables_and_degree(call)
    return (variables[0], degree) if len(variables) == 1 and call.flag("raw") else None
