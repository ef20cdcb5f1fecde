"""Numbers that a workbook or JSON stores as numbers, written as cells of text that can be read in only one way."""

from __future__ import annotations

import re
from collections.abc import Iterable
from decimal import Decimal

from linmod.data.cell_rules import AMOUNT, NUMBERS

_is_figure = re.compile("|".join([*NUMBERS.values(), AMOUNT])).fullmatch


def has_typed_comma(cells: Iterable[object]) -> bool:
    """Whether someone typed a number such as 2,125 as text."""
    return any(_is_figure(cell.strip()) for cell in cells if type(cell) is str and "," in cell)


def spell_number(number: str, mark: str | None, beside_comma: bool) -> str:
    """Write `number`, which has a decimal point, with the decimal `mark` that the user gave, if any.

    Beside a typed comma, 1.125 becomes 1125e-3: it cannot pass for thousands, nor suggest what the comma means.
    """
    if mark is None and beside_comma and "." in number:
        sign, digits, exponent = Decimal(number).as_tuple()
        return f"{'-' if sign else ''}{''.join(map(str, digits))}e{exponent}"
    return number.replace(".", ",") if mark == "," else number
