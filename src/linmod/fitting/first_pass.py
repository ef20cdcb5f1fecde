"""The pass that learns the factors' levels, which on large data sums the cross-products too.

Sums by cell do not depend on the contrasts, and merge by the labels of the levels. So each batch is summed in a
provisional basis with the levels that it needs, and the total moves to the model's own basis once they are all known.
The first batch mostly shows every level, so its basis is tried first.
"""

from __future__ import annotations

from contextlib import suppress
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from linmod.basis.working_basis import Basis, plan_of
from linmod.data import Batch, Source, memory
from linmod.design.contrasts import Coding
from linmod.design.factor_coding import check_coding_options, choose_codings, levels_in_batch, merge_levels
from linmod.design.model_frame import FrameBuilder
from linmod.design.schema import Schema, shared_schema
from linmod.design.specification import Specification
from linmod.errors import DataError, LinmodError
from linmod.fitting.cross_products import CrossProducts, batch_cross_products
from linmod.functions.levels_in_use import LevelsInUse
from linmod.solver.double_double import rounded

_MOST_PROVISIONAL_COLUMNS = 1000  # a wider model is dear to plan again and again, and likely to have rare levels


def first_pass(specification: Specification, source: Source) -> tuple[Basis, CrossProducts | None]:
    """The model's basis, and its cross-products if the pass for the levels could sum them."""
    is_small = source.rows is not None and source.rows <= memory.BATCH_ROWS
    if is_small or source.remote or specification.absorbed:
        return Basis.learn(specification, source), None
    builder = FrameBuilder.learn(specification, source)
    check_coding_options(builder)
    if not builder.factors:
        return Basis.for_schema(shared_schema(builder, ()), source), None
    search = _Search(builder, source)
    found = source.reduce(search.in_batch, search.merge)
    basis = Basis.for_schema(shared_schema(builder, choose_codings(builder, found.levels, source)), source)
    return basis, found.sums_in(basis)


class _Found(NamedTuple):
    """The levels in some rows and, unless the search has given them up, their sums in a provisional basis."""

    levels: list[LevelsInUse]
    basis: Basis | None = None
    sums: CrossProducts | None = None

    def sums_in(self, basis: Basis) -> CrossProducts | None:
        if not (self.basis and self.sums) or _dense_columns(self.basis) != _dense_columns(basis):
            return None
        if basis.cell_sums is self.basis.cell_sums:
            return self.sums
        by_cell = basis.cell_sums.sums_from(self.basis.cell_sums, list(map(rounded, self.sums.by_cell)))
        return None if by_cell is None else replace(self.sums, by_cell=[*by_cell])


def _dense_columns(basis: Basis) -> object:
    """All that fixes them. Contrasts with too few columns can forbid a centring."""
    return basis.centring.base_columns, basis.cell_sums.products, basis.centres, basis.scales


class _Search:
    def __init__(self, builder: FrameBuilder, source: Source) -> None:
        self._builder = builder
        self._first_levels = levels_in_batch(builder, source.head())
        schema = _provisional_schema(builder, self._first_levels)
        # Dropped once the sums are given up, so that no thread goes on with them.
        self._first_basis = Basis.for_schema(schema, source) if schema else None

    def in_batch(self, batch: Batch) -> _Found:
        # With fewer than two levels, the basis has fillers that no row may use.
        if (basis := self._first_basis) and all(len(each.labels) > 1 for each in self._first_levels):
            with suppress(DataError):  # if the cause is not a level, then the search for levels raises it again
                return _Found(self._first_levels, basis, batch_cross_products(basis, False, batch))
        levels = levels_in_batch(self._builder, batch)
        basis = self._basis_with(levels)
        return _Found(levels, basis, batch_cross_products(basis, False, batch) if basis else None)

    @np.errstate(all="ignore")
    def merge(self, left: _Found, right: _Found) -> _Found:
        levels = merge_levels(self._builder, left.levels, right.levels)
        basis = left.basis if left.basis is right.basis else self._basis_with(levels)
        if basis and (first := left.sums_in(basis)) and (second := right.sums_in(basis)):
            return _Found(levels, basis, first + second)
        self._first_basis = None
        return _Found(levels)

    def _basis_with(self, levels: list[LevelsInUse]) -> Basis | None:
        if (basis := self._first_basis) and (schema := _provisional_schema(self._builder, levels)):
            return replace(basis, plan=plan_of(schema))
        return None


def _provisional_schema(builder: FrameBuilder, levels: list[LevelsInUse]) -> Schema | None:
    """One with treatment contrasts, or None if it would be too wide."""
    labels = (builder.specification.variables[index].label for index in builder.factors)
    codings = tuple(Coding(label, _two_or_more(each), "treatment") for label, each in zip(labels, levels, strict=True))
    with suppress(LinmodError):
        if len((schema := shared_schema(builder, codings)).names) <= _MOST_PROVISIONAL_COLUMNS:
            return schema
    return None


def _two_or_more(levels: LevelsInUse) -> tuple[str, ...]:
    """The labels in the order that a batch has them, so that its codes serve as they are, and fillers if need be."""
    labels = tuple(sorted(levels.labels)) if levels.template.order == "text" else levels.in_order()
    while len(labels) < 2:
        labels += ("".join(labels) + "?",)
    return labels
