"""Variables such as `scale(x)` and `poly(x, 2)` in a frame of many groups, each of which learns from its own rows."""

from __future__ import annotations

from itertools import pairwise

import numpy as np

from linmod.arrays import Floats, Integers, Mask
from linmod.data.memory import MemorySource, cut
from linmod.design.model_frame import FrameBuilder, ModelFrame
from linmod.design.specification import Specification
from linmod.design.variables import Numeric, inputs_of
from linmod.errors import LinmodError
from linmod.formula import Node, names_in
from linmod.functions import Matrix, Value, as_numbers, evaluate, freeze, needs_learning


def can_relearn(specification: Specification, builder: FrameBuilder) -> bool:
    """Whether all that learns is a numeric variable which is an input of its own, so that only values vary by group."""
    if not specification.learns:
        return True
    learners = sum(needs_learning(each.node) for each in specification.expressions())
    shared = [position for variable in builder.variables for position in set(inputs_of(variable))]
    inputs = _learned_inputs(specification, builder)
    return len(inputs) == learners and all(shared.count(position) == 1 for position in inputs)


def relearn(specification: Specification, builder: FrameBuilder, frame: ModelFrame, bounds: Integers) -> Mask:
    """Replace what `builder` learned from all the groups, and tell for which groups that succeeded."""
    succeeded = np.ones(len(bounds) - 1, bool)
    for position, node in _learned_inputs(specification, builder).items() if specification.learns else ():
        pooled = frame.inputs[position]
        values = _numbers(pooled).copy()
        kinds = {name.name: builder.kinds[name.name] for name in names_in(node) if name.name in builder.kinds}
        for group, (start, stop) in enumerate(pairwise(bounds.tolist())):
            rows = slice(start, stop)
            source = MemorySource({name: cut(frame.batch.columns[name], rows) for name in kinds}, kinds, stop - start)
            try:
                own = _numbers(evaluate(freeze([node], source)[0], source.batch(0, source.rows)))
            except LinmodError:
                own = np.empty(0)
            if np.array_equal(np.isfinite(own), np.isfinite(values[..., rows])):  # so it has the same columns and rows
                values[..., rows] = own
            else:
                succeeded[group] = False
        frame.inputs[position] = Matrix(values, pooled.suffixes) if isinstance(pooled, Matrix) else values
    return succeeded


def _learned_inputs(specification: Specification, builder: FrameBuilder) -> dict[int, Node]:
    """The position of each input that is a whole variable which learns, with the variable's tree as it was written."""
    positions = {each.node: position for position, each in enumerate(builder.inputs)}
    variables = zip(specification.variables, builder.specification.variables, builder.variables, strict=True)
    return {
        positions[learned.node]: written.node
        for written, learned, kind in variables
        if needs_learning(written.node) and isinstance(kind, Numeric) and learned.node in positions
    }


def _numbers(value: Value) -> Floats:
    return value.values if isinstance(value, Matrix) else as_numbers(value)
