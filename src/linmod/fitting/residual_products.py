"""The pass that refines a close fit: it sums the residuals r times each column, to stand in for the response's sums."""

from __future__ import annotations

import math
import operator
from collections.abc import Iterator
from dataclasses import replace
from functools import partial, reduce

import numpy as np

from linmod.arrays import Floats, Integers
from linmod.basis.block import Block
from linmod.basis.working_basis import Basis
from linmod.data import Batch, Source
from linmod.design.schema import Schema
from linmod.fitting.cross_products import Counts
from linmod.solver.double_double import DoubleDouble, Reals, rounded
from linmod.solver.problem import Problem
from linmod.solver.products import dot_in_runs, totals_by_cell
from linmod.solver.refinement import refinement_of, with_response
from linmod.solver.solution import Solution


def refined_problem(basis: Basis, source: Source, counts: Counts, solution: Solution) -> Problem:
    """The solution's problem again, from one pass over its residuals."""
    vector, screened = rounded(solution.residual_vector), counts.rows > counts.observations
    expanded = basis.cell_sums.expand(DoubleDouble(vector))
    sums = source.reduce(partial(_batch_sums, basis, screened, expanded), operator.add)
    products, (rss, noise) = basis.cell_sums.contract(sums[:-2]), sums[-2:]
    gram = rounded(solution.problem.gram).copy()
    gram[-1] = gram[:, -1] = np.append(products[:-1], rss)
    problem = basis.problem(with_response(gram, vector), counts.for_solver())
    return replace(problem, refinement=refinement_of(problem, vector, math.sqrt(rss + noise)))


@np.errstate(all="ignore")
def _batch_sums(basis: Basis, screened: bool, expanded: Reals, batch: Batch) -> Floats:
    # Unlike a loop, `map` lets go of each block before the next, which then takes the same memory.
    return reduce(operator.add, map(partial(_block_sums, basis, expanded), basis.blocks(batch, screened=screened)))


def _block_sums(basis: Basis, expanded: Reals, block: Block) -> Floats:
    """The weighted sums of r times each expanded column, of r², and of the squares of r's errors in roundoffs."""
    (residuals, rounding), frame, dense = basis.precise_times(block, expanded), block.frame, rounded(block.dense)
    weights = None if frame.weights is None else frame.used_weights()
    weighted = residuals if weights is None else residuals * weights
    by_cell = [
        totals_by_cell(block.cells(factors), size, [weighted * dense[row] if row else weighted])[0]
        for factors, row, _, size in block.cell_sums.indicators
    ]
    noise = rounding**2 * (len(residuals) if weights is None else weights.sum())
    return np.concatenate([dot_in_runs(dense, weighted), *by_cell, dot_in_runs(residuals[None], weighted), [noise]])


def marginal_orders(schema: Schema) -> Iterator[Integers]:
    """For each term that lies within others, the columns in the order that tests it: after all but those others."""
    terms = schema.terms.terms
    interactions = {place: set(term.variables) for place, term in enumerate(terms, 1) if len(term.variables) > 1}
    for place, term in enumerate(terms, 1):
        if containing := [other for other, variables in interactions.items() if variables > set(term.variables)]:
            turns = (schema.column_terms == place) + 2 * np.isin(schema.column_terms, containing)
            yield np.argsort(turns, kind="stable")
