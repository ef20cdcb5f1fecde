"""R's model frame: the variables evaluated on a batch, and which of its rows can be used."""

from __future__ import annotations

import math
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property, lru_cache
from typing import Any, cast

import numpy as np

from linmod.arrays import Floats, Integers, Mask, Numbers, least
from linmod.data import FACTOR_KINDS, LOGICAL_LEVELS, Batch, Column, Factor, Kind, Source
from linmod.data.batch import AnnotatedKind
from linmod.data.matrix_columns import matrices_in
from linmod.data.memory import MemorySource, cut
from linmod.data.repeated import ORIGIN
from linmod.design.frequencies import every_copy, frequencies, is_count
from linmod.design.labelled_columns import warn_of_labelled_codes, with_codes
from linmod.design.specification import Specification
from linmod.design.variables import BaseColumn, Categorical, Inputs, check_numeric, inputs_of
from linmod.errors import DataError
from linmod.formula import Name, Node, Variable, names_in
from linmod.functions import (
    Matrix,
    Value,
    as_numbers,
    check,
    declare,
    domain_errors,
    evaluate,
    freeze,
    needs_learning,
)
from linmod.options import array_column

_NOTHING = np.empty(0)


@dataclass(slots=True)
class ModelFrame:
    """The values that a model needs from some rows. Rows that are not used stay in place, marked in `used`."""

    batch: Batch
    inputs: list[Value]  # in step with `FrameBuilder.inputs`
    responses: Sequence[Numbers] = ()  # none in rows to predict
    offset: Floats | None = None
    weights: Floats | None = None  # times the frequencies, if there are any
    frequency: Floats | None = None
    clusters: Sequence[Column] = ()
    absorbed: Sequence[Column] = ()  # in step with `Specification.absorbed`
    time: Numbers | None = None  # for an ordered factor, the positions of its levels
    used: Mask | None = None  # None if all rows are
    missing: int = 0  # rows dropped for a missing value, rather than by the subset
    missing_repeats: int = 0  # their copies beyond the first
    unknown_effects: Mask | None = None  # rows that lack no value, yet are unused because their absorbed levels are

    @property
    def response(self) -> Numbers | None:
        """The first response, which is usually the only one."""
        return self.responses[0] if self.responses else None

    def used_weights(self) -> Floats:
        """A weight for each row, which is zero if the row is not used."""
        weights = np.ones(self.batch.rows) if self.weights is None else self.weights
        return weights if self.used is None else np.where(self.used, weights, 0.0)

    def copies(self) -> Floats:
        """How many observations each row stands for: none if it is not used or has a weight of zero."""
        return np.where(self.used_weights() > 0, 1.0 if self.frequency is None else self.frequency, 0.0)

    def positions(self) -> Integers | None:
        """Where each row is in the data, counted from 0, if that is known. A row's copies share its position."""
        batch = self.batch
        if batch.start is None:
            return cast("Integers | None", batch.columns.get(ORIGIN))
        return np.arange(batch.start, batch.start + batch.rows)

    def factor(self, variable: Categorical) -> Factor:
        value = self.inputs[variable.input]
        assert isinstance(value, Factor)
        return value

    def base_column(self, base_column: BaseColumn) -> Numbers:
        value = self.inputs[base_column[0]]
        if isinstance(value, np.ndarray):
            return value
        return value.values[base_column[1]] if isinstance(value, Matrix) else as_numbers(value)


class FrameBuilder:
    """Makes the frame of any batch, from a specification in which nothing is left to learn."""

    def __init__(self, specification: Specification, kinds: Mapping[str, Kind]) -> None:
        self.specification, self.kinds = specification, dict(kinds)
        empty, inputs = empty_batch(kinds), Inputs()
        self._check_roles(empty)
        self.variables = [inputs.classify(variable, empty) for variable in specification.variables]
        self.inputs = inputs.expressions
        in_terms = {index for term in specification.terms.terms for index in term.variables}
        # A variable in no term, as z in `y ~ x - z`, drops rows from the fit, but a prediction does not need it.
        self._needed = sorted({position for index in in_terms for position in inputs_of(self.variables[index])})
        self.factors = {i: v for i, v in enumerate(self.variables) if i in in_terms and isinstance(v, Categorical)}
        # Whether any unusable value would show in the cross-products, so that no scan for one is needed first.
        self.transparent = len(in_terms) == len(self.variables) and not (
            self.factors
            or specification.subset
            or specification.clusters
            or specification.frequency
            or specification.time
            or specification.absorbed
        )
        # The columns that are the inputs and then the response, if the frame needs nothing else.
        self._bare_columns: list[str] = []
        if len(specification.expressions()) == len(specification.variables) + 1:
            nodes = [variable.node for variable in (*self.inputs, specification.response)]
            names = [node.name for node in nodes if isinstance(node, Name) and node.name in kinds]
            if len(names) == len(nodes) and kinds[names[-1]] not in FACTOR_KINDS:
                self._bare_columns = names

    @classmethod
    def learn(cls, specification: Specification, source: Source) -> FrameBuilder:
        """Read from the rows whatever functions such as `poly` need, and write it into their expressions."""
        if AnnotatedKind in map(type, source.kinds.values()):  # time zones and value labels cannot be keys of the cache
            specification = with_codes(_with_ranks(specification, source) or specification, source.kinds)
            _check_expressions(specification, source.kinds)
            builder = cls(specification.with_nodes(_frozen(specification, source)), source.kinds)
            warn_of_labelled_codes(builder.specification, source, builder._observed)
            return builder
        if "ordered" in source.kinds.values() and (ranked := _with_ranks(specification, source)):
            specification = ranked
            _check_expressions(specification, source.kinds)
        elif known := _builder_without_data(specification, tuple(source.kinds.items())):
            return known
        return cls(specification.with_nodes(_frozen(specification, source)), source.kinds)

    def _observed(self, batch: Batch) -> Mask:
        return self.frame(batch).used_weights() > 0

    def _check_roles(self, empty: Batch) -> None:
        specification = self.specification
        for response in specification.responses:
            check_numeric("response", response, empty)
        if specification.weights:
            check_numeric("weights", specification.weights, empty)
        for variable in specification.absorbed:
            if isinstance(evaluate(variable.node, empty), Matrix):
                raise variable.node.span.error(f"{variable.label} has several columns, so it is no factor to absorb.")
        for variable in filter(None, (*specification.clusters, specification.time)):
            if isinstance(evaluate(variable.node, empty), Matrix):
                raise DataError(f"{variable.label} is a matrix, but cluster and time take single columns.")
        if specification.frequency:
            check_numeric("frequency", specification.frequency, empty)
        if (
            (time := specification.time)
            and isinstance(value := evaluate(time.node, empty), Factor)
            and not value.ordered
        ):
            raise DataError(
                f"time needs numbers, dates or an ordered factor, but the values of {time.label} have no order. "
                f"Convert them, or list them from first to last in ordered={{{specification.options.time!r}: [...]}}."
            )
        for offset in specification.offsets:
            check_numeric("offset", offset, empty)
        if subset := specification.subset:
            value = evaluate(subset.node, empty)
            if not isinstance(value, Factor) or value.order != "logical":
                if subset.node == Name(array_column("subset")):
                    raise DataError("An array for subset must hold True or False for each row, not numbers or text.")
                raise subset.node.span.error("The subset must be TRUE or FALSE for each row, such as 'x > 0'.")

    def new_frame(self, batch: Batch) -> ModelFrame:
        """The frame of rows to predict: it has no response, and a row is used if nothing in it is missing."""
        inputs: list[Value] = [_NOTHING] * len(self.inputs)
        for position in self._needed:
            inputs[position] = evaluate(self.inputs[position].node, batch)
        frame = ModelFrame(batch, inputs)
        _screen(frame, [*zip(self.inputs, inputs, strict=True), *self._add_offsets_and_effects(frame)], None)
        return frame

    def frame(self, batch: Batch, screened: bool = True) -> ModelFrame:
        """The frame of rows to fit. Unless `screened`, it counts every row as used."""
        if self._bare_columns and not screened:
            columns: list[Any] = list(map(batch.columns.__getitem__, self._bare_columns))
            return ModelFrame(batch, columns[:-1], columns[-1:])
        specification = self.specification
        frame = ModelFrame(batch, [evaluate(variable.node, batch) for variable in self.inputs])
        values = self._add_offsets_and_effects(frame) if specification.offsets or specification.absorbed else []
        frame.responses = responses = []
        for variable in specification.responses:
            response = evaluate(variable.node, batch)
            responses.append(response if isinstance(response, np.ndarray) else as_numbers(response))
        if specification.weights:
            frame.weights = as_numbers(evaluate(specification.weights.node, batch))
        if specification.clusters:
            frame.clusters = [_column(variable, batch) for variable in specification.clusters]
        if specification.time:
            time = _column(specification.time, batch)
            frame.time = np.where(time.codes < 0, np.nan, time.codes) if isinstance(time, Factor) else time
            values.append((specification.time, frame.time))
        if specification.frequency:
            frame.frequency = frequencies(specification.frequency, batch)
            values.append((specification.frequency, frame.frequency))
        if not screened:
            return _weighted_by_frequency(frame)
        values += zip(specification.responses, responses, strict=True)
        values += zip(self.inputs, frame.inputs, strict=True)
        values += zip(specification.clusters, frame.clusters, strict=True)
        if specification.weights and frame.weights is not None:
            values.append((specification.weights, frame.weights))
        subset = as_numbers(evaluate(specification.subset.node, batch)) if specification.subset else None
        if frame.frequency is not None:
            subset = np.where(frame.frequency == 0, 0.0, 1.0 if subset is None else subset)  # as if the row were absent
        _screen(frame, values, subset)
        if frame.frequency is not None:
            remedy = "Frequencies count rows. For weights that measure precision, use weights=."
            _refuse(frame, ~is_count(frame.frequency), "The frequency is not a whole number from 0 up", remedy)
        if frame.weights is not None:
            _refuse(frame, frame.weights < 0, "The weight is negative", "Weights must be zero or more.")
        return _weighted_by_frequency(frame)

    def _add_offsets_and_effects(self, frame: ModelFrame) -> list[tuple[Variable, Value]]:
        """Put them in the frame, and return their values, to be screened."""
        batch = frame.batch
        values: list[tuple[Variable, Value]] = []
        for variable in self.specification.offsets:
            offset = as_numbers(evaluate(variable.node, batch))
            frame.offset = offset if frame.offset is None else frame.offset + offset
            values.append((variable, offset))
        if absorbed := self.specification.absorbed:
            frame.absorbed = [_column(variable, batch) for variable in absorbed]
            values += zip(absorbed, frame.absorbed, strict=True)
        return values

    @cached_property
    def predictor_columns(self) -> list[str]:
        """The columns that a prediction needs."""
        needed = (*(self.inputs[i] for i in self._needed), *self.specification.offsets, *self.specification.absorbed)
        nodes = [variable.node for variable in needed]
        return list(dict.fromkeys(name.name for node in nodes for name in names_in(node) if name.name in self.kinds))

    @cached_property
    def has_matrices(self) -> bool:
        """Whether some variable is computed from a whole matrix among the data."""
        written = {name.name for each in self.specification.terms.variables for name in names_in(each.node)}
        return not written.isdisjoint(matrices_in(self.kinds))

    @cached_property
    def known_factors(self) -> frozenset[str]:
        """The columns that are factors here, whatever their text looks like in other data."""
        return self.specification.factors | {name for name, kind in self.kinds.items() if kind in FACTOR_KINDS}


def _column(variable: Variable, batch: Batch) -> Column:
    value = evaluate(variable.node, batch)
    assert not isinstance(value, Matrix)
    return value


def _weighted_by_frequency(frame: ModelFrame) -> ModelFrame:
    if frame.frequency is not None:
        frame.weights = frame.frequency if frame.weights is None else frame.weights * frame.frequency
    return frame


def _with_ranks(specification: Specification, source: Source) -> Specification | None:
    """Write in the levels of ordered columns that `<` or `>` may compare, for new data may give them as plain text."""
    variables = specification.expressions()
    nodes = [variable.node for variable in variables]
    for index, variable in enumerate(variables):
        if "<" not in variable.label and ">" not in variable.label:
            continue
        for name in {name.name for name in names_in(variable.node)}:
            if source.kinds.get(name) == "ordered" and isinstance(column := source.sample().columns[name], Factor):
                nodes[index] = declare(nodes[index], name, column.levels, True)
    return None if nodes == [variable.node for variable in variables] else specification.with_nodes(nodes)


def _check_expressions(specification: Specification, kinds: Mapping[str, Kind]) -> None:
    for variable in specification.expressions():
        check(variable.node, kinds)


def _frozen(specification: Specification, source: Source) -> tuple[Node, ...]:
    """The checked expressions, with what their functions learn from the rows written into them."""
    nodes = [variable.node for variable in specification.expressions()]
    if (frequency := specification.frequency) is None or not any(map(needs_learning, nodes)):
        return freeze(nodes, source)
    frequency = Variable(frequency.label, *freeze([frequency.node], source))
    check_numeric("frequency", frequency, empty_batch(source.kinds))
    nodes = [frequency.node if each is specification.frequency else each.node for each in specification.expressions()]
    return freeze(nodes, every_copy(frequency, source))


@lru_cache(maxsize=256)
def _builder_without_data(specification: Specification, kinds: tuple[tuple[str, Kind], ...]) -> FrameBuilder | None:
    """Check the expressions, and make their builder unless they must learn from the rows."""
    _check_expressions(specification, dict(kinds))
    if specification.learns:
        return None
    nodes = _frozen(specification, MemorySource({}, dict(kinds), 0))
    return FrameBuilder(specification.with_nodes(nodes), dict(kinds))


def empty_batch(kinds: Mapping[str, Kind]) -> Batch:
    """No rows, in columns of these kinds. An expression's value on them shows its type."""

    def column(kind: Kind) -> Column:
        if kind not in FACTOR_KINDS:
            return np.empty(0)
        if kind == "logical":
            return Factor(np.empty(0, np.intp), LOGICAL_LEVELS, "logical")
        return Factor(np.empty(0, np.intp), (), "text" if kind == "text" else "declared", kind == "ordered")

    return Batch({name: column(kind) for name, kind in kinds.items()}, 0)


def _screen(frame: ModelFrame, values: list[tuple[Variable, Value]], subset: Floats | None) -> None:
    """Drop the rows that the subset leaves out or that lack a value, then refuse infinities in the rest."""
    dropped = None if subset is None else subset != 1
    faults: list[tuple[Variable, Mask, str]] = []
    for variable, value in values:
        if isinstance(value, Factor):
            if not value.codes.size or least(value.codes) >= 0:
                continue
            absent = value.codes < 0
        else:
            numbers = value.values if isinstance(value, Matrix) else value
            if numbers.dtype.kind != "f" or not (count := _count_not_finite(numbers)):
                continue
            absent = np.isnan(numbers)
            if np.count_nonzero(absent) < count:
                faults.append((variable, _in_any_column(np.isinf(numbers)), "is infinite"))
            absent = _in_any_column(absent)
            if not isinstance(variable.node, Name) and absent.any():
                undefined = domain_errors(variable.node, frame.batch)
                faults.append((variable, undefined, "is undefined, for it takes the log or root of a negative value,"))
                absent &= ~undefined
        dropped = absent if dropped is None else dropped | absent
    if dropped is not None and (count := int(np.count_nonzero(dropped))):
        frame.used = ~dropped
        frame.missing = int(count - (0 if subset is None else np.count_nonzero(subset == 0)))
        if frame.frequency is not None:
            missing = dropped & is_count(frame.frequency) & (subset != 0)
            frame.missing_repeats = int((frame.frequency[missing] - 1).sum())
    for variable, rows, fault in faults:
        _refuse(frame, rows, f"{variable.label} {fault}", "Correct the data, change the term or leave such rows out.")


def _count_not_finite(numbers: Numbers) -> int:
    if numbers.size == 1:  # as in predicting one row, where NumPy's calls would be a tenth of the time
        return 0 if math.isfinite(numbers.item()) else 1
    return int(numbers.size - np.count_nonzero(np.isfinite(numbers)))


def _in_any_column(marks: Mask) -> Mask:
    rows: Mask = marks if marks.ndim == 1 else np.logical_or.reduce(marks)
    return rows


def _refuse(frame: ModelFrame, rows: Mask, fault: str, remedy: str) -> None:
    """Raise if any of these rows is used."""
    if frame.used is not None:
        rows = rows & frame.used
    if rows.any():
        raise DataError(f"{fault} {frame.batch.place(int(rows.argmax()))}. {remedy}")


def split(batch: Batch, rows: int) -> Iterator[Batch]:
    """Views of about equal parts, with at most `rows` rows each."""
    if batch.rows <= rows:
        yield batch
        return
    parts = math.ceil(batch.rows / rows)
    rows = math.ceil(batch.rows / parts)
    for start in range(0, batch.rows, rows):
        part = slice(start, start + rows)
        columns = {name: cut(column, part) for name, column in batch.columns.items()}
        first = None if batch.start is None else batch.start + start
        yield Batch(columns, min(rows, batch.rows - start), first, batch.checks)
