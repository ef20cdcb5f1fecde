"""The arithmetic inside a formula's calls, and in weights, offsets and subsets.

A tree is checked against the kinds of the columns, frozen over all the rows, and then evaluated batch by batch.
"""

# Importing these fills the table of functions.
from linmod.expressions import arithmetic, factors, intervals, levels, logic, polynomials, splines, summaries  # noqa: F401
from linmod.expressions.labels import label_of, sort_levels
from linmod.expressions.quantiles import exact_quantiles
from linmod.expressions.scope import CONSTANTS, evaluate
from linmod.expressions.shapes import declare, declared_factors, monomial, raw_polynomial
from linmod.expressions.stages import check, domain_errors, freeze, needs_learning
from linmod.expressions.values import Matrix, Value, as_numbers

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
