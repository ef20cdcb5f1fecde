"""The pass that refines a close fit: it sums the cross-products with the residuals in place of the response."""

from __future__ import annotations

import math
from collections.abc import Iterator
from dataclasses import replace
from functools import partial, reduce
from typing import NamedTuple

import numpy as np

from linmod.arrays import Floats, Integers
from linmod.basis.working_basis import Basis
from linmod.data import Batch, Source
from linmod.design.model_frame import ModelFrame
from linmod.design.schema import Schema
from linmod.fitting.cross_products import Counts, CrossProducts
from linmod.solver.double_double import DoubleDouble, Reals, rounded
from linmod.solver.problem import Problem
from linmod.solver.refinement import refinement_of, with_response


class _Sums(NamedTuple):
    cross_products: CrossProducts
    noise: float  # the weighted sum of the squares of the residuals' own errors, in roundoffs


def refined_problem(basis: Basis, source: Source, counts: Counts, residual_vector: Floats) -> Problem:
    """The problem again, from one pass that takes Z @ `residual_vector` off the response."""
    expanded, screened = basis.cell_sums.expand(DoubleDouble(residual_vector)), counts.rows > counts.observations
    sums, noise = source.reduce(partial(_batch_sums, basis, screened, expanded), _merge)
    gram = rounded(basis.working_gram(sums.dense, sums.by_cell))
    problem = basis.problem(with_response(gram, residual_vector), counts.for_solver())
    return replace(problem, refinement=refinement_of(problem, residual_vector, math.sqrt(gram[-1, -1] + noise)))


@np.errstate(all="ignore")
def _batch_sums(basis: Basis, screened: bool, expanded: Reals, batch: Batch) -> _Sums:
    parts = []
    for block in basis.blocks(batch, screened=screened):
        block.dense[-1], rounding = basis.precise_times(block, expanded)
        parts.append(_Sums(CrossProducts.of(block, block.frame.weights), _total_weight(block.frame) * rounding**2))
        del block  # so that the next block takes the same memory
    return reduce(_merge, parts)


def _total_weight(frame: ModelFrame) -> float:
    return frame.batch.rows if frame.weights is None else float(frame.used_weights().sum())


@np.errstate(all="ignore")
def _merge(left: _Sums, right: _Sums) -> _Sums:
    return _Sums(left.cross_products + right.cross_products, left.noise + right.noise)


def marginal_orders(schema: Schema) -> Iterator[Integers]:
    """For each term that lies within others, the columns in the order that tests it: after all but those others."""
    terms = schema.terms.terms
    interactions = {place: set(term.variables) for place, term in enumerate(terms, 1) if len(term.variables) > 1}
    for place, term in enumerate(terms, 1):
        if containing := [other for other, variables in interactions.items() if variables > set(term.variables)]:
            turns = (schema.column_terms == place) + 2 * np.isin(schema.column_terms, containing)
            yield np.argsort(turns, kind="stable")
