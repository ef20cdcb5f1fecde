"""For the rule in `solver.rank`: how much of each working column's variation could be only rounding.

R drops a column if the earlier ones leave less than `tol` of its uncentred norm, and so it loses timestamps and
`year^3`. linmod keeps such a column if what is left of it is more than rounding could make. `value_grids` finds that
limit for one value of each base column; here the limits become norms of working columns.
"""

from __future__ import annotations

import math
from dataclasses import replace
from typing import TYPE_CHECKING

import numpy as np

from linmod.arrays import Floats
from linmod.basis.subterms import Subterm
from linmod.basis.value_grids import ValueGrid as ValueGrid
from linmod.basis.value_grids import read_grids, stored_kind
from linmod.data import Source
from linmod.formula import names_in
from linmod.solver.double_double import rounded
from linmod.solver.problem import Evidence, Problem

if TYPE_CHECKING:
    from linmod.basis.working_basis import Basis

_NEARLY_CONSTANT = 1e-4  # the range of the values, over their size


def find_grids(basis: Basis, source: Source) -> list[ValueGrid]:
    """A grid for each base column but the responses, from one pass over the rows."""
    return read_grids(basis.schema.builder, basis.predictor_base_columns, source, basis.plan.block_rows)


def with_evidence(problem: Problem, basis: Basis) -> Problem:
    """The problem, with what the grids of the basis imply for each working column."""
    if basis.is_format_1:
        noise = _stored_precision(basis) * problem.norm_bounds
        return replace(problem, evidence=Evidence(noise, noise, is_format_1=True))
    if basis.grids is None:
        return problem
    centring = basis.centring
    grids = {
        centring.base_columns[position]: ValueGrid(*(basis.scale(position) * value for value in grid))
        for position, grid in enumerate(basis.grids, basis.responses)
    }
    centres = dict(zip(centring.base_columns, basis.centres, strict=True))
    least, noise = np.zeros((2, len(problem.norms)))
    for subterm, centred in zip(centring.subterms[: -basis.responses], centring.centred, strict=False):
        multiplicands = [(grids[each], centres[each] if each in centred else 0.0) for each in subterm.multiplicands()]
        sizes = _crossing_norms(problem, basis, subterm)
        if len(multiplicands) == 1:
            grid, _ = multiplicands[0]
            least[subterm.columns], noise[subterm.columns] = sizes * grid.least, sizes * grid.noise
        elif multiplicands:
            least[subterm.columns] = sizes * _least_in_product(multiplicands)
    return replace(problem, evidence=Evidence(least, noise))


def _least_in_product(multiplicands: list[tuple[ValueGrid, float]]) -> float:
    """How far the least real variation in one multiplicand can move the product. Each is a grid and a centre."""
    reaches = [max(abs(grid.low - centre), abs(grid.high - centre)) for grid, centre in multiplicands]
    moves = [_least_as_multiplicand(grid) for grid, _ in multiplicands]
    return max(move * math.prod(reaches[:i] + reaches[i + 1 :]) for i, move in enumerate(moves))


def _least_as_multiplicand(grid: ValueGrid) -> float:
    """Only a nearly constant variable may be all rounding. Any other passes no more than its noise to a product."""
    is_nearly_constant = grid.high - grid.low < _NEARLY_CONSTANT * max(-grid.low, grid.high)
    return grid.least if is_nearly_constant else min(grid.least, grid.noise)


def _crossing_norms(problem: Problem, basis: Basis, subterm: Subterm) -> Floats:
    """Roughly the norms that the subterm's columns would have if its numeric part were 1."""
    if (entries := basis.centring.express(subterm.crossing, ())) is None:
        return np.full(
            len(subterm.columns), math.sqrt(problem.observations.summed * problem.observations.typical_weight)
        )
    squares = np.zeros(len(subterm.columns))
    for rows, columns, values in entries:
        np.add.at(squares, columns, np.square(problem.norms[rows] * rounded(values)))
    return np.sqrt(squares)


def _stored_precision(basis: Basis) -> Floats:
    """The relative precision that format 1 assumed for each column of degree one."""
    builder, centring = basis.schema.builder, basis.centring
    precision = np.zeros(len(centring.degrees))
    for subterm in centring.subterms[: -basis.responses]:
        if len(multiplicands := subterm.multiplicands()) != 1:
            continue
        position, _ = base_column = multiplicands[0]
        if stored_kind(builder, base_column) not in ("integer", "date"):
            names = names_in(builder.inputs[position].node)
            is_single = any(builder.kinds.get(name.name) == "float32" for name in names)
            precision[subterm.columns] = np.finfo(np.float32 if is_single else np.float64).eps
    return precision
