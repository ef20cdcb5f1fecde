"""The fitted equation, whole and for each level of the factors that interact."""

from __future__ import annotations

import itertools
import math
from collections.abc import Iterator, Mapping, Sequence
from typing import TypeAlias

import numpy as np

from linmod.design.predictor_values import Points
from linmod.explain.anatomy import Anatomy, factor_name, name_of
from linmod.explain.document import Block, Equation, Equations, Paragraph, Product, Text, text_of
from linmod.explain.powers import Powers, powers_of
from linmod.fit import Fit
from linmod.formula import Name
from linmod.options import array_column
from linmod.printing.phrases import counted, figure, listed

# Each thing that a coefficient multiplies: the index of a variable, and the name of one of its columns.
Names: TypeAlias = tuple[tuple[int, str], ...]

_MOST_COLUMNS_OF_A_TERM = 12
_MOST_EQUATIONS = 12


def equation(fit: Fit) -> Text:
    anatomy = Anatomy(fit)
    response, digits, powers = name_of(fit.terms.response), _digits(anatomy), powers_of(anatomy)
    whole = Equation(response, tuple(_sum(anatomy, {}, digits, {})), times=_times_sign(fit))
    blocks: list[Block] = [Equations((whole,))]
    if powers:
        digits = max(digits, *(each.digits for each in powers.values()))
        plain = Equation(response, tuple(_sum(anatomy, {}, digits, powers)), times=whole.times)
        blocks += [Paragraph("In plain powers:"), Equations((plain,))]
    return text_of([*blocks, *_by_level(anatomy, digits, powers), *map(Paragraph, _notes(anatomy, whole))])


def _times_sign(fit: Fit) -> str:
    return "*" if any(name.lower() == "x" for name in fit.schema.kinds) else "x"


def _collected(anatomy: Anatomy, terms: Sequence[int], levels: Mapping[int, int]) -> dict[Names, float]:
    """The coefficients of some terms once factors are set to `levels`, added up by what they still multiply."""
    fit, sums = anatomy.fit, dict[Names, float]()
    for term in terms:
        coded = dict(zip(fit.terms.terms[term].variables, anatomy.coded[term], strict=True))
        coefficients = anatomy.values[fit.schema.columns_of(term)].tolist()
        for coefficient, parts in zip(coefficients, anatomy.parts(term), strict=True):
            weight = math.prod(
                fit.schema.codings[index].matrix[levels[index], pick] if coded[index] else levels[index] == pick
                for index, pick in parts
                if index in levels
            )
            if weight and not math.isnan(coefficient):
                names = tuple((i, _column_name(anatomy, i, pick, coded[i])) for i, pick in parts if i not in levels)
                sums[names] = sums.get(names, 0.0) + float(weight * coefficient)
    return sums


def _in_powers(sums: dict[Names, float], powers: Mapping[str, Powers]) -> dict[Names, float]:
    """With each orthogonal polynomial multiplied out."""
    plain: dict[Names, float] = {}
    for names, coefficient in sums.items():
        expansions = [
            [((index, power), multiple) for power, multiple in powers[name].multiples.items()]
            if name in powers
            else [((index, name), 1.0)]
            for index, name in names
        ]
        for product in itertools.product(*expansions):
            key = tuple(named for named, _ in product if named[1])
            plain[key] = plain.get(key, 0.0) + coefficient * math.prod(multiple for _, multiple in product)
    return plain


def offset_names(fit: Fit) -> list[str]:
    """What stands inside each offset."""
    names = [name_of(offset.node) for offset in fit.terms.offsets]
    if fit.options.offset:
        given_as_array = fit.specification.offsets[-1].node == Name(array_column("offset"))
        names.append("offset" if given_as_array else fit.options.offset)
    return names


def _column_name(anatomy: Anatomy, index: int, pick: int, contrasts: bool) -> str:
    variable, coding = anatomy.fit.terms.variables[index], anatomy.schema.codings.get(index)
    suffix = anatomy.schema.suffixes(index, contrasts)[pick]
    if coding and (not contrasts or coding.contrast == "treatment"):
        return f"[{factor_name(variable)} = {suffix}]"
    return name_of(variable) + suffix


def _digits(anatomy: Anatomy) -> int:
    """Four, or more where large terms cancel, as the powers of a year do."""
    fit = anatomy.fit
    spread = math.hypot(*fit.effects[int(fit.terms.intercept) :].tolist(), math.sqrt(fit.rss))
    ratio = anatomy.sizes.max(initial=0.0) / (spread or math.inf)
    return min(math.ceil(math.log10(ratio)) + 2, 15) if 100 < ratio < math.inf else 4


def _sum(anatomy: Anatomy, levels: Mapping[int, int], digits: int, powers: Mapping[str, Powers]) -> Iterator[Product]:
    fit = anatomy.fit
    free = {term: [index for index in fit.terms.terms[term].variables if index not in levels] for term in anatomy.terms}
    widths = {
        term: math.prod(len(fit.schema.codings[index].suffixes) for index in indexes if index in fit.schema.codings)
        for term, indexes in free.items()
    }
    wide = [term for term in anatomy.terms if widths[term] > _MOST_COLUMNS_OF_A_TERM]
    sums = _in_powers(_collected(anatomy, [term for term in anatomy.terms if term not in wide], levels), powers)
    if fit.terms.intercept or () in sums or not (sums or wide or fit.specification.offsets or anatomy.absorbed):
        yield Product(figure(sums.pop((), 0.0) + (anatomy.values[0] if fit.terms.intercept else 0), digits))
    for names, coefficient in sums.items():
        yield Product(figure(coefficient, digits), tuple(name for _, name in names))
    for label in dict.fromkeys(":".join(name_of(fit.terms.variables[index]) for index in free[term]) for term in wide):
        yield Product("", (f"(terms in {label})",))
    for label in anatomy.absorbed:
        yield Product("", (f"(effect of {label})",))
    for name in offset_names(fit):
        yield Product("", (f"({name})" if " " in name or name.startswith("-") else name,))


def _by_level(anatomy: Anatomy, digits: int, powers: Mapping[str, Powers]) -> Iterator[Block]:
    fit = anatomy.fit
    factors = {each.index: each for each in anatomy.predictors if each.coding and anatomy.partners(each)}
    if not factors:
        return
    codings = [fit.schema.codings[index] for index in factors]
    cells = itertools.product(*(range(len(coding.levels)) for coding in codings))
    lines, unknown, count = [], [], math.prod(len(coding.levels) for coding in codings)
    for cell in itertools.islice(cells, _MOST_EQUATIONS if count <= _MOST_EQUATIONS else _MOST_EQUATIONS // 2):
        levels = dict(zip(factors, cell, strict=True))
        label = ", ".join(coding.levels[level] for coding, level in zip(codings, cell, strict=True))
        if _can_estimate(anatomy, levels):
            lines.append(Equation(label, tuple(_sum(anatomy, levels, digits, powers)), True, _times_sign(fit)))
        else:
            unknown.append(f"({label})" if len(cell) > 1 else label)
    names = listed([each.name for each in factors.values()])
    if lines:
        noun = "level" if len(factors) == 1 else "combination"
        which = f"each {noun}" if count <= _MOST_EQUATIONS else f"{len(lines)} of the {count:,} {noun}s"
        yield Paragraph(f"For {which} of {names}:")
        yield Equations(tuple(lines))
    if unknown:
        yield Paragraph(f"The data cannot give an equation for {listed(unknown)}.")


def _can_estimate(anatomy: Anatomy, levels: Mapping[int, int]) -> bool:
    """Whether a prediction at these levels is determined both at the middle of the numbers and away from it."""
    if not anatomy.aliased.any():
        return True
    # Each number moves by its own share of a step, so that no two move together by chance.
    numbers = {
        base_column: middle + np.array([0.0, step / divisor])
        for divisor, (base_column, (middle, step)) in enumerate(anatomy.fit.typical_values().items(), 2)
    }
    return bool(anatomy.effective_fit.can_estimate(anatomy.fit.functions_at(Points(2, numbers, levels))).all())


def _notes(anatomy: Anatomy, whole: Equation) -> Iterator[str]:
    fit, names = anatomy.fit, [name for product in whole.products for name in product.names]
    if indicator := next((name for name in names if name.startswith("[") and " = " in name), None):
        yield f"A term such as {indicator} is 1 where that is so, and 0 elsewhere."
    coded = {
        index: fit.schema.codings[index]
        for term in anatomy.terms
        for index, contrasts in zip(fit.terms.terms[term].variables, anatomy.coded[term], strict=True)
        if contrasts and fit.schema.codings[index].contrast != "treatment"
    }
    for index, coding in itertools.islice(coded.items(), 1):
        name = name_of(fit.terms.variables[index])
        yield f"A term such as {name}{coding.suffixes[0]} takes the value that contrasts({name!r}) gives each level."
    for index in (index for each in anatomy.predictors for index in each.variables):
        variable, frozen = fit.terms.variables[index], fit.specification.variables[index].node
        if getattr(frozen, "function", "") in (".polym", "ns", "bs"):
            yield f"The terms in {variable.label} are basis functions, not plain powers: predict() evaluates them."
    for kind, unit in (("date", "days"), ("timestamp", "seconds")):
        if times := [name for name in names if fit.schema.kinds.get(name) == kind]:
            yield f"{kind.capitalize()}s count in {unit} since 1970: {listed(list(dict.fromkeys(times)))}."
    if anatomy.absorbed:
        yield "fixed_effects() gives the absorbed effects."
    if any(name.startswith("(terms in ") for name in names):
        yield f"coef() lists all {counted(len(fit.names), 'coefficient')}."
    if aliased := [name for name, gone in zip(fit.names, anatomy.aliased, strict=True) if gone]:
        yield f"Left out as aliased: {listed(aliased)}."
