"""The units in which a response and a predictor are best spoken of: their own, percentages or percentage points."""

from __future__ import annotations

import math
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from linmod.explain.anatomy import name_of
from linmod.formula import Call, Constant, Node
from linmod.printing.phrases import digits_to_tell_apart, figure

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
        """Such as `0.357 lower (95% CI 0.105 to 0.608 lower)`."""
        unit = "%" if self.log_base else " percentage points" if self.probability else ""
        with np.errstate(over="ignore"):
            if self.log_base:
                interval = Interval(*(100 * np.expm1(np.multiply(interval, self.log_base))).tolist())
        interval = interval.times(100 if self.probability else 1)
        percent = "%" if self.log_base else ""
        size, low, high = (text.removeprefix("-") + percent for text in interval.figures())
        text = f"{size}{unit.strip('%')} {'lower' if interval.estimate < 0 else 'higher'}"
        if math.isnan(interval.low):
            return text
        if interval.low < 0 < interval.high:
            return f"{text} ({self.coverage} CI {low} lower to {high} higher)"
        reach = f"{high} to {low} lower" if interval.low < 0 else f"{low} to {high} higher"
        return f"{text} ({self.coverage} CI {reach})"

    def value(self, interval: Interval) -> str:
        """A fitted value, in the response's own units."""
        if self.log_base:
            with np.errstate(over="ignore"):
                interval = Interval(*np.exp(np.multiply(interval, self.log_base)).tolist())
        return self.plain(interval.times(100), "%") if self.probability else self.plain(interval)

    def plain(self, interval: Interval, unit: str = "") -> str:
        """A number as it stands."""
        estimate, low, high = (text + unit for text in interval.figures())
        return estimate if math.isnan(interval.low) else f"{estimate} ({self.coverage} CI {low} to {high})"
