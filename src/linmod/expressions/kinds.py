"""Write into a tree what depends on the kind of a column. Batches hold dates and integers as bare numbers."""

from __future__ import annotations

from collections.abc import Callable, Mapping
from dataclasses import replace

from linmod.expressions.arithmetic import moment_in
from linmod.expressions.labels import SECONDS_PER_DAY, stored_label
from linmod.expressions.logic import COMPARISONS
from linmod.expressions.signatures import look_up, match_arguments
from linmod.formula.syntax import Call, Constant, Name, Node
from linmod.sources.batch import Kind

_SECONDS_IN: dict[str | None, int] = {"date": SECONDS_PER_DAY, "timestamp": 1}
_SPELT_THEIR_OWN_WAY = ("integer", "float32", "date", "timestamp")
_LABELLING = frozenset({"factor", "as.factor", "ordered", "as.ordered", "as.character", "interaction", ".declared"})
_KEEPING_TIME = frozenset({"+", "-", "c", "min", "max", "pmin", "pmax", "mean", "median", "quantile", "range"})


def resolve(node: Node, kinds: Mapping[str, Kind]) -> Node:
    """Turn ISO strings beside dates into numbers, and say how numbers that become levels are to be spelt."""
    if not isinstance(node, Call):
        return node
    parameters = look_up(node).parameters
    node = Call(node.function, tuple(resolve(part, kinds) for part in node.arguments), node.keywords, node.span)
    if node.function in _LABELLING:
        named, dots = match_arguments(node, parameters)
        for variable in dots or [named[name] for name in ("x",) if name in named]:
            if (kind := _kind_of(variable, kinds)) in _SPELT_THEIR_OWN_WAY:
                node = _swap(node, variable, Call(".spelt", (variable, Constant(kind)), (), variable.span))
                if "levels" in named and kind in _SECONDS_IN:
                    node = _swap(node, named["levels"], _moments(named["levels"], _iso_label))
    elif node.function in COMPARISONS or node.function in ("%in%", "-", "pmin", "pmax"):
        return _on_one_clock(node, kinds)
    elif node.function in ("as.Date", "as.POSIXct") and len(node.arguments) == 1:
        unit = _SECONDS_IN.get(_kind_of(node.arguments[0], kinds))
        return replace(node, arguments=(*node.arguments, Constant(float(unit))), keywords=()) if unit else node
    return node


def _swap(call: Call, old: Node, new: Node) -> Call:
    return replace(call, arguments=tuple(new if argument is old else argument for argument in call.arguments))


def _iso_label(seconds: float) -> str:
    return stored_label(seconds, "timestamp")


def _on_one_clock(call: Call, kinds: Mapping[str, Kind]) -> Call:
    """Put the operands in days if the times among them are all dates, and otherwise in seconds."""
    units = [_SECONDS_IN.get(_kind_of(argument, kinds)) for argument in call.arguments]
    if not any(units):
        return call
    finest = min(unit for unit in units if unit)
    arguments = [
        Call("*", (argument, Constant(float(unit))), (), argument.span)
        if unit and unit > finest
        else _moments(argument, lambda seconds: seconds / finest)
        for argument, unit in zip(call.arguments, units, strict=True)
    ]
    return replace(call, arguments=tuple(arguments))


def _moments(node: Node, convert: Callable[[float], float | str]) -> Node:
    if isinstance(node, Constant) and isinstance(node.value, str):
        return Constant(convert(moment_in(node, node.value)), node.span)
    if isinstance(node, Call) and node.function in ("c", "("):
        return replace(node, arguments=tuple(_moments(argument, convert) for argument in node.arguments))
    return node


def _kind_of(node: Node, kinds: Mapping[str, Kind]) -> str | None:
    if not isinstance(node, Call):
        return kinds.get(node.name) if isinstance(node, Name) else None
    if node.function in ("as.Date", "as.POSIXct"):
        return "date" if node.function == "as.Date" else "timestamp"
    if node.function in ("(", "I") and node.arguments:
        return _kind_of(node.arguments[0], kinds)
    if node.function not in _KEEPING_TIME:
        return None
    times = [kind for argument in node.arguments if (kind := _kind_of(argument, kinds)) in _SECONDS_IN]
    if not times or (node.function in ("+", "-") and len(times) > 1):  # The difference of two times is a number.
        return None
    return "timestamp" if "timestamp" in times else "date"
