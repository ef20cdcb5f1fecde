"""Readings of a numeric predictor that enters the model as a straight line."""

from __future__ import annotations

import math

from linmod.data.labels import SECONDS_PER_DAY
from linmod.design.predictor_values import Points
from linmod.design.variables import Numeric
from linmod.explain.anatomy import Predictor, name_of
from linmod.explain.changes import Step, read_change, read_changes
from linmod.explain.document import Bullet
from linmod.explain.evidence import Estimator
from linmod.explain.interactions import unread
from linmod.explain.reader import INSEPARABLE, Reader, Reading
from linmod.explain.settings import Setting, settings_of
from linmod.explain.units import Logarithm, logarithm, standardised, unwrapped
from linmod.fitting.linear_functions import LinearFunctions
from linmod.formula import Call, Name
from linmod.inference.emmeans.margins import Direction
from linmod.printing.phrases import figure

_MOST_SLOPES = 300
_WIDE_RANGE = 2000  # beyond which a single unit is too small a step to mean much
_MULTIPLES = {2: "doubling of", 10: "tenfold increase in"}


def is_straight(reader: Reader, predictor: Predictor) -> bool:
    """Whether one coefficient is its slope, per unit of something that a reader can picture."""
    if not predictor.is_line:
        return False
    node = reader.fit.terms.variables[predictor.index].node
    is_basis = isinstance(node, Call) and node.function in ("poly", "ns", "bs")
    return not is_basis and (_is_one_input(reader, predictor) or not reader.partners(predictor))


def read_line(reader: Reader, line: Predictor) -> Reading:
    step = _step(reader, line)
    if not reader.partners(line):
        if (found := reader.coefficients[reader.columns(reader.effects[line,])[0]]) is None:
            return Reading(Bullet(line.name, INSEPARABLE))
        rescaled = step.size != 1 or reader.scale.log_base
        remark = f" The coefficient is {figure(found.interval.estimate)}." if rescaled else ""
        return read_change(reader, line, step, found, remark)

    modifiers = reader.modifiers(line)
    slopes = _slopes(reader, line, modifiers) if reader.has_grid else _slopes_by_level(reader, line)
    if modifiers:
        return read_changes(reader, line, step, slopes)
    found = Estimator(reader, line).estimates(slopes[0][1], step.reach)[0] if slopes else None
    return read_change(reader, line, step, found) if found else unread(reader, line)


def _slopes(reader: Reader, line: Predictor, modifiers: list[Predictor]) -> list[tuple[Setting, LinearFunctions]]:
    along = Direction(None, line.base_columns[0][0])
    return [
        (setting, slope)
        for setting in settings_of(reader, line, modifiers, _MOST_SLOPES) or ()
        if (slope := reader.functions(reader.margins(None, setting.at), along))
    ]


def _slopes_by_level(reader: Reader, line: Predictor) -> list[tuple[Setting, LinearFunctions]]:
    """What needs no reference grid, for a model that was saved without one: the slopes along a single factor."""
    factor, *others = reader.partners(line)
    if others or not factor.coding or len(factor.coding.levels) > _MOST_SLOPES:
        return []
    return [
        (
            Setting((f"{factor.name} is {level}",), {}),
            reader.fit.functions_at(Points(1, {}, {factor.index: code}, {line.base_columns[0]: 1.0})),
        )
        for code, level in enumerate(factor.coding.levels)
    ]


def _is_one_input(reader: Reader, line: Predictor) -> bool:
    """As opposed to a power or a product of inputs."""
    variable = reader.schema.variables[line.index]
    return isinstance(variable, Numeric) and variable.monomials[0] == ((line.base_columns[0], 1),)


def _step(reader: Reader, line: Predictor) -> Step:
    node = reader.fit.terms.variables[line.index].node
    extent = reader.extent(line.base_columns[0]) if _is_one_input(reader, line) else None
    reach = extent[1] - extent[0] if extent and extent[0] < extent[1] else 1.0
    if log := logarithm(node):
        return _relative_step(log, reach)
    if scaled := standardised(node):
        return Step(f"for each increase of one standard deviation in {scaled}", 1.0, reach)
    kind = reader.schema.kinds.get(node.name) if isinstance(node, Name) else None
    if kind in ("timestamp", "duration") and reach > 10 * SECONDS_PER_DAY:
        words = f"for each increase of one day ({SECONDS_PER_DAY:,} seconds) in {line.name}"
        return Step(words, SECONDS_PER_DAY, reach)
    if kind in ("date", "timestamp", "duration"):
        return Step(f"for each increase of one {'day' if kind == 'date' else 'second'} in {line.name}", 1.0, reach)
    if kind and extent == (0, 1) and reader.levels(line):
        return Step(f"where {line.name} is 1 rather than 0", 1.0, reach)
    size = 1.0
    if not 1 <= reach <= _WIDE_RANGE:  # a whole unit would be a leap beyond the data, or else lost in it
        size = 10.0 ** math.floor(math.log10(reach / 2 if reach < 1 else reach / 5))
    return Step(f"for each increase of {size:.12g} in {name_of(unwrapped(node))}", size, reach)


def _relative_step(log: Logarithm, reach: float) -> Step:
    """One unit of the logarithm if that has a name and the data spans it, and otherwise 1%."""
    for base, words in _MULTIPLES.items():
        if math.isclose(log.natural, math.log(base)) and reach >= 1:
            return Step(f"for each {words} {log.of}", 1.0, reach)
    return Step(f"for each 1% increase in {log.of}", math.log1p(0.01) / log.natural, reach)
