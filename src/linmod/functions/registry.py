"""The table of functions that an expression may call, and R's rules for matching arguments to their parameters."""

from __future__ import annotations

from collections.abc import Callable, Iterable
from dataclasses import dataclass
from typing import Generic, TypeVar

from linmod.data.passes import Plan
from linmod.formula.hints import R_SPELLINGS
from linmod.formula.syntax import Call, Node
from linmod.functions.values import Value

C = TypeVar("C")  # what a function is given: a call, with the means to evaluate its arguments

OWN = ".own"  # the entry that evaluates every function from `env`

_OTHER_SPELLINGS = {
    **{name: f"Write {spelling}." for name, spelling in R_SPELLINGS.items()},
    "center": "That is patsy's spelling. Write scale(x, scale = FALSE).",
    "standardize": "That is patsy's spelling. Write scale(x).",
    "cr": "Write ns(x, df = 4) for a natural cubic spline.",
    "s": "Write ns(x, df = 4) for a smooth curve.",
    "cbind": "A model has one response. For several, and their manova(), use lm_many('cbind(a, b) ~ x', data).",
}
_SYNONYMS = {"ln": "log", "avg": "mean", "float": "as.numeric"}


@dataclass(slots=True)
class Function(Generic[C]):
    """A call that is `pending` depends on all the rows: `learn` must first rewrite it into one that does not."""

    parameters: tuple[str, ...]
    evaluate: Callable[[C], Value] | None = None
    learn: Callable[[C], Plan[Node]] | None = None
    pending: Callable[[C], bool] | None = None  # None: every call is pending, if there is a `learn`.
    gives_factor: bool = False


class Registry(Generic[C]):
    """Functions by name. The decorators take names and parameters as words with spaces between."""

    def __init__(self) -> None:
        self._functions: dict[str, Function[C]] = {}

    def function(
        self, names: str, parameters: str, *, gives_factor: bool = False
    ) -> Callable[[Callable[[C], Value]], Callable[[C], Value]]:
        """Register the evaluator of these functions. Parameters after `...` are matched by their full name only."""

        def register(evaluate: Callable[[C], Value]) -> Callable[[C], Value]:
            for name in names.split():
                self._functions[name] = Function(tuple(parameters.split()), evaluate, gives_factor=gives_factor)
            return evaluate

        return register

    def learner(
        self, names: str, parameters: str = "", *, when: Callable[[C], bool] | None = None, gives_factor: bool = False
    ) -> Callable[[Callable[[C], Plan[Node]]], Callable[[C], Plan[Node]]]:
        """Register how these functions learn from the data: for every call, or only `when` a call needs it."""

        def register(learn: Callable[[C], Plan[Node]]) -> Callable[[C], Plan[Node]]:
            for name in names.split():
                new: Function[C] = Function(tuple(parameters.split()), gives_factor=gives_factor)
                entry = self._functions.setdefault(name, new)
                entry.learn, entry.pending = learn, when
            return learn

        return register

    def __contains__(self, name: str) -> bool:
        return name in self._functions

    def look_up(self, call: Call) -> Function[C]:
        try:
            return self._functions[call.function if call.definition is None else OWN]
        except KeyError:
            raise call.span.error(_unknown(call.function, self._functions)) from None


def _unknown(name: str, functions: Iterable[str]) -> str:
    import difflib

    if not (name[:1].isalpha() or name[:1] in "._"):
        return f"The operator {name} cannot be used here."
    known = sorted((function for function in functions if function[0].isalpha()), key=str.lower)
    if name in _OTHER_SPELLINGS:
        advice = _OTHER_SPELLINGS[name]
    elif close := difflib.get_close_matches(_SYNONYMS.get(name, name.lower()), known, 1, 0.7):
        advice = f"Did you mean {close[0]}()?"
    else:
        advice = f"A formula can call: {', '.join(known)}. Give your own with env=."
    return f"Unknown function {name}(). {advice}"


def match_arguments(call: Call, parameters: tuple[str, ...]) -> tuple[dict[str, Node], tuple[Node, ...]]:
    """The arguments by parameter, and those that `...` takes. Names, which may be abbreviated, go before positions."""
    if call.definition is not None:  # Python matches these.
        return {}, call.arguments
    dots = "..." in parameters
    leading = parameters[: parameters.index("...")] if dots else parameters
    named: dict[str, Node] = {}
    positional = call.arguments
    if call.keywords:
        pairs = list(zip(call.keywords, call.arguments, strict=True))
        positional = tuple(argument for keyword, argument in pairs if not keyword)
        for keyword, argument in pairs:
            if not keyword:
                continue
            matches = [keyword] if keyword in parameters else [name for name in leading if name.startswith(keyword)]
            if len(matches) != 1:
                takes = ", ".join(name for name in parameters if name[0] != ".")
                advice = f"It takes {takes}." if takes else "Its arguments have no names."
                raise argument.span.error(f"{call.function}() has no argument named {keyword}. {advice}")
            if matches[0] in named:
                raise argument.span.error(f"{call.function}() was given {matches[0]} twice.")
            named[matches[0]] = argument
        leading = tuple(name for name in leading if name not in named)
    rest = positional[len(leading) :]
    if rest and not dots:
        takes = ", ".join(name for name in parameters if name[0] != ".")
        raise rest[0].span.error(f"Too many arguments: {call.function}() takes {takes}.")
    named.update(zip(leading, positional, strict=False))
    return named, rest
