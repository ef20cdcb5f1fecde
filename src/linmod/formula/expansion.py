"""A parsed formula to its terms."""

from __future__ import annotations

from collections import Counter
from collections.abc import Iterable, Sequence
from dataclasses import replace

from linmod.formula import hints
from linmod.formula.absorbed_terms import absorbed_terms, refuse_instruments, split_at_bar
from linmod.formula.algebra import TermAlgebra, VariableSet
from linmod.formula.grammar import composed
from linmod.formula.syntax import Call, Name, Node, Span, names_in
from linmod.formula.terms import Terms, Variable


def expand(formula: Node, columns: Sequence[str]) -> Terms:
    """The terms of a formula, in R's order. `.` stands for the `columns` that are neither response nor absorbed."""
    if not (isinstance(formula, Call) and formula.function == "~"):
        raise formula.span.error("This is not a formula: it needs a ~ between the response and the predictors: y ~ x.")
    if len(formula.arguments) == 1:
        raise formula.span.error("The formula has no response. Name it before the ~, as in y ~ x.")
    response, right = formula.arguments
    refuse_instruments(formula)
    check_response(response)
    right, after_bar = split_at_bar(right)
    absorbed = [] if after_bar is None else absorbed_terms(after_bar)
    has_dot = any(name.name == "." for name in names_in(right))
    taken = [response, *(term.variables[0].node for term in absorbed if len(term.variables) == 1)]
    terms = _Expansion(response, columns if has_dot else (), taken).terms(right)
    return _without_response(terms).absorbing(absorbed)


def check_response(response: Node) -> None:
    """Refuse a left-hand side that cannot be a response."""
    if isinstance(response, Call) and response.function == "~":
        raise response.span.error(hints.SECOND_TILDE)
    if not names_in(response):
        raise response.span.error("The response names no column. Write the name bare, or in backticks: `body mass`.")


def _without_response(terms: Terms) -> Terms:
    """As R does, drop the response where it is a predictor on its own, but keep its interactions."""
    label = terms.response.label
    if not terms.variables or terms.variables[0].label != label:
        return terms
    kept = tuple(term for term in terms.terms if term.variables != (0,))
    if len(kept) == len(terms.terms):
        return terms
    return replace(terms, terms=kept, dropped_response=True)


class _Expansion(TermAlgebra):
    """A formula in which `.` is the other columns of the data."""

    def __init__(self, response: Node, columns: Sequence[str], taken: Iterable[Node]) -> None:
        self._columns = {composed(column): column for column in columns}
        folded = Counter(column.casefold() for column in self._columns)
        self._only_match = {column.casefold(): column for column in self._columns if folded[column.casefold()] == 1}
        self._taken = {self._column(name.name) for node in taken for name in names_in(node)}
        super().__init__(response)

    def dot(self, span: Span) -> Iterable[VariableSet]:
        for spelling, column in self._columns.items():
            if spelling not in self._taken:
                if spelling in ("", "."):
                    raise span.error(f"A formula cannot name the column {spelling!r}. Rename it, or leave it out.")
                yield frozenset((self.number(Name(column, span)),))

    def variable(self, node: Node) -> Variable:
        for name in names_in(node):
            if name.name == ".":
                raise name.span.error(
                    "A dot stands for all the other columns, so it cannot be the response or go inside a function. "
                    "Name the column."
                )
        if self._columns and isinstance(node, Name) and node.name not in self._columns:
            node = Name(self._columns.get(self._column(node.name), node.name), node.span)
        return super().variable(node)

    def _column(self, name: str) -> str:
        """The column that `name` refers to, perhaps in another case, so that `Y ~ . - X` leaves out `y` and `x`."""
        name = composed(name)
        return name if name in self._columns else self._only_match.get(name.casefold(), name)
