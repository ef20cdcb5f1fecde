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
from typing import NamedTuple

import numpy as np

from linmod.arrays import Floats, Integers
from linmod.design.coding import Coding, kronecker
from linmod.design.columns import Columns, Crossing, Piece
from linmod.design.frame import Atom, Monomial
from linmod.solver.doubled import Doubled, Real

RESPONSE: Atom = (-1, None)  # less its offset
_MOST_LOWER_COLUMNS = 4096


class Entries(NamedTuple):
    """A sparse matrix whose rows are model columns."""

    rows: Integers
    columns: Integers
    values: Floats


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

        positions = {atom: position for position, atom in enumerate(self.atoms)}
        products: dict[tuple[tuple[int, int], ...], int] = {}
        nothing = np.empty(0, np.intp)
        entries: list[tuple[Integers, Integers, Floats, Integers]] = [(nothing, nothing, np.empty(0), nothing)]
        for piece, shifted in zip(self.pieces, self.shifted, strict=True):
            self.degrees[piece.columns] = sum(power for _, power in piece.monomial)
            for lower, removed, binomial in _expansion(piece.monomial, shifted):
                product = products.setdefault(tuple((positions[atom], n) for atom, n in removed), len(products))
                for rows, within, values in self.express(piece.crossing, lower) or ():
                    entries.append((rows, piece.columns[within], binomial * values, np.full(len(rows), product)))
        self._products = list(products)
        self._rows, self._columns, self._values, self._product_ids = map(np.concatenate, zip(*entries, strict=True))
        self.triangular = bool((self._rows < self._columns).all())

    def from_model(self, shifts: Sequence[float], doubled: bool) -> Real:
        """The matrix that turns [X y] into the working basis, given a shift for each of `atoms`."""
        if doubled:
            exact = [math.prod((-Fraction(shifts[i])) ** n for i, n in product) for product in self._products]
            matrix: Real = Doubled(np.eye(self._size))
            products: Real = Doubled.from_fractions([Fraction(value) for value in exact])
        else:
            matrix = np.eye(self._size)
            products = np.array([math.prod([(-shifts[i]) ** n for i, n in product]) for product in self._products])
        matrix[self._rows, self._columns] = products[self._product_ids] * self._values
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

    def express(self, crossing: Crossing, monomial: Monomial) -> list[Entries] | None:
        """Write the columns of `crossing` times `monomial` as sums of model columns, if that can be done."""
        candidates = self._pieces_with.get(monomial, [])
        for piece in candidates:
            if piece.crossing == crossing:
                return [Entries(piece.columns, np.arange(len(piece.columns)), np.ones(len(piece.columns)))]
        # Dummies span the constant and the contrasts, so look for each such part of the crossing on its own.
        dummies = [factor for factor, contrasts in crossing if not contrasts]
        if not candidates or any(self._codings[factor].dummies_from_contrasts is None for factor in dummies):
            return None
        found: dict[int, Floats] = {}
        for chosen in itertools.product((False, True), repeat=len(dummies)):
            part = {factor for factor, contrasts in crossing if contrasts} | set(itertools.compress(dummies, chosen))
            index = next((i for i, piece in enumerate(candidates) if _contains(piece.crossing, part)), None)
            if index is None:
                return None
            found[index] = found.get(index, 0.0) + self._route(dict(candidates[index].crossing), part, dict(crossing))
        return [Entries(candidates[i].columns[m.nonzero()[0]], m.nonzero()[1], m[m != 0]) for i, m in found.items()]

    def _route(self, source: dict[int, bool], part: set[int], target: dict[int, bool]) -> Floats:
        """The matrix from the `source` columns, by way of the contrasts of `part`, to that share of the `target`."""
        steps = []
        for factor in sorted(source.keys() | target.keys()):
            coding = self._codings[factor]
            if factor in part:
                step = np.eye(len(coding.suffixes)) if source[factor] else coding.matrix
            else:
                step = np.ones((len(coding.levels) if factor in source else 1, 1))
            if target.get(factor) is False and (inverse := coding.dummies_from_contrasts) is not None:
                step = step @ (inverse[1:] if factor in part else inverse[:1])
            steps.append(step)
        return kronecker(steps)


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
