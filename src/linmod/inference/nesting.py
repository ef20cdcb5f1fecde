"""Which factors lie within others, as plots lie within sites, and which of their combinations exist."""

from __future__ import annotations

import itertools
from collections.abc import Mapping
from functools import partial
from typing import NamedTuple, TypeAlias

import numpy as np

from linmod.arrays import Floats, Integers
from linmod.design.coding import Coding
from linmod.expressions.factors import as_factor
from linmod.fitting.fit import Fit
from linmod.fitting.rows import Rows
from linmod.inference.caching import once_per_fit
from linmod.inference.profile import FactorProfile, NumberProfile, columns_in, profile
from linmod.solver.doubled import rounded
from linmod.sources import Column

_EMPTY_CELL = 1e-9  # the share of a level's weight that rounding can leave in an empty cell

_Columns: TypeAlias = tuple[str, ...]
_Profiles: TypeAlias = Mapping[str, FactorProfile | NumberProfile]


class Nesting(NamedTuple):
    parents: dict[str, _Columns]  # all the factors that each nested one lies within
    cells: dict[_Columns, Integers]  # the combinations of levels that were seen, with a row for each of the columns


def level_count(column: FactorProfile | NumberProfile) -> int:
    """A covariate with just two values counts as a factor."""
    return len(column.levels) if isinstance(column, FactorProfile) else 2 * column.two_valued


def term_sources(fit: Fit) -> list[_Columns]:
    """The data's columns behind each term."""
    sources = [columns_in(variable.node, fit.structure) for variable in fit.structure.specification.variables]
    return [
        tuple(dict.fromkeys(name for index in term.variables for name in sources[index])) for term in fit.terms.terms
    ]


@once_per_fit
def nesting(fit: Fit) -> Nesting:
    """A factor is nested if each of its levels meets one level of another, or if the formula says so, as `a/b` does."""
    sources = term_sources(fit)
    in_terms = {name for names in sources for name in names}
    factors = {name: each for name, each in profile(fit).columns.items() if name in in_terms and level_count(each) > 1}
    alone = {names[0] for names in sources if len(names) == 1}
    # One factor within another, each with a term of its own, would have left columns aliased.
    if len(factors) < 2 or (factors.keys() <= alone and fit.solution.rank == len(fit.names)):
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
    if fit.solution.rank == len(fit.names):  # one factor within another leaves columns aliased
        return {}
    gram, found = rounded(fit.solution.problem.gram), {}
    dummies = {index: each for index in fit.structure.codings if (each := _dummies(fit, index)) is not None}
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


def _dummies(fit: Fit, index: int) -> Floats | None:
    """A dummy for each level of a factor as a sum of the model's columns, if they span it."""
    if (entries := fit.structure.shifting.express(((index, False),), ())) is None:
        return None
    dummies = np.zeros((len(fit.names) + 1, len(fit.structure.codings[index].levels)))
    for rows, columns, values in entries:
        dummies[rows, columns] += values
    return dummies


def _shape(factors: _Profiles, names: _Columns) -> list[int]:
    return [level_count(factors[name]) for name in names]


def _codes(described: FactorProfile | NumberProfile, column: Column) -> Integers:
    if isinstance(described, FactorProfile):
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
