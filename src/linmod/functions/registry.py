"""The table of functions that an expression may call, and R's rules for matching arguments to their parameters."""

from __future__ import annotations

import difflib
from collections.abc import Callable
from dataclasses import dataclass
from typing import TYPE_CHECKING, TypeVar

from linmod.formula.hints import R_SPELLINGS
from linmod.formula.syntax import Call, Node

if TYPE_CHECKING:
    from linmod.data.passes import Plan
    from linmod.functions.evaluation import Arguments
    from linmod.functions.values import Value

    Evaluator = Callable[[Arguments], Value]
    Learner = Callable[[Arguments], Plan[Node]]

_E = TypeVar("_E", bound="Evaluator")
_L = TypeVar("_L", bound="Learner")

_OTHER_SPELLINGS = {
    **{name: f"Write {spelling}." for name, spelling in R_SPELLINGS.items()},
    "cr": "Write ns(x, df = 4) for a natural cubic spline.",
    "s": "Write ns(x, df = 4) for a smooth curve.",
    "cbind": "A model has one response; lm_many() fits several.",
}
_SYNONYMS = {"ln": "log", "avg": "mean", "float": "as.numeric"}


@dataclass(slots=True)
class Function:
    """A call that is `pending` depends on all the rows: `learn` must first rewrite it into one that does not."""

    parameters: tuple[str, ...]
    evaluate: Evaluator | None = None
    learn: Learner | None = None
    pending: Callable[[Arguments], bool] | None = None  # Always, if there is a learner and no test.
    gives_factor: bool = False


# Names that begin with a dot are written by `freeze` and `declare`. Saved models hold them, so they must stay.
FUNCTIONS: dict[str, Function] = {}


def function(names: str, parameters: str, *, gives_factor: bool = False) -> Callable[[_E], _E]:
    """Register the evaluator of these functions. Parameters after `...` are matched by their full name only."""

    def register(evaluate: _E) -> _E:
        for name in names.split():
            FUNCTIONS[name] = Function(tuple(parameters.split()), evaluate, gives_factor=gives_factor)
        return evaluate

    return register


def learner(
    names: str, parameters: str = "", *, when: Callable[[Arguments], bool] | None = None, gives_factor: bool = False
) -> Callable[[_L], _L]:
    """Register how these functions learn from the data: always, or `when` a call to a registered function must."""

    def register(learn: _L) -> _L:
        for name in names.split():
            entry = FUNCTIONS.setdefault(name, Function(tuple(parameters.split()), gives_factor=gives_factor))
            entry.learn, entry.pending = learn, when
        return learn

    return register


def look_up(call: Call) -> Function:
    try:
        return FUNCTIONS[call.function]
    except KeyError:
        raise call.span.error(_unknown(call.function)) from None


def _unknown(name: str) -> str:
    if not (name[:1].isalpha() or name[:1] in "._"):
        return f"The operator {name} cannot be used here."
    known = sorted((function for function in FUNCTIONS if function[0].isalpha()), key=str.lower)
    if name in _OTHER_SPELLINGS:
        advice = _OTHER_SPELLINGS[name]
    elif close := difflib.get_close_matches(_SYNONYMS.get(name, name.lower()), known, 1, 0.7):
        advice = f"Did you mean {close[0]}()?"
    else:
        advice = f"A formula can call: {', '.join(known)}."
    return f"Unknown function {name}(). {advice}"


def match_arguments(call: Call, parameters: tuple[str, ...]) -> tuple[dict[str, Node], tuple[Node, ...]]:
    """The arguments by parameter, and those that `...` takes. Names, which may be abbreviated, go before positions."""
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
