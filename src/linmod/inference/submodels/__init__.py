"""Models related to a fit, solved from its cross-products wherever those span them.

This is the only part of `inference` that knows the working basis and the solver. The rest imports from here:

- another fit: `with_columns`, `with_terms`, `with_contrasts`, `with_specification`;
- an extra sum of squares: `added_by`, `added_in_turn`, `added_beyond`, `lost_if_zero`;
- the many models of a search: `Submodels`;
- how the columns depend on each other: `alias_multiples`, `dependences`, `log_inflation`, `level_families`.
"""

from linmod.inference.submodels.candidates import Submodels
from linmod.inference.submodels.columns import (
    added_by,
    added_in_turn,
    alias_multiples,
    column_means,
    dependences,
    lost_if_zero,
    with_columns,
)
from linmod.inference.submodels.extra_sum_of_squares import ExtraSumOfSquares
from linmod.inference.submodels.inflation import log_inflation
from linmod.inference.submodels.nested_contrasts import level_families
from linmod.inference.submodels.other_contrasts import with_contrasts
from linmod.inference.submodels.refitting import added_beyond, residual_rounding, with_specification, with_terms
from linmod.inference.submodels.submodel import SolvedSubmodel, Submodel, UpdatedSubmodel
from linmod.inference.submodels.term_keys import TermKey, extended, key_of, keyed, term_columns
from linmod.solver.accuracy import RANKING_LIMIT, UPDATE_LIMIT
from linmod.solver.updating import UpdateInDoubtError

__all__ = [
    "RANKING_LIMIT",
    "UPDATE_LIMIT",
    "ExtraSumOfSquares",
    "SolvedSubmodel",
    "Submodel",
    "Submodels",
    "TermKey",
    "UpdateInDoubtError",
    "UpdatedSubmodel",
    "added_beyond",
    "added_by",
    "added_in_turn",
    "alias_multiples",
    "column_means",
    "dependences",
    "extended",
    "key_of",
    "keyed",
    "level_families",
    "log_inflation",
    "lost_if_zero",
    "residual_rounding",
    "term_columns",
    "with_columns",
    "with_contrasts",
    "with_specification",
    "with_terms",
]
