"""Operators and functions of numbers that work row by row, and the vectors that options are written with."""

from __future__ import annotations

import functools
import math
from collections.abc import Callable, Sequence

import numpy as np

from linmod.arrays import Floats
from linmod.data.labels import SECONDS_PER_DAY, seconds_of
from linmod.data.zones import to_clock, to_instants
from linmod.errors import DataError
from linmod.formula.syntax import Node, names_in
from linmod.functions.evaluation import FUNCTIONS, Arguments, vector
from linmod.functions.values import Matrix, Value, length

_LONGEST_SEQUENCE = 100_000
_STAND_IN = 0.7310585786300049  # Inside every function's domain, and unlikely to cancel with anything.
_PARTIAL = frozenset({"log", "log2", "log10", "log1p", "sqrt", "^", "asin", "acos"})


def _power(base: Floats, exponent: Floats) -> Floats:
    return base * base if exponent.shape == (1,) and exponent[0] == 2 else np.power(base, exponent)


def _quotient(dividend: Floats, divisor: Floats) -> Floats:
    return np.where(np.isinf(dividend), dividend / divisor, np.floor_divide(dividend, divisor))


def _log(x: Floats, base: Floats) -> Floats:
    if base.shape == (1,) and base[0] in (2, 10):  # So that log(1000, 10) is exactly 3.
        return np.log2(x) if base[0] == 2 else np.log10(x)
    return np.log(x) / np.log(base)


def _round(x: Floats, digits: Floats) -> Floats:
    """The nearer of the two decimals either side of x, as doubles, and the even one in a tie. So 0.15 gives 0.1."""
    places = np.floor(np.clip(digits, -308, 308) + 0.5)
    up, down = 10.0 ** np.maximum(places, 0), 10.0 ** np.maximum(-places, 0)
    size = np.abs(x)
    scaled = size * up / down
    floor = np.floor(scaled)
    under, over = floor / up * down, np.ceil(scaled) / up * down
    rises = (over - size < size - under) | ((over - size == size - under) & (floor % 2 == 1))
    return np.where(scaled >= 1e15, x, np.copysign(np.where(rises, over, under), x))


_OPERATORS: dict[str, Callable[[Floats, Floats], Floats]] = {
    "+": np.add, "-": np.subtract, "*": np.multiply, "/": np.divide, "^": _power, "%%": np.mod, "%/%": _quotient,
}  # fmt: skip
_UNARY: dict[str, Callable[[Floats], Floats]] = {
    "log2": np.log2, "log10": np.log10, "log1p": np.log1p, "exp": np.exp, "expm1": np.expm1, "sqrt": np.sqrt,
    "abs": np.abs, "sign": np.sign, "floor": np.floor, "ceiling": np.ceil, "trunc": np.trunc,
    "sin": np.sin, "cos": np.cos, "tan": np.tan, "asin": np.arcsin, "acos": np.arccos, "atan": np.arctan,
    "sinh": np.sinh, "cosh": np.cosh, "tanh": np.tanh, "asinh": np.arcsinh,
}  # fmt: skip


def require_conformable(call: Arguments, values: Sequence[Value]) -> None:
    """Columns always agree in length, but the vectors in an option may not."""
    if call.scope.batch is None and len({length(value) for value in values} - {1}) > 1:
        raise call.error("These vectors differ in length.")


def _apply(call: Arguments, operation: Callable[..., Floats], nodes: Sequence[Node]) -> Floats | Matrix:
    operands = [call.numeric(node) for node in nodes]
    require_conformable(call, operands)
    matrices = [operand for operand in operands if isinstance(operand, Matrix)]
    if any(len(matrix.suffixes) != len(matrices[0].suffixes) for matrix in matrices):
        raise call.error("The operands have different numbers of columns.")
    arrays = [operand.values if isinstance(operand, Matrix) else operand for operand in operands]
    result = operation(*arrays)
    if call.scope.mending and call.node.function in _PARTIAL:
        missing = functools.reduce(np.logical_or, map(np.isnan, arrays))
        result = np.where(np.isnan(result) & ~missing, _STAND_IN, result)
    return Matrix(result, matrices[0].suffixes) if matrices else result


def _fold(call: Arguments, operation: Callable[[Floats, Floats], Floats]) -> Floats | Matrix:
    return _apply(call, lambda *arrays: functools.reduce(operation, arrays), call.some_dots())


@FUNCTIONS.function("( I", "x")
def _identity(call: Arguments) -> Value:
    return call.scope.value(call["x"])


@FUNCTIONS.function("offset", "object")
def _offset(call: Arguments) -> Value:
    return call.numbers(call["object"])


@FUNCTIONS.function(" ".join(_OPERATORS), "...")
def _operator(call: Arguments) -> Value:
    if call.node.function == "-" and len(call.dots) == 1:
        return _apply(call, np.negative, call.dots)
    return _fold(call, _OPERATORS[call.node.function])


@FUNCTIONS.function(" ".join(_UNARY), "x")
def _unary(call: Arguments) -> Value:
    return _apply(call, _UNARY[call.node.function], [call["x"]])


@FUNCTIONS.function("log", "x base")
def _logarithm(call: Arguments) -> Value:
    return _apply(call, _log, [call["x"], call["base"]]) if "base" in call else _apply(call, np.log, [call["x"]])


@FUNCTIONS.function("round", "x digits")
def _rounded(call: Arguments) -> Value:
    return _apply(call, _round, [call["x"], call["digits"]]) if "digits" in call else _apply(call, np.rint, [call["x"]])


@FUNCTIONS.function("pmin pmax", "... na.rm")
def _parallel_extreme(call: Arguments) -> Value:
    if call.flag("na.rm"):
        return _fold(call, np.fmin if call.node.function == "pmin" else np.fmax)
    return _fold(call, np.minimum if call.node.function == "pmin" else np.maximum)


@FUNCTIONS.function("as.Date as.POSIXct", "x .unit")
def _as_time(call: Arguments) -> Value:
    unit = SECONDS_PER_DAY if call.node.function == "as.Date" else 1
    if ".unit" in call:  # The argument is a time already, counted in units of so many seconds.
        seconds = call.numbers(call["x"]) * call.whole(".unit", 1, 1, SECONDS_PER_DAY)
    elif names_in(call["x"]):
        raise call.error(f"{call.node.function}() takes a date column, or a date in quotes.", "x")
    else:
        seconds = np.array([seconds_in(call["x"], text) for text in call.labels("x")])
        _vector_or_scalar(call, seconds)
    return seconds // unit if unit > 1 else seconds


@FUNCTIONS.function(".clock .instant", "x zone")
def _in_zone(call: Arguments) -> Value:
    return (to_clock if call.node.function == ".clock" else to_instants)(call.numbers(call["x"]), call.text("zone"))


def seconds_in(node: Node, text: str, zone: str | None = None) -> float:
    try:
        return seconds_of(text, zone)
    except DataError:
        raise
    except ValueError:
        raise node.span.error(f'"{text}" is not a date. Write it as "2024-02-26" or "2024-02-26 14:30:00".') from None


def _vector_or_scalar(call: Arguments, value: Value) -> Value:
    if call.scope.batch is not None and length(value) != 1:
        raise call.error("Several values cannot stand for a column. To test for any of them, write x %in% c(1, 2).")
    return value


@FUNCTIONS.function("c", "...")
def _combine(call: Arguments) -> Value:
    return _vector_or_scalar(call, vector([value for node in call.dots for value in call.constants(node)]))


@FUNCTIONS.function(": seq", "from to by length.out")
def _sequence(call: Arguments) -> Value:
    if call.scope.batch is not None:
        raise call.error(
            "A sequence cannot stand for a column. Inside a call, write x * z for a product, "
            "interaction(a, b) to cross two factors, or x %in% 1:3 to test for a range."
        )
    start, stop = _finite(call, "from"), _finite(call, "to")
    if "length.out" in call:
        if "by" in call:
            raise call.error("Give seq() either by or length.out, not both.")
        return np.linspace(start, stop, call.whole("length.out", 0, 1, _LONGEST_SEQUENCE))
    step = _finite(call, "by") if "by" in call else math.copysign(1, stop - start)
    if not step or not 0 <= (stop - start) / step < _LONGEST_SEQUENCE:
        raise call.error(f"A sequence must reach its end in fewer than {_LONGEST_SEQUENCE:,} steps.")
    steps = math.floor((stop - start) / step + 1e-10)  # 0.3 / 0.1 falls just short of 3.
    return np.clip(start + step * np.arange(steps + 1.0), min(start, stop), max(start, stop))


def _finite(call: Arguments, parameter: str) -> float:
    numbers = call.number_list(parameter)
    if len(numbers) != 1 or not math.isfinite(numbers[0]):
        raise call.error("Expected one finite number here.", parameter)
    return numbers[0]
