"""Numbers as R writes them.

R formats a vector as a whole: every element gets the same notation and the same number of decimals, the fewest that
show each one to the significant digits asked for. NaN stands for R's NA unless a caller spells it otherwise.
"""

import functools
import math
import sys
from collections.abc import Iterable, Sequence
from itertools import repeat

_SMALLEST_P_VALUE = sys.float_info.epsilon


def format_numbers(values: Iterable[float], digits: int = 7, *, missing: str = "NA") -> list[str]:
    """R's `format(values, digits = digits)`: one notation for all, padded to one width."""
    # Adding zero turns -0.0 into 0.0.
    numbers = [float(value) + 0.0 for value in values]
    spec = _common_spec(sorted(filter(math.isfinite, set(numbers)), key=abs), digits)
    cells = list(map(format, numbers, repeat(spec)))
    if not all(map(math.isfinite, numbers)):
        cells = [cell if math.isfinite(x) else _not_finite(x, missing) for x, cell in zip(numbers, cells, strict=True)]
    return list(map(str.rjust, cells, repeat(max(map(len, cells), default=0))))


def format_number(x: float, digits: int = 7, *, missing: str = "NA") -> str:
    """R's `format(x, digits = digits)` of one number."""
    return format_numbers((x,), digits, missing=missing)[0]


def format_general(x: float, digits: int) -> str:
    """R's `formatC(x, digits = digits)`: C's `%g`, padded to one place more than the digits."""
    return (f"{x + 0.0:.{digits}g}" if math.isfinite(x) else _not_finite(x, "NaN")).rjust(digits + 1)


def format_p_values(values: Iterable[float], digits: int = 3, *, missing: str = "NA") -> list[str]:
    """R's `format.pval`: large and small values in separate formats, and a bound for those lost in rounding."""
    p_values = [float(p) for p in values]
    split = 1e-4 if digits > 1 else 1e-3
    large = [p for p in p_values if p >= split]
    small = [p for p in p_values if _SMALLEST_P_VALUE <= p < split]
    cells = dict(zip(large + small, format_numbers(large, digits) + format_numbers(small, digits), strict=True))
    bound = _p_value_bound(digits, max(map(len, cells.values()), default=None))
    return [missing if math.isnan(p) else cells.get(p, bound) for p in p_values]


def round_decimals(x: float, decimals: int) -> float:
    """R's `round`: the nearer of the two neighbours as measured in float64, and the even one on a tie."""
    size = abs(x)
    if size == 0 or not math.isfinite(size) or decimals + math.log10(size) > 15:
        return x
    if decimals > sys.float_info.max_10_exp:
        return round(x, decimals)
    scale = _power_of_ten(decimals)
    steps = math.floor(size * scale)
    below, above = steps / scale, math.ceil(size * scale) / scale
    down = (size - below, steps % 2) <= (above - size, 0)
    return math.copysign(below if down else above, x)


def round_significant(x: float, digits: int) -> float:
    """R's `signif`, which scales before it rounds, so that 1.0005 is a tie."""
    if not 1e-300 < abs(x) < math.inf:
        return float(f"{x:.{digits}g}")
    shift = digits - 1 - math.floor(math.log10(abs(x)))
    scale = _power_of_ten(abs(shift))
    return round(x * scale) / scale if shift > 0 else round(x / scale) * scale


def zap_small(values: Iterable[float], digits: int) -> list[float]:
    """R's `zapsmall`: round so that the largest value keeps about `digits` digits and mere noise becomes zero."""
    numbers = list(values)
    largest = max((abs(x) for x in numbers if not math.isnan(x)), default=0.0)
    decimals = math.floor(max(0.0, digits - math.log10(largest)) + 0.5) if largest else digits
    return [round_decimals(x, decimals) for x in numbers]


@functools.cache
def _power_of_ten(exponent: int) -> float:
    """By repeated squaring. Beyond 1e22 the last bit differs from `10.0**exponent`, and it decides R's ties."""
    power, square = 1.0, 10.0
    while exponent:
        exponent, odd = divmod(exponent, 2)
        power *= square if odd else 1.0
        square *= square
    return power


def _common_spec(by_size: Sequence[float], digits: int) -> str:
    """The format that shows every number to `digits` digits: fixed, unless scientific is narrower.

    The extremes decide the widths. The others can only ask for more digits, and the smallest ask for most.
    """
    extremes = [min(by_size), max(by_size)] if len(by_size) > 1 else []
    whole_width = significant = 1
    decimals = sign_width = 0
    exponent_width = len("e+00")
    for position, x in enumerate([*extremes, *by_size]):
        mantissa, _, tail = f"{abs(x):.{digits - 1}e}".partition("e")
        exponent = int(tail)
        needed = max(1, len(mantissa.replace(".", "").rstrip("0")))
        whole = max(1, exponent + 1)
        # 99999 is 1e+05 to four digits, yet has only five of them when written out.
        if digits < whole <= 23 and abs(x) < 10.0**exponent - 0.5:
            whole -= 1
        whole_width = max(whole_width, whole + (x < 0))
        decimals = max(decimals, needed - exponent - 1)
        significant = max(significant, needed)
        sign_width = max(sign_width, x < 0)
        exponent_width = max(exponent_width, 1 + len(tail))
        if position >= len(extremes) and x and significant == digits and decimals >= digits - exponent - 1:
            break
    fixed_width = whole_width + (decimals > 0) + decimals
    scientific_width = sign_width + significant + (significant > 1) + exponent_width
    return f"{fixed_width}.{decimals}f" if fixed_width <= scientific_width else f"{scientific_width}.{significant - 1}e"


def _not_finite(x: float, missing: str) -> str:
    return missing if math.isnan(x) else "Inf" if x > 0 else "-Inf"


def _p_value_bound(digits: int, room: int | None) -> str:
    """`<2e-16`, `< 2e-16` or `< 2.2e-16`, whichever suits the width of the other p-values."""
    digits = max(1, digits - 2)
    if room is not None and room < digits + 6:
        digits = max(1, room - 7)
    tight = digits == 1 and (room is None or room <= 6)
    return ("<" if tight else "< ") + format_number(_SMALLEST_P_VALUE, digits)
