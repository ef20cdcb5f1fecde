"""Which factors lie within others, as plots lie within sites, and which of their combinations exist."""

from __future__ import annotations

import itertools
from collections.abc import Mapping
from functools import partial
from typing import NamedTuple, TypeAlias

import numpy as np

from linmod.arrays import Integers
from linmod.data import Column
from linmod.design.contrasts import Coding
from linmod.fit import Fit, OncePerFit
from linmod.fitting.rows import Rows
from linmod.functions.factors import as_factor
from linmod.inference.predictors.summaries import FactorSummary, NumericSummary, columns_in, summarise_predictors

_Columns: TypeAlias = tuple[str, ...]
_Summaries: TypeAlias = Mapping[str, FactorSummary | NumericSummary]


class Nesting(NamedTuple):
    parents: dict[str, _Columns]  # all the factors that each nested one lies within
    cells: dict[_Columns, Integers]  # the combinations of levels that were seen, with a row for each of the columns


def level_count(column: FactorSummary | NumericSummary) -> int:
    """A covariate with just two values counts as a factor of two levels, and any other as having none."""
    if isinstance(column, FactorSummary):
        return len(column.levels)
    return 2 if column.two_valued else 0


@OncePerFit
def term_sources(fit: Fit) -> list[_Columns]:
    """The data's columns behind each term."""
    variables = fit.specification.variables
    sources = [columns_in(variable.node, fit.schema) for variable in variables]
    return [
        tuple(dict.fromkeys(name for index in term.variables for name in sources[index])) for term in fit.terms.terms
    ]


@OncePerFit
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

    # The formula nests a factor that has no term of its own within those that accompany it in every term.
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
    seen = fit.rows("Finding nested factors").reduce(partial(_cells_in, factors, wanted), _merge)
    cells = {
        names: np.array(np.unravel_index(each, _shape(factors, names)))
        for names, each in zip(wanted, seen, strict=True)
    }

    parents: dict[str, set[str]] = {name: set() for name in factors}
    kept: dict[_Columns, Integers] = {}
    # The data nests a factor if a pair has no more combinations than that factor has levels.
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
        {name: tuple(each for each in factors if each in within) for name, within in parents.items() if within}, kept
    )


def _nest(parents: dict[str, set[str]], inner: str, outer: str) -> None:
    """Record that `inner` lies within `outer` and all its parents, unless that would make a cycle."""
    if inner not in parents[outer]:
        for name, within in parents.items():
            if name == inner or inner in within:
                within |= {outer, *parents[outer]}


def _shape(factors: _Summaries, names: _Columns) -> list[int]:
    return [level_count(factors[name]) for name in names]


def level_codes(described: FactorSummary | NumericSummary, column: Column) -> Integers:
    """The place of each value among the levels, or -1."""
    if isinstance(described, FactorSummary):
        return Coding(described.name, described.levels, "treatment").codes(as_factor(column, described.kind))
    return np.select([column == described.min, column == described.max], [0, 1], -1)


def _cells_in(factors: _Summaries, wanted: list[_Columns], rows: Rows) -> list[Integers]:
    """For each `wanted` set of factors, the flat indexes of the combinations of levels in these rows."""
    frame = rows.frame
    codes = {name: level_codes(described, frame.batch.columns[name]) for name, described in factors.items()}
    present = np.logical_and.reduce([each >= 0 for each in codes.values()])
    used = present if frame.used is None else present & frame.used
    codes = {name: each[used] for name, each in codes.items()}
    return [
        np.unique(np.ravel_multi_index([codes[name] for name in names], _shape(factors, names))) for names in wanted
    ]


def _merge(left: list[Integers], right: list[Integers]) -> list[Integers]:
    return list(map(np.union1d, left, right))
