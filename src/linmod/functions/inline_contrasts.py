"""R's `C(g, contr.sum)`, which names a factor's contrasts in the formula."""

from __future__ import annotations

from dataclasses import replace
from typing import NamedTuple

from linmod.formula.syntax import Call, Constant, Name, Node
from linmod.functions.evaluation import FUNCTIONS, Arguments, Scope
from linmod.functions.factors import factor_argument
from linmod.functions.values import Value

_SCHEMES = ("treatment", "sum", "helmert", "poly", "SAS")
_MOST = 10_000


class InlineContrasts(NamedTuple):
    scheme: str
    base: int  # of treatment contrasts, counted from 1
    how_many: int  # 0 for all


@FUNCTIONS.function("C", "object contr how.many base", gives_factor=True)
def _with_contrasts(call: Arguments) -> Value:
    return factor_argument(call, call["object"])


def with_schemes_quoted(node: Node) -> Node:
    """The tree with the scheme in `C()` as text, so that it is not taken for a column, and its object a factor."""
    if not isinstance(node, Call):
        return node
    if node.function != "C":
        return replace(node, arguments=tuple(map(with_schemes_quoted, node.arguments)))
    call = Arguments(node, Scope(None))
    given = call.named.get("contr", Name("treatment"))
    name = given.name if isinstance(given, Name) else given.value if isinstance(given, Constant) else None
    if not isinstance(name, str) or name.removeprefix("contr.") not in _SCHEMES:
        raise given.span.error(
            "C() takes contr.sum, contr.helmert, contr.poly, contr.SAS or contr.treatment, as in C(g, contr.sum). "
            "Choose a baseline with the baseline option, and give a matrix with the contrasts option."
        )
    scheme = name.removeprefix("contr.")
    others = {parameter: each for parameter, each in call.named.items() if parameter in ("how.many", "base")}
    return call.rewritten("C", call.rewritten("factor", call["object"]), Constant(scheme), **others)


def inline_contrasts(node: Node, levels: int) -> InlineContrasts | None:
    """What the tree asks for, if it is a call of `C()` on a factor with so many levels."""
    if not (isinstance(node, Call) and node.function == "C"):
        return None
    call = Arguments(node, Scope(None))
    scheme = call.text("contr")
    if "base" in call and scheme != "treatment":
        raise call.error("Only contr.treatment has a base.", "base")
    base = levels if scheme == "SAS" else call.whole("base", 1, 1, levels)
    how_many = min(call.whole("how.many", 0, 1, _MOST), levels - 1)
    return InlineContrasts("treatment" if scheme == "SAS" else scheme, base, how_many)
