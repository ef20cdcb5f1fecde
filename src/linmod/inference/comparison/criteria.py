"""Models side by side, with the criteria by which to choose among them. They need not be nested."""

from __future__ import annotations

import math
from collections.abc import Sequence

import numpy as np

from linmod.errors import LinmodError
from linmod.fit import Fit
from linmod.inference.comparison.comparability import require_comparable
from linmod.inference.summary import formula_text, glance
from linmod.printing import Table, format_numbers, framed
from linmod.printing.alignment import grid, printable
from linmod.printing.table_data import TableData
from linmod.printing.titles import TITLES
from linmod.printing.typesetting import (
    Alignment,
    ModelsAcross,
    Typeset,
    TypesetCell,
    heading_lines,
    number_cell,
    with_decimals,
)

# Each measure's column, with its printed name and decimals.
_MEASURES = {
    "df_residual": ("Residual DF", 0),
    "adj_r_squared": ("Adjusted R-squared", 4),
    "aic": ("AIC", 2),
    "aicc": ("AICc", 2),
    "bic": ("BIC", 2),
    "akaike_weight": ("Akaike weight", 3),
}
_DIGITS = 4


def side_by_side(fits: Sequence[Fit], names: Sequence[str] | None = None) -> Table:
    """A row for each model: its measures, then a column for each coefficient. It prints with the models across."""
    require_comparable(fits)
    labels = (
        [f"Model {number}" for number in range(1, len(fits) + 1)] if names is None else model_names(names, len(fits))
    )
    glances = [glance(fit) for fit in fits]
    measures = {name: np.concatenate([each[name] for each in glances]) for name in _MEASURES if name in glances[0]}
    aic = measures["aic"]
    likelihoods = np.exp((aic.min() - aic) / 2) if np.isfinite(aic).all() else np.full(len(fits), np.nan)
    measures["akaike_weight"] = likelihoods / likelihoods.sum()

    estimates = [dict(zip(fit.names, fit.coefficients.tolist(), strict=True)) for fit in fits]
    terms = list(dict.fromkeys(name for fit in fits for name in fit.names))
    values = np.column_stack(
        [*measures.values(), *([each.get(term, math.nan) for each in estimates] for term in terms)]
    )
    table = Table.from_matrix(values, [*measures, *terms], labels, labels="model")
    table.layout = _Layout()
    table.heading = "".join(f"{printable(label)}: {formula_text(f)}\n" for label, f in zip(labels, fits, strict=True))
    if len({fit.terms.intercept for fit in fits}) > 1:
        table.notes += ("Without an intercept, R-squared is measured from zero: do not compare it with the others.",)
    if any(fit.covariance.robust for fit in fits):
        table.notes += ("The criteria assume independent errors of equal variance, whatever the standard errors.",)
    return table


def model_names(names: Sequence[str], count: int) -> list[str]:
    """The user's names for `count` models, checked."""
    labels = list(names) if isinstance(names, list | tuple) else []
    if not all(isinstance(label, str) for label in labels) or not len(labels) == len(set(labels)) == count:
        raise LinmodError(f"names takes a list of {count} different names, one for each model.")
    return labels


class _Layout(ModelsAcross):
    """The coefficients, and below a rule the measures."""

    def __call__(self, table: TableData) -> str:
        measures = [(_MEASURES[name][0], cells) for name, cells in _measure_rows(table)]
        titles, cells = zip(*_coefficient_rows(table, _DIGITS), *measures, strict=True)
        lines = grid(titles, zip(table.row_names(), zip(*cells, strict=True), strict=True))
        lines.insert(len(lines) - len(_MEASURES), "---")
        return framed(table, [line.rstrip() for line in lines])

    def typeset(self, table: TableData, digits: int | None) -> Typeset:
        measures = [(TITLES[name], cells) for name, cells in _measure_rows(table)]
        sections = [
            [[TypesetCell(title), *map(number_cell, cells)] for title, cells in rows]
            for rows in (_coefficient_rows(table, digits or _DIGITS), measures)
        ]
        header = [TypesetCell(name) for name in ("", *table.row_names())]
        alignments: list[Alignment] = ["right"] * len(table)
        return Typeset(heading_lines(table), [header], sections, ["left", *alignments], table.notes, has_row_names=True)


def _coefficient_rows(table: TableData, digits: int) -> list[tuple[str, list[str]]]:
    return [
        (term, [cell.strip() for cell in format_numbers(table[term], digits, missing="")])
        for term in table.value_columns[len(_MEASURES) :]
    ]


def _measure_rows(table: TableData) -> list[tuple[str, list[str]]]:
    return [
        (name, [with_decimals(x, decimals) for x in table[name].tolist()]) for name, (_, decimals) in _MEASURES.items()
    ]
