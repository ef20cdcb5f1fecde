"""Functions that must know all of a factor's levels: to reorder, rename, cross or number them."""

from __future__ import annotations

import functools
import itertools
import math
import operator
from collections.abc import Sequence
from functools import partial

import numpy as np

from linmod.data.batch import Batch, Factor
from linmod.data.codes import recode
from linmod.data.labels import in_quotes, label_of, number_in
from linmod.data.passes import Pass, Plan, together
from linmod.formula.syntax import Call, Constant, Node
from linmod.functions.evaluation import FUNCTIONS, Arguments, evaluate, literals, shown
from linmod.functions.factors import as_factor, factor_argument, positions_in, reject_strays
from linmod.functions.levels_in_use import LevelsInUse
from linmod.functions.values import Matrix, Value, as_numbers, is_labelled, per_level, relabel, trimmed

_MOST_COMBINATIONS = 5_000_000


def _levels_in(node: Node, batch: Batch) -> LevelsInUse:
    value = evaluate(node, batch)
    assert not isinstance(value, Matrix)
    return LevelsInUse.of(as_factor(value))


def _plan_levels(call: Arguments, node: Node, drop: bool = False) -> Plan[tuple[str, ...]]:
    """The levels that R would give this argument. Declared ones stay even if unused, unless something drops them."""
    call.single(node)
    found: LevelsInUse = yield Pass(partial(_levels_in, node), operator.or_)
    template = found.template
    if template.order in ("text", "number"):
        return found.in_order()
    drop = drop or template.order == "logical" or _drops_unused(call, node)
    return tuple(label for label in template.levels if label in found.labels or not drop)


def _drops_unused(call: Arguments, node: Node) -> bool:
    if not isinstance(node, Call):
        return False
    inner = Arguments(node, call.scope)
    if node.function in ("(", "I"):
        return _drops_unused(call, inner["x"])
    return inner.flag("drop") or (node.function in ("factor", "ordered") and "levels" not in inner)


@FUNCTIONS.learner("factor ordered", when=lambda call: "labels" in call and "levels" not in call)
def _learn_factor(call: Arguments) -> Plan[Node]:
    call.labels("labels")
    levels = yield from _plan_levels(call, call["x"], drop=True)
    return call.rewritten(call.node.function, **{**call.named, "levels": literals(levels)})


def _extended(factor: Factor, levels: Sequence[str]) -> Factor:
    """The factor on learned levels, with any others after them, for the model frame to report if a row has one."""
    positions = positions_in(factor, levels)
    known = list(levels)
    for code in np.unique(factor.codes).tolist() if -1 in positions else ():
        if code >= 0 and positions[code] < 0:
            positions[code] = len(known)
            known.append(factor.levels[code])
    return Factor(recode(factor.codes, positions), tuple(known), "declared")


@FUNCTIONS.function(".relevel", "x levels")
def _releveled(call: Arguments) -> Value:
    return _extended(factor_argument(call, call["x"]), call.labels("levels"))


@FUNCTIONS.learner("relevel", "x ref", gives_factor=True)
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
            f'"{label_of(first)}" is not a level of {shown(call["x"])}, which has {in_quotes(levels)}.', "ref"
        )
    return call.rewritten(
        ".relevel", call["x"], literals((levels[position], *levels[:position], *levels[position + 1 :]))
    )


@functools.lru_cache(maxsize=8)
def _crossed(levels: tuple[tuple[str, ...], ...], separator: str, last_fastest: bool) -> Factor:
    """A row for each combination. Two can have one label, as "a.b" with "c" and "a" with "b.c" do."""
    if last_fastest:
        labels = list(map(separator.join, itertools.product(*levels)))
    else:
        labels = [separator.join(labels[::-1]) for labels in itertools.product(*levels[::-1])]
    return Factor(*relabel(np.arange(len(labels), dtype=np.int32), labels), "declared")


@FUNCTIONS.function(".interaction", "... sep drop lexical")
def _interaction(call: Arguments) -> Value:
    """The arguments are `.relevel` calls, which hold each factor's learned levels."""
    separator, lexical = call.text("sep"), call.flag("lexical")
    parts = [Arguments(node, call.scope) for node in call.some_dots() if isinstance(node, Call)]
    learned = tuple(tuple(part.labels("levels")) for part in parts)
    factors = [factor_argument(call, part.node) for part in parts]
    each = np.array(np.broadcast_arrays(*(factor.codes for factor in factors)))
    sizes = [len(levels) for levels in learned]
    present = (each >= 0).all(axis=0)
    codes = np.zeros(each.shape[1], np.int32)
    for index in range(len(sizes)) if lexical else reversed(range(len(sizes))):
        codes = codes * sizes[index] + each[index]
    crossed, unseen = _crossed(learned, separator, lexical), present & (each >= np.array(sizes)[:, None]).any(axis=0)
    known = present & ~unseen
    codes[known], codes[~present] = crossed.codes[codes[known]], -1
    if not unseen.any():
        return Factor(codes, crossed.levels, "declared")  # every batch has the same tuple, which is looked up once
    cells, cell_of_row = np.unique(each[:, unseen].T, axis=0, return_inverse=True)
    codes[unseen] = len(crossed.levels) + cell_of_row.ravel()
    labels = (separator.join(f.levels[code] for f, code in zip(factors, cell, strict=True)) for cell in cells)
    return Factor(*relabel(codes, (*crossed.levels, *labels)), "declared")


@FUNCTIONS.learner("interaction", "... drop sep lex.order", gives_factor=True)
def _learn_interaction(call: Arguments) -> Plan[Node]:
    separator = Constant(call.text("sep", "."))
    drop, lexical = Constant(call.flag("drop")), Constant(call.flag("lex.order"))
    learned = yield from together(_plan_levels(call, node) for node in call.some_dots())
    if (count := math.prod(map(len, learned))) > _MOST_COMBINATIONS:
        raise call.error(f"This interaction has {count:,} combinations of levels. Is one of its variables continuous?")
    parts = (
        call.rewritten(".relevel", node, literals(levels)) for node, levels in zip(call.dots, learned, strict=True)
    )
    return call.rewritten(".interaction", *parts, sep=separator, drop=drop, lexical=lexical)


@FUNCTIONS.function(".as.numeric", "x levels")
def _numeric(call: Arguments) -> Value:
    """A factor's codes if it has learned levels, and otherwise the numbers that the value holds or spells."""
    value = call.single(call["x"])
    if "levels" in call:
        factor, levels = trimmed(as_factor(value)), call.labels("levels")
        numbers = per_level(factor, (position + 1 for position in positions_in(factor, levels)))
        reject_strays(call, factor, numbers > 0, f"which the model has not seen. It knows {in_quotes(levels)}.")
        return numbers
    if not is_labelled(value):
        return as_numbers(value)
    value = trimmed(value)
    numbers = per_level(value, (np.nan if (number := number_in(label)) is None else number for label in value.levels))
    reject_strays(call, value, ~np.isnan(numbers), "which is not a number.")
    return numbers


@FUNCTIONS.learner("as.numeric as.double as.integer", "x")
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
                f"{shown(node)} mixes numbers with text such as {in_quotes(words, 3)}. "
                "Correct those values, or write as.numeric(factor(x)) to number the levels."
            )
        if words or not is_text:
            frozen = call.rewritten(".as.numeric", node, literals(levels))
    return call.rewritten("trunc", frozen) if call.node.function == "as.integer" else frozen
