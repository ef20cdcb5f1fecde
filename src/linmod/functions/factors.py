"""Making factors from numbers, text and declared levels, one batch at a time."""

from __future__ import annotations

from collections.abc import Sequence

import numpy as np

from linmod.arrays import Numbers
from linmod.data.batch import Factor, annotated
from linmod.data.codes import encode_present, recode
from linmod.data.labels import category_name, in_quotes, number_key, stored_label
from linmod.errors import DataError
from linmod.formula.syntax import Node
from linmod.functions.evaluation import FUNCTIONS, Arguments, shown
from linmod.functions.values import Value, relabel, trimmed


def as_factor(value: Numbers | Factor, kind: str = "float") -> Factor:
    """A level for each distinct number, spelt as befits a column of this kind."""
    if isinstance(value, Factor):
        return value
    distinct, codes = encode_present(value)
    codes, levels = relabel(codes, [stored_label(number, kind) for number in distinct])
    return Factor(codes, levels, "text" if kind in ("date", "timestamp") else "number")  # ISO dates sort as text.


def positions_in(factor: Factor, levels: Sequence[str]) -> list[int]:
    """Where each of the factor's levels is in `levels`, or -1. Numbers and logicals match in any spelling."""
    key = number_key if factor.order == "number" else str.upper if factor.order == "logical" else str
    position: dict[object, int] = {key(label): code for code, label in enumerate(levels)}
    if key is str and not position.keys() >= set(factor.levels):
        position = {category_name(label): code for code, label in enumerate(levels)} | position
    return [position.get(key(label), -1) for label in factor.levels]


def factor_argument(call: Arguments, node: Node) -> Factor:
    return as_factor(call.single(node))


def reject_strays(call: Arguments, factor: Factor, known: Numbers, problem: str) -> None:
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


@FUNCTIONS.function(".spelt", "x kind zone")
def _spelt(call: Arguments) -> Value:
    kind = annotated("timestamp", call.text("zone")) if "zone" in call else call.text("kind")
    return as_factor(call.single(call["x"]), kind)


@FUNCTIONS.function("as.character", "x")
def _as_character(call: Arguments) -> Value:
    factor = factor_argument(call, call["x"])
    return Factor(factor.codes, factor.levels)


@FUNCTIONS.function("as.factor as.ordered", "x", gives_factor=True)
@FUNCTIONS.function("ordered", "x levels labels", gives_factor=True)
@FUNCTIONS.function("factor", "x levels labels ordered", gives_factor=True)
def _factor(call: Arguments) -> Value:
    factor = factor_argument(call, call["x"])
    ordered = call.flag("ordered", factor.ordered or call.node.function.endswith("ordered"))
    if "levels" not in call:
        return Factor(factor.codes, factor.levels, "declared" if factor.order == "logical" else factor.order, ordered)
    factor, levels = trimmed(factor), _distinct_levels(call)
    labels = call.labels("labels") if "labels" in call else levels
    if len(labels) == 1 and len(levels) != 1:
        labels = [f"{labels[0]}{number + 1}" for number in range(len(levels))]
    if len(labels) != len(levels):
        raise call.error(f"There are {len(labels)} labels for the {len(levels)} levels {in_quotes(levels)}.", "labels")
    return Factor(*relabel(recode(factor.codes, positions_in(factor, levels)), labels), "declared", ordered)


@FUNCTIONS.function(".declared", "x levels ordered")
def _declared(call: Arguments) -> Value:
    factor, levels = factor_argument(call, call["x"]), _distinct_levels(call)
    codes = recode(factor.codes, positions_in(factor, levels))
    reject_strays(
        call, factor, codes >= 0, f"which is not among the levels given: {in_quotes(levels)}. Add it to them."
    )
    return Factor(codes, tuple(levels), "declared", call.flag("ordered"))
