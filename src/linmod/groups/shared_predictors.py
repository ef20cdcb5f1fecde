"""The estimates of many responses from one pass, in which the predictors' columns are built once.

The responses lie beside each block as a matrix, and only their products with the predictors and with themselves are
summed, so the work grows in proportion to their number. The complete ones share one factorisation. Each that has gaps
gets cross-products over its own rows, from one more matrix product, and those are solved as a stack.
Close fits take another pass, which fits their residuals, formed with 32 digits.
"""

from __future__ import annotations

import operator
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cached_property, lru_cache, partial, reduce
from typing import NamedTuple

import numpy as np

from linmod.arrays import Floats, Integers, Mask, slices
from linmod.basis.block import Block
from linmod.basis.working_basis import Basis
from linmod.blas import serial_blas
from linmod.data import Batch, Source
from linmod.data.derived import project
from linmod.data.memory import MemorySource
from linmod.design.model_frame import split
from linmod.design.specification import Specification
from linmod.errors import LinmodError
from linmod.fitting.cross_products import CrossProducts
from linmod.formula import Constant, Node, Variable, names_in
from linmod.functions import as_numbers, evaluate
from linmod.groups.estimates import Estimates
from linmod.groups.stacked import MOST_COLUMNS, corrected, over_leverage, robust_kind, vouched_estimates
from linmod.solver.double_double import combine, rounded, two_sum
from linmod.solver.problem import Observations, Problem
from linmod.solver.products import LONG
from linmod.solver.solution import Solutions, solve_each
from linmod.vcov.hc import HeteroscedasticityConsistent

_NUMBERS_AT_ONCE = 2**19  # of the responses: they stay in the processor's cache, yet a call lasts long enough
_LEAST_BLOCK_ROWS, _MOST_BLOCK_ROWS = 2048, 65_536
_MOST_PAIR_PRODUCTS = 2**21  # in a block
_MOST_STACKED = 2**23  # numbers in the cross-products of all the responses, if each has its own
_SAMPLE_ROWS = 15  # to find the centres
_MOST_ROWS_UNSAMPLED = 1024
_FEWEST_REFINED = 4  # fewer responses cost no more in fits of their own


class Responses(NamedTuple):
    """Columns of numbers, and the tree that makes a response of each, unless they are the responses themselves."""

    columns: Sequence[str]
    nodes: Sequence[Node] | None

    def part(self, which: slice) -> Responses:
        return Responses(self.columns[which], self.nodes and self.nodes[which])

    def chosen(self, numbers: Integers) -> Responses:
        return Responses(
            [self.columns[each] for each in numbers], self.nodes and [self.nodes[each] for each in numbers]
        )

    def values(self, batch: Batch) -> list[Floats]:
        """Only a missing cell gives NaN. An undefined value is infinite, which leaves its response to the engine."""
        stored: list[Floats] = [batch.columns[name] for name in self.columns]  # type: ignore[misc]
        if self.nodes is None:
            return stored
        made = (as_numbers(evaluate(node, batch)) for node in self.nodes)
        return list(map(_undefined_as_infinite, made, stored))


def _undefined_as_infinite(made: Floats, stored: Floats) -> Floats:
    is_nan = np.isnan(made)
    return np.where(is_nan & ~np.isnan(stored), np.inf, made) if is_nan.any() else made


@np.errstate(all="ignore")
def response_estimates(specification: Specification, responses: Responses, source: Source) -> list[Estimates]:
    """The estimates of the responses that need no special care. `specification` is that of any one of them."""
    predictors = _without_response(specification)
    try:
        basis = Basis.learn(predictors, project(source, {*predictors.columns, *_array_columns(predictors, source)}))
        if basis.scales is not None or not basis.schema.names:
            return []
        with serial_blas:
            return _Design(basis, responses, _centres(basis, responses, _sample(source))).estimates(source)
    except LinmodError:
        return []  # each response's own fit will say whether the fault is in its rows


@lru_cache(maxsize=16)
def _without_response(specification: Specification) -> Specification:
    """With zero for the response, so that only the predictors decide which rows and levels are used."""
    zero = replace(specification, response=Variable("0", Constant(0.0)))
    named = {name.name for each in zero.expressions() for name in names_in(each.node)}
    return replace(zero, columns={name: column for name, column in zero.columns.items() if name in named})


def _array_columns(specification: Specification, source: Source) -> set[str]:
    return {name.name for each in specification.expressions() for name in names_in(each.node)} & source.kinds.keys()


def _sample(source: Source) -> Batch:
    """Short columns serve as they are, which spares a call for each."""
    is_short = isinstance(source, MemorySource) and source.rows <= _MOST_ROWS_UNSAMPLED and not source.checksums
    return next(source.map(lambda batch: batch)) if is_short else source.sample()


def _centres(basis: Basis, responses: Responses, sample: Batch) -> Floats:
    """For each response, the median of a few of its finite values; or zero if the model lacks the constant."""
    ((_, is_centred),) = basis.cell_sums.products[-1]
    if not is_centred or not sample.rows:
        return np.zeros(len(responses.columns))
    rows = np.arange(_SAMPLE_ROWS) * sample.rows // _SAMPLE_ROWS
    step = _NUMBERS_AT_ONCE // sample.rows + 1
    parts = map(responses.part, slices(len(responses.columns), step))
    values = np.concatenate([np.array(part.values(sample), np.float64).take(rows, axis=1) for part in parts])
    if (offset := basis.schema.frame(sample, screened=False).offset) is not None:
        values -= offset[rows]
    values.sort()
    medians = values[np.arange(len(values)), (~np.isnan(values)).sum(axis=1) // 2]
    return np.where(np.isfinite(medians), medians, 0.0)


class _OwnSums(NamedTuple):
    """For each response, the sums over the rows in which it is present."""

    grams: Floats  # of the predictors' working columns
    rows: Integers
    log_weights: Floats


@dataclass
class _Sums:
    """`a + b` are the sums over the rows of both."""

    predictors: CrossProducts
    products: Floats  # for each response, a row of its products with the working columns and then with itself
    own: _OwnSums | None  # None while no response has a gap

    def each_own(self) -> _OwnSums:
        """`own`, which for complete responses repeats the predictors' sums. The block must have been all dense."""
        if self.own:
            return self.own
        count, counts, gram = len(self.products), self.predictors.counts, rounded(self.predictors.dense)[:-1, :-1]
        rows, log_weights = np.full(count, counts.observations), np.full(count, counts.log_weights)
        return _OwnSums(np.tile(gram, (count, 1, 1)), rows, log_weights)

    def __add__(self, other: _Sums) -> _Sums:
        own = _OwnSums(*map(operator.add, self.each_own(), other.each_own())) if self.own or other.own else None
        return _Sums(self.predictors + other.predictors, self.products + other.products, own)


class _Pairs:
    """The product of each two columns in each row, from which cross-products follow under any number of weightings."""

    def __init__(self, columns: Floats) -> None:
        self._columns = columns
        self._first, self._second = np.triu_indices(len(columns))

    @cached_property
    def _products(self) -> Floats:
        return self._columns[self._first] * self._columns[self._second]

    def grams(self, weights: Floats) -> Floats:
        """The cross-products under each row of `weights`."""
        grams = np.empty((len(weights), len(self._columns), len(self._columns)))
        grams[:, self._first, self._second] = grams[:, self._second, self._first] = np.dot(weights, self._products.T)
        return grams

    def quadratic_forms(self, matrices: Floats) -> Floats:
        """For each symmetric matrix M, a row of z'Mz for the rows z of the columns."""
        multipliers = matrices[:, self._first, self._second] * np.where(self._first == self._second, 1, 2)
        forms: Floats = np.dot(multipliers, self._products)
        return forms


class _FirstFits(NamedTuple):
    """A row for each response."""

    coefficients: Floats
    effects: Floats


@dataclass(frozen=True)
class _Design:
    """The predictors' working columns and the centred responses. It holds no rows, so it can be sent to a cluster."""

    basis: Basis
    responses: Responses
    centres: Floats
    first: _FirstFits | None = None  # if given, their residuals are fitted in place of the responses

    @property
    def size(self) -> int:
        return len(self.basis.schema.names)

    @property
    def is_narrow(self) -> bool:
        """Whether every working column is formed, and each response can afford cross-products of its own."""
        return self.size <= MOST_COLUMNS and len(self.centres) * self.size**2 <= _MOST_STACKED

    def estimates(self, source: Source) -> list[Estimates]:
        schema = self.basis.schema
        kind = robust_kind(schema.specification)
        if kind and not self.is_narrow:
            return []
        sums = source.reduce(self._batch_sums, operator.add)
        solved = [each for each in self._solve(sums) if each[1].rank == self.size]
        meats = None
        if kind and solved:
            vectors = np.zeros((len(self.centres), self.size))
            inverses = np.zeros((len(self.centres), self.size, self.size))
            for numbers, solutions, _ in solved:
                root = solutions.working_root[..., : self.size, :]
                vectors[numbers], inverses[numbers] = rounded(solutions.residual_vector)[:, :-1], root @ root.mT
            meats = source.reduce(partial(self._batch_meats, kind, vectors, inverses), operator.add)
        stacks, left = [], []
        for numbers, solutions, log_weights in solved:
            if self.first:
                solutions = corrected(solutions, self.first.coefficients[numbers], self.first.effects[numbers])
            stacks.append(
                vouched_estimates(schema, numbers, solutions, log_weights, None if meats is None else meats[numbers])
            )
            if len(stacks[-1].numbers) < len(numbers):
                is_left = ~np.isin(numbers, stacks[-1].numbers) & np.isfinite(solutions.coefficients).all(axis=1)
                left.append((numbers[is_left], solutions.coefficients[is_left], solutions.effects[is_left]))
        if self.first or not self.is_narrow or sum(len(each[0]) for each in left) < _FEWEST_REFINED:
            return stacks
        numbers, *first = map(np.concatenate, zip(*left, strict=True))
        again = _Design(self.basis, self.responses.chosen(numbers), np.zeros(len(numbers)), _FirstFits(*first))
        return stacks + [each.renumbered(numbers) for each in again.estimates(source)]

    def _solve(self, sums: _Sums) -> Iterator[tuple[Integers, Solutions, Floats]]:
        """The responses' numbers, solutions and log weights: for the complete ones, and for those with gaps."""
        size, counts, centring = self.size, sums.predictors.counts, self.basis.centring
        if not counts.observations or not sums.predictors.is_finite():
            return
        is_finite = np.isfinite(sums.products).all(axis=1)
        is_complete = is_finite if sums.own is None else is_finite & (sums.own.rows == counts.observations)
        # Centring takes from each response the same combination of the columns, times its own centre.
        unit = centring.from_model([1.0, *self.basis.centres[1:]], False)
        centred = np.column_stack([np.outer(self.centres, unit[:size, size]), np.ones(len(self.centres))])
        tolerance = self.basis.schema.options.tol

        if (numbers := np.flatnonzero(is_complete)).size:
            cell_sums = self.basis.cell_sums.all_dense if self.is_narrow else self.basis.cell_sums
            gram = np.hstack([rounded(sums.predictors.gram(cell_sums))[:, :size], sums.products[numbers].T])
            gram[size, :size] = gram[:size, size]
            from_model = np.hstack([unit[:, :size], centred[numbers].T])
            degrees = np.r_[centring.degrees[:size], np.ones(len(numbers), np.intp)]
            problem = Problem(gram, from_model, degrees, centring.triangular, None, counts.for_solver(), tolerance)
            yield numbers, solve_each(problem), np.full(len(numbers), counts.log_weights)

        if sums.own and self._shows_lost_levels() and (numbers := np.flatnonzero(is_finite & ~is_complete)).size:
            own, from_model = sums.own, np.tile(unit, (len(numbers), 1, 1))
            grams = np.empty_like(from_model)
            grams[:, :size, :size] = own.grams[numbers]
            grams[:, size] = grams[:, :, size] = sums.products[numbers]
            from_model[:, :, size] = centred[numbers]
            observations = Observations(own.rows[numbers], own.rows[numbers])
            problem = Problem(grams, from_model, centring.degrees, True, None, observations, tolerance)
            yield numbers, solve_each(problem), own.log_weights[numbers]

    def _shows_lost_levels(self) -> bool:
        """Whether a stack can be solved, and a response whose gaps remove a level would have an aliased column."""
        codings = self.basis.schema.codings.values()
        return self.basis.centring.triangular and all(len(each.suffixes) == len(each.levels) - 1 for each in codings)

    def _blocks(self, batch: Batch) -> Iterator[Block]:
        rows = min(max(2 * _MOST_PAIR_PRODUCTS // self.size**2, _LEAST_BLOCK_ROWS), _MOST_BLOCK_ROWS)
        for part in split(batch, rows):
            block = self.basis.block(self.basis.schema.frame(part))
            yield block.all_dense() if self.is_narrow else block

    def _centred(self, block: Block) -> Iterator[tuple[slice, Floats]]:
        """A few responses at a time: less their offset and centres, times the weights' roots, and 0 in unused rows."""
        frame = block.frame
        rows, count = frame.batch.rows, len(self.centres)
        step = min(max(_NUMBERS_AT_ONCE // max(rows, 1), 1), count)
        room = np.empty((step, rows))
        roots = None if frame.weights is None else np.sqrt(frame.used_weights())
        unused = None if frame.used is None else np.flatnonzero(~frame.used)
        exact = self.basis.uncentred().block(frame, double_double=True).all_dense().dense if self.first else None
        for start in range(0, count, step):
            which = slice(start, start + step)
            values, centres = self.responses.part(which).values(frame.batch), self.centres[which]
            matrix = room[: len(centres)]
            if self.first and exact is not None:
                # The last column is the response of zero, less any offset.
                fitted = combine(self.first.coefficients[which], exact[:-1]) - exact[-1]
                matrix[:] = rounded(np.array(values, np.float64) - fitted)
            elif frame.offset is not None:
                rounded_part, error = two_sum(np.array(values, np.float64), -frame.offset)
                np.add(rounded_part - centres[:, None], np.nan_to_num(error), matrix)
            elif rows < LONG:
                np.concatenate(values, out=matrix.reshape(-1))
                matrix -= centres[:, None]
            else:
                for column, centre, row in zip(values, centres, matrix, strict=True):
                    np.subtract(column, centre, row)
            if unused is not None:
                matrix[:, unused] = 0.0
            if roots is not None:
                # An infinity must not become a gap, as it would times a weight of zero.
                np.multiply(matrix, roots, matrix, where=~np.isinf(matrix) if not roots.all() else True)
            yield which, matrix

    @np.errstate(all="ignore")
    def _batch_sums(self, batch: Batch) -> _Sums:
        return reduce(operator.add, map(self._block_sums, self._blocks(batch)))

    def _block_sums(self, block: Block) -> _Sums:
        predictors = CrossProducts.of(block, block.frame.weights)  # which leaves the block weighted
        sums = _Sums(predictors, np.empty((len(self.centres), self.size + 1)), None)
        columns = rounded(block.dense)[:-1]
        pairs = None
        for which, matrix in self._centred(block):
            squares = np.vecdot(matrix, matrix)
            if self.is_narrow and (gappy := np.flatnonzero(np.isnan(squares))).size:
                pairs, sums.own = pairs or _Pairs(columns), sums.each_own()
                is_gap = _close_gaps(matrix)
                squares, present = np.vecdot(matrix, matrix), (~is_gap[gappy]).astype(np.float64)
                weights, numbers = block.frame.used_weights(), which.start + gappy
                sums.own.grams[numbers] = pairs.grams(present)
                sums.own.rows[numbers] = present @ (weights > 0)
                sums.own.log_weights[numbers] = present @ np.log(np.where(weights > 0, weights, 1.0))
            totals = np.dot(matrix, columns.T) if self.is_narrow else block.column_totals(matrix)[:, :-1]
            sums.products[which, :-1], sums.products[which, -1] = totals, squares
        return sums

    @np.errstate(all="ignore")
    def _batch_meats(
        self, kind: HeteroscedasticityConsistent, vectors: Floats, inverses: Floats, batch: Batch
    ) -> Floats:
        """Each response's cross-products of the working columns, weighted by its squared residuals."""
        meats = np.zeros_like(inverses)
        for block in self._blocks(batch):
            columns = rounded(block.dense)[:-1]
            if block.frame.weights is not None:
                columns *= np.sqrt(block.frame.used_weights())
            pairs = _Pairs(columns)
            for which, matrix in self._centred(block):
                matrix += np.dot(vectors[which], columns)
                is_gap = _close_gaps(matrix)
                squares = np.square(matrix, matrix)
                if kind.leverage_power:
                    squares = over_leverage(squares, pairs.quadratic_forms(inverses[which]) * ~is_gap, kind)
                meats[which] += pairs.grams(squares)
        return meats


def _close_gaps(matrix: Floats) -> Mask:
    """Put zero for each NaN, and tell where those were."""
    is_gap: Mask = np.isnan(matrix)
    np.copyto(matrix, 0.0, where=is_gap)
    return is_gap
