"""Brown and Forsythe's form of Levene's test: an analysis of variance of the distances from each cell's median.

The distances are those of the weighted residuals. In a model of factors alone they equal those of the response, as in
car's `leveneTest`, and in any other they are free of what the covariates explain.
"""

from __future__ import annotations

import math
from functools import partial
from typing import Any

import numpy as np

from linmod.arrays import Floats, Integers
from linmod.errors import LinmodError
from linmod.fit import Fit
from linmod.fitting.rows import Rows
from linmod.inference.cell_medians import CellReader, cell_medians
from linmod.inference.distributions import f_p_value
from linmod.inference.row_groups import RowGroups, grouped_rows, observed
from linmod.printing import Table, anova_layout
from linmod.printing.phrases import counted, listed

_MOST_CELLS = 1_000_000
_LAYOUT = anova_layout({"df": "Df", "df_residual": "Res.Df", "statistic": "F value", "p_value": "Pr(>F)"})
_ALL_ALIKE = 1e-12  # the distances' sum of squares within cells, over their whole sum of squares


def _in_model_cells(rows: Rows) -> tuple[Integers, Floats]:
    cells = np.zeros(rows.frame.batch.rows, np.intp)
    for index, coding in rows.schema.codings.items():
        cells = cells * len(coding.levels) + rows.level_codes(index)
    return cells[kept := observed(rows)], rows.weighted_residuals()[kept]


def _in_groups(groups: RowGroups, rows: Rows) -> tuple[Integers, Floats]:
    return groups.codes(rows.frame.batch)[kept := observed(rows)], rows.weighted_residuals()[kept]


def _distance_sums(read: CellReader, medians: Floats, unit: float, rows: Rows) -> Floats:
    cells, residuals = read(rows)
    distances = np.abs(residuals - medians[cells]) / unit
    return np.array([np.bincount(cells, each, len(medians)) for each in (None, distances, distances**2)], float)


@np.errstate(all="ignore")
def levene(fit: Fit, by: Any = None) -> Table:
    read: CellReader
    if by is None:
        rows, codings = fit.rows("levene()"), fit.schema.codings.values()
        names, cells = [coding.label for coding in codings], math.prod(len(coding.levels) for coding in codings)
        read = _in_model_cells
    else:
        rows, groups = grouped_rows(fit, by, "levene()")
        names, cells, read = list(groups.levels), groups.size, partial(_in_groups, groups)
    if not names:
        raise LinmodError("Levene's test compares groups, and the model has no factor. Name a column with by=.")
    if cells > _MOST_CELLS:
        raise LinmodError(f"{listed(names)} make {cells:,} cells, which is too many. Choose some factors with by=.")
    medians = cell_medians(rows, read, cells, fit.nobs)
    sums = rows.reduce(partial(_distance_sums, read, medians, fit.covariance.sigma or 1.0))
    sizes, totals, squares = sums[:, sums[0] > 0]
    if len(sizes) < 2:
        raise LinmodError(f"Levene's test compares groups, and all the rows have the same {listed(names)}.")
    if sizes.max() < 3:
        raise LinmodError(
            f"No cell of {listed(names)} has more than two rows, and two are always equally far from their median. "
            "Choose fewer factors with by=."
        )
    fit.warn_if_perfect()
    df, df_residual, means = len(sizes) - 1, fit.nobs - len(sizes), totals / sizes
    between, within = sizes @ (means - totals.sum() / fit.nobs) ** 2, (squares - totals * means).sum()
    statistic = between / df / (within / df_residual) if within > _ALL_ALIKE * squares.sum() else math.nan

    residuals = "weighted residuals" if fit.specification.weights else "residuals"
    notes = [f"Compares the {residuals}' distances from their medians, in {len(sizes):,} cells of {listed(names)}."]
    if small := int(np.count_nonzero(sizes < 3)):
        notes.append(f"The test is unreliable, with fewer than three rows in {counted(small, 'cell')}.")
    if fit.covariance.robust:
        notes.append("The test assumes independent rows, whatever the model's standard errors.")
    p_value = f_p_value(statistic, df, df_residual)
    values = {"df": df, "statistic": statistic, "p_value": p_value, "df_residual": df_residual}
    columns = {name: [value] for name, value in values.items()}
    return Table(columns, layout=_LAYOUT, heading="Levene's test of equal variances (Brown-Forsythe)", notes=notes)
