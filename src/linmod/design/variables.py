"""Whether each variable of a formula is numeric or categorical, and which expressions it is computed from.

The *inputs* are the expressions that are evaluated on the rows. Most variables are inputs themselves. A power or a
product is kept apart as a monomial instead: `x`, `I(x^2)` and `I(x * z)` have just the inputs x and z.
"""

from __future__ import annotations

from typing import NamedTuple, TypeAlias

from linmod.data import Batch, Factor
from linmod.errors import DataError
from linmod.formula import Name, Node, Variable
from linmod.functions import Matrix, evaluate, monomial, raw_polynomial
from linmod.options import array_column

# One column of numbers: the position of an input, and which of its columns if it has several, as `poly(x, 2)` has.
BaseColumn: TypeAlias = tuple[int, int | None]
# A product of base columns, each with its power.
Monomial: TypeAlias = tuple[tuple[BaseColumn, int], ...]


class Numeric(NamedTuple):
    """A numeric variable."""

    monomials: tuple[Monomial, ...]  # one for each of its columns
    suffixes: tuple[str, ...]  # what each column adds to the variable's label


class Categorical(NamedTuple):
    """A variable that is a factor."""

    input: int
    empty: Factor  # its value on no rows, which tells how its levels are ordered


class Inputs:
    """Classifies variables, and meanwhile collects the distinct expressions that they are computed from."""

    def __init__(self) -> None:
        self.expressions: list[Variable] = []
        self._positions: dict[Node, int] = {}

    def classify(self, variable: Variable, empty: Batch) -> Numeric | Categorical:
        """`empty` has the data's columns, and no rows."""
        value, label = evaluate(variable.node, empty), variable.label
        if isinstance(value, Factor):
            return Categorical(self._position(label, variable.node), value)
        suffixes = value.suffixes if isinstance(value, Matrix) else ("",)
        if polynomial := raw_polynomial(variable.node):
            base, degree = polynomial
            monomials = [self._power(label, base, power) for power in range(1, degree + 1)]
        elif isinstance(value, Matrix):
            monomials = [self._power(label, variable.node, 1, column) for column in range(len(suffixes))]
        else:
            product: Monomial = ()
            for base, power in monomial(variable.node) or ((variable.node, 1),):
                product += self._power(label, base, power)
            monomials = [product]
        return Numeric(tuple(monomials), suffixes)

    def _power(self, label: str, node: Node, power: int, column: int | None = None) -> Monomial:
        base_column = (self._position(label, node), column)
        return ((base_column, power),)

    def _position(self, label: str, node: Node) -> int:
        position = self._positions.setdefault(node, len(self.expressions))
        if position == len(self.expressions):
            self.expressions.append(Variable(label, node))
        return position


def inputs_of(variable: Numeric | Categorical) -> list[int]:
    """The positions of the inputs that a variable is computed from."""
    if isinstance(variable, Categorical):
        return [variable.input]
    return [position for product in variable.monomials for (position, _), _ in product]


def check_numeric(role: str, variable: Variable, empty: Batch) -> None:
    """Refuse a response, weights or an offset that is not one number for each row."""
    value = evaluate(variable.node, empty)
    if isinstance(value, Matrix) or (isinstance(value, Factor) and value.order != "logical"):
        if variable.node == Name(array_column(role)):
            raise DataError(f"An array for {role} must hold numbers, not text or a factor.")
        fault = "has several columns" if isinstance(value, Matrix) else "is text or a factor"
        hint = " lm_many() fits each of them." if role == "response" and isinstance(value, Matrix) else ""
        raise variable.node.span.error(f"The {role} must be one column of numbers, but {variable.label} {fault}.{hint}")
