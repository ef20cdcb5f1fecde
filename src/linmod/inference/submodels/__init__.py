"""Models related to a fit, solved from its cross-products wherever those span them.

This is the only part of `inference` that knows the working basis and the solver. The rest imports from here.
"""

from linmod.inference.submodels.columns import added_by, added_in_turn, dependences, lost_if_zero, with_columns
from linmod.inference.submodels.extra_sum_of_squares import ExtraSumOfSquares
from linmod.inference.submodels.refitting import with_specification

__all__ = [
    "ExtraSumOfSquares",
    "added_by",
    "added_in_turn",
    "dependences",
    "lost_if_zero",
    "with_columns",
    "with_specification",
]
