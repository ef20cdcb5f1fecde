"""Readings of a predictor that one number sums up: a slope, or the difference between two levels."""

from __future__ import annotations

import math
from collections.abc import Sequence
from typing import NamedTuple

from linmod.explain.anatomy import Predictor
from linmod.explain.document import Bullet
from linmod.explain.evidence import Estimate, Estimator, least
from linmod.explain.interactions import dependence, preface, strongest, unread
from linmod.explain.reader import MOST_DETAILS, Reader, Reading
from linmod.explain.settings import Setting
from linmod.fitting.linear_functions import LinearFunctions
from linmod.printing.phrases import listed

MOST_IN_A_FINDING = 4


class Step(NamedTuple):
    """A change in a predictor."""

    words: str
    size: float = 1.0  # in the units that its effect is per
    reach: float = 1.0  # the predictor's range in those units


def read_change(reader: Reader, predictor: Predictor, step: Step, found: Estimate, remark: str = "") -> Reading:
    """A main effect."""
    change = f"the {reader.scale.noun} is {reader.scale.change(found.interval.times(step.size))}"
    p_value, claim = found.p_value, "of a difference" if predictor.coding else "of an association"
    if not reader.has_constant:  # a line through the origin has a slope even if nothing goes with the predictor
        claim = "that the slope is not 0"
    if reader.partners(predictor) and (predictor,) in reader.effects and predictor != reader.stand_in:
        test = reader.test((predictor,))
        p_value = test.p_value if test.df else p_value
    text = f"{step.words}, {change}.{remark}{reader.decision(p_value, claim)}"
    if reader.is_clear(p_value) != reader.is_clear(found.p_value) and not math.isnan(p_value + found.p_value):
        text += " The test and the interval allow for the interaction differently, and disagree: this is borderline."
    return Reading(Bullet(predictor.name, text), f"{change} {step.words}", p_value)


def read_changes(
    reader: Reader, predictor: Predictor, step: Step, effects: Sequence[tuple[Setting, LinearFunctions]]
) -> Reading:
    """The simple effects of a predictor that interacts: one function for each setting of the others."""
    estimator, scale = Estimator(reader, predictor), reader.scale
    found = [
        (setting.where, Estimate(estimate.interval.times(step.size), estimate.p_value))
        for setting, function in effects
        if (estimate := estimator.estimates(function, step.reach)[0])
    ]
    if not found:
        return unread(reader, predictor)
    depends, opening = dependence(reader, predictor), f"{step.words}, the {scale.noun} is"
    p_value = strongest(reader, predictor, least(each.p_value for _, each in found))
    ordered = sorted(found, key=lambda each: each[1].interval.estimate)
    # The largest of many would be misjudged by its own interval or test.
    ends = [f"{scale.size(each.interval.estimate)} {where}" for where, each in (ordered[0], ordered[-1])]
    brief = f"at one extreme {ends[0]}, and at the other {ends[1]}"
    if len(found) <= MOST_IN_A_FINDING:
        brief = listed([f"{_in_brief(reader, each)} {where}" for where, each in found])
    finding, before = f"{opening} {brief}", preface(reader, predictor)
    if len(found) > MOST_DETAILS:
        method = "pairs()" if predictor.coding else "slopes()"
        text = f"{depends}: {finding}. Chance widens such extremes. {method} gives them all."
        return Reading(Bullet(predictor.name, text), finding, p_value, before)

    details = [f"{where}: {scale.change(each.interval)}{_unclear(reader, each)}." for where, each in found]
    if len(found) == len(effects) == 2 and not scale.log_base:
        gap = estimator.estimates(effects[1][1] - effects[0][1], step.reach)[0]
        details += [f"the second change minus the first: {scale.signed(gap.interval.times(step.size))}."] if gap else []
    text = f"{depends}. {opening[0].upper()}{opening[1:]}:"
    return Reading(Bullet(predictor.name, text, tuple(details)), finding, p_value, before)


def _in_brief(reader: Reader, found: Estimate) -> str:
    return "not clearly different" if found.p_value >= reader.alpha else reader.scale.size(found.interval.estimate)


def _unclear(reader: Reader, found: Estimate) -> str:
    return ", which is no clear change" if found.p_value >= reader.alpha else ""
