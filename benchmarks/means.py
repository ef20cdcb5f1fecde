"""Marginal means and their contrasts, against emmeans. The model is fitted afresh before each repeat, untimed."""

from collections.abc import Callable

import numpy as np
from data import Shape
from work import Case, Contender, RCode, Work

import linmod

_PLAIN = "y ~ x0 + x1 + h + g"
_LOGGED = "log(x1) ~ x0 + y + h + g"
_CROSSED = "y ~ x0 * h + x1 + g"
_CUSTOM = [1, 1, -1, -1, 0, 0, 0, 0, 0, 0]
_MEANS = "emmeans(m, 'h')"


def _contenders(
    formula: str, run: Callable[[linmod.Model], linmod.Table], r_code: str, *packages: str
) -> dict[str, Contender]:
    """R makes both tests and intervals, as linmod does. The standard errors are compared."""
    return {
        "linmod": lambda frame: Work(run, lambda table: np.sort(table["std_error"]), lambda: linmod.lm(formula, frame)),
        "R": RCode(r_code, "sort(result$SE)", ("emmeans", *packages), f"m <- lm({formula}, d)"),
    }


def _tested(r_code: str, more: str = "") -> str:
    return f"summary({r_code}, infer = TRUE{more})"


_CALLS = {
    "means, proportional": _contenders(
        _PLAIN, lambda m: m.emmeans("h", weights="proportional"), "summary(emmeans(m, 'h', weights = 'proportional'))"
    ),
    "means, response scale": _contenders(
        _LOGGED, lambda m: m.emmeans("h", scale="response"), f"summary({_MEANS}, type = 'response')"
    ),
    "means, letters": _contenders(
        _PLAIN, lambda m: m.emmeans("h", letters=True), f"multcomp::cld({_MEANS})", "multcomp", "multcompView"
    ),
    "pairs, Holm": _contenders(
        _PLAIN, lambda m: m.pairs("h", adjust="holm"), _tested(f"pairs({_MEANS}, adjust = 'holm')")
    ),
    "pairs, Dunnett": _contenders(
        _PLAIN,
        lambda m: m.pairs("h", control="level0000"),
        _tested(f"contrast({_MEANS}, 'trt.vs.ctrl', adjust = 'mvt')"),
    ),
    "pairs, ratios": _contenders(
        _LOGGED, lambda m: m.pairs("h", scale="response"), _tested(f"pairs({_MEANS})", ", type = 'response'")
    ),
    "pairs, slopes": _contenders(
        _CROSSED, lambda m: m.pairs("h", slope="x0"), _tested("pairs(emtrends(m, 'h', var = 'x0'))")
    ),
    **{
        f"contrast, {kind}": _contenders(
            _PLAIN, lambda m, kind=kind: m.contrast("h", kind), _tested(f"contrast({_MEANS}, '{kind}')")
        )
        for kind in ("poly", "consec", "eff")
    },
    "contrast, custom": _contenders(
        _PLAIN,
        lambda m: m.contrast("h", {"early": _CUSTOM}),
        _tested(f"contrast({_MEANS}, list(early = c{tuple(_CUSTOM)}))"),
    ),
}

CASES = {
    f"{name}, {label}": Case(Shape(rows, 2, g=3, h=10), contenders)
    for name, contenders in _CALLS.items()
    for label, rows in (("100 rows", 100), ("1M rows", 1_000_000))
}
