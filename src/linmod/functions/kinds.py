"""Write into a tree what depends on the kind of a column. Batches hold dates and integers as bare numbers."""

from __future__ import annotations

import re
from collections.abc import Callable, Mapping
from dataclasses import replace
from functools import partial

from linmod.data.batch import Kind, annotated, labels_of, text_labels_of, zone_of
from linmod.data.labels import SECONDS_PER_DAY, stored_label
from linmod.formula.syntax import Call, Constant, Name, Node, names_in
from linmod.functions.arithmetic import seconds_in
from linmod.functions.evaluation import FUNCTIONS, Arguments, Scope
from linmod.functions.labelled_values import resolve_codes, resolve_text_codes
from linmod.functions.logic import COMPARISONS
from linmod.functions.registry import match_arguments

_SECONDS_IN: dict[str | None, int] = {"date": SECONDS_PER_DAY, "timestamp": 1}
_SPELT_THEIR_OWN_WAY = ("integer", "float32", "date", "timestamp")
_LABELLING = frozenset({"factor", "as.factor", "ordered", "as.ordered", "as.character", "interaction", ".declared"})
_KEEPING_TIME = frozenset({"+", "-", "c", "min", "max", "pmin", "pmax", "mean", "median", "quantile", "range"})


def resolve(node: Node, kinds: Mapping[str, Kind]) -> Node:
    """Turn ISO strings beside dates, and labels beside codes, into numbers, and say how levels are to be spelt."""
    if not isinstance(node, Call):
        return node
    parameters = FUNCTIONS.look_up(node).parameters
    node = replace(node, arguments=tuple(resolve(part, kinds) for part in node.arguments))
    columns = [kinds.get(name.name) for name in names_in(node)]
    if any(map(labels_of, columns)):
        node = resolve_codes(node, kinds)
    if any(map(text_labels_of, columns)):
        node = resolve_text_codes(node, kinds)
    if zone := next(filter(None, map(zone_of, columns)), None):
        parts = (part if names_in(part) else _localised(part, zone) for part in node.arguments)
        node = replace(node, arguments=tuple(parts))
    if node.definition is not None:
        return replace(node, arguments=tuple(_marked_if_time(argument, kinds) for argument in node.arguments))
    if node.function in _LABELLING:
        named, dots = match_arguments(node, parameters)
        for variable in dots or [named[name] for name in ("x",) if name in named]:
            if (kind := _kind_of(variable, kinds)) in _SPELT_THEIR_OWN_WAY:
                zone = zone_of(kind)
                spelling = map(Constant, (str(kind), zone) if zone else (str(kind),))
                node = _swap(node, variable, Call(".spelt", (variable, *spelling), (), variable.span))
                if "levels" in named and kind in _SECONDS_IN:
                    spell = partial(stored_label, kind=annotated("timestamp", zone))
                    node = _swap(node, named["levels"], _iso_times(named["levels"], spell, zone))
    elif node.function in COMPARISONS or node.function in ("%in%", "-", "pmin", "pmax"):
        return _on_one_clock(node, kinds)
    elif node.function in ("as.Date", "as.POSIXct") and len(node.arguments) == 1:
        (time,) = node.arguments
        if unit := _SECONDS_IN.get(kind := _kind_of(time, kinds)):
            time = _in_zone(".clock", time, zone_of(kind) if node.function == "as.Date" else None)
            return replace(node, arguments=(time, Constant(float(unit))), keywords=())
    return node


def _marked_if_time(node: Node, kinds: Mapping[str, Kind]) -> Node:
    """A user's function is given dates and times as such, on the column's own clock."""
    if (kind := _kind_of(node, kinds)) not in _SECONDS_IN:
        return node
    return Call(".days" if kind == "date" else ".seconds", (_in_zone(".clock", node, zone_of(kind)),), (), node.span)


def _swap(call: Call, old: Node, new: Node) -> Call:
    return replace(call, arguments=tuple(new if argument is old else argument for argument in call.arguments))


def _in_zone(function: str, node: Node, zone: str | None) -> Node:
    return Call(function, (node, Constant(zone)), (), node.span) if zone else node


def _localised(constant: Node, zone: str) -> Node:
    """The constant with each `as.POSIXct("...")` that has no offset taken in this zone."""
    if not isinstance(constant, Call) or constant.function == ".instant":
        return constant
    if constant.function == "as.POSIXct":
        return constant if _zone_in(constant, {}) else _in_zone(".instant", constant, zone)
    return replace(constant, arguments=tuple(_localised(part, zone) for part in constant.arguments))


def _on_one_clock(call: Call, kinds: Mapping[str, Kind]) -> Call:
    """Put the operands in days if the times among them are all dates, and otherwise in seconds.

    A date, or a time without a zone, is in the zone of the time that it meets.
    """
    times = [kind for argument in call.arguments if (kind := _kind_of(argument, kinds)) in _SECONDS_IN]
    if not times:
        return call
    finest = min(map(_SECONDS_IN.__getitem__, times))
    zone = next(filter(None, (zone_of(_kind_of(each, kinds)) for each in call.arguments if names_in(each))), None)

    def converted(node: Node) -> Node:
        if isinstance(node, Call) and node.function in ("c", "(") and not names_in(node):
            return replace(node, arguments=tuple(map(converted, node.arguments)))
        if not (unit := _SECONDS_IN.get(kind := _kind_of(node, kinds))):
            return _iso_times(node, lambda seconds: seconds / finest, zone)
        if unit > finest:
            node = Call("*", (node, Constant(float(unit))), (), node.span)
        return node if zone_of(kind) else _in_zone(".instant", node, zone)

    return replace(call, arguments=tuple(map(converted, call.arguments)))


def _iso_times(node: Node, convert: Callable[[float], float | str], zone: str | None) -> Node:
    """The node with each ISO date or time in quotes replaced by `convert` of its seconds since 1970."""
    if isinstance(node, Constant) and isinstance(node.value, str):
        return Constant(convert(seconds_in(node, node.value, zone)), node.span)
    if isinstance(node, Call) and node.function in ("c", "("):
        return replace(node, arguments=tuple(_iso_times(argument, convert, zone) for argument in node.arguments))
    return node


def _kind_of(node: Node, kinds: Mapping[str, Kind]) -> str | None:
    if not isinstance(node, Call):
        return kinds.get(node.name) if isinstance(node, Name) else None
    if node.function in ("as.Date", "as.POSIXct"):
        return "date" if node.function == "as.Date" else annotated("timestamp", _zone_in(node, kinds))
    if node.function == ".instant":
        return annotated("timestamp", Arguments(node, Scope(None)).text("zone"))
    if node.function in ("(", "I") and node.arguments:
        return _kind_of(node.arguments[0], kinds)
    if node.function not in _KEEPING_TIME:
        return None
    times = [kind for argument in node.arguments if (kind := _kind_of(argument, kinds)) in _SECONDS_IN]
    if not times or (node.function in ("+", "-") and len(times) > 1):  # The difference of two times is a number.
        return None
    return annotated("timestamp", next(filter(None, map(zone_of, times)), None)) if "timestamp" in times else "date"


def _zone_in(call: Call, kinds: Mapping[str, Kind]) -> str | None:
    """The zone of what `as.POSIXct` converts. Text with an offset is an instant already, as is a time in UTC."""
    match call.arguments:
        case (Constant(str(text)) | Call("c", (Constant(str(text)), *_)), *_):
            return "UTC" if re.search(r":.*[-+Z]", text) else None
        case (time, *_):
            return zone_of(_kind_of(time, kinds))
    return None
