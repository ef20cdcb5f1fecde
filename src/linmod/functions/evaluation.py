"""The walk over a tree, and the view of its arguments that each function gets.

A constant is a value of length one, which NumPy broadcasts against the rows.
"""

from __future__ import annotations

import math
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass
from functools import partial

import numpy as np

from linmod.arrays import Floats
from linmod.data.batch import FACTOR_KINDS, LOGICAL_LEVELS, Batch, Factor, Kind
from linmod.data.labels import label_of
from linmod.data.names import unknown_column
from linmod.errors import FormulaError
from linmod.formula import deparse
from linmod.formula.syntax import Call, Constant, Name, Node
from linmod.functions.registry import Function, Registry, match_arguments
from linmod.functions.values import Matrix, Scalar, Value, as_numbers, is_labelled, spread

# What these names mean when no column has them.
CONSTANTS: Mapping[str, Scalar] = {"pi": math.pi, "T": True, "F": False}


# Names that begin with a dot are written by `freeze` and `declare`. Saved models hold them, so they must stay.
FUNCTIONS: Registry[Arguments] = Registry()


class _UnlearnedError(Exception):
    """While probing: an option such as `knots = median(x)` is not known yet."""


@dataclass(slots=True)
class Scope:
    """The rows on which a tree is evaluated, and the purpose."""

    batch: Batch | None  # None for an option, which is a constant of any length.
    probing: bool = False  # There are no rows and no levels: only types are being checked.
    mending: bool = False  # Put a number where a function is undefined, to tell those rows from missing ones.
    in_memory: bool = False

    @staticmethod
    def probe(kinds: Mapping[str, Kind], in_memory: bool = False) -> Scope:
        return Scope(Batch({name: _EMPTY[kind] for name, kind in kinds.items()}, 0), True, in_memory=in_memory)

    def value(self, node: Node) -> Value:
        if isinstance(node, Constant):
            return vector([node.value])
        if isinstance(node, Name):
            return self._named(node)
        call = Arguments(node, self)
        try:
            if not call.is_pending():
                assert call.function.evaluate
                return call.function.evaluate(call)
            if not self.probing:
                raise call.error(f"{node.function}() depends on all the rows, and has not learned from them.")
            if self.batch is None:
                raise _UnlearnedError
            assert call.function.learn
            next(call.function.learn(call), None)  # A learner checks its arguments before it asks for rows.
        except _UnlearnedError:
            if self.batch is None:
                raise
        return _EMPTY["categorical" if call.function.gives_factor else "float"]

    def rows(self, node: Node) -> Value:
        """The value with an entry for every row."""
        value = self.value(node)
        return value if self.batch is None else spread(value, self.batch.rows)

    def _named(self, node: Name) -> Value:
        if self.batch is not None and node.name in self.batch.columns:
            return self.batch.columns[node.name]
        if node.name in CONSTANTS:
            return vector([CONSTANTS[node.name]])
        if self.batch is None:
            raise node.span.error(f'Expected a constant here, such as 2, "{node.name}" or c(1, 2), not a column.')
        raise node.span.error(unknown_column(node.name, list(self.batch.columns)))


_NO_CODES = np.empty(0, np.int8)
_EMPTY: dict[Kind, Floats | Factor] = {
    **dict.fromkeys(("float", "float32", "integer", "date", "timestamp", "duration"), np.empty(0)),
    **{kind: Factor(_NO_CODES, (), "declared", kind == "ordered") for kind in FACTOR_KINDS},
    "text": Factor(_NO_CODES, ()),
    "logical": Factor(_NO_CODES, LOGICAL_LEVELS, "logical"),
}


class Arguments:
    """A call whose arguments have been matched to parameters, to be evaluated as the function asks for them."""

    __slots__ = ("dots", "function", "named", "node", "scope")

    def __init__(self, node: Call, scope: Scope) -> None:
        self.node, self.scope = node, scope
        self.function: Function[Arguments] = FUNCTIONS.look_up(node)
        self.named, self.dots = match_arguments(node, self.function.parameters)

    def __contains__(self, parameter: str) -> bool:
        return parameter in self.named

    def __getitem__(self, parameter: str) -> Node:
        if parameter not in self.named:
            raise self.error(f"{self.node.function}() needs its argument {parameter}.")
        return self.named[parameter]

    def is_pending(self) -> bool:
        return self.function.learn is not None and (self.function.pending is None or self.function.pending(self))

    def error(self, message: str, parameter: str = "") -> FormulaError:
        return self.named.get(parameter, self.node).span.error(message)

    def some_dots(self) -> tuple[Node, ...]:
        if not self.dots:
            raise self.error(f"{self.node.function}() needs at least one argument.")
        return self.dots

    def rewritten(self, function: str, *arguments: Node, **named: Node) -> Call:
        """Another call in this one's place in the formula."""
        keywords = ("",) * len(arguments) + tuple(named) if named else ()
        return Call(function, (*arguments, *named.values()), keywords, self.node.span)

    def single(self, node: Node) -> Floats | Factor:
        """An argument that must be one column."""
        value = self.scope.value(node)
        if isinstance(value, Matrix):
            raise node.span.error(f"{self._title()} takes one column, but {shown(node)} makes several.")
        return value

    def numeric(self, node: Node) -> Floats | Matrix:
        """An argument that must be one or more columns of numbers."""
        value = self.scope.value(node)
        return value if isinstance(value, Matrix) else self.numbers(node, value)

    def numbers(self, node: Node, value: Value | None = None) -> Floats:
        """An argument that must be one column of numbers, perhaps evaluated already."""
        value = self.single(node) if value is None else value
        if is_labelled(value):
            found = "text" if value.order == "text" else "a factor"
            raise node.span.error(
                f"{self._title()} needs numbers, but {shown(node)} is {found}. "
                "Use it as a term of its own, compare it with a level, or convert it with as.numeric()."
            )
        return as_numbers(value)

    def reader(self, node: Node) -> Callable[[Batch], Floats]:
        """A function that evaluates this numeric argument on a batch. It can be pickled."""
        self.numbers(node)
        return partial(_read_numbers, node)

    def constants(self, node: Node) -> list[Scalar]:
        if isinstance(node, Constant):
            return [node.value]
        if isinstance(node, Call) and node.function == "c":
            literal = [part.value for part in node.arguments if isinstance(part, Constant)]
            if len(literal) == len(node.arguments):
                return literal
        return scalars(Arguments(self.node, Scope(None, self.scope.probing)).single(node))

    def option(self, parameter: str) -> list[Scalar]:
        return self.constants(self[parameter])

    def number_list(self, parameter: str) -> list[float]:
        values = self.option(parameter)
        numbers = [float(value) for value in values if isinstance(value, int | float) and not math.isnan(value)]
        if len(numbers) < len(values):
            raise self._bad_option(parameter, "numbers, none of them missing")
        return numbers

    def whole(self, parameter: str, default: int, least: int, most: int) -> int:
        if parameter not in self:
            return default
        match self.option(parameter):
            case [int() | float() as number] if least <= number <= most and number == int(number):
                return int(number)
        raise self._bad_option(parameter, f"a whole number from {least} to {most}")

    def flag(self, parameter: str, default: bool = False) -> bool:
        if parameter not in self:
            return default
        match self.option(parameter):
            case [int() | float() as truth] if truth in (0, 1):
                return bool(truth)
        raise self._bad_option(parameter, "TRUE or FALSE")

    def text(self, parameter: str, default: str | None = None) -> str:
        if parameter not in self and default is not None:
            return default
        match self.option(parameter):
            case [str() as text]:
                return text
        raise self._bad_option(parameter, "a string in quotes")

    def labels(self, parameter: str) -> list[str]:
        return [label_of(value) for value in self.option(parameter) if value is not None]

    def _bad_option(self, parameter: str, expected: str) -> FormulaError:
        return self.error(f"In {self._title()}, {parameter} must be {expected}.", parameter)

    def _title(self) -> str:
        name = self.node.function.lstrip(".")
        return f"{name}()" if name[:1].isalpha() else f"`{name}`"


def evaluate(node: Node, batch: Batch) -> Value:
    """The value of a frozen tree on every row. NaN or the code -1 marks a missing value."""
    if isinstance(node, Name) and node.name in batch.columns:
        return batch.columns[node.name]
    with np.errstate(all="ignore"):
        return Scope(batch).rows(node)


def _read_numbers(node: Node, batch: Batch) -> Floats:
    return as_numbers(evaluate(node, batch))


def shown(node: Node) -> str:
    """A node as the user wrote it, for a message."""
    text, start, stop = node.span
    return f"`{(text[start:stop] or deparse(node)).strip('`')}`"


def vector(values: Sequence[Scalar]) -> Floats | Factor:
    """Constants as one value, of the most general type among them."""
    if any(isinstance(value, str) for value in values):
        position: dict[str, int] = {}
        codes = [-1 if value is None else position.setdefault(label_of(value), len(position)) for value in values]
        return Factor(np.array(codes, np.int32), tuple(position))
    if all(value is None or isinstance(value, bool) for value in values):
        return Factor(
            np.array([-1 if value is None else value for value in values], np.int8), LOGICAL_LEVELS, "logical"
        )
    return np.array(values, np.float64)


def scalars(value: Floats | Factor) -> list[Scalar]:
    if not isinstance(value, Factor):
        return [None if math.isnan(number) else number for number in value.tolist()]
    levels: Sequence[Scalar] = (False, True) if value.order == "logical" else value.levels
    return [None if code < 0 else levels[code] for code in value.codes.tolist()]


def literals(values: Iterable[Scalar]) -> Node:
    return Call("c", tuple(map(Constant, values)))
