"""The pass that learns the factors' levels, which on large data usually sums the cross-products too.

The first batch mostly shows every level. So the sums are taken on the guess that it does, and a batch with any other
level reports its levels instead. A wrong guess wastes the sums so far, but never a reading of the data.
"""

from __future__ import annotations

from contextlib import suppress
from dataclasses import dataclass
from functools import partial
from typing import NamedTuple

import numpy as np

from linmod.basis.working_basis import Basis
from linmod.data import Batch, Source, memory
from linmod.design.factor_coding import check_coding_options, choose_codings, levels_in_batch, merge_levels
from linmod.design.model_frame import FrameBuilder
from linmod.design.schema import Schema, shared_schema
from linmod.design.specification import Specification
from linmod.errors import DataError, LinmodError
from linmod.fitting.cross_products import CrossProducts, batch_cross_products
from linmod.functions.levels_in_use import LevelsInUse

_MOST_GUESSED_COLUMNS = 1000  # a wider model is dear to plan twice, and likely to have rare levels


def first_pass(specification: Specification, source: Source) -> tuple[Basis, CrossProducts | None]:
    """The model's basis, and its cross-products if the pass for the levels could sum them."""
    is_small = source.rows is not None and source.rows <= memory.BATCH_ROWS
    if is_small or source.remote or specification.absorbed:
        return Basis.learn(specification, source), None
    builder = FrameBuilder.learn(specification, source)
    check_coding_options(builder)
    if not builder.factors:
        return Basis.for_schema(shared_schema(builder, ()), source), None
    levels = levels_in_batch(builder, source.head())
    guess = _Guess(builder, levels, _guessed_basis(builder, levels, source))
    found = source.reduce(guess.try_on, partial(_merge, builder))
    if guess.basis and found.sums:
        return guess.basis, found.sums
    return Basis.for_schema(_schema(builder, found.levels, source), source), None


def _schema(builder: FrameBuilder, levels: list[LevelsInUse], source: Source) -> Schema:
    return shared_schema(builder, choose_codings(builder, levels, source))


def _guessed_basis(builder: FrameBuilder, levels: list[LevelsInUse], source: Source) -> Basis | None:
    if all(each.labels for each in levels):
        with suppress(LinmodError):  # the baseline, say, may be yet to come
            if len((schema := _schema(builder, levels, source)).names) <= _MOST_GUESSED_COLUMNS:
                return Basis.for_schema(schema, source)
    return None


class _Found(NamedTuple):
    levels: list[LevelsInUse]
    sums: CrossProducts | None  # None once the guess has failed


@dataclass
class _Guess:
    builder: FrameBuilder
    levels: list[LevelsInUse]  # those of the first batch
    basis: Basis | None  # dropped at the first other level, so that no thread goes on summing

    def try_on(self, batch: Batch) -> _Found:
        if basis := self.basis:
            with suppress(DataError):  # if the cause is not a level, then the search for levels raises it again
                return _Found(self.levels, batch_cross_products(basis, False, batch))
            self.basis = None
        return _Found(levels_in_batch(self.builder, batch), None)


@np.errstate(all="ignore")
def _merge(builder: FrameBuilder, left: _Found, right: _Found) -> _Found:
    sums = left.sums + right.sums if left.sums and right.sums else None
    return _Found(merge_levels(builder, left.levels, right.levels), sums)
