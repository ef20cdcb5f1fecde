"""Readings of the terms in which predictors interact."""

from __future__ import annotations

import itertools
from collections.abc import Iterator

from linmod.explain.anatomy import Predictor, name_of
from linmod.explain.document import Bullet
from linmod.explain.numerics import MOST_DETAILS
from linmod.explain.reader import Reader
from linmod.explain.settings import Comparison, comparisons_of, step_of
from linmod.explain.units import Scale
from linmod.printing.phrases import listed


def read_interaction(reader: Reader, members: tuple[Predictor, ...]) -> Bullet:
    terms = reader.effects[members]
    lead = " + ".join(
        ":".join(name_of(reader.fit.terms.variables[i]) for i in reader.fit.terms.terms[term].variables)
        for term in terms
    )
    further = {each for other in reader.effects if {*members} < {*other} for each in other} - {*members}
    if further:
        names = listed([each.name for each in reader.predictors if each in further])
        return Bullet(lead, f"the model lets this interaction change with {names}, so it is not read or tested alone.")
    columns = reader.columns(terms)
    margins = itertools.combinations(members, len(members) - 1)
    if absent := [":".join(each.name for each in rest) for rest in margins if rest not in reader.effects]:
        text = f"the model has no separate term for {' or '.join(absent)}, so this is not a pure interaction."
        return Bullet(lead, text + reader.test_columns(columns, "that it adds to the rest of the model"))
    first, *others = sorted(members, key=lambda each: each.coding is not None)
    aspect = "slope of" if first.is_line else "differences between the levels of" if first.coding else "shape of"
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
    for column, parts in zip(reader.schema.columns_of(term), reader.parts(term), strict=True):
        if found := reader.coefficients[column]:
            one, other = (options[each.index][dict(parts)[each.index]] for each in (first, second))
            subject = f"the difference {one.difference}" if first.coding else f"the slope of {first.name}"
            change = scale.change(found.interval.times(one.multiple * other.multiple))
            opening = f"for {other.words}" if second.coding else other.words
            text = f"{opening}, {subject}{on} is {change}."
            yield text + reader.decision(found.p_value, "of an interaction")
