"""Computations that need several passes over the rows, written so that they can share those passes.

A plan is a generator. It yields the pass it needs next, is sent that pass's result, and in the end returns its own.
"""

from __future__ import annotations

from collections.abc import Callable, Generator, Iterable, Sequence
from functools import partial
from typing import Any, NamedTuple, Protocol, TypeAlias, TypeVar

from linmod.data.batch import Batch

T = TypeVar("T")


class Reducible(Protocol):
    """A source of batches, or anything else that takes passes in the same way, such as the rows under a fit."""

    in_memory: bool

    def reduce(self, function: Callable[[Any], T], merge: Callable[[T, T], T]) -> T: ...


class Pass(NamedTuple):
    """The arguments of `Source.reduce`. Both can be pickled, and `merge` leaves its operands as they are."""

    function: Callable[[Batch], Any]
    merge: Callable[[Any, Any], Any]


Plan: TypeAlias = Generator[Pass, Any, T]


def run(plan: Plan[T], source: Reducible) -> T:
    result = None
    while True:
        try:
            wanted = plan.send(result)
        except StopIteration as finished:
            return finished.value  # type: ignore[no-any-return]
        result = source.reduce(*wanted)


def together(plans: Iterable[Plan[T]]) -> Plan[list[T]]:
    """All the plans' results, in as many passes as the longest of them takes."""
    running = list(plans)
    outcomes: list[Any] = [None] * len(running)
    replies: dict[int, Any] = dict.fromkeys(range(len(running)))
    while True:
        wanted = {}
        for index, reply in replies.items():
            try:
                wanted[index] = running[index].send(reply)
            except StopIteration as finished:
                outcomes[index] = finished.value
        if not wanted:
            return outcomes
        functions, merges = zip(*wanted.values(), strict=True)
        results = yield Pass(partial(_apply_each, functions), partial(_merge_each, merges))
        replies = dict(zip(wanted, results, strict=True))


def _apply_each(functions: Sequence[Callable[[Batch], Any]], batch: Batch) -> list[Any]:
    return [function(batch) for function in functions]


def _merge_each(merges: Sequence[Callable[[Any, Any], Any]], left: list[Any], right: list[Any]) -> list[Any]:
    return [merge(a, b) for merge, a, b in zip(merges, left, right, strict=True)]
