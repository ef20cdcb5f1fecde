"""The two or three sentences that lead an explanation."""

from __future__ import annotations

import itertools
import math
from collections.abc import Iterator, Mapping

from linmod.explain.anatomy import Predictor, name_of
from linmod.explain.interactions import name_of_effect
from linmod.explain.reader import Reader, Reading
from linmod.explain.units import either
from linmod.inference.summary import goodness
from linmod.printing.phrases import listed

_FEW_LEVELS = 5
_LONG = 50  # words, after which a finding leaves no room for a second


def findings(reader: Reader, readings: Mapping[Predictor, Reading]) -> Iterator[str]:
    """The clearest findings in full, and then the rest by name."""
    if not readings:
        found = reader.coefficients[0] if reader.fit.terms.intercept and reader.has_means else None
        mean = found and f"The {reader.scale.noun} is {reader.scale.value(found.interval)}."
        yield mean or "There are no predictors to read."
        return
    stated = {each: reading for each, reading in readings.items() if reading.finding}
    clear = [each for each in stated if reader.is_clear(stated[each].p_value)]
    clear.sort(key=lambda each: (_has_many_levels(each), stated[each].p_value))
    unclear = [each for each in stated if stated[each].p_value >= reader.alpha]
    untested = [each for each in stated if math.isnan(stated[each].p_value)]

    leading = _leading(reader, {each: stated[each] for each in clear or untested})
    for position, predictor in enumerate(leading):
        varied = (predictor, *reader.modifiers(predictor))
        fixed = [each for each in reader.predictors if each not in varied and not reader.lies_within(each, predictor)]
        others = [*(each.subject for each in fixed), *reader.absorbed]
        held = "" if not others else "adjusted likewise, " if position else f"with {_held(others)} held fixed, "
        _, finding, _, preface = stated[predictor]
        is_news = preface and predictor not in reader.modifiers(leading[0])
        yield _sentence(held + (f"{preface}: {finding}" if is_news else finding))
    if unclear and not leading:
        yield from _nothing_clear(reader, [(each, stated[each]) for each in unclear])
        unclear = []
    if inseparable := [each.subject for each in readings if each not in stated]:
        yield f"The data cannot separate {listed(inseparable)} from other terms."

    yield from _the_rest(reader, leading, clear, unclear)
    overall = goodness(reader.fit)[2]
    if clear and len(readings) > 1 and overall and overall.p_value >= reader.alpha:
        yield f"But the predictors together show no clear association{reader.p(overall.p_value)}: this may be chance."
    if untested and not clear and not reader.perfect:
        yield "With these standard errors, that cannot be tested."


def _the_rest(
    reader: Reader, leading: list[Predictor], clear: list[Predictor], unclear: list[Predictor]
) -> Iterator[str]:
    """A sentence that names what the `leading` findings leave out, if anything."""
    told = {each for predictor in leading for each in (predictor, *reader.modifiers(predictor))}
    clauses = []
    also = [each.subject for each in clear if each not in told]
    crossed = [each for each in reader.effects if len(each) > 1 and not {*each} <= told and reader.is_pure(each)]
    supported = [name_of_effect(each) for each in crossed if reader.is_clear(reader.test(each).p_value)]
    found = [f"an association with {listed(also)}"] if also else []
    found += [f"the interaction{'s' if len(supported) > 1 else ''} {listed(supported)}"] if supported else []
    if found:
        clauses.append(f"there is also evidence of {', and of '.join(found)}")
    doubts = [f"an association with {either([each.subject for each in unclear])}"] if unclear else []
    if reader.unsupported:
        several = len(reader.unsupported) > 1
        names = either([name_of_effect(each) for each in sorted(reader.unsupported, key=len)])
        doubts.append(f"the interaction{'s' if several else ''} {names}")
    if doubts:
        given = "given the other predictors, " if unclear and clear else ""
        clauses.append(f"{given}there is no clear evidence of {', nor of '.join(doubts)}")
    if clauses:
        yield _sentence("; ".join(clauses))


def _has_many_levels(predictor: Predictor) -> bool:
    """Such a factor is most often of blocks or subjects, which are in the model only to be adjusted for."""
    return predictor.coding is not None and len(predictor.coding.levels) > _FEW_LEVELS


def _leading(reader: Reader, ranked: Mapping[Predictor, Reading]) -> list[Predictor]:
    """The first, and one more if there is room and it would not retell the first's slopes from the other side."""
    if not ranked:
        return []
    first, *rest = ranked
    if len(ranked[first].finding.split()) > _LONG:
        return [first]
    adds_to_first = (
        each for each in rest if each not in reader.modifiers(first) or (first.coding and ranked[each].bullet.details)
    )
    return [first, *itertools.islice(adds_to_first, 1)]


def _nothing_clear(reader: Reader, readings: list[tuple[Predictor, Reading]]) -> Iterator[str]:
    response, names = name_of(reader.fit.terms.response), either([each.subject for each, _ in readings])
    overall = goodness(reader.fit)[2]
    if len(reader.predictors) > 1 and reader.has_constant and overall and reader.is_clear(overall.p_value):
        yield f"Together the predictors are clearly associated with {response}{reader.p(overall.p_value)}."
        yield f"But the data cannot say which matters: given the others, there is no clear evidence for {names}."
        return
    p_value = reader.p(readings[0][1].p_value) if len(readings) == 1 else ""
    held = f"with {_held(list(reader.absorbed))} held fixed, " if reader.absorbed else ""
    yield _sentence(f"{held}there is no clear evidence that {response} is associated with {names}{p_value}")
    yield "That does not show that there is no association: one could have gone undetected."


def _held(others: list[str]) -> str:
    return listed(others) if len(others) <= 3 else "the other predictors"


def _sentence(clause: str) -> str:
    return f"{clause[0].upper()}{clause[1:]}."
