"""Readings of numeric predictors: lines, whose slope may depend on others, and curves."""

from __future__ import annotations

import itertools
from collections.abc import Iterator, Sequence

import numpy as np

from linmod.design.predictor_values import Points
from linmod.design.variables import Numeric
from linmod.explain.anatomy import Predictor, name_of
from linmod.explain.document import Bullet, Equation, Product
from linmod.explain.equations import collected, times_sign
from linmod.explain.origins import own_coefficients
from linmod.explain.reader import Estimate, Reader
from linmod.explain.settings import ANYWHERE, Setting, Step, round_value, settings_of, step_of
from linmod.explain.units import Interval, Scale
from linmod.formula import Call, Name
from linmod.printing.phrases import figure, listed

MOST_DETAILS = 12
_MOST_SLOPES = 2000
INSEPARABLE = "the data cannot separate it from other terms, so its coefficients have no reading of their own."


def read_line(reader: Reader, line: Predictor) -> Bullet:
    step = step_of(reader, line)
    if partners := reader.partners(line):
        return _read_changing_line(reader, line, step, partners)
    found = reader.coefficients[reader.columns(reader.effects[line,])[0]]
    if found is None:
        return Bullet(line.name, INSEPARABLE)
    text = f"{step.words}, the {reader.scale.noun} is {reader.scale.change(found.interval.times(step.size))}."
    if step.size != 1 or reader.scale.log_base:
        text += f" The coefficient is {figure(found.interval.estimate)}."
    return Bullet(line.name, text + reader.decision(found.p_value, _claim(reader)))


def _claim(reader: Reader) -> str:
    """A line that is forced through the origin has a slope even if nothing goes with the predictor."""
    return "of an association" if reader.has_constant else "that the slope is not 0"


def _slopes(reader: Reader, line: Predictor, step: Step, settings: Sequence[Setting]) -> list[Estimate | None]:
    if not settings:
        return []
    variable = reader.schema.variables[line.index]
    assert isinstance(variable, Numeric)
    base_columns = {base_column for setting in settings for base_column in setting.numbers}
    numbers = {
        base_column: np.array([setting.numbers.get(base_column, 0.0) for setting in settings])
        for base_column in base_columns
    }
    codes = {index: np.array([setting.codes[index] for setting in settings]) for index in settings[0].codes}
    # A product of powers changes at this rate where each of its base columns is 1.
    (base_column, power), ones = variable.monomials[0][0], dict.fromkeys(line.base_columns, 1.0)
    points = Points(len(settings), {**numbers, **ones}, codes, {base_column: 1 / power})
    return reader.estimates(reader.fit.functions_at(points), step.reach)


def _read_changing_line(reader: Reader, line: Predictor, step: Step, partners: list[Predictor]) -> Bullet:
    settings, complete = settings_of(reader, line, partners, _MOST_SLOPES)
    names, scale = listed([partner.name for partner in partners]), reader.scale
    text = f"the model lets its slope change with {names}."
    if formulas := "; ".join(_slope_formulas(reader, line, partners)):
        text += f" The slope is {formulas}."
    text += own_coefficients(reader, line)
    estimates = zip(settings, _slopes(reader, line, step, settings), strict=True)
    found = [(f"where {setting.words}", estimate) for setting, estimate in estimates if estimate]
    opening = f" {step.words[0].upper()}{step.words[1:]}, the {scale.noun} is"
    if len(found) > MOST_DETAILS:
        ends = extremes(scale, [(words, estimate.interval.times(step.size)) for words, estimate in found])
        return Bullet(line.name, f"{text}{opening} {ends}. slopes() gives them all.")
    if not complete or not found:
        text += f" slopes() gives it at any values of {names}."
    details = tuple(
        f"{words}: {scale.change(estimate.interval.times(step.size))}."
        + reader.decision(estimate.p_value, _claim(reader))
        for words, estimate in found
    )
    return Bullet(line.name, f"{text}{opening}:" if details else text, details)


def extremes(scale: Scale, changes: Sequence[tuple[str, Interval]]) -> str:
    """Without intervals or tests, which would mislead for the largest of many."""
    ends = (pick(changes, key=lambda each: each[1].estimate) for pick in (min, max))
    least, most = (f"{scale.change(Interval(each.estimate, np.nan, np.nan))} ({words})" for words, each in ends)
    return f"from {least} to {most}"


def _slope_formulas(reader: Reader, line: Predictor, partners: list[Predictor]) -> Iterator[str]:
    """The slope as a function of the numbers that it depends on, at each level of any factors."""
    factors, times = [partner for partner in partners if partner.coding], times_sign(reader.fit)
    terms = reader.terms_with(line)
    cells, complete = settings_of(reader, line, factors, 4)
    readable = reader.is_readable(terms)
    if not (complete and readable and all(each.is_line or each.coding for each in partners)) or factors == partners:
        return
    scale = f" on the scale of {name_of(reader.fit.terms.response)}" if reader.scale.log_base else ""
    for cell in cells:
        products = []
        for names, coefficient in collected(reader, terms, cell.codes).items():
            others = f" {times} ".join(name for index, name in names if index != line.index)
            products.append(Product(figure(coefficient), (f"{times} {others}",) if others else ()))
        if products:
            yield Equation("", tuple(products)).right + scale + (f" where {cell.words}" if cell != ANYWHERE else "")
            scale = ""


def read_curve(reader: Reader, predictor: Predictor) -> Bullet:
    """Several columns that cannot change one at a time."""
    subject, partners = _subject(reader, predictor), reader.partners(predictor)
    is_curve = subject is not None and not reader.schema.codings.keys() & predictor.variables
    if is_curve:
        text = f"a curve in {subject}. Its coefficients act together, so they are tested together and not read singly."
    else:
        text = f"these terms change together with {listed(predictor.columns)}, so they are not read singly."
    terms = reader.terms_with(predictor)
    if partners:
        text += f" The model lets the shape change with {listed([partner.name for partner in partners])}."
    claim = f"of an association with {subject or listed(predictor.columns)}"
    if not reader.has_constant:
        claim = "that they are not all 0"
    text += reader.test_columns(reader.columns(terms), claim + (", counting the interactions" if partners else ""))
    if not is_curve or partners:
        return Bullet(predictor.name, text + " plot_fit() shows the fit.")
    if (straight := _straight_column(reader, predictor)) is not None:
        text += reader.test_columns(np.setdiff1d(reader.columns(terms), straight), "of curvature")
    details = tuple(_changes_along(reader, predictor))
    return Bullet(predictor.name, text + (f" Along it, the {reader.scale.noun} is:" if details else ""), details)


def _subject(reader: Reader, predictor: Predictor) -> str | None:
    """The one quantity that all of the predictor's columns are functions of."""
    if len(predictor.columns) == 1:
        return predictor.columns[0]
    node = reader.fit.terms.variables[predictor.index].node
    if len(predictor.variables) == 1 and isinstance(node, Call) and node.function in ("poly", "ns", "bs"):
        frozen = reader.schema.specification.variables[predictor.index].node
        several = isinstance(frozen, Call) and (
            frozen.function == ".polym" or (len(predictor.base_columns) > 1 and frozen.function == "poly")
        )
        return None if several or any(node.keywords[:1]) else name_of(node.arguments[0])
    return None


def _straight_column(reader: Reader, predictor: Predictor) -> int | None:
    """The column that is a straight line in the curve's subject, if there is one."""
    for term in reader.effects[predictor,]:
        index, *others = reader.fit.terms.terms[term].variables
        node = reader.fit.terms.variables[index].node
        if isinstance(node, Call) and node.function == "poly" and not any(node.keywords[:1]):
            node = node.arguments[0]
        if not others and (node == Name(predictor.columns[0]) or name_of(node) == _subject(reader, predictor)):
            return int(reader.schema.columns_of(term)[0])
    return None


def _changes_along(reader: Reader, predictor: Predictor) -> Iterator[str]:
    """From a standard deviation below the mean to the mean, and on to one above."""
    if (column := reader.column(predictor)) is None:
        return
    stops = (max(column.mean - column.sd, column.min), column.mean, min(column.mean + column.sd, column.max))
    values = sorted({round_value(column, stop) for stop in stops})
    if len(values) > 1 and (numbers := reader.numbers_at(predictor, values)):
        predictions = reader.fit.functions_at(Points(len(values), numbers))
        changes = predictions[1:] - predictions[:-1]
        for (start, end), found in zip(itertools.pairwise(values), reader.estimates(changes), strict=True):
            if found:
                places = f"where {column.name} is {column.spell(end, 6)} rather than {column.spell(start, 6)}"
                yield f"{places}: {reader.scale.change(found.interval)}."
