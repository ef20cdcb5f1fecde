"""Exact derivatives of expressions, by carrying each value's rate of change through the chain rule."""

from __future__ import annotations

import math
from collections.abc import Callable
from functools import partial, reduce
from typing import Any, NamedTuple

import numpy as np

from linmod.arrays import Floats
from linmod.data.batch import Batch, Factor
from linmod.formula.syntax import Call, Name, Node, names_in
from linmod.functions.evaluation import Arguments, Scope, evaluate
from linmod.functions.splines import spline_slopes
from linmod.functions.values import Matrix, as_numbers, is_labelled


class Dual(NamedTuple):
    """Values and their rates of change, which broadcast against each other."""

    value: Any
    rate: Any


class NoRuleError(Exception):
    """The expression calls a function whose derivative is not known here."""


def _power(base: Dual, exponent: Dual) -> Dual:
    value = base.value**exponent.value
    rate = np.where(base.rate == 0, 0.0, exponent.value * base.value ** (exponent.value - 1) * base.rate)
    # A constant exponent must not bring in the logarithm of a negative base.
    return Dual(value, rate + value * np.log(base.value) * exponent.rate if np.any(exponent.rate) else rate)


def _either(sign: float, a: Dual, b: Dual) -> Dual:
    """The greater if `sign` is 1, and else the less. A corner has the mean of the slopes on its two sides."""
    share = (1 + sign * np.sign(a.value - b.value)) / 2
    return Dual(np.where(share > 0, a.value, b.value), share * a.rate + (1 - share) * b.rate)


_BINARY: dict[str, Callable[[Dual, Dual], Dual]] = {
    "+": lambda a, b: Dual(a.value + b.value, a.rate + b.rate),
    "-": lambda a, b: Dual(a.value - b.value, a.rate - b.rate),
    "*": lambda a, b: Dual(a.value * b.value, a.rate * b.value + a.value * b.rate),
    "/": lambda a, b: Dual(a.value / b.value, (a.rate - a.value / b.value * b.rate) / b.value),
    "^": _power,
    "pmax": partial(_either, 1.0),
    "pmin": partial(_either, -1.0),
}
# Each function, and its slope from its argument x and its value y.
SMOOTH_FUNCTIONS: dict[str, tuple[Callable[[Any], Any], Callable[[Any, Any], Any]]] = {
    "exp": (np.exp, lambda x, y: y),
    "expm1": (np.expm1, lambda x, y: np.exp(x)),
    "log": (np.log, lambda x, y: 1 / x),
    "log2": (np.log2, lambda x, y: 1 / (x * math.log(2))),
    "log10": (np.log10, lambda x, y: 1 / (x * math.log(10))),
    "log1p": (np.log1p, lambda x, y: 1 / (1 + x)),
    "sqrt": (np.sqrt, lambda x, y: 0.5 / y),
    "abs": (np.abs, lambda x, y: np.sign(x)),
    "sin": (np.sin, lambda x, y: np.cos(x)),
    "cos": (np.cos, lambda x, y: -np.sin(x)),
    "tan": (np.tan, lambda x, y: 1 + y * y),
    "asin": (np.arcsin, lambda x, y: 1 / np.sqrt(1 - x * x)),
    "acos": (np.arccos, lambda x, y: -1 / np.sqrt(1 - x * x)),
    "atan": (np.arctan, lambda x, y: 1 / (1 + x * x)),
    "sinh": (np.sinh, lambda x, y: np.cosh(x)),
    "cosh": (np.cosh, lambda x, y: np.sinh(x)),
    "tanh": (np.tanh, lambda x, y: np.cosh(x) ** -2),
    "asinh": (np.arcsinh, lambda x, y: 1 / np.hypot(1, x)),
}
_IDENTITIES = ("(", "I", "+", "offset")
_STEP_FUNCTIONS = ("floor", "ceiling", "trunc", "round", "sign", "%/%")
_JUMPING = (*_STEP_FUNCTIONS, "as.integer", "%%", "<", "<=", ">", ">=", "==", "!=", "%in%")


def can_jump(node: Node, name: str) -> bool:
    """Whether the expression compares or rounds the column `name`."""
    if not isinstance(node, Call):
        return False
    if node.function in _JUMPING:
        return any(each.name == name for each in names_in(node))
    return any(can_jump(argument, name) for argument in node.arguments)


def chain_rule(node: Node, known: Callable[[Node], Dual | None]) -> Dual:
    """The value and rate of a tree. `known` gives those of its leaves, and of any other subtree that it knows."""
    if (found := known(node)) is not None:
        return found
    if not isinstance(node, Call) or node.keywords:
        raise NoRuleError
    name, operands = node.function, [chain_rule(argument, known) for argument in node.arguments]
    if len(operands) > 1 and name in _BINARY:
        return reduce(_BINARY[name], operands)
    if len(operands) != 1:
        raise NoRuleError
    (x,) = operands
    if name in _IDENTITIES:
        return x
    if name == "-":
        return Dual(-x.value, -x.rate)
    if name not in SMOOTH_FUNCTIONS:
        raise NoRuleError
    function, slope = SMOOTH_FUNCTIONS[name]
    return Dual(value := function(x.value), slope(x.value, value) * x.rate)


@np.errstate(all="ignore")
def exact_derivative(node: Node, batch: Batch, name: str) -> Floats:
    """How fast a frozen tree changes with the column `name`, with a row for each of its columns.

    A jump counts for nothing. Raises `NoRuleError` if the derivative must be found numerically.
    """
    value, rate = chain_rule(node, partial(_on_rows, batch, name))
    return np.atleast_2d(np.broadcast_to(rate, np.shape(value)))


def _on_rows(batch: Batch, name: str, node: Node) -> Dual | None:
    """The subtrees that `chain_rule` cannot take apart."""
    if isinstance(node, Name) and node.name == name:
        return Dual(as_numbers(batch.columns[name]), 1.0)
    varies = any(each.name == name for each in names_in(node))
    if varies and isinstance(node, Call) and node.function in (*_BINARY, *SMOOTH_FUNCTIONS, *_IDENTITIES):
        return None
    if is_labelled(evaluated := evaluate(node, batch)):
        raise NoRuleError
    value = evaluated.values if isinstance(evaluated, Matrix) else as_numbers(evaluated)
    if not varies or not isinstance(node, Call) or isinstance(evaluated, Factor) or node.function in _STEP_FUNCTIONS:
        return Dual(value, 0.0)
    call = Arguments(node, Scope(batch))

    def inner(parameter: str) -> Dual:
        return chain_rule(call[parameter], partial(_on_rows, batch, name))

    if node.function == "ifelse":
        return Dual(value, np.where(inner("test").value != 0, inner("yes").rate, inner("no").rate))
    if node.function == "scale" and value.ndim == 1:
        return Dual(value, inner("x").rate / (call.option("scale")[0] or 1.0 if "scale" in call else 1.0))
    if node.function in ("bs", "ns"):
        return Dual(value, spline_slopes(call).reshape(value.shape) * inner("x").rate)
    if node.function == ".poly":
        x = inner("x")
        return Dual(value, _polynomial_slopes(call, x.value, np.atleast_2d(value)).reshape(value.shape) * x.rate)
    raise NoRuleError


def _polynomial_slopes(call: Arguments, x: Floats, values: Floats) -> Floats:
    """The derivative of the recurrence that gave the orthonormal polynomials `values`."""
    centred, norms = x - call.number_list("centre")[0], call.number_list("norms")
    slopes = np.zeros((len(values) + 2, len(x)))  # from degree -1
    for step, (shift, lower) in enumerate(zip(call.number_list("shifts"), [1 / norms[0], *values[:-1]], strict=True)):
        slopes[step + 2] = (lower + (centred - shift) * slopes[step + 1] - norms[step] * slopes[step]) / norms[step + 1]
    return slopes[2:]
