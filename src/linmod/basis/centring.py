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
from linmod.design.contrasts import Coding, kronecker
from linmod.design.model_frame import Atom, Monomial
from linmod.design.schema import Columns, Crossing, Piece
from linmod.solver.double_double import Doubled, Real, concatenate, rounded

RESPONSE: Atom = (-1, None)  # less its offset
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


class Shifting:
    """The plan for one design. The shifts themselves depend on the data, and enter only in `from_model`."""

    def __init__(self, columns: Columns, codings: Mapping[int, Coding]) -> None:
        self._codings, self._size = codings, len(columns.names) + 1
        self._pieces_with: dict[Monomial, list[Piece]] = defaultdict(list)
        for piece in columns.pieces:
            self._pieces_with[piece.monomial].append(piece)
        self.pieces = (*columns.pieces, Piece((), ((RESPONSE, 1),), np.array([self._size - 1])))
        self.shifted = [self._shiftable(piece) for piece in self.pieces]
        self.atoms = sorted({atom for piece in self.pieces for atom, _ in piece.monomial})
        self.degrees = np.empty(self._size, np.intp)
        for piece in self.pieces:
            self.degrees[piece.columns] = sum(power for _, power in piece.monomial)
        self._products: dict[tuple[tuple[int, int], ...], int] = {}
        self._plan = self._make_plan(doubled=False)
        self.triangular = bool((self._plan.rows < self._plan.columns).all())

    def _make_plan(self, doubled: bool) -> _Plan:
        positions = {atom: position for position, atom in enumerate(self.atoms)}
        nothing = np.empty(0, np.intp)
        entries = [_Plan(nothing, nothing, np.empty(0), nothing)]
        for piece, shifted in zip(self.pieces, self.shifted, strict=True):
            for lower, removed, binomial in _expansion(piece.monomial, shifted):
                powers = tuple((positions[atom], n) for atom, n in removed)
                product = self._products.setdefault(powers, len(self._products))
                for rows, within, values in self.express(piece.crossing, lower, doubled) or ():
                    entries.append(_Plan(rows, piece.columns[within], values * binomial, np.full(len(rows), product)))
        return _Plan(*map(concatenate, zip(*entries, strict=True)))

    @cached_property
    def _doubled_plan(self) -> _Plan:
        """Contrasts other than treatment give fractions such as 1/3, whose rounding a large shift would magnify."""
        whole = all(coding.contrast == "treatment" for coding in self._codings.values())
        return self._plan if whole else self._make_plan(doubled=True)

    def from_model(self, shifts: Sequence[float], doubled: bool) -> Real:
        """The matrix that turns [X y] into the working basis, given a shift for each of `atoms`."""
        rows, columns, values, product_ids = self._doubled_plan if doubled else self._plan
        if doubled:
            exact = [math.prod((-Fraction(shifts[i])) ** n for i, n in product) for product in self._products]
            matrix: Real = Doubled(np.eye(self._size))
            products: Real = Doubled.from_fractions([Fraction(value) for value in exact])
        else:
            matrix = np.eye(self._size)
            products = np.array([math.prod([(-shifts[i]) ** n for i, n in product]) for product in self._products])
        matrix[rows, columns] = products[product_ids] * values
        return matrix

    def _shiftable(self, piece: Piece) -> frozenset[Atom]:
        shifted: frozenset[Atom] = frozenset()
        for atom, _ in piece.monomial:
            trial = shifted | {atom}
            if math.prod(power + 1 for each, power in piece.monomial if each in trial) <= _MOST_LOWER_COLUMNS and all(
                self.express(piece.crossing, lower) for lower, _, _ in _expansion(piece.monomial, trial)
            ):
                shifted = trial
        return shifted

    def express(self, crossing: Crossing, monomial: Monomial, doubled: bool = False) -> list[Entries] | None:
        """Write the columns of `crossing` times `monomial` as sums of model columns, if that can be done."""
        candidates = self._pieces_with.get(monomial, [])
        for piece in candidates:
            if piece.crossing == crossing:
                return [Entries(piece.columns, np.arange(len(piece.columns)), np.ones(len(piece.columns)))]
        # Dummies span the constant and the contrasts, so look for each such part of the crossing on its own.
        dummies = [factor for factor, contrasts in crossing if not contrasts]
        if not candidates or any(self._codings[factor].dummies_from_contrasts is None for factor in dummies):
            return None
        found: dict[int, Real] = {}
        for chosen in itertools.product((False, True), repeat=len(dummies)):
            part = {factor for factor, contrasts in crossing if contrasts} | set(itertools.compress(dummies, chosen))
            index = next((i for i, piece in enumerate(candidates) if _contains(piece.crossing, part)), None)
            if index is None:
                return None
            route = self._route(dict(candidates[index].crossing), part, dict(crossing), doubled)
            found[index] = found.get(index, 0.0) + route
        places = {index: rounded(matrix).nonzero() for index, matrix in found.items()}
        return [Entries(candidates[i].columns[at[0]], at[1], found[i][at]) for i, at in places.items()]

    def _route(self, source: dict[int, bool], part: set[int], target: dict[int, bool], doubled: bool) -> Real:
        """The matrix from the `source` columns, by way of the contrasts of `part`, to that share of the `target`."""
        steps: list[Real] = []
        for factor in sorted(source.keys() | target.keys()):
            coding = self._codings[factor]
            if factor in part:
                step: Real = np.eye(len(coding.suffixes)) if source[factor] else coding.matrix
            else:
                step = np.ones((len(coding.levels) if factor in source else 1, 1))
            if target.get(factor) is False and (inverse := coding.dummies_from_contrasts) is not None:
                dummies = _refined(inverse, coding) if doubled else inverse
                step = step @ (dummies[1:] if factor in part else dummies[:1])
            steps.append(step)
        return reduce(Doubled.kronecker, steps, Doubled([[1.0]])) if doubled else kronecker(steps)


def _refined(inverse: Floats, coding: Coding) -> Doubled:
    """`dummies_from_contrasts` to 32 digits, by one Newton step."""
    basis = np.column_stack([np.ones(len(inverse)), coding.matrix])
    return Doubled(inverse) + inverse @ rounded(np.eye(len(inverse)) - Doubled(basis) @ inverse)


def _contains(crossing: Crossing, part: set[int]) -> bool:
    """Whether these columns span the interaction of the contrasts of `part`."""
    return {factor for factor, contrasts in crossing if contrasts} <= part <= {factor for factor, _ in crossing}


def _expansion(monomial: Monomial, shifted: frozenset[Atom]) -> Iterator[tuple[Monomial, Monomial, int]]:
    """The lower terms of the binomial expansion: the powers that stay, those of the shifts, and the coefficient."""
    choices = [range(power + 1 if atom in shifted else 1) for atom, power in monomial]
    for removals in itertools.islice(itertools.product(*choices), 1, None):
        triples = [(atom, power, removed) for (atom, power), removed in zip(monomial, removals, strict=True)]
        yield (
            tuple((atom, power - removed) for atom, power, removed in triples if removed < power),
            tuple((atom, removed) for atom, _, removed in triples if removed),
            math.prod(math.comb(power, removed) for _, power, removed in triples),
        )
