"""Where the intercept holds by itself: the place at which all the other columns are zero."""

from __future__ import annotations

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
    outside: list[str]  # the values that the data never comes to

    @property
    def place(self) -> str:
        many = len(self.conditions) > _MOST_CONDITIONS
        where = "every number in the model is 0 and any factor is at its baseline" if many else listed(self.conditions)
        averaged = f", averaged equally over the levels of {listed(self.averaged)}" if self.averaged else ""
        return (where and f" where {where}") + averaged


def origin_of(reader: Reader) -> Origin | None:
    """None if there is no such place to name."""
    origin = Origin([], [], [])
    of_factors = [effect for effect in reader.effects if all(each.coding for each in effect)]
    if not all(any(reader.coded[term]) for term in reader.terms_of(of_factors)):
        return None
    for predictor in reader.predictors:
        if predictor.coding is None:
            if (found := _at_zero(reader, predictor)) is None:
                return None
            origin.conditions.extend(found[0])
            origin.outside.extend(found[1])
        elif any(predictor in effect for effect in of_factors):
            if predictor.coding.contrast == "treatment":
                origin.conditions.append(f"{predictor.name} is {predictor.coding.levels[0]}")
            elif np.allclose(predictor.coding.matrix.sum(axis=0), 0, atol=1e-12):
                origin.averaged.append(predictor.name)
            else:
                return None
    if reader.schema.specification.offsets:
        origin.conditions.append("the offset is 0")
    return origin


def _at_zero(reader: Reader, predictor: Predictor) -> tuple[list[str], list[str]] | None:
    """What it means for all of a predictor's columns to be zero, and which of its inputs never come to that.

    None if they cannot all be zero at once, or not at a value that can be named and compared with the data.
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
        if (extent := reader.extent(base_column)) is None:
            return None
        if not extent[0] <= 0 <= extent[1]:
            outside.append(f"{name} at {value}")
    return conditions, outside


def _as_written(reader: Reader, predictor: Predictor, position: int) -> Node:
    """An input before it was frozen, if it is one of the variables."""
    frozen, variables = reader.schema.inputs[position].node, reader.schema.specification.variables
    return next(
        (reader.fit.terms.variables[i].node for i in predictor.variables if variables[i].node == frozen), frozen
    )
