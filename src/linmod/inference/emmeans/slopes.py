"""The slope of a numeric predictor in each cell of the reference grid, as `emtrends` defines it."""

from __future__ import annotations

from typing import Any

import numpy as np

from linmod.design.specification import names_variable
from linmod.design.variables import Numeric
from linmod.errors import LinmodError
from linmod.fit import Fit
from linmod.formula import Name
from linmod.inference.coefficients import t_columns
from linmod.inference.emmeans import notes
from linmod.inference.emmeans.margins import Direction, Margins
from linmod.inference.emmeans.tabulation import Display, Result, result
from linmod.inference.predictors.summaries import NumericSummary, columns_in


@np.errstate(all="ignore")
def slopes(
    fit: Fit, variable: str, by: Any = None, level: float = 0.95, at: Any = None, *, weights: str = "equal"
) -> Result:
    margins = Margins(fit, "slopes()", None, by, at, weights)
    direction = direction_of(margins, variable)
    columns = t_columns(*margins.cells(direction).estimates_and_errors(), fit.covariance.df, level)
    said = notes.setting(margins) + notes.model_scale(margins) + slope_notes(margins, direction)
    display = Display(f"Slope of {fit.terms.response.label} on {variable}", level, len(margins.by), 0.0)
    return result(fit, display, {}, {name: margins.grid.labels(name) for name in margins.by}, columns, said)


def slope_notes(margins: Margins, direction: Direction) -> list[str]:
    fit = margins.fit
    column = direction.column or columns_in(fit.schema.inputs[direction.input or 0].node, fit.schema)[0]
    said = notes.varying_slope(margins, column, can_curve=direction.column is not None)
    if any(direction.column in columns_in(offset.node, fit.schema) for offset in fit.specification.offsets):
        said.append(f"The slopes leave out the offset, which also changes with {direction.column}.")
    return said


def direction_of(margins: Margins, variable: str) -> Direction:
    """What a user means by the slope of `variable`."""
    schema = margins.fit.schema
    inputs = [each.node for each in schema.inputs]
    in_terms = {index for term in schema.terms.terms for index in term.variables}
    numeric = {index: schema.specification.variables[index] for index in in_terms - schema.codings.keys()}

    def is_one_column(index: int) -> bool:
        return isinstance(made := schema.variables[index], Numeric) and len(made.monomials) == 1

    for index, each in numeric.items():
        if isinstance(variable, str) and names_variable(variable, each) and not isinstance(each.node, Name):
            columns = {*columns_in(each.node, schema)}
            shared = sum(not columns.isdisjoint(columns_in(other.node, schema)) for other in numeric.values()) > 1
            if each.node in inputs and not shared and is_one_column(index):
                return Direction(None, inputs.index(each.node))
    name = margins.column(variable)
    described = margins.described[name]
    if name not in margins.in_terms:
        raise LinmodError(f"{name} is only in the offset, so the model estimates no slope for it.")
    if not isinstance(described, NumericSummary) or not any(
        name in columns_in(v.node, schema) for v in numeric.values()
    ):
        raise LinmodError(
            f"{name} is a factor in the model, so it has no slope. Use emmeans('{name}') or pairs('{name}')."
        )
    return Direction(name, None, described.span or abs(described.mean) or 1.0)
