"""A formula and its options, matched to the names of the data's columns. No rows are read."""

from __future__ import annotations

from collections.abc import Iterable
from dataclasses import dataclass, replace
from functools import cached_property, lru_cache
from typing import Any

from linmod.data import Dataset, Source, attach, match_column
from linmod.data.matrix_columns import matrices_in, with_whole_matrices
from linmod.data.names import unknown_column
from linmod.errors import FormulaError, LinmodError, warn
from linmod.formula import Name, Node, Terms, Variable, expand, names_in, parse, quote_name
from linmod.functions import CONSTANTS, declare, declared_factors, needs_learning
from linmod.functions.inline_contrasts import with_schemes_quoted
from linmod.functions.matrix_columns import with_matrices
from linmod.options import ROW_OPTIONS, Options, array_column

_ARRAY_COLUMNS = tuple(map(array_column, ROW_OPTIONS))
_WRAPPERS = ("factor(", "as.factor(", "ordered(", "as.ordered(", "as.character(", "relevel(", "cut(", "C(", "`")


@dataclass(frozen=True, eq=False)
class Specification:
    """Everything that is evaluated on the rows, by role."""

    formula: str
    options: Options
    terms: Terms
    columns: dict[str, str]  # each name as the user wrote it, to the data's own
    factors: frozenset[str]  # those that the user declared to be factors
    response: Variable
    variables: tuple[Variable, ...]  # in step with `terms.variables`
    offsets: tuple[Variable, ...]
    weights: Variable | None
    subset: Variable | None
    clusters: tuple[Variable, ...]
    learns: bool  # whether some function, such as `poly`, must first read the rows
    further_responses: tuple[Variable, ...] = ()  # fitted beside the first, to the rows in which none is missing
    frequency: Variable | None = None
    time: Variable | None = None
    absorbed: tuple[Variable, ...] = ()  # in step with `terms.absorbed_variables`

    @cached_property
    def responses(self) -> tuple[Variable, ...]:
        return (self.response, *self.further_responses)

    def expressions(self) -> list[Variable]:
        optional = (self.weights, self.subset, *self.clusters, self.frequency, self.time)
        return [*self.responses, *self.variables, *self.offsets, *self.absorbed, *filter(None, optional)]

    def with_nodes(self, nodes: Iterable[Node]) -> Specification:
        """The same, with a new tree for each of `expressions()`."""
        remaining = iter(nodes)

        def renewed(variable: Variable) -> Variable:
            return Variable(variable.label, next(remaining))

        return replace(
            self,
            response=renewed(self.response),
            further_responses=tuple(map(renewed, self.further_responses)),
            variables=tuple(map(renewed, self.variables)),
            offsets=tuple(map(renewed, self.offsets)),
            absorbed=tuple(map(renewed, self.absorbed)),
            weights=self.weights and renewed(self.weights),
            subset=self.subset and renewed(self.subset),
            clusters=tuple(map(renewed, self.clusters)),
            frequency=self.frequency and renewed(self.frequency),
            time=self.time and renewed(self.time),
        )


def check_order(formula: object, data: object) -> None:
    """Catch swapped arguments, before a formula is taken for the name of a file."""
    if not isinstance(formula, str) or ("~" not in formula and isinstance(data, str) and "~" in data[1:]):
        raise LinmodError("The formula comes first, as text, and then the data: lm('y ~ x', data).")


def specify(formula: str, dataset: Dataset, options: Options) -> tuple[Specification, Source]:
    """Read the formula, and select from the data the columns that it and the options name."""
    check_order(formula, dataset)
    dot = dataset.predictors() if _has_dot(formula) else ()
    specification = read_specification(formula, dataset.columns, dot, _without_arrays(options))
    if specification.terms.dropped_response:
        warn(f"The response {specification.terms.response.label} is also a predictor; that term was dropped.")
    source = dataset.select(specification.columns, specification.factors)
    for name, values in options.arrays.items():
        source = attach(source, name, values)
    return specification, source


def _without_arrays(options: Options) -> Options:
    """The cache of specifications must not keep anyone's rows alive."""
    if not options.arrays:
        return options
    settings: dict[str, Any] = {**vars(options), "arrays": {}}  # `replace` takes three times as long
    return Options(**settings)


@lru_cache(maxsize=256)
def _has_dot(formula: str) -> bool:
    return any(name.name == "." for name in names_in(parse(formula)))


@lru_cache(maxsize=256)
def read_specification(
    formula: str, available: tuple[str, ...], dot: tuple[str, ...], options: Options
) -> Specification:
    """`available` is every column of the data, and `dot` those that `.` stands for."""
    tree, known = parse(formula), frozenset(available)

    def find(name: str) -> str | None:
        return name if name in known else match_column(name, available)

    terms = expand(tree, with_whole_matrices(dot))
    weights, offset, subset, frequency = (_expression(getattr(options, name)) for name in ROW_OPTIONS)
    offsets = (*terms.offsets, offset) if offset else terms.offsets
    draft = Specification(
        formula,
        options,
        terms,
        {},
        frozenset(),
        terms.response,
        terms.variables,
        offsets,
        weights,
        subset,
        tuple(map(_column, options.clusters)),
        False,
        frequency=frequency,
        time=_column(options.time) if options.time else None,
        absorbed=terms.absorbed_variables,
    )

    nodes = [with_schemes_quoted(variable.node) for variable in draft.expressions()]
    if matrices := {name: parts for name, parts in matrices_in(available).items() if name not in known}:
        nodes = [with_matrices(node, matrices) for node in nodes]
    if options.env:
        nodes = [options.env.bind(node, known) for node in nodes]
    columns = {}
    for name in (name for node in nodes for name in names_in(node)):
        if name.name in known or name.name not in (*CONSTANTS, *_ARRAY_COLUMNS):
            if (column := find(name.name)) is None:
                in_subset = subset is not None and name in names_in(subset.node) and "==" in subset.label
                hint = f' If it is a value, put it in quotes: "{name.name}".' if in_subset else ""
                raise name.span.error(unknown_column(name.name, with_whole_matrices(available)) + hint)
            columns[name.name] = column

    factors = {name for node in nodes for name in declared_factors(node)} | ({*options.clusters} & columns.keys())
    factors |= {each.node.name for each in draft.absorbed if isinstance(each.node, Name)} & columns.keys()
    for declarations, ordered in ((options.levels, False), (options.ordered, True)):
        for given, levels in declarations:
            if (column := find(given)) is None:
                raise LinmodError(f"{'ordered' if ordered else 'levels'}: {unknown_column(given, available)}")
            for written in (written for written in columns if columns[written] == column):
                factors.add(written)
                nodes = [declare(node, written, levels, ordered) for node in nodes]
    for given, _ in (*options.baseline, *options.contrasts):
        # A factor need not be in the formula, so that `update` and `step` can drop it.
        for written in () if find(given) else columns_in(given):
            if find(written) is None:
                raise LinmodError(f"baseline or contrasts: {unknown_column(written, available)}")
    learns = any(map(needs_learning, nodes))
    return replace(draft.with_nodes(nodes), columns=columns, factors=frozenset(factors), learns=learns)


def _expression(text: str | None) -> Variable | None:
    return None if text is None else Variable(text, parse(text))


def _column(name: str) -> Variable:
    return Variable(quote_name(name), Name(name))


def columns_in(given: str) -> list[str]:
    """The columns in a user's name for a variable, which may be a bare name with spaces or a label like `factor(x)`."""
    try:
        node = parse(given)
    except FormulaError:
        return [given]
    return [name.name for name in names_in(node) if name.name not in CONSTANTS] or [given]


def names_variable(given: str, variable: Variable) -> bool:
    """Whether a user's name is this variable's label, give or take backticks and the spaces in a call."""
    ignored = str.maketrans("", "", "`" if isinstance(variable.node, Name) else "` ")
    return given.translate(ignored) == variable.label.translate(ignored)


def refers_to(given: str, variable: Variable) -> bool:
    """Whether a user's name is this variable's label, or the column that `factor()` or the like wraps in it."""
    is_its_column = {name.name.casefold() for name in names_in(variable.node)} == {given.casefold()}
    is_only_wrapped = "(" not in variable.label or variable.label.startswith(_WRAPPERS)
    return names_variable(given, variable) or (is_its_column and is_only_wrapped)
