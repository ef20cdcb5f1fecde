"""A model for each of several responses."""

from __future__ import annotations

from collections.abc import Collection, Iterator, Mapping, Sequence
from dataclasses import replace
from functools import partial
from typing import Any, Unpack

from linmod.data import Batch, Dataset, Source, attach, match_column, open_data
from linmod.data.derived import narrow, project
from linmod.data.names import find_columns
from linmod.data.row_labels import check_row_labels
from linmod.design.specification import Specification, specify
from linmod.errors import LinmodError
from linmod.formula import Call, Name, Node, deparse, names_in, parse
from linmod.groups.models import Models
from linmod.groups.sharing import Member, Outcome, fit_together
from linmod.groups.views import NamesOnly, Reserved
from linmod.options import DEFAULTS, FitOptions, spells_out_options


@spells_out_options
def lm_many(formula: str, data: Any, responses: str | Sequence[str], **options: Unpack[FitOptions]) -> Models:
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

    Examples:
        >>> models = linmod.lm_many("~ Topo", "mites.csv", responses=["abundance", "SubsDens"])
        >>> round(models["SubsDens"].coef()["TopoHummock"], 3)
        -5.878
    """
    checked, whole = DEFAULTS.with_changes(options), open_data(data)
    check_row_labels(whole.row_labels(), checked.arrays)
    columns = find_columns("responses", responses, whole)
    left, right, slot = _template(formula)
    dataset = Reserved(whole, {*columns.values(), match_column(slot, whole.columns) or slot})
    specifications = {}
    for name, column in columns.items():
        text = deparse(Call("~", (_filled(left, slot, column), right)))
        specifications[name], _ = specify(text, NamesOnly(dataset), replace(checked, arrays={}))

    outcomes: dict[str, Outcome] = {}
    try:
        source = _select(dataset, specifications.values())
    except LinmodError:
        outcomes |= _unreadable(dataset, specifications)
        source = _select(dataset, [each for name, each in specifications.items() if name not in outcomes])
    if len(outcomes) < len(columns):  # Some response can be read.
        for name, values in checked.arrays.items():
            source = attach(source, name, values)
    members = {
        name: Member(each, checked, dataset, project(source, {*each.columns, *checked.arrays}))
        for name, each in specifications.items()
        if name not in outcomes
    }
    if source.in_memory:
        outcomes |= {name: member.fit_alone() for name, member in members.items()}
    else:
        shares = {name: tuple(member.source.kinds) for name, member in members.items()}
        outcomes |= fit_together(members, source, partial(_divide, shares))
    return Models({"response": [*columns]}, [outcomes[name] for name in columns], "response")


def _select(dataset: Dataset, specifications: Collection[Specification]) -> Source:
    columns = {name: column for each in specifications for name, column in each.columns.items()}
    return dataset.select(columns, {name for each in specifications for name in each.factors})


def _unreadable(dataset: Dataset, specifications: Mapping[str, Specification]) -> Iterator[tuple[str, LinmodError]]:
    for name, specification in specifications.items():
        try:
            _select(dataset, [specification])
        except LinmodError as error:
            yield name, error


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
