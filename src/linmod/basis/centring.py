"""Which variables can be shifted before they are multiplied, and what that adds to each column.

(x - c)² is x² - 2c·x + c², so it can stand in for x² wherever x and the constant are in the model too. The fit is
then the same, but its cross-products no longer cancel when x lies far from zero.
"""

from __future__ import annotations

import itertools
import math
from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from fractions import Fraction
from functools import cached_property, reduce
from typing import NamedTuple

import numpy as np

from linmod.arrays import Floats, Integers
from linmod.basis.subterms import Crossing, Subterm
from linmod.design.contrasts import Coding, kronecker
from linmod.design.model_frame import BaseColumn, Monomial
from linmod.solver.double_double import DoubleDouble, Real, concatenate, rounded

RESPONSE: BaseColumn = (-1, None)  # less its offset
_MOST_LOWER_COLUMNS = 4096


class Entries(NamedTuple):
    """A sparse matrix whose rows are model columns."""

    rows: Integers
    columns: Integers
    values: Real


class _Plan(NamedTuple):
    """The entries of `from_model` off its diagonal: each is a value times one of the products of shifts."""

    rows: Integers
    columns: Integers
    values: Real
    product_ids: Integers


class Centring:
    """The plan for one design. The shifts themselves depend on the data, and enter only in `from_model`."""

    def __init__(self, subterms: Sequence[Subterm], codings: Mapping[int, Coding]) -> None:
        self._codings, self._size = codings, sum(len(subterm.columns) for subterm in subterms) + 1
        self._subterms_with: dict[Monomial, list[Subterm]] = defaultdict(list)
        for subterm in subterms:
            self._subterms_with[subterm.monomial].append(subterm)
        self.subterms = (*subterms, Subterm((), ((RESPONSE, 1),), np.array([self._size - 1])))
        self.centred = [self._centrable(subterm) for subterm in self.subterms]
        self.base_columns = sorted({base_column for subterm in self.subterms for base_column, _ in subterm.monomial})
        self.degrees = np.empty(self._size, np.intp)
        for subterm in self.subterms:
            self.degrees[subterm.columns] = sum(power for _, power in subterm.monomial)
        self._products: dict[tuple[tuple[int, int], ...], int] = {}
        self._plan = self._make_plan(double_double=False)
        self.triangular = bool((self._plan.rows < self._plan.columns).all())

    def _make_plan(self, double_double: bool) -> _Plan:
        positions = {base_column: position for position, base_column in enumerate(self.base_columns)}
        nothing = np.empty(0, np.intp)
        entries = [_Plan(nothing, nothing, np.empty(0), nothing)]
        for subterm, centred in zip(self.subterms, self.centred, strict=True):
            for lower, removed, binomial in _expansion(subterm.monomial, centred):
                powers = tuple((positions[base_column], n) for base_column, n in removed)
                product = self._products.setdefault(powers, len(self._products))
                for rows, within, values in self.express(subterm.crossing, lower, double_double) or ():
                    entries.append(_Plan(rows, subterm.columns[within], values * binomial, np.full(len(rows), product)))
        return _Plan(*map(concatenate, zip(*entries, strict=True)))

    @cached_property
    def _double_double_plan(self) -> _Plan:
        """Contrasts other than treatment give fractions such as 1/3, whose rounding a large shift would magnify."""
        whole = all(coding.contrast == "treatment" for coding in self._codings.values())
        return self._plan if whole else self._make_plan(double_double=True)

    def from_model(self, centres: Sequence[float], double_double: bool) -> Real:
        """The matrix that turns [X y] into the working basis, given a shift for each of `base_columns`."""
        rows, columns, values, product_ids = self._double_double_plan if double_double else self._plan
        if double_double:
            exact = [math.prod((-Fraction(centres[i])) ** n for i, n in product) for product in self._products]
            matrix: Real = DoubleDouble(np.eye(self._size))
            products: Real = DoubleDouble.from_fractions([Fraction(value) for value in exact])
        else:
            matrix = np.eye(self._size)
            products = np.array([math.prod([(-centres[i]) ** n for i, n in product]) for product in self._products])
        matrix[rows, columns] = products[product_ids] * values
        return matrix

    def _centrable(self, subterm: Subterm) -> frozenset[BaseColumn]:
        centred: frozenset[BaseColumn] = frozenset()
        for base_column, _ in subterm.monomial:
            trial = centred | {base_column}
            if math.prod(power + 1 for each, power in subterm.monomial if each in trial) <= _MOST_LOWER_COLUMNS and all(
                self.express(subterm.crossing, lower) for lower, _, _ in _expansion(subterm.monomial, trial)
            ):
                centred = trial
        return centred

    def express(self, crossing: Crossing, monomial: Monomial, double_double: bool = False) -> list[Entries] | None:
        """Write the columns of `crossing` times `monomial` as sums of model columns, if that can be done."""
        candidates = self._subterms_with.get(monomial, [])
        for subterm in candidates:
            if subterm.crossing == crossing:
                return [Entries(subterm.columns, np.arange(len(subterm.columns)), np.ones(len(subterm.columns)))]
        # Dummies span the constant and the contrasts, so look for each such part of the crossing on its own.
        dummies = [factor for factor, contrasts in crossing if not contrasts]
        if not candidates or any(self._codings[factor].dummies_from_contrasts is None for factor in dummies):
            return None
        found: dict[int, Real] = {}
        for chosen in itertools.product((False, True), repeat=len(dummies)):
            part = {factor for factor, contrasts in crossing if contrasts} | set(itertools.compress(dummies, chosen))
            index = next((i for i, subterm in enumerate(candidates) if _contains(subterm.crossing, part)), None)
            if index is None:
                return None
            route = self._route(dict(candidates[index].crossing), part, dict(crossing), double_double)
            found[index] = found.get(index, 0.0) + route
        places = {index: rounded(matrix).nonzero() for index, matrix in found.items()}
        return [Entries(candidates[i].columns[at[0]], at[1], found[i][at]) for i, at in places.items()]

    def _route(self, source: dict[int, bool], part: set[int], target: dict[int, bool], double_double: bool) -> Real:
        """The matrix from the `source` columns, by way of the contrasts of `part`, to that share of the `target`."""
        steps: list[Real] = []
        for factor in sorted(source.keys() | target.keys()):
            coding = self._codings[factor]
            if factor in part:
                step: Real = np.eye(len(coding.suffixes)) if source[factor] else coding.matrix
            else:
                step = np.ones((len(coding.levels) if factor in source else 1, 1))
            if target.get(factor) is False and (inverse := coding.dummies_from_contrasts) is not None:
                dummies = _refined(inverse, coding) if double_double else inverse
                step = step @ (dummies[1:] if factor in part else dummies[:1])
            steps.append(step)
        return reduce(DoubleDouble.kronecker, steps, DoubleDouble([[1.0]])) if double_double else kronecker(steps)


def _refined(inverse: Floats, coding: Coding) -> DoubleDouble:
    """`dummies_from_contrasts` to 32 digits, by one Newton step."""
    basis = np.column_stack([np.ones(len(inverse)), coding.matrix])
    return DoubleDouble(inverse) + inverse @ rounded(np.eye(len(inverse)) - DoubleDouble(basis) @ inverse)


def _contains(crossing: Crossing, part: set[int]) -> bool:
    """Whether these columns span the interaction of the contrasts of `part`."""
    return {factor for factor, contrasts in crossing if contrasts} <= part <= {factor for factor, _ in crossing}


def _expansion(monomial: Monomial, centred: frozenset[BaseColumn]) -> Iterator[tuple[Monomial, Monomial, int]]:
    """The lower terms of the binomial expansion: the powers that stay, those of the shifts, and the coefficient."""
    choices = [range(power + 1 if base_column in centred else 1) for base_column, power in monomial]
    for removals in itertools.islice(itertools.product(*choices), 1, None):
        triples = [
            (base_column, power, removed) for (base_column, power), removed in zip(monomial, removals, strict=True)
        ]
        yield (
            tuple((base_column, power - removed) for base_column, power, removed in triples if removed < power),
            tuple((base_column, removed) for base_column, _, removed in triples if removed),
            math.prod(math.comb(power, removed) for _, power, removed in triples),
        )
