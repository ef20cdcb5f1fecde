"""Choosing each factor's coding: its levels from the rows, and its baseline and contrasts from the options."""

from __future__ import annotations

import operator
from dataclasses import replace
from functools import partial

from linmod.data import LOGICAL_LEVELS, Batch, Source
from linmod.data.labels import category_name
from linmod.design.contrasts import Coding
from linmod.design.model_frame import FrameBuilder
from linmod.design.no_rows import no_rows_error
from linmod.design.specification import columns_in, names_variable, refers_to
from linmod.design.variables import Categorical
from linmod.errors import DataError, LinmodError, warn
from linmod.formula import Variable, names_in
from linmod.functions.inline_contrasts import InlineContrasts, inline_contrasts
from linmod.functions.levels_in_use import LevelsInUse
from linmod.options import Contrast, NamedContrasts

MOST_COLUMNS = 10_000  # the cross-products of so many take 800 MB
_MOST_POLYNOMIAL_LEVELS = 95  # as in R


def learn_codings(builder: FrameBuilder, source: Source) -> tuple[Coding, ...]:
    """A coding for each of `builder.factors`, from the levels in the rows that are used."""
    check_coding_options(builder)
    if not builder.factors:
        return ()
    found = source.reduce(partial(levels_in_batch, builder), partial(merge_levels, builder))
    return choose_codings(builder, found, source)


def choose_codings(builder: FrameBuilder, found: list[LevelsInUse], source: Source) -> tuple[Coding, ...]:
    """A coding for each of `builder.factors`, given the levels that were found in `source`."""
    if not all(levels.labels for levels in found):
        raise no_rows_error(builder, source)
    return tuple(map(partial(_choose_coding, builder), _factor_variables(builder), found))


def _factor_variables(builder: FrameBuilder) -> list[Variable]:
    return [builder.specification.variables[index] for index in builder.factors]


def levels_in_batch(builder: FrameBuilder, batch: Batch) -> list[LevelsInUse]:
    frame = builder.frame(batch)
    return _within_limit(builder, [LevelsInUse.of(frame.factor(each), frame.used) for each in builder.factors.values()])


def merge_levels(builder: FrameBuilder, left: list[LevelsInUse], right: list[LevelsInUse]) -> list[LevelsInUse]:
    return _within_limit(builder, list(map(operator.or_, left, right)))


def _within_limit(builder: FrameBuilder, found: list[LevelsInUse]) -> list[LevelsInUse]:
    """Checked at every merge, so that a column of IDs is refused before all its values are held."""
    for index, levels in zip(builder.factors, found, strict=True):
        if len(levels.labels) > MOST_COLUMNS:
            terms = builder.specification.terms
            formula = terms.with_absorbed([index]).text
            raise DataError(
                f"{terms.variables[index].label} has more than {MOST_COLUMNS:,} levels, and a model may have "
                f"{MOST_COLUMNS:,} columns. Absorb its effects, which needs no columns: {formula}"
            )
    return found


def _choose_coding(builder: FrameBuilder, variable: Variable, found: LevelsInUse) -> Coding:
    options, is_ordered = builder.specification.options, found.template.ordered
    levels = LOGICAL_LEVELS if found.template.order == "logical" else found.in_order()
    if len(levels) < 2:
        raise variable.node.span.error(
            f"{variable.label} has only one level, '{levels[0]}', in the rows that are used, "
            "so it cannot explain anything. Take it out of the formula."
        )
    coding = Coding(variable.label, levels, "poly" if is_ordered else "treatment")
    for given, baseline in options.baseline:
        if variable in _factors_called(given, builder):
            coding = _with_baseline(coding, baseline, is_ordered)
    if asked := inline_contrasts(variable.node, len(levels)):
        coding = _with_inline(coding, asked)
    for given, contrast in options.contrasts:
        if variable in _factors_called(given, builder):
            coding = _with_contrast(coding, contrast)
    return _checked(coding)


def _with_baseline(coding: Coding, given: str, is_ordered: bool) -> Coding:
    baseline = given if given in coding.levels else category_name(given)
    if baseline not in coding.levels:
        raise LinmodError(f"The baseline '{given}' is not a level of {coding.label} in use: {coding.listing()}.")
    if is_ordered:
        raise LinmodError(f"{coding.label} is ordered, so it has no baseline. Give its levels with levels=.")
    return replace(coding, levels=(baseline, *(level for level in coding.levels if level != baseline)))


def _with_inline(coding: Coding, asked: InlineContrasts) -> Coding:
    """The contrasts of `C()`, with R's names for their columns."""
    coding, count = _checked(replace(coding, contrast=asked.scheme)), len(coding.levels)
    if asked.base > 1:
        others = [level for level in range(count) if level != asked.base - 1]
        rows = tuple(tuple(float(level == other) for other in others) for level in range(count))
        names = tuple(coding.levels[other] for other in others)
        coding = replace(coding, contrast=rows, names=names)
    if asked.how_many:
        rows = tuple(map(tuple, coding.matrix[:, : asked.how_many].tolist()))
        coding = replace(coding, contrast=rows, names=coding.suffixes[: asked.how_many])
    return coding


def _with_contrast(coding: Coding, contrast: Contrast | NamedContrasts) -> Coding:
    """If the rows of a matrix are labelled with levels, they are put in the order of the coding's."""
    if not isinstance(contrast, NamedContrasts):
        return replace(coding, contrast=contrast, names=())
    rows = contrast.rows
    if contrast.levels:
        if sorted(contrast.levels) != sorted(coding.levels):
            raise LinmodError(
                f"The contrasts of {coding.label} must be labelled with its levels in use: {coding.listing()}."
            )
        rows = tuple(rows[contrast.levels.index(level)] for level in coding.levels)
    return replace(coding, contrast=rows, names=contrast.names[: len(coding.levels) - 1])


def _checked(coding: Coding) -> Coding:
    """Refuse contrasts that do not suit the number of levels, and drop a matrix's surplus columns, as R does."""
    label, count = coding.label, len(coding.levels)
    if not isinstance(coding.contrast, str):
        if len(coding.contrast) != count:
            raise LinmodError(f"The contrasts of {label} need {count} rows, one per level in use.")
        return replace(coding, contrast=tuple(row[: count - 1] for row in coding.contrast))
    if coding.contrast == "poly" and count > _MOST_POLYNOMIAL_LEVELS:
        raise LinmodError(
            f"{label} has too many levels for polynomial contrasts ({count}; at most "
            f"{_MOST_POLYNOMIAL_LEVELS}). Use contrasts={{'{label}': 'treatment'}}."
        )
    return coding


def _factors_called(given: str, builder: FrameBuilder) -> list[Variable]:
    """The factors with exactly this label or, if there are none, those that wrap a column of this name."""
    factors = _factor_variables(builder)
    exact = [factor for factor in factors if names_variable(given, factor)]
    return exact or [factor for factor in factors if refers_to(given, factor)]


def check_coding_options(builder: FrameBuilder) -> None:
    """Refuse a baseline or contrasts for a number, and warn of those that seem meant for a factor but miss it."""
    specification = builder.specification
    for given, _ in (*specification.options.baseline, *specification.options.contrasts):
        matches = [index for index, variable in enumerate(specification.variables) if refers_to(given, variable)]
        if not matches:
            for factor in _factor_variables(builder):
                if any(name.name in columns_in(given) for name in names_in(factor.node)):
                    warn(f"No factor is called {given}, so its baseline or contrasts go unused. Is it {factor.label}?")
        elif not any(isinstance(builder.variables[index], Categorical) for index in matches):
            raise LinmodError(f"{given} is numeric, so it has no baseline or contrasts. Write factor({given}).")
