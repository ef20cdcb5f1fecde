"""Many fits served by the same scans of the data.

The engine is written for one fit, and `replayed` makes each of its stages a plan. The plans advance in step: one scan
divides each batch among the models, and answers the pass that each is waiting for.
"""

from __future__ import annotations

from collections.abc import Callable, Iterable, Mapping
from functools import partial
from typing import Any, NamedTuple, TypeAlias, TypeVar

from linmod.basis.working_basis import Basis
from linmod.data import Batch, Dataset, Source
from linmod.data.passes import Pass, Plan, in_step, replayed, run
from linmod.design.specification import Specification
from linmod.errors import LinmodError
from linmod.fit import Fit, estimate_model
from linmod.options import Options

K = TypeVar("K")

_MOST_ROWS_IN_SHIFT = 2**22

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
            result = estimate_model(Basis.learn(self.specification, self.source), self.source)
            return Fit.of(result, self.options, self.dataset, self.source)
        except LinmodError as error:
            return error

    def plan(self) -> Plan[Outcome]:
        """`fit_alone` as a plan. Each stage is replayed by itself, so that a finished stage is not computed again."""
        try:
            basis = yield from replayed(partial(Basis.learn, self.specification), self.source)
            result = yield from replayed(partial(estimate_model, basis), self.source)
            fit = yield from replayed(partial(Fit.of, result, self.options, self.dataset), self.source)
        except LinmodError as error:
            return error
        fit.source = self.source  # in place of the stand-in that `replayed` gave it
        return fit


def fit_together(members: Mapping[K, Member], source: Source, divide: Divide[K]) -> dict[K, Outcome]:
    """Fit every member, in about as many scans of `source` as the most demanding of them would take alone."""
    if any(member.specification.absorbed for member in members.values()):
        return _fit_in_shifts(members, source, divide)
    return _fit_in_step(members, source, divide)


def _fit_in_shifts(members: Mapping[K, Member], source: Source, divide: Divide[K]) -> dict[K, Outcome]:
    """A replayed pass with absorbed effects holds its rows' values, so only small fits share a scan."""
    outcomes: dict[K, Outcome] = {}
    shifts: list[dict[K, Member]] = []
    room = 0
    for key, member in members.items():
        if (rows := member.source.rows) is None or rows > _MOST_ROWS_IN_SHIFT // 2:
            outcomes[key] = member.fit_alone()
            continue
        if rows > room or not shifts:
            shifts.append({})
            room = _MOST_ROWS_IN_SHIFT
        shifts[-1][key], room = member, room - rows
    for shift in shifts:
        outcomes |= _fit_in_step(shift, source, divide)
    return outcomes


def _fit_in_step(members: Mapping[K, Member], source: Source, divide: Divide[K]) -> dict[K, Outcome]:
    plans = {key: member.plan() for key, member in members.items()}
    return run(in_step(plans, partial(_on_shares, divide)), source)


def _on_shares(divide: Divide[K], wanted: Mapping[K, Pass]) -> Pass:
    """One pass that takes each model's pass over that model's share of the batch."""
    return Pass(partial(_apply_each, divide, wanted), partial(_merge_each, wanted))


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
        return error.with_traceback(None)  # the traceback would keep the batch alive
