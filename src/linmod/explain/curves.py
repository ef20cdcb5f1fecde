"""Readings of a curve, by where it rises, falls and turns."""

from __future__ import annotations

import itertools
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from linmod.explain.anatomy import Predictor
from linmod.explain.changes import MOST_IN_A_FINDING
from linmod.explain.document import Bullet
from linmod.explain.evidence import Estimate, Estimator, FTest, least
from linmod.explain.interactions import dependence, preface, strongest, unread
from linmod.explain.reader import Reader, Reading
from linmod.explain.settings import Setting, round_within, settings_of
from linmod.fitting.linear_functions import LinearFunctions
from linmod.inference.predictors.summaries import NumericSummary

_POINTS = 401
_MOST_CURVES = 6
_LEVEL = 1e-10  # a step's share of the curve's height, below which it is only rounding


class _Stretch(NamedTuple):
    """A part of a curve between two turns or ends."""

    start: float
    end: float
    change: Estimate
    direction: int  # 1 or -1, or 0 if the change is not clear


class _Curve:
    """The fitted values along a column, in one setting of the other predictors."""

    def __init__(self, reader: Reader, estimator: Estimator, column: NumericSummary, setting: Setting) -> None:
        self.reader, self.estimator, self.column, self.setting = reader, estimator, column, setting
        assert setting.span
        self.points = np.unique(np.linspace(*setting.span, _POINTS))
        self.along = self._at(self.points.tolist())
        self.stretches = self._stretches() if self.along else []

    def _at(self, values: Sequence[float]) -> LinearFunctions | None:
        margins = self.reader.margins(self.column.name, self.setting.at | {self.column.name: list(values)})
        return self.reader.functions(margins)

    def _turns(self) -> list[float]:
        """Each is the vertex of the parabola through the three nearest points."""
        assert self.along
        heights, points = self.estimator.values(self.along - self.along[:1]), self.points
        steps = np.diff(heights)
        moving = np.flatnonzero(np.abs(steps) > _LEVEL * np.ptp(heights))
        turns = moving[1:][np.diff(np.sign(steps[moving])) != 0]
        before, after = steps[turns - 1], steps[turns]
        vertices = points[turns] + (points[1] - points[0]) * (before + after) / (2 * (before - after))
        return [round_within(self.column, each, points[0], points[-1], 3) for each in vertices.tolist()]

    def _stretches(self) -> list[_Stretch]:
        """Turns that may be only noise are dropped, and the stretches on each side of them joined."""
        stops = sorted({float(self.points[0]), *self._turns(), float(self.points[-1])})
        while functions := self._at(stops):
            changes = self.estimator.estimates(functions[1:] - functions[:-1])
            stretches = [
                _Stretch(*ends, change, 0 if change.p_value >= self.reader.alpha else _sign(change))
                for ends, change in zip(itertools.pairwise(stops), changes, strict=True)
                if change
            ]
            if len(stretches) < len(changes):
                break
            if not (needless := _needless_stops([each.direction for each in stretches])):
                return stretches
            stops = [stop for position, stop in enumerate(stops) if position not in needless]
        return []

    def shape(self) -> str:
        """Such as `rises until x is about 4.2, then falls`."""
        clauses: list[str] = []
        for stretch in self.stretches:
            clause = ("shows no clear change", "rises", "falls")[stretch.direction]
            if stretch is not self.stretches[-1]:
                clause += f" until {'about' if clauses else self.column.name + ' is about'} {self._spelt(stretch.end)}"
            elif not clauses:
                clause += f" as {self.column.name} goes from {self._spelt(stretch.start)} to {self._spelt(stretch.end)}"
            clauses.append(clause)
        return ", then ".join(clauses)

    def details(self) -> list[str]:
        where, scale, lines = self.setting.where and f"{self.setting.where}, ", self.reader.scale, []
        for stretch, following in itertools.zip_longest(self.stretches, self.stretches[1:]):
            turn = "" if not following else " (a peak)" if _sign(stretch.change) > 0 else " (a trough)"
            turn = turn if following and stretch.direction * following.direction < 0 else ""
            ends = f"from {self._spelt(stretch.start)} to {self._spelt(stretch.end)}{turn}"
            unclear = "" if stretch.direction else ", which is no clear change"
            lines.append(f"{where}as {self.column.name} goes {ends}: {scale.change(stretch.change.interval)}{unclear}.")
        return lines

    def test_of_change(self) -> FTest:
        assert self.along
        return self.estimator.test(self.along[1::4] - self.along[:1])

    def test_of_curvature(self) -> FTest:
        """Of the departures from the chord between its ends."""
        assert self.along
        shares = ((self.points - self.points[0]) / np.ptp(self.points))[1:-1:4, None]
        rises = self.along - self.along[:1]
        return self.estimator.test(rises[1:-1:4] - shares @ rises[-1:])

    def _spelt(self, value: float) -> str:
        return self.column.spell(value, 6)


def _sign(change: Estimate) -> int:
    return int(np.sign(change.interval.estimate))


def _needless_stops(directions: Sequence[int]) -> set[int]:
    """Those between stretches that go the same way, or else the two ends of an unclear one between such."""
    if alike := {stop for stop in range(1, len(directions)) if directions[stop - 1] == directions[stop]}:
        return alike
    inner = range(1, len(directions) - 1)
    return {stop for i in inner if not directions[i] and directions[i - 1] == directions[i + 1] for stop in (i, i + 1)}


def read_curve(reader: Reader, predictor: Predictor) -> Reading:
    """Several columns that cannot change one at a time."""
    column, modifiers, estimator = reader.column(predictor), reader.modifiers(predictor), Estimator(reader, predictor)
    settings = settings_of(reader, predictor, modifiers, _MOST_CURVES) if column else None
    curves = [_Curve(reader, estimator, column, each) for each in settings or () if column and each.span]
    if not (curves := [curve for curve in curves if curve.stretches]):
        return unread(reader, predictor)
    noun, name = reader.scale.noun, curves[0].column.name
    details = tuple(line for curve in curves for line in curve.details())
    if modifiers:
        depends = dependence(reader, predictor)
        bullet = Bullet(predictor.name, f"{depends}. Along each curve, the {noun} is:", details)
        p_value = strongest(reader, predictor, least(curve.test_of_change().p_value for curve in curves))
        if len(curves) > MOST_IN_A_FINDING:
            return Reading(bullet, depends, p_value)
        shapes = "; ".join(f"{curve.setting.where}, the {noun} {curve.shape()}" for curve in curves)
        return Reading(bullet, shapes, p_value, preface(reader, predictor))

    (curve,) = curves
    test, curvature = reader.test((predictor,)), curve.test_of_curvature()
    claim = f"of an association with {name}" if reader.has_constant else "that its coefficients are not all 0"
    text = f"a curve in {name}, whose coefficients are read together.{reader.decision(test, claim)}"
    can_be_straight = curvature.df == test.df - 1
    if can_be_straight:
        text += reader.decision(curvature, "of curvature")
    finding = f"the {noun} {curve.shape()}"
    if not any(stretch.direction for stretch in curve.stretches):
        finding = f"the {noun} varies with {name}"
    elif len(curve.stretches) == 1 and can_be_straight and reader.is_clear(curvature.p_value):
        finding += ", though not at a steady rate"
    bullet = Bullet(predictor.name, f"{text} Along it, the {noun} is:", details)
    return Reading(bullet, finding + reader.p(test.p_value, " for the whole curve"), test.p_value)
