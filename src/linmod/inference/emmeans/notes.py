"""What a table of means, contrasts or slopes says about how they were defined."""

from __future__ import annotations

import numpy as np

from linmod.formula import Name
from linmod.inference.emmeans.margins import Margins
from linmod.inference.emmeans.nested_factors import term_sources
from linmod.inference.predictors.summaries import NumericSummary, columns_in
from linmod.printing.phrases import listed

ADVICE = "Hint: "  # begins a note that is for the analyst, and not for a figure's caption

_MOST_NAMES_SHOWN = 8


def setting(margins: Margins, with_offset: bool = False) -> list[str]:
    """What the estimates hold fixed and average over."""
    averaged, held = [], []
    for name, values in margins.values.items():
        described = margins.described[name]
        if name in margins.grid.shown or not (name in margins.in_terms or with_offset):
            continue
        if len(values) > 1:
            averaged.append(name)
        elif isinstance(described, NumericSummary):
            held.append(f"{name} = {described.spell(float(np.asarray(values.column)[0]))}")
        else:
            held.append(f"{name} = {values.labels[0]}")
    if with_offset and margins.mean_offset:
        held.append(f"offset = {margins.described.mean_offset:.4g}")
    counted = [name for name in averaged if margins.proportional and margins.values[name].codes is not None]
    weighted = "total weights" if margins.fit.options.weights else "frequencies"
    sentences = {
        "Averaged over {}, with equal weights.": [name for name in averaged if name not in counted],
        f"Averaged over {{}}, in proportion to the levels' {weighted}.": counted,
        "At {}.": held,
    }
    notes = [sentence.format(listed(names, _MOST_NAMES_SHOWN)) for sentence, names in sentences.items() if names]
    return notes + [f"{name} is nested in {', '.join(outer)}." for name, outer in margins.nesting.parents.items()]


def model_scale(margins: Margins) -> list[str]:
    response = margins.fit.terms.response
    return [] if isinstance(response.node, Name) else [f"On the scale of {response.label}."]


def interactions(margins: Margins) -> list[str]:
    """A warning that the comparison of the levels depends on predictors that the table does not show."""
    notes = []
    for name in margins.focus:
        if others := _hidden_partners(margins, name):
            is_held = len(margins.values[others[0]]) == 1
            by = f"{{{others[0]!r}: [...]}}" if is_held else repr(others[0])
            notes += [
                f"{name} interacts with {listed(others)}, so the differences between its levels are not constant.",
                f"{ADVICE}by={by} shows how, and average_effects({name!r}) averages the effect over the fitted rows.",
            ]
    return notes


def varying_slope(margins: Margins, column: str, can_curve: bool) -> list[str]:
    """A warning that the slope depends on predictors that the table does not show, or on the column itself."""
    others, fit = _hidden_partners(margins, column), margins.fit
    uses = [fit.specification.variables[index].node for term in fit.terms.terms for index in term.variables]
    is_curved = any(not isinstance(node, Name) and column in columns_in(node, fit.schema) for node in uses)
    if can_curve and is_curved and column not in (*margins.grid.shown, *margins.chosen):
        others.append(column)
    if not others:
        return []
    return [
        f"The slope can change with {listed(others)}, so this may differ from its average over the fitted rows.",
        f"{ADVICE}average_effects({column!r}) gives that average.",
    ]


def _hidden_partners(margins: Margins, name: str) -> list[str]:
    """The columns that share a term with this one, and are neither shown, nested with it, nor set to one value."""
    parents = margins.nesting.parents
    partners = dict.fromkeys(other for names in term_sources(margins.fit) if name in names for other in names)
    return [
        other
        for other in partners
        if other not in (name, *margins.grid.shown)
        and name not in parents.get(other, ())
        and not (other in margins.chosen and len(margins.values[other]) == 1)
    ]
