"""The words for interactions: their tests, and how they bear on the reading of each predictor."""

from __future__ import annotations

import itertools
import math

from linmod.explain.anatomy import Effect, Predictor
from linmod.explain.document import Bullet
from linmod.explain.reader import INSEPARABLE, Reader, Reading
from linmod.printing.phrases import listed


def name_of_effect(effect: Effect) -> str:
    return ":".join(each.subject for each in effect)


def read_interaction(reader: Reader, effect: Effect) -> Bullet:
    lead, test = name_of_effect(effect), reader.test(effect)
    first, second, *others = (each.subject for each in sorted(effect, key=lambda each: each.coding is not None))
    if not reader.is_pure(effect):
        margins = itertools.combinations(effect, len(effect) - 1)
        absent = " or ".join(name_of_effect(rest) for rest in margins if rest not in reader.effects)
        text = f"the model has no separate term for {absent}, so this is not a pure interaction."
        return Bullet(lead, text + reader.decision(test, "that it adds to the rest of the model"))
    claim = f"that the association with {first} depends on {second}"
    if others:
        claim = f"that the interaction of {first} and {second} depends on {listed(others)}"
    if not (decision := reader.decision(test, claim).strip()):
        return Bullet(lead, "there is no test of this interaction, so each part is read at values of the others.")
    if not reader.is_clear(test.p_value) and effect not in reader.unsupported:
        decision += " It is still allowed for, as part of a larger interaction."
    return Bullet(lead, decision[0].lower() + decision[1:])


def _supported(reader: Reader, predictor: Predictor) -> list[float]:
    """The p-values of its interactions that the data supports."""
    tests = (reader.test(effect) for effect in reader.interactions(predictor) if reader.is_pure(effect))
    return [test.p_value for test in tests if reader.is_clear(test.p_value)]


def dependence(reader: Reader, predictor: Predictor) -> str:
    """A clause on why a predictor is read at several values of others."""
    names = listed([each.subject for each in reader.modifiers(predictor)])
    if not (p_values := _supported(reader, predictor)):
        return f"the model lets the association with {predictor.subject} change with {names}"
    p_value = reader.p(p_values[0]) if len(reader.interactions(predictor)) == 1 else ""
    return f"the association with {predictor.subject} depends on {names}{p_value}"


def preface(reader: Reader, predictor: Predictor) -> str:
    """`dependence`, if that is a finding and not just how the formula was written."""
    return dependence(reader, predictor) if _supported(reader, predictor) else ""


def strongest(reader: Reader, predictor: Predictor, simple: float) -> float:
    """The p-value by which a predictor that interacts is ranked, given that of its `simple` effects."""
    return min((each for each in (simple, *_supported(reader, predictor)) if not math.isnan(each)), default=math.nan)


def unread(reader: Reader, predictor: Predictor) -> Reading:
    """Just the tests, for a predictor whose effect cannot be put as a few numbers within the data."""
    has_own = (predictor,) in reader.effects and predictor != reader.stand_in
    if modifiers := reader.modifiers(predictor):
        depends = dependence(reader, predictor)
        names = listed([each.subject for each in modifiers])
        method = "pairs()" if predictor.coding else "slopes()"
        remedy = f"{method} gives it at chosen values of {names}" if reader.has_grid else "fit the model again for one"
        text = f"{depends}. It has no short reading here: {remedy}."
        return Reading(Bullet(predictor.name, text), depends, strongest(reader, predictor, math.nan))
    if not has_own or not (test := reader.test((predictor,))).df:
        return Reading(Bullet(predictor.name, INSEPARABLE))
    claim = f"of an association with {predictor.subject}"
    decision = reader.decision(test, claim if reader.has_constant else "that they are not all 0")
    text = f"its coefficients act together with others, so they are not read singly.{decision}"
    finding = f"the {reader.scale.noun} varies with {predictor.subject}{reader.p(test.p_value)}"
    return Reading(Bullet(predictor.name, text), finding, test.p_value)
