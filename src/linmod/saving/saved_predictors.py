"""What marginal means need of the fitted rows: the predictors' means and levels, their nesting and their frequencies.

A column's extremes are single rows' values and no mean needs them, so they are left out.
"""

from __future__ import annotations

import math

import numpy as np

from linmod.arrays import Floats, Integers
from linmod.data import FACTOR_KINDS, Factor
from linmod.design.schema import Schema
from linmod.fit import Fit
from linmod.inference.emmeans.cell_weights import CellWeights, cell_weights, crossed_factors
from linmod.inference.emmeans.nested_factors import Nesting, level_count, nesting
from linmod.inference.predictors.summaries import (
    FactorSummary,
    NumericSummary,
    PredictorSummaries,
    columns_in,
    has_summaries,
    summarise_predictors,
    summarised_columns,
)
from linmod.saving.damage import check_length, damage
from linmod.saving.format import SavedCells, SavedLevels, SavedNumbers, SavedPredictors


def describe_predictors(fit: Fit) -> SavedPredictors | None:
    """None if the fit has none, or if they would reveal text that the rest of the file does not."""
    if not has_summaries(fit):
        return None
    summaries = summarise_predictors(fit)
    factors = [each for each in summaries.columns.values() if isinstance(each, FactorSummary)]
    numbers = [each for each in summaries.columns.values() if isinstance(each, NumericSummary)]
    if not all(_levels_are_saved(fit.schema, each) for each in factors):
        return None
    nested = nesting(fit)
    return SavedPredictors(
        numbers=list(map(_describe_numbers, numbers)),
        factors=list(map(_describe_levels, factors)),
        mean_offset=summaries.mean_offset,
        nested_in=nested.parents,
        nested_cells=[_describe_cells(names, codes, np.empty(0)) for names, codes in nested.cells.items()],
        cell_weights=[_describe_cells(*each) for each in cell_weights(fit)],
    )


def restore_predictors(saved: SavedPredictors, fit: Fit) -> None:
    """Give the fit the results that would otherwise need its rows."""
    names = summarised_columns(fit)
    if sorted([each.name for each in saved.numbers] + [each.name for each in saved.factors]) != sorted(names):
        raise damage("predictors", "are not the model's columns")
    found = {each.name: _restore_numbers(each, fit.schema) for each in saved.numbers} | {
        each.name: _restore_levels(each, fit.schema) for each in saved.factors
    }
    summaries = PredictorSummaries({name: found[name] for name in names}, saved.mean_offset)
    summarise_predictors.seed(fit, summaries)
    cells = {each.columns: _restore_codes("predictors.nested_cells", each, summaries) for each in saved.nested_cells}
    tied = {name for columns in cells for name in columns}
    if not all({name, *outer} <= tied for name, outer in saved.nested_in.items()):
        raise damage("predictors.nested_in", "does not go with nested_cells")
    nesting.seed(fit, Nesting({name: saved.nested_in[name] for name in names if name in saved.nested_in}, cells))
    if [each.columns for each in saved.cell_weights] != crossed_factors(fit):
        raise damage("predictors.cell_weights", "are not those of the model's terms")
    cell_weights.seed(fit, [_restore_weights(each, summaries) for each in saved.cell_weights])


def _levels_are_saved(schema: Schema, factor: FactorSummary) -> bool:
    """Whether the model's own factors show all the levels, as they do not in `I(name == "Ada")`."""
    variables = schema.specification.variables
    codings = [
        (coding, columns)
        for index, coding in schema.codings.items()
        if factor.name in (columns := columns_in(variables[index].node, schema))
    ]
    if factor.kind in ("logical", "ordered") or any(
        len(columns) == 1 and len(coding.levels) == len(factor.levels) for coding, columns in codings
    ):
        return True
    shown = "\n".join(level for coding, _ in codings for level in coding.levels)
    return all(level in shown for level in factor.levels)


def _describe_numbers(column: NumericSummary) -> SavedNumbers:
    return SavedNumbers(
        name=column.name,
        mean=column.mean if math.isfinite(column.mean) else None,
        sd=column.sd if math.isfinite(column.sd) else None,
        two_values=(column.min, column.max) if column.two_valued else None,
        steps={label: tuple(steps.items()) for label, steps in column.steps.items()},
    )


def _restore_numbers(saved: SavedNumbers, schema: Schema) -> NumericSummary | FactorSummary:
    kind, (low, high) = schema.kinds[saved.name], saved.two_values or (math.nan, math.nan)
    if kind in FACTOR_KINDS:
        raise damage("predictors.numbers", f"has {saved.name}, which is a factor")
    mean, sd = (math.nan if each is None else each for each in (saved.mean, saved.sd))
    steps = {label: dict(steps) for label, steps in saved.steps.items()}
    return NumericSummary(saved.name, kind, mean, sd, low, high, saved.two_values is not None, steps)


def _describe_levels(column: FactorSummary) -> SavedLevels:
    values = column.values
    if not isinstance(values, Factor):
        return SavedLevels(column.name, column.levels, column.counts, tuple(values.tolist()), "number", (), False)
    # Only an order needs the levels that no fitted row has, which may be those of rows that were left out.
    declared = values.levels if values.order == "logical" or values.ordered else ()
    if values.order == "declared" and not declared:
        declared = tuple(values.levels[code] for code in np.sort(values.codes))
    return SavedLevels(column.name, column.levels, column.counts, None, values.order, declared, values.ordered)


def _restore_levels(saved: SavedLevels, schema: Schema) -> NumericSummary | FactorSummary:
    kind = schema.kinds[saved.name]
    check_length("predictors.factors.counts", len(saved.counts), len(saved.levels))
    if (saved.numbers is None) != (kind in FACTOR_KINDS) or not saved.levels:
        raise damage("predictors.factors", f"does not go with the column {saved.name}")
    if saved.numbers is not None:
        check_length("predictors.factors.numbers", len(saved.numbers), len(saved.levels))
        return FactorSummary(saved.name, kind, saved.levels, saved.counts, np.array(saved.numbers))
    dictionary = tuple(dict.fromkeys(saved.declared + saved.levels))
    codes = {level: code for code, level in enumerate(dictionary)}
    values = Factor(np.array([codes[level] for level in saved.levels]), dictionary, saved.order, saved.ordered)
    return FactorSummary(saved.name, kind, saved.levels, saved.counts, values)


def _describe_cells(columns: tuple[str, ...], codes: Integers, weights: Floats) -> SavedCells:
    return SavedCells(columns, tuple(map(tuple, codes.tolist())), tuple(weights.tolist()))


def _restore_codes(place: str, saved: SavedCells, summaries: PredictorSummaries) -> Integers:
    check_length(f"{place}.levels", len(saved.levels), max(len(saved.columns), 1), "rows")
    for name, codes in zip(saved.columns, saved.levels, strict=True):
        check_length(f"{place}.levels", len(codes), len(saved.levels[0]), "columns")
        if name not in summaries.columns or not codes or max(codes) >= level_count(summaries[name]):
            raise damage(f"{place}.levels", f"are not those of {name}")
    return np.array(saved.levels, np.intp)


def _restore_weights(saved: SavedCells, summaries: PredictorSummaries) -> CellWeights:
    codes = _restore_codes("predictors.cell_weights", saved, summaries)
    check_length("predictors.cell_weights.weights", len(saved.weights), codes.shape[1])
    return CellWeights(saved.columns, codes, np.array(saved.weights))
