"""Contrasts for factors that lie within others. The cross-products tell which cells have rows, so none is read."""

from __future__ import annotations

import math
from collections.abc import Mapping

import numpy as np

from linmod.arrays import Floats, Mask
from linmod.basis.subterms import Crossing
from linmod.basis.working_basis import plan_of
from linmod.design.contrasts import Coding, kronecker
from linmod.design.schema import Schema
from linmod.fit import Fit
from linmod.solver.double_double import rounded

_EMPTY_CELL = 1e-9  # the share of a level's weight that rounding can leave in an empty cell
_CANCELLED = 1e-13  # the share of a sum of squares that rounding can leave when its terms cancel


def level_families(fit: Fit) -> dict[int, list[int]]:
    """For each factor that lies within others, by its variable's index: the family of each level.

    A family is the levels that lie in the same levels of the outer factors, and is numbered by its first level.
    """
    if fit.rank == len(fit.names):  # one factor within another leaves columns aliased
        return {}
    gram, found = rounded(fit.solution.problem.gram), {}
    dummies = {index: each for index in fit.schema.codings if (each := _dummies(fit, [index])) is not None}
    for index, inner in dummies.items():
        parents = []
        for outer in (each for each in dummies.values() if each.shape[1] < inner.shape[1]):
            weights = inner.T @ gram @ outer
            if (weights.max(axis=1) >= (1 - _EMPTY_CELL) * weights.sum(axis=1)).all():
                parents.append(weights.argmax(axis=1).tolist())
        firsts: dict[tuple[int, ...], int] = {}
        families = [firsts.setdefault(key, level) for level, key in enumerate(zip(*parents, strict=True))]
        if len(firsts) < len(families):
            found[index] = families
    return found


def within_cells(fit: Fit, schema: Schema) -> Floats | None:
    """The change of `schema`'s columns that makes `a:b` in `a/b` sum to zero over the levels that each `a` holds.

    Contrasts over levels that some `a` lacks would span a part of `a` itself. The result is None if no `a` lacks any.
    """
    if fit.rank == len(fit.names):
        return None
    centring, change = plan_of(schema).centring, None
    for subterm in centring.subterms:
        if (block := _within_cells(fit, schema.codings, subterm.crossing)) is not None:
            if change is None:
                change = np.eye(len(centring.degrees))
            change[np.ix_(subterm.columns, subterm.columns)] = block
    return change


def _within_cells(fit: Fit, codings: Mapping[int, Coding], crossing: Crossing) -> Floats | None:
    """The part of `within_cells` for one subterm, whose factors with a dummy per level are the outer ones."""
    outer = [index for index, contrasts in crossing if not contrasts]
    held = {
        index: seen
        for index, contrasts in crossing
        if outer and contrasts and len(codings[index].suffixes) == len(codings[index].levels) - 1
        if (seen := _levels_held(fit, outer, index)) is not None and (seen.any(axis=-1) > seen.all(axis=-1)).any()
    }
    if not held:
        return None
    shape = [len(codings[index].suffixes if contrasts else codings[index].levels) for index, contrasts in crossing]
    columns = np.arange(math.prod(shape)).reshape(shape)
    block = np.zeros((columns.size, columns.size))
    for cell in np.ndindex(*(len(codings[index].levels) for index in outer)):
        levels = dict(zip(outer, cell, strict=True))
        own = columns[tuple(levels.get(index, slice(None)) for index, _ in crossing)].ravel()
        steps = [
            _contrasts_among(codings[index], held[index][cell]) if index in held else np.eye(width)
            for (index, contrasts), width in zip(crossing, shape, strict=True)
            if contrasts
        ]
        block[np.ix_(own, own)] = kronecker(steps)
    return block


def _levels_held(fit: Fit, outer: list[int], inner: int) -> Mask | None:
    """Whether each cell of the outer factors has rows at each level of the inner one, which is the last axis."""
    factors = sorted([*outer, inner])
    if (dummies := _dummies(fit, factors)) is None:
        return None
    problem = fit.solution.problem
    weights = (dummies * (rounded(problem.gram) @ dummies)).sum(axis=0)
    seen: Mask = weights > _CANCELLED * (problem.norms @ np.abs(dummies)) ** 2
    seen = seen.reshape([len(fit.schema.codings[index].levels) for index in factors])
    return seen.transpose([factors.index(index) for index in (*outer, inner)])


def _contrasts_among(coding: Coding, held: Mask) -> Floats:
    """Sums of the coding's contrasts that compare just the levels held, and then columns of zeros."""
    levels = np.flatnonzero(held)
    wanted = np.zeros(coding.matrix.shape)
    for column, level in enumerate(levels[1:]):
        wanted[[levels[0], level], column] = -1, 1
    return np.linalg.lstsq(coding.matrix, wanted)[0].astype(np.float64)


def _dummies(fit: Fit, factors: list[int]) -> Floats | None:
    """A dummy for each cell of some factors as a sum of the model's columns, if they span it."""
    if (entries := fit.basis.centring.express(tuple((index, False) for index in factors), ())) is None:
        return None
    dummies = np.zeros((len(fit.names) + 1, math.prod(len(fit.schema.codings[index].levels) for index in factors)))
    for rows, columns, values in entries:
        dummies[rows, columns] += rounded(values)
    return dummies
