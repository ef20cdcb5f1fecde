"""Summaries of one column that can be added up over batches."""

from __future__ import annotations

import math
from collections import Counter
from dataclasses import dataclass

import numpy as np

from linmod.arrays import Mask, Numbers
from linmod.data import Factor
from linmod.functions.levels_in_use import LevelsInUse


@dataclass(slots=True)
class Spread:
    count: int = 0
    mean: float = 0.0
    deviation: float = 0.0  # the root of the sum of squares about the mean
    low: float = math.inf
    high: float = -math.inf
    few: frozenset[float] | None = frozenset()  # the distinct values, while there are at most two

    @classmethod
    def of(cls, numbers: Numbers) -> Spread:
        if not numbers.size:
            return cls()
        low, high = float(numbers.min()), float(numbers.max())
        if not math.isfinite(low) or not math.isfinite(high):  # a term such as is.na(x) keeps these rows
            return cls.of(numbers[np.isfinite(numbers)])
        unit = 2.0 ** math.frexp(high - low)[1]
        scaled = np.subtract(numbers, low, dtype=np.float64) / unit
        scaled -= (middle := float(scaled.sum()) / numbers.size)
        few = {*numbers[:8].tolist()} <= {low, high} and bool(((numbers == low) | (numbers == high)).all())
        deviation = math.sqrt(scaled @ scaled) * unit
        return cls(numbers.size, low + middle * unit, deviation, low, high, frozenset({low, high}) if few else None)

    def __add__(self, other: Spread) -> Spread:
        if not self.count or not other.count:
            return self if self.count else other
        count, gap = self.count + other.count, other.mean - self.mean
        deviation = math.hypot(self.deviation, other.deviation, gap * math.sqrt(self.count * other.count / count))
        few = self.few | other.few if self.few and other.few and len(self.few | other.few) <= 2 else None
        low, high = min(self.low, other.low), max(self.high, other.high)
        return Spread(count, self.mean + gap * (other.count / count), deviation, low, high, few)


@dataclass(slots=True)
class LevelCounts:
    """The rows at each level of a factor, and the least value there of the numbers that it was made from, if any."""

    counts: Counter[str]
    least: dict[str, float]
    levels: LevelsInUse

    @classmethod
    def of(cls, factor: Factor, numbers: Numbers | None, used: Mask | slice) -> LevelCounts:
        slots = np.add(factor.codes[used], 1, dtype=np.intp)
        counts, least = np.bincount(slots, minlength=1)[1:], {}
        present = counts.nonzero()[0]
        labels = [factor.levels[code] for code in present.tolist()]
        if numbers is not None:
            lows = np.full(len(counts) + 1, np.nan)
            np.fmin.at(lows, slots, numbers[used].astype(np.float64, copy=False))
            least = dict(zip(labels, lows[present + 1].tolist(), strict=True))
        levels = LevelsInUse.with_codes(factor, present.tolist())
        return cls(Counter(dict(zip(labels, counts[present].tolist(), strict=True))), least, levels)

    def __add__(self, other: LevelCounts) -> LevelCounts:
        lower = {label: low for label, low in other.least.items() if not self.least.get(label, math.inf) <= low}
        return LevelCounts(self.counts + other.counts, self.least | lower, self.levels | other.levels)
