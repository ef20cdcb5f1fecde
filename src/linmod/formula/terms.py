"""The terms of a model, and what needs no data: their text, their coding and their margins."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Collection, Iterable, Sequence
from dataclasses import dataclass, replace
from itertools import chain

from linmod.errors import FormulaError
from linmod.formula.grammar import INFIX, precedence
from linmod.formula.syntax import Node


@dataclass(frozen=True, slots=True)
class Variable:
    """A column or an expression of columns. Two variables are the same if their labels are."""

    label: str
    node: Node


@dataclass(frozen=True, slots=True)
class Term:
    """A variable, or an interaction of several. `variables` are rising indexes into `Terms.variables`."""

    label: str
    variables: tuple[int, ...]

    @classmethod
    def of(cls, indexes: Iterable[int], variables: Sequence[Variable]) -> Term:
        ordered = tuple(sorted(indexes))
        return cls(":".join([variables[index].label for index in ordered]), ordered)


@dataclass(frozen=True, slots=True)
class AbsorbedTerm:
    """A factor after the `|`: one variable, or several that are crossed, as in `region^year`."""

    variables: tuple[Variable, ...]

    @property
    def label(self) -> str:
        return "^".join(_operand(variable, INFIX["^"]) for variable in self.variables)


@dataclass(frozen=True, slots=True)
class Terms:
    """A formula with its operators worked out.

    `variables` are those of the right-hand side, without offsets, in order of first appearance. They include the
    subtracted ones, which still remove the rows where they are missing. An offset's node is what stands inside
    `offset()`, and its label is the whole call.
    """

    response: Variable
    variables: tuple[Variable, ...]
    terms: tuple[Term, ...]
    intercept: bool
    offsets: tuple[Variable, ...]
    # The response was also a term. R drops that term, but codes the factors as if it were there.
    dropped_response: bool = False
    absorbed: tuple[AbsorbedTerm, ...] = ()  # they span the constant, so with any there is no intercept

    @property
    def has_constant(self) -> bool:
        """Whether an intercept or absorbed effects span the constant."""
        return self.intercept or bool(self.absorbed)

    @property
    def absorbed_variables(self) -> tuple[Variable, ...]:
        """The distinct variables of the absorbed terms."""
        return tuple({each.label: each for term in self.absorbed for each in term.variables}.values())

    def absorbing(self, absorbed: Sequence[AbsorbedTerm]) -> Terms:
        """The same terms with these after the `|`."""
        return replace(self, intercept=False, absorbed=tuple(absorbed)) if absorbed else self

    def with_absorbed(self, indexes: Collection[int]) -> Terms:
        """The model with the crossing of these variables moved after the `|`, and no term that holds them all."""
        others = (term for term in self.terms if not set(indexes) <= set(term.variables))
        crossing = AbsorbedTerm(tuple(self.variables[index] for index in indexes))
        return self.with_terms(others).absorbing([*self.absorbed, crossing])

    @property
    def text(self) -> str:
        """The simplified formula, as R's `update` writes it: `y ~ a + b + a:b + offset(w) - 1`."""
        parts = [self._written(term) for term in self.terms] + [offset.label for offset in self.offsets]
        text = f"{self.response.label} ~ {' + '.join(parts) or '1'}{'' if self.has_constant else ' - 1'}"
        return text + self.absorbed_text

    @property
    def absorbed_text(self) -> str:
        """How `text` ends if there are absorbed effects: ` | firm + year`."""
        return f" | {' + '.join(term.label for term in self.absorbed)}" if self.absorbed else ""

    def with_terms(self, terms: Iterable[Term]) -> Terms:
        """The model with only these `terms`, whose indexes refer to `self.variables`.

        As in R, variables are numbered afresh by first appearance, so a label may turn from `b:a` into `a:b`.
        """
        kept = sorted(dict.fromkeys([term.variables for term in terms]), key=len)
        used = dict.fromkeys(chain.from_iterable(kept))
        order = sorted(used, key=lambda index: self.variables[index].label != self.response.label)
        variables = tuple(self.variables[index] for index in order)
        renumbered = {old: new for new, old in enumerate(order)}
        simplified = tuple([Term.of(map(renumbered.__getitem__, indexes), variables) for indexes in kept])
        return Terms(self.response, variables, simplified, self.intercept, self.offsets, absorbed=self.absorbed)

    def contrast_coded(self, is_factor: Sequence[bool]) -> tuple[tuple[bool, ...], ...]:
        """For each variable of each term, whether it is a factor that gets contrasts, not a dummy per level.

        `is_factor` has an entry for each of `variables`. A factor gets contrasts if the rest of its term is empty,
        or lies within an earlier term. Without an intercept, the first factor gets a dummy per level.
        """
        earlier = _Containment()
        if self.dropped_response:
            earlier.add((0,))
        has_constant = self.has_constant
        coding = []
        for term in self.terms:
            flags = []
            for index in term.variables:
                if is_factor[index]:
                    rest = [other for other in term.variables if other != index]
                    flags.append(has_constant and (not rest or earlier.containing(rest) != 0))
                    has_constant = True
                else:
                    flags.append(False)
            coding.append(tuple(flags))
            earlier.add(term.variables)
        return tuple(coding)

    def droppable(self) -> tuple[Term, ...]:
        """The terms that lie within no other: R's `drop.scope`."""
        model = _Containment(self.terms)
        return tuple(term for term in self.terms if model.containing(term.variables).bit_count() == 1)

    def addable(self, upper: Terms) -> tuple[Term, ...]:
        """The terms of `upper` that this model lacks, and that hold no other such term: R's `add.scope`."""
        present = {self._labels(term): term for term in self.terms}
        absent = [term for term in upper.terms if present.pop(upper._labels(term), None) is None]
        if present:
            labels = ", ".join(term.label for term in present.values())
            raise FormulaError(f"The scope lacks terms of the model: {labels}. Start it with a dot: ~ . + x.")
        candidates = _Containment(absent)
        blocked = 0  # a bit for each absent term that contains another
        for position, term in enumerate(absent):
            blocked |= candidates.containing(term.variables) ^ (1 << position)
        return tuple(term for position, term in enumerate(absent) if not blocked >> position & 1)

    def _labels(self, term: Term) -> frozenset[str]:
        """What identifies a term across formulas, where `a:b` may be `b:a`."""
        return frozenset([self.variables[index].label for index in term.variables])

    def _written(self, term: Term) -> str:
        """The label, with the parentheses that a variable such as `x > 0` needs to be read back."""
        beside = INFIX[":" if len(term.variables) > 1 else "+"]
        return ":".join(_operand(self.variables[index], beside) for index in term.variables)


def _operand(variable: Variable, beside: float) -> str:
    return f"({variable.label})" if precedence(variable.node) < beside else variable.label


class _Containment:
    """An index from variables to the terms that contain them. A set of terms is an integer with a bit per term."""

    def __init__(self, terms: Iterable[Term] = ()) -> None:
        self._terms_with: defaultdict[int, int] = defaultdict(int)
        self._count = 0
        for term in terms:
            self.add(term.variables)

    def add(self, variables: Collection[int]) -> None:
        for variable in variables:
            self._terms_with[variable] |= 1 << self._count
        self._count += 1

    def containing(self, variables: Collection[int]) -> int:
        """The set of the terms that contain all of `variables`."""
        found = (1 << self._count) - 1
        for variable in variables:
            found &= self._terms_with[variable]
        return found
