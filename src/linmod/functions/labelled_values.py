"""Columns with value labels. Where numbers are expected they are their stored codes, and beside text their labels."""

from __future__ import annotations

import math
from collections.abc import Mapping
from dataclasses import replace

from linmod.data.batch import FACTOR_KINDS, Factor, Kind, labels_of, text_labels_of
from linmod.data.labels import as_level, number_in
from linmod.data.value_labels import listed
from linmod.formula.syntax import Call, Constant, Name, Node, names_in
from linmod.functions.evaluation import FUNCTIONS, Arguments, Scope, literals
from linmod.functions.factors import factor_argument, reject_strays
from linmod.functions.logic import COMPARISONS
from linmod.functions.registry import match_arguments
from linmod.functions.values import Value, is_labelled, is_missing, per_level

_COMPARING = frozenset({*COMPARISONS, "%in%"})
_MAKING_FACTORS = frozenset({"factor", "as.factor", "ordered", "as.ordered"})
_UNCHANGED_BY = frozenset({"(", "I", ".declared"})
# A code's size does not matter to these functions.
_BY_LEVEL = _MAKING_FACTORS | {
    "as.character", "interaction", "relevel", "is.na", ".declared", ".interaction", ".relevel", ".spelt",
}  # fmt: skip


@FUNCTIONS.function(".codes", "x codes labels")
def _codes(call: Arguments) -> Value:
    factor, codes = factor_argument(call, call["x"]), call.number_list("codes")
    if len(codes) != len(labels := call.labels("labels")):
        raise call.error("Each code must have one label.")
    known = dict(zip(labels, codes, strict=True))
    found = (known.get(level, number_in(level)) for level in factor.levels)  # new data may have codes without labels
    numbers = per_level(factor, (math.nan if code is None else code for code in found))
    reject_strays(call, factor, ~is_missing(numbers), f"which is not among its labels: {listed(known)}.")
    return numbers


def as_codes(node: Node, kinds: Mapping[str, Kind], through: frozenset[str] = _UNCHANGED_BY) -> Node:
    """The stored codes, if the node is a labelled factor or a call in `through` of one. Otherwise the node itself."""
    column = _inside(node, through)
    kind = kinds.get(column.name) if isinstance(column, Name) else None
    if kind not in FACTOR_KINDS or not (labels := labels_of(kind)):
        return node
    return Call(".codes", (node, literals(labels.values()), literals(labels)), (), node.span)


def _inside(node: Node, through: frozenset[str]) -> Node:
    """What these calls are wrapped around. A factor that is given its own levels or labels is not seen through."""
    while isinstance(node, Call) and node.function in through and node.arguments:
        if node.function in _MAKING_FACTORS and len(node.arguments) > 1:
            break
        node = node.arguments[0]
    return node


def resolve_codes(call: Call, kinds: Mapping[str, Kind]) -> Call:
    """The call with codes in place of each labelled argument that it takes as numbers."""
    named, _ = match_arguments(call, FUNCTIONS.look_up(call).parameters)
    numeric = list(call.arguments)
    if call.function in _COMPARING:
        return _compared(call, kinds)
    if call.function in _MAKING_FACTORS and "levels" in named and not _has_text(named["levels"]):
        numeric = [named["x"]] if "x" in named else []
    elif call.function in _BY_LEVEL or call.function in _UNCHANGED_BY or call.function in (".codes", ".as.numeric"):
        return call
    elif call.function == "ifelse":
        arms = [named[arm] for arm in ("yes", "no") if arm in named]
        if all(isinstance(Scope.probe(kinds).value(arm), Factor) for arm in arms):
            numeric = [named["test"]] if "test" in named else []
    arguments = (as_codes(each, kinds) if any(each is one for one in numeric) else each for each in call.arguments)
    return replace(call, arguments=tuple(arguments))


def _compared(call: Call, kinds: Mapping[str, Kind]) -> Call:
    """Codes are compared, and a label in quotes stands for its code. Other text is compared with the labels."""
    sides, through = call.arguments, _UNCHANGED_BY | _MAKING_FACTORS | {".spelt"}
    for side in call.arguments:
        column = _inside(side, through - {".declared"})  # Declared levels may have an order of their own.
        if isinstance(column, Name) and labels_of(kinds.get(column.name)):
            sides = tuple(_labels_as_codes(each, column, kinds) for each in sides)
    coded = tuple(as_codes(side, kinds, through) for side in sides)
    if coded != sides:
        others = coded[:1] if call.function == "%in%" else coded
        if any(map(_has_text, sides[len(others) :])) or any(is_labelled(Scope.probe(kinds).value(o)) for o in others):
            return call
    return replace(call, arguments=coded)


def _labels_as_codes(node: Node, column: Name, kinds: Mapping[str, Kind]) -> Node:
    if isinstance(node, Call) and node.function in ("c", "("):
        return replace(node, arguments=tuple(_labels_as_codes(each, column, kinds) for each in node.arguments))
    if not (isinstance(node, Constant) and isinstance(node.value, str)):
        return node
    labels = labels_of(kinds[column.name])
    if (code := labels.get(node.value, number_in(node.value))) is None:
        raise node.span.error(f'"{node.value}" is not a label of `{column.name}`, which has {listed(labels)}.')
    return Constant(code, node.span)


def resolve_text_codes(call: Call, kinds: Mapping[str, Kind]) -> Call:
    """Where the codes are text, a comparison may name a code or its label, whichever of them the column holds."""
    sides = call.arguments
    for side in call.arguments if call.function in _COMPARING else ():
        column = _inside(side, _UNCHANGED_BY | _MAKING_FACTORS | {"as.character"})
        if isinstance(column, Name) and text_labels_of(kinds.get(column.name)):
            sides = tuple(_as_held(each, column, kinds[column.name]) for each in sides)
    return replace(call, arguments=sides)


def _as_held(node: Node, column: Name, kind: Kind) -> Node:
    if isinstance(node, Call) and node.function in ("c", "("):
        return replace(node, arguments=tuple(_as_held(each, column, kind) for each in node.arguments))
    if not (isinstance(node, Constant) and isinstance(node.value, str | float)):
        return node
    labels, word = text_labels_of(kind), as_level(node.value)
    if kind == "text":  # some codes have no label, so the column holds its codes
        return node if word in labels.values() else Constant(labels.get(word, word), node.span)
    held = {code: label for label, code in labels.items()} | {label: label for label in labels}
    if word and word not in held:
        raise node.span.error(f'"{word}" is not a code or a label of `{column.name}`, which has {listed(labels)}.')
    return Constant(held.get(word, word), node.span)


def _has_text(node: Node) -> bool:
    if isinstance(node, Call):
        return any(map(_has_text, node.arguments))
    return isinstance(node, Constant) and isinstance(node.value, str)


def measured_columns(node: Node, kinds: Mapping[str, Kind]) -> list[str]:
    """The labelled columns whose codes a frozen tree takes as quantities, rather than tests or makes levels of."""
    if isinstance(node, Name):
        return [node.name] if kinds.get(node.name) not in FACTOR_KINDS and labels_of(kinds.get(node.name)) else []
    if not isinstance(node, Call) or node.function in _BY_LEVEL or node.function in _COMPARING:
        return []
    if node.function == ".codes":
        return [name.name for name in names_in(node)]
    return [name for argument in node.arguments for name in measured_columns(argument, kinds)]
