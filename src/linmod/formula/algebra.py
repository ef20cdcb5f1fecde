"""The operators of a formula's right-hand side, read as operations on lists of terms."""

from __future__ import annotations

from abc import ABC, abstractmethod
from collections.abc import Iterable
from typing import TypeAlias

from linmod.formula import hints
from linmod.formula.deparser import deparse
from linmod.formula.limits import MAX_ORDER, MAX_STEPS, MAX_TERMS
from linmod.formula.syntax import Call, Constant, Name, Node, Span
from linmod.formula.terms import Term, Terms, Variable

OPERATORS = frozenset({"(", "+", "-", ":", "*", "/", "%in%", "^"})

# A term is a set of variable numbers, and a dict keeps terms unique and in order.
VariableSet: TypeAlias = frozenset[int]
TermList: TypeAlias = dict[VariableSet, None]

_RESPONSE = 0


class TermAlgebra(ABC):
    """Expands one formula into terms, numbering its variables in order of appearance. Subclasses say what `.` is."""

    def __init__(self, response: Node, *, dot_has_intercept: bool = True) -> None:
        self._dot_has_intercept = dot_has_intercept
        self._intercept = True
        self._subtracting = False
        self._steps = 0
        self._dot: TermList | None = None
        self._variables: list[Variable] = []
        self._numbers: dict[str, int] = {}
        self._offsets: dict[int, Variable] = {}
        self.number(response)

    @abstractmethod
    def dot(self, span: Span) -> Iterable[VariableSet]:
        """The terms that `.` stands for."""

    def variable(self, node: Node) -> Variable:
        """The variable for `node`, an operand that is not itself a formula operator."""
        return Variable(deparse(node), node)

    def number(self, node: Node) -> int:
        """The number of the variable in `node`. A variable that has not appeared before gets the next number."""
        variable = self.variable(node)
        number = self._numbers.setdefault(variable.label, len(self._variables))
        if number == len(self._variables):
            self._variables.append(variable)
            if isinstance(call := variable.node, Call) and call.function == "offset" and number != _RESPONSE:
                if len(call.arguments) != 1 or call.keywords not in ((), ("object",)):
                    raise call.span.error("offset() takes one column or expression: offset(log(area)).")
                self._offsets[number] = Variable(variable.label, call.arguments[0])
        return number

    def _set_intercept(self, present: bool) -> None:
        """Record a `1` or a `0`. The last in the formula decides the intercept, and `- 1` means `0`."""
        self._intercept = present != self._subtracting

    def terms(self, right: Node) -> Terms:
        """The terms of this right-hand side. The response is a variable only if some term holds it."""
        # R drops any term that holds an offset, and orders the rest by their number of variables.
        products = sorted((product for product in self._sum(right) if product.isdisjoint(self._offsets)), key=len)
        first = _RESPONSE if any(_RESPONSE in product for product in products) else _RESPONSE + 1
        numbers = [number for number in range(first, len(self._variables)) if number not in self._offsets]
        index = {number: position for position, number in enumerate(numbers)}
        variables = tuple([self._variables[number] for number in numbers])
        terms = tuple([Term.of([index[number] for number in product], variables) for product in products])
        return Terms(self._variables[_RESPONSE], variables, terms, self._intercept, tuple(self._offsets.values()))

    def _sum(self, node: Node) -> TermList:
        if isinstance(node, Name) and node.name == ".":
            if self._dot is None:
                self._dot = self._extend({}, self.dot(node.span), node.span)
            if not self._dot_has_intercept:
                self._set_intercept(False)
            return self._extend({}, self._dot, node.span)
        if isinstance(node, Constant):
            self._set_intercept(_is_one(node))
            return {}
        if isinstance(node, Call):
            if node.function in OPERATORS:
                return self._operation(node)
            if node.function == "|":
                raise node.span.error(hints.MIXED_MODEL)
            if node.function == "~":
                raise node.span.error(hints.SECOND_TILDE)
        return {frozenset((self.number(node),)): None}

    def _operation(self, call: Call) -> TermList:
        operator, operands, span = call.function, call.arguments, call.span
        if operator == "-" and len(operands) == 1:
            return self._subtract({}, operands)
        left = self._sum(operands[0])
        if operator == "-":
            return self._subtract(left, operands[1:])
        if operator == "^":
            return self._power(left, _degree(call), span)
        for operand in operands[1:]:
            right = self._sum(operand)
            if operator == "+":
                self._extend(left, right, span)
            elif operator == ":":
                left = self._interact(left, right, span)
            elif operator == "%in%":
                left = self._interact(left, _merged(right), span)
            elif not left:
                continue  # In R, `1 * a` and `1 / a` have no terms.
            elif operator == "*":
                left = self._extend(left | right, self._interact(left, right, span), span)
            else:
                self._extend(left, self._interact(_merged(left), right, span), span)
        return left

    def _subtract(self, total: TermList, operands: Iterable[Node]) -> TermList:
        self._subtracting = not self._subtracting
        for operand in operands:
            for product in self._sum(operand):
                total.pop(product, None)
        self._subtracting = not self._subtracting
        return total

    def _power(self, base: TermList, degree: int, span: Span) -> TermList:
        total = base
        for _ in range(degree - 1):
            previous, total = total, self._interact(base, total, span)
            if list(total) == list(previous):
                break
        return total

    def _interact(self, left: TermList, right: TermList, span: Span) -> TermList:
        total: TermList = {}
        for outer in left:
            self._extend(total, (_limited(outer | inner, span) for inner in right), span)
        return total

    def _extend(self, total: TermList, products: Iterable[VariableSet], span: Span) -> TermList:
        for product in products:
            total[product] = None
            self._steps += 1
            if len(total) > MAX_TERMS:
                raise span.error(
                    f"This gives more than {MAX_TERMS:,} terms, which is the limit. "
                    "Use fewer predictors, or interactions of a lower order."
                )
            if self._steps > MAX_STEPS:
                raise span.error(
                    f"This forms more than {MAX_STEPS:,} terms on the way, which is the limit. "
                    "Write it with fewer repeated terms, or interactions of a lower order."
                )
        return total


def _merged(total: TermList) -> TermList:
    """A single term with every variable of the terms in `total`, as `%in%` and `/` need."""
    return {frozenset().union(*total): None}


def _limited(product: VariableSet, span: Span) -> VariableSet:
    if len(product) > MAX_ORDER:
        raise span.error(f"This interaction has {len(product):,} variables; the limit is {MAX_ORDER}. Use fewer.")
    return product


def _is_one(constant: Constant) -> bool:
    if isinstance(constant.value, str):
        raise constant.span.error("Text in quotes is not a column. Write the name bare, or in backticks: `body mass`.")
    if constant.value not in (0, 1):
        raise constant.span.error(
            "The only numbers that are terms are 1 and 0, for an intercept and for none. "
            "Put arithmetic inside I(), as in I(2 * x), and a column whose name is a number in backticks."
        )
    return constant.value == 1


def _degree(power: Call) -> int:
    """The exponent of `(a + b)^2`."""
    base, exponent = power.arguments
    while isinstance(base, Call) and base.function == "(":
        base = base.arguments[0]
    if not (base == Name(".") or (isinstance(base, Call) and base.function in OPERATORS)):
        raise power.span.error(
            "In a formula, ^ crosses terms, and a variable crossed with itself is unchanged. "
            f"For a power, write I({deparse(power)})."
        )
    match exponent:
        case Constant(float(degree)) if degree.is_integer() and degree >= 2:
            return int(degree)
    raise exponent.span.error(
        "The order of interactions is a whole number, 2 or more: (a + b + c)^2. For a power, write I((a + b)^0.5)."
    )
