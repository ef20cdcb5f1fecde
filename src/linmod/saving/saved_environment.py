"""`env` in a saved model: the values that the model uses, and only the names and types of its functions."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import replace

from linmod.design.specification import Specification
from linmod.errors import LinmodError
from linmod.formula import Call, Node, from_json, names_in, parse, to_json
from linmod.functions.environment import EMPTY, Environment
from linmod.functions.own_functions import Definition, Returns
from linmod.options import ROW_OPTIONS
from linmod.saving.damage import damage
from linmod.saving.format import SavedEnvironment


class MissingFunctionsError(Exception):
    """Keeps this fault of the call apart from damage to the file, which `load` takes any `ValueError` for."""

    def for_user(self, path: str) -> LinmodError:
        example = ", ".join(f"{name!r}: {name if name.isidentifier() else '...'}" for name in self.args)
        return LinmodError(
            f"This model calls {', '.join(f'{name}()' for name in self.args)}, and a saved model holds no code. "
            f"Give the same function{'s' * (len(self.args) > 1)} again: load({path!r}, env={{{example}}})."
        )


def describe_environment(specification: Specification) -> SavedEnvironment | None:
    """What the model does not name is left out, for it may be private."""
    if (env := specification.options.env) is None:
        return None
    texts = [specification.formula, *(getattr(specification.options, name) for name in ROW_OPTIONS)]
    named = {name.name for text in filter(None, texts) for name in names_in(parse(text))} - specification.columns.keys()
    calls = [call for variable in specification.expressions() for call in _own_calls(variable.node)]
    values = {name: to_json(value) for name, value in env.values.items() if name in named}
    return SavedEnvironment(values, tuple(dict.fromkeys(call.function for call in calls)))


def _own_calls(node: Node) -> Iterator[Call]:
    if isinstance(node, Call):
        if node.definition is not None:
            yield node
        for argument in node.arguments:
            yield from _own_calls(argument)


def restore_environment(saved: SavedEnvironment | None, given: Environment | None) -> Environment | None:
    """The saved values, whatever `given` has under their names, with the functions that `given` must supply."""
    if saved is None:
        return given
    given = given or EMPTY
    if missing := [name for name in saved.functions if name not in given.functions]:
        raise MissingFunctionsError(*missing)
    values = {name: from_json(value) for name, value in saved.values.items()}
    unusable = {name: what for name, what in given.unusable.items() if name not in values}
    return Environment({**given.values, **values}, given.functions, unusable)


def own_types(node: Node) -> tuple[Returns, ...]:
    """What each call of a user's function in the tree gives, outermost and leftmost first."""
    return tuple(call.definition.returns for call in _own_calls(node))


def with_own_functions(node: Node, types: tuple[Returns, ...], saved: tuple[str, ...], env: Environment | None) -> Node:
    """The tree with each call of one of the `saved` functions holding its definition again."""
    remaining = list(reversed(types))

    def rebound(part: Node) -> Node:
        if not isinstance(part, Call):
            return part
        if env is not None and part.function in saved:
            if not remaining:
                raise damage(f"the call of {part.function}", "lacks its type")
            part = replace(part, definition=Definition(env.functions[part.function], remaining.pop()))
        return replace(part, arguments=tuple(map(rebound, part.arguments)))

    return rebound(node)
