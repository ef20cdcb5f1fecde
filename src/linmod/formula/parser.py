"""Tokens to a syntax tree: one Pratt parser for formulas and for expressions."""

from __future__ import annotations

from functools import lru_cache

from linmod.errors import FormulaError
from linmod.formula import hints
from linmod.formula.grammar import CHAINED, COMPARISON, CONSTANTS, INFIX, PREFIX
from linmod.formula.limits import MAX_DEPTH, MAX_LENGTH
from linmod.formula.syntax import Call, Constant, Name, Node, Span
from linmod.formula.tokens import Token, number_value, tokenize

_TOO_DEEP = f"This is nested more than {MAX_DEPTH} levels deep. Compute a part of it as a column of the data."
_BARE = ("word", "number")


def parse(text: str) -> Node:
    """The tree of a formula (`y ~ a * b`) or of an expression (`1 / variance`)."""
    if not isinstance(text, str):
        raise FormulaError(f'A formula or expression is text, such as "y ~ x", not {type(text).__name__}.')
    if len(text) > MAX_LENGTH:
        raise Span(text, MAX_LENGTH, len(text)).error(
            f"The formula has {len(text):,} characters; the limit is {MAX_LENGTH:,}. "
            "Write . for all the other columns: y ~ ."
        )
    return _parse(text)


@lru_cache(maxsize=256)
def _parse(text: str) -> Node:
    if not text.strip():
        raise FormulaError("The formula or expression is empty. A formula looks like y ~ x.")
    tree = _Parser(tokenize(text)).whole()
    # The parser's count of its recursion misses `a * b * c * ...`, whose tree deepens in a loop.
    level = [tree]
    for _ in range(MAX_DEPTH):
        level = [argument for node in level if isinstance(node, Call) for argument in node.arguments]
        if not level:
            return tree
    raise level[0].span.error(_TOO_DEEP)


def _across(first: Span, last: Span) -> Span:
    return Span(first.text, first.start, last.stop)


class _Parser:
    def __init__(self, tokens: list[Token]) -> None:
        self._tokens = tokens
        self._position = 0
        self._depth = 0

    def whole(self) -> Node:
        tree = self._expression(0)
        if self._next.kind != "end":
            raise self._unexpected()
        return tree

    @property
    def _next(self) -> Token:
        return self._tokens[self._position]

    def _operator(self, ahead: int = 0) -> str:
        """The text of the next token if it is an operator, and otherwise the empty string."""
        token = self._tokens[self._position + ahead]
        return token.text if token.kind == "operator" else ""

    def _take(self) -> Token:
        self._position += 1
        return self._tokens[self._position - 1]

    def _expression(self, outer_precedence: int) -> Node:
        """An operand, and the operators after it whose precedence is above `outer_precedence`."""
        self._depth += 1
        if self._depth > MAX_DEPTH:
            raise self._next.span.error(_TOO_DEEP)
        tree = self._operand()
        while (precedence := INFIX.get(operator := self._operator(), 0)) > outer_precedence:
            self._take()
            operands = [tree, self._expression(precedence - 1 if operator == "^" else precedence)]
            while operator in CHAINED and self._operator() == operator:
                self._take()
                operands.append(self._expression(precedence))
            if precedence == COMPARISON == INFIX.get(self._operator()):
                raise self._next.span.error("Comparisons cannot be chained. Join two with &: 1 < x & x < 5.")
            tree = Call(operator, tuple(operands), (), _across(tree.span, operands[-1].span))
        self._depth -= 1
        return tree

    def _operand(self) -> Node:
        kind, text, span = token = self._take()
        if kind == "number":
            return Constant(number_value(text), span)
        if kind == "string":
            return Constant(text, span)
        if kind == "word" and text in CONSTANTS:
            return Constant(CONSTANTS[text], span)
        if kind == "word" and text in hints.FOREIGN_WORDS:
            raise span.error(hints.FOREIGN_WORDS[text])
        if kind in ("word", "quoted"):
            return self._call(token) if self._operator() == "(" else Name(text, span)
        if text in PREFIX:
            operand = self._expression(PREFIX[text])
            return Call(text, (operand,), (), _across(span, operand.span))
        if text == "(":
            inside = self._expression(0)
            return Call("(", (inside,), (), _across(span, self._close(token)))
        if kind == "end":
            last = self._tokens[-2]
            remedy = " For a model with no predictors, write y ~ 1." if last.text == "~" else ""
            raise span.error(f"Expected a column or a value after {last.text}, but the text ends.{remedy}")
        if text == "=":
            raise span.error("Unexpected =. The comparisons are ==, !=, <, <=, > and >=.")
        raise span.error(f"Expected a column or a value, not '{text}'.")

    def _call(self, function: Token) -> Call:
        if hint := hints.foreign_function(function.text):
            raise function.span.error(hint)
        if function.text in INFIX or function.text in ("(", "!"):
            raise function.span.error("Write an operator beside its operands, without backticks: a + b.")
        opening = self._take()
        arguments: list[Node] = []
        keywords: list[str] = []
        named: set[str] = set()
        more = self._operator() != ")"
        while more:
            keywords.append(self._keyword(named))
            arguments.append(self._expression(0))
            if more := self._operator() == ",":
                self._take()
        span = _across(function.span, self._close(opening))
        if function.text == "C" and len(arguments) < 2:
            raise function.span.error(hints.BARE_C)
        return Call(function.text, tuple(arguments), tuple(keywords) if named else (), span)

    def _keyword(self, named: set[str]) -> str:
        """The next argument's keyword, which is added to `named`, or the empty string for a positional one."""
        kind, text, span = self._next
        if kind not in ("word", "quoted", "string") or not text or self._operator(1) != "=":
            return ""
        if text in named:
            raise span.error(f"The argument {text} is given twice. Keep one.")
        named.add(text)
        self._position += 2
        return text

    def _close(self, opening: Token) -> Span:
        if self._next.kind == "end":
            raise opening.span.error("This parenthesis is never closed. Add the closing one.")
        if self._operator() != ")":
            raise self._unexpected()
        return self._take().span

    def _unexpected(self) -> FormulaError:
        """The error for a token that follows a complete operand but is not an operator."""
        before, token = self._tokens[self._position - 1], self._next
        if token.kind in ("word", "operator") and (hint := hints.misplaced(token.text)):
            return token.span.error(hint)
        if before.kind == "word" and before.text.lower() == "not":
            return before.span.error(str(hints.misplaced("not")))
        if before.kind not in _BARE or token.kind not in _BARE:
            return token.span.error("An operator such as + or * is missing before this.")
        last = self._position
        while self._tokens[last + 1].kind in _BARE:
            last += 1
        span = _across(before.span, self._tokens[last].span)
        name = span.text[span.start : span.stop][:100]
        return span.error(
            f"If this is one column, put its name in backticks: `{name}`. "
            "Otherwise an operator such as + or * is missing."
        )
