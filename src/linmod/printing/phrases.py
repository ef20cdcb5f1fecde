"""Numbers and lists as a sentence has them."""

from __future__ import annotations

import math
from collections.abc import Sequence


def figure(number: float, digits: int = 3) -> str:
    """To so many significant digits, trailing zeros and all. A whole part is never rounded."""
    if not number or not math.isfinite(number):
        return f"{number + 0.0:g}"
    scientific = f"{number:.{digits - 1}e}"
    exponent = int(scientific.partition("e")[2])
    return f"{number:.{max(digits - 1 - exponent, 0)}f}" if -5 <= exponent < max(digits, 10) else scientific


def digits_to_tell_apart(estimate: float, low: float, high: float) -> int:
    """Three, or more if an interval is so narrow that its ends would print alike."""
    if not 0 < high - low < abs(estimate) < math.inf:
        return 3
    return min(max(3, math.floor(math.log10(abs(estimate))) - math.floor(math.log10(high - low)) + 2), 15)


def p_value_text(p_value: float, alpha: float) -> str:
    """With digits enough to show on which side of `alpha` it lies."""
    if p_value < min(alpha, 1e-4):
        return f"p < {min(alpha, 1e-4):g}"
    shown = (figure(p_value, digits) for digits in range(2, 18))
    return "p = " + next(text for text in shown if (float(text) < alpha) == (p_value < alpha))


def listed(names: Sequence[str], most: int = 6, total: int = 0) -> str:
    """`a`, `a and b`, `a, b and c`, or the first few of more than `most`. `names` may be just the first of `total`."""
    total = total or len(names)
    shown = list(names if total <= most else names[: most - 1])
    if total > len(shown):
        shown.append(f"{total - len(shown):,} more")
    return " and ".join(filter(None, [", ".join(shown[:-1]), *shown[-1:]]))


def counted(count: int, noun: str) -> str:
    return f"{count:,} {noun if count == 1 else noun + 's'}"
