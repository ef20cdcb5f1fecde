"""Readings of factors, and of the terms in which predictors interact."""

from __future__ import annotations

import itertools
from collections.abc import Iterator, Sequence

import numpy as np

from linmod.arrays import Floats
from linmod.design.coding import Coding
from linmod.design.design import Design
from linmod.inference.combinations import Points
from linmod.words.anatomy import Predictor, name_of
from linmod.words.numerics import INSEPARABLE, MOST_DETAILS
from linmod.words.phrases import listed
from linmod.words.reader import Estimate, Reader
from linmod.words.scales import Scale
from linmod.words.settings import ANYWHERE, Comparison, Setting, comparisons_of, settings_of, step_of
from linmod.words.text import Bullet


def level_combinations(factor: Predictor, setting: Setting, design: Design) -> Floats:
    """The prediction at each level."""
    size = len(design.structure.codings[factor.index].levels)
    return Points(size, setting.numbers, {**setting.codes, factor.index: np.arange(size)}).combinations(design)


def read_factor(reader: Reader, factor: Predictor, coding: Coding) -> Bullet:
    partners, own = reader.partners(factor), reader.effects.get((factor,), [])
    has_contrasts = bool(own) and reader.coded[own[0]][0]
    comparisons, weights = comparisons_of(coding, has_contrasts)
    settings, complete = settings_of(reader, partners, MOST_DETAILS // max(len(comparisons), 1))
    found = []
    for setting in settings if comparisons else ():
        levels = level_combinations(factor, setting, reader.fit.design)
        estimates = reader.estimates(weights @ (levels - levels[0]))
        found += [(each, setting, value) for each, value in zip(comparisons, estimates, strict=True) if value]

    text, remark = "", _describe_coding(factor, coding)
    if partners:
        names = listed([partner.name for partner in partners])
        text += f"the model lets the differences between its levels change with {names}."
        if has_contrasts and settings and _is_own(reader, factor, settings[0]):
            holds = "coefficient holds" if len(coding.suffixes) == 1 else "coefficients hold"
            text += f" Its own {holds} only where {settings[0].origin}."
        if not complete or len(found) < len(comparisons) * len(settings) or not found:
            text += f" pairs() gives them {'elsewhere' if found else 'where the data can'}."
    elif len(coding.suffixes) > 1 or not found:
        text += f"it has {len(coding.levels):,} levels." + reader.test_columns(reader.columns(own), "that they differ")
        if len(found) < len(comparisons):
            text += " The data cannot separate some of the differences from other terms."
    elif found:
        return Bullet(factor.name, _two_levels(reader, found[0][0], found[0][2]) + remark)
    else:
        return Bullet(factor.name, INSEPARABLE)

    text += remark
    if len(found) > MOST_DETAILS:
        return Bullet(factor.name, text + _extremes(reader, [each for each in found if each[1] is found[-1][1]]))
    if found and not found[0][0].is_trend:
        text += f" Differences in the {reader.scale.noun}:"
    details = (_detail(reader, reader.scale, comparison, setting, estimate) for comparison, setting, estimate in found)
    return Bullet(factor.name, text, tuple(details))


def _describe_coding(factor: Predictor, coding: Coding) -> str:
    if coding.contrast == "poly":
        order = " < ".join(coding.levels if len(coding.levels) <= 6 else (coding.levels[0], "...", coding.levels[-1]))
        return f" Its coefficients are trends across {order}, at equal steps, not differences from a baseline."
    return "" if isinstance(coding.contrast, str) else f" Its coefficients follow contrasts({factor.name!r})."


def _is_own(reader: Reader, factor: Predictor, setting: Setting) -> bool:
    """Whether the differences at this setting are the factor's own coefficients."""
    levels = level_combinations(factor, setting, reader.fit.design.unshifted())[:, :-1]
    used = np.flatnonzero((levels != levels[0]).any(axis=0) & ~reader.aliased).tolist()
    return used == reader.columns(reader.effects[factor,]).tolist() and reader.unreadable.isdisjoint(used)


def _two_levels(reader: Reader, comparison: Comparison, estimate: Estimate) -> str:
    if comparison.is_trend:
        return _detail(reader, reader.scale, comparison, ANYWHERE, estimate)
    change, decision = reader.scale.change(estimate.interval), reader.decision(estimate.p_value, comparison.claim)
    return f"for {comparison.words}, the {reader.scale.noun} is {change}.{decision}"


def _detail(reader: Reader, scale: Scale, comparison: Comparison, setting: Setting, estimate: Estimate) -> str:
    where = f", where {setting.words}" if setting.conditions else ""
    size = scale.plain(estimate.interval) if comparison.is_trend else scale.change(estimate.interval)
    if comparison.is_trend and scale.log_base:
        size += " on the log scale"
    shape = ""
    if comparison.is_trend and scale is reader.scale and (estimate.p_value < reader.alpha or reader.perfect):
        rising = estimate.interval.estimate > 0
        if "linear" in comparison.claim:
            shape = f", {'rising' if rising else 'falling'} across the levels"
        elif "quadratic" in comparison.claim:
            shape = f", with the middle {'below' if rising else 'above'} a straight line"
    return f"{comparison.words}{where}: {size}{shape}." + reader.decision(estimate.p_value, comparison.claim)


def _extremes(reader: Reader, found: Sequence[tuple[Comparison, Setting, Estimate]]) -> str:
    """Without intervals or tests, which would mislead for the largest of many."""
    if found[0][0].is_trend:
        return " tidy() lists the trends."
    ends = []
    for comparison, _, estimate in (pick(found, key=lambda each: each[2].interval.estimate) for pick in (min, max)):
        ends.append(
            f"{reader.scale.change(estimate.interval._replace(low=np.nan, high=np.nan))} for {comparison.words}"
        )
    where = f"Where {found[0][1].words}, the" if found[0][1].conditions else "The"
    return f" {where} {reader.scale.noun} runs from {ends[0]} to {ends[1]}. tidy() and emmeans() give every level."


def read_interaction(reader: Reader, members: tuple[Predictor, ...]) -> Bullet:
    terms = reader.effects[members]
    lead = " + ".join(
        ":".join(name_of(reader.fit.terms.variables[i]) for i in reader.fit.terms.terms[term].variables)
        for term in terms
    )
    further = {each for other in reader.effects if {*members} < {*other} for each in other} - {*members}
    if further:
        names = listed([each.name for each in reader.predictors if each in further])
        return Bullet(lead, f"this interaction itself depends on {names}, so it is not read or tested alone.")
    columns = reader.columns(terms)
    if not all(rest in reader.effects for rest in itertools.combinations(members, len(members) - 1)):
        text = "with no lower-order term for each of its parts, this is more than an interaction."
        return Bullet(lead, text + reader.test_columns(columns, "that it adds to the rest of the model"))
    first, *others = sorted(members, key=lambda each: each.coding is not None)
    aspect = "slope of" if first.is_line else "differences between the levels of" if first.coding else "curve in"
    text = f"lets the {aspect} {first.name} change with {others[0].name}"
    text += f", in a way that depends on {listed([each.name for each in others[1:]])}." if others[1:] else "."
    simple = len(members) == 2 and all(each.is_line or each.coding for each in members) and len(columns) <= MOST_DETAILS
    details = tuple(_interaction_details(reader, first, others[0], terms[0])) if simple else ()
    if len(columns) == len(details) == 1:
        return Bullet(lead, details[0])
    return Bullet(lead, text + reader.test_columns(columns, "of this interaction"), details)


def _interaction_details(reader: Reader, first: Predictor, second: Predictor, term: int) -> Iterator[str]:
    """A sentence for each coefficient of a two-way interaction."""
    options: dict[int, list[Comparison]] = {}
    for member, coded in zip(sorted((first, second), key=lambda each: each.index), reader.coded[term], strict=True):
        if member.coding:
            options[member.index] = comparisons_of(member.coding)[0] if coded else []
        else:
            step = step_of(reader, member)
            options[member.index] = [Comparison(step.words, multiple=1.0 if member is first else step.size)]
    if not all(options.values()) or any(each[0].is_trend for each in options.values()):
        return
    scale = Scale("", reader.scale.coverage, probability=reader.scale.probability)
    on = f", on the scale of {name_of(reader.fit.terms.response)}," if reader.scale.log_base else ""
    for column, parts in zip(reader.structure.columns_of(term), reader.parts(term), strict=True):
        if found := reader.coefficients[column]:
            one, other = (options[each.index][dict(parts)[each.index]] for each in (first, second))
            subject = f"the difference of {one.words}" if first.coding else f"the slope of {first.name}"
            change = scale.change(found.interval.times(one.multiple * other.multiple))
            text = f"{'for' if second.coding else 'with'} {other.words}, {subject}{on} is {change}."
            yield text + reader.decision(found.p_value, "of an interaction")
