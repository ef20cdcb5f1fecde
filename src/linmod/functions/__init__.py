"""The arithmetic inside a formula's calls, and in weights, offsets and subsets.

A tree is checked against the kinds of the columns, frozen over all the rows, and then evaluated batch by batch.
"""

from linmod.data.labels import label_of

# Importing these fills the table of functions.
from linmod.functions import (
    arithmetic,  # noqa: F401
    column_statistics,  # noqa: F401
    cut,  # noqa: F401
    factors,  # noqa: F401
    inline_contrasts,  # noqa: F401
    levels,  # noqa: F401
    logic,  # noqa: F401
    matrix_columns,  # noqa: F401
    poly,  # noqa: F401
    splines,  # noqa: F401
)
from linmod.functions.collation import sort_levels
from linmod.functions.evaluation import CONSTANTS, evaluate
from linmod.functions.learning import check, domain_errors, freeze, needs_learning
from linmod.functions.quantiles import exact_quantiles
from linmod.functions.shapes import declare, declared_factors, monomial, raw_polynomial
from linmod.functions.values import Matrix, Value, as_numbers

__all__ = [
    "CONSTANTS",
    "Matrix",
    "Value",
    "as_numbers",
    "check",
    "declare",
    "declared_factors",
    "domain_errors",
    "evaluate",
    "exact_quantiles",
    "freeze",
    "label_of",
    "monomial",
    "needs_learning",
    "raw_polynomial",
    "sort_levels",
]
