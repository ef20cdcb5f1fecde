"""`lm`, which fits a model."""

from __future__ import annotations

from typing import Any, Unpack

from linmod.data import open_data
from linmod.data.row_labels import check_row_labels
from linmod.design.specification import check_order
from linmod.fit import fit_model
from linmod.model.fitted_model import Model
from linmod.options import FitOptions, check_options, spells_out_options


@spells_out_options
def lm(formula: str, data: Any, **options: Unpack[FitOptions]) -> Model:
    """Fit a linear model by least squares, as R's `lm` does.

    Args:
        formula: In R's notation, such as `"abundance ~ WatrCont * Topo"`.
        data: A path, glob or folder; a Polars, pandas, Arrow, DuckDB, Dask or Spark frame; or a dict of columns.

    Keyword Args:
        weights: Precision weights: an expression such as `"1 / disp"`, or an array.
        frequency: Counts, as a column, an expression or an array. Every result is that of each row repeated so often.
        subset: The rows to use: a condition such as `'Species != "setosa"'`, or an array of booleans.
        offset: A term whose coefficient is fixed at 1: an expression or an array.
        levels: Columns to treat as factors, each with its levels in order: `{"Shrub": ["None", "Few", "Many"]}`.
        ordered: The same for ordered factors, which get polynomial contrasts.
        baseline: The level that the others are compared with: `{"Topo": "Hummock"}`.
        contrasts: For each factor, `"treatment"`, `"sum"`, `"helmert"`, `"poly"` or a matrix with a row per level.
            A dict of name to weights, or a frame, also names the coefficients.
        se: `"classical"` (the default), `"HC0"` to `"HC3"` for errors that are robust to unequal variances, or `"HAC"`
            for Newey-West errors, which also allow for correlation over time.
        cluster: A column whose groups may be correlated within, or a list of such. Gives CR1 errors, with t on one
            DF less than the fewest clusters.
        time: For `"HAC"`, the column that orders the rows. Rows at one time are summed, which gives Driscoll and
            Kraay's errors for a panel. The default is the order of the data.
        lags: For `"HAC"`, how many periods apart errors may be correlated. The default grows with the periods.
        tol: A column is aliased if the earlier ones leave less than this share of it. The default is 1e-7.
        env: Values and functions that the formula and the options may name: `{"k": 3, "f": my_function}`. A function
            is given batches of NumPy columns, and must treat each row alone.

    Returns:
        The fitted model.

    Raises:
        LinmodError: If the formula, the data or an option is at fault. The message says what to do.

    Examples:
        >>> lm("abundance ~ WatrCont + Topo", "mites.csv")
        Call:
        lm(formula = abundance ~ WatrCont + Topo, data = "mites.csv")
        Coefficients:
        (Intercept)     WatrCont  TopoHummock
          12.591663     0.005975   -12.428981
    """
    check_order(formula, data)
    checked = check_options(options)
    dataset = open_data(data)
    if checked.arrays:
        check_row_labels(dataset.row_labels(), checked.arrays)
    return Model(fit_model(formula, dataset, checked))
