"""Any arithmetic of the coefficients, with the delta method's standard error.

Each largest linear part of an expression is estimated exactly, as a hypothesis is. The chain rule carries the parts'
loadings through the rest, so the result is the loadings of the expression's tangent.
"""

from __future__ import annotations

import math
from collections.abc import Iterable, Iterator, Mapping

import numpy as np

from linmod.errors import LinmodError
from linmod.fit import Fit
from linmod.fitting.restrictions import CONSTANT, combination
from linmod.formula import Call, Node, names_in
from linmod.functions.derivatives import Dual, chain_rule
from linmod.inference.coefficients import t_columns
from linmod.inference.distributions import t_multiplier
from linmod.inference.estimate_tables import estimate_table
from linmod.inference.hypotheses.equation_reader import EquationReader
from linmod.printing import Table, interval_titles
from linmod.printing.phrases import listed


class _Tangents:
    """Gives the value and the loadings of expressions, and remembers what the notes must say of them."""

    def __init__(self, fit: Fit) -> None:
        self.fit, self.reader = fit, EquationReader(fit.names)
        self.is_linear, self.aliased_are_zero = True, False

    def of(self, node: Node) -> Dual:
        try:
            value, loadings = chain_rule(node, self._linear_part)
        except OverflowError:
            raise LinmodError("The numbers in the expression are too large for float64. Rescale them.") from None
        return Dual(value, np.broadcast_to(loadings, self.fit.rank))

    def _linear_part(self, node: Node) -> Dual | None:
        fit = self.fit
        if (linear := self.reader.linear(node)) is None:
            self.is_linear = False
            return None
        named = list(linear.keys() - {CONSTANT})
        if not named:
            return Dual(np.float64(float(linear.get(CONSTANT, 0))), 0.0)
        if len(linear) == 1 and fit.rank == len(fit.names):  # nothing can cancel
            multiple = float(linear[named[0]])
            return Dual(multiple * fit.coefficients[named[0]], multiple * fit.coefficient_loadings[named[0]])
        part = combination(fit.projection, linear)
        if not part.is_estimable and fit.is_aliased[named].any():
            return Dual(np.float64(math.nan), math.nan)
        self.aliased_are_zero |= not part.is_estimable
        return Dual(part.estimates[0], part.loadings[0])


@np.errstate(all="ignore")
def estimate(fit: Fit, expression: str | Iterable[str] | Mapping[str, str], level: float = 0.95) -> Table:
    names, texts = _named_texts(expression)
    tangents = _Tangents(fit)
    trees = [tangents.reader.expression(text) for text in texts]
    for tree in trees:
        if not names_in(tree):
            raise tree.span.error("This holds no coefficient. Write an expression such as 'a - b' or 'a / b'.")
    values, loadings = map(np.array, zip(*map(tangents.of, trees), strict=True))

    notes = [] if tangents.is_linear else ["Standard errors are by the delta method, and so are approximate."]
    if tangents.aliased_are_zero:
        notes.append("As in the summary, this takes the aliased coefficients to be zero.")
    if doubtful := [
        name for name, tree in zip(names, trees, strict=True) if _may_divide_by_zero(tangents, tree, level)
    ]:
        notes.append(f"A divisor in {listed(doubtful)} could be zero, so the true interval is unbounded.")
    values[~np.isfinite(values)] = math.nan
    errors = np.where(np.isnan(values), math.nan, fit.covariance.errors(loadings))
    gaps = "NA: an expression is undefined at the estimates, or needs a coefficient that is aliased."
    columns = t_columns(values, errors, fit.covariance.df, level)
    table = estimate_table(fit, Table, {"term": names}, {}, columns, notes, "term", gaps)
    table.titles |= interval_titles(level)
    return table


def _named_texts(given: object) -> tuple[list[str], list[str]]:
    if isinstance(given, Mapping):
        names, texts = list(given), list(given.values())
    else:
        names = texts = list(given) if isinstance(given, Iterable) and not isinstance(given, str) else [given]
    if not texts or not all(isinstance(text, str) for text in texts):
        raise LinmodError("An expression is text, such as 'a - b' or 'a / b', or a list or dict of such.")
    return [str(name).strip() for name in names], list(map(str, texts))


def _may_divide_by_zero(tangents: _Tangents, tree: Node, level: float) -> bool:
    """Whether a divisor's own interval holds zero, which is when Fieller's exact interval for a ratio has no ends."""
    covariance = tangents.fit.covariance
    return any(
        abs(value) <= t_multiplier(level, covariance.df) * covariance.errors(loadings[None])[0]
        for value, loadings in map(tangents.of, _divisors(tree))
    )


def _divisors(node: Node) -> Iterator[Node]:
    if isinstance(node, Call):
        yield from node.arguments[1:] if node.function == "/" else ()
        for argument in node.arguments:
            yield from _divisors(argument)
