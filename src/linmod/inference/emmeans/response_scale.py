"""The way back from a transformed response, such as `log(y + 1)`, to the scale of the data."""

from __future__ import annotations

import math
from collections.abc import Callable
from functools import partial
from typing import Any, NamedTuple, TypeAlias

import numpy as np

from linmod.arrays import Floats
from linmod.data import Batch
from linmod.errors import LinmodError
from linmod.fit import Fit
from linmod.formula import Call, Name, Node, deparse, names_in
from linmod.functions import as_numbers, evaluate
from linmod.inference.delta_method import transformed

_Columns: TypeAlias = dict[str, Floats]
_Inverse: TypeAlias = Callable[[_Columns], _Columns]

_BASES = {"log": math.e, "log2": 2.0, "log10": 10.0}


class BackTransformation(NamedTuple):
    inverses: tuple[_Inverse, ...]  # from the outermost function inwards
    label: str  # of what they give

    def __call__(self, columns: _Columns) -> _Columns:
        for inverse in self.inverses:
            columns = inverse(columns)
        return columns


def wants_response_scale(fit: Fit, scale: Any) -> bool:
    """Whether `scale` asks for a change of scale that this model's response allows."""
    if not isinstance(scale, str) or scale not in ("model", "response"):
        raise LinmodError(f"scale must be 'model' or 'response', not {scale!r}.")
    return scale == "response" and not isinstance(_response(fit), Name)


def for_means(fit: Fit) -> BackTransformation:
    """Undo each function around the response, as far as a column, or an expression of several such as `y / area`."""
    node, inverses = _response(fit), []
    while step := _undo(node):
        inverses.append(step[0])
        node = _bare(step[1])
    if not isinstance(node, Name) and len({*names_in(node)}) < 2:
        raise LinmodError(
            f"scale='response' cannot undo {fit.terms.response.label}. It undoes logarithms, roots, powers, exp() and "
            "arithmetic with constants. Leave it out to stay on the model's scale."
        )
    return BackTransformation(tuple(inverses), _label(node))


def for_ratios(fit: Fit) -> BackTransformation:
    """A difference of logarithms is the logarithm of a ratio. No other difference can be transformed back."""
    node = _response(fit)
    if isinstance(node, Call) and node.function == "log1p":
        return BackTransformation((partial(_exponential, math.e),), f"{_label(node.arguments[0])} + 1")
    if isinstance(node, Call) and node.function in _BASES and (step := _undo(node)):
        return BackTransformation((step[0],), _label(_bare(step[1])))
    raise LinmodError(
        f"Differences in {fit.terms.response.label} cannot be transformed back: only a logged response gives ratios. "
        "Leave out scale= here, and use emmeans(scale='response', letters=True) to show the means."
    )


def _response(fit: Fit) -> Node:
    """As it was written, but with the values that `env` gave."""
    node, env = fit.terms.response.node, fit.options.env
    return _bare(env.bind(node, fit.specification.columns) if env else node)


def _label(node: Node) -> str:
    return node.name if isinstance(node, Name) else deparse(node)


def _bare(node: Node) -> Node:
    while isinstance(node, Call) and node.function in ("I", "("):
        node = node.arguments[0]
    return node


def _undo(node: Node) -> tuple[_Inverse, Node] | None:
    """The inverse of a call in which only one argument varies, and that argument."""
    if not isinstance(node, Call):
        return None
    varying = [place for place, argument in enumerate(node.arguments) if names_in(argument)]
    if len(varying) != 1:
        return None
    inner = node.arguments[varying[0]]
    constants = [argument for argument in node.arguments if argument is not inner]
    is_first = varying[0] == 0 or node.keywords[:1] == ("base",)
    inverse = _inverse(node.function, is_first, constants)
    return None if inverse is None else (inverse, inner)


def _inverse(function: str, is_first: bool, constants: list[Node]) -> _Inverse | None:
    """`is_first` says whether the argument that varies comes before the `constants`."""
    if not constants:
        return _OF_ONE_ARGUMENT.get(function)
    if function not in _OF_TWO_ARGUMENTS:
        return None
    constant = float(np.ravel(as_numbers(evaluate(constants[0], Batch({}, 1))))[0])
    inverse = _OF_TWO_ARGUMENTS[function][not is_first]
    return None if inverse is None else partial(inverse, constant)


def _linear(slope: float, intercept: float, columns: _Columns) -> _Columns:
    return transformed(columns, lambda z: slope * z + intercept, lambda z: np.full(len(z), slope))


def _exponential(base: float, columns: _Columns) -> _Columns:
    return transformed(columns, lambda z: base**z, lambda z: math.log(base) * base**z)


def _logarithm(base: float, columns: _Columns) -> _Columns:
    return transformed(_clipped(columns, 1.0), lambda z: np.log(z) / math.log(base), lambda z: 1 / (math.log(base) * z))


def _root(power: float, columns: _Columns) -> _Columns:
    """The inverse of a power. Only an odd power can be negative, and an interval stops at the pole of a reciprocal."""
    if power % 2 != 1:
        columns = _clipped(columns, 1.0)
    elif power < 0:
        columns = _clipped(columns, np.where(columns["estimate"] < 0, -1.0, 1.0))
    return transformed(
        columns, lambda z: np.copysign(np.abs(z) ** (1 / power), z), lambda z: np.abs(z) ** (1 / power - 1) / power
    )


def _clipped(columns: _Columns, signs: Floats | float) -> _Columns:
    """With zero, of the right sign, for an estimate or a limit that lies on the other side of zero."""
    names = ("estimate", "conf_low", "conf_high")
    return columns | {name: np.copysign(np.maximum(columns[name] * signs, 0.0), signs) for name in names}


_OF_ONE_ARGUMENT: dict[str, _Inverse] = {
    **{name: partial(_exponential, base) for name, base in _BASES.items()},
    "log1p": partial(transformed, function=np.expm1, derivative=np.exp),
    "sqrt": partial(_root, 0.5),
    "exp": partial(_logarithm, math.e),
    "-": partial(_linear, -1.0, 0.0),
}
# Each takes the constant. The first of a pair undoes f(y, constant), and the second f(constant, y).
_OF_TWO_ARGUMENTS: dict[str, tuple[Callable[[float, _Columns], _Columns] | None, ...]] = {
    "log": (_exponential, None),
    "^": (_root, _logarithm),
    "+": (lambda c, columns: _linear(1.0, -c, columns),) * 2,
    "-": (partial(_linear, 1.0), partial(_linear, -1.0)),
    "*": (lambda c, columns: _linear(1 / np.float64(c), 0.0, columns),) * 2,
    "/": (
        lambda c, columns: _linear(c, 0.0, columns),
        lambda c, columns: _linear(c, 0.0, _root(-1.0, columns)),
    ),
}
