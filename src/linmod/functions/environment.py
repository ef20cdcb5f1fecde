"""`env`: the user's own values and functions, and writing them into a tree."""

from __future__ import annotations

import datetime
from collections.abc import Callable, Container, Iterable, Mapping
from dataclasses import dataclass, field, replace
from numbers import Real
from typing import Any

import numpy as np

from linmod.data.adapters.libraries import origin
from linmod.errors import LinmodError
from linmod.formula.syntax import Call, Constant, Name, Node
from linmod.functions.evaluation import FUNCTIONS
from linmod.functions.own_functions import Definition

_MOST_VALUES = 100_000


@dataclass(frozen=True, eq=False)
class Environment:
    """Each is equal only to itself, so no cache can take one's `f` or `k` for another's.

    An entry that no formula could use is an error only if one names it, so that `env=globals()` works.
    """

    values: Mapping[str, Node] = field(default_factory=dict)
    functions: Mapping[str, Callable[..., Any]] = field(default_factory=dict)
    unusable: Mapping[str, str] = field(default_factory=dict)  # what each of the other entries is

    def extended(self, given: object) -> Environment:
        """With the entries of a user's dict, whose values are copied."""
        if not isinstance(given, Mapping) or not all(isinstance(name, str) for name in given):
            raise LinmodError("env takes a dict by name, such as env={'k': 3, 'f': my_function}.")
        values = {name: node for name, node in self.values.items() if name not in given}
        functions = {name: function for name, function in self.functions.items() if name not in given}
        unusable = {name: what for name, what in self.unusable.items() if name not in given}
        for name, value in given.items():
            if callable(value):
                functions[name] = value
            elif (node := _as_node(value)) is not None:
                values[name] = node
            else:
                unusable[name] = type(value).__name__
        return Environment(values, functions, unusable)

    def bind(self, node: Node, columns: Container[str]) -> Node:
        """The tree with values in place of their names, and each call holding its function. Columns come first."""
        if isinstance(node, Name) and node.name not in columns and node.name in (*self.values, *self.unusable):
            raise node.span.error(
                f"{node.name} is in env, but this place needs a value for each row. Make it a column of the data."
            )
        return self._bound(node, columns)

    def _bound(self, node: Node, columns: Container[str]) -> Node:
        if isinstance(node, Name) and node.name not in columns:
            if node.name in self.unusable:
                raise node.span.error(
                    f"env['{node.name}'] ({self.unusable[node.name]}) cannot be used in a formula. A value is a "
                    f"number, a string, a boolean or a date, or a list of up to {_MOST_VALUES:,} of them."
                )
            return _placed(self.values[node.name], node) if node.name in self.values else node
        if not isinstance(node, Call):
            return node
        node = replace(node, arguments=tuple(self._bound(each, columns) for each in node.arguments))
        if node.function not in self.functions:
            return node
        if node.function in FUNCTIONS:
            raise node.span.error(
                f"{node.function}() is both in env and one of the formula's own functions. "
                "Give yours another name, or leave it out of env."
            )
        return replace(node, definition=Definition(self.functions[node.function]))


EMPTY = Environment()


def _placed(value: Node, name: Name) -> Node:
    """So that an error in a value is shown under its name."""
    if isinstance(value, Call):
        return replace(value, arguments=tuple(_placed(each, name) for each in value.arguments), span=name.span)
    return replace(value, span=name.span)


def _as_node(value: Any) -> Node | None:
    is_array = getattr(value, "ndim", 0) == 1 or origin(type(value)) == ("polars", "Series")
    if not (is_array or isinstance(value, list | tuple | range | set | frozenset)):
        return _as_constant(value)
    if not 0 < len(value) <= _MOST_VALUES:
        return None
    entries: Iterable[Any] = sorted(value, key=str) if isinstance(value, set | frozenset) else value
    constants = tuple(filter(None, map(_as_constant, entries)))
    return Call("c", constants) if len(constants) == len(value) else None


def _as_constant(value: Any) -> Constant | None:
    """A date is its ISO text, which is how a formula writes one."""
    if isinstance(value, np.ndarray) and not value.ndim:
        value = value[()]
    if value is None:
        return Constant(None)
    if isinstance(value, bool | np.bool_):
        return Constant(bool(value))
    if isinstance(value, datetime.date):
        return Constant(value.isoformat())
    if isinstance(value, str | np.datetime64):
        return Constant(str(value))
    return Constant(float(value)) if isinstance(value, Real) and not isinstance(value, np.timedelta64) else None
