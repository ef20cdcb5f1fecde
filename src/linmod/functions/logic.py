"""Comparisons and R's three-valued logic, in which a missing value is one that could be either."""

from __future__ import annotations

import functools
import itertools
from collections.abc import Callable, Sequence
from typing import Any

import numpy as np

from linmod.arrays import Floats, Integers, Mask
from linmod.data.batch import LOGICAL_LEVELS, Factor
from linmod.data.codes import recode
from linmod.data.labels import in_quotes, number_in, number_key
from linmod.data.text_levels import TextLevels
from linmod.formula.syntax import Call, Constant, Node
from linmod.functions.arithmetic import require_conformable
from linmod.functions.collation import sort_levels
from linmod.functions.evaluation import FUNCTIONS, Arguments, shown, vector
from linmod.functions.factors import as_factor, positions_in
from linmod.functions.values import (
    Value,
    as_numbers,
    is_labelled,
    is_logical,
    is_missing,
    length,
    logical,
    per_level,
    relabel,
    trimmed,
)

COMPARISONS: dict[str, Callable[[Floats, Floats], Mask]] = {
    "==": np.equal, "!=": np.not_equal, "<": np.less, "<=": np.less_equal, ">": np.greater, ">=": np.greater_equal,
}  # fmt: skip


@FUNCTIONS.function(" ".join(COMPARISONS), "left right")
def _compare(call: Arguments) -> Value:
    left, right = call.single(call["left"]), call.single(call["right"])
    require_conformable(call, (left, right))
    if not (is_labelled(left) or is_labelled(right)):
        a, b = as_numbers(left), as_numbers(right)
    elif call.node.function in ("==", "!="):
        _refuse_word_beside_numbers(call, left, call["right"])
        _refuse_word_beside_numbers(call, right, call["left"])
        a, b = _identities(as_factor(left), as_factor(right))
    else:
        a, b = _ranks(call, as_factor(left), as_factor(right))
    return logical(COMPARISONS[call.node.function](a, b), np.isnan(a) | np.isnan(b))


def _refuse_word_beside_numbers(call: Arguments, value: Value, other: Node) -> None:
    """Refuse to compare numbers with words: none is equal, so the test would keep every row or none."""
    if isinstance(value, Factor) or not length(value):
        return
    for node in other.arguments if isinstance(other, Call) and other.function == "c" else [other]:
        word = node.value if isinstance(node, Constant) else None
        if isinstance(word, str) and word not in ("", "NA", "NaN") and number_in(word) is None:
            raise node.span.error(f'"{word}" is compared with numbers, so it matches no row. Write a number instead.')


def _identities(left: Factor, right: Factor) -> tuple[Floats, Floats]:
    """Numbers that are equal where the labels are."""
    key = number_key if "number" in (left.order, right.order) else str
    left, right = trimmed(left), trimmed(right)
    fewer = min(left.levels, right.levels, key=len)
    numbers: dict[Any, int] = dict(zip(map(key, fewer), itertools.count()))

    def numbered(side: Factor) -> Floats:
        levels: Sequence[str] = side.levels
        # Polars refuses lone surrogates, which are among the characters that do not print.
        if key is str and isinstance(levels, TextLevels) and numbers and "".join(numbers).isprintable():
            found = levels.series.replace_strict(numbers, default=-1).to_numpy()
        else:
            found = np.fromiter(map(numbers.get, map(key, levels), itertools.repeat(-1)), np.intp, len(levels))
        return per_level(side, found)

    return numbered(left), numbered(right)


def _ranks(call: Arguments, left: Factor, right: Factor) -> tuple[Floats, Floats]:
    """Numbers that are in the order of the labels."""
    sides = {"left": left, "right": right}
    scale = left if left.ordered else right
    if scale.ordered and scale.order == "declared":
        ranks = []
        for name, side in sides.items():
            ranks.append(per_level(side, positions_in(side, scale.levels)))
            if not call.scope.probing and (strays := side.codes[ranks[-1] < 0]).size:
                label = side.levels[strays[0]]
                raise call.error(f'"{label}" is not one of the ordered levels {in_quotes(scale.levels)}.', name)
        return ranks[0], ranks[1]
    if scale.ordered and scale.order == "number" and None not in map(number_in, {*left.levels, *right.levels}):
        return per_level(left, map(float, left.levels)), per_level(right, map(float, right.levels))
    for name, side in sides.items():
        if side.order == "declared":
            raise call.error(
                f"{shown(call[name])} is a factor whose levels have no order, so {call.node.function} has no meaning. "
                "Use == or %in%, or make it an ordered factor.",
                name,
            )
    if left.order != "text" or right.order != "text":
        raise call.error(f"{call.node.function} cannot compare a number with text or an unordered factor.")
    left, right = trimmed(left), trimmed(right)
    rank = {label: place for place, label in enumerate(sort_levels({*left.levels, *right.levels}, "text"))}
    a, b = (per_level(side, (rank[label] for label in side.levels)) for side in (left, right))
    return a, b


@FUNCTIONS.function("%in%", "left right")
def _among(call: Arguments) -> Value:
    value, table = call.single(call["left"]), vector(call.option("right"))
    if is_labelled(value) or is_labelled(table):
        _refuse_word_beside_numbers(call, value, call["right"])
        numbers, wanted = _identities(as_factor(value), as_factor(table))
    else:
        numbers, wanted = as_numbers(value), as_numbers(table)
    found = np.isin(numbers, wanted)
    return logical(found | np.isnan(numbers) if np.isnan(wanted).any() else found)


def _truth(call: Arguments, node: Node) -> Integers:
    """The codes of an argument read as a condition. A number is true unless it is zero."""
    value = call.single(node)
    if isinstance(value, Factor) and is_logical(value):
        return value.codes
    numbers = call.numbers(node, value)
    return logical(numbers != 0, np.isnan(numbers)).codes


@FUNCTIONS.function("!", "x")
def _not(call: Arguments) -> Value:
    codes = _truth(call, call["x"])
    return logical(codes == 0, codes < 0)


@FUNCTIONS.function("& |", "...")
def _connect(call: Arguments) -> Value:
    operands = [_truth(call, node) for node in call.some_dots()]
    require_conformable(call, operands)
    deciding = int(call.node.function == "|")  # One such operand settles the result, even beside a missing one.
    decided = functools.reduce(np.logical_or, (codes == deciding for codes in operands))
    missing = functools.reduce(np.logical_or, (codes < 0 for codes in operands))
    return logical(decided if deciding else ~decided, missing & ~decided)


@FUNCTIONS.function("is.na", "x")
def _is_na(call: Arguments) -> Value:
    return logical(is_missing(call.single(call["x"])))


@FUNCTIONS.function("is.finite", "x")
def _is_finite(call: Arguments) -> Value:
    return logical(np.isfinite(call.numbers(call["x"])))


@FUNCTIONS.function("ifelse", "test yes no")
def _choose(call: Arguments) -> Value:
    test, yes, no = _truth(call, call["test"]), call.single(call["yes"]), call.single(call["no"])
    require_conformable(call, (test, yes, no))
    if not (is_labelled(yes) or is_labelled(no) or (is_logical(yes) and is_logical(no))):
        return np.where(test < 0, np.nan, np.where(test > 0, as_numbers(yes), as_numbers(no)))
    first, second = (trimmed(side) if is_labelled(side) else as_factor(side) for side in (yes, no))
    after = recode(second.codes, range(len(first.levels), len(first.levels) + len(second.levels)))
    codes = np.where(test < 0, -1, np.where(test > 0, first.codes, after))
    codes, levels = relabel(codes, first.levels + second.levels)
    return Factor(codes, LOGICAL_LEVELS, "logical") if is_logical(yes) and is_logical(no) else Factor(codes, levels)
