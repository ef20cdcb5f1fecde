"""Readings of factors, by their levels' means and differences. Neither depends on the contrasts."""

from __future__ import annotations

import math
from collections.abc import Iterator, Sequence
from typing import NamedTuple

import numpy as np

from linmod.design.contrasts import Coding
from linmod.design.predictor_values import Points
from linmod.explain.anatomy import Predictor
from linmod.explain.changes import MOST_IN_A_FINDING, Step, read_change, read_changes
from linmod.explain.document import Bullet
from linmod.explain.evidence import Estimate, Estimator, FTest, least
from linmod.explain.interactions import dependence, preface, strongest, unread
from linmod.explain.reader import INSEPARABLE, MOST_DETAILS, Reader, Reading
from linmod.explain.settings import Setting, settings_of
from linmod.fitting.linear_functions import LinearFunctions
from linmod.printing.phrases import listed

_MOST_LEVELS = MOST_DETAILS + 1
_MOST_MEANS = 60
_MOST_LEVELS_COMPARED = 1000  # beyond which a test built from the levels' differences would take longer than the fit


class _Slice(NamedTuple):
    """The fitted value at each level that exists in one setting of the other predictors."""

    name: str
    setting: Setting
    labels: list[str]
    functions: LinearFunctions
    are_means: bool  # if not, only their differences mean anything

    @property
    def differences(self) -> LinearFunctions:
        return self.functions[1:] - self.functions[:1]


def read_factor(reader: Reader, factor: Predictor, coding: Coding) -> Reading:
    if (test := _own_test(reader, factor)) and test.df < len(reader.columns(reader.effects[factor,])):
        return _read_entangled(reader, factor, test)
    if len(coding.levels) > _MOST_LEVELS and not reader.partners(factor):
        return _read_extremes(reader, factor, coding)
    slices = list(_slices(reader, factor, coding))
    if not slices and not reader.partners(factor):  # so the differences are the same wherever the others are held
        slices = [_Slice(factor.name, Setting((), {}), list(coding.levels), _at_origin(reader, factor, coding), False)]
    if not slices:
        return unread(reader, factor)
    if len(coding.levels) == 2:
        return _read_two_levels(reader, factor, slices)
    if reader.modifiers(factor):
        return _read_simple_effects(reader, factor, slices)
    return _read_main_effect(reader, factor, slices[0])


def _slices(reader: Reader, factor: Predictor, coding: Coding) -> Iterator[_Slice]:
    size, modifiers = len(coding.levels), reader.modifiers(factor)
    if (levels := reader.levels(factor)) is None:
        return
    for setting in settings_of(reader, factor, modifiers, _MOST_MEANS // size if modifiers else 1) or ():
        margins = reader.margins(levels.column, setting.at | {levels.column: list(levels.values)})
        if margins and (means := reader.functions(margins)):
            labels = [levels.labels[position] for position in margins.grid.positions[levels.column]]
            if len(labels) == len(set(labels)) > 1:
                yield _Slice(levels.name, setting, labels, means, reader.has_means)


def _at_origin(reader: Reader, factor: Predictor, coding: Coding) -> LinearFunctions:
    size = len(coding.levels)
    return reader.fit.functions_at(Points(size, {}, {factor.index: np.arange(size)}))


def _means(estimator: Estimator, part: _Slice) -> dict[str, Estimate]:
    """Those that the data determines."""
    found = estimator.estimates(part.functions) if part.are_means else ()
    return {label: mean for label, mean in zip(part.labels, found, strict=False) if mean}


def _amounts(reader: Reader, means: dict[str, Estimate]) -> dict[str, str]:
    return dict(zip(means, reader.scale.amounts([each.interval.estimate for each in means.values()]), strict=True))


def _read_two_levels(reader: Reader, factor: Predictor, slices: Sequence[_Slice]) -> Reading:
    (first, second), estimator = slices[0].labels, Estimator(reader, factor)
    step = Step(f"where {slices[0].name} is {second} rather than {first}")
    if reader.modifiers(factor):
        return read_changes(reader, factor, step, [(each.setting, each.differences) for each in slices])
    if (found := estimator.estimates(slices[0].differences)[0]) is None:
        return Reading(Bullet(factor.name, INSEPARABLE))
    means, remark = _means(estimator, slices[0]), ""
    if len(means) == 2:
        earlier, later = _amounts(reader, means).values()
        remark = f" That is {later} against {earlier}{_adjusted(reader)}."
    return read_change(reader, factor, step, found, remark)


def _adjusted(reader: Reader) -> str:
    return ", adjusted for the other predictors" if len(reader.predictors) > 1 else ""


def _own_test(reader: Reader, factor: Predictor) -> FTest | None:
    """None unless the factor has a term of its own that is about its differences alone."""
    return reader.test((factor,)) if (factor,) in reader.effects and factor != reader.stand_in else None


def _read_main_effect(reader: Reader, factor: Predictor, part: _Slice) -> Reading:
    estimator, scale = Estimator(reader, factor), reader.scale
    test = _own_test(reader, factor) or estimator.test(part.differences)
    differences, means = estimator.estimates(part.differences), _means(estimator, part)
    if not all(differences) and not reader.is_readable(reader.terms_with(factor)):
        return _read_entangled(reader, factor, test)
    text = f"it has {len(part.labels):,} levels.{reader.decision(test, 'that they differ')}"
    finding = f"the {scale.noun} differs with {part.name}{reader.p(test.p_value)}"
    if len(means) == len(part.labels):
        finding += f": it {_pattern(reader, factor, part, means)}"
    if len(part.labels) > _MOST_LEVELS:
        return Reading(Bullet(factor.name, f"{text} emmeans() gives every level."), finding, test.p_value)

    baseline, details = part.labels[0], []
    by_means = len(means) == len(part.labels)
    for label, difference in zip(part.labels, [None, *differences], strict=True):
        parts = [scale.value(means[label].interval)] if by_means else []
        if difference and not (by_means and _is_ordered(factor)):
            parts.append(f"{scale.change(difference.interval)} than where it is {baseline}")
        if parts:
            details.append(f"where {part.name} is {label}: {', which is '.join(parts)}.")
    text += f" The {scale.noun}{_adjusted(reader) and _adjusted(reader) + ','} is:"
    return Reading(Bullet(factor.name, text, tuple(details)), finding, test.p_value)


def _is_ordered(factor: Predictor) -> bool:
    return factor.coding is not None and factor.coding.contrast == "poly"


def _pattern(reader: Reader, factor: Predictor, part: _Slice, means: dict[str, Estimate]) -> str:
    """From the lowest mean to the highest, or from first to last if they keep rising or falling along an order."""
    values = {label: mean.interval.estimate for label, mean in means.items()}
    steps, ends, verb = np.diff(list(values.values())), sorted(values, key=values.__getitem__), "ranges"
    if _is_ordered(factor) and ((steps > 0).all() or (steps < 0).all()):
        ends, verb = list(values), "rises" if steps[0] > 0 else "falls"
    start, end = (_amounts(reader, means)[label] for label in (ends[0], ends[-1]))
    return f"{verb} from {start} ({part.name} = {ends[0]}) to {end} ({part.name} = {ends[-1]})"


def _read_entangled(reader: Reader, factor: Predictor, test: FTest) -> Reading:
    """A factor that shares some of its differences with other terms, as one that is nested in another does."""
    if not test.df:
        return Reading(Bullet(factor.name, INSEPARABLE))
    beyond = "in ways that the other terms cannot account for"
    text = "the data cannot separate some of its differences from other terms."
    text += reader.decision(test, f"that its levels differ {beyond}")
    finding = f"the {reader.scale.noun} differs with {factor.name} {beyond}{reader.p(test.p_value)}"
    return Reading(Bullet(factor.name, text), finding, test.p_value)


def _read_simple_effects(reader: Reader, factor: Predictor, slices: Sequence[_Slice]) -> Reading:
    estimator, scale, details, briefs, p_values = Estimator(reader, factor), reader.scale, [], [], []
    for part in slices:
        means, where = _means(estimator, part), part.setting.where
        differences = dict(zip(part.labels[1:], estimator.estimates(part.differences), strict=True))
        if len(means) > 1:
            known = part.functions[np.array([label in means for label in part.labels])]
            test = estimator.test(known[1:] - known[:1])
            values = [f"{amount} ({part.name} = {label})" for label, amount in _amounts(reader, means).items()]
            brief = f"{_pattern(reader, factor, part, means)} {where}"
        else:
            test, brief = estimator.test(part.differences), f"differs with {part.name} {where}"
            values = [
                f"{scale.size(each.interval.estimate)} ({part.name} = {label} against {part.labels[0]})"
                for label, each in differences.items()
                if each
            ]
        if values:
            details.append(f"{where}: {listed(values, _MOST_MEANS)}.{reader.decision(test, 'that they differ')}")
            briefs.append(f"does not clearly differ {where}" if test.p_value >= reader.alpha else brief)
            p_values.append(test.p_value)
    if not details:
        return unread(reader, factor)
    depends = dependence(reader, factor)
    bullet = Bullet(factor.name, f"{depends}. The {scale.noun} is:", tuple(details))
    p_value = strongest(reader, factor, least(p_values))
    if len(briefs) > MOST_IN_A_FINDING:
        return Reading(bullet, depends, p_value)
    return Reading(bullet, f"the {scale.noun} {listed(briefs)}", p_value, preface(reader, factor))


def _read_extremes(reader: Reader, factor: Predictor, coding: Coding) -> Reading:
    """For more levels than anyone would read through. The coefficients tell enough, and need no grid of means."""
    terms, size = reader.effects[factor,], len(coding.levels)
    test = _own_test(reader, factor) or FTest(math.nan, size - 1, math.nan)
    if factor == reader.stand_in and size <= _MOST_LEVELS_COMPARED:
        levels = _at_origin(reader, factor, coding)
        test = Estimator(reader, factor).test(levels[1:] - levels[:1])
    if not reader.is_readable(terms):
        return _read_entangled(reader, factor, test)
    effects = reader.values[reader.columns(terms)]
    effects = coding.matrix @ effects if reader.coded[terms[0]][0] else effects
    low, high = (coding.levels[each] for each in (effects.argmin(), effects.argmax()))
    gap = f"{reader.scale.size(float(np.ptp(effects)))} where {factor.name} is {high} than where it is {low}"
    text = f"it has {size:,} levels.{reader.decision(test, 'that they differ')}"
    text += f" At the extremes, which chance widens, the {reader.scale.noun} is {gap}. emmeans() gives every level."
    finding = f"the {reader.scale.noun} differs among the {size:,} levels of {factor.name}{reader.p(test.p_value)}"
    return Reading(Bullet(factor.name, text), finding, test.p_value)
