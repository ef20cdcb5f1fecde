"""Whether a Polars query is known to give the same rows in the same order on every run.

Only scans, and steps that treat each row by itself, are. Any other query is copied once, which is always safe, and
one that is streamed is still held to its checksums.
"""

from __future__ import annotations

from typing import Any

import polars as pl

_ROW_BY_ROW_STEPS = frozenset(
    {"Scan", "DataFrameScan", "Cache", "Filter", "Select", "HStack", "SimpleProjection", "Slice"}
)
_OPERANDS = {
    "Column": (),
    "Literal": (),
    "Cast": ("expr",),
    "BinaryExpr": ("left", "right"),
    "Ternary": ("predicate", "truthy", "falsy"),
}
_FUNCTION_FAMILIES = frozenset({"BooleanFunction", "StringFunction", "TemporalFunction", "StructFunction"})
_FUNCTIONS = frozenset({
    "abs", "negate", "sign", "round", "floor", "ceil", "clip", "pow", "sqrt", "cbrt", "exp", "log", "log1p", "sin",
    "cos", "tan", "fused", "fill_null", "coalesce", "replace", "replace_strict", "to_physical", "dynamic_pred",
})  # fmt: skip


def repeats_its_rows(query: pl.LazyFrame) -> bool:
    try:
        return _step_repeats(query._ldf.visit())
    except (AttributeError, NotImplementedError):  # Polars shows its engines only some steps, and may rename them
        return False


def _step_repeats(plan: Any) -> bool:
    try:
        step, inputs = plan.view_current_node(), plan.get_inputs()
    except NotImplementedError as error:
        return str(error) == "ipc scan"  # the one scan of files that Polars names but does not show
    kind = type(step).__name__
    is_known = (
        kind in _ROW_BY_ROW_STEPS
        or (kind == "Union" and step.maintain_order)
        or (kind == "MapFunction" and step.function[0] in ("row_index", "rechunk", "unnest"))
    )
    if not is_known or not all(_is_row_by_row(plan, expression.node) for expression in plan.get_exprs()):
        return False
    for node in inputs:
        plan.set_node(node)
        if not _step_repeats(plan):
            return False
    return True


def _is_row_by_row(plan: Any, node: int) -> bool:
    expression = plan.view_expression(node)
    kind = type(expression).__name__
    if kind == "Function":
        name, operands = expression.function_data[0], expression.input
        is_known = name in _FUNCTIONS if isinstance(name, str) else type(name).__name__ in _FUNCTION_FAMILIES
    else:
        is_known, operands = kind in _OPERANDS, [getattr(expression, field) for field in _OPERANDS.get(kind, ())]
    return is_known and all(_is_row_by_row(plan, operand) for operand in operands)
