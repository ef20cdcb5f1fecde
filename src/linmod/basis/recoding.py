"""The cross-products of one model from those of another that spans it, so that no rows are read."""

from __future__ import annotations

import itertools
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from linmod.arrays import ROUNDOFF, Floats, Integers
from linmod.basis.subterms import Crossing, Subterm, is_response
from linmod.basis.working_basis import Basis, plan_of
from linmod.design.contrasts import Coding, kronecker
from linmod.design.schema import Schema
from linmod.design.variables import BaseColumn, Monomial
from linmod.solver.double_double import DoubleDouble, Reals, assign, combine, like, rounded
from linmod.solver.problem import Problem
from linmod.solver.refinement import carried_over

_ROUNDINGS_IF_ZERO = 1000  # a sum of squares within this many rounding errors of zero is taken to be zero


class Recast(NamedTuple):
    basis: Basis
    problem: Problem
    transformation: Reals  # the new working columns are the old ones times this


def recast(basis: Basis, problem: Problem, schema: Schema) -> Recast | None:
    """The problem for `schema`, which has the same one response and some of the variables; None if not spanned."""
    assert problem.responses == 1
    translator = _Translator(basis, problem, schema)
    centring = plan_of(schema).centring
    transformation = like(problem.gram, np.zeros((len(problem.gram), len(centring.degrees))))
    for subterm, centred in zip(centring.subterms, centring.centred, strict=True):
        if (block := translator.working_columns(subterm, centred)) is None:
            return None
        assign(transformation, np.s_[:, translator.in_old_order(subterm)], block)

    gram = combine(transformation.T, combine(transformation.T, problem.gram).T)
    # Rank is judged against each column's own norm, so one that cancels to nothing must be exactly zero.
    uncancelled_norms = problem.norms @ np.abs(rounded(transformation))
    noise = _ROUNDINGS_IF_ZERO * (ROUNDOFF**2 if problem.has_32_digits else ROUNDOFF)
    vanished = rounded(gram).diagonal() <= noise * uncancelled_norms * uncancelled_norms
    gram[vanished], gram[:, vanished] = 0.0, 0.0

    positions = [
        basis.centring.base_columns.index(translator.base_column(base_column)) for base_column in centring.base_columns
    ]
    scales = basis.scales and [basis.scales[position] for position in positions]
    grids = basis.grids and [basis.grids[position - 1] for position in positions[1:]]
    centres = [basis.centres[position] for position in positions]
    new = basis.recoded(Basis(plan_of(schema), centres, scales, basis.gaps, grids, basis.is_format_1), transformation)
    return Recast(new, carried_over(problem, new.problem(gram, problem.observations), transformation), transformation)


class _Translator:
    """Writes the columns of a new schema as sums of those of an old one."""

    def __init__(self, basis: Basis, problem: Problem, new: Schema) -> None:
        self._basis, self._problem, self._new, self._old = basis, problem, new, basis.schema
        inputs = {variable.node: index for index, variable in enumerate(self._old.builder.inputs)}
        self._inputs = [inputs[variable.node] for variable in new.builder.inputs]
        factors = {coding.label: index for index, coding in self._old.codings.items()}
        self._factors = {index: factors[coding.label] for index, coding in new.codings.items()}
        self._recodings = {
            old: _recoding(self._old.codings[old], new.codings[index])
            for index, old in self._factors.items()
            if new.codings[index] != self._old.codings[old]
        }
        centring = self._basis.centring
        subterms = zip(centring.subterms, centring.centred, strict=True)
        self._centred = {column: centred for subterm, centred in subterms for column in subterm.columns.tolist()}

    def base_column(self, base_column: BaseColumn) -> BaseColumn:
        """A base column of the new schema, as the old one numbers it."""
        return base_column if is_response(base_column) else (self._inputs[base_column[0]], base_column[1])

    def in_old_order(self, subterm: Subterm) -> Integers:
        """The subterm's columns, with its factors in the order that they have in the old formula."""
        if len(subterm.crossing) < 2:
            return subterm.columns
        shape = [_width(self._new.codings[factor], contrasts) for factor, contrasts in subterm.crossing]
        order = np.argsort([self._factors[factor] for factor, _ in subterm.crossing])
        return subterm.columns.reshape(shape).transpose(order).ravel()

    def working_columns(self, subterm: Subterm, centred: frozenset[BaseColumn]) -> Reals | None:
        """The subterm's columns, with the `centred` base columns centred, in terms of the old working columns."""
        crossing = tuple(sorted((self._factors[factor], contrasts) for factor, contrasts in subterm.crossing))
        monomial = tuple(sorted((self.base_column(base_column), power) for base_column, power in subterm.monomial))
        if (block := self._recoded_columns(crossing, monomial)) is None:
            return None
        wanted = frozenset(map(self.base_column, centred))
        found = {self._centred[column] for column in np.flatnonzero(block.any(axis=1)).tolist()}
        if found == {wanted}:
            return block
        if not all(wanted <= each for each in found):
            return None
        # The old columns are centred in more base columns. Undo only those: to undo all and centre again would cancel.
        centring, problem = self._basis.centring, self._problem
        centres = [
            0.0 if base_column in wanted else c
            for base_column, c in zip(centring.base_columns, self._basis.centres, strict=True)
        ]
        uncentring = replace(problem, from_model=centring.from_model(centres, isinstance(problem.gram, DoubleDouble)))
        return uncentring.to_model @ block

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
        """The columns of `crossing` times `monomial`, with the old contrasts, as sums of the old model's columns."""
        width = int(np.prod([_width(self._old.codings[factor], contrasts) for factor, contrasts in crossing]))
        block = np.zeros((len(self._centred), width))
        if (entries := self._basis.centring.express(crossing, monomial)) is None:
            return None
        for rows, columns, values in entries:
            block[rows, columns] += rounded(values)
        return block


def _width(coding: Coding, contrasts: bool) -> int:
    return len(coding.suffixes if contrasts else coding.levels)


def _recoding(old: Coding, new: Coding) -> Floats:
    """The matrix that turns [constant, old contrasts] into the new contrasts."""
    if old.dummies_from_contrasts is not None:
        return old.dummies_from_contrasts @ new.matrix
    recoding: Floats = np.linalg.lstsq(np.column_stack([np.ones(len(old.levels)), old.matrix]), new.matrix)[0]
    return recoding
