"""The tree of an R expression. Nodes compare by content, wherever they were written."""

from __future__ import annotations

from dataclasses import dataclass, field
from typing import Any, NamedTuple, TypeAlias

from linmod.errors import FormulaError

_EXCERPT_MARGIN = 50


class Span(NamedTuple):
    """The characters `text[start:stop]` of the formula that a node came from."""

    text: str = ""
    start: int = 0
    stop: int = 0

    def error(self, message: str) -> FormulaError:
        """An error that shows the formula, with carets under this place."""
        if not self.text:
            return FormulaError(message)
        stop = min(self.stop, self.start + 2 * _EXCERPT_MARGIN)
        left, right = max(self.start - _EXCERPT_MARGIN, 0), stop + _EXCERPT_MARGIN
        before = ("..." if left else "") + self.text[left : self.start]
        line = before + self.text[self.start : right] + ("..." if right < len(self.text) else "")
        line = "".join(character if character.isprintable() else " " for character in line)
        return FormulaError(f"{message}\n  {line}\n  {' ' * len(before)}{'^' * max(stop - self.start, 1)}")


@dataclass(frozen=True, slots=True)
class Name:
    """A column, or the `.` of a formula."""

    name: str
    span: Span = field(default=Span(), compare=False, repr=False)


@dataclass(frozen=True, slots=True)
class Constant:
    """A number, a string, `TRUE` or `FALSE`; `NA` is None."""

    value: float | str | bool | None
    span: Span = field(default=Span(), compare=False, repr=False)


@dataclass(frozen=True, slots=True)
class Call:
    """A function or an operator applied to arguments. As in R, parentheses are a call to `(`.

    `keywords` has an entry per argument, empty where it is positional, or no entries if all are.
    """

    function: str
    arguments: tuple[Node, ...]
    keywords: tuple[str, ...] = ()
    span: Span = field(default=Span(), compare=False, repr=False)
    definition: Any = field(default=None, repr=False)  # of a user's own function, once `env` has supplied it


Node: TypeAlias = Name | Constant | Call


def names_in(node: Node) -> tuple[Name, ...]:
    """Every mention of a column, from left to right. Functions and keywords are not columns."""
    if isinstance(node, Call):
        return tuple(name for argument in node.arguments for name in names_in(argument))
    return (node,) if isinstance(node, Name) else ()
