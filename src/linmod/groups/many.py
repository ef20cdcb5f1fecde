"""A model for each of several responses."""

from __future__ import annotations

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace
from functools import partial
from typing import Any

from linmod.design.options import DEFAULTS, check_row_labels
from linmod.design.specification import specify
from linmod.errors import LinmodError
from linmod.formula import Call, Name, Node, deparse, names_in, parse
from linmod.groups.models import Models
from linmod.groups.naming import Unread, find_column, listed
from linmod.groups.sharing import Member, fit_together
from linmod.groups.views import Projection, Reserved, narrow
from linmod.sources import Batch, attach, match_column, open_data


def lm_many(formula: str, data: Any, responses: str | Sequence[str], **options: Any) -> Models:
    """Fit the same predictors to each response, as `lm` would, without a scan of the data for each.

    Args:
        formula: `"~ x"` or `". ~ x"`; or `"log(.) ~ x"`, where each response takes the place of the dot. In
            `"y ~ x"` and `"log(y) ~ x"` it takes the place of y. A `.` on the right leaves out all the responses.
        data: Anything that `lm` takes.
        responses: The names of the columns. Each model drops only the rows that its own variables lack.
        **options: Those of `lm`.

    Returns:
        A mapping from each response to its model. Those that cannot be fitted are in `failures`.

    Raises:
        LinmodError: If the formula, the data or an option is at fault, or if no response can be fitted.
    """
    checked, whole = DEFAULTS.with_changes(options), open_data(data)
    check_row_labels(data, checked.arrays)
    names = listed("responses", responses)
    columns = [find_column("responses", name, whole) for name in names]
    left, right, slot = _template(formula)
    dataset = Reserved(whole, {*columns, match_column(slot, whole.columns) or slot})
    formulas = [deparse(Call("~", (_filled(left, slot, column), right))) for column in columns]
    specifications = [specify(text, Unread(dataset), replace(checked, arrays={}))[0] for text in formulas]

    wanted = {name: column for each in specifications for name, column in each.columns.items()}
    source = dataset.select(wanted, {name for each in specifications for name in each.factors})
    for name, values in checked.arrays.items():
        source = attach(source, name, values)
    members = {
        name: Member(each, checked, dataset, Projection(source, {*each.columns, *checked.arrays}))
        for name, each in zip(names, specifications, strict=True)
    }
    if source.in_memory:
        outcomes = {name: member.fit_alone() for name, member in members.items()}
    else:
        shares = {name: tuple(member.source.kinds) for name, member in members.items()}
        outcomes = fit_together(members, source, partial(_divide, shares))
    return Models({"response": names}, list(outcomes.values()), "response")


def _template(formula: str) -> tuple[Node, Node, str]:
    """The two sides, and the name on the left that stands for each response."""
    if not isinstance(formula, str):
        raise LinmodError("The formula comes first, as text: lm_many('~ x', data, responses=['y1', 'y2']).")
    tree = parse(formula)
    if not (isinstance(tree, Call) and tree.function == "~"):
        raise tree.span.error("This is not a formula: it needs a ~ before the predictors: ~ x.")
    *given, right = tree.arguments
    left = given[0] if given else Name(".")
    names = {name.name for name in names_in(left)}
    if "." not in names and len(names) != 1:
        raise left.span.error("Mark the place of each response with a dot, as in log(.) ~ x or I(. / area) ~ x.")
    return left, right, "." if "." in names else names.pop()


def _filled(node: Node, slot: str, column: str) -> Node:
    if isinstance(node, Call):
        return replace(node, arguments=tuple(_filled(argument, slot, column) for argument in node.arguments))
    return Name(column) if node == Name(slot) else node


def _divide(shares: Mapping[str, Sequence[str]], batch: Batch) -> Iterator[tuple[str, Batch]]:
    return ((response, narrow(names, batch)) for response, names in shares.items())
