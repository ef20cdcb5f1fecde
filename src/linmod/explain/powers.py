"""The columns of `poly()`, multiplied out into plain powers."""

from __future__ import annotations

from typing import NamedTuple

import numpy as np

from linmod.explain.anatomy import Anatomy, name_of
from linmod.formula import Call, Name, Node
from linmod.functions.poly import in_powers

_MOST_DIGITS = 17


class Powers(NamedTuple):
    """One column of an orthogonal polynomial."""

    multiples: dict[str, float]  # by the name of each power, which is empty for the constant
    digits: int  # that the multiples need, for they largely cancel if the variable is far from zero


def powers_of(anatomy: Anatomy) -> dict[str, Powers]:
    """By each column's name in the equation."""
    found = {}
    for index in (index for predictor in anatomy.predictors for index in predictor.variables):
        variable, frozen = anatomy.fit.terms.variables[index], anatomy.fit.specification.variables[index].node
        if isinstance(frozen, Call) and frozen.function == ".poly":
            inner = frozen.arguments[0]
            name = name_of(inner) if _is_one_word(inner) else f"({name_of(inner)})"
            multiples, cancellation = in_powers(frozen)
            names = ["", name, *(f"{name}^{power}" for power in range(2, len(multiples) + 1))]
            digits = np.clip(np.ceil(np.log10(np.nan_to_num(cancellation, nan=np.inf))) + 3, 4, _MOST_DIGITS)
            for row, suffix in enumerate(anatomy.schema.suffixes(index, True)):
                by_power = dict(zip(names, multiples[row, : row + 2].tolist(), strict=False))
                found[name_of(variable) + suffix] = Powers(by_power, int(digits[row]))
    return found


def _is_one_word(node: Node) -> bool:
    """A name, or a call such as log(x), which needs no brackets before it is raised to a power."""
    return isinstance(node, Name) or (isinstance(node, Call) and node.function.isidentifier())
