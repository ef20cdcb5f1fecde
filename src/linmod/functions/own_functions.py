"""Calling a user's own function on a batch, and finding out whether it treats each row alone."""

from __future__ import annotations

from collections.abc import Callable, Iterator
from dataclasses import dataclass, field, replace
from functools import partial
from typing import Any, Literal, NamedTuple, TypeAlias

import numpy as np

from linmod.arrays import Integers
from linmod.data.adapters.column_values import as_values, read_values
from linmod.data.batch import Batch, Factor
from linmod.data.memory import cut
from linmod.data.source import Source
from linmod.errors import FormulaError, warn
from linmod.formula.syntax import Call, Node, names_in
from linmod.functions.evaluation import FUNCTIONS, Arguments, Scope, scalars, shown
from linmod.functions.registry import OWN
from linmod.functions.values import Matrix, Value, as_numbers, columns, is_logical, is_missing, logical, trimmed

# What a function gives: a number of numeric columns, or one column of another type.
Returns: TypeAlias = int | Literal["logical", "text"]
Array: TypeAlias = np.ndarray[Any, Any]

# The calls that mark an argument as a time, with NumPy's type for it and the ticks of that in each day or second.
_TIME_MARKS = {".days": ("M8[D]", 1), ".seconds": ("M8[us]", 10**6)}
_SPREAD_ROWS = 8  # tried alone in each batch, beside the extreme and the missing
_MOST_TELLING_ROWS = 64
_ROUNDING = 1e-12  # vectorised code may round a row differently in another position


@dataclass(frozen=True, eq=False)
class Definition:
    """A function from `env`, as a call holds it. It equals only the very same function, whatever their names."""

    function: Callable[..., Any] = field(repr=False)
    returns: Returns | None = None  # None until `examine` has seen it on the data

    def __eq__(self, other: object) -> bool:
        return isinstance(other, Definition) and other.function is self.function and other.returns == self.returns

    def __hash__(self) -> int:
        return id(self.function)


class _Findings(NamedTuple):
    returns: Returns | None  # None if every result was missing
    undefined: int  # rows that lacked no argument, yet came out as NaN from an invalid operation


def is_unexamined(node: Node) -> bool:
    """Whether the tree calls a user's function whose type is not known yet."""
    if not isinstance(node, Call):
        return False
    return (node.definition is not None and node.definition.returns is None) or any(map(is_unexamined, node.arguments))


@FUNCTIONS.function(OWN, "...")
def _evaluate(call: Arguments) -> Value:
    invocation = _Invocation(call.node, call.scope)
    returns = call.node.definition.returns
    if call.scope.probing or not invocation.rows:
        return _all_missing(returns, 0)
    value = invocation.result()
    if (found := _type_of(value)) is None:
        return _all_missing(returns, invocation.rows)
    _common_type(call.node, returns, found)
    return value


@FUNCTIONS.function(" ".join(_TIME_MARKS), "x")
def _marked_time(call: Arguments) -> Value:
    return call.numbers(call["x"])


def examine(node: Call, source: Source) -> Definition:
    """The definition with its type, after a pass that refuses it if a row's result depends on any other row.

    The call's arguments are frozen. Every batch is tried, for only a few rows may be affected, as when gaps are filled.
    """
    if not names_in(node):
        raise node.span.error(f"{node.function}() is given no column. Compute the value first, and put that in env.")
    returns, undefined = source.reduce(partial(_examine_batch, node), partial(_merge_findings, node))
    if undefined:
        warn(
            f"{shown(node)} is undefined in {undefined:,} of the rows, as the log of a negative number is. "
            "They count as missing."
        )
    return Definition(node.definition.function, returns or 1)


class _Invocation:
    """A call's arguments as the function takes them: arrays for columns, and Python's own values for constants."""

    def __init__(self, node: Call, scope: Scope) -> None:
        self.node = node
        self.columns = {at: scope.rows(each) for at, each in enumerate(node.arguments) if names_in(each)}
        self._constants = {
            at: _constant(each, scope) for at, each in enumerate(node.arguments) if at not in self.columns
        }
        self.rows = scope.batch.rows if scope.batch else 0

    def result(self, rows: Integers | None = None) -> Value:
        """For these rows, or for all."""
        node = self.node
        chosen = {at: value if rows is None else _taken(value, rows) for at, value in self.columns.items()}
        given = self._constants | {at: _as_argument(node.arguments[at], value) for at, value in chosen.items()}
        keywords = node.keywords or ("",) * len(given)
        try:
            result = node.definition.function(
                *(given[at] for at, keyword in enumerate(keywords) if not keyword),
                **{keyword: given[at] for at, keyword in enumerate(keywords) if keyword},
            )
        except Exception as error:
            raise node.span.error(
                f"{node.function}() raised {type(error).__name__}: {str(error).rstrip('.')}. It is given whole "
                "columns as NumPy arrays, with NaN or None where a value is missing."
            ) from error
        value = _as_value(node, result, self.rows if rows is None else len(rows))
        for argument in filter(is_logical, chosen.values()):  # An array of booleans cannot show a gap.
            value = _without(value, is_missing(argument))
        return value


def _constant(node: Node, scope: Scope) -> Any:
    value = scope.value(node)
    if isinstance(value, Matrix):
        return value.values.T
    if isinstance(node, Call) and node.function in _TIME_MARKS:
        return _as_argument(node, value).squeeze()[()]
    entries = [int(each) if isinstance(each, float) and each.is_integer() else each for each in scalars(value)]
    return (
        entries[0] if len(entries) == 1 and not (isinstance(node, Call) and node.function == "c") else _as_array(value)
    )


def _as_argument(node: Node, value: Value) -> Array:
    if not (isinstance(node, Call) and node.function in _TIME_MARKS):
        return _as_array(value)
    dtype, ticks = _TIME_MARKS[node.function]
    counts = as_numbers(value)
    return np.where(np.isnan(counts), np.array("NaT", dtype), np.round(np.nan_to_num(counts) * ticks).astype(dtype))


def _as_array(value: Value) -> Array:
    """A copy, so that a function that works in place cannot change the data."""
    if isinstance(value, Matrix):
        return value.values.T.copy()
    if not isinstance(value, Factor):
        return np.array(value, np.float64)
    return np.asarray(value.codes == 1) if is_logical(value) else _labels(value)


def _labels(factor: Factor) -> Array:
    factor = trimmed(factor)
    return np.array([*factor.levels, None], object)[factor.codes]


def _as_value(node: Call, result: object, rows: int) -> Value:
    values = np.asarray(result) if getattr(result, "ndim", 1) == 2 else as_values(result)
    if values is None or len(values) != rows:
        found = type(result).__name__ if values is None else f"{len(values):,} values"
        raise node.span.error(
            f"{node.function}() must give a value for each row, but gave {found} for {rows:,} rows. "
            "For a summary of a column, use the formula's own mean(x), sd(x), median(x) or quantile(x, p)."
        )
    if getattr(values, "ndim", 1) == 2 and values.dtype.kind in "biuf" and values.size:
        return columns(np.array(values.T, np.float64, order="C"))
    column = cut(read_values(shown(node).strip("`"), values)[1], slice(None))
    if not isinstance(column, Factor):
        return as_numbers(column)
    return column if is_logical(column) else Factor(column.codes, column.levels)


def _taken(value: Value, rows: Integers) -> Value:
    if isinstance(value, Factor):
        return replace(value, codes=value.codes[rows])
    return Matrix(value.values[:, rows], value.suffixes) if isinstance(value, Matrix) else value[rows]


def _without(value: Value, missing: Array) -> Value:
    if isinstance(value, Factor):
        return replace(value, codes=np.where(missing, -1, value.codes))
    if isinstance(value, Matrix):
        return Matrix(np.where(missing, np.nan, value.values), value.suffixes)
    return np.where(missing, np.nan, value)


def _type_of(value: Value) -> Returns | None:
    """None for a column that is all missing, which shows no type."""
    if isinstance(value, Matrix):
        return len(value.suffixes)
    if is_missing(value).all():
        return None
    return 1 if not isinstance(value, Factor) else "logical" if is_logical(value) else "text"


def _common_type(node: Call, first: Returns | None, second: Returns | None) -> Returns | None:
    if first and second and first != second:
        raise node.span.error(f"{node.function}() must give the same type and number of columns for any rows.")
    return first or second


def _all_missing(returns: Returns, rows: int) -> Value:
    if returns == "logical":
        return logical(np.zeros(rows, bool), np.ones(rows, bool))
    return Factor(np.full(rows, -1, np.int8), ()) if returns == "text" else columns(np.full((returns, rows), np.nan))


@np.errstate(all="ignore")
def _examine_batch(node: Call, batch: Batch) -> _Findings:
    if not batch.rows:
        return _Findings(None, 0)
    invocation = _Invocation(node, Scope(batch))
    invalid: list[str] = []
    with np.errstate(invalid="call", call=lambda fault, _: invalid.append(fault)):
        whole = invocation.result()
    slack = _ROUNDING * _typical_size(whole)
    for rows in _trials([*invocation.columns.values(), whole], batch.rows):
        try:
            part = invocation.result(rows)
        except FormulaError as error:
            raise _not_row_by_row(node) from error
        if not _agree(_taken(whole, rows), part, slack):
            raise _not_row_by_row(node)
    # Without an invalid operation, a NaN is one that the function chose to give.
    had_gap = np.logical_or.reduce([is_missing(column) for column in invocation.columns.values()]) if invalid else True
    return _Findings(_type_of(whole), int(np.count_nonzero(is_missing(whole) & np.logical_not(had_gap))))


def _merge_findings(node: Call, first: _Findings, second: _Findings) -> _Findings:
    return _Findings(_common_type(node, first.returns, second.returns), first.undefined + second.undefined)


def _trials(values: list[Value], rows: int) -> Iterator[Integers]:
    """Single rows, which show a use of any summary; and each half in another order, which shows ranks and lags."""
    telling = [row for value in values for row in _telling_rows(value)][:_MOST_TELLING_ROWS]
    for row in {*telling, *np.linspace(0, rows - 1, _SPREAD_ROWS).astype(int).tolist()}:
        yield np.array([row])
    yield np.arange(0, rows, 2)[::-1]
    if rows > 1:
        yield np.arange(1, rows, 2)


def _telling_rows(value: Value) -> Iterator[int]:
    """Those that a function is likeliest to fill, clip or lump: a missing one, the extremes, and the rarest level."""
    yield int(is_missing(value).argmax())
    if isinstance(value, Factor):
        yield int(np.bincount(value.codes + np.intp(1))[value.codes + np.intp(1)].argmin())
        return
    for column in value.values if isinstance(value, Matrix) else [value]:
        yield int((column == np.fmin.reduce(column)).argmax())
        yield int((column == np.fmax.reduce(column)).argmax())


def _typical_size(value: Value) -> float:
    """The scale of the rounding error in a result that has cancelled to nearly zero."""
    if isinstance(value, Factor):
        return 0.0
    some = (value.values if isinstance(value, Matrix) else value)[..., :_MOST_TELLING_ROWS]
    sizes = np.abs(some[np.isfinite(some)])
    return float(np.median(sizes)) if sizes.size else 0.0


def _agree(expected: Value, found: Value, slack: float) -> bool:
    if is_missing(expected).all() and is_missing(found).all():
        return True
    if isinstance(expected, Factor) or isinstance(found, Factor):
        return (
            isinstance(expected, Factor) and isinstance(found, Factor) and (_labels(expected) == _labels(found)).all()
        )
    first, second = (each.values if isinstance(each, Matrix) else each for each in (expected, found))
    if first.shape != second.shape:
        return False
    return np.array_equal(first, second) or np.allclose(first, second, _ROUNDING, slack, equal_nan=True)


def _not_row_by_row(node: Call) -> FormulaError:
    return node.span.error(
        f"{node.function}() must treat each row alone, but its result for a row depends on the other rows, or on "
        "chance. It is called on one batch at a time, and again on new data, so the model would be wrong. Use the "
        "formula's own summaries, as in I(x - mean(x)) or scale(x), or make the result a column of the data."
    )
