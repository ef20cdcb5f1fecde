"""Where a coefficient holds by itself: the place at which the columns of other terms are all zero."""

from __future__ import annotations

from collections.abc import Collection
from typing import NamedTuple

import numpy as np

from linmod.explain.anatomy import Predictor, name_of
from linmod.explain.reader import Reader
from linmod.explain.units import logarithm, standardised, unwrapped
from linmod.formula import Name, Node
from linmod.printing.phrases import listed

_MOST_CONDITIONS = 5


class Origin(NamedTuple):
    conditions: list[str]
    averaged: list[str]  # the factors whose contrasts sum to zero
    outside: list[str]  # the numbers that are never zero in the data

    @property
    def place(self) -> str:
        many = len(self.conditions) > _MOST_CONDITIONS
        where = "every number in the model is 0 and any factor is at its baseline" if many else listed(self.conditions)
        averaged = f", averaged equally over the levels of {listed(self.averaged)}" if self.averaged else ""
        return (where and f" where {where}") + averaged

    @property
    def warning(self) -> str:
        if not self.outside:
            return ""
        return f" That is outside the data's range of {listed(self.outside)}, so it only anchors the fit."


def origin_of(
    reader: Reader, effects: Collection[tuple[Predictor, ...]], but: Predictor | None = None, offset: bool = False
) -> Origin | None:
    """Where the terms of `effects` vanish, whatever the value of `but`. None if there is no such place to name."""
    origin, others = Origin([], [], []), {members: set(members) - {but} for members in effects}
    of_factors = [members for members in effects if all(each.coding for each in others[members])]
    for term in (term for members in of_factors for term in reader.effects[members]):
        flags = zip(reader.fit.terms.terms[term].variables, reader.coded[term], strict=True)
        if not any(coded for index, coded in flags if not but or index != but.index):
            return None
    for predictor in reader.predictors:
        if predictor.coding is None and any(predictor in each for each in others.values()):
            if (found := at_zero(reader, predictor)) is None:
                return None
            origin.conditions.extend(found[0])
            origin.outside.extend(found[1])
        elif predictor.coding and any(predictor in others[members] for members in of_factors):
            if predictor.coding.contrast == "treatment":
                origin.conditions.append(f"{predictor.name} is {predictor.coding.levels[0]}")
            elif np.allclose(predictor.coding.matrix.sum(axis=0), 0, atol=1e-12):
                origin.averaged.append(predictor.name)
            else:
                return None
    if offset and reader.schema.specification.offsets:
        origin.conditions.append("the offset is 0")
    return origin


def own_coefficients(reader: Reader, predictor: Predictor) -> str:
    """A sentence on what the main effect of a predictor that interacts means, if it means anything simple."""
    terms = reader.effects.get((predictor,), [])
    columns = reader.columns(terms).tolist()
    origin = origin_of(reader, [each for each in reader.effects if predictor in each and len(each) > 1], predictor)
    if not origin or not terms or predictor == reader.stand_in or not reader.is_readable(terms):
        return ""
    holds, is_an = (
        ("coefficient holds", "coefficient is an")
        if len(columns) == 1
        else ("coefficients hold", "coefficients are an")
    )
    if not origin.conditions:
        return f" Its own {is_an} average over the levels of {listed(origin.averaged)}."
    at_baseline = all(partner.coding for partner in reader.partners(predictor)) and not origin.averaged
    remark = (
        " (the baseline)" if at_baseline else " (outside the data)" if origin.outside and not origin.averaged else ""
    )
    return f" Its own {holds} only{origin.place}{remark}."


def at_zero(reader: Reader, predictor: Predictor) -> tuple[list[str], list[str]] | None:
    """What it means for all of a predictor's columns to be zero, and which of its inputs never come to that.

    None if they cannot all be zero at once, or not at any value that could be named.
    """
    builder = reader.schema.builder
    if reader.schema.codings.keys() & predictor.variables or any(row is not None for _, row in predictor.base_columns):
        return None
    nodes = [_as_written(reader, predictor, position) for position, _ in predictor.base_columns]
    if len(nodes) > 1 and not all(isinstance(node, Name) for node in nodes):
        return None
    conditions, outside = [], []
    for base_column, node in zip(predictor.base_columns, nodes, strict=True):
        if log := logarithm(node):
            name, value = log.of, "1"
        elif scaled := standardised(node):
            name, value = scaled, "at its mean"
        else:
            is_time = isinstance(node, Name) and builder.kinds.get(node.name) in ("date", "timestamp")
            name, value = name_of(unwrapped(node)), "1970-01-01" if is_time else "0"
        conditions.append(f"{name} is {value}")
        if (extent := reader.extent(base_column)) and not extent[0] <= 0 <= extent[1]:
            outside.append(name)
    return conditions, outside


def _as_written(reader: Reader, predictor: Predictor, position: int) -> Node:
    """An input before it was frozen, if it is one of the variables."""
    frozen, variables = reader.schema.inputs[position].node, reader.schema.specification.variables
    return next(
        (reader.fit.terms.variables[i].node for i in predictor.variables if variables[i].node == frozen), frozen
    )
