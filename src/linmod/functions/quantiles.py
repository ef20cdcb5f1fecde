"""Exact quantiles of more values than memory holds.

A pass sketches the values in an interval, with a known bound on the error of any rank. That brackets each wanted
rank in an interval about a thousand times emptier, which the next pass sketches in turn, until a sketch has room for
everything. Two passes serve a few hundred million values, and three a few hundred billion.
"""

from __future__ import annotations

import math
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from functools import partial
from typing import Any, NamedTuple, TypeAlias

import numpy as np

from linmod.arrays import Floats
from linmod.data.batch import Batch
from linmod.data.passes import Pass, Plan, Reducible, run

_FIRST_CAPACITY = 1 << 14  # Every batch fills its first sketch, so that one is small.
_LATER_CAPACITY = 1 << 20
_SORT_BELOW = 1 << 11

Reader: TypeAlias = Callable[[Any], Floats]
_Interval: TypeAlias = tuple[float, float]


def exact_quantiles(source: Reducible, values: Reader, probabilities: Sequence[float] | Floats) -> Floats:
    """R's default (type 7) quantiles of `values` over all batches, ignoring NaN. All NaN if no value is left."""
    return run(plan_quantiles(values, probabilities, source.in_memory), source)


def plan_quantiles(values: Reader, probabilities: Sequence[float] | Floats, in_memory: bool) -> Plan[Floats]:
    wanted = [float(probability) for probability in probabilities]
    if not all(0 <= probability <= 1 for probability in wanted):
        raise ValueError("Probabilities must lie between 0 and 1.")
    count, ranked = yield from (_select_in_memory if in_memory else _select_by_passes)(values, wanted)
    if not count:
        return np.full(len(wanted), np.nan)
    quantiles = []
    for position in _positions(count, wanted):
        low, high, share = ranked[math.floor(position)], ranked[math.ceil(position)], position % 1
        quantiles.append(low if low == high else (1 - share) * low + share * high)
    return np.array(quantiles)


def _positions(count: int, probabilities: list[float]) -> list[float]:
    """Where the quantiles lie among the sorted values, counted from 1."""
    return [1 + (count - 1) * probability for probability in probabilities] if count else []


def _ranks(count: int, probabilities: list[float]) -> list[int]:
    return sorted({side(position) for position in _positions(count, probabilities) for side in (math.floor, math.ceil)})


def _select_in_memory(values: Reader, probabilities: list[float]) -> Plan[tuple[int, dict[int, float]]]:
    parts = yield Pass(partial(_present, values), tuple.__add__)
    pool = np.concatenate(parts, dtype=np.float64)
    return len(pool), _select(pool, _ranks(len(pool), probabilities), 1)


def _present(values: Reader, batch: Batch) -> tuple[Floats]:
    numbers = values(batch)
    missing = np.isnan(numbers)
    return (numbers[~missing] if missing.any() else numbers,)


def _select(pool: Floats, ranks: list[int], first: int) -> dict[int, float]:
    """The values at `ranks` in `pool`, whose smallest has the rank `first`. Reorders `pool`."""
    if not ranks:
        return {}
    if len(pool) < _SORT_BELOW:
        pool.sort()
        return {rank: float(pool[rank - first]) for rank in ranks}
    last = first + len(pool) - 1
    inner = [rank for rank in ranks if first < rank < last]
    if not inner:
        return {rank: float(pool.min() if rank == first else pool.max()) for rank in ranks}
    # NumPy's vectorised selection takes one rank at a time, and is several times faster than its general one.
    middle = inner[len(inner) // 2]
    split = middle - first
    pool.partition(split)
    return {
        middle: float(pool[split]),
        **_select(pool[:split], [rank for rank in ranks if rank < middle], first),
        **_select(pool[split + 1 :], [rank for rank in ranks if rank > middle], middle + 1),
    }


class _Layer(NamedTuple):
    size: int
    parts: tuple[Floats, ...]


@dataclass(frozen=True, slots=True)
class _Sketch:
    """The values strictly inside an interval. Leaving out its ends is what keeps ties from filling memory."""

    below: int  # Values at or under the lower end.
    inside: int
    layers: dict[int, _Layer]  # By weight: each value kept stands for that many.
    error: int  # The most by which a rank read from the layers can be wrong.

    def bracket(self, rank: int, interval: _Interval) -> _Interval:
        """A narrower interval that holds the value of this rank, perhaps at an end."""
        low, high = interval
        rank -= self.below
        if not 1 <= rank <= self.inside:
            return (low, low) if rank < 1 else (high, high)
        values = np.concatenate([part for layer in self.layers.values() for part in layer.parts])
        if not self.error:
            values.partition(rank - 1)
            return float(values[rank - 1]), float(values[rank - 1])
        order = values.argsort()
        weights = np.repeat(list(self.layers), [layer.size for layer in self.layers.values()])[order]
        reached = weights.cumsum()
        under = values[order[reached - weights + self.error < rank]]
        over = values[order[reached - self.error >= rank]]
        return float(under[-1]) if len(under) else low, float(over[0]) if len(over) else high


def _compact(layers: Iterable[tuple[int, _Layer]], capacity: int) -> tuple[dict[int, _Layer], int]:
    """Pool layers of equal weight and thin those over capacity. Also returns the error that thinning added."""
    pooled: dict[int, _Layer] = {}
    error = 0
    waiting = list(layers)
    while waiting:
        weight, layer = waiting.pop()
        if other := pooled.pop(weight, None):
            layer = _Layer(layer.size + other.size, layer.parts + other.parts)
        if layer.size > capacity:
            stride = 1 << ((layer.size - 1) // capacity).bit_length()
            values = np.concatenate(layer.parts)
            values.sort()
            kept = values[stride // 2 :: stride].copy()
            error += weight * stride // 2
            waiting.append((weight * stride, _Layer(len(kept), (kept,))))
        elif layer.size:
            pooled[weight] = layer
    return pooled, error


def _sketch(values: Reader, intervals: list[_Interval], capacity: int, batch: Batch) -> tuple[int, list[_Sketch]]:
    (numbers,) = _present(values, batch)
    numbers = np.asarray(numbers, dtype=np.float64)
    sketches = []
    for low, high in intervals:
        above = numbers > low
        inside = numbers[above & (numbers < high)]
        layers, error = _compact([(1, _Layer(len(inside), (inside,)))], capacity)
        sketches.append(_Sketch(len(numbers) - int(np.count_nonzero(above)), len(inside), layers, error))
    return len(numbers), sketches


def _merge(
    capacity: int, left: tuple[int, list[_Sketch]], right: tuple[int, list[_Sketch]]
) -> tuple[int, list[_Sketch]]:
    sketches = []
    for a, b in zip(left[1], right[1], strict=True):
        layers, error = _compact([*a.layers.items(), *b.layers.items()], capacity)
        sketches.append(_Sketch(a.below + b.below, a.inside + b.inside, layers, a.error + b.error + error))
    return left[0] + right[0], sketches


def _select_by_passes(values: Reader, probabilities: list[float]) -> Plan[tuple[int, dict[int, float]]]:
    def sketching(intervals: list[_Interval], capacity: int) -> Pass:
        return Pass(partial(_sketch, values, intervals, capacity), partial(_merge, capacity))

    everything = (-math.inf, math.inf)
    count, (sketch,) = yield sketching([everything], _FIRST_CAPACITY)
    brackets = {rank: sketch.bracket(rank, everything) for rank in _ranks(count, probabilities)}
    while intervals := sorted({(low, high) for low, high in brackets.values() if low < high}):
        _, sketches = yield sketching(intervals, _LATER_CAPACITY)
        sketch_of = dict(zip(intervals, sketches, strict=True))
        for rank, interval in brackets.items():
            if interval in sketch_of:
                brackets[rank] = sketch_of[interval].bracket(rank, interval)
    return count, {rank: low for rank, (low, _) in brackets.items()}
