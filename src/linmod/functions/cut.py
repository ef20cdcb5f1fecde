"""`cut`: numbers into the intervals between breaks."""

from __future__ import annotations

import itertools
import math

import numpy as np

from linmod.data.batch import Factor
from linmod.data.passes import Plan
from linmod.formula.syntax import Node
from linmod.functions.column_statistics import plan_range
from linmod.functions.evaluation import FUNCTIONS, Arguments, Scope, literals
from linmod.functions.values import Value, as_numbers, relabel

_MOST_INTERVALS = 100_000
_MOST_DIGITS = 12


@FUNCTIONS.function("cut", "x breaks labels include.lowest right dig.lab ordered_result", gives_factor=True)
def _cut(call: Arguments) -> Value:
    x, breaks = call.numbers(call["x"]), sorted(call.number_list("breaks"))
    right, closed = call.flag("right", True), call.flag("include.lowest")
    if len(set(breaks)) < max(len(breaks), 2):
        raise call.error("cut() needs at least two breaks, all different.", "breaks")
    count = len(breaks) - 1
    codes = np.searchsorted(breaks, x, "left" if right else "right") - 1
    codes[codes == count] = -1  # NaN sorts last, so this takes in the missing values.
    if call.scope.mending:  # The stand-in for an undefined value must not fall outside the breaks.
        codes[np.isnan(as_numbers(Scope(call.scope.batch).value(call["x"]))) & ~np.isnan(x)] = 0
    if closed:
        codes[x == breaks[0 if right else -1]] = 0 if right else count - 1
    if "labels" not in call:
        labels = _interval_labels(breaks, right, closed, call.whole("dig.lab", 3, 1, 22))
    elif (given := call.option("labels")) and len(given) == 1 and given[0] is False:
        return np.where(codes < 0, np.nan, codes + 1.0)
    elif len(labels := call.labels("labels")) != count:
        raise call.error(f"There are {len(labels)} labels for {count} intervals.", "labels")
    return Factor(*relabel(codes, labels), "declared", call.flag("ordered_result"))


def _interval_labels(breaks: list[float], right: bool, closed: bool, digits: int) -> list[str]:
    """Such as "(0,100]", with as many more digits as it takes to tell the breaks apart."""
    for precision in range(digits, max(digits, _MOST_DIGITS) + 1):
        ends = [f"{end + 0.0:.{precision}g}" if math.isfinite(end) else " Inf" if end > 0 else "-Inf" for end in breaks]
        if len(set(ends)) == len(ends):
            break
    else:
        return [f"Range_{number}" for number in range(1, len(breaks))]
    labels = [f"({low},{high}]" if right else f"[{low},{high})" for low, high in itertools.pairwise(ends)]
    if closed:
        outermost = 0 if right else -1
        labels[outermost] = f"[{labels[outermost][1:-1]}]"
    return labels


@FUNCTIONS.learner("cut", when=lambda call: len(call.option("breaks")) == 1)
def _learn_cut(call: Arguments) -> Plan[Node]:
    count = call.whole("breaks", 0, 2, _MOST_INTERVALS)
    low, high = yield from plan_range(call, call["x"], only_finite=True)
    margin = ((high - low) or abs(low) or 1.0) / 1000  # The outer breaks move out, to take in the extremes.
    if low == high:
        breaks = np.linspace(low - margin, high + margin, count + 1).tolist()
    else:
        breaks = [low - margin, *np.linspace(low, high, count + 1)[1:-1].tolist(), high + margin]
    return call.rewritten("cut", **{**call.named, "breaks": literals(breaks)})
