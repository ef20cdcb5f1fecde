"""Readings of factors, under whatever contrasts they have."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from linmod.design.contrasts import Coding
from linmod.design.predictor_values import Points
from linmod.explain.anatomy import Predictor
from linmod.explain.document import Bullet
from linmod.explain.numerics import INSEPARABLE, MOST_DETAILS, extremes
from linmod.explain.origins import own_coefficients
from linmod.explain.reader import Estimate, Reader
from linmod.explain.settings import ANYWHERE, Comparison, Setting, comparisons_of, settings_of
from linmod.fit import Fit
from linmod.fitting.linear_functions import LinearFunctions
from linmod.printing.phrases import listed


def level_functions(factor: Predictor, setting: Setting, fit: Fit) -> LinearFunctions:
    """The prediction at each level."""
    size = len(fit.schema.codings[factor.index].levels)
    return fit.functions_at(Points(size, setting.numbers, {**setting.codes, factor.index: np.arange(size)}))


def read_factor(reader: Reader, factor: Predictor, coding: Coding) -> Bullet:
    partners, own = reader.partners(factor), reader.effects.get((factor,), [])
    has_contrasts = bool(own) and reader.coded[own[0]][0]
    if factor == reader.stand_in:  # it has no contrasts of its own, so plain differences say most
        coding = replace(coding, contrast="treatment")
    comparisons, weights = comparisons_of(coding, has_contrasts and len(coding.levels) <= MOST_DETAILS + 1)
    settings, complete = settings_of(reader, factor, partners, MOST_DETAILS // max(len(comparisons), 1))
    found = []
    for setting in settings if comparisons else ():
        levels = level_functions(factor, setting, reader.fit)
        estimates = reader.estimates(weights @ (levels - levels[:1]))
        found += [(each, setting, value) for each, value in zip(comparisons, estimates, strict=True) if value]

    remark = _describe_coding(factor, coding)
    lacking = len(found) < len(comparisons) * len(settings) and not reader.is_readable(reader.terms_with(factor))
    if partners:
        names = listed([partner.name for partner in partners])
        text = f"the model lets the differences between its levels change with {names}.{remark}"
        text += own_coefficients(reader, factor)
        if not (complete and found):
            text += f" pairs() gives the differences at any values of {names}."
    elif not found and lacking:
        return Bullet(factor.name, INSEPARABLE)
    elif found and len(coding.levels) == 2:
        return Bullet(factor.name, _two_levels(reader, found[0][0], found[0][2]) + remark)
    else:
        claim = "that they differ in ways that the other terms cannot account for" if lacking else "that they differ"
        text = f"it has {len(coding.levels):,} levels.{reader.test_columns(reader.columns(own), claim)}{remark}"
    if lacking:
        text += " Some differences cannot be estimated from this data."

    if len(found) > MOST_DETAILS:
        return Bullet(factor.name, text + _summary(reader, [each for each in found if each[1] is found[-1][1]]))
    if found and not found[0][0].is_trend:
        text += f" Differences in the {reader.scale.noun}:"
    return Bullet(factor.name, text, tuple(_detail(reader, *each) for each in found))


def _describe_coding(factor: Predictor, coding: Coding) -> str:
    if coding.contrast == "poly":
        order = " < ".join(coding.levels if len(coding.levels) <= 6 else (coding.levels[0], "...", coding.levels[-1]))
        return f" Its coefficients are trends across {order}, at equal steps, not differences from a baseline."
    return "" if isinstance(coding.contrast, str) else f" Its coefficients follow contrasts({factor.name!r})."


def _two_levels(reader: Reader, comparison: Comparison, estimate: Estimate) -> str:
    if comparison.is_trend:
        return _detail(reader, comparison, ANYWHERE, estimate)
    change, decision = reader.scale.change(estimate.interval), reader.decision(estimate.p_value, comparison.claim)
    return f"for {comparison.words}, the {reader.scale.noun} is {change}.{decision}"


def _detail(reader: Reader, comparison: Comparison, setting: Setting, estimate: Estimate) -> str:
    scale = reader.scale
    where = f", where {setting.words}" if setting.conditions else ""
    size = scale.plain(estimate.interval) if comparison.is_trend else scale.change(estimate.interval)
    if comparison.is_trend and scale.log_base:
        size += " on the log scale"
    shape = ""
    if comparison.is_trend and (estimate.p_value < reader.alpha or reader.perfect):
        rising = estimate.interval.estimate > 0
        if "linear" in comparison.claim:
            shape = f", {'rising' if rising else 'falling'} across the levels"
        elif "quadratic" in comparison.claim:
            shape = f", with the middle {'below' if rising else 'above'} a straight line"
    return f"{comparison.words}{where}: {size}{shape}." + reader.decision(estimate.p_value, comparison.claim)


def _summary(reader: Reader, found: Sequence[tuple[Comparison, Setting, Estimate]]) -> str:
    """For more levels than anyone would read through."""
    if found[0][0].is_trend:
        return " tidy() lists the trends."
    ends = extremes(reader.scale, [(comparison.words, estimate.interval) for comparison, _, estimate in found])
    opening = f"Where {found[0][1].words}, differences" if found[0][1].conditions else "Differences"
    return f" {opening} in the {reader.scale.noun} run {ends}. emmeans() gives every level."
