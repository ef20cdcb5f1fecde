"""The reading of the intercept. It is tested only where it is all that the model has."""

from __future__ import annotations

from linmod.explain.document import Bullet
from linmod.explain.origins import origin_of
from linmod.explain.reader import Reader
from linmod.explain.units import either
from linmod.printing.phrases import figure, listed


def read_intercept(reader: Reader) -> Bullet:
    return Bullet("Intercept", _reading(reader) if reader.fit.terms.intercept else _absence(reader))


def _absence(reader: Reader) -> str:
    if reader.absorbed:
        return f"the absorbed effects of {listed(reader.absorbed)} take its place. fixed_effects() gives them."
    if reader.stand_in:
        return f"there is one for each level of {reader.stand_in.name}, and none overall."
    forced = ", so the fit is forced through the origin, which bears on every slope"
    return f"there is none{forced if origin_of(reader) else ''}."


def _reading(reader: Reader) -> str:
    found, origin, scale = reader.coefficients[0], origin_of(reader), reader.scale
    if found is None:
        return "it depends on which aliased columns were dropped, so it has no reading."
    coefficient = figure(found.interval.estimate)
    if origin is None or (scale.probability and not origin.outside and not 0 <= found.interval.estimate <= 1):
        return f"{coefficient}. It anchors the fit, and has no reading of its own here."
    if origin.outside:
        return f"{coefficient}. It only anchors the fit, for the data never has {either(origin.outside)}."
    text = f"{scale.value(found.interval)} is the estimated {scale.noun}{origin.place}."
    text += f" The coefficient is {coefficient}." if scale.log_base else ""
    if reader.predictors or scale.probability:
        return text
    return text + reader.decision(found.p_value, f"that it is not {1 if scale.log_base else 0}")
