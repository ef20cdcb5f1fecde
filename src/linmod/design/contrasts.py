"""The levels of each factor, and the contrasts that turn them into columns."""

from __future__ import annotations

import itertools
import operator
from dataclasses import dataclass
from functools import cached_property, partial

import numpy as np

from linmod.arrays import Floats, Integers
from linmod.data import LOGICAL_LEVELS, Batch, Factor, Source
from linmod.design.model_frame import Categorical, FrameBuilder
from linmod.design.specification import columns_in, names_variable
from linmod.errors import DataError, LinmodError, warn
from linmod.formula import Variable, names_in
from linmod.functions import Matrix, Value, as_numbers, evaluate, sort_levels
from linmod.functions.labels import category_name
from linmod.options import Contrast, NamedContrasts, Rows

MOST_COLUMNS = 10_000
_MOST_POLYNOMIAL_LEVELS = 95
_MOST_LEVELS_SHOWN = 12
_WRAPPERS = ("factor(", "as.factor(", "ordered(", "as.ordered(", "as.character(", "relevel(", "cut(", "`")


@dataclass(frozen=True)
class Coding:
    """A factor as the model holds it."""

    label: str
    levels: tuple[str, ...]
    contrast: Contrast  # the name of a scheme, or a matrix
    names: tuple[str, ...] = ()  # of a matrix's columns, if it has them

    @cached_property
    def matrix(self) -> Floats:
        """The contrasts, with a row per level."""
        size = len(self.levels)
        if self.contrast == "treatment":
            return np.eye(size, size - 1, -1)
        if self.contrast == "sum":
            return np.vstack([np.eye(size - 1), -np.ones(size - 1)])
        if self.contrast == "helmert":
            return np.eye(size, size - 1, -1) * np.arange(1, size) - np.triu(np.ones((size, size - 1)))
        return _orthonormal_polynomials(size) if self.contrast == "poly" else np.array(self.contrast)

    @cached_property
    def suffixes(self) -> tuple[str, ...]:
        if self.contrast == "treatment":
            return self.levels[1:]
        if self.contrast == "poly":
            return (".L", ".Q", ".C", *(f"^{degree}" for degree in range(4, len(self.levels))))[: len(self.levels) - 1]
        return self.names or tuple(str(number + 1) for number in range(self.matrix.shape[1]))

    @cached_property
    def dummies_from_contrasts(self) -> Floats | None:
        """The matrix that turns [constant, contrasts] into a dummy per level, if these contrasts are complete."""
        basis = np.column_stack([np.ones(len(self.levels)), self.matrix])
        if not isinstance(self.contrast, str) and np.linalg.matrix_rank(basis) < len(self.levels):
            return None
        return np.linalg.inv(basis).astype(np.float64)

    @cached_property
    def _positions(self) -> dict[str, int]:
        return {level: position for position, level in enumerate(self.levels)}

    @cached_property
    def _last(self) -> list[tuple[tuple[str, ...] | None, Integers]]:
        return [(None, np.empty(0, np.intp))]

    def codes(self, factor: Factor) -> Integers:
        """Positions in `levels`, with -1 for a missing value or an unknown level."""
        # Blocks of the same data share one dictionary, so the last one's positions are kept.
        levels, positions = self._last[0]
        if levels is not factor.levels:
            positions = np.array([*map(self._positions.get, factor.levels, itertools.repeat(-1)), -1])
            self._last[0] = factor.levels, positions
        return positions.take(factor.codes, mode="wrap")

    def listing(self) -> str:
        more = ", ..." if len(self.levels) > _MOST_LEVELS_SHOWN else ""
        return ", ".join(self.levels[:_MOST_LEVELS_SHOWN]) + more


def kronecker(matrices: list[Floats]) -> Floats:
    """The coding of crossed factors from that of each, with the last varying fastest."""
    product = np.ones((1, 1))
    for matrix in matrices:
        product = np.kron(product, matrix).astype(np.float64, copy=False)
    return product


def _orthonormal_polynomials(size: int) -> Floats:
    points = np.arange(size) - (size - 1) / 2
    basis = np.full((size, size), size**-0.5)
    for degree in range(1, size):
        column = points * basis[:, degree - 1]
        for _ in range(2):  # twice is enough for orthogonality to rounding
            column -= basis[:, :degree] @ (column @ basis[:, :degree])
        column = (column + (-1) ** degree * column[::-1]) / 2  # exactly odd or even
        basis[:, degree] = column / np.linalg.norm(column)
    return basis[:, 1:]


def learn_codings(builder: FrameBuilder, source: Source) -> tuple[Coding, ...]:
    """A coding for each of `builder.factors`, from the levels in the rows that are used."""
    _check_coding_options(builder)
    if not builder.factors:
        return ()
    seen = source.reduce(partial(_levels_in_use, builder), partial(_merge_levels, builder))
    if not all(found.levels for found in seen):
        raise no_rows_error(builder, source)
    variables = builder.specification.variables
    return tuple(_code(builder, variables[index], found) for index, found in zip(builder.factors, seen, strict=True))


@dataclass
class _Seen:
    levels: frozenset[str]
    like: Factor  # without its codes


def _levels_in_use(builder: FrameBuilder, batch: Batch) -> list[_Seen]:
    frame, seen = builder.frame(batch), []
    for variable in builder.factors.values():
        factor = frame.inputs[variable.input]
        assert isinstance(factor, Factor)
        codes = factor.codes if frame.used is None else factor.codes[frame.used]
        present = np.bincount(codes).nonzero()[0].tolist()
        declared = factor.levels if factor.order in ("declared", "logical") else ()
        like = Factor(variable.empty.codes, declared, factor.order, factor.ordered)
        seen.append(_Seen(frozenset(map(factor.levels.__getitem__, present)), like))
    return _within_limit(builder, seen)


def _merge_levels(builder: FrameBuilder, left: list[_Seen], right: list[_Seen]) -> list[_Seen]:
    merged = [_Seen(a.levels | b.levels, a.like if a.levels else b.like) for a, b in zip(left, right, strict=True)]
    return _within_limit(builder, merged)


def _within_limit(builder: FrameBuilder, seen: list[_Seen]) -> list[_Seen]:
    for index, found in zip(builder.factors, seen, strict=True):
        if len(found.levels) > MOST_COLUMNS:
            raise DataError(
                f"{builder.specification.variables[index].label} has more than {MOST_COLUMNS:,} levels, and a model "
                f"may have {MOST_COLUMNS:,} columns. If it is an ID, leave it out, or use it as the cluster."
            )
    return seen


def _code(builder: FrameBuilder, variable: Variable, seen: _Seen) -> Coding:
    order, options = seen.like.order, builder.specification.options
    if order == "logical":
        levels: tuple[str, ...] = LOGICAL_LEVELS
    elif order == "declared":
        levels = tuple(level for level in seen.like.levels if level in seen.levels)
        levels += sort_levels(seen.levels.difference(levels), "text")
    else:
        levels = sort_levels(seen.levels, order)
    if len(levels) < 2:
        raise variable.node.span.error(
            f"{variable.label} has only one level, '{levels[0]}', in the rows that are used, "
            "so it cannot explain anything. Take it out of the formula."
        )
    contrast: Contrast = "poly" if seen.like.ordered else "treatment"
    for given, label in options.baseline:
        if variable in _factors_called(given, builder):
            baseline = label if label in levels else category_name(label)
            if baseline not in levels:
                listing = Coding(variable.label, levels, contrast).listing()
                raise LinmodError(f"The baseline '{label}' is not a level of {variable.label} in use: {listing}.")
            if seen.like.ordered:
                raise LinmodError(f"{variable.label} is ordered, so it has no baseline. Give its levels with levels=.")
            levels = (baseline, *(level for level in levels if level != baseline))
    names: tuple[str, ...] = ()
    for given, chosen in options.contrasts:
        if variable in _factors_called(given, builder):
            if isinstance(chosen, NamedContrasts):
                contrast, names = _rows_in_order(chosen, variable, levels), chosen.names[: len(levels) - 1]
            else:
                contrast, names = chosen, ()
    if not isinstance(contrast, str):
        if len(contrast) != len(levels):
            raise LinmodError(f"The contrasts of {variable.label} need {len(levels)} rows, one per level in use.")
        contrast = tuple(row[: len(levels) - 1] for row in contrast)
    if contrast == "poly" and len(levels) > _MOST_POLYNOMIAL_LEVELS:
        raise LinmodError(
            f"{variable.label} has too many levels for polynomial contrasts ({len(levels)}; at most "
            f"{_MOST_POLYNOMIAL_LEVELS}). Use contrasts={{'{variable.label}': 'treatment'}}."
        )
    return Coding(variable.label, levels, contrast, names)


def _rows_in_order(contrasts: NamedContrasts, variable: Variable, levels: tuple[str, ...]) -> Rows:
    if not contrasts.levels:
        return contrasts.rows
    if sorted(contrasts.levels) != sorted(levels):
        listing = Coding(variable.label, levels, "treatment").listing()
        raise LinmodError(f"The contrasts of {variable.label} must be labelled with its levels in use: {listing}.")
    return tuple(contrasts.rows[contrasts.levels.index(level)] for level in levels)


def refers_to(given: str, variable: Variable) -> bool:
    """An option may name a factor by its label, or by the column that `factor()` or the like wraps."""
    column = {name.name.casefold() for name in names_in(variable.node)} == {given.casefold()}
    plain = "(" not in variable.label or variable.label.startswith(_WRAPPERS)
    return names_variable(given, variable) or (column and plain)


def _factors_called(given: str, builder: FrameBuilder) -> list[Variable]:
    factors = [builder.specification.variables[index] for index in builder.factors]
    return [each for each in factors if names_variable(given, each)] or [
        each for each in factors if refers_to(given, each)
    ]


def _check_coding_options(builder: FrameBuilder) -> None:
    specification = builder.specification
    for given, _ in (*specification.options.baseline, *specification.options.contrasts):
        matches = [index for index, variable in enumerate(specification.variables) if refers_to(given, variable)]
        if matches and not any(isinstance(builder.variables[index], Categorical) for index in matches):
            raise LinmodError(f"{given} is numeric, so it has no baseline or contrasts. Write factor({given}).")
        for variable in () if matches else (specification.variables[index] for index in builder.factors):
            if any(name.name in columns_in(given) for name in names_in(variable.node)):
                message = (
                    f"No factor is called {given}, so its baseline or contrasts go unused. Is it {variable.label}?"
                )
                warn(message)


def no_rows_error(builder: FrameBuilder, source: Source) -> DataError:
    """Say why nothing is left to fit."""
    specification = builder.specification
    variables = [variable for variable in specification.expressions() if variable is not specification.subset]
    rows, chosen, *counts = source.reduce(partial(_count_present, variables, specification.subset), operator.add)
    if not rows:
        return DataError("The data has no rows.")
    if specification.subset and not chosen:
        return DataError(f"No rows are left to fit: {specification.subset.label} is true in none. Widen the subset.")
    for variable, count in zip(variables, counts, strict=True):
        if not count:
            remedy = "Check the data" if variable is specification.response else "Take it out of the model"
            return DataError(f"No rows are left to fit: {variable.label} is missing in every row. {remedy}.")
    causes = ["has a missing value"]
    causes += ["is outside the subset"] if specification.subset else []
    causes += ["has a weight of zero"] if specification.weights else []
    return DataError(f"No rows are left to fit: each one {' or '.join(causes)}.")


def _count_present(variables: list[Variable], subset: Variable | None, batch: Batch) -> Integers:
    """The numbers of rows: in all, in the subset, and with a value of each variable."""

    def present(value: Value) -> int:
        if isinstance(value, Factor):
            return int(np.count_nonzero(value.codes >= 0))
        return int(np.count_nonzero(~np.isnan(value.values if isinstance(value, Matrix) else value)))

    chosen = np.count_nonzero(as_numbers(evaluate(subset.node, batch)) == 1) if subset else batch.rows
    return np.array([batch.rows, chosen, *(present(evaluate(variable.node, batch)) for variable in variables)])
