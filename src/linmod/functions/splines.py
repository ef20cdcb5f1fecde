"""`bs` and `ns`: B-splines and natural cubic splines, with knots at quantiles unless they are given."""

from __future__ import annotations

import functools
import math
import operator
from collections.abc import Iterable
from functools import partial
from typing import Any

import numpy as np

from linmod.arrays import Floats
from linmod.data import Batch, Source
from linmod.data.passes import Plan
from linmod.errors import warn
from linmod.formula.syntax import Call, Constant, Node
from linmod.functions.column_statistics import no_values, plan_range, read_between
from linmod.functions.evaluation import FUNCTIONS, Arguments, Scope, literals, shown
from linmod.functions.poly import keep_infinite
from linmod.functions.quantiles import plan_quantiles
from linmod.functions.values import Value, columns

_HIGHEST_DEGREE = 20
_MOST_COLUMNS = 1000


def _degree(call: Arguments) -> int:
    return call.whole("degree", 3, 1, _HIGHEST_DEGREE)


def _boundary(call: Arguments) -> tuple[float, float]:
    ends = sorted(call.number_list("Boundary.knots"))
    if len(ends) != 2 or not 0 < ends[1] - ends[0] < math.inf:
        raise call.error("Boundary.knots must be two different finite numbers.", "Boundary.knots")
    return ends[0], ends[1]


@functools.lru_cache(maxsize=64)
def _basis(knots: tuple[float, ...], degree: int, intercept: bool, natural: bool) -> Any:
    """The basis on the interval from 0 to 1, as one spline with a value per column."""
    from scipy.interpolate import BSpline

    sequence = np.array([0.0] * (degree + 1) + list(knots) + [1.0] * (degree + 1))
    coefficients = np.eye(len(knots) + degree + 1)[:, 0 if intercept else 1 :]
    # A knot on the boundary adds a function that is zero everywhere, and an empty segment that cannot be extended.
    kept = slice(knots.count(0.0), len(coefficients) - knots.count(1.0))
    sequence, coefficients = sequence[kept.start : kept.stop + degree + 1], coefficients[kept]
    if natural:  # Keep the combinations that have no curvature at either end.
        curvature = BSpline(sequence, coefficients, degree)([0.0, 1.0], nu=2)
        coefficients = coefficients @ np.linalg.qr(curvature.T, mode="complete").Q[:, 2:]
    return BSpline(sequence, coefficients, degree)


def _on_unit_interval(call: Arguments) -> tuple[Floats, Floats, Any]:
    """The call's x, the same with the boundary knots at 0 and 1, and the basis there."""
    x, (low, high), natural = call.numbers(call["x"]), _boundary(call), call.node.function == "ns"
    knots = sorted(call.number_list("knots")) if "knots" in call else []
    if knots and not (low < knots[0] and knots[-1] < high if natural else low <= knots[0] and knots[-1] <= high):
        raise call.error(f"The knots must lie between the boundary knots, {low:.7g} and {high:.7g}.", "knots")
    unit = (x - low) / (high - low)
    basis = _basis(tuple((knot - low) / (high - low) for knot in knots), _degree(call), call.flag("intercept"), natural)
    return x, unit, basis


@FUNCTIONS.function("bs", "x df knots degree intercept Boundary.knots")
@FUNCTIONS.function("ns", "x df knots intercept Boundary.knots")
def _spline(call: Arguments) -> Value:
    x, unit, basis = _on_unit_interval(call)
    if call.node.function == "ns":  # A straight line beyond the boundary, where a B-spline continues its last segment.
        nearest = np.clip(unit, 0, 1)
        values = basis(nearest)
        if len(outside := np.flatnonzero((unit < 0) | (unit > 1))):
            values[outside] += (unit - nearest)[outside, None] * basis(nearest[outside], nu=1)
    else:
        values = basis(unit)
    return columns(keep_infinite(np.ascontiguousarray(values.T), x))


def spline_slopes(call: Arguments) -> Floats:
    """The derivative of a frozen spline with respect to its x, with a row for each of its columns."""
    (_, unit, basis), (low, high) = _on_unit_interval(call), _boundary(call)
    slopes: Floats = basis(np.clip(unit, 0, 1) if call.node.function == "ns" else unit, nu=1).T / (high - low)
    if _degree(call) == 1:  # A corner has the mean of the slopes on its two sides.
        slopes = (slopes + basis(np.nextafter(unit, -np.inf), nu=1).T / (high - low)) / 2
    return slopes


def _b_splines(nodes: Iterable[Node]) -> list[Call]:
    """The calls to `bs` in these trees, at any depth."""
    if not (calls := [node for node in nodes if isinstance(node, Call)]):
        return []
    inner = [spline for call in calls for spline in _b_splines(call.arguments)]
    return [call for call in calls if call.function == "bs"] + inner


@np.errstate(all="ignore")
def _beyond_boundary(splines: list[Call], batch: Batch) -> set[str]:
    """A warning for each frozen B-spline that these rows take past its boundary knots."""
    messages = set()
    for call in (Arguments(spline, Scope(batch)) for spline in splines):
        x, (low, high) = call.numbers(call["x"]), _boundary(call)
        if ((x < low) | (x > high)).any():
            messages.add(
                f"Some values of {shown(call['x'])} lie beyond the boundary knots of bs(), {low:.7g} and {high:.7g}, "
                "where the curve only continues its last segment. Use ns() to extrapolate."
            )
    return messages


def warn_beyond_boundary(nodes: Iterable[Node], rows: Source | Batch) -> None:
    """R's warning, from a pass of its own, so that it comes once for each call and not for each batch and pass."""
    if splines := _b_splines(nodes):
        find = partial(_beyond_boundary, splines)
        for message in sorted(find(rows) if isinstance(rows, Batch) else rows.reduce(find, operator.or_)):
            warn(message)


@FUNCTIONS.learner("bs ns", when=lambda call: "Boundary.knots" not in call or ("df" in call and "knots" not in call))
def _learn(call: Arguments) -> Plan[Node]:
    read, intercept = call.reader(call["x"]), call.flag("intercept")
    fewest = (1 if call.node.function == "ns" else _degree(call)) + intercept
    knots = call.number_list("knots") if "knots" in call else []
    # As in R, too small a df gives the smallest basis.
    count = 0 if "knots" in call else max(call.whole("df", fewest, 1, _MOST_COLUMNS) - fewest, 0)
    low, high = _boundary(call) if "Boundary.knots" in call else (-math.inf, math.inf)
    if count:
        probabilities = np.linspace(0, 1, count + 2)
        quantiles = yield from plan_quantiles(
            partial(read_between, read, low, high), probabilities, call.scope.in_memory
        )
        least, *knots, greatest = quantiles.tolist()
        if math.isnan(least):
            raise no_values(call, call["x"])
        if "Boundary.knots" not in call:
            low, high = least, greatest
    elif "Boundary.knots" not in call:
        low, high = yield from plan_range(call, call["x"], only_finite=True)
    if low == high:
        raise call.error(
            f"{shown(call['x'])} has the same value in every row, so a spline cannot be fitted to it.", "x"
        )
    if count:
        knots = _off_the_boundary(call, knots, low, high)
    options = {"knots": literals(knots), "Boundary.knots": literals((low, high)), "intercept": Constant(intercept)}
    if "degree" in call:
        options["degree"] = call["degree"]
    return call.rewritten(call.node.function, call["x"], **options)


def _off_the_boundary(call: Arguments, knots: list[float], low: float, high: float) -> list[float]:
    """Move knots that ties have put on the boundary an eighth of the way to the next knot, as R does."""
    for end in (low, high):
        if others := [knot for knot in knots if knot != end]:
            nearest = min(others) if end == low else max(others)
            knots = [end + (nearest - end) / 8 if knot == end else knot for knot in knots]
        elif call.node.function == "ns":
            raise call.error(
                f"So many values of {shown(call['x'])} are {end:.7g} that every knot falls there. "
                "Give the knots yourself, as in knots = c(1, 2)."
            )
    return knots
