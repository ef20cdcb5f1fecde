"""Text that reads well at a prompt and in a notebook. Its blocks hold plain text, which each format escapes."""

from __future__ import annotations

import html
import re
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass
from typing import NamedTuple, TypeAlias

from linmod.printing import escape_latex, escape_markdown
from linmod.printing.alignment import printable
from linmod.printing.escaping import NO_MATH

_TERMS_PER_LINE = 4
_MATH_SYMBOLS = {character: "\\" + character for character in "#$%&_{}"} | {
    "\\": r"{\backslash}",
    "^": r"\hat{\ }",
    "~": r"{\sim}",
    "<": "{<}",
    ">": "{>}",
    "|": r"{\vert}",
}


@dataclass(frozen=True)
class Heading:
    text: str


@dataclass(frozen=True)
class Paragraph:
    text: str


@dataclass(frozen=True)
class Bullet:
    """`lead` names what the bullet is about, and is set in bold."""

    lead: str
    text: str
    details: tuple[str, ...] = ()


@dataclass(frozen=True)
class Bullets:
    items: tuple[Bullet, ...]


class Product(NamedTuple):
    """A number as it is printed, times some named things. An offset has no number."""

    number: str
    names: tuple[str, ...] = ()


@dataclass(frozen=True)
class Equation:
    """`left` is the response, or if `for_level` the level that the equation is for."""

    left: str
    products: tuple[Product, ...]
    for_level: bool = False
    times: str = "x"

    @property
    def right(self) -> str:
        """The sum, as plain text."""
        return " ".join(_signed(self.products, " ", f" {self.times} "))

    @property
    def text(self) -> str:
        return f"{self.left}{':' if self.for_level else ' ='} {self.right}"

    def latex(self, name: Callable[[str], str]) -> str:
        """Lines of an `aligned` environment."""
        named = (Product(_latex_number(number), tuple(map(name, names))) for number, names in self.products)
        terms = list(_signed(named, r"\,", r" \times "))
        lines = (" ".join(terms[start : start + _TERMS_PER_LINE]) for start in range(0, len(terms), _TERMS_PER_LINE))
        left = name(self.left + ":") + r" & \quad " if self.for_level else rf"\widehat{{{name(self.left)}}} &= "
        return left + " \\\\\n& \\qquad {} ".join(lines)


@dataclass(frozen=True)
class Equations:
    lines: tuple[Equation, ...]


Block: TypeAlias = Heading | Paragraph | Bullets | Equations


class Text(str):
    """A string that shows as itself at a prompt, and as Markdown or mathematics in a notebook.

    Examples:
        >>> model.equation().splitlines()[0]
        'abundance = 12.59 + 0.005975 WatrCont - 12.43 [Topo = Hummock]'
    """

    blocks: tuple[Block, ...] = ()

    @property
    def markdown(self) -> str:
        r"""As Markdown, in which every name appears as it was typed.

        Examples:
            >>> print(model.equation().markdown)
            abundance = 12.59 + 0.005975 WatrCont - 12.43 \[Topo = Hummock\]
            ...
        """
        return "\n\n".join(map(_markdown, self.blocks))

    @property
    def html(self) -> str:
        """As a fragment of HTML, with every name escaped.

        Examples:
            >>> print(model.equation().html)
            <div ...><p class="equation">abundance = 12.59 + ...</p></div>
        """
        return f'<div class="{NO_MATH}">{"".join(map(_html, self.blocks))}</div>'

    @property
    def latex(self) -> str:
        r"""The equations as an `aligned` environment, for use in math mode with amsmath; empty if there are none.

        Examples:
            >>> print(model.equation().latex)
            \begin{aligned}
            \widehat{\text{abundance}} &= 12.59 + 0.005975\,\text{WatrCont} - ...
            \end{aligned}
        """
        return _aligned(self.blocks, lambda name: rf"\text{{{escape_latex(name)}}}")

    def __repr__(self) -> str:
        return str(self)

    def _repr_markdown_(self) -> str:
        def shown(block: Block) -> str:
            return f"$$\n{_aligned([block], _portable_name)}\n$$" if isinstance(block, Equations) else _markdown(block)

        return "\n\n".join(map(shown, self.blocks))

    def _repr_latex_(self) -> str | None:
        mathematics = _aligned(self.blocks, _portable_name)
        return f"$${mathematics}$$" if mathematics else None


def text_of(blocks: Iterable[Block]) -> Text:
    parts = tuple(blocks)
    text = Text("\n\n".join(map(_plain, parts)))
    text.blocks = parts
    return text


def _signed(products: Iterable[Product], space: str, times: str) -> Iterator[str]:
    for position, (number, names) in enumerate(products):
        size = number.removeprefix("-")
        sign = ("-" if size != number else "") if position == 0 else "- " if size != number else "+ "
        yield sign + space.join(filter(None, [size, times.join(names)]))


def _latex_number(number: str) -> str:
    mantissa, _, exponent = number.partition("e")
    return rf"{mantissa} \cdot 10^{{{int(exponent)}}}" if exponent else number


def _portable_name(name: str) -> str:
    """MathJax and KaTeX disagree on escapes within \\text, so special characters are set outside it."""
    parts = re.split(f"([{re.escape(''.join(_MATH_SYMBOLS))}])", _visible(name))
    return "".join(_MATH_SYMBOLS.get(part) or rf"\text{{{part}}}" for part in parts if part)


def _aligned(blocks: Iterable[Block], name: Callable[[str], str]) -> str:
    lines = [line.latex(name) for block in blocks if isinstance(block, Equations) for line in block.lines]
    return "\\begin{aligned}\n" + " \\\\\n".join(lines) + "\n\\end{aligned}" if lines else ""


def _visible(text: str) -> str:
    """With control characters spelt out, so that a name cannot break a line or steer the terminal."""
    return "\\".join(map(printable, text.split("\\")))


def _plain(block: Block) -> str:
    match block:
        case Heading(text):
            return f"{text}\n{'-' * len(text)}"
        case Paragraph(text):
            lines = [text]
        case Bullets(items):
            lines = [line for item in items for line in (f"- {item.lead}: {item.text}", *_indented(item.details))]
        case Equations(equations):
            lines = [each.text for each in equations]
    return "\n".join(map(_visible, lines))


def _indented(details: Iterable[str]) -> Iterator[str]:
    return (f"  - {detail}" for detail in details)


def _markdown(block: Block) -> str:
    def escape(text: str) -> str:
        return escape_markdown(_visible(text).strip())

    match block:
        case Heading(text):
            return f"### {escape(text)}"
        case Paragraph(text):
            return escape(text)
        case Bullets(items):
            return "\n".join(
                line
                for item in items
                for line in (f"- **{escape(item.lead)}:** {escape(item.text)}", *_indented(map(escape, item.details)))
            )
        case Equations(equations):
            return "\n\n".join(escape(each.text) for each in equations)


def _html(block: Block) -> str:
    def escape(text: str) -> str:
        return html.escape(_visible(text))

    def listed(items: Iterable[str]) -> str:
        inside = "".join(f"<li>{item}</li>" for item in items)
        return inside and f"<ul>{inside}</ul>"

    match block:
        case Heading(text):
            return f"<h3>{escape(text)}</h3>"
        case Paragraph(text):
            return f"<p>{escape(text)}</p>"
        case Bullets(items):
            return listed(
                f"<strong>{escape(item.lead)}:</strong> {escape(item.text)}{listed(map(escape, item.details))}"
                for item in items
            )
        case Equations(equations):
            return "".join(f'<p class="equation">{escape(each.text)}</p>' for each in equations)
