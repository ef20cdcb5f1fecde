"""Which base columns can be centred before they are multiplied, and what that adds to each column.

(x - c)² is x² - 2c·x + c², so it can stand in for x² wherever x and the constant are in the model too. The fit is
then the same, but its cross-products no longer cancel when x lies far from zero.

In general, a subterm may have some base columns centred if the model spans every *lower term* of the binomial
expansion, crossed with the subterm's factors. The lower terms' multiples are the entries of `from_model`.
"""

from __future__ import annotations

import itertools
import math
from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from fractions import Fraction
from functools import cached_property, reduce
from typing import Any, Literal, NamedTuple, overload

import numpy as np

from linmod.arrays import Floats, Integers
from linmod.basis.subterms import Crossing, Subterm
from linmod.design.contrasts import Coding, kronecker
from linmod.design.variables import BaseColumn, Monomial
from linmod.solver.double_double import DoubleDouble, Reals, concatenate, rounded

_MOST_LOWER_TERMS = 4096  # a product of k centred base columns has 2**k, so the work must stop somewhere


class Entries(NamedTuple):
    """A sparse matrix whose rows are model columns."""

    rows: Integers
    columns: Integers
    values: Reals


class _OffDiagonal(NamedTuple):
    """The entries of `from_model` off its diagonal. Each is a value times a centre, or times a product of them."""

    rows: Integers
    columns: Integers
    values: Reals
    product_ids: Integers  # which, by its position in `Centring._products_of`


class Centring:
    """What is centred in each subterm. The centres themselves depend on the data, and enter only in `from_model`."""

    def __init__(self, subterms: Sequence[Subterm], codings: Mapping[int, Coding], absorbs: bool = False) -> None:
        """A model that `absorbs` effects spans the constant without a column, and `from_model` leaves it out."""
        self.subterms, self._codings = subterms, codings
        self._size = sum(len(subterm.columns) for subterm in subterms)
        self._subterms_with: dict[Monomial, list[Subterm]] = defaultdict(list)
        self._absorbs = absorbs
        for subterm in (Subterm((), (), np.array([self._size])), *subterms) if absorbs else subterms:
            self._subterms_with[subterm.monomial].append(subterm)
        self.centred = [self._centrable(subterm) for subterm in subterms]  # each subterm's centred base columns
        self.base_columns = sorted({base_column for subterm in subterms for base_column, _ in subterm.monomial})
        self.degrees = np.empty(self._size, np.intp)  # of each working column's monomial
        for subterm in subterms:
            self.degrees[subterm.columns] = sum(power for _, power in subterm.monomial)
        self._higher: dict[tuple[tuple[int, int], ...], int] = {}  # products of -centres, as (position, power) pairs
        self._entries = self._off_diagonal(double_double=False)
        self._flat_places = self._entries.rows * self._size + self._entries.columns
        self.triangular = bool((self._entries.rows < self._entries.columns).all())  # whether `from_model` is

    def _off_diagonal(self, double_double: bool) -> _OffDiagonal:
        positions = {base_column: position for position, base_column in enumerate(self.base_columns)}
        nothing = np.empty(0, np.intp)
        entries = [_OffDiagonal(nothing, nothing, np.empty(0), nothing)]
        for subterm, centred in zip(self.subterms, self.centred, strict=True):
            for lower, removed, binomial in _expansion(subterm.monomial, centred):
                powers = tuple((positions[base_column], n) for base_column, n in removed)
                if len(powers) == 1 and powers[0][1] == 1:
                    product, multiple = powers[0][0], -binomial
                else:
                    product, multiple = len(positions) + self._higher.setdefault(powers, len(self._higher)), binomial
                for rows, within, values in self.express(subterm.crossing, lower, double_double) or ():
                    entries.append(
                        _OffDiagonal(rows, subterm.columns[within], values * multiple, np.full(len(rows), product))
                    )
        return _OffDiagonal(
            np.concatenate([each.rows for each in entries]),
            np.concatenate([each.columns for each in entries]),
            concatenate([each.values for each in entries]),
            np.concatenate([each.product_ids for each in entries]),
        )

    @cached_property
    def _double_double_entries(self) -> _OffDiagonal:
        """Contrasts other than treatment give fractions such as 1/3, whose rounding a large centre would magnify."""
        are_whole = all(coding.contrast == "treatment" for coding in self._codings.values())
        return self._entries if are_whole else self._off_diagonal(double_double=True)

    @overload
    def from_model(self, centres: Sequence[float], double_double: Literal[False]) -> Floats: ...
    @overload
    def from_model(self, centres: Sequence[float], double_double: bool) -> Reals: ...
    def from_model(self, centres: Sequence[float], double_double: bool) -> Reals:
        """The matrix that turns [X y] into the working columns, given a centre for each of `base_columns`.

        In float64, each centre may be an array with an entry for each of many fits. That gives a stack of matrices.
        """
        if double_double:
            return self._exact_from_model(centres)
        rows, columns, values, product_ids = self._entries
        assert isinstance(values, np.ndarray)
        size, products = self._size, np.array(self._products_of(centres))
        if isinstance(centres[0], np.ndarray):
            matrices = np.tile(np.eye(size), (len(centres[0]), 1, 1))
            matrices[:, rows, columns] = products[product_ids].T * values
            return matrices
        flat = np.zeros(size * size)
        flat[:: size + 1], flat[self._flat_places] = 1.0, products[product_ids] * values
        return flat.reshape(size, size)

    def _products_of(self, centres: Sequence[Any]) -> list[Any]:
        """The centres, which are floats, fractions or arrays, and then their higher products."""
        products = list(centres)
        for powers in self._higher:
            product = 1
            for position, power in powers:
                product = product * (-centres[position]) ** power
            products.append(product)
        return products

    def _exact_from_model(self, centres: Sequence[float]) -> DoubleDouble:
        rows, columns, values, product_ids = self._double_double_entries
        products = self._products_of(list(map(Fraction, centres)))
        matrix = DoubleDouble(np.eye(self._size))
        matrix[rows, columns] = DoubleDouble.from_fractions(list(map(Fraction, products)))[product_ids] * values
        return matrix

    def _centrable(self, subterm: Subterm) -> frozenset[BaseColumn]:
        """Try each base column in turn, and centre it too if the model still spans all the lower terms."""
        centred: frozenset[BaseColumn] = frozenset()
        for base_column, _ in subterm.monomial:
            trial = centred | {base_column}
            if math.prod(power + 1 for each, power in subterm.monomial if each in trial) > _MOST_LOWER_TERMS:
                continue
            if all(self.express(subterm.crossing, lower) for lower, _, _ in _expansion(subterm.monomial, trial)):
                centred = trial
        return centred

    def express(self, crossing: Crossing, monomial: Monomial, double_double: bool = False) -> list[Entries] | None:
        """The columns of `crossing` times `monomial` as sums of columns of [X y], if those span them."""
        found = self._express(crossing, monomial, double_double)
        if not (found and self._absorbs):
            return found
        kept = [(each, each.rows < self._size) for each in found]
        return [Entries(each.rows[own], each.columns[own], each.values[own]) for each, own in kept]

    def _express(self, crossing: Crossing, monomial: Monomial, double_double: bool) -> list[Entries] | None:
        candidates = self._subterms_with.get(monomial, [])
        for subterm in candidates:
            if subterm.crossing == crossing:
                return [Entries(subterm.columns, np.arange(len(subterm.columns)), np.ones(len(subterm.columns)))]
        # The dummies of g span 1 and the contrasts of g. So those of g:h split into four parts, 1, g, h and g:h, as
        # in an analysis of variance. Each part may come from a different subterm.
        dummies = [factor for factor, contrasts in crossing if not contrasts]
        if not candidates or any(self._codings[factor].dummies_from_contrasts is None for factor in dummies):
            return None
        found: dict[int, Reals] = {}
        for chosen in itertools.product((False, True), repeat=len(dummies)):
            part = {factor for factor, contrasts in crossing if contrasts} | set(itertools.compress(dummies, chosen))
            index = next((i for i, subterm in enumerate(candidates) if _contains(subterm.crossing, part)), None)
            if index is None:
                return None
            route = self._route(dict(candidates[index].crossing), part, dict(crossing), double_double)
            found[index] = found.get(index, 0.0) + route
        places = {index: rounded(matrix).nonzero() for index, matrix in found.items()}
        return [Entries(candidates[i].columns[at[0]], at[1], found[i][at]) for i, at in places.items()]

    def _route(self, source: dict[int, bool], part: set[int], target: dict[int, bool], double_double: bool) -> Reals:
        """The matrix that turns the columns of the `source` crossing into one part of those of the `target`.

        The part is the interaction of the contrasts of the factors in `part`. The matrix is a Kronecker product, with
        a step for each factor: from its columns in `source` to its contrasts or the constant, and on to `target`.
        """
        steps: list[Reals] = []
        for factor in sorted(source.keys() | target.keys()):
            coding = self._codings[factor]
            if factor in part:
                step: Reals = np.eye(len(coding.suffixes)) if source[factor] else coding.matrix
            else:
                step = np.ones((len(coding.levels) if factor in source else 1, 1))
            if target.get(factor) is False and (inverse := coding.dummies_from_contrasts) is not None:
                dummies = _refined(inverse, coding) if double_double else inverse
                step = step @ (dummies[1:] if factor in part else dummies[:1])
            steps.append(step)
        if double_double:
            return reduce(DoubleDouble.kronecker, steps, DoubleDouble([[1.0]]))
        return kronecker(list(map(rounded, steps)))


def _refined(inverse: Floats, coding: Coding) -> DoubleDouble:
    """`dummies_from_contrasts` to 32 digits, by one Newton step."""
    basis = np.column_stack([np.ones(len(inverse)), coding.matrix])
    return DoubleDouble(inverse) + inverse @ rounded(np.eye(len(inverse)) - DoubleDouble(basis) @ inverse)


def _contains(crossing: Crossing, part: set[int]) -> bool:
    """Whether these columns span the interaction of the contrasts of `part`."""
    return {factor for factor, contrasts in crossing if contrasts} <= part <= {factor for factor, _ in crossing}


def _expansion(monomial: Monomial, centred: frozenset[BaseColumn]) -> Iterator[tuple[Monomial, Monomial, int]]:
    """The lower terms of the binomial expansion, each as its monomial, the powers of the -centres, and a coefficient.

    (x - c)² has two: x with c to the power 1 and the coefficient 2, and 1 with c to the power 2 and the coefficient 1.
    """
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
