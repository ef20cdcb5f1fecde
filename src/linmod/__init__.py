"""R's lm() for Python: the same numbers and printouts, more accurate, and fast at any size."""

import importlib
from typing import TYPE_CHECKING

from linmod.errors import DataError, FormulaError, LinmodError, LinmodWarning

__version__ = "0.2.0"

__all__ = [
    "Coefficients",
    "DataError",
    "FormulaError",
    "LinmodError",
    "LinmodWarning",
    "Model",
    "Models",
    "Summary",
    "Table",
    "anova",
    "compare",
    "datasets",
    "lm",
    "lm_by",
    "lm_many",
    "load",
    "read",
    "regression_table",
]

# Each name is imported on first use, so that `linmod --help` does not wait for NumPy, nor a dict's fit for Polars.
_HOMES = {
    **dict.fromkeys(("Model", "anova", "compare", "lm", "load", "regression_table"), "linmod.model"),
    **dict.fromkeys(("Coefficients", "Summary", "Table"), "linmod.printing"),
    **dict.fromkeys(("Models", "lm_by", "lm_many"), "linmod.groups"),
    "read": "linmod.data.files",
}

if TYPE_CHECKING:
    from linmod import datasets
    from linmod.data.files import read
    from linmod.groups import Models, lm_by, lm_many
    from linmod.model import Model, anova, compare, lm, load, regression_table
    from linmod.printing import Coefficients, Summary, Table
else:

    def __getattr__(name):
        if name == "datasets":
            return importlib.import_module("linmod.datasets")
        if name not in _HOMES:
            raise AttributeError(f"module 'linmod' has no attribute {name!r}")
        globals()[name] = value = getattr(importlib.import_module(_HOMES[name]), name)
        return value

    def __dir__():
        return [*__all__, "__version__"]
