"""Computations that need several passes over the rows, and the one way in which they share those passes.

A plan is a generator. It yields the pass it needs next, is sent that pass's result, and in the end returns its own.
`together` advances many plans in step, so that one reading of the data serves a pass of each. `replayed` makes a plan
of an ordinary function that calls `source.reduce`, so the fitting engine need not be written as generators.
"""

from __future__ import annotations

import operator
from collections.abc import Callable, Generator, Iterable, Iterator, Mapping
from functools import partial
from typing import Any, NamedTuple, Protocol, TypeAlias, TypeVar

from linmod.data.batch import Batch
from linmod.data.source import Source
from linmod.errors import LinmodError

K = TypeVar("K")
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
    """The plan's result, with its passes taken over `source`."""
    result = None
    while True:
        try:
            wanted = plan.send(result)
        except StopIteration as finished:
            return finished.value  # type: ignore[no-any-return]
        result = source.reduce(*wanted)


def together(plans: Iterable[Plan[T]]) -> Plan[list[T]]:
    """All the plans' results, in as many passes as the longest of them takes. Each pass sees every row."""
    results = yield from in_step(dict(enumerate(plans)), _on_same_rows)
    return list(results.values())


def in_step(plans: Mapping[K, Plan[T]], combine: Callable[[dict[K, Pass]], Pass]) -> Plan[dict[K, T]]:
    """Each plan's result. `combine` makes one pass of those that the plans want next, with a result under each key."""
    results: dict[K, T] = {}
    answers: dict[K, Any] = dict.fromkeys(plans)
    running: Iterable[K] = plans
    while True:
        wanted: dict[K, Pass] = {}
        for key in running:
            try:
                wanted[key] = plans[key].send(answers[key])
            except StopIteration as finished:
                results[key] = finished.value
        if not wanted:
            return {key: results[key] for key in plans}
        answers = yield combine(wanted)
        running = wanted


def _on_same_rows(passes: dict[K, Pass]) -> Pass:
    return Pass(partial(_apply_each, passes), partial(_merge_each, passes))


def _apply_each(passes: Mapping[K, Pass], batch: Batch) -> dict[K, Any]:
    return {key: each.function(batch) for key, each in passes.items()}


def _merge_each(passes: Mapping[K, Pass], left: dict[K, Any], right: dict[K, Any]) -> dict[K, Any]:
    return {key: each.merge(left[key], right[key]) for key, each in passes.items()}


def replayed(computation: Callable[[Source], T], source: Source) -> Plan[T]:
    """`computation(source)` as a plan. It must ask for the same passes whenever it is given the same answers.

    The computation is stopped at the first pass that has no answer yet. Once that pass is answered, it is run again
    from its start with the answers so far, which is cheap because it reads no rows. An answer that is a
    `LinmodError` is raised inside the computation, as the pass would have raised it.
    """
    answers: list[Any] = []
    while True:
        try:
            return computation(_Replay(source, answers))
        except _UnansweredError as stop:
            wanted = stop.wanted
        answers.append((yield wanted))


class _UnansweredError(Exception):
    """Stops a computation at the pass that it is waiting for."""

    def __init__(self, wanted: Pass) -> None:
        self.wanted = wanted


class _Replay(Source):
    """Stands in for `source`, and answers each pass from a record."""

    def __init__(self, source: Source, answers: Iterable[Any]) -> None:
        self._source, self._answers = source, list(answers)
        self.kinds, self.rows = source.kinds, source.rows

    def reduce(self, function: Callable[[Batch], T], merge: Callable[[T, T], T]) -> T:
        if not self._answers:
            raise _UnansweredError(Pass(function, merge))
        answer: T | LinmodError = self._answers.pop(0)
        if isinstance(answer, LinmodError):
            raise answer
        return answer

    def map(self, function: Callable[[Batch], T]) -> Iterator[T]:
        results: list[T] = self.reduce(lambda batch: [function(batch)], operator.add)
        return iter(results)

    def sample(self) -> Batch:
        return self._source.sample()
