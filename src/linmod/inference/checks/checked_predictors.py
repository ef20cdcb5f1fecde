"""The predictors as the checks see them: `x` is one predictor, whether the formula has `x`, `I(x^2)` or `ns(x, 3)`."""

from __future__ import annotations

from typing import NamedTuple

from linmod.arrays import Numbers
from linmod.design.variables import Categorical
from linmod.fit import Fit
from linmod.fitting.rows import Rows
from linmod.formula import Call, Name, Node, deparse, parse, quote_name
from linmod.functions import as_numbers, evaluate
from linmod.inference.predictors.summaries import columns_in


class CheckedPredictor(NamedTuple):
    label: str  # as a formula may write it
    node: Node
    columns: frozenset[str]  # of the data
    variables: tuple[int, ...]  # the indexes of the formula's variables that are made from it
    levels: int = 0  # none unless it is a factor
    degree: int = 1  # how many columns its curve has

    def values(self, rows: Rows) -> Numbers:
        """The numbers, or a factor's codes."""
        if self.levels:
            return rows.level_codes(self.variables[0])
        return as_numbers(evaluate(self.node, rows.frame.batch))


def checked_predictors(fit: Fit) -> list[CheckedPredictor]:
    schema = fit.schema
    found: dict[Node, CheckedPredictor] = {}
    estimated = set(schema.column_terms[fit.kept].tolist())
    terms = [term for number, term in enumerate(fit.terms.terms, 1) if number in estimated]
    for index in sorted({index for term in terms for index in term.variables}):
        variable, written = schema.variables[index], fit.specification.variables[index]
        if isinstance(variable, Categorical):
            columns, levels = frozenset(columns_in(written.node, schema)), len(schema.codings[index].levels)
            found[written.node] = CheckedPredictor(written.label, written.node, columns, (index,), levels)
            continue
        for (position, column), power in (each for monomial in variable.monomials for each in monomial):
            node = schema.inputs[position].node
            if column is not None:  # one of a basis, which is a function of its first argument
                if not isinstance(node, Call) or len(columns_in(node, schema)) != 1:
                    continue
                node, power = node.arguments[0], column + 1
            if not (names := columns_in(node, schema)):
                continue
            label = written.label if node == written.node else _label(node)
            known = found.get(node) or CheckedPredictor(label, node, frozenset(names), ())
            variables = tuple(dict.fromkeys((*known.variables, index)))
            found[node] = known._replace(variables=variables, degree=max(known.degree, power))
    return list(found.values())


def _label(node: Node) -> str:
    if isinstance(node, Name):
        return quote_name(node.name)
    # A tree may hold what was learned from the rows, but its span is still what the user wrote.
    text = node.span.text[node.span.start : node.span.stop]
    label = deparse(parse(text) if text else node)
    return label if isinstance(node, Call) and node.function.isidentifier() else f"I({label})"
