"""Readings of the intercept, or of the levels that stand in for it."""

from __future__ import annotations

from linmod.explain.anatomy import Predictor, name_of
from linmod.explain.document import Bullet
from linmod.explain.factors import level_functions
from linmod.explain.numerics import MOST_DETAILS
from linmod.explain.origins import origin_of
from linmod.explain.reader import Reader
from linmod.explain.settings import ANYWHERE


def read_intercept(reader: Reader) -> Bullet:
    if not reader.fit.terms.intercept:
        if reader.stand_in:
            return _read_stand_in(reader, reader.stand_in)
        forced = ", so the fit is forced through the origin, which bears on every slope"
        return Bullet("Intercept", f"there is none{forced if origin_of(reader, reader.effects) else ''}.")
    found, origin, scale = reader.coefficients[0], origin_of(reader, reader.effects, offset=True), reader.scale
    if found is None:
        return Bullet("Intercept", "it depends on which aliased columns were dropped, so it has no reading.")
    decision = reader.decision(found.p_value, "that the intercept is not 0")
    if origin is None:
        text = f"{scale.plain(found.interval)}. It anchors the fit, and has no reading of its own here."
    elif origin.outside and (scale.log_base or scale.probability):
        # A percentage or a power of an extrapolation would only be absurd.
        text = f"{scale.plain(found.interval)} is the fitted {name_of(reader.fit.terms.response)}{origin.place}."
    else:
        text = f"{scale.value(found.interval)} is the estimated {scale.noun}{origin.place}."
        text += f" The coefficient is {found.interval.figures()[0]}." if scale.log_base else ""
    return Bullet("Intercept", text + (origin.warning if origin else "") + decision)


def _read_stand_in(reader: Reader, factor: Predictor) -> Bullet:
    coding, lead = reader.schema.codings[factor.index], f"Intercepts by {factor.name}"
    origin = origin_of(reader, [members for members in reader.effects if members != (factor,)], factor, offset=True)
    text = "there is one for each level, and none overall."
    if not reader.partners(factor):
        levels = level_functions(factor, ANYWHERE, reader.fit)
        text += reader.test_functions(levels[1:] - levels[:1], "that they differ")
    estimates = [reader.coefficients[column] for column in reader.columns(reader.effects[factor,])]
    null = f"that it is not {1 if reader.scale.log_base else 0}"
    details = tuple(
        f"{level}: {reader.scale.value(found.interval)}." + reader.decision(found.p_value, null)
        for level, found in zip(coding.levels, estimates, strict=True)
        if found
    )
    if origin is None or not 0 < len(details) <= MOST_DETAILS:
        return Bullet(lead, f"{text} tidy() lists all {len(coding.levels):,}.")
    return Bullet(lead, f"{text} Each is the estimated {reader.scale.noun}{origin.place}.{origin.warning}", details)
