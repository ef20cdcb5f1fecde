"""What happens to a tree besides evaluation: checking it, freezing it, and asking why it gave NaN."""

from __future__ import annotations

from collections.abc import Mapping, Sequence

import numpy as np

from linmod.arrays import Mask
from linmod.data.batch import Batch, Kind
from linmod.data.passes import Plan, run, together
from linmod.data.source import Source
from linmod.formula.syntax import Call, Name, Node
from linmod.functions.evaluation import Arguments, Scope, evaluate
from linmod.functions.kinds import resolve
from linmod.functions.values import is_missing


def check(node: Node, kinds: Mapping[str, Kind]) -> None:
    """Raise, with a caret under the place, if the tree cannot be evaluated on columns of these kinds."""
    if isinstance(node, Name) and node.name in kinds:
        return
    with np.errstate(all="ignore"):
        Scope.probe(kinds).value(resolve(node, kinds))


def needs_learning(node: Node) -> bool:
    """Whether freezing the tree may take a pass over the rows. Freeze it regardless, as that also resolves dates."""
    if not isinstance(node, Call):
        return False
    if any(map(needs_learning, node.arguments)):
        return True
    with np.errstate(all="ignore"):
        return Arguments(node, Scope(None)).is_pending()


def freeze(nodes: Sequence[Node], source: Source) -> tuple[Node, ...]:
    """The trees with all that they learn from the data written in as constants, so that each row stands alone."""
    frozen = [resolve(node, source.kinds) for node in nodes]
    if pending := [index for index, node in enumerate(frozen) if needs_learning(node)]:
        scope = Scope.probe(source.kinds, source.in_memory)
        with np.errstate(all="ignore"):
            learned = run(together(_plan(frozen[index], scope) for index in pending), source)
            for index, node in zip(pending, learned, strict=True):
                scope.value(node)  # Some options can only be checked against what was learned.
                frozen[index] = node
    return tuple(frozen)


def _plan(node: Node, scope: Scope) -> Plan[Node]:
    if not isinstance(node, Call) or not needs_learning(node):
        return node
    arguments = yield from together(_plan(argument, scope) for argument in node.arguments)
    call = Arguments(Call(node.function, tuple(arguments), node.keywords, node.span), scope)
    if call.function.learn and call.is_pending():
        return (yield from call.function.learn(call))
    return call.node


def domain_errors(node: Node, batch: Batch) -> Mask:
    """The rows that have no value because a logarithm, root or power met a negative number, not a missing one."""
    with np.errstate(all="ignore"):
        mended = Scope(batch, mending=True).rows(node)
    return is_missing(evaluate(node, batch)) & ~is_missing(mended)
