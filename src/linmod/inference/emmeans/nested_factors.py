"""Which factors lie within others, as plots lie within sites, and which of their combinations exist."""

from __future__ import annotations

import itertools
import math
from collections.abc import Mapping
from functools import partial
from typing import NamedTuple, TypeAlias

import numpy as np

from linmod.arrays import Floats, Integers, Mask
from linmod.basis.subterms import Crossing
from linmod.basis.working_basis import plan_of
from linmod.data import Column
from linmod.design.contrasts import Coding, kronecker
from linmod.design.schema import Schema
from linmod.fit import Fit
from linmod.fitting.rows import Rows
from linmod.functions.factors import as_factor
from linmod.inference.caching import once_per_fit
from linmod.inference.predictors.summaries import FactorSummary, NumericSummary, columns_in, summarise_predictors
from linmod.solver.double_double import rounded

_EMPTY_CELL = 1e-9  # the share of a level's weight that rounding can leave in an empty cell
_CANCELLED = 1e-13  # the share of a sum of squares that rounding can leave when its terms cancel

_Columns: TypeAlias = tuple[str, ...]
_Profiles: TypeAlias = Mapping[str, FactorSummary | NumericSummary]


class Nesting(NamedTuple):
    parents: dict[str, _Columns]  # all the factors that each nested one lies within
    cells: dict[_Columns, Integers]  # the combinations of levels that were seen, with a row for each of the columns


def level_count(column: FactorSummary | NumericSummary) -> int:
    """A covariate with just two values counts as a factor."""
    return len(column.levels) if isinstance(column, FactorSummary) else 2 * column.two_valued


def term_sources(fit: Fit) -> list[_Columns]:
    """The data's columns behind each term."""
    sources = [columns_in(variable.node, fit.schema) for variable in fit.schema.specification.variables]
    return [
        tuple(dict.fromkeys(name for index in term.variables for name in sources[index])) for term in fit.terms.terms
    ]


@once_per_fit
def nesting(fit: Fit) -> Nesting:
    """A factor is nested if each of its levels meets one level of another, or if the formula says so, as `a/b` does."""
    sources = term_sources(fit)
    in_terms = {name for names in sources for name in names}
    factors = {
        name: each
        for name, each in summarise_predictors(fit).columns.items()
        if name in in_terms and level_count(each) > 1
    }
    alone = {names[0] for names in sources if len(names) == 1}
    # One factor within another, each with a term of its own, would have left columns aliased.
    if len(factors) < 2 or (factors.keys() <= alone and fit.rank == len(fit.names)):
        return Nesting({}, {})

    crossings = [crossed for names in sources if len(crossed := factors.keys() & names) > 1]
    always_with = {
        name: set.intersection(*found) - {name}
        for name in factors
        if name not in alone and (found := [crossed for crossed in crossings if name in crossed])
    }
    families = {
        name: (name, *outer)
        for name, others in always_with.items()
        if (outer := [other for other in factors if other in others and name not in always_with.get(other, ())])
    }
    pairs = list(itertools.combinations(factors, 2))
    wanted = list(dict.fromkeys([*pairs, *families.values()]))
    seen = fit.scanner("Finding nested factors").reduce(partial(_cells_in, factors, wanted), _merge)
    cells = {
        names: np.array(np.unravel_index(each, _shape(factors, names)))
        for names, each in zip(wanted, seen, strict=True)
    }

    parents: dict[str, set[str]] = {name: set() for name in factors}
    kept: dict[_Columns, Integers] = {}
    for pair in pairs:
        for inner, other in (pair, pair[::-1]):
            if cells[pair].shape[1] == len(np.unique(cells[pair][pair.index(inner)])):
                _nest(parents, inner, other)
                kept[pair] = cells[pair]
                break
    for name, family in families.items():
        for other in family[1:]:
            _nest(parents, name, other)
        kept[family] = cells[family]
    return Nesting(
        {name: tuple(filter(within.__contains__, factors)) for name, within in parents.items() if within}, kept
    )


def _nest(parents: dict[str, set[str]], inner: str, outer: str) -> None:
    """Keeps `parents` free of cycles, and complete with the parents' parents."""
    if inner not in parents[outer]:
        for name, within in parents.items():
            if name == inner or inner in within:
                within |= {outer, *parents[outer]}


def level_families(fit: Fit) -> dict[int, list[int]]:
    """For each factor that lies within others, by its variable's index: each level's first sibling.

    This reads the cross-products, so it needs no rows.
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

    Contrasts over levels that some `a` lacks would span a part of `a` itself. None if nothing is lacking.
    """
    if fit.rank == len(fit.names):
        return None
    change = identity = np.eye(len(plan_of(schema).centring.degrees))
    for subterm in plan_of(schema).centring.subterms:
        if (block := _within_cells(fit, schema.codings, subterm.crossing)) is not None:
            change = change.copy() if change is identity else change
            change[np.ix_(subterm.columns, subterm.columns)] = block
    return None if change is identity else change


def _within_cells(fit: Fit, codings: Mapping[int, Coding], crossing: Crossing) -> Floats | None:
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
        dummies[rows, columns] += values
    return dummies


def _shape(factors: _Profiles, names: _Columns) -> list[int]:
    return [level_count(factors[name]) for name in names]


def _codes(described: FactorSummary | NumericSummary, column: Column) -> Integers:
    if isinstance(described, FactorSummary):
        return Coding(described.name, described.levels, "treatment").codes(as_factor(column, described.kind))
    return np.select([column == described.min, column == described.max], [0, 1], -1)


def _cells_in(factors: _Profiles, wanted: list[_Columns], rows: Rows) -> list[Integers]:
    codes = {name: _codes(described, rows.frame.batch.columns[name]) for name, described in factors.items()}
    present = np.logical_and.reduce([each >= 0 for each in codes.values()])
    used = present if rows.frame.used is None else present & rows.frame.used
    codes = {name: each[used] for name, each in codes.items()}
    return [
        np.unique(np.ravel_multi_index([codes[name] for name in names], _shape(factors, names))) for names in wanted
    ]


def _merge(left: list[Integers], right: list[Integers]) -> list[Integers]:
    return list(map(np.union1d, left, right))
