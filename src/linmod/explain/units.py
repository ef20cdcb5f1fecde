"""The units in which a response and a predictor are best spoken of: their own, percentages or percentage points."""

from __future__ import annotations

import math
from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from linmod.explain.anatomy import name_of
from linmod.formula import Call, Constant, Node
from linmod.printing.phrases import digits_to_tell_apart, figure, listed

_LOG_BASES = {"log": math.e, "log1p": math.e, "log2": 2.0, "log10": 10.0}


class Interval(NamedTuple):
    """The ends are NaN if there are none."""

    estimate: float
    low: float
    high: float

    def times(self, multiplier: float) -> Interval:
        return Interval(*(value * multiplier for value in self))

    def figures(self) -> list[str]:
        return [figure(value, digits_to_tell_apart(*self)) for value in self]


class Logarithm(NamedTuple):
    of: str
    natural: float  # the natural logarithm of the base


def unwrapped(node: Node) -> Node:
    """Without `I()` or parentheses."""
    return unwrapped(node.arguments[0]) if isinstance(node, Call) and node.function in ("I", "(") else node


def standardised(node: Node) -> str:
    """What `scale()` puts in standard deviations from its mean, if that is what the node does."""
    if isinstance(node, Call) and node.function == "scale" and len(node.arguments) == 1:
        return name_of(node.arguments[0])
    return ""


def logarithm(node: Node) -> Logarithm | None:
    node = unwrapped(node)
    if not isinstance(node, Call) or node.function not in _LOG_BASES:
        return None
    argument, *rest = node.arguments[::-1] if node.keywords[:1] == ("base",) else node.arguments
    given = rest[0].value if rest and isinstance(rest[0], Constant) else None if rest else _LOG_BASES[node.function]
    if not isinstance(given, int | float) or given <= 1:
        return None
    name = f"1 + {name_of(argument)}" if node.function == "log1p" else name_of(argument)
    return Logarithm(
        f"({name})" if " " in name and (node.function == "log1p" or isinstance(argument, Call)) else name,
        math.log(given),
    )


@dataclass(frozen=True)
class Scale:
    """How to speak of the fitted value and of changes in it."""

    noun: str
    coverage: str  # such as "95%"
    log_base: float = 0.0  # its natural logarithm, if changes are to be given as percentages
    probability: bool = False

    def change(self, interval: Interval) -> str:
        """Such as `0.357 lower (95% CI -0.608 to -0.105)`."""
        size, low, high = self._as_change(interval).figures()
        unit = "%" if self.log_base else " percentage points" if self.probability else ""
        return f"{size.removeprefix('-')}{unit} {'lower' if interval.estimate < 0 else 'higher'}{self._ends(low, high)}"

    def size(self, change: float) -> str:
        """A change without its interval."""
        return self.change(Interval(change, math.nan, math.nan))

    def signed(self, interval: Interval) -> str:
        """Such as `-0.357 (95% CI -0.608 to -0.105)`."""
        size, low, high = self._as_change(interval).figures()
        return f"{_with_sign(size)}{' percentage points' if self.probability else ''}{self._ends(low, high)}"

    def value(self, interval: Interval) -> str:
        """A fitted value, in the response's own units."""
        if self.log_base:
            interval = Interval(*np.exp(np.multiply(interval, self.log_base)).tolist())
        unit, multiplier = ("%", 100) if self.probability else ("", 1)
        estimate, low, high = (text + unit for text in interval.times(multiplier).figures())
        return estimate if math.isnan(interval.low) else f"{estimate} ({self.coverage} CI {low} to {high})"

    def amounts(self, values: Sequence[float]) -> list[str]:
        """Fitted values without their intervals, and with digits enough to tell the least from the greatest."""
        shown = (np.exp(np.multiply(values, self.log_base)) if self.log_base else np.array(values)).tolist()
        unit, multiplier = ("%", 100) if self.probability else ("", 1)
        digits = digits_to_tell_apart(max(shown, key=abs), min(shown), max(shown))
        return [figure(multiplier * value, digits) + unit for value in shown]

    def _as_change(self, interval: Interval) -> Interval:
        if self.log_base:
            return Interval(*(100 * np.expm1(np.multiply(interval, self.log_base))).tolist())
        return interval.times(100 if self.probability else 1)

    def _ends(self, low: str, high: str) -> str:
        percent = "%" if self.log_base else ""
        return (
            "" if low == "nan" else f" ({self.coverage} CI {_with_sign(low)}{percent} to {_with_sign(high)}{percent})"
        )


def either(names: Sequence[str]) -> str:
    """As `listed`, but with "or"."""
    return " or ".join(listed(names).rsplit(" and ", 1)) if len(names) > 1 else "".join(names)


def _with_sign(number: str) -> str:
    return number if number.startswith("-") or number == "0" else f"+{number}"
