"""Readings of the intercept, or of the levels that stand in for it."""

from __future__ import annotations

import numpy as np

from linmod.words.anatomy import Predictor
from linmod.words.factors import level_combinations
from linmod.words.numerics import MOST_DETAILS
from linmod.words.phrases import listed
from linmod.words.reader import Reader
from linmod.words.settings import ANYWHERE, at_zero
from linmod.words.text import Bullet


def stand_in(reader: Reader) -> Predictor | None:
    """In a model without an intercept, the factor that has a coefficient for every level instead."""
    for (first, *others), terms in reader.effects.items():
        if first.coding and not others and not reader.coded[terms[0]][0]:
            return first
    return None


def _origin(reader: Reader, but: Predictor | None = None) -> tuple[str, str] | None:
    """Where all the other columns are zero, and a warning if that is outside the data; None if it is nowhere."""
    conditions, averaged, outside = [], [], []
    of_factors = [members for members in reader.effects if all(each.coding for each in members) and members != (but,)]
    if not all(any(reader.coded[term]) for members in of_factors for term in reader.effects[members]):
        return None
    for predictor in reader.predictors:
        if predictor.coding is None:
            if (found := at_zero(reader, predictor)) is None:
                return None
            conditions += found[0]
            outside += found[1]
        elif predictor != but and any(predictor in members for members in of_factors):
            if predictor.coding.contrast == "treatment":
                conditions.append(f"{predictor.name} is {predictor.coding.levels[0]}")
            elif np.allclose(predictor.coding.matrix.sum(axis=0), 0, atol=1e-12):
                averaged.append(predictor.name)
            else:
                return None
    if reader.structure.specification.offsets:
        conditions.append("the offset is 0")
    if len(conditions) > 5:
        conditions = ["all the model's other columns are 0"]
    place = f" where {listed(conditions)}" if conditions else ""
    place += f", averaged equally over the levels of {listed(averaged)}" if averaged else ""
    warning = f" That is outside the data's range of {listed(outside)}, so it only anchors the fit." if outside else ""
    return place, warning


def read_intercept(reader: Reader) -> Bullet:
    found, origin, scale = reader.coefficients[0], _origin(reader), reader.scale
    if found is None:
        return Bullet("Intercept", "it depends on which aliased columns were dropped, so it has no reading.")
    if origin is None:
        text = f"{scale.plain(found.interval)}. It anchors the fit, and has no reading of its own here."
        return Bullet("Intercept", text + reader.decision(found.p_value, "that the intercept is not 0"))
    # Far outside the data, a percentage or a power would only show how little the intercept means.
    if origin[1] and (scale.log_base or scale.probability):
        text = f"{scale.plain(found.interval)} is the fitted value of {reader.fit.terms.response.label}{origin[0]}."
        return Bullet("Intercept", text + origin[1] + reader.decision(found.p_value, "that the intercept is not 0"))
    text = f"{scale.value(found.interval)} is the estimated {scale.noun}{origin[0]}.{origin[1]}"
    return Bullet("Intercept", text + reader.decision(found.p_value, _differs(reader)))


def _differs(reader: Reader) -> str:
    return f"that it differs from {1 if reader.scale.log_base else 0}"


def read_stand_in(reader: Reader, factor: Predictor) -> Bullet:
    coding, origin = reader.structure.codings[factor.index], _origin(reader, factor)
    text = "with no intercept, each level has one of its own."
    if not reader.partners(factor):
        levels = level_combinations(factor, ANYWHERE, reader.fit.design)
        text += reader.test_combinations(levels[1:] - levels[0], "that the levels differ")
    estimates = [reader.coefficients[column] for column in reader.columns(reader.effects[factor,])]
    details = tuple(
        f"{level}: {reader.scale.value(found.interval)}." + reader.decision(found.p_value, _differs(reader))
        for level, found in zip(coding.levels, estimates, strict=True)
        if found
    )
    if origin is None or not 0 < len(details) <= MOST_DETAILS:
        return Bullet(factor.name, f"{text} tidy() lists all {len(coding.levels):,}.")
    text += f" Each is the {reader.scale.noun}{origin[0]}.{origin[1]}"
    return Bullet(factor.name, text, details)
