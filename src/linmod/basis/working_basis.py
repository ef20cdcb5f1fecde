"""`Basis`: a model's working columns, and the way from any rows to a block of them."""

from __future__ import annotations

import math
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace
from functools import lru_cache
from typing import Literal, overload

import numpy as np

from linmod.arrays import Floats, Integers, Numbers
from linmod.basis.block import Block
from linmod.basis.cell_sums import CellSums, Product
from linmod.basis.centring import Centring
from linmod.basis.evidence import evidence_from_grids, format_1_evidence
from linmod.basis.subterms import subterms_of
from linmod.basis.value_grids import ValueGrid, read_grids
from linmod.data import Batch, Source
from linmod.design.model_frame import ModelFrame, split
from linmod.design.predictor_values import Points
from linmod.design.schema import Schema
from linmod.design.specification import Specification
from linmod.design.variables import BaseColumn, Numeric
from linmod.formula import Name
from linmod.solver.double_double import DoubleDouble, Reals, assign, concatenate, rounded, two_sum
from linmod.solver.halves import Halves
from linmod.solver.problem import Observations, Problem, RoundingEvidence
from linmod.solver.products import LONG
from linmod.solver.responses import share_last_row
from linmod.solver.workspace import workspace

# A block should fit in the processor's cache, yet be long enough that Python's overhead for it does not count.
_BLOCK_NUMBERS = 3 * 2**20
_LEAST_BLOCK_ROWS, _MOST_BLOCK_ROWS = 4096, 65_536
_ABSORBED_BLOCK_NUMBERS = 2**19  # these may have more rows, for looking up their levels takes many calls
_SAFE_EXPONENT = 340  # values between 2**-340 and 2**340 can be squared and summed without overflow or underflow
_LEAST_EXPONENT = -1000  # a scale much above 2**1000 would itself overflow


class _Shape:
    """A schema that equals any other with the same working columns, whatever `scale` or `poly` learned for each."""

    def __init__(self, schema: Schema) -> None:
        self.schema, terms = schema, schema.terms
        numerics = tuple(each.monomials if isinstance(each, Numeric) else None for each in schema.variables)
        crossed = tuple(tuple(term.variables) for term in terms.terms)
        responses, codings = len(schema.specification.responses), tuple(schema.codings.items())
        self.with_squares = _squares_give_errors(schema)
        self._key = terms.intercept, crossed, numerics, codings, responses, bool(terms.absorbed), self.with_squares

    def __hash__(self) -> int:
        return hash(self._key)

    def __eq__(self, other: object) -> bool:
        return isinstance(other, _Shape) and self._key == other._key


@lru_cache(maxsize=16)
def _centring_and_sums(shape: _Shape) -> tuple[Centring, CellSums]:
    schema = shape.schema
    centring = Centring(subterms_of(schema), schema.codings, bool(schema.terms.absorbed))
    return centring, CellSums(centring, schema.codings, shape.with_squares)


class BasisPlan:
    """The part of a basis that depends on the data only through the schema, so that many fits can share it."""

    def __init__(self, schema: Schema) -> None:
        self.schema, self.responses = schema, len(schema.specification.responses)
        self.centring, self.cell_sums = _centring_and_sums(_Shape(schema))
        formed = self.cell_sums.size if schema.terms.absorbed else len(self.cell_sums.products)
        self.block_rows = min(max(_BLOCK_NUMBERS // formed, _LEAST_BLOCK_ROWS), _MOST_BLOCK_ROWS)
        if schema.terms.absorbed:
            self.block_rows = max(self.block_rows, _ABSORBED_BLOCK_NUMBERS // formed)
        self.has_products = any(len(product) > 1 for product in self.cell_sums.products)
        # Which base column each dense column after the constant is, if every one is a base column less its centre.
        alone = [product[0][0] for product in self.cell_sums.products if len(product) == 1 and product[0][1]]
        self.centred_alone = alone if len(alone) == len(self.cell_sums.products) - 1 else []
        self.safe_exponent = _SAFE_EXPONENT // int(self.centring.degrees.max(initial=1))  # of a base column
        inputs = (schema.builder.inputs[index] for index, _ in self.centring.base_columns[self.responses :])
        nodes = (variable.node for variable in (*schema.specification.responses, *inputs))
        self.data_columns = [node.name if isinstance(node, Name) else None for node in nodes]  # by base column

    def base_values(self, frame: ModelFrame) -> list[Numbers]:
        """The values of every base column in these rows: the responses less their offset, then the predictors."""
        responses = frame.responses if frame.offset is None else [each - frame.offset for each in frame.responses]
        return [*responses, *map(frame.base_column, self.centring.base_columns[self.responses :])]


def _squares_give_errors(schema: Schema) -> bool:
    """Whether robust errors are wanted in which each row counts through its squared residual alone."""
    specification, options = schema.specification, schema.options
    is_plain = not (specification.weights or specification.frequency or specification.absorbed or options.cluster)
    return is_plain and options.se in ("HC0", "HC1", "HC2", "HC3")


plan_of = lru_cache(maxsize=16)(BasisPlan)


@dataclass(slots=True)
class Basis:
    """A plan, with what the data adds to it. A base column x enters the working columns as `x * scale - centre`.

    Among the base columns the responses come first; among the working columns they come last.
    """

    plan: BasisPlan
    centres: list[float]  # for each base column
    scales: list[float] | None = None  # powers of two, only if some predictor is of extreme size; 1 for a response
    gaps: bool = False  # whether a sample of the rows had missing values
    grids: list[ValueGrid] | None = None  # for each base column but the responses, if the rank needed that evidence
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

    @property
    def responses(self) -> int:
        """How many of the working columns are responses."""
        return self.plan.responses

    @property
    def predictor_base_columns(self) -> list[BaseColumn]:
        return self.centring.base_columns[self.responses :]

    @classmethod
    def learn(cls, specification: Specification, source: Source) -> Basis:
        """Learn the schema from all the rows, and the centres and scales from a sample of them."""
        return cls.for_schema(Schema.learn(specification, source), source)

    @classmethod
    def for_schema(cls, schema: Schema, source: Source) -> Basis:
        """The basis of a known schema, with centres and scales from a sample of the rows."""
        plan = plan_of(schema)
        sample = np.array(plan.base_values(schema.builder.frame(source.sample(), False)), np.float64)
        sample.sort()
        rows, responses = sample.shape[1], plan.responses
        # The median is a value of the data, so a constant column becomes exactly zero, and no outlier moves it.
        lows = centres = highs = [math.nan]
        if rows:
            lows, centres, highs = sample[:, 0].tolist(), sample[:, rows // 2].tolist(), sample[:, -1].tolist()
        if gaps := not math.isfinite(sum(lows) + sum(highs)):
            lows, centres, highs = np.array([_finite_summary(values) for values in sample]).T.tolist()
        exponents = [math.frexp(highs[i] if highs[i] > -lows[i] else lows[i])[1] for i in range(responses, len(lows))]
        if max([0, *map(abs, exponents)]) <= plan.safe_exponent:
            return cls(plan, centres, None, gaps)
        scales = [1.0] * responses + [2.0 ** -max(exponent, _LEAST_EXPONENT) for exponent in exponents]
        return cls(plan, [centre * scale for centre, scale in zip(centres, scales, strict=True)], scales, gaps)

    def scale(self, position: int) -> float:
        """The scale of the base column at this position."""
        return 1.0 if self.scales is None else self.scales[position]

    def units(self) -> Floats | None:
        """What the scales multiply each column of the model matrix by; None if nothing is scaled."""
        if self.scales is None:
            return None
        scales = dict(zip(self.centring.base_columns, np.array(self.scales), strict=True))
        units = np.empty(self.cell_sums.size)
        for subterm in self.centring.subterms:
            units[subterm.columns] = math.prod(scales[base_column] ** power for base_column, power in subterm.monomial)
        return units[: -self.responses]

    @overload
    def from_model(self, double_double: Literal[False] = False) -> Floats: ...
    @overload
    def from_model(self, double_double: Literal[True]) -> DoubleDouble: ...
    @overload
    def from_model(self, double_double: bool) -> Reals: ...
    def from_model(self, double_double: bool = False) -> Reals:
        """The matrix that turns [X y] into the working columns, where X is the model matrix times its `units`."""
        return self.centring.from_model(self.centres, double_double)

    def working_gram(self, dense: Reals, by_cell: Sequence[Reals]) -> Reals:
        """Z'Z, from the sums of `Block.cross_products` over any number of blocks."""
        return self.cell_sums.working_gram(dense, concatenate(by_cell) if by_cell else None)

    def problem(self, gram: Reals, observations: Observations) -> Problem:
        """The least-squares problem whose working columns have the cross-products `gram`."""
        plan, centring = self.plan, self.plan.centring
        from_model = centring.from_model(self.centres, isinstance(gram, DoubleDouble))
        if plan.responses > 1:
            gram, from_model = share_last_row(gram, plan.responses), share_last_row(from_model, plan.responses)
        units, tolerance = self.units(), plan.schema.options.tol
        problem = Problem(gram, from_model, centring.degrees, centring.triangular, units, observations, tolerance)
        evidence = self._evidence(problem)
        return problem if evidence is None else replace(problem, evidence=evidence)

    def _evidence(self, problem: Problem) -> RoundingEvidence | None:
        if self.is_format_1:
            return format_1_evidence(problem, self.centring, self.schema.builder)
        if self.grids is None:
            return None
        base_columns = self.centring.base_columns
        grids = {
            base_columns[position]: grid.scaled(self.scale(position))
            for position, grid in enumerate(self.grids, self.responses)
        }
        return evidence_from_grids(problem, self.centring, grids, dict(zip(base_columns, self.centres, strict=True)))

    def with_grids(self, source: Source) -> Basis:
        """The same basis, with evidence of the predictors' rounding from one pass over the rows."""
        grids = read_grids(self.schema.builder, self.predictor_base_columns, source, self.plan.block_rows)
        return replace(self, grids=grids)

    def recoded(self, new: Basis, transformation: Reals) -> Basis:
        """`new`, whose working columns are these times `transformation`, with whatever else this basis holds."""
        return new

    def uncentred(self) -> Basis:
        """The basis whose working columns are [X y] itself."""
        return Basis(self.plan, [0.0] * len(self.centres))

    def model_matrix(self, frame: ModelFrame) -> Floats:
        """R's model matrix of these rows, transposed. A row that is not used is all zeros."""
        predictors = self.plan.cell_sums.expand(np.eye(self.cell_sums.size, len(self.schema.names)))
        return self.uncentred().block(frame).times(predictors) + 0.0  # adding zero turns -0.0 into 0.0

    def linear_functions(self, points: Points) -> Floats:
        """The working columns at each point, or their rates of change: a row for each point, zero for a response."""
        return self.weighted_totals(points, np.ones(points.rows), np.arange(points.rows), points.rows)

    def weighted_totals(self, points: Points, weights: Floats, groups: Integers, size: int) -> Floats:
        """The weighted sum of `linear_functions` over the points in each of `size` groups."""
        base_columns, products = self.centring.base_columns, self.plan.cell_sums.products
        dense = np.zeros((len(products), points.rows))
        for row, product in enumerate(products[: -self.responses]):
            dense[row] = points.product(
                (base_columns[position], self.scale(position), self.centres[position] if centred else 0.0)
                for position, centred in product
            )
        zeros = np.zeros(points.rows, np.intp)
        codes: dict[int, Integers] = {index: zeros + points.codes.get(index, 0) for index in self.schema.codings}
        block = Block(self.plan.cell_sums, ModelFrame(Batch({}, points.rows), []), dense, codes)
        return block.totals_by_group(weights, groups, size).T

    def blocks(
        self,
        batch: Batch,
        *,
        double_double: bool = False,
        screened: bool = True,
        frame_of: Callable[[Batch], ModelFrame] | None = None,
    ) -> Iterator[Block]:
        """The batch as blocks, in row order; there is at least one. Every pass over working columns loops over these.

        A block's model frame is that of rows to fit (see `Schema.frame` for `screened`), unless `frame_of` makes
        another, as `Schema.new_frame` does for rows to predict. A block that is dropped before the next is asked for
        leaves its memory to that one.
        """
        rows = self.plan.block_rows
        for part in split(batch, min(rows, _MOST_BLOCK_ROWS) if double_double else rows):
            frame = self.schema.frame(part, screened) if frame_of is None else frame_of(part)
            yield self.block(frame, double_double)

    def block(self, frame: ModelFrame, double_double: bool = False) -> Block:
        """All the rows of a model frame as one block."""
        plan, schema = self.plan, self.plan.schema
        products = plan.cell_sums.products
        padded = workspace(len(products), frame.batch.rows, double_double)
        dense = padded[: len(products)]
        dense[0] = 1.0
        is_as_stored = frame.responses and frame.offset is None and self.scales is None
        if plan.centred_alone and is_as_stored and isinstance(dense, np.ndarray):
            self._centre_together(frame, dense[1:])
        else:
            self._fill(frame, dense, double_double)
        if frame.used is not None:
            dense[:, (~frame.used).nonzero()[0]] = 0.0
        codes = {index: schema.codes(frame, index) for index in schema.codings} if schema.codings else {}
        return Block(plan.cell_sums, frame, dense, codes, padded)

    def _centre_together(self, frame: ModelFrame, columns: Floats) -> None:
        """`_fill`, if every dense column after the constant is a base column less its centre."""
        plan, positions = self.plan, self.plan.centred_alone
        values = list(map(plan.base_values(frame).__getitem__, positions))
        centres = np.array(list(map(self.centres.__getitem__, positions))).reshape(len(positions), -1)
        if frame.batch.rows < LONG:  # writing short columns twice costs less than a subtraction for each
            columns[:] = values
            columns -= centres
            return
        # Each long column clears the cache, which slows any Python between them while other threads wait for its lock.
        checks = [frame.batch.checking(plan.data_columns[position]) for position in positions]
        for own, centre, column, check in list(zip(values, centres, columns, checks, strict=True)):
            np.subtract(own, centre, column)
            next(check, None)

    def _fill(self, frame: ModelFrame, dense: Reals, double_double: bool) -> None:
        """Write the dense columns after the constant, one by one."""
        plan, products, floats = self.plan, self.plan.cell_sums.products, rounded(dense)
        known: dict[Product, Reals] = {}
        # Base columns from this position on need only be centred: the responses too, unless absent or offset.
        first_plain = 0 if frame.responses and frame.offset is None else plan.responses
        centres = np.asarray(self.centres)  # one may be an array by row; a Python float would leave float32 as float32
        for row, product in enumerate(products[1:], 1):
            position, centred = product[0]
            if len(product) > 1:
                assign(dense, row, self._product(frame, product, known, double_double))
            elif position >= first_plain and not double_double:
                # The usual case is written straight into the block. The dots spare NumPy from wrapping a scalar.
                np.subtract(self._scaled(frame, position), centres[position, ...] if centred else 0.0, floats[row])
                next(frame.batch.checking(plan.data_columns[position]), None)
            else:
                assign(dense, row, self._base_column(frame, position, centred, double_double))
            if plan.has_products:
                known[product] = dense[row]

    def precise_times(self, block: Block, expanded: Reals) -> tuple[Floats, float]:
        """`block.times` for one vector, with about 22 digits, and a bound on each value's error in roundoffs."""
        frame, cell_sums, dense = block.frame, block.cell_sums, rounded(block.dense)
        assert isinstance(expanded, DoubleDouble)
        is_only_centred = cell_sums is self.plan.cell_sums and not self.plan.has_products and frame.offset is None
        if is_only_centred and frame.responses and not any(each.dense for each in cell_sums.indicators):
            columns = [product[0] for product in cell_sums.products[1:]]
            uncentred = [self._scaled(frame, position) for position, _ in columns]
            centres = np.array([self.centres[position] if centred else 0.0 for position, centred in columns])
            halves, vector, constant = Halves(dense[1:]), expanded[1 : len(dense)], expanded[0]
            exact, rest = halves.combine(vector, uncentred, centres)
        else:
            block = self.block(frame, double_double=True)
            assert isinstance(block.dense, DoubleDouble)
            halves, vector, constant = Halves(block.dense.high.copy()), expanded[: len(dense)], DoubleDouble(0.0)
            exact, rest = halves.combine(vector, list(block.dense.high), np.zeros(len(dense)))
            rest += vector.high @ block.dense.low
        if cell_sums.indicators:
            values = block.with_indicators(DoubleDouble(exact, rest) + constant, expanded)
        else:  # nothing is left to cancel after the first sum
            values = exact + constant.high + rest + constant.low
        if frame.used is not None:
            unused = np.flatnonzero(~frame.used)
            values[unused] = dense[:, unused] = 0.0
        return values, halves.rounding(vector)

    def _product(self, frame: ModelFrame, product: Product, known: dict[Product, Reals], double_double: bool) -> Reals:
        """Multiply from the left, and keep each partial product in `known`, so that x³ starts from x²."""
        for length in range(1, len(product) + 1):
            if product[:length] not in known:
                last = product[length - 1 : length]
                if last not in known:
                    known[last] = self._base_column(frame, *last[0], double_double)
                if length > 1:
                    known[product[:length]] = known[product[: length - 1]] * known[last]
        return known[product]

    def _scaled(self, frame: ModelFrame, position: int) -> Numbers:
        plan = self.plan
        if position < plan.responses:
            return frame.responses[position]
        values = frame.base_column(plan.centring.base_columns[position])
        return values if self.scales is None else np.multiply(values, self.scales[position], dtype=np.float64)

    def _base_column(self, frame: ModelFrame, position: int, centred: bool, double_double: bool) -> Reals:
        """A base column as it enters the working columns. A response loses its offset without any rounding error."""
        is_response = position < self.responses
        if is_response and not frame.responses:  # rows to predict
            return np.zeros(1)
        values, error = np.asarray(self._scaled(frame, position), np.float64), None
        if is_response and frame.offset is not None:
            values, error = two_sum(values, -frame.offset)
        centre = self.centres[position] if centred else 0.0
        if double_double:
            return DoubleDouble(*two_sum(values, -centre)) if error is None else DoubleDouble(values, error) - centre
        return values - centre if error is None else (values - centre) + error


def _finite_summary(ordered: Floats) -> list[float]:
    """The least, middle and greatest of the finite values."""
    finite = ordered[np.isfinite(ordered)]
    return [finite[0], finite[len(finite) // 2], finite[-1]] if finite.size else [0.0, 0.0, 0.0]
