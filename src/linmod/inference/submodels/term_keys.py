"""Terms as they are matched across formulas, and the columns that belong to each."""

from __future__ import annotations

from collections.abc import Iterable
from dataclasses import replace
from typing import TypeAlias

import numpy as np

from linmod.arrays import Integers
from linmod.formula import Term, Terms

# The labels of a term's variables. They identify it in any formula, where `a:b` may be written `b:a`.
TermKey: TypeAlias = frozenset[str]


def key_of(term: Term, terms: Terms) -> TermKey:
    return frozenset([terms.variables[index].label for index in term.variables])


def keyed(terms: Terms) -> dict[TermKey, Term]:
    return {key_of(term, terms): term for term in terms.terms}


def extended(terms: Terms, added: Iterable[Term], upper: Terms) -> Terms:
    """`terms` and some terms of `upper`, numbered and ordered as R's `update` would leave them."""
    variables = list(terms.variables)
    positions = {variable.label: position for position, variable in enumerate(variables)}
    extra = []
    for term in added:
        for variable in (upper.variables[index] for index in term.variables):
            if variable.label not in positions:
                positions[variable.label] = len(variables)
                variables.append(variable)
        extra.append(Term.of((positions[label] for label in key_of(term, upper)), variables))
    return replace(terms, variables=tuple(variables)).with_terms([*terms.terms, *extra])


def term_columns(column_terms: Integers, count: int) -> list[Integers]:
    """The columns of each of `count` terms. `column_terms` is R's `assign`: each column's term, counted from 1."""
    edges = np.searchsorted(column_terms, np.arange(1, count + 2)).tolist()
    return [np.arange(edges[term], edges[term + 1]) for term in range(count)]
