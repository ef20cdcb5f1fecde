"""Many fits served by the same scans of the data.

The engine is written for one fit, which asks its source for a pass whenever it needs one. Here each fit gets a
stand-in that stops it at the first pass that has no answer yet. One scan answers all the stopped fits, and each is
then run again from the start of its step, with the answers so far. That costs little, for it reads no rows.
"""

from __future__ import annotations

import operator
from collections.abc import Callable, Iterable, Iterator, Mapping
from functools import partial
from typing import Any, Generic, NamedTuple, TypeAlias, TypeVar

from linmod.basis.working_basis import Basis
from linmod.data import Batch, Dataset, Source
from linmod.data.passes import Pass
from linmod.design.specification import Specification
from linmod.errors import LinmodError
from linmod.fit import Fit
from linmod.fitting.estimation import estimate
from linmod.options import Options

K = TypeVar("K")
T = TypeVar("T")

Divide: TypeAlias = Callable[[Batch], Iterable[tuple[K, Batch]]]  # gives each model its share of a batch
Outcome: TypeAlias = Fit | LinmodError


class Member(NamedTuple):
    """One of the models to fit. `source` has its rows alone, so a pass over it may cost a scan of all the data."""

    specification: Specification
    options: Options
    dataset: Dataset
    source: Source

    def fit_alone(self) -> Outcome:
        try:
            result = estimate(Basis.learn(self.specification, self.source), self.source)
            return Fit.of(result, self.options, self.dataset, self.source)
        except LinmodError as error:
            return error


def fit_together(members: Mapping[K, Member], source: Source, divide: Divide[K]) -> dict[K, Outcome]:
    """Fit every member, in about as many scans of `source` as the most demanding of them would take alone."""
    scans = _SharedScans(members, source, divide)
    designs = scans.run({key: partial(Basis.learn, member.specification) for key, member in members.items()})
    estimates = scans.run({key: partial(estimate, basis) for key, basis in designs.items()})
    fits = scans.run(
        {key: partial(Fit.of, found, members[key].options, members[key].dataset) for key, found in estimates.items()}
    )
    for key, fit in fits.items():
        fit.source = members[key].source
    return {key: fits.get(key) or scans.failures[key] for key in members}


class _SharedScans(Generic[K]):
    def __init__(self, members: Mapping[K, Member], source: Source, divide: Divide[K]) -> None:
        self._members, self._source, self._divide = members, source, divide
        self.failures: dict[K, LinmodError] = {}

    def run(self, steps: Mapping[K, Callable[[Source], T]]) -> dict[K, T]:
        """The results of those steps that succeed."""
        results: dict[K, T] = {}
        answers: dict[K, list[Any]] = {key: [] for key in steps}
        while True:
            wanted: dict[K, Pass] = {}
            for key, known in answers.items():
                try:
                    results[key] = steps[key](_StandIn(self._members[key].source, known))
                except _Unanswered as stop:
                    wanted[key] = stop.args[0]
                except LinmodError as error:
                    self.failures[key] = error
            if not wanted:
                return results
            found = self._source.reduce(partial(_apply_each, self._divide, wanted), partial(_merge_each, wanted))
            answers = {key: [*answers[key], found[key]] for key in wanted}


class _Unanswered(Exception):
    """Carries the pass that a fit is waiting for."""


class _StandIn(Source):
    def __init__(self, source: Source, answers: Iterable[Any]) -> None:
        self._source, self._answers = source, list(answers)
        self.kinds, self.rows = source.kinds, source.rows

    def reduce(self, function: Callable[[Batch], T], merge: Callable[[T, T], T]) -> T:
        if not self._answers:
            raise _Unanswered(Pass(function, merge))
        answer: T | LinmodError = self._answers.pop(0)
        if isinstance(answer, LinmodError):
            raise answer
        return answer

    def map(self, function: Callable[[Batch], T]) -> Iterator[T]:
        results: list[T] = self.reduce(lambda batch: [function(batch)], operator.add)
        return iter(results)

    def sample(self) -> Batch:
        return self._source.sample()


def _apply_each(divide: Divide[K], wanted: Mapping[K, Pass], batch: Batch) -> dict[K, Any]:
    return {key: _attempt(wanted[key].function, share) for key, share in divide(batch) if key in wanted}


def _merge_each(wanted: Mapping[K, Pass], left: dict[K, Any], right: dict[K, Any]) -> dict[K, Any]:
    both = {key: _attempt(wanted[key].merge, left[key], result) for key, result in right.items() if key in left}
    return left | right | both


def _attempt(function: Callable[..., Any], *arguments: Any) -> Any:
    """One model's error becomes its result, so that the scan goes on for the others."""
    for argument in arguments:
        if isinstance(argument, LinmodError):
            return argument
    try:
        return function(*arguments)
    except LinmodError as error:
        return error.with_traceback(None)  # whose frames would keep the batch alive
