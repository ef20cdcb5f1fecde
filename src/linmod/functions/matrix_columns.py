"""A matrix among the data, put together again from its columns."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import replace

import numpy as np

from linmod.formula.syntax import Call, Name, Node
from linmod.functions.evaluation import FUNCTIONS, Arguments, literals
from linmod.functions.values import Matrix, Value, as_numbers, is_labelled


def with_matrices(node: Node, matrices: Mapping[str, Mapping[str, str]]) -> Node:
    """The tree with a call in place of each name of a matrix. `matrices` has their columns, by suffix."""
    if isinstance(node, Call):
        return replace(node, arguments=tuple(with_matrices(each, matrices) for each in node.arguments))
    if not isinstance(node, Name) or node.name not in matrices:
        return node
    parts = matrices[node.name]
    return Call(".matrix", (literals(parts), *(Name(part, node.span) for part in parts.values())), (), node.span)


@FUNCTIONS.function(".matrix", "suffixes ...")
def _matrix(call: Arguments) -> Value:
    parts, suffixes = [call.single(part) for part in call.some_dots()], tuple(call.labels("suffixes"))
    if any(map(is_labelled, parts)) or len(suffixes) != len(parts):
        raise call.error("A matrix must hold only numbers. Give text and factors as columns of their own.")
    return Matrix(np.array([as_numbers(part) for part in parts]), suffixes)


@FUNCTIONS.function("rowSums", "x")
def _row_sums(call: Arguments) -> Value:
    value = call.numeric(call["x"])
    return np.asarray(value.values.sum(axis=0)) if isinstance(value, Matrix) else value
