"""The fit with absorbed effects: from the sums by level alone if that is accurate, and else from the within columns.

The cross-products within the effects are Z'Z less those of the effects that fit Z. That subtraction loses digits where
the effects explain most of a column, and the effects are themselves uncertain where their levels are barely connected.
A further pass then sums the columns less their effects. Its sums by level are the true residuals of the effects'
equations, so they both correct the effects and show when they have converged.
"""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import replace
from functools import partial
from itertools import chain
from typing import NamedTuple

import numpy as np

from linmod.arrays import Floats
from linmod.basis.within import Absorbed, LevelEffects, WithinBasis
from linmod.basis.working_basis import Basis
from linmod.blas import serial_blas
from linmod.data import Batch, Source
from linmod.data.parallel import map_ordered
from linmod.design.model_frame import split
from linmod.design.no_rows import no_rows_error
from linmod.errors import DataError
from linmod.fitting.absorbed.level_rows import LevelRows, Run, add_by_level, in_runs
from linmod.fitting.absorbed.level_sums import LevelSums, sum_by_level
from linmod.fitting.cross_products import CrossProducts
from linmod.fitting.estimation import Estimation, check_range, estimate, is_accepted, normal_equations
from linmod.fitting.repetition import repetition
from linmod.solver import accuracy
from linmod.solver.absorb.level_graph import find_singletons
from linmod.solver.absorb.system import Effects, LevelSystem, not_converged
from linmod.solver.double_double import rounded, two_sum
from linmod.solver.solution import solve

# The shares of a column's sum of squares that the effects may leave:
_LEAST_IN_FLOAT64 = 1e-4  # with less, they are taken off in double-double
_NOTHING_OF_PREDICTOR, _NOTHING_OF_RESPONSE = 1e-23, 1e-33  # with less, they explain the column, and no digit matters
# The effects have converged once a correction changes the within columns by under this share of their sums of squares.
# The cross-products are then right to the same share, and the correction is made for the residuals' sake.
_CONVERGED = 1e-17
_MOST_PASSES = 8
_MOST_UNIQUE = 0.5  # fractional values of which more than this share occur only once are no labels
_ROUNDINGS_IN_LEVEL_SUMS = 4  # a sum by level is added in sequence, so it is rounded more than a cross-product is


class _Moments(NamedTuple):
    """Of the working columns as they are, over some rows."""

    weight: float
    sums: Floats
    squares: Floats

    def plus(self, other: _Moments) -> _Moments:
        return _Moments(self.weight + other.weight, self.sums + other.sums, self.squares + other.squares)

    def about_means(self) -> tuple[float, Floats, Floats]:
        means = self.sums / self.weight
        return self.weight, means, np.maximum(self.squares - self.sums * means, 0.0)


@np.errstate(all="ignore")
def estimate_within(basis: Basis, source: Source) -> Estimation:
    """Fit a model that has absorbed effects."""
    sums = sum_by_level(basis, source)
    if not sums.cross_products.counts.observations:
        raise no_rows_error(basis.schema.builder, source)
    check_range(basis, sums.cross_products)
    _refuse_measurements(basis, sums)
    with serial_blas:
        system = LevelSystem(sums.weights, sums.pair_weights, sums.pair_counts, map_ordered)
        effects = system.solve(sums.sums, rounded(sums.cross_products.dense).diagonal())
        within = _within_basis(basis, sums, system, effects)
    if result := _from_sums(within, source, sums.cross_products, effects):
        return result
    del sums, effects
    within, cross_products = _refined(within, source, system)
    return estimate(within, source, cross_products)


def _refuse_measurements(basis: Basis, sums: LevelSums) -> None:
    """In R's ivreg, `y ~ x + w | z + w` lists instruments. Absorbing them would give an answer to another question."""
    terms = basis.schema.terms
    regressors = {term.label for term in terms.terms}
    for term, members, counts in zip(terms.absorbed, sums.levels.members, sums.counts, strict=True):
        variable = term.variables[0]
        is_measured = len(members) == 1 and sums.levels.variables[members[0]].has_fractions
        is_declared = variable.label.startswith(("factor(", "as.factor("))
        if is_measured and not is_declared and (variable.label in regressors or (counts == 1).mean() > _MOST_UNIQUE):
            raise variable.node.span.error(
                f"{variable.label} looks like a measurement, and after the | each of its values is a level with an "
                "effect of its own. linmod does not fit instrumental variables. To adjust for it, put it before the |; "
                f"to absorb it after all, write factor({variable.label})."
            )


def _within_basis(basis: Basis, sums: LevelSums, system: LevelSystem, effects: Effects) -> WithinBasis:
    """Rows alone in a level stay in the equations, where each is fitted exactly and changes no other level's effect."""
    alone, is_fitted = find_singletons(sums.counts, sums.pair_counts, sums.sums)
    labels, dropped = tuple(term.label for term in basis.schema.terms.absorbed), alone.shape[1]
    if not is_fitted[0].any():
        raise DataError(
            f"Every row is alone in a level of {' or '.join(labels)}, or becomes so once such rows are dropped, "
            "so nothing is left to compare. Absorb a factor whose levels have several rows."
        )
    # These hold for singletons with a weight of 1. Any others are found again from the rows.
    squares = rounded(sums.cross_products.dense).diagonal() - np.vecdot(alone, alone)
    moments = _Moments(float(sums.weights[0].sum()) - dropped, sums.sums[0].sum(axis=1) - alone.sum(axis=1), squares)
    counts = tuple(int(np.count_nonzero(each)) for each in is_fitted)
    rank = min(system.rank, sums.cross_products.counts.observations)  # a mere upper bound can exceed the rows
    absorbed = Absorbed(labels, counts, rank - dropped, system.rank_is_exact, dropped, *moments.about_means())
    parts = [system.parts[0, factor] for factor in range(1, len(labels))]
    leverages, probe = system.leverages(), system.null_probe()
    by_level = LevelEffects(sums.levels, is_fitted, leverages, effects.values, None, probe, parts)
    return WithinBasis.of(basis, absorbed, by_level)


def _from_sums(basis: WithinBasis, source: Source, totals: CrossProducts, effects: Effects) -> Estimation | None:
    """The fit from the first pass alone, if that is accurate."""
    counts, dropped, gram = totals.counts, basis.absorbed.singletons, rounded(totals.dense) - effects.explained
    cancelled = np.maximum(rounded(totals.dense).diagonal(), effects.sizes)
    if not effects.is_reliable or not (gram.diagonal() > _LEAST_IN_FLOAT64 * cancelled).all():
        return None
    if dropped and basis.schema.specification.weights:
        return None
    counts = counts._replace(observations=counts.observations - dropped)
    solution = solve(normal_equations(basis, CrossProducts(gram, [], counts)))
    errors = solution.error_estimate
    roundoff = errors.roundoff * _ROUNDINGS_IN_LEVEL_SUMS * (cancelled / gram.diagonal()).max()
    solution = replace(solution, error_estimate=errors._replace(roundoff=roundoff))
    if is_accepted(basis, solution) or is_accepted(
        basis, solution, accuracy.error_limit(solution, partial(repetition, basis, source))
    ):
        return Estimation(basis, solution, counts)
    return None


def _refined(basis: WithinBasis, source: Source, system: LevelSystem) -> tuple[WithinBasis, CrossProducts]:
    """The basis with effects that have converged, and the cross-products of its within columns."""
    for _ in range(_MOST_PASSES):
        effects = basis.effects
        assert effects is not None
        cross_products, moments, sums = _sum_within(basis, source)
        left, whole = rounded(cross_products.dense).diagonal(), moments.squares
        with serial_blas:
            step = system.solve(sums, left)
        nothing = whole * np.append(np.full(len(whole) - 1, _NOTHING_OF_PREDICTOR), _NOTHING_OF_RESPONSE)
        change = np.abs(step.explained.diagonal())
        matters, was_exact = left > nothing, effects.corrections is not None
        is_exact = was_exact or bool((matters & (left < _LEAST_IN_FLOAT64 * whole)).any())
        if effects.corrections is not None:
            step = step._replace(values=list(map(np.add, step.values, effects.corrections)))
        values, corrections = map(list, zip(*map(two_sum, effects.values, step.values), strict=True))
        weight, means, squares = moments.about_means()
        absorbed = replace(basis.absorbed, weight=weight, means=means, squares=squares)
        basis = replace(
            basis,
            absorbed=absorbed,
            effects=replace(effects, values=values, corrections=corrections if is_exact else None),
        )
        if is_exact == was_exact and (change <= _CONVERGED * left)[matters].all():
            return basis, cross_products
    raise not_converged()


def _sum_within(basis: WithinBasis, source: Source) -> tuple[CrossProducts, _Moments, list[Floats]]:
    """One pass: the within columns' cross-products, the moments before absorbing, and the within sums by level."""
    assert basis.effects is not None
    sums = [np.zeros_like(each) for each in basis.effects.values]
    total: tuple[CrossProducts, _Moments] | None = None

    def blocks() -> Iterator[Run]:
        nonlocal total
        for products, moments, rows in chain.from_iterable(source.map(partial(_batch_within, basis, source.remote))):
            total = (products, moments) if total is None else (total[0] + products, total[1].plus(moments))
            yield Run(list(map(np.asarray, rows.keys)), rows.values, None, None)

    for run in in_runs(blocks(), lambda: max(own.shape[1] for own in sums)):
        for own, codes in zip(sums, run.codes, strict=True):
            add_by_level(own, codes, list(run.values))
    assert total is not None
    return *total, sums


@np.errstate(all="ignore")
def _batch_within(basis: WithinBasis, is_remote: bool, batch: Batch) -> list[tuple[CrossProducts, _Moments, LevelRows]]:
    results = []
    for part in split(batch, basis.plan.block_rows):
        block = basis.block_with_effects(basis.schema.frame(part))
        columns, weights = rounded(block.dense), block.frame.used_weights()
        moments = _Moments(float(weights.sum()), columns @ weights, np.square(columns) @ weights)
        block = basis.less_effects(block)
        rows = LevelRows.of(block, block.effect_codes)
        sent = rows.collapsed() if is_remote else rows
        cross_products = CrossProducts.of(block, block.frame.weights)
        results.append((cross_products, moments, sent))
    return results
