"""The rows of the benchmark table, each with the speed-up over the fastest peer that linmod aims for."""

from dataclasses import replace
from typing import NamedTuple

from analyses import ANALYSES, ONE_ROW
from data import Shape
from fits import Fit
from work import Contender


class Case(NamedTuple):
    shape: Shape
    contenders: dict[str, Contender]
    target: float = 2


def _fit(shape: Shape, target: float = 2, extra: str | None = None, **options) -> Case:
    shape = replace(shape, extras=(extra,)) if extra else shape
    return Case(shape, Fit(shape, **options).contenders(), target)


_TALL, _FACTORS = Shape(5_000_000, 10), Shape(1_000_000, 4, g=200, h=10)
_VARIANTS = {
    "from pandas": {"pandas": True},
    "weights": {"extra": "weights"},
    "5% missing": {"extra": "missing"},
    "aliased column": {"extra": "aliased"},
    "log and poly": {"transformed": True},
    "HC1": {"se": "HC1"},
    "HC3": {"se": "HC3"},
    "clustered": {"se": "cluster", "extra": "clusters"},
}

CASES = {
    "70 x 3": _fit(Shape(70, 3)),
    "10k x 10": _fit(Shape(10_000, 10)),
    "100k x 30": _fit(Shape(100_000, 30)),
    "500k x 10": _fit(Shape(500_000, 10)),
    "5M x 10": _fit(_TALL, 4),
    "200k x 200": _fit(Shape(200_000, 200), 4),
    "1M factors": _fit(_FACTORS, 10),
    "5M x 10, summary": _fit(_TALL, 20, summary=True),
    **{f"5M x 10, {name}": _fit(_TALL, **options) for name, options in _VARIANTS.items()},
    **{f"1M factors, {name}": _fit(_FACTORS, **options) for name, options in _VARIANTS.items()},
    "2M, 2,000 levels": _fit(Shape(2_000_000, 4, g=2000), absorb=False),
    **{
        f"{name}, {label}": Case(Shape(rows, 4, h=10), contenders)
        for name, contenders in ANALYSES.items()
        for label, rows in (("100 rows", 100), ("1M rows", 1_000_000))
    },
    "predict one row": Case(Shape(100, 4), ONE_ROW),
}
