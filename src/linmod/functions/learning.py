"""What happens to a tree besides evaluation: checking it, freezing it, and asking why it gave NaN."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import replace

import numpy as np

from linmod.arrays import Mask
from linmod.data.batch import Batch, Kind
from linmod.data.memory import MemorySource
from linmod.data.passes import Plan, run, together
from linmod.data.source import Source
from linmod.formula.syntax import Call, Name, Node, names_in
from linmod.functions.evaluation import Arguments, Scope, evaluate
from linmod.functions.kinds import resolve
from linmod.functions.own_functions import examine, is_unexamined
from linmod.functions.values import is_missing


def check(node: Node, kinds: Mapping[str, Kind]) -> None:
    """Raise, with a caret under the place, if the tree cannot be evaluated on columns of these kinds."""
    if isinstance(node, Name) and node.name in kinds:
        return
    if is_unexamined(node):  # Its type is not known until `freeze` has tried it, which then checks the tree.
        return
    with np.errstate(all="ignore"):
        Scope.probe(kinds).value(resolve(node, kinds))


def needs_learning(node: Node) -> bool:
    """Whether freezing the tree may take a pass over the rows. Freeze it regardless, as that also resolves dates."""
    if not isinstance(node, Call):
        return False
    if (node.definition is not None and node.definition.returns is None) or any(map(needs_learning, node.arguments)):
        return True
    with np.errstate(all="ignore"):
        return Arguments(node, Scope(None)).is_pending()


def freeze(nodes: Sequence[Node], source: Source) -> tuple[Node, ...]:
    """The trees with all that they learn from the data written in as constants, so that each row stands alone."""
    frozen = [resolve(_examined(node, source), source.kinds) for node in nodes]
    if pending := [index for index, node in enumerate(frozen) if needs_learning(node)]:
        scope = Scope.probe(source.kinds, source.in_memory)
        with np.errstate(all="ignore"):
            needed = _only_columns_of([frozen[index] for index in pending], source)
            learned = run(together(_plan(frozen[index], scope) for index in pending), needed)
            for index, node in zip(pending, learned, strict=True):
                scope.value(node)  # Some options can only be checked against what was learned.
                frozen[index] = node
    return tuple(frozen)


def _only_columns_of(nodes: Sequence[Node], source: Source) -> Source:
    """A pass over borrowed columns reads them all, for their checksums, unless it is told which it needs."""
    if not isinstance(source, MemorySource) or not source.checksums:
        return source
    return source.narrowed({name.name for node in nodes for name in names_in(node)}, same_batches=True)


def _examined(node: Node, source: Source) -> Node:
    """The tree once each of the user's functions in it has been tried on the rows, the innermost first."""
    if not isinstance(node, Call) or not is_unexamined(node):
        return node
    node = replace(node, arguments=tuple(_examined(argument, source) for argument in node.arguments))
    if node.definition is not None:
        draft = replace(node, definition=replace(node.definition, returns=1))
        check(draft, source.kinds)
        (frozen,) = freeze([draft], source)
        assert isinstance(frozen, Call)
        node = replace(node, definition=examine(frozen, source))
    check(node, source.kinds)
    return node


def _plan(node: Node, scope: Scope) -> Plan[Node]:
    if not isinstance(node, Call) or not needs_learning(node):
        return node
    arguments = yield from together(_plan(argument, scope) for argument in node.arguments)
    call = Arguments(replace(node, arguments=tuple(arguments)), scope)
    if call.function.learn and call.is_pending():
        return (yield from call.function.learn(call))
    return call.node


def domain_errors(node: Node, batch: Batch) -> Mask:
    """The rows that have no value because a logarithm, root or power met a negative number, not a missing one."""
    with np.errstate(all="ignore"):
        mended = Scope(batch, mending=True).rows(node)
    return is_missing(evaluate(node, batch)) & ~is_missing(mended)
