"""The cross-products of one model from those of another that spans it, so that no rows are read."""

from __future__ import annotations

import itertools
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from linmod.arrays import Floats, Integers
from linmod.basis.centring import RESPONSE
from linmod.basis.evidence import with_evidence
from linmod.basis.working_basis import Design, Structure
from linmod.design.contrasts import Coding, kronecker
from linmod.design.model_frame import Atom, Monomial
from linmod.design.schema import Crossing, Piece
from linmod.solver.double_double import Doubled, Real, combine, like, rounded
from linmod.solver.error_estimate import ROUNDOFF
from linmod.solver.problem import Problem

_NOISE = 1000  # roundings' worth of a sum of squares that is truly zero


class Recast(NamedTuple):
    design: Design
    problem: Problem
    basis: Real  # the new working columns are the old ones times this


def recast(design: Design, problem: Problem, structure: Structure) -> Recast | None:
    """The problem for `structure`, which has some of the design's variables, or None if it is not spanned."""
    translator = _Translator(design, problem, structure)
    shifting = structure.shifting
    basis = like(problem.gram, np.zeros((len(problem.gram), len(shifting.degrees))))
    for piece, shifted in zip(shifting.pieces, shifting.shifted, strict=True):
        if (block := translator.working_columns(piece, shifted)) is None:
            return None
        basis[:, translator.in_old_order(piece)] = block

    gram = combine(basis.T, combine(basis.T, problem.gram).T)
    doubled = isinstance(gram, Doubled)
    # Rank is judged against each column's own norm, so one that cancels to nothing must be exactly zero.
    bulk = problem.norms @ np.abs(rounded(basis))
    vanished = rounded(gram).diagonal() <= _NOISE * ROUNDOFF ** (1 + doubled) * bulk * bulk
    gram[vanished], gram[:, vanished] = 0.0, 0.0

    positions = [design.structure.shifting.atoms.index(translator.atom(atom)) for atom in shifting.atoms]
    scales = design.scales and [design.scales[position] for position in positions]
    grids = design.grids and [design.grids[position - 1] for position in positions[1:]]
    new = replace(design, structure=structure, shifts=[design.shifts[i] for i in positions], scales=scales, grids=grids)
    posed = replace(
        problem,
        gram=gram,
        from_model=shifting.from_model(new.shifts, doubled),
        degrees=shifting.degrees,
        triangular=shifting.triangular,
        evidence=None,
        units=new.units(),
    )
    return Recast(new, with_evidence(posed, new), basis)


class _Translator:
    """Writes the columns of a new structure as sums of those of an old one."""

    def __init__(self, design: Design, problem: Problem, new: Structure) -> None:
        self._design, self._problem, self._new, self._old = design, problem, new, design.structure
        inputs = {variable.node: index for index, variable in enumerate(self._old.framer.inputs)}
        self._inputs = [inputs[variable.node] for variable in new.framer.inputs]
        factors = {coding.label: index for index, coding in self._old.codings.items()}
        self._factors = {index: factors[coding.label] for index, coding in new.codings.items()}
        self._recodings = {
            old: _recoding(self._old.codings[old], new.codings[index])
            for index, old in self._factors.items()
            if new.codings[index] != self._old.codings[old]
        }
        shifting = self._old.shifting
        pieces = zip(shifting.pieces, shifting.shifted, strict=True)
        self._shifted = {column: shifted for piece, shifted in pieces for column in piece.columns.tolist()}

    def atom(self, atom: Atom) -> Atom:
        return atom if atom == RESPONSE else (self._inputs[atom[0]], atom[1])

    def in_old_order(self, piece: Piece) -> Integers:
        """The piece's columns, with its factors in the order that they have in the old formula."""
        if len(piece.crossing) < 2:
            return piece.columns
        shape = [_width(self._new.codings[factor], contrasts) for factor, contrasts in piece.crossing]
        order = np.argsort([self._factors[factor] for factor, _ in piece.crossing])
        return piece.columns.reshape(shape).transpose(order).ravel()

    def working_columns(self, piece: Piece, shifted: frozenset[Atom]) -> Real | None:
        """The piece's columns, with the `shifted` atoms shifted, in terms of the old working columns."""
        crossing = tuple(sorted((self._factors[factor], contrasts) for factor, contrasts in piece.crossing))
        monomial = tuple(sorted((self.atom(atom), power) for atom, power in piece.monomial))
        if (block := self._recoded_columns(crossing, monomial)) is None:
            return None
        wanted = frozenset(map(self.atom, shifted))
        found = {self._shifted[column] for column in np.flatnonzero(block.any(axis=1)).tolist()}
        if found == {wanted}:
            return block
        if not all(wanted <= each for each in found):
            return None
        # Undo only the shifts that are not wanted: undoing all and shifting again would cancel.
        shifting, problem = self._old.shifting, self._problem
        shifts = [0.0 if atom in wanted else c for atom, c in zip(shifting.atoms, self._design.shifts, strict=True)]
        unshifting = replace(problem, from_model=shifting.from_model(shifts, isinstance(problem.gram, Doubled)))
        return unshifting.to_model @ block

    def _recoded_columns(self, crossing: Crossing, monomial: Monomial) -> Floats | None:
        """A new contrast is a constant plus old contrasts, so a product of several has a part for each choice."""
        recoded = [factor for factor, contrasts in crossing if contrasts and factor in self._recodings]
        if not recoded:
            return self._model_columns(crossing, monomial)
        parts = []
        for choice in itertools.product((False, True), repeat=len(recoded)):
            constant = set(itertools.compress(recoded, choice))
            columns = self._model_columns(tuple(each for each in crossing if each[0] not in constant), monomial)
            if columns is None:
                return None
            steps = [
                self._recodings[factor][slice(1) if factor in constant else slice(1, None)]
                if factor in recoded
                else np.eye(_width(self._old.codings[factor], contrasts))
                for factor, contrasts in crossing
            ]
            parts.append(columns @ kronecker(steps))
        total: Floats = np.sum(parts, axis=0)
        return total

    def _model_columns(self, crossing: Crossing, monomial: Monomial) -> Floats | None:
        width = int(np.prod([_width(self._old.codings[factor], contrasts) for factor, contrasts in crossing]))
        block = np.zeros((len(self._shifted), width))
        if monomial == ((RESPONSE, 1),):
            block[-1] = 1.0
            return block
        if (entries := self._old.shifting.express(crossing, monomial)) is None:
            return None
        for rows, columns, values in entries:
            block[rows, columns] += values
        return block


def _width(coding: Coding, contrasts: bool) -> int:
    return len(coding.suffixes if contrasts else coding.levels)


def _recoding(old: Coding, new: Coding) -> Floats:
    """The matrix that turns [constant, old contrasts] into the new contrasts."""
    if old.dummies_from_contrasts is not None:
        return old.dummies_from_contrasts @ new.matrix
    recoding: Floats = np.linalg.lstsq(np.column_stack([np.ones(len(old.levels)), old.matrix]), new.matrix)[0]
    return recoding
