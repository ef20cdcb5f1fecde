"""Functions that make factors, reorder their levels, or turn them into numbers."""

from __future__ import annotations

import functools
import itertools
import math
from collections.abc import Sequence
from functools import partial
from typing import NamedTuple

import numpy as np

from linmod.arrays import Integers, Numbers
from linmod.errors import DataError
from linmod.expressions.labels import label_of, listed, number_in, number_key, sort_levels, stored_label
from linmod.expressions.passes import Pass, Plan, together
from linmod.expressions.scope import Arguments, evaluate, literal, literals, shown
from linmod.expressions.signatures import function, learner
from linmod.expressions.values import Matrix, Value, as_numbers, is_labelled, per_level, recode, relabel
from linmod.formula.syntax import Call, Node
from linmod.sources.batch import Batch, Factor

_DENSE_RANGE = 1 << 16
_MOST_COMBINATIONS = 5_000_000


def as_factor(value: Numbers | Factor, kind: str = "float") -> Factor:
    """A level for each distinct number, spelt as befits a column of this kind."""
    if isinstance(value, Factor):
        return value
    codes, distinct = _count_integers(value) or _sort_numbers(value)
    codes, levels = relabel(codes, [stored_label(number, kind) for number in distinct])
    return Factor(codes, levels, "text" if kind in ("date", "timestamp") else "number")  # ISO dates sort as text.


def _count_integers(numbers: Numbers) -> tuple[Integers, list[float]] | None:
    """Codes without a sort, if the numbers are whole and close together."""
    if not len(numbers):
        return None
    low, high = np.fmin.reduce(numbers).item(), np.fmax.reduce(numbers).item()
    if not (high - low < max(len(numbers), _DENSE_RANGE) and -(2**53) < low and high < 2**53):
        return None
    low, size = int(low), int(high - low) + 1
    if numbers.dtype.kind == "f":
        numbers = np.asarray(numbers, np.float64)
        if (missing := np.isnan(numbers)).any():
            numbers = np.where(missing, low + size, numbers)
    slots = numbers.astype(np.intp)
    if numbers.dtype.kind == "f" and not np.array_equal(slots, numbers):
        return None
    slots -= low
    present = np.flatnonzero(np.bincount(slots)[:size])
    codes = np.full(size + 1, -1, np.int32)
    codes[present] = np.arange(len(present))
    return codes[slots], (present + low).tolist()


def _sort_numbers(numbers: Numbers) -> tuple[Integers, list[float]]:
    distinct, codes = np.unique(numbers, return_inverse=True)
    if len(distinct) and np.isnan(distinct[-1]):
        distinct = distinct[:-1]
        codes[codes == len(distinct)] = -1
    return codes, distinct.tolist()


def positions_in(factor: Factor, levels: Sequence[str]) -> list[int]:
    """Where each of the factor's levels is in `levels`, or -1. Numbers and logicals match in any spelling."""
    key = number_key if factor.order == "number" else str.upper if factor.order == "logical" else str
    position = {key(label): code for code, label in enumerate(levels)}
    return [position.get(key(label), -1) for label in factor.levels]


def _factor_argument(call: Arguments, node: Node) -> Factor:
    return as_factor(call.single(node))


def _reject_strays(call: Arguments, factor: Factor, known: Numbers, problem: str) -> None:
    """Raise at the first row that has a value, but not a `known` one."""
    strays = np.flatnonzero((factor.codes >= 0) & ~known)
    if len(strays) and not call.scope.mending:
        row = int(strays[0])
        place = f" {call.scope.batch.place(row)}" if call.scope.batch else ""
        raise DataError(f'{shown(call["x"])} has the value "{factor.levels[factor.codes[row]]}"{place}, {problem}')


def _distinct_levels(call: Arguments) -> list[str]:
    levels = call.labels("levels")
    if len(set(levels)) < len(levels):
        repeated = next(label for label in levels if levels.count(label) > 1)
        raise call.error(f'The level "{repeated}" is listed twice for {shown(call["x"])}.', "levels")
    return levels


class _Levels(NamedTuple):
    template: Factor  # Without rows.
    seen: frozenset[str]


def _levels_in(node: Node, batch: Batch) -> _Levels:
    value = evaluate(node, batch)
    assert not isinstance(value, Matrix)
    factor = as_factor(value)
    used = np.zeros(len(factor.levels) + 1, bool)
    used[factor.codes] = True
    template = Factor(
        np.empty(0, np.int8), factor.levels if factor.order in ("declared", "logical") else (), factor.order
    )
    return _Levels(template, frozenset(itertools.compress(factor.levels, used.tolist())))


def _merge_levels(left: _Levels, right: _Levels) -> _Levels:
    return left if right.seen <= left.seen else _Levels(left.template, left.seen | right.seen)


def _plan_levels(call: Arguments, node: Node, drop: bool = False) -> Plan[tuple[str, ...]]:
    """The levels that R would give this argument. Declared ones stay even if unused, unless something drops them."""
    call.single(node)
    template, seen = yield Pass(partial(_levels_in, node), _merge_levels)
    if template.order in ("text", "number"):
        return sort_levels(seen, template.order)
    drop = drop or template.order == "logical" or _drops_unused(call, node)
    return tuple(label for label in template.levels if label in seen or not drop)


def _drops_unused(call: Arguments, node: Node) -> bool:
    if not isinstance(node, Call):
        return False
    inner = Arguments(node, call.scope)
    if node.function in ("(", "I"):
        return _drops_unused(call, inner["x"])
    return inner.flag("drop") or (node.function in ("factor", "ordered") and "levels" not in inner)


@function(".spelt", "x kind")
def _spelt(call: Arguments) -> Value:
    return as_factor(call.single(call["x"]), call.text("kind"))


@function("as.character", "x")
def _as_character(call: Arguments) -> Value:
    factor = _factor_argument(call, call["x"])
    return Factor(factor.codes, factor.levels)


@function("as.factor as.ordered", "x", gives_factor=True)
@function("ordered", "x levels labels", gives_factor=True)
@function("factor", "x levels labels ordered", gives_factor=True)
def _factor(call: Arguments) -> Value:
    factor = _factor_argument(call, call["x"])
    ordered = call.flag("ordered", factor.ordered or call.node.function.endswith("ordered"))
    if "levels" not in call:
        return Factor(factor.codes, factor.levels, "declared" if factor.order == "logical" else factor.order, ordered)
    levels = _distinct_levels(call)
    labels = call.labels("labels") if "labels" in call else levels
    if len(labels) == 1 and len(levels) != 1:
        labels = [f"{labels[0]}{number + 1}" for number in range(len(levels))]
    if len(labels) != len(levels):
        raise call.error(f"There are {len(labels)} labels for the {len(levels)} levels {listed(levels)}.", "labels")
    return Factor(*relabel(recode(factor.codes, positions_in(factor, levels)), labels), "declared", ordered)


@learner("factor ordered", when=lambda call: "labels" in call and "levels" not in call)
def _learn_factor(call: Arguments) -> Plan[Node]:
    call.labels("labels")
    levels = yield from _plan_levels(call, call["x"], drop=True)
    return call.rewritten(call.node.function, **{**call.named, "levels": literals(levels)})


@function(".declared", "x levels ordered")
def _declared(call: Arguments) -> Value:
    factor, levels = _factor_argument(call, call["x"]), _distinct_levels(call)
    codes = recode(factor.codes, positions_in(factor, levels))
    _reject_strays(call, factor, codes >= 0, f"which is not among the levels given: {listed(levels)}. Add it to them.")
    return Factor(codes, tuple(levels), "declared", call.flag("ordered"))


def _extended(factor: Factor, levels: Sequence[str]) -> Factor:
    """The factor on learned levels, with any others after them, for the design to report if a row has one."""
    positions = positions_in(factor, levels)
    known = list(levels)
    for code in np.unique(factor.codes).tolist() if -1 in positions else ():
        if code >= 0 and positions[code] < 0:
            positions[code] = len(known)
            known.append(factor.levels[code])
    return Factor(recode(factor.codes, positions), tuple(known), "declared")


@function(".relevel", "x levels")
def _releveled(call: Arguments) -> Value:
    return _extended(_factor_argument(call, call["x"]), call.labels("levels"))


@learner("relevel", "x ref", gives_factor=True)
def _learn_relevel(call: Arguments) -> Plan[Node]:
    value, reference = call.single(call["x"]), call.option("ref")
    if not isinstance(value, Factor):
        raise call.error(f"relevel() needs a factor, but {shown(call['x'])} is numeric. Wrap it in factor().", "x")
    if value.ordered:
        raise call.error("An ordered factor has no reference level. Use factor(x, ordered = FALSE) first.", "x")
    if len(reference) != 1 or reference[0] is None:
        raise call.error("In relevel(), ref must be one level.", "ref")
    levels = yield from _plan_levels(call, call["x"])
    (first,) = reference
    if isinstance(first, int | float) and not isinstance(first, bool):
        if first not in range(1, len(levels) + 1):
            raise call.error(
                f"A number as ref is a position, from 1 to {len(levels)}. "
                f'To name a level, put it in quotes: ref = "{label_of(first)}".',
                "ref",
            )
        position = int(first) - 1
    else:
        (position,) = positions_in(Factor(value.codes, (label_of(first),), value.order), levels)
    if position < 0:
        raise call.error(
            f'"{label_of(first)}" is not a level of {shown(call["x"])}, which has {listed(levels)}.', "ref"
        )
    return call.rewritten(
        ".relevel", call["x"], literals((levels[position], *levels[:position], *levels[position + 1 :]))
    )


@functools.lru_cache(maxsize=8)
def _crossed(levels: tuple[tuple[str, ...], ...], separator: str, last_fastest: bool) -> tuple[str, ...]:
    if last_fastest:
        return tuple(map(separator.join, itertools.product(*levels)))
    return tuple(separator.join(labels[::-1]) for labels in itertools.product(*levels[::-1]))


@function(".interaction", "... sep drop lexical")
def _interaction(call: Arguments) -> Value:
    """The arguments are `.relevel` calls, which hold each factor's learned levels."""
    separator, lexical = call.text("sep"), call.flag("lexical")
    parts = [Arguments(node, call.scope) for node in call.some_dots() if isinstance(node, Call)]
    learned = tuple(tuple(part.labels("levels")) for part in parts)
    factors = [_factor_argument(call, part.node) for part in parts]
    each = np.array(np.broadcast_arrays(*(factor.codes for factor in factors)))
    sizes = [len(levels) for levels in learned]
    present = (each >= 0).all(axis=0)
    codes = np.zeros(each.shape[1], np.int32)
    for index in range(len(sizes)) if lexical else reversed(range(len(sizes))):
        codes = codes * sizes[index] + each[index]
    codes[~present] = -1
    labels = _crossed(learned, separator, lexical)
    if (unseen := present & (each >= np.array(sizes)[:, None]).any(axis=0)).any():
        cells, cell_of_row = np.unique(each[:, unseen].T, axis=0, return_inverse=True)
        codes[unseen] = len(labels) + cell_of_row.ravel()
        labels += tuple(separator.join(f.levels[code] for f, code in zip(factors, cell, strict=True)) for cell in cells)
    return Factor(*relabel(codes, labels), "declared")


@learner("interaction", "... drop sep lex.order", gives_factor=True)
def _learn_interaction(call: Arguments) -> Plan[Node]:
    options = {"sep": call.text("sep", "."), "drop": call.flag("drop"), "lexical": call.flag("lex.order")}
    learned = yield from together(_plan_levels(call, node) for node in call.some_dots())
    if (count := math.prod(map(len, learned))) > _MOST_COMBINATIONS:
        raise call.error(f"This interaction has {count:,} combinations of levels. Is one of its variables continuous?")
    parts = (
        call.rewritten(".relevel", node, literals(levels)) for node, levels in zip(call.dots, learned, strict=True)
    )
    return call.rewritten(".interaction", *parts, **{name: literal(value) for name, value in options.items()})


@function(".as.numeric", "x levels")
def _numeric(call: Arguments) -> Value:
    """A factor's codes if it has learned levels, and otherwise the numbers that the value holds or spells."""
    value = call.single(call["x"])
    if "levels" in call:
        factor, levels = as_factor(value), call.labels("levels")
        numbers = per_level(factor, (position + 1 for position in positions_in(factor, levels)))
        _reject_strays(call, factor, numbers > 0, f"which the model has not seen. It knows {listed(levels)}.")
        return numbers
    if not is_labelled(value):
        return as_numbers(value)
    numbers = per_level(value, (np.nan if (number := number_in(label)) is None else number for label in value.levels))
    _reject_strays(call, value, ~np.isnan(numbers), "which is not a number.")
    return numbers


@learner("as.numeric as.double as.integer", "x")
def _learn_numeric(call: Arguments) -> Plan[Node]:
    node = call["x"]
    value, frozen = call.single(node), call.rewritten(".as.numeric", node)
    if is_labelled(value):
        levels = yield from _plan_levels(call, node)
        words = [label for label in levels if number_in(label) is None]
        is_text = value.order == "text" and not (
            isinstance(node, Call) and Arguments(node, call.scope).function.gives_factor
        )
        if is_text and 0 < len(words) < len(levels):
            raise call.error(
                f"{shown(node)} mixes numbers with text such as {listed(words, 3)}. "
                "Correct those values, or write as.numeric(factor(x)) to number the levels."
            )
        if words or not is_text:
            frozen = call.rewritten(".as.numeric", node, literals(levels))
    return call.rewritten("trunc", frozen) if call.node.function == "as.integer" else frozen
