"""All that is needed to turn any rows into the model's columns."""

from __future__ import annotations

import math
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import lru_cache

import numpy as np

from linmod.arrays import Floats, Integers, Numbers
from linmod.basis.block import Block
from linmod.basis.cell_sums import CellSums, Product
from linmod.basis.centring import Centring
from linmod.basis.evidence import ValueGrid
from linmod.basis.subterms import subterms_of
from linmod.data import Batch, Factor, Source
from linmod.design.model_frame import ModelFrame, split
from linmod.design.schema import Schema
from linmod.design.specification import Specification
from linmod.errors import DataError
from linmod.solver.double_double import DoubleDouble, Real, two_sum
from linmod.solver.products import workspace

_BLOCK_ROWS = 32_768
_BLOCK_NUMBERS = 3 * 2**20
_SAFE_EXPONENT = 340  # of a column's values, so that sums of their squares neither overflow nor underflow


class BasisPlan:
    """The part of a basis that depends on the data only through the schema, so that many fits can share it."""

    def __init__(self, schema: Schema) -> None:
        self.schema = schema
        self.centring = Centring(subterms_of(schema), schema.codings)
        self.cell_sums = CellSums(self.centring, schema.codings)
        self.block_rows = min(max(_BLOCK_NUMBERS // len(self.cell_sums.products), 4096), _BLOCK_ROWS)
        self.has_products = any(len(product) > 1 for product in self.cell_sums.products)
        self.safe_exponent = _SAFE_EXPONENT // int(self.centring.degrees.max(initial=1))


plan_of = lru_cache(maxsize=16)(BasisPlan)


@dataclass(slots=True)
class Basis:
    """A structure, with a shift near the middle of each atom and a scale for any of extreme size."""

    plan: BasisPlan
    centres: list[float]  # for each of the shifting's atoms, after scaling; the response is the first
    scales: list[float] | None = None  # powers of two
    gaps: bool = False  # whether a sample of the rows had missing values
    grids: list[ValueGrid] | None = None  # for each atom after the response, if a column's rank needed the evidence
    is_format_1: bool = False  # loaded from a file of that format, which has its own rank rule

    @property
    def schema(self) -> Schema:
        return self.plan.schema

    @property
    def centring(self) -> Centring:
        return self.plan.centring

    @property
    def cell_sums(self) -> CellSums:
        return self.plan.cell_sums

    @classmethod
    def learn(cls, specification: Specification, source: Source) -> Basis:
        plan = plan_of(Schema.learn(specification, source))
        frame = plan.schema.frame(source.sample(), screened=False)
        assert frame.response is not None
        response = frame.response if frame.offset is None else frame.response - frame.offset
        sample = np.array([response, *map(frame.base_column, plan.centring.base_columns[1:])], np.float64)
        sample.sort()
        rows = sample.shape[1]
        # The median is a value of the data, so a constant column becomes exactly zero, and no outlier moves it.
        lows, centres, highs = sample.T.take((0, rows // 2, -1), axis=0).tolist() if rows else [[math.nan]] * 3
        if gaps := not math.isfinite(sum(lows) + sum(highs)):
            lows, centres, highs = np.array([_finite_summary(values) for values in sample]).T.tolist()
        exponents = [math.frexp(max(-low, high))[1] for low, high in zip(lows[1:], highs[1:], strict=True)]
        if max(map(abs, exponents), default=0) <= plan.safe_exponent:
            return cls(plan, centres, None, gaps)
        scales = [1.0, *(2.0 ** -max(exponent, -1000) for exponent in exponents)]
        return cls(plan, [centre * scale for centre, scale in zip(centres, scales, strict=True)], scales, gaps)

    def units(self) -> Floats | None:
        """What the scales multiply each model column by."""
        if self.scales is None:
            return None
        scales = dict(zip(self.centring.base_columns, self.scales, strict=True))
        units = np.empty(len(self.schema.names) + 1)
        for subterm in self.centring.subterms:
            units[subterm.columns] = math.prod(
                np.float64(scales[base_column]) ** power for base_column, power in subterm.monomial
            )
        return units[:-1]

    def uncentred(self) -> Basis:
        """The design whose working columns are R's model matrix itself."""
        return Basis(self.plan, [0.0] * len(self.centres))

    def parts(self, batch: Batch) -> Iterator[Batch]:
        """The batch in parts of a block's size."""
        return split(batch, self.plan.block_rows)

    def blocks(
        self,
        batch: Batch,
        *,
        double_double: bool = False,
        screened: bool = True,
        frame_of: Callable[[Batch], ModelFrame] | None = None,
    ) -> Iterator[Block]:
        """The batch as blocks, in row order; there is at least one. Every pass over working columns loops over these.

        A block's memory may be reused for the next, so keep only what is computed from it. Its model frame is that
        of rows to fit (see `Schema.frame` for `screened`), unless `frame_of` makes another, as `Schema.new_frame` does.
        """
        for part in self.parts(batch):
            frame = self.schema.frame(part, screened) if frame_of is None else frame_of(part)
            yield self.block(frame, double_double)

    def block(self, frame: ModelFrame, double_double: bool = False) -> Block:
        cell_sums = self.cell_sums
        padded = workspace(len(cell_sums.products), frame.batch.rows, double_double)
        dense = padded[: len(cell_sums.products)]
        dense[0] = 1.0
        known: dict[Product, Real] = {}
        plain_response = frame.offset is None and frame.response is not None
        for row, product in enumerate(cell_sums.products[1:], 1):
            (position, centred), *others = product
            if others:
                dense[row] = self._product(frame, product, known, double_double)
            elif double_double or not (position or plain_response):
                dense[row] = self._base_column(frame, position, centred, double_double)
            else:
                centre = np.float64(self.centres[position] if centred else 0)  # a Python float would stay float32
                np.subtract(self._values(frame, position), centre, dense[row])
            if self.plan.has_products:
                known[product] = dense[row]
        if frame.used is not None:
            dense[:, np.flatnonzero(~frame.used)] = 0.0
        return Block(cell_sums, frame, dense, {index: self._codes(frame, index) for index in cell_sums.codings}, padded)

    def _product(self, frame: ModelFrame, product: Product, known: dict[Product, Real], double_double: bool) -> Real:
        for length in range(1, len(product) + 1):
            if product[:length] not in known:
                last = product[length - 1 : length]
                if last not in known:
                    known[last] = self._base_column(frame, *last[0], double_double)
                if length > 1:
                    known[product[:length]] = known[product[: length - 1]] * known[last]
        return known[product]

    def _values(self, frame: ModelFrame, position: int) -> Numbers:
        if position == 0:
            assert frame.response is not None
            return frame.response
        values = frame.base_column(self.centring.base_columns[position])
        return values if self.scales is None else np.multiply(values, self.scales[position], dtype=np.float64)

    def _base_column(self, frame: ModelFrame, position: int, centred: bool, double_double: bool) -> Real:
        if position == 0 and frame.response is None:
            return 0.0
        values, error = np.asarray(self._values(frame, position), np.float64), None
        if position == 0 and frame.offset is not None:
            values, error = two_sum(values, -frame.offset)
        centre = self.centres[position] if centred else 0.0
        if double_double:
            return DoubleDouble(values, error) - centre
        return values - centre if error is None else (values - centre) + error

    def _codes(self, frame: ModelFrame, index: int) -> Integers:
        coding, factor = self.schema.codings[index], frame.inputs[self.schema.factors[index].input]
        assert isinstance(factor, Factor)
        codes = coding.codes(factor)
        if frame.used is not None:
            codes *= frame.used
        if codes.size and codes.min() < 0:
            row = int(codes.argmin())
            raise DataError(
                f"{coding.label} is '{factor.levels[factor.codes[row]]}' {frame.batch.place(row)}, "
                f"a level that the model was not fitted to. Its levels are: {coding.listing()}."
            )
        return codes


def _finite_summary(ordered: Floats) -> list[float]:
    """The least, middle and greatest of the finite values."""
    finite = ordered[np.isfinite(ordered)]
    return [finite[0], finite[len(finite) // 2], finite[-1]] if finite.size else [0.0, 0.0, 0.0]
