"""A hypothesis such as `poly(x, 2)1 + 2 * gB = 1`, read as exact linear equations in the coefficients.

An expression such as `exp(a) / b` is read as a tree, whose linear parts are exact in the same way.
"""

from __future__ import annotations

import difflib
import itertools
import math
import re
from collections import Counter
from collections.abc import Sequence
from fractions import Fraction
from functools import reduce

import numpy as np

from linmod.errors import FormulaError, shortened
from linmod.fitting.restrictions import CONSTANT, Linear, combined
from linmod.formula import Constant, Name, Node, Span, parse, quote_name
from linmod.functions.derivatives import SMOOTH_FUNCTIONS

_NUMBER = re.compile(r"(?:[0-9]+\.?[0-9]*|\.[0-9]+)(?:[eE][+-]?[0-9]+)?")
_OPERATOR = re.compile(rf"==?|[-+*/^()]|(?:{'|'.join(SMOOTH_FUNCTIONS)})\(")
_END_OF_NAME = re.compile(r"\s*(?:[-+*/^)=<>!,&]|$)")
_WORD = re.compile(r"(?:`[^`]*`|\([^()]*\)|[^-+*/^()=\s])+")


class _NotLinearError(Exception):
    def __init__(self, node: Node) -> None:
        self.node = node


class EquationReader:
    """Coefficients' names hold brackets, spaces and operators, so they are found first and the rest is parsed."""

    def __init__(self, names: Sequence[str]) -> None:
        self._names, self._counts = names, Counter(names)
        self._positions = {name: position for position, name in enumerate(names)}
        self._spellings: dict[str, str] = {}
        for name in names:
            bare = name.replace("`", "")
            tight = bare.replace(" ", "") if "(" in bare else bare
            for spelling in (bare, tight, f"`{bare}`", f"`{tight}`", quote_name(name)):
                self._spellings.setdefault(spelling, name)
        self._spellings |= {name: name for name in names}
        self._lengths = sorted({len(spelling) for spelling in self._spellings}, reverse=True)

    def read(self, text: str) -> list[Linear]:
        """`a = b = c` is two equations, and an expression alone is set to zero."""
        sides = self._sides(text)
        if not all(side.strip() for side in sides):
            raise Span(text, 0, len(text)).error("A hypothesis needs something on each side, such as 'a = b'.")
        try:
            values = [self._linear(parse(side.strip())) for side in sides]
        except _NotLinearError as error:
            raise error.node.span.error(
                "A hypothesis must be linear: coefficients can be added, and multiplied by numbers. "
                "For any other arithmetic, use estimate()."
            ) from None
        equations = [combined(left, -1, right) for left, right in itertools.pairwise(values)] or values
        if any(equation.keys() <= {CONSTANT} for equation in equations):
            raise Span(text, 0, len(text)).error("This says nothing about any coefficient. Write one like 'a = b'.")
        return equations

    def expression(self, text: str) -> Node:
        """The tree of any arithmetic of the coefficients."""
        first, *others = self._sides(text)
        if others or not first.strip():
            message = "Write an expression such as 'a - b' or 'a / b'. An equation is for test()."
            raise Span(text, 0, len(text)).error(message)
        return parse(first.strip())

    def linear(self, node: Node) -> Linear | None:
        """A part of an `expression` as a sum of multiples of the coefficients, if it is one."""
        try:
            return self._linear(node)
        except _NotLinearError:
            return None

    def _sides(self, text: str) -> list[str]:
        """The text between the equals signs, with every name in a form that the parser reads."""
        sides, position, after_number = [""], 0, False
        while position < len(text):
            if text[position].isspace():
                written = piece = text[position]
            elif written := self._name_at(text, position):
                piece = ("* " if after_number else "") + quote_name(self._spellings[written])
                after_number = False
            elif match := _NUMBER.match(text, position) or _OPERATOR.match(text, position):
                written = piece = match.group()
                if written[0].isalpha() and after_number:
                    piece = f"* {written}"
                after_number = match.re is _NUMBER
            else:
                raise self._unknown(text, position)
            if written in ("=", "=="):
                sides.append("")
            else:
                sides[-1] += piece
            position += len(written)
        return sides

    def _name_at(self, text: str, position: int) -> str:
        for length in self._lengths:
            written = text[position : position + length]
            if written in self._spellings and _END_OF_NAME.match(text, position + len(written)):
                return written
        return ""

    def _unknown(self, text: str, position: int) -> FormulaError:
        if text[position] in "<>!":
            return Span(text, position, position + 1).error("Only equalities can be tested. Write a = b.")
        if text[position] in ",&":
            return Span(text, position, position + 1).error("Give several hypotheses as a list: ['a = 0', 'b = 0'].")
        word = match.group() if (match := _WORD.match(text, position)) else text[position]
        span, bare = Span(text, position, position + len(word)), word.strip("`")
        if word in self._spellings:
            return span.error("An operator such as + or = is missing after this.")
        likely = [name for name in self._names if name.startswith(bare) and ":" not in name[len(bare) :]]
        likely = likely or difflib.get_close_matches(bare, self._names, 1)
        listing = shortened(likely or self._names)
        advice = f"Did you mean {listing}?" if likely else f"Its coefficients are: {listing or 'none'}."
        return span.error(f"The model has no coefficient '{bare}'. {advice}")

    def _linear(self, node: Node) -> Linear:
        if isinstance(node, Name):
            if self._counts[node.name] != 1:
                raise node.span.error(f"No single coefficient is called {node.name}. Rename a column or a level.")
            return {self._positions[node.name]: Fraction(1)}
        if isinstance(node, Constant):
            return _constant(node.value, node)
        if not node.arguments:
            raise node.span.error("There is nothing between the parentheses.")
        first, *rest = map(self._linear, node.arguments)
        if node.function in ("(", "+", "-"):
            sign = -1 if node.function == "-" else 1
            return reduce(lambda a, b: combined(a, sign, b), rest, first) if rest else combined({}, sign, first)
        if node.function in SMOOTH_FUNCTIONS and not rest:
            if not first.keys() <= {CONSTANT}:
                raise _NotLinearError(node)
            with np.errstate(all="ignore"):
                return _constant(float(SMOOTH_FUNCTIONS[node.function][0](float(first.get(CONSTANT, 0)))), node)
        for operand in rest:
            first = _apply(node.function, first, operand, node)
        if not rest:
            raise node.span.error("An operator such as * is missing before the parenthesis.")
        return first


def _constant(value: object, node: Node) -> Linear:
    """The number as it was written in decimal, so that 0.1 + 0.2 is 0.3."""
    if not isinstance(value, float) or not math.isfinite(value):
        raise node.span.error("This is not a finite number.")
    return {CONSTANT: Fraction(repr(value))} if value else {}


def _apply(operator: str, left: Linear, right: Linear, node: Node) -> Linear:
    a, b = (side.get(CONSTANT, Fraction(0)) if side.keys() <= {CONSTANT} else None for side in (left, right))
    if operator == "*" and a is not None:
        return combined({}, a, right)
    if operator == "*" and b is not None:
        return combined({}, b, left)
    try:
        if operator == "/" and b is not None:
            return combined({}, 1 / b, left)
        if operator == "^" and a is not None and b is not None:
            return _constant(float(a) ** float(b), node)
    except ArithmeticError:
        raise node.span.error("This is not a finite number.") from None
    raise _NotLinearError(node)
