"""The left side of `lm_many`'s formula, and the response that it makes of each column."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import replace
from typing import NamedTuple

from linmod.data import Dataset, match_column
from linmod.data.matrix_columns import matrices_in
from linmod.data.names import find_columns
from linmod.errors import LinmodError
from linmod.formula import Call, Name, Node, deparse, names_in, parse


class LeftSide(NamedTuple):
    """The responses, which are either listed in `cbind()` or made by putting each of some columns into a template."""

    names: list[str]  # the models' keys
    reserved: set[str]  # the columns that a dot on the right leaves out
    trees: Sequence[Node]  # one for each response, or the one template
    columns: list[str | None]  # for each response, the one column that it alone is made from, if it is known
    slot: str | None  # the name in the template that stands for each column
    right: Node

    @classmethod
    def read(cls, formula: str, responses: object, dataset: Dataset) -> LeftSide:
        tree = parse(formula)
        if not (isinstance(tree, Call) and tree.function == "~"):
            raise tree.span.error("This is not a formula: it needs a ~ before the predictors: ~ x.")
        *given, right = tree.arguments
        left = given[0] if given else Name(".")
        if isinstance(left, Call) and left.function == "cbind":
            if responses is not None:
                raise left.span.error("cbind() lists the responses already. Drop either it or responses=.")
            return cls._listed(left, right, dataset)
        matrix = left.name if responses is None and isinstance(left, Name) else responses
        if isinstance(matrix, str) and matrix not in dataset.columns:
            responses = [*matrices_in(dataset.columns).get(matrix, {}).values()] or responses
        if responses is None:
            raise LinmodError("Name the responses: lm_many('cbind(a, b) ~ x', data), or responses=['a', 'b'].")
        columns = find_columns("responses", responses, dataset)
        names = {name.name for name in names_in(left)}
        if "." not in names and len(names) != 1:
            raise left.span.error("Mark the place of each response with a dot, as in log(.) ~ x or I(. / area) ~ x.")
        slot = "." if "." in names else names.pop()
        reserved = {*columns.values(), slot if slot == "." else match_column(slot, dataset.columns) or slot}
        return cls([*columns], reserved, [left], [*columns.values()], slot, right)

    @classmethod
    def _listed(cls, left: Call, right: Node, dataset: Dataset) -> LeftSide:
        """As in R, `cbind(size = log(a), b)` names its first response "size"."""
        keywords = left.keywords or [None] * len(left.arguments)
        names = [
            keyword or (node.name if isinstance(node, Name) else deparse(node))
            for keyword, node in zip(keywords, left.arguments, strict=True)
        ]
        if not names or len(set(names)) < len(names):
            raise left.span.error("cbind() must list each response once, as in cbind(a, b) ~ x.")
        available = dict.fromkeys(dataset.columns)
        reserved = {match_column(name.name, available) or name.name for name in names_in(left)}
        columns = [each.name if isinstance(each, Name) and each.name in available else None for each in left.arguments]
        return cls(names, reserved, left.arguments, columns, None, right)

    @property
    def is_plain(self) -> bool:
        """Whether each response that has one of `columns` is that column itself."""
        return self.slot is None or self.trees[0] == Name(self.slot)

    def node(self, index: int) -> Node:
        column = self.columns[index]
        return self.trees[index] if self.slot is None or column is None else _filled(self.trees[0], self.slot, column)

    def formula(self, index: int) -> str:
        return deparse(Call("~", (self.node(index), self.right)))


def _filled(node: Node, slot: str, column: str) -> Node:
    if isinstance(node, Call):
        return replace(node, arguments=tuple(_filled(argument, slot, column) for argument in node.arguments))
    return Name(column) if node == Name(slot) else node
