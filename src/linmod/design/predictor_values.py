"""Points in the space of the predictors, at which a prediction or a slope is wanted."""

from __future__ import annotations

from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field

from linmod.arrays import Floats, Integers
from linmod.design.variables import BaseColumn


@dataclass(slots=True)
class Points:
    """Values of the model's own variables. A number that is not given is zero, and a factor is at its first level."""

    rows: int
    numbers: Mapping[BaseColumn, Floats | float] = field(default_factory=dict)
    codes: Mapping[int, Integers | int] = field(default_factory=dict)  # by the index of the variable
    rates: Mapping[BaseColumn, Floats | float] | None = None  # for slopes: how fast the numbers change

    def product(self, multiplicands: Iterable[tuple[BaseColumn, float, float]]) -> Floats | float:
        """The product of `x * scale - centre` over each (x, scale, centre); with `rates`, that product's derivative."""
        value: Floats | float = 1.0
        rate: Floats | float = 0.0
        for base_column, scale, centre in multiplicands:
            multiplicand = self.numbers.get(base_column, 0.0) * scale - centre
            if self.rates is not None:
                rate = rate * multiplicand + value * (self.rates.get(base_column, 0.0) * scale)
            value = value * multiplicand
        return value if self.rates is None else rate
