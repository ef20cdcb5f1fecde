"""For the rule in `solver.rank`: how much of each working column's variation could be only rounding.

R drops a column if the earlier ones leave less than `tol` of its uncentred norm, and so it loses timestamps and
`year^3`. linmod keeps such a column if what is left of it is more than rounding could make. `value_grids` finds that
limit for one value of each base column; here the limits become norms of working columns.
"""

from __future__ import annotations

import math
from collections.abc import Mapping

import numpy as np

from linmod.arrays import Floats
from linmod.basis.centring import Centring
from linmod.basis.subterms import Subterm, is_response
from linmod.basis.value_grids import ValueGrid, stored_kind
from linmod.design.model_frame import FrameBuilder
from linmod.design.variables import BaseColumn
from linmod.formula import names_in
from linmod.solver.double_double import rounded
from linmod.solver.problem import Problem, RoundingEvidence

_NEARLY_CONSTANT = 1e-4  # the range of the values, over their size


def evidence_from_grids(
    problem: Problem, centring: Centring, grids: Mapping[BaseColumn, ValueGrid], centres: Mapping[BaseColumn, float]
) -> RoundingEvidence:
    """`grids` has one for each base column but the responses. They and the `centres` are in scaled units."""
    least, noise = np.zeros((2, len(problem.norms)))
    for subterm, centred in zip(centring.subterms, centring.centred, strict=True):
        base_columns = subterm.multiplicands()
        if not base_columns or is_response(base_columns[0]):
            continue
        sizes = _crossing_norms(problem, centring, subterm)
        if len(base_columns) == 1:
            grid = grids[base_columns[0]]
            least[subterm.columns], noise[subterm.columns] = sizes * grid.least, sizes * grid.noise
        else:
            multiplicands = [(grids[each], centres[each] if each in centred else 0.0) for each in base_columns]
            least[subterm.columns] = sizes * _least_in_product(multiplicands)
    return RoundingEvidence(least, noise)


def _least_in_product(multiplicands: list[tuple[ValueGrid, float]]) -> float:
    """How far the least real variation in one multiplicand can move the product. Each is a grid and a centre."""
    reaches = [max(abs(grid.low - centre), abs(grid.high - centre)) for grid, centre in multiplicands]
    moves = [_least_as_multiplicand(grid) for grid, _ in multiplicands]
    return max(move * math.prod(reaches[:i] + reaches[i + 1 :]) for i, move in enumerate(moves))


def _least_as_multiplicand(grid: ValueGrid) -> float:
    """Only a nearly constant variable may be all rounding. Any other passes no more than its noise to a product."""
    is_nearly_constant = grid.high - grid.low < _NEARLY_CONSTANT * max(-grid.low, grid.high)
    return grid.least if is_nearly_constant else min(grid.least, grid.noise)


def _crossing_norms(problem: Problem, centring: Centring, subterm: Subterm) -> Floats:
    """Roughly the norms that the subterm's columns would have if its numeric part were 1."""
    if (entries := centring.express(subterm.crossing, ())) is None:
        observations = problem.observations
        return np.full(len(subterm.columns), math.sqrt(observations.summed * observations.typical_weight))
    squares = np.zeros(len(subterm.columns))
    for rows, columns, values in entries:
        np.add.at(squares, columns, np.square(problem.norms[rows] * rounded(values)))
    return np.sqrt(squares)


def format_1_evidence(problem: Problem, centring: Centring, builder: FrameBuilder) -> RoundingEvidence:
    """Models saved in format 1 assumed that each column of degree one is rounded in the last digit of its type."""
    precision = np.zeros(len(centring.degrees))
    for subterm in centring.subterms:
        base_columns = subterm.multiplicands()
        if len(base_columns) != 1 or is_response(base_columns[0]):
            continue
        if stored_kind(builder, base_columns[0]) not in ("integer", "date"):
            position, _ = base_columns[0]
            names = names_in(builder.inputs[position].node)
            is_single = any(builder.kinds.get(name.name) == "float32" for name in names)
            precision[subterm.columns] = np.finfo(np.float32 if is_single else np.float64).eps
    noise = precision * problem.norm_bounds
    return RoundingEvidence(noise, noise, is_format_1=True)
