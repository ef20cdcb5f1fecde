"""Statistics of a whole column, which become constants, and `scale`. All of them skip missing values."""

from __future__ import annotations

import math
from collections.abc import Callable
from fractions import Fraction
from functools import partial
from typing import NamedTuple

import numpy as np

from linmod.arrays import Floats
from linmod.data.batch import Batch
from linmod.data.passes import Pass, Plan, together
from linmod.errors import DataError, FormulaError
from linmod.formula.syntax import Constant, Node
from linmod.functions.evaluation import FUNCTIONS, Arguments, evaluate, literals, shown
from linmod.functions.quantiles import Reader, plan_quantiles
from linmod.functions.values import Matrix, Value, as_numbers


def finite(numbers: Floats) -> Floats:
    keep = np.isfinite(numbers)
    return numbers if keep.all() else numbers[keep]


def binary_unit(numbers: Floats) -> float:
    """A power of two near the largest size. Dividing by it is exact, and keeps squares from overflowing."""
    return math.ldexp(0.5, math.frexp(max(numbers.max(), -numbers.min()))[1])


def no_values(call: Arguments, node: Node) -> FormulaError:
    return node.span.error(f"{call.node.function}() has nothing to learn from: {shown(node)} has no usable values.")


class _ExactSums(NamedTuple):
    """A column's sums as fractions, which merge without rounding, so `x > mean(x)` does not depend on the batches."""

    size: int = 0
    total: Fraction = Fraction(0)
    squares: Fraction = Fraction(0)
    infinite: str = ""  # The place of the first infinite value, which is left out.

    def merge(self, other: _ExactSums) -> _ExactSums:
        infinite = self.infinite or other.infinite
        return _ExactSums(self.size + other.size, self.total + other.total, self.squares + other.squares, infinite)

    def mean(self) -> Fraction:
        return self.total / self.size

    def variance(self, centre: Fraction) -> Fraction:
        return max(self.squares - centre * (2 * self.total - self.size * centre), Fraction(0)) / max(self.size - 1, 1)


def _sums(read: Reader, with_squares: bool, batch: Batch) -> _ExactSums:
    everything = read(batch)
    numbers = finite(everything)
    place = ""
    if len(numbers) < len(everything) and (infinite := np.isinf(everything)).any():
        place = batch.place(int(infinite.argmax()))
    if not (size := len(numbers)):
        return _ExactSums(infinite=place)
    unit = binary_unit(numbers)
    scaled = numbers / unit
    # Adding `grid` rounds to so few bits that their sum is exact; the sum of the small remainders hardly matters.
    grid = float(4 << size.bit_length())
    coarse = scaled + grid
    coarse -= grid
    total = Fraction(float(coarse.sum()))
    total += Fraction(float(np.subtract(scaled, coarse, out=coarse).sum()))
    if not with_squares:
        return _ExactSums(size, total * Fraction(unit), infinite=place)
    centre = float(total / size)
    scaled -= centre
    squares = Fraction(float(np.square(scaled, out=scaled).sum()))
    if squares or scaled.any():
        squares += Fraction(centre) * (2 * total - size * Fraction(centre))
    else:  # A constant column must come out with a spread of exactly zero.
        total, squares = size * Fraction(centre), size * Fraction(centre) ** 2
    return _ExactSums(size, total * Fraction(unit), squares * Fraction(unit) ** 2, place)


def _root(square: Fraction) -> float:
    """The square root of a fraction that may be beyond the range of a float."""
    half = (square.numerator.bit_length() - square.denominator.bit_length()) // 2
    return math.ldexp(math.sqrt(square / Fraction(4) ** half), half)


def _plan_sums(call: Arguments, read: Reader, with_squares: bool) -> Plan[_ExactSums]:
    sums: _ExactSums = yield Pass(partial(_sums, read, with_squares), _ExactSums.merge)
    if not sums.size:
        raise no_values(call, call["x"])
    return sums


@FUNCTIONS.learner("mean sum sd var", "x ... na.rm")
def _learn_statistic(call: Arguments) -> Plan[Node]:
    name = call.node.function
    if call.dots:
        raise call.dots[0].span.error(f"{name}() takes one column. For a sum within each row, write x + z.")
    call.flag("na.rm")
    sums = yield from _plan_sums(call, call.reader(call["x"]), name in ("sd", "var"))
    if sums.infinite:
        raise DataError(f"{shown(call['x'])} is infinite {sums.infinite}, so it has no {name}(). Remove that row.")
    if name in ("sd", "var") and sums.size < 2:
        raise call.error(f"{name}() needs at least two values.")
    exact = sums.mean() if name == "mean" else sums.total if name == "sum" else sums.variance(sums.mean())
    try:
        return Constant(_root(exact) if name == "sd" else float(exact))
    except OverflowError:
        raise call.error(f"This {name}() is too large to represent. Rescale {shown(call['x'])}.") from None


def _extremes(read: Reader, batch: Batch) -> tuple[float, float]:
    numbers = read(batch)
    return float(np.fmin.reduce(numbers, initial=math.inf)), float(np.fmax.reduce(numbers, initial=-math.inf))


def _widest(left: tuple[float, float], right: tuple[float, float]) -> tuple[float, float]:
    return min(left[0], right[0]), max(left[1], right[1])


def read_between(read: Reader, low: float, high: float, batch: Batch) -> Floats:
    numbers = finite(read(batch))
    return numbers if (low, high) == (-math.inf, math.inf) else numbers[(numbers >= low) & (numbers <= high)]


def plan_range(call: Arguments, node: Node, only_finite: bool = False) -> Plan[tuple[float, float]]:
    read = call.reader(node)
    low, high = yield Pass(
        partial(_extremes, partial(read_between, read, -math.inf, math.inf) if only_finite else read), _widest
    )
    if low > high:
        raise no_values(call, node)
    return low, high


@FUNCTIONS.learner("min max range", "... na.rm")
def _learn_extreme(call: Arguments) -> Plan[Node]:
    call.flag("na.rm")
    lows, highs = zip(*(yield from together(plan_range(call, node) for node in call.some_dots())), strict=True)
    if call.node.function == "range":
        return literals((min(lows), max(highs)))
    return Constant(min(lows) if call.node.function == "min" else max(highs))


@FUNCTIONS.learner("median", "x na.rm")
@FUNCTIONS.learner("quantile", "x probs na.rm names")
def _learn_quantiles(call: Arguments) -> Plan[Node]:
    call.flag("na.rm")
    default = [0.5] if call.node.function == "median" else [0, 0.25, 0.5, 0.75, 1]
    probabilities = call.number_list("probs") if "probs" in call else default
    if not all(0 <= probability <= 1 for probability in probabilities):
        raise call.error("In quantile(), probs must lie between 0 and 1.", "probs")
    quantiles = yield from plan_quantiles(call.reader(call["x"]), probabilities, call.scope.in_memory)
    if np.isnan(quantiles).any():
        raise no_values(call, call["x"])
    return (
        Constant(float(quantiles[0]))
        if len(quantiles) == 1
        else call.rewritten("c", *map(Constant, quantiles.tolist()))
    )


def _setting(call: Arguments, parameter: str, neutral: float, width: int) -> list[float] | None:
    """What `scale` subtracts or divides by, per column; None if that is to be learned."""
    given = call.option(parameter) if parameter in call else [True]
    if len(given) == 1 and isinstance(given[0], bool):
        return None if given[0] else [neutral] * width
    numbers = call.number_list(parameter)
    if len(numbers) != width or not all(map(math.isfinite, numbers)) or (neutral and 0 in numbers):
        usable = "finite number other than 0" if neutral else "finite number"
        raise call.error(f"In scale(), {parameter} must be TRUE, FALSE or one {usable} per column.", parameter)
    return numbers


def _as_rows(value: Floats | Matrix) -> Floats:
    return value.values if isinstance(value, Matrix) else value[None, :]


@FUNCTIONS.function("scale", "x center scale")
def _scale(call: Arguments) -> Value:
    value = call.numeric(call["x"])
    rows = _as_rows(value)
    scaled = rows - np.array(_setting(call, "center", 0.0, len(rows)))[:, None]
    scaled /= np.array(_setting(call, "scale", 1.0, len(rows)))[:, None]
    return Matrix(scaled, value.suffixes) if isinstance(value, Matrix) else scaled.reshape(len(value))


def _read_column(node: Node, column: int, batch: Batch) -> Floats:
    value = evaluate(node, batch)
    return value.values[column] if isinstance(value, Matrix) else as_numbers(value)


def _is_learned(call: Arguments, parameter: str) -> bool:
    """Whether this setting of `scale` is to come from the rows."""
    return parameter not in call or (len(given := call.option(parameter)) == 1 and given[0] is True)


@FUNCTIONS.learner("scale", when=lambda call: _is_learned(call, "center") or _is_learned(call, "scale"))
def _learn_scale(call: Arguments) -> Plan[Node]:
    width = len(_as_rows(call.numeric(call["x"])))
    centres, divisors = _setting(call, "center", 0.0, width), _setting(call, "scale", 1.0, width)
    readers: list[Callable[[Batch], Floats]] = [partial(_read_column, call["x"], column) for column in range(width)]
    columns = yield from together(_plan_sums(call, read, divisors is None) for read in readers)
    exact = [sums.mean() for sums in columns] if centres is None else [Fraction(centre) for centre in centres]
    if divisors is None:
        divisors = [_root(sums.variance(centre)) for sums, centre in zip(columns, exact, strict=True)]
    if 0 in divisors:
        raise call.error(f"{shown(call['x'])} has the same value in every row, so it cannot be scaled.", "x")
    return call.rewritten("scale", call["x"], center=literals(map(float, exact)), scale=literals(divisors))
