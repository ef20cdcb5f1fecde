"""What a model is made of, as far as it bears on what can be said: its predictors, and how they interact."""

from __future__ import annotations

import itertools
from collections.abc import Iterable
from dataclasses import dataclass
from functools import cached_property
from typing import TypeAlias

import numpy as np

from linmod.arrays import ROUNDOFF, Floats, Integers
from linmod.design.contrasts import Coding
from linmod.design.variables import BaseColumn, Numeric
from linmod.fit import Fit
from linmod.formula import Call, Name, Node, Variable, deparse
from linmod.inference.predictors.summaries import columns_in
from linmod.inference.submodels import dependences, with_columns

_KEEPING_LEVELS = ("factor", "as.factor", "ordered", "as.ordered", "as.character", "relevel")


@dataclass(frozen=True, eq=False)
class Predictor:
    """Variables that share a column of the data, as `x` and `I(x^2)` do, and so cannot change one at a time."""

    variables: tuple[int, ...]
    name: str
    columns: tuple[str, ...]
    base_columns: tuple[BaseColumn, ...]
    coding: Coding | None  # if it is just one factor
    is_line: bool  # whether it is just one column of numbers

    @property
    def index(self) -> int:
        return self.variables[0]

    @property
    def subject(self) -> str:
        """What a sentence calls it: the column behind it, if there is just one."""
        return self.columns[0] if len(self.columns) == 1 else self.name


Effect: TypeAlias = tuple[Predictor, ...]  # one predictor, or several that interact


def name_of(variable: Variable | Node) -> str:
    """As the data has it, without the backticks that a formula may need."""
    node = variable.node if isinstance(variable, Variable) else variable
    return node.name if isinstance(node, Name) else variable.label if isinstance(variable, Variable) else deparse(node)


def factor_name(variable: Variable) -> str:
    """Just the column, if the levels are its own values, as in `factor(cyl)`."""
    node = variable.node
    while isinstance(node, Call) and node.function in _KEEPING_LEVELS and {*node.keywords} <= {"", "ref", "levels"}:
        if len(node.arguments) > 2 or any(node.keywords[:1]):
            break
        node = node.arguments[0]
    return node.name if isinstance(node, Name) else variable.label


def without_noise(estimates: Floats, errors: Floats) -> Floats:
    """In a balanced design an estimate can be exactly zero, and should not be read out as 1e-32."""
    return np.where(np.abs(estimates) < 1e-13 * errors, 0.0, estimates)


class Anatomy:
    """A term whose columns are all aliased was in effect never fitted, so it is left out of everything here."""

    def __init__(self, fit: Fit) -> None:
        self.fit, self.schema = fit, fit.schema
        self.aliased = fit.is_aliased
        self.absorbed = tuple(term.label for term in fit.terms.absorbed)
        every = range(len(fit.terms.terms))
        self.terms = [term for term in every if not self.aliased[fit.schema.columns_of(term)].all()]
        self.coded = fit.schema.contrast_coded
        self.predictors = self._predictors()
        owner = {index: predictor for predictor in self.predictors for index in predictor.variables}
        self.effects: dict[Effect, list[int]] = {}  # the terms of each
        for term in self.terms:
            members = sorted({owner[index] for index in fit.terms.terms[term].variables}, key=lambda each: each.index)
            self.effects.setdefault(tuple(members), []).append(term)

    def _predictors(self) -> list[Predictor]:
        variables, groups = self.schema.specification.variables, list[tuple[list[int], list[str]]]()
        for index in sorted({index for term in self.terms for index in self.fit.terms.terms[term].variables}):
            members, columns = [index], list(columns_in(variables[index].node, self.schema))
            for other in [group for group in groups if not set(columns).isdisjoint(group[1])]:
                groups.remove(other)
                members, columns = other[0] + members, other[1] + columns
            groups.append((sorted(members), columns))
        return [self._predictor(members) for members, _ in sorted(groups)]

    def _predictor(self, members: list[int]) -> Predictor:
        nodes = [self.schema.specification.variables[index].node for index in members]
        columns = tuple(dict.fromkeys(name for node in nodes for name in columns_in(node, self.schema)))
        numerics = [each for index in members if isinstance(each := self.schema.variables[index], Numeric)]
        monomials = [monomial for numeric in numerics for monomial in numeric.monomials]
        base_columns = tuple(dict.fromkeys(base_column for monomial in monomials for base_column, _ in monomial))
        coding = self.schema.codings.get(members[0]) if len(members) == 1 else None
        name = " + ".join((factor_name if coding else name_of)(self.fit.terms.variables[index]) for index in members)
        return Predictor(tuple(members), name, columns, base_columns, coding, len(members) == len(monomials) == 1)

    def partners(self, predictor: Predictor) -> list[Predictor]:
        """Those that it interacts with."""
        met = {other for members in self.effects if predictor in members for other in members}
        return [other for other in self.predictors if other in met and other != predictor]

    def columns(self, terms: Iterable[int]) -> Integers:
        return np.flatnonzero(np.isin(self.schema.column_terms - 1, list(terms)))

    def terms_of(self, effects: Iterable[Effect]) -> list[int]:
        return sorted(term for effect in effects for term in self.effects[effect])

    def terms_with(self, predictor: Predictor) -> list[int]:
        return self.terms_of(effect for effect in self.effects if predictor in effect)

    def is_readable(self, terms: Iterable[int]) -> bool:
        return self.unreadable.isdisjoint(self.columns(terms).tolist())

    def parts(self, term: int) -> list[tuple[tuple[int, int], ...]]:
        """For each column of a term: each of its variables, with which of that one's own columns it takes."""
        variables = self.fit.terms.terms[term].variables
        widths = [len(suffixes) for suffixes in self.schema.term_suffixes[term]]
        picks = itertools.product(*map(range, reversed(widths)))
        return [tuple(zip(variables, reversed(pick), strict=True)) for pick in picks]

    @cached_property
    def stand_in(self) -> Predictor | None:
        """In a model without an intercept, the factor that has a coefficient for every level instead."""
        mains = ((members[0], terms[0]) for members, terms in self.effects.items() if len(members) == 1)
        return next((each for each, term in mains if each.coding and not self.coded[term][0]), None)

    @cached_property
    def has_constant(self) -> bool:
        """Whether there is an intercept, or absorbed effects or a term of factors that stand in for one."""
        return self.fit.terms.has_constant or any(all(each.coding for each in members) for members in self.effects)

    @cached_property
    def sizes(self) -> Floats:
        """Roughly the norm of each column times its coefficient, or 0 if it is aliased."""
        return self.fit.contributions()

    @cached_property
    def values(self) -> Floats:
        """The coefficients, with 0 for any that is only rounding error."""
        fit, noise = self.fit, ROUNDOFF * self.sizes.max(initial=0.0)
        if fit.rss**0.5 < 16 * noise:
            return np.where((self.sizes < noise) & ~self.aliased, 0.0, fit.coefficients)
        return without_noise(fit.coefficients, fit.unscaled_errors * fit.covariance.sigma)

    @cached_property
    def effective_fit(self) -> Fit:
        """The fit with only `terms`. It has the same estimates, but fewer things that it cannot estimate."""
        if len(self.terms) == len(self.fit.terms.terms):
            return self.fit
        return with_columns(self.fit, self.columns([-1, *self.terms]))

    @cached_property
    def duplicates(self) -> dict[int, list[int]]:
        """For each aliased column, the fitted ones that it is a combination of."""
        explained = self.fit.is_explained_by_effects
        return {column: [] if explained[column] else others for column, others in dependences(self.fit).items()}

    @cached_property
    def unreadable(self) -> frozenset[int]:
        """The columns without an estimate, and those whose meaning changed when part of a term was dropped."""
        within = set(self.columns(self.terms).tolist())
        changed = (other for column, others in self.duplicates.items() if column in within for other in others)
        return frozenset([*self.duplicates, *changed])
